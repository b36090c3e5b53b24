//! A task's own worktree. It is the task's workspace, so tasks of one folder need not wait for each other.

use std::sync::Arc;

use anyhow::{Context as _, Result, ensure};
use mework_config::context::Context;
use mework_machines::git::{Repository, removal, worktree};
use mework_protocol::{
    problem::Problem,
    worktree::{Finished, Finishing, NewWorktree, WorktreeWork},
};
use mework_runtime::worktree::{finish_for_all, warning_of_uncommitted};
use mework_store::phased_task::PhasedTask;

use crate::{Scheduler, artifacts, lookup, moves, phase::LESSONS, site};

async fn original_of(scheduler: &Scheduler, context: &Context, task: &PhasedTask) -> Result<Repository> {
    let site = task.original_site();
    Ok(Repository::new(context, site::connect_to(&scheduler.runtime.machines, context, &site).await?, site.path))
}

/// For tasks that are not stored yet.
pub(super) async fn give_each_one(
    scheduler: &Scheduler,
    context: &Context,
    tasks: &mut [PhasedTask],
    wanted: &NewWorktree,
    warnings: &mut Vec<String>,
) -> Result<()> {
    for task in tasks {
        let original = original_of(scheduler, context, task).await?;
        let name = wanted.name.clone().unwrap_or(format!("task-{}", task.id));
        let (made, path) = worktree::create(&original, &NewWorktree { name: Some(name), ..wanted.clone() }).await?;
        task.worktree = Some(made);
        task.workspace.path = path;
        task.workspace.is_found = true;
        warnings.extend(warning_of_uncommitted(&original).await);

        let site = task.original_site();
        let desk_at = |site| artifacts::desk(&scheduler.runtime.machines, context, site, original.host().clone());
        let lessons = desk_at(&site).read(LESSONS).await?.text;
        if !lessons.is_empty() {
            let own = desk_at(&task.workspace);
            own.replace(LESSONS, own.read(LESSONS).await?, lessons).await?;
        }
    }
    Ok(())
}

/// After a dispatch that has failed.
pub(super) async fn take_back(scheduler: &Scheduler, context: &Context, tasks: &[PhasedTask]) {
    for task in tasks {
        if let Some(made) = &task.worktree
            && let Ok(original) = original_of(scheduler, context, task).await
        {
            removal::remove(&original, made).await;
        }
    }
}

/// `None` if it has none, or no longer.
pub async fn describe(scheduler: &Scheduler, context: &Context, id: &str) -> Result<Option<WorktreeWork>> {
    let task = lookup::phased_task(&scheduler.store, id)?;
    let Some(own) = task.worktree.as_ref().filter(|_| task.worktree_finish.is_none()) else { return Ok(None) };
    let mut work = worktree::describe(&original_of(scheduler, context, &task).await?, own).await?;
    work.left_out.retain(|name| is_work(name));
    Ok(Some(work))
}

pub async fn finish(scheduler: &Arc<Scheduler>, context: &Context, id: &str, how: &Finishing) -> Result<Finished> {
    let task = lookup::phased_task(&scheduler.store, id)?;
    let own = task.worktree.as_ref().context("this task has no worktree")?;
    ensure!(task.worktree_finish.is_none(), "its worktree has been merged or discarded already");
    ensure!(task.state.has_ended() && !task.holds_its_workspace(), Problem::TaskIsUnfinished { task: task.id });
    let original = original_of(scheduler, context, &task).await?;
    let site = task.original_site();
    let desk_at = |site| artifacts::desk(&scheduler.runtime.machines, context, site, original.host().clone());
    let learned = desk_at(&task.workspace).read(LESSONS).await.map(|lessons| lessons.text).unwrap_or_default();

    let mut finished = finish_for_all(&scheduler.runtime, &original, own, how, &task.title()).await?;
    finished.left_out.retain(|name| is_work(name));
    moves::alter(scheduler, task.id, |next| {
        next.task.worktree_finish = Some(how.finish);
        Ok(())
    })?;
    if let Err(error) = add_lessons(&desk_at(&site), &learned).await {
        finished.warnings.push(format!("its lessons could not be added to the project's: {error:#}"));
    }
    Ok(finished)
}

fn is_work(path: &str) -> bool {
    !path.rsplit('/').next().is_some_and(artifacts::is_artifact)
}

/// Each paragraph that the project's file lacks. Other tasks may have added theirs meanwhile.
async fn add_lessons(desk: &artifacts::Desk<'_>, learned: &str) -> Result<()> {
    let known = desk.read(LESSONS).await?;
    let shared = learned.lines().zip(known.text.lines()).take_while(|(own, theirs)| own == theirs).count();
    let learned = learned.lines().skip(shared).collect::<Vec<_>>().join("\n");
    let new: Vec<&str> = learned.split("\n\n").map(str::trim).filter(|part| !known.text.contains(part)).collect();
    if new.is_empty() {
        return Ok(());
    }
    let text = format!("{}\n\n{}\n", known.text.trim_end(), new.join("\n\n"));
    desk.replace(LESSONS, known, text.trim_start().into()).await
}
