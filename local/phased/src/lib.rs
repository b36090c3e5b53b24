//! Phased tasks: research, plan, execute, verify.
//!
//! A phase is an ordinary conversation with a `PhaseWork`, which decides its skill, its tools and what
//! they may touch. A task is a row that says where it stands. Every change to that row is one `Move`, stored
//! whole with its artifact, bill and inbox messages. A driver then does whatever the row still calls for, each step of
//! which can be repeated, so a crash at any point neither repeats nor skips a phase.

// `eprintln!` panics when the log is on a full disk.
#![deny(clippy::print_stderr)]

pub mod artifacts;
pub mod control;
pub mod costs;
pub mod diff;
pub mod dispatch;
mod dispatcher;
mod driver;
mod flush;
pub mod inbox;
pub mod lookup;
mod moves;
pub mod moving;
mod opening;
mod phase;
mod phase_work;
pub mod policy;
mod running;
pub mod schedule;
mod site;
mod step;
mod supervisor;
pub mod tools;
pub mod transition;
pub mod view;
mod worker;
pub mod worktree;

use std::sync::{Arc, Weak};

use anyhow::{Context as _, Result};
use mework_runtime::Runtime;
use mework_store::Store;

use self::{supervisor::Supervisor, worker::Workers};

/// What the work on phased tasks is done with.
pub struct Scheduler {
    pub runtime: Arc<Runtime>,
    pub workers: Workers,
    store: Arc<Store>,
    supervisor: Supervisor,
}

impl Scheduler {
    pub fn new(runtime: Arc<Runtime>) -> Self {
        let store = runtime.store.clone();
        let workers = Workers::new(store.clone(), runtime.machines.clone(), runtime.library.clone());
        Self { runtime, workers, store, supervisor: Supervisor::new(driver::drive) }
    }
}

/// The scheduler holds the runtime, so what it lends the runtime must not hold the scheduler.
#[derive(Clone, Default)]
pub struct Handle(Weak<Scheduler>);

impl Handle {
    pub fn new(scheduler: &Weak<Scheduler>) -> Self {
        Self(scheduler.clone())
    }

    fn scheduler(&self) -> Result<Arc<Scheduler>> {
        self.0.upgrade().context("the controller is shutting down")
    }
}
