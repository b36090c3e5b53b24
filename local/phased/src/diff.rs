//! All that a task has changed.

use anyhow::Result;
use mework_config::context::Context;
use mework_hosts::calls;
use mework_protocol::undo::{FileReport, MachineFiles};
use mework_shared::wire::{ChangeSet, CheckpointId};
use mework_store::phased_task::PhasedTask;

use crate::{Scheduler, artifacts::is_artifact, lookup, site, worktree};

/// Git knows that of a worktree. Otherwise it is what undo has kept of the phases' turns.
pub async fn diff(scheduler: &Scheduler, context: &Context, id: &str) -> Result<FileReport> {
    let task = lookup::phased_task(&scheduler.store, id)?;
    let checkpoints = checkpoints_of(scheduler, &task)?;
    let mut changes = match worktree::describe(scheduler, context, id).await? {
        Some(work) => work.changes,
        None if checkpoints.is_empty() => ChangeSet::default(),
        None => {
            let host = site::connect_to(&scheduler.runtime.machines, context, &task.workspace).await?;
            host.work(calls::diff(checkpoints, Vec::new())).await?
        }
    };
    changes.files.retain(|file| !file.path.below(&task.workspace.path).is_some_and(is_artifact));
    Ok(FileReport {
        machines: vec![MachineFiles { machine: task.workspace.machine, changes }],
        ..FileReport::default()
    })
}

/// The oldest first. After a handoff, the successor has them all.
fn checkpoints_of(scheduler: &Scheduler, task: &PhasedTask) -> Result<Vec<CheckpointId>> {
    let mut checkpoints = Vec::new();
    for run in &task.runs {
        let conversation = scheduler.runtime.conversations.latest_successor(&run.conversation.to_string())?;
        checkpoints.extend(conversation.changes().iter().map(|turn| turn.checkpoint));
    }
    Ok(checkpoints)
}
