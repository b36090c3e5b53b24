//! Which tasks run.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use mework_protocol::{phased::PhasedState, surroundings::Surroundings};

use crate::{
    Scheduler, moves,
    step::next_step,
    supervisor::{self},
};

pub const MAX_RUNNING: usize = 128;

pub const PAUSE_AFTER_TROUBLE: Duration = Duration::from_secs(2);

/// Keys are never stored, so after a restart, tasks go on with the first client that has theirs.
pub fn resume(scheduler: &Arc<Scheduler>, client: &Surroundings) {
    if !scheduler.supervisor.begin_supplying() {
        return;
    }
    let Ok(open) = scheduler.store.open_tasks() else {
        tracing::warn!("phased tasks can't be resumed yet");
        scheduler.supervisor.note_unsupplied();
        return;
    };
    for task in open {
        let known = scheduler.supervisor.lock().get(&task.id).cloned().unwrap_or_default();
        if known.surroundings.is_none() || known.blocked_reason.is_some() {
            supervisor::lend(scheduler, &task, client);
        }
    }
    schedule_when_possible(scheduler);
}

/// Nothing else may come to start a task that a full disk has kept waiting.
pub fn schedule_when_possible(scheduler: &Arc<Scheduler>) {
    if schedule(scheduler).is_err() {
        tracing::warn!("phased tasks can't be started yet, which is tried again");
        let scheduler = scheduler.clone();
        tokio::spawn(async move {
            while schedule(&scheduler).is_err() {
                tokio::time::sleep(PAUSE_AFTER_TROUBLE).await;
            }
        });
    }
}

/// Starts the first task of each free workspace, and sees that every task with something to do has a driver.
fn schedule(scheduler: &Arc<Scheduler>) -> Result<()> {
    let mut drivers = scheduler.supervisor.lock();
    let mut open = scheduler.store.open_tasks()?;
    open.sort_by_key(|task| task.priority);
    let holders = open.iter().filter(|task| task.holds_its_workspace());
    let mut held: Vec<_> = holders.map(|task| &task.workspace).collect();
    let mut running = open.iter().filter(|task| task.state == PhasedState::Running).count();
    for task in open.iter().filter(|task| !supervisor::is_moving(scheduler, task.id)) {
        let is_ready = task.state == PhasedState::Queued && task.workspace.is_found && running < MAX_RUNNING;
        if is_ready && !held.iter().any(|busy| busy.overlaps(&task.workspace)) {
            held.push(&task.workspace);
            running += 1;
            moves::alter_in(scheduler, &mut drivers, task.id, |next| next.go_to(task.phase))?;
        } else if next_step(task).is_some() && drivers.get(&task.id).is_none_or(|known| known.redirect.is_none()) {
            supervisor::redirect_driver(scheduler, &mut drivers, task.id);
        }
    }
    Ok(())
}
