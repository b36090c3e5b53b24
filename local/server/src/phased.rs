//! The commands about phased tasks, as calls into the engine.

use std::sync::Arc;

use anyhow::Result;
use mework_engine::{Context, Decision, Engine, PhaseEnd, Surroundings};

use crate::{
    api::{PhasedCommand as Command, Update},
    client::Socket,
    commands::{Answer, answer, needs_socket},
};

pub async fn perform(
    engine: &Arc<Engine>,
    command: Command,
    client: &Surroundings,
    context: impl Fn() -> Result<Context>,
    socket: Option<Socket>,
) -> Result<Answer> {
    match command {
        Command::Workers => answer(engine.workers()?),
        Command::KnownAddresses => answer(engine.known_addresses()?),
        Command::SetWorkers(change) => answer(engine.set_workers(&context()?, &change).await?),
        Command::RemoveWorker { worker } => answer(engine.remove_worker(client, &worker)?),

        Command::Dispatch(dispatch) => answer(engine.dispatch(&context()?, dispatch).await?),
        Command::PhasedTasks => answer(engine.tasks()?),
        Command::PhasedTask { id } => answer(engine.task_details(context(), &id).await?),
        Command::ArtifactFile { id, name, edited } => {
            answer(engine.artifact_file(&context()?, &id, &name, edited).await?)
        }
        Command::WaitForTask { id } => tokio::select! {
            biased;
            closed = engine.closing() => answer(closed?),
            status = wait_for(engine, &id, socket) => status,
        },
        Command::WatchBoard => {
            let (socket, mut watch) = (socket.ok_or_else(needs_socket)?, engine.watch_board());
            loop {
                socket.client.send(&Update::Board(watch.next().await?)).await?;
            }
        }

        Command::Transition { worker, id, phase, artifact } => {
            let end = PhaseEnd::Transition { phase, artifact };
            answer(engine.end_phase_of(&context()?, worker.as_deref(), id.as_deref(), end).await?)
        }
        Command::Verdict { worker, id, pass, report } => {
            let end = PhaseEnd::Verdict { pass, report };
            answer(engine.end_phase_of(&context()?, worker.as_deref(), id.as_deref(), end).await?)
        }
        Command::ApprovePlan { id, by, digest } => {
            answer(engine.review(&context()?, &id, by.as_deref(), Decision::Approve { digest }).await?)
        }
        Command::RejectPlan { id, by, feedback } => {
            answer(engine.review(&context()?, &id, by.as_deref(), Decision::SendBack { feedback }).await?)
        }
        Command::RetryTask { id, budget } => answer(engine.retry(&context()?, &id, budget).await?),
        Command::CancelTask { id } => answer(engine.cancel(&id).await?),
        Command::DeleteTask { id } => answer(engine.delete_task(&context()?, &id)?),

        Command::Costs { id } => answer(engine.costs(id.as_deref())?),
        Command::Inbox { worker } => answer(engine.inbox(worker.as_deref())?),
        Command::ClearInbox { worker } => answer(engine.clear_inbox(worker.as_deref())?),
    }
}

async fn wait_for(engine: &Arc<Engine>, id: &str, socket: Option<Socket>) -> Result<Answer> {
    let mut watch = engine.watch_task(id)?;
    loop {
        let status = watch.next().await?;
        if status.is_at_rest() {
            return answer(status);
        }
        if let Some(socket) = &socket {
            socket.client.send(&Update::Task(status.into())).await?;
        }
    }
}
