//! `conversation finish` and `task finish`, and the same question when `chat` ends.

use anyhow::{Result, bail};
use mework_protocol::{
    api::command,
    words::{self, WrongCall},
    worktree::{Finish, Finished, Finishing, WorktreeWork},
};

use crate::{
    args::FinishArgs,
    controller::Controller,
    terminal::{self, keyboard, note, warn},
};

const MAX_FILES_SHOWN: usize = 20;

/// Whose worktree it is, by id.
pub enum Owner {
    Conversation(String),
    Task(String),
}

impl Owner {
    pub fn way_to_finish(&self) -> String {
        let (kind, id) = match self {
            Self::Conversation(id) => ("conversation", id),
            Self::Task(id) => ("task", id),
        };
        format!("Merge, keep or discard its worktree with: mework {kind} finish {id}")
    }

    async fn work(&self, controller: &Controller) -> Result<WorktreeWork> {
        let work = match self {
            Self::Conversation(id) => controller.call(command::DescribeWorktree { conversation: id.clone() }).await?,
            Self::Task(id) => controller.call(command::TaskWorktree { id: id.clone() }).await?,
        };
        work.ok_or_else(|| anyhow::anyhow!("it has no worktree, or that is merged or discarded already"))
    }

    async fn finish(&self, controller: &Controller, how: Finishing, is_confirmed: bool) -> Result<Finished> {
        match self {
            Self::Conversation(id) => {
                let call = command::FinishWorktree { conversation: id.clone(), how };
                controller.call_confirmed(call, is_confirmed).await
            }
            Self::Task(id) => {
                let call = command::FinishTaskWorktree { id: id.clone(), how };
                controller.call_confirmed(call, is_confirmed).await
            }
        }
    }
}

pub async fn finish(controller: &Controller, owner: &Owner, how: &FinishArgs) -> Result<()> {
    let mut chosen = how.chosen();
    let mut digest = None;
    if chosen.is_none() {
        let work = owner.work(controller).await?;
        digest = Some(work.digest.clone());
        if !how.keep {
            chosen = ask(&work).await?;
        }
        if chosen.is_none() {
            note(format!("Kept {} in {} on {}.", work.worktree.branch, work.worktree.folder, work.machine));
        }
    }
    let Some(chosen) = chosen else { return Ok(()) };
    let finishing = Finishing { finish: chosen, message: how.message.clone(), digest };
    let Finished { branch, commit, merged_into, left_out, warnings } =
        owner.finish(controller, finishing, how.yes.is_given).await?;
    warnings.iter().for_each(warn);
    match merged_into {
        Some(target) => note(format!("Merged {branch} into {target}.")),
        None => note(format!("Discarded {branch}, whose last commit was {commit}.")),
    }
    if !left_out.is_empty() {
        let names = words::on_one_line(&left_out.join(", "));
        note(format!(
            "Its ignored files and inner repositories are set aside for 30 days, in the page's Files: {names}"
        ));
    }
    Ok(())
}

/// `None` keeps it.
async fn ask(work: &WorktreeWork) -> Result<Option<Finish>> {
    let files = &work.changes.files;
    note(format!(
        "{} has {} and {}.",
        work.worktree.branch,
        words::count(files.len() as u64, "changed file"),
        words::count(work.commits.into(), "commit")
    ));
    for file in files.iter().take(MAX_FILES_SHOWN) {
        note(format!("  {}", words::on_one_line(file.path.below(&work.worktree.folder).unwrap_or(file.path.as_str()))));
    }
    if !work.left_out.is_empty() {
        note(format!(
            "A merge leaves out its ignored files and inner repositories: {}",
            words::on_one_line(&work.left_out.join(", "))
        ));
    }
    if !terminal::is_attended() {
        bail!(WrongCall("there is no terminal to ask at; give --merge, --keep or --discard".into()));
    }
    let question = format!("[m]erge into {}, [k]eep or [d]iscard? [k] ", work.checked_out.as_deref().unwrap_or("HEAD"));
    loop {
        match keyboard::ask_line(&question, true).await?.unwrap_or_default().trim().to_lowercase().as_str() {
            "m" | "merge" => return Ok(Some(Finish::Merge)),
            "d" | "discard" => return Ok(Some(Finish::Discard)),
            "" | "k" | "keep" => return Ok(None),
            _ => {}
        }
    }
}
