//! A task's part in a move to another controller.

use std::sync::Arc;

use anyhow::Result;
use mework_formats::digest;
use mework_protocol::{board::Worker, ids::PhasedTaskId, phased::Site, surroundings::Surroundings};
use mework_store::phased_task::PhasedTask;

pub use crate::phase_work::DISPATCH;
use crate::{Scheduler, schedule};

/// Those of the last 50 tasks, at least.
const ARTIFACTS_TOLD_OF: u32 = 200;

/// While it lasts, the task has no driver, and does not start.
pub struct Hold {
    scheduler: Arc<Scheduler>,
    id: PhasedTaskId,
}

impl Hold {
    pub fn on(scheduler: &Arc<Scheduler>, id: PhasedTaskId) -> Self {
        scheduler.supervisor.hold(id);
        Self { scheduler: scheduler.clone(), id }
    }

    /// Nothing changes the task's row meanwhile.
    pub fn while_unchanged<T>(&self, work: impl FnOnce() -> T) -> T {
        let _drivers = self.scheduler.supervisor.lock();
        work()
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        self.scheduler.supervisor.let_go(self.id);
    }
}

/// For a task that has arrived, or that stays after all, and for those that waited for one that has left.
pub fn go_on(scheduler: &Arc<Scheduler>, client: &Surroundings) {
    scheduler.supervisor.note_unsupplied();
    schedule::resume(scheduler, client);
}

/// Whether an unfinished task has no client's key to go on with.
pub fn any_waits(scheduler: &Scheduler) -> Result<bool> {
    let open = scheduler.store.open_tasks()?;
    let drivers = scheduler.supervisor.lock();
    let is_supplied =
        |id| drivers.get(id).is_some_and(|driver| driver.surroundings.is_some() && driver.blocked_reason.is_none());
    Ok(open.iter().any(|task| !task.state.has_ended() && !is_supplied(&task.id)))
}

/// What ties a task to this controller, in words.
pub fn ties_of(scheduler: &Scheduler, task: &PhasedTask) -> Result<Vec<String>> {
    let mut ties = Vec::new();
    let is_by_a_worker = scheduler.store.worker(&task.from)?.is_some() && task.from != task.worker;
    if task.is_open() && (task.workings.origin.is_some() || !task.workings.lineage.is_empty() || is_by_a_worker) {
        ties.push(format!(
            "{} dispatched it, and waits for it where it is; dispatch such a task on the host",
            task.from
        ));
    }
    for other in scheduler.store.open_tasks()?.iter().filter(|other| other.id != task.id) {
        if other.workings.lineage.contains(&task.id) {
            ties.push(waits_for(other.id));
        } else if task.is_open() && other.workspace.overlaps(&task.workspace) {
            ties.push(format!("the task {} has the same folder, and the two must take turns", other.id));
        }
    }
    Ok(ties)
}

/// Both a task and the conversation of its phase know of it, and it is named once.
pub fn waits_for(dispatched: PhasedTaskId) -> String {
    format!("it waits for the task {dispatched}, which it has dispatched")
}

/// Those that it may dispatch to.
pub fn workers_of_task(scheduler: &Scheduler, task: &PhasedTask) -> Result<Vec<Worker>> {
    // A preset that is gone fails the next phase, with a better message.
    let preset = scheduler.workers.preset_of(&task.as_worker()).ok();
    let may_dispatch = task.is_open() && preset.is_some_and(|preset| preset.settings.tools.contains(DISPATCH));
    if may_dispatch { scheduler.workers.list() } else { Ok(Vec::new()) }
}

pub fn artifact_digests(scheduler: &Scheduler) -> Result<Vec<String>> {
    Ok(scheduler.store.latest_artifacts(ARTIFACTS_TOLD_OF)?.iter().map(|text| digest(text)).collect())
}

/// Whether a task of another controller has handed this text in.
pub(crate) fn is_artifact_elsewhere(scheduler: &Scheduler, client: &Surroundings, text: &str) -> Result<bool> {
    let digest = digest(text);
    let is_lent = client.loan.as_ref().is_some_and(|loan| loan.artifact_digests.contains(&digest));
    Ok(is_lent || scheduler.store.listings()?.iter().any(|known| known.listing.artifact_digests.contains(&digest)))
}

/// An unfinished task that another controller has in this folder, and where that is.
pub(crate) fn rival_of(
    scheduler: &Scheduler,
    client: &Surroundings,
    site: &Site,
) -> Result<Option<(PhasedTaskId, String)>> {
    let lent = client.loan.iter().flat_map(|loan| &loan.tasks);
    if let Some((id, _)) = lent.into_iter().find(|(_, other)| other.overlaps(site)) {
        return Ok(Some((*id, "your own machine".into())));
    }
    for known in scheduler.store.listings()? {
        let mut open = known.listing.tasks.iter().map(|status| &status.task).filter(|task| !task.state.has_ended());
        if let Some(task) = open.find(|task| task.workspace.overlaps(site)) {
            return Ok(Some((task.id, known.at.host.to_string())));
        }
    }
    Ok(None)
}
