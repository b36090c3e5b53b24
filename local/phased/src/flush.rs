//! What is left of a phase that has ended: its turn, its open calls and its processes on the host.

use std::sync::Arc;

use anyhow::{Context as _, Result};
use mework_config::context::Context;
use mework_hosts::{Host, calls};
use mework_protocol::{phased::Phase, undo::Which};
use mework_runtime::undo;
use mework_shared::RequestId;
use mework_store::phased_task::PhasedTask;

use crate::{Scheduler, artifacts::is_artifact, moves, site};

pub const MAX_LISTED_FILES: usize = 2_000;

pub async fn flush(scheduler: &Arc<Scheduler>, context: &Context, task: &PhasedTask) -> Result<()> {
    let run = task.unflushed_run().context("no phase has ended")?;
    let (mut chain, mut jobs, mut next) = (Vec::new(), Vec::new(), Some(run.conversation));
    while let Some(id) = next {
        let conversation = scheduler.runtime.conversations.by_id(id)?;
        jobs.extend(conversation.wind_up().await?.into_iter().map(|leftover| leftover.job));
        scheduler.runtime.servers.let_go(id, |_| false);
        next = conversation.record().successor;
        chain.push(id);
    }

    let mut changed = Vec::new();
    if run.phase != Phase::Plan {
        let host = site::await_link(&scheduler.runtime.machines, context, &task.workspace).await?;
        end_processes(&host, &chain, jobs).await?;
    }
    if let Some(last) = chain.last().filter(|_| run.phase == Phase::Execute) {
        let report =
            undo::diff(&scheduler.runtime, context, &last.to_string(), &Which { all: true, ..Which::default() })
                .await?;
        changed.extend(report.machines.into_iter().map(|machine| machine.changes));
    }
    moves::alter(scheduler, task.id, |next| {
        for file in changed.iter().flat_map(|changes| &changes.files) {
            let (path, listed) =
                (file.path.below(&task.workspace.path).unwrap_or(file.path.as_str()), &mut next.task.workings.changed);
            if !is_artifact(path) && listed.len() < MAX_LISTED_FILES {
                listed.insert(path.into(), file.status);
            }
        }
        let gaps = changed.iter().flat_map(|changes| &changes.gaps);
        gaps.for_each(|gap| next.task.warn(format!("the list of changed files may be incomplete: {gap}")));
        next.task.workings.flushed += 1;
        Ok(())
    })
}

async fn end_processes(
    host: &Host,
    chain: &[mework_protocol::ids::ConversationId],
    jobs: Vec<RequestId>,
) -> Result<()> {
    for conversation in chain {
        host.work(calls::end_commands(conversation.0)).await?;
    }
    jobs.into_iter().for_each(|job| host.release(job));
    Ok(())
}
