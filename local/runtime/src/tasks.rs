//! Ends a conversation's background tasks.

use std::sync::Arc;

use anyhow::Result;
use mework_config::context::Context;
use mework_conversation::{
    Conversation,
    starter::Starter,
    tasks::{BackgroundResult, BackgroundTask, END_PATIENCE},
};
use mework_protocol::{ids::PhasedTaskId, view::BackgroundKind, words::WrongCall};
use mework_shared::wire::Signal;

use mework_protocol::machines::{JobsTask, MachineJob};

use crate::{Runtime, delegation::driver, turn::jobs};

/// Returns once it has ended, or a while after it was told to.
pub async fn stop_task(runtime: &Arc<Runtime>, context: &Context, id: &str, address: &str) -> Result<()> {
    let conversation = runtime.conversations.find(id)?;
    let unknown = |_| WrongCall(format!("there is no task {address:?}; see `mework conversation tasks {id}`"));
    let task = conversation.state().task(address).cloned().map_err(unknown)?;
    end_task(runtime, context, &conversation, &task).await?;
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
            let result = BackgroundResult::new("stopped", "It was not started here, so it was only let go.");
            conversation.state().close_task(task.number, result)?;
        }
    }
    Ok(())
}

/// Tells each job that is a background command by what its conversation calls it.
pub fn name_jobs(runtime: &Runtime, jobs: &mut [MachineJob]) {
    for conversation in runtime.conversations.in_memory() {
        for task in conversation.state().running_tasks() {
            if let Some(found) = jobs.iter_mut().find(|found| Some(found.job.id) == task.command_job()) {
                found.task = Some(JobsTask { conversation: conversation.id, address: task.address() });
            }
        }
    }
}
