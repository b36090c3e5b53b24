//! Finds a task.

use std::sync::Arc;

use anyhow::{Result, ensure};
use mework_conversation::Conversation;
use mework_protocol::{
    phased::PhaseWork,
    problem::{Problem, Thing},
};
use mework_store::{Store, phased_task::PhasedTask};

use crate::Scheduler;

/// The task, for as long as it stands at the phase that this work is for.
pub fn task_at(store: &Store, phase_work: &PhaseWork) -> Result<PhasedTask> {
    let task = store.task(phase_work.task)?;
    let is_current =
        task.open_run().is_some_and(|run| (Some(run.phase), run.attempt) == (phase_work.phase, phase_work.attempt));
    ensure!(is_current, "this phase has ended: the task is {} in {}", task.state, task.phase);
    Ok(task)
}

/// The start of an id will do.
pub fn phased_task(store: &Store, id: &str) -> Result<PhasedTask> {
    let mut found = store.tasks_starting_with(id)?;
    ensure!(found.len() < 2 || id.is_empty(), "several tasks start with {id:?}; give more of the id");
    found.pop().filter(|_| !id.is_empty()).ok_or_else(|| Problem::missing(Thing::Task, id).into())
}

/// The conversation that dispatched it, unless that is gone or its phase is over.
pub fn origin_of(scheduler: &Scheduler, task: &PhasedTask) -> Option<Arc<Conversation>> {
    let origin = scheduler.runtime.conversations.latest_successor(&task.workings.origin?.to_string()).ok()?;
    let phase_work = origin.record().phase_work;
    phase_work.is_none_or(|phase_work| task_at(&scheduler.store, &phase_work).is_ok()).then_some(origin)
}
