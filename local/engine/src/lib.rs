//! Wires the layers of a controller together. Every rule of the product lives in one of those; clients only show it.
//!
//! An [`Engine`] serves one Mework home. This crate knows nothing of HTTP routes or terminals.

// `eprintln!` panics when the log is on a full disk.
#![deny(clippy::print_stderr)]

pub mod doctor;
pub mod parts;
#[cfg(test)]
mod reference;
mod tools;

use std::sync::Arc;

use mework_phased::{Handle, Scheduler, policy::Policy, schedule};
use mework_protocol::{home::Home, surroundings::Surroundings};
use mework_remote::{Remotes, moving, set_up};
use mework_runtime::{Runtime, delegation, pausing};
use mework_store::Store;

pub struct Engine {
    pub home: Home,
    pub runtime: Arc<Runtime>,
    pub scheduler: Arc<Scheduler>,
    pub remotes: Arc<Remotes>,
}

impl Engine {
    /// It starts without a database too, since the commands about hosts need none.
    pub fn start(home: Home) -> Arc<Self> {
        let store = Arc::new(Store::open(&home.database()));
        let scheduler = Arc::new_cyclic(|scheduler| {
            let handle = Handle::new(scheduler);
            let tools = Arc::new(tools::table(&handle));
            Scheduler::new(Arc::new(Runtime::new(&home, store, tools, Box::new(Policy(handle)))))
        });
        let runtime = scheduler.runtime.clone();
        runtime.conversations.delete_unused();
        if runtime.is_on_a_host() {
            set_up::delete_unused(&home);
        }
        let remotes = Arc::new(Remotes::new(scheduler.clone()));
        Arc::new(Self { home, runtime, scheduler, remotes })
    }

    /// Each client passes by here. Keys are never stored, so after a restart, work goes on with the first that has them.
    pub fn resume(&self, client: &Surroundings) {
        pausing::resume_turns(&self.runtime, client);
        delegation::driver::resume_delegates(&self.runtime, client);
        schedule::resume(&self.scheduler, client);
        moving::resume(&self.remotes, client);
    }
}
