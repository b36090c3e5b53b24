//! Controllers on hosts, and moving work to them and back.
//!
//! A controller on a host is this same program. The laptop's controller starts it, and is one more client of its API,
//! through a job on the link. With each request it lends its configuration and its keys.
//!
//! [`places`] says which controller a request is for, [`peer`] takes it there, and [`moving`] has the steps of a move.

// `eprintln!` panics when the log is on a full disk.
#![deny(clippy::print_stderr)]

mod archive;
pub mod exchange;
pub mod following;
pub mod handover;
pub mod install;
pub mod listings;
pub mod lists;
pub mod moving;
pub mod needs;
pub mod peer;
pub mod places;
pub mod previews;
pub mod set_up;
pub mod trust;

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, Mutex, atomic::AtomicBool},
};

use mework_config::lending::Lender;
use mework_phased::Scheduler;
use mework_protocol::{ids::MoveId, machines::Notice};
use mework_runtime::Runtime;
use tokio_util::task::TaskTracker;

use self::{following::Contacts, peer::Session, previews::Previews};

/// What the work with other controllers is done with.
pub struct Remotes {
    runtime: Arc<Runtime>,
    scheduler: Arc<Scheduler>,
    lender: Lender,
    /// By the key of the host.
    sessions: Mutex<HashMap<String, Arc<tokio::sync::Mutex<Option<Session>>>>>,
    /// What was found on each host while no client was there to be told.
    news: Mutex<HashMap<String, Notice>>,
    contacts: Contacts,
    /// The requests that are being passed on, and that may start work.
    starting_work: TaskTracker,
    /// Held from comparing a listing to storing it.
    storing: Mutex<()>,
    /// The moves that something is seeing to their end.
    attended: Mutex<HashSet<MoveId>>,
    /// Held while something is packed or settled.
    handing_over: tokio::sync::Mutex<()>,
    /// Unfinished moves are attended, and hosts with unfinished work have been lent their keys.
    has_resumed: AtomicBool,
    pub previews: Previews,
}

impl Remotes {
    pub fn new(scheduler: Arc<Scheduler>) -> Self {
        Self {
            runtime: scheduler.runtime.clone(),
            scheduler,
            lender: Lender::default(),
            sessions: Mutex::default(),
            news: Mutex::default(),
            contacts: Contacts::default(),
            starting_work: TaskTracker::new(),
            storing: Mutex::default(),
            attended: Mutex::default(),
            handing_over: tokio::sync::Mutex::default(),
            has_resumed: AtomicBool::new(false),
            previews: Previews::default(),
        }
    }
}
