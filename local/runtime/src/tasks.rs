//! Ends a conversation's background tasks.

use std::sync::Arc;

use anyhow::Result;
use mework_config::context::Context;
use mework_conversation::{
    Conversation,
    starter::Starter,
    tasks::{BackgroundResult, BackgroundTask, END_PATIENCE},
};
use mework_protocol::{
    ids::PhasedTaskId,
    machines::{JobsTask, RunningCommand},
    problem::{Problem, Thing},
    view::BackgroundKind,
};
use mework_shared::wire::Signal;

use crate::{Runtime, delegation::driver, turn::jobs};

/// Returns once it has ended, or a while after it was told to. A dev server that another conversation started is only
/// let go, unless it is to stop `for_all`.
pub async fn stop_task(
    runtime: &Arc<Runtime>,
    context: &Context,
    id: &str,
    address: &str,
    for_all: bool,
) -> Result<()> {
    let conversation = runtime.conversations.find(id)?;
    let task =
        conversation.state().task(address).cloned().map_err(|_| Problem::missing(Thing::BackgroundTask, address))?;
    let shared_job = task.printing_job().filter(|_| for_all && task.started_by().is_some());
    let running = runtime.store.parts_without_a_result::<BackgroundTask>()?;
    match running.into_iter().find(|(_, other)| shared_job.is_some() && other.command_job() == shared_job) {
        Some((starter, original)) => {
            let starter = runtime.conversations.by_id(starter)?;
            let original = starter.state().numbered(original.number).clone();
            end_task(runtime, context, &starter, &original).await?;
            let host = runtime.machines.reach(context, &conversation.record().workspaces[task.workspace]).await?;
            jobs::watch_job(runtime, &conversation, &host, task.number, None);
        }
        None => end_task(runtime, context, &conversation, &task).await?,
    }
    let _ = tokio::time::timeout(END_PATIENCE, conversation.task_ended(task.number)).await;
    Ok(())
}

/// Its result follows by itself.
pub async fn end_task(
    runtime: &Arc<Runtime>,
    context: &Context,
    conversation: &Arc<Conversation>,
    task: &BackgroundTask,
) -> Result<()> {
    if task.result.is_some() && !task.is_outstanding() {
        return Ok(());
    }
    match (task.kind, task.command_job()) {
        (BackgroundKind::Phased, _) => runtime.phases.cancel(PhasedTaskId(task.job.0)).await?,
        (BackgroundKind::Agent | BackgroundKind::Workflow, _) => {
            task.stop.cancel();
            driver::drive_delegate(runtime, conversation, task.number, Starter::new(context.clone(), task.options));
        }
        (_, Some(job)) => {
            let host = runtime.machines.reach(context, &conversation.record().workspaces[task.workspace]).await?;
            task.stop.cancel();
            jobs::watch_job(runtime, conversation, &host, task.number, None);
            // An error means that it has just ended by itself. Either way, its status tells.
            let _ = host.signal(job, Signal::Stop).await;
        }
        (_, None) => {
            let result =
                BackgroundResult::new("let go", "It was not started here, so it was only let go, and may still run.");
            conversation.state().close_task(task.number, result)?;
        }
    }
    Ok(())
}

pub fn running_commands(runtime: &Runtime) -> Vec<RunningCommand> {
    let mut commands = Vec::new();
    for conversation in runtime.conversations.in_memory() {
        for task in conversation.state().running_tasks() {
            if let Some(job) = task.command_job() {
                let task = JobsTask { conversation: conversation.id, address: task.address() };
                commands.push(RunningCommand { job, task });
            }
        }
    }
    // A listing's digest must not depend on the order in which they were loaded.
    commands.sort_by_key(|command| command.job);
    commands
}
