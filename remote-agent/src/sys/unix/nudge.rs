//! How a relay reaches a daemon that has lost its socket: it finds the process, and signals it.

use std::{ffi::OsString, io};

use rustix::process::{Pid, Signal};
use tokio::signal::unix::{self, SignalKind};

use super::table::{self, Status};

/// A process that doesn't listen for this one ignores it, so it can harm none.
const NUDGE: Signal = Signal::URG;

pub struct OtherProcess {
    pid: i32,
    arguments: Vec<OsString>,
}

impl OtherProcess {
    /// Those that lead a session, as a daemon does.
    pub fn named(name: &str) -> Vec<Self> {
        let named = Status::session_leaders().filter(|status| status.name == name);
        let ids = named.map(|status| status.pid).filter(|pid| table::sees_our_files(*pid));
        ids.map(|pid| Self { pid, arguments: table::arguments(pid) }).collect()
    }

    pub fn arguments(&self) -> &[OsString] {
        &self.arguments
    }

    /// `false` once it has ended, and for another user's.
    pub fn nudge(&self) -> bool {
        let is_running = table::arguments(self.pid) == self.arguments;
        is_running && Pid::from_raw(self.pid).is_some_and(|pid| rustix::process::kill_process(pid, NUDGE).is_ok())
    }
}

pub struct Nudges(unix::Signal);

impl Nudges {
    pub fn listen() -> io::Result<Self> {
        unix::signal(SignalKind::from_raw(NUDGE.as_raw())).map(Self)
    }

    pub async fn wait(&mut self) {
        self.0.recv().await;
    }
}
