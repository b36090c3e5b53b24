//! The commands about phased tasks, as calls into the engine.

use std::sync::Arc;

use anyhow::Result;
use mework_engine::Engine;
use mework_machines::watch::Watch;
use mework_phased::{
    Scheduler, artifacts,
    control::{self, Decision},
    diff, dispatch, inbox,
    transition::{self, PhaseEnd},
    view, worktree,
};
use mework_protocol::{
    api::{
        Update,
        command::{self, PhasedCommand as Command},
    },
    board::PhasedStatus,
};
use mework_remote::{following, listings, lists};

use crate::{
    asker::Asker,
    client::Socket,
    commands::{Answer, needs_socket, to_its_end},
};

pub async fn perform(engine: &Engine, asker: &Asker, command: Command, socket: Option<&Socket>) -> Result<Answer> {
    let Engine { runtime, scheduler, remotes, .. } = engine;
    let client = &asker.surroundings;
    let context = || asker.context();
    match command {
        Command::Workers(_, reply) => reply.with(scheduler.workers.list()?),
        Command::KnownAddresses(_, reply) => reply.with(scheduler.runtime.library.known_addresses()?),
        Command::SetWorkers(call, reply) => reply.with(scheduler.workers.set(&context()?, &call.change).await?),
        Command::RemoveWorker(call, reply) => reply.with(scheduler.workers.remove(client, &call.worker)?),

        Command::Dispatch(call, reply) => {
            // A task on a host may have its folder.
            listings::refresh_all(remotes, context).await?;
            let has_steps = call.dispatch.worktree.is_some();
            let own = scheduler.clone();
            let context = context()?;
            let dispatching = async move { dispatch::dispatch(&own, &context, call.dispatch).await };
            reply.with(if has_steps { to_its_end(&scheduler.runtime, dispatching).await? } else { dispatching.await? })
        }
        Command::PhasedTasks(call, reply) => {
            if !call.as_last_seen {
                listings::refresh_all(remotes, context).await?;
            }
            reply.with(lists::tasks(remotes)?)
        }
        Command::PhasedTask(call, reply) => reply.with(view::details(scheduler, context(), &call.id).await?),
        Command::ArtifactFile(call, reply) => {
            reply.with(artifacts::artifact_file(scheduler, &context()?, &call.id, &call.name, call.edited).await?)
        }
        Command::WaitForTask(call, reply) => tokio::select! {
            biased;
            error = view::closing(scheduler) => Err(error),
            status = wait_for(scheduler, &call.id, socket) => reply.with(status?),
        },
        Command::WatchBoard(_, _) => {
            let socket = socket.ok_or_else(needs_socket)?;
            let own = remotes.clone();
            let mut watch =
                Watch::new(&runtime.hosts, &runtime.store.tasks_changed, Box::new(move || lists::board(&own)));
            let sending = async {
                loop {
                    socket.client.send(&Update::Board(watch.next().await?)).await?;
                }
            };
            tokio::select! {
                failed = sending => failed,
                never = following::keep_current(remotes, context().ok()) => match never {},
            }
        }

        Command::Transition(command::Transition { worker, id, phase, artifact }, reply) => {
            let end = PhaseEnd::Transition { phase, artifact };
            reply.with(transition::end_phase_of(scheduler, &context()?, worker.as_deref(), id.as_deref(), end).await?)
        }
        Command::Verdict(command::Verdict { worker, id, pass, report }, reply) => {
            let end = PhaseEnd::Verdict { pass, report };
            reply.with(transition::end_phase_of(scheduler, &context()?, worker.as_deref(), id.as_deref(), end).await?)
        }
        Command::ApprovePlan(command::ApprovePlan { id, by, digest }, reply) => {
            reply.with(control::review(scheduler, &context()?, &id, by.as_deref(), Decision::Approve { digest }).await?)
        }
        Command::RejectPlan(command::RejectPlan { id, by, feedback }, reply) => reply
            .with(control::review(scheduler, &context()?, &id, by.as_deref(), Decision::SendBack { feedback }).await?),
        Command::RetryTask(call, reply) => {
            reply.with(control::retry(scheduler, &context()?, &call.id, call.budget).await?)
        }
        Command::CancelTask(call, reply) => reply.with(control::cancel(scheduler, &call.id).await?),
        Command::DeleteTask(call, reply) => reply.with(control::delete_task(scheduler, &context()?, &call.id)?),
        Command::TaskDiff(call, reply) => reply.with(diff::diff(scheduler, &context()?, &call.id).await?),
        Command::TaskWorktree(call, reply) => reply.with(worktree::describe(scheduler, &context()?, &call.id).await?),
        Command::FinishTaskWorktree(call, reply) => {
            let own = scheduler.clone();
            let context = context()?;
            let finishing = async move { worktree::finish(&own, &context, &call.id, &call.how).await };
            reply.with(to_its_end(&scheduler.runtime, finishing).await?)
        }

        Command::Costs(call, reply) => reply.with(lists::costs(remotes, call.id.as_deref())?),
        Command::Inbox(call, reply) => {
            listings::refresh_all(remotes, context).await?;
            reply.with(lists::inbox(remotes, call.worker.as_deref())?)
        }
        Command::ClearInbox(call, reply) => {
            inbox::clear(scheduler, call.worker.as_deref())?;
            if call.worker.is_none() {
                lists::clear_inboxes(remotes, context).await?;
            }
            reply.with(())
        }
    }
}

async fn wait_for(scheduler: &Arc<Scheduler>, id: &str, socket: Option<&Socket>) -> Result<PhasedStatus> {
    let mut watch = view::watch_task(scheduler, id)?;
    loop {
        let status = watch.next().await?;
        if status.is_at_rest() {
            return Ok(status);
        }
        if let Some(socket) = socket {
            socket.client.send(&Update::Task(status.into())).await?;
        }
    }
}
