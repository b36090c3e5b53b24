//! Which tasks run, and what the controller holds for each only in memory.

use std::{
    collections::HashMap,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
};

use anyhow::Result;
use mework_protocol::{
    board::{Waiting, WaitsFor},
    ids::PhasedTaskId,
    phased::PhasedState,
    surroundings::Surroundings,
};
use tokio_util::sync::CancellationToken;

use crate::{config::Choice, context::Context, conversation::Conversation, engine::Engine, phased::task::PhasedTask};

pub const MAX_RUNNING: usize = 128;

#[derive(Default)]
pub struct Supervisor {
    /// Held from reading a task to storing it.
    drivers: Mutex<DriverStates>,
    /// No open task lacks a client's surroundings, or its key in them. False after a restart.
    all_are_supplied: AtomicBool,
    pub closing: CancellationToken,
}

pub type DriverStates = HashMap<PhasedTaskId, DriverState>;

#[derive(Clone, Default)]
pub struct DriverState {
    /// Those of a client, for the key and the way to the host.
    pub surroundings: Option<Arc<Surroundings>>,
    /// Why they won't do for a request to the model.
    pub blocked_reason: Option<Waiting>,
    /// Why its driver can't reach the host.
    pub trouble: Option<Waiting>,
    /// While it has a driver, this makes that drop its step and look at the task again.
    pub redirect: Option<CancellationToken>,
    pub conversation: Option<Arc<Conversation>>,
}

impl Supervisor {
    pub fn lock(&self) -> MutexGuard<'_, DriverStates> {
        self.drivers.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Engine {
    /// Each client passes by here. Keys are never stored, so after a restart, tasks go on with the first that has theirs.
    pub fn resume_tasks(self: &Arc<Self>, client: &Surroundings) {
        self.resume_delegates(client);
        if self.supervisor.all_are_supplied.swap(true, SeqCst) {
            return;
        }
        let Ok(open) = self.store.open_tasks() else {
            tracing::warn!("phased tasks can't be resumed yet");
            self.supervisor.all_are_supplied.store(false, SeqCst);
            return;
        };
        for task in open {
            let known = self.supervisor.lock().get(&task.id).cloned().unwrap_or_default();
            if known.surroundings.is_none() || known.blocked_reason.is_some() {
                self.lend(&task, client);
            }
        }
        self.schedule_when_possible();
    }

    /// Nothing else may come to start a task that a full disk has kept waiting.
    pub(super) fn schedule_when_possible(self: &Arc<Self>) {
        if self.schedule().is_err() {
            tracing::warn!("phased tasks can't be started yet, which is tried again");
            let engine = self.clone();
            tokio::spawn(async move {
                while engine.schedule().is_err() {
                    tokio::time::sleep(super::driver::PAUSE_AFTER_TROUBLE).await;
                }
            });
        }
    }

    /// Surroundings without the key don't take the place of some that have it.
    pub(super) fn lend(self: &Arc<Self>, task: &PhasedTask, client: &Surroundings) {
        let surroundings = task.workspace.surroundings(client);
        let usable = self
            .context_in(task, &surroundings)
            .and_then(|context| Choice::find(&context, Some(&task.model))?.check_key(&context));
        let mut drivers = self.supervisor.lock();
        let driver = drivers.entry(task.id).or_default();
        let was_blocked = driver.surroundings.is_none() || driver.blocked_reason.is_some();
        if usable.is_ok() || was_blocked {
            driver.surroundings = Some(Arc::new(surroundings));
            self.set_blocked_reason(driver, usable.as_ref().err());
        }
        if usable.is_ok() && was_blocked {
            driver.redirect.iter().for_each(CancellationToken::cancel);
        }
    }

    pub(super) fn context_in(&self, task: &PhasedTask, surroundings: &Surroundings) -> Result<Context> {
        self.context(task.workspace.surroundings(surroundings), None)
    }

    pub(super) fn set_blocked_reason(&self, driver: &mut DriverState, error: Option<&anyhow::Error>) {
        let text = |error| format!("{error:#}. Fix that, then run any mework command to resume");
        driver.blocked_reason = error.map(|error| Waiting { waits_for: WaitsFor::Key, text: text(error) });
        self.supervisor.all_are_supplied.fetch_and(error.is_none(), SeqCst);
        self.store.tasks_changed.send_replace(());
    }

    /// Starts the first task of each free workspace, and sees that every task with something to do has a driver.
    fn schedule(self: &Arc<Self>) -> Result<()> {
        let mut drivers = self.supervisor.lock();
        let mut open = self.store.open_tasks()?;
        open.sort_by_key(|task| task.priority);
        let holders = open.iter().filter(|task| task.holds_its_workspace());
        let mut held: Vec<_> = holders.map(|task| &task.workspace).collect();
        let mut running = open.iter().filter(|task| task.state == PhasedState::Running).count();
        for task in &open {
            let is_ready = task.state == PhasedState::Queued && task.workspace.is_found && running < MAX_RUNNING;
            if is_ready && !held.iter().any(|busy| busy.overlaps(&task.workspace)) {
                held.push(&task.workspace);
                running += 1;
                self.alter_in(&mut drivers, task.id, |next| next.go_to(task.phase))?;
            } else if task.next_step().is_some() && drivers.get(&task.id).is_none_or(|known| known.redirect.is_none()) {
                self.redirect_driver(&mut drivers, task.id);
            }
        }
        Ok(())
    }

    pub(super) fn redirect_driver(self: &Arc<Self>, drivers: &mut DriverStates, id: PhasedTaskId) {
        match &mut drivers.entry(id).or_default().redirect {
            Some(redirect) => redirect.cancel(),
            none => {
                *none = Some(CancellationToken::new());
                tokio::spawn(self.supervisor.closing.clone().run_until_cancelled_owned(self.clone().drive(id)));
            }
        }
    }
}
