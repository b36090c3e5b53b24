//! A conversation's own worktree. Its forks, branches and successors share it.

use std::sync::Arc;

use anyhow::{Context as _, Result, ensure};
use mework_config::context::Context;
use mework_conversation::{Conversation, tasks::BackgroundTask};
use mework_machines::git::{self, Repository, removal, status::status, worktree};
use mework_protocol::{
    confirmation::Concern,
    problem::Problem,
    words::{self, WrongCall},
    workspace::Workspace,
    worktree::{Finish, Finished, Finishing, NewWorktree, Worktree, WorktreeWork},
};
use mework_store::record::Record;

use crate::{Runtime, turn::claim::Claim};

const NO_WORKTREE: &str = "this conversation has no worktree";

/// The project's own folder.
async fn original_of(runtime: &Runtime, context: &Context, workspace: &Workspace) -> Result<Repository> {
    Ok(Repository::new(context, runtime.machines.reach(context, workspace).await?, workspace.original().clone()))
}

/// Returns warnings.
pub async fn enter(
    runtime: &Arc<Runtime>,
    context: &Context,
    conversation: &Arc<Conversation>,
    wanted: &NewWorktree,
) -> Result<Vec<String>> {
    let _claim = Claim::to_move(runtime, conversation)?;
    let mut record = conversation.record();
    if let Some(own) = record.worktree() {
        let is_meant =
            wanted.name.as_ref().is_none_or(|name| own.branch.split_once('/').is_some_and(|(_, own)| own == name));
        ensure!(is_meant, WrongCall(format!("this conversation has the worktree {} already", own.branch)));
        copy_in(runtime, context, conversation, &wanted.copies).await?;
        return Ok(Vec::new());
    }
    ensure!(record.turns == 0, WrongCall("a conversation gets its worktree before its first message".into()));
    let has_others = record.workspaces.len() > 1;
    let workspace = record.workspaces.swap_remove(0);
    let original = original_of(runtime, context, &workspace).await?;
    let (made, path) = worktree::create(&original, wanted).await?;
    if let Err(error) = conversation.replace_first_workspace(workspace.in_worktree(made.clone(), path)) {
        removal::remove(&original, &made).await;
        return Err(error);
    }
    let mut warnings = Vec::from_iter(warning_of_uncommitted(&original).await);
    warnings
        .extend(has_others.then(|| "only the first workspace has a worktree; the others are changed in place".into()));
    Ok(warnings)
}

pub async fn warning_of_uncommitted(original: &Repository) -> Option<String> {
    let count = status(original).await.ok()??.files.len() as u64;
    let files = words::count(count, "uncommitted file");
    (count > 0).then(|| format!("the worktree begins at the last commit, without the {files} of {}", original.folder()))
}

pub async fn describe(
    runtime: &Runtime,
    context: &Context,
    conversation: &Conversation,
) -> Result<Option<WorktreeWork>> {
    let record = conversation.record();
    let Some(own) = record.worktree() else { return Ok(None) };
    worktree::describe(&original_of(runtime, context, &record.workspaces[0]).await?, own).await.map(Some)
}

pub async fn copy_in(
    runtime: &Runtime,
    context: &Context,
    conversation: &Conversation,
    patterns: &[String],
) -> Result<Vec<String>> {
    context.surroundings.require_user("copy ignored files")?;
    let record = conversation.record();
    record.worktree().context(NO_WORKTREE)?;
    let workspace = &record.workspaces[0];
    worktree::copy_ignored(&original_of(runtime, context, workspace).await?, &workspace.path, patterns).await
}

pub async fn finish(
    runtime: &Arc<Runtime>,
    context: &Context,
    conversation: &Conversation,
    how: &Finishing,
) -> Result<Finished> {
    let record = conversation.record();
    let own = record.worktree().context(NO_WORKTREE)?;
    if let Some(work) = &record.phase_work {
        anyhow::bail!("its worktree belongs to the task {}, and is finished there", work.task);
    }
    let original = original_of(runtime, context, &record.workspaces[0]).await?;
    let title = if record.title.is_empty() { own.branch.clone() } else { record.title.clone() };
    finish_for_all(runtime, &original, own, how, &title).await
}

/// Every conversation that works in it is idle meanwhile, and goes on in the project's own folder.
pub async fn finish_for_all(
    runtime: &Arc<Runtime>,
    original: &Repository,
    own: &Worktree,
    how: &Finishing,
    title: &str,
) -> Result<Finished> {
    let mut claims = Vec::new();
    for record in sharers_of(runtime, own)? {
        let conversation = runtime.conversations.by_id(record.id)?;
        let claim = Claim::to_move(runtime, &conversation)?;
        let tasks: Vec<String> = conversation.state().running_tasks().map(BackgroundTask::address).collect();
        ensure!(tasks.is_empty(), Problem::TasksAreRunning { conversation: record.id, tasks });
        claims.push((conversation, claim));
    }
    let finished = git::finish::finish(original, own, how, title).await?;
    for (conversation, _claim) in claims {
        conversation.replace_first_workspace(conversation.record().workspaces.swap_remove(0).out_of_its_worktree())?;
        runtime.servers.let_go(conversation.id, |_| false);
    }
    Ok(finished)
}

fn sharers_of(runtime: &Runtime, own: &Worktree) -> Result<Vec<Record>> {
    let mut records = runtime.store.records()?;
    records.retain(|record| record.worktree() == Some(own));
    Ok(records)
}

/// One that holds work stays.
pub async fn drop_if_empty(runtime: &Arc<Runtime>, context: &Context, conversation: &Conversation) -> Result<()> {
    let is_idle = conversation.state().activity().is_idle();
    if is_idle && describe(runtime, context, conversation).await?.is_some_and(|work| work.is_empty()) {
        let how = Finishing { finish: Finish::Discard, message: None, digest: None };
        finish(runtime, context, conversation, &how).await?;
    }
    Ok(())
}

/// Deleting a conversation discards no work, and so may leave a worktree that nothing shows any more.
pub async fn before_deleting(runtime: &Arc<Runtime>, context: &Context, id: &str) -> Result<()> {
    let Ok(conversation) = runtime.conversations.find(id) else { return Ok(()) };
    let record = conversation.record();
    let Some(own) = record.worktree().filter(|_| record.phase_work.is_none()) else { return Ok(()) };
    if sharers_of(runtime, own)?.len() > 1 {
        return Ok(());
    }
    // A host that is away keeps nobody from deleting.
    let _ = drop_if_empty(runtime, &context.unattended(), &conversation).await;
    conversation.record().worktree().map_or(Ok(()), |own| confirm_leaving(context, own))
}

pub fn confirm_leaving(context: &Context, Worktree { branch, folder, .. }: &Worktree) -> Result<()> {
    let question =
        format!("Its worktree is neither merged nor discarded. It stays in {folder}, on the branch {branch}.");
    context.confirm(question, Concern::WorktreeStays { branch: branch.clone(), folder: folder.clone() })
}
