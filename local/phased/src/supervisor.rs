//! What the controller holds for each task only in memory.

use std::{
    collections::{HashMap, HashSet},
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
};

use anyhow::Result;
use futures_util::future::BoxFuture;
use mework_config::{context::Context, lending, providers::Choice};
use mework_conversation::Conversation;
use mework_protocol::{
    board::{Waiting, WaitsFor},
    ids::PhasedTaskId,
    surroundings::Surroundings,
};
use mework_runtime::problem::problem_of;
use mework_store::phased_task::PhasedTask;
use tokio_util::sync::CancellationToken;

use crate::Scheduler;

/// Sees a task through, for as long as it has something to do.
pub type Drive = fn(Arc<Scheduler>, PhasedTaskId) -> BoxFuture<'static, ()>;

pub struct Supervisor {
    drive: Drive,
    /// Held from reading a task to storing it.
    drivers: Mutex<DriverStates>,
    /// No open task lacks a client's surroundings, or its key in them. False after a restart.
    all_are_supplied: AtomicBool,
    /// Those that are being packed for a move.
    held: Mutex<HashSet<PhasedTaskId>>,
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
    pub fn new(drive: Drive) -> Self {
        Self { drive, drivers: Mutex::default(), all_are_supplied: AtomicBool::new(false), held: Mutex::default() }
    }

    /// True if a task may lack a client's surroundings. The caller then supplies them.
    pub fn begin_supplying(&self) -> bool {
        !self.all_are_supplied.swap(true, SeqCst)
    }

    pub fn note_unsupplied(&self) {
        self.all_are_supplied.store(false, SeqCst);
    }

    pub fn hold(&self, id: PhasedTaskId) {
        let drivers = self.lock();
        self.held.lock().unwrap().insert(id);
        if let Some(redirect) = drivers.get(&id).and_then(|driver| driver.redirect.as_ref()) {
            redirect.cancel();
        }
    }

    pub fn let_go(&self, id: PhasedTaskId) {
        self.held.lock().unwrap().remove(&id);
    }

    pub fn lock(&self) -> MutexGuard<'_, DriverStates> {
        self.drivers.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub fn is_moving(scheduler: &Scheduler, id: PhasedTaskId) -> bool {
    scheduler.supervisor.held.lock().unwrap().contains(&id) || scheduler.store.is_leaving(id).unwrap_or(true)
}

/// Surroundings without the key don't take the place of some that have it.
pub fn lend(scheduler: &Arc<Scheduler>, task: &PhasedTask, client: &Surroundings) {
    let mut surroundings = task.workspace.surroundings(client);
    let usable = context_in(scheduler, task, &surroundings)
        .and_then(|context| Choice::find(&context, Some(&task.model))?.check_key(&context));
    let mut drivers = scheduler.supervisor.lock();
    let driver = drivers.entry(task.id).or_default();
    let was_blocked = driver.surroundings.is_none() || driver.blocked_reason.is_some();
    if usable.is_ok() || was_blocked {
        if let Some(earlier) = driver.surroundings.as_ref().and_then(|earlier| earlier.loan.as_ref())
            && let Some(loan) = surroundings.loan.as_ref().and_then(|loan| lending::with_notify_of(earlier, loan))
        {
            surroundings.loan = Some(loan.into());
        }
        driver.surroundings = Some(Arc::new(surroundings));
        set_blocked_reason(scheduler, driver, usable.as_ref().err());
    }
    if usable.is_ok() && was_blocked {
        driver.redirect.iter().for_each(CancellationToken::cancel);
    }
}

pub fn context_in(scheduler: &Scheduler, task: &PhasedTask, surroundings: &Surroundings) -> Result<Context> {
    scheduler.runtime.contexts.make(task.workspace.surroundings(surroundings), None)
}

pub fn set_blocked_reason(scheduler: &Scheduler, driver: &mut DriverState, error: Option<&anyhow::Error>) {
    let text = |error| match scheduler.runtime.is_on_a_host() {
        true => format!("it waits for a laptop that has its key, which a host keeps only in memory ({error:#})"),
        false => format!("{error:#}. Fix that, then use Mework again to resume"),
    };
    driver.blocked_reason =
        error.map(|error| Waiting { waits_for: WaitsFor::Key, text: text(error), problem: problem_of(error) });
    scheduler.supervisor.all_are_supplied.fetch_and(error.is_none(), SeqCst);
    scheduler.store.tasks_changed.send_replace(());
}

pub fn redirect_driver(scheduler: &Arc<Scheduler>, drivers: &mut DriverStates, id: PhasedTaskId) {
    match &mut drivers.entry(id).or_default().redirect {
        Some(redirect) => redirect.cancel(),
        none => {
            *none = Some(CancellationToken::new());
            let driving = (scheduler.supervisor.drive)(scheduler.clone(), id);
            tokio::spawn(scheduler.runtime.closing.clone().run_until_cancelled_owned(driving));
        }
    }
}

pub fn update_driver(scheduler: &Scheduler, id: PhasedTaskId, change: impl FnOnce(&mut DriverState)) {
    change(scheduler.supervisor.lock().entry(id).or_default());
    scheduler.store.tasks_changed.send_replace(());
}
