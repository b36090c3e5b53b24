//! The commands about phased tasks, as calls into the engine.

use std::sync::Arc;

use anyhow::Result;
use mework_engine::{Context, Decision, Engine, PhaseEnd};
use mework_protocol::{
    api::{
        Update,
        command::{self, PhasedCommand as Command},
    },
    board::PhasedStatus,
    surroundings::Surroundings,
};

use crate::{
    client::Socket,
    commands::{Answer, needs_socket},
};

pub async fn perform(
    engine: &Arc<Engine>,
    command: Command,
    client: &Surroundings,
    context: impl Fn() -> Result<Context>,
    socket: Option<Socket>,
) -> Result<Answer> {
    match command {
        Command::Workers(_, reply) => reply.with(engine.workers()?),
        Command::KnownAddresses(_, reply) => reply.with(engine.known_addresses()?),
        Command::SetWorkers(call, reply) => reply.with(engine.set_workers(&context()?, &call.change).await?),
        Command::RemoveWorker(call, reply) => reply.with(engine.remove_worker(client, &call.worker)?),

        Command::Dispatch(call, reply) => reply.with(engine.dispatch(&context()?, call.dispatch).await?),
        Command::PhasedTasks(_, reply) => reply.with(engine.tasks()?),
        Command::PhasedTask(call, reply) => reply.with(engine.task_details(context(), &call.id).await?),
        Command::ArtifactFile(call, reply) => {
            reply.with(engine.artifact_file(&context()?, &call.id, &call.name, call.edited).await?)
        }
        Command::WaitForTask(call, reply) => tokio::select! {
            biased;
            error = engine.closing() => Err(error),
            status = wait_for(engine, &call.id, socket) => reply.with(status?),
        },
        Command::WatchBoard(_, _) => {
            let (socket, mut watch) = (socket.ok_or_else(needs_socket)?, engine.watch_board());
            loop {
                socket.client.send(&Update::Board(watch.next().await?)).await?;
            }
        }

        Command::Transition(command::Transition { worker, id, phase, artifact }, reply) => {
            let end = PhaseEnd::Transition { phase, artifact };
            reply.with(engine.end_phase_of(&context()?, worker.as_deref(), id.as_deref(), end).await?)
        }
        Command::Verdict(command::Verdict { worker, id, pass, report }, reply) => {
            let end = PhaseEnd::Verdict { pass, report };
            reply.with(engine.end_phase_of(&context()?, worker.as_deref(), id.as_deref(), end).await?)
        }
        Command::ApprovePlan(command::ApprovePlan { id, by, digest }, reply) => {
            reply.with(engine.review(&context()?, &id, by.as_deref(), Decision::Approve { digest }).await?)
        }
        Command::RejectPlan(command::RejectPlan { id, by, feedback }, reply) => {
            reply.with(engine.review(&context()?, &id, by.as_deref(), Decision::SendBack { feedback }).await?)
        }
        Command::RetryTask(call, reply) => reply.with(engine.retry(&context()?, &call.id, call.budget).await?),
        Command::CancelTask(call, reply) => reply.with(engine.cancel(&call.id).await?),
        Command::DeleteTask(call, reply) => reply.with(engine.delete_task(&context()?, &call.id)?),

        Command::Costs(call, reply) => reply.with(engine.costs(call.id.as_deref())?),
        Command::Inbox(call, reply) => reply.with(engine.inbox(call.worker.as_deref())?),
        Command::ClearInbox(call, reply) => reply.with(engine.clear_inbox(call.worker.as_deref())?),
    }
}

async fn wait_for(engine: &Arc<Engine>, id: &str, socket: Option<Socket>) -> Result<PhasedStatus> {
    let mut watch = engine.watch_task(id)?;
    loop {
        let status = watch.next().await?;
        if status.is_at_rest() {
            return Ok(status);
        }
        if let Some(socket) = &socket {
            socket.client.send(&Update::Task(status.into())).await?;
        }
    }
}
