//! What passes between the sandbox and a system's own part of it.

use std::{net::SocketAddr, path::PathBuf, process::Stdio};

use mework_shared::{
    Id,
    wire::{Mechanism, Reach, SandboxSupport},
};
use serde::{Deserialize, Serialize};

use crate::places::Layout;

/// What this host was found to enforce.
pub struct Abilities {
    /// For commands that only read, which need less of the kernel.
    pub reading: Option<Mechanism>,
    pub sandbox: SandboxSupport,
}

impl Abilities {
    pub fn mechanism_for(&self, reach: Reach) -> Option<Mechanism> {
        match reach {
            Reach::Reading => self.reading,
            Reach::Workspaces => self.sandbox.mechanism,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Plan {
    pub mechanism: Mechanism,
    pub reach: Reach,
    pub conversation: Id,
    pub layout: Layout,
}

pub struct Launch {
    /// A program and its arguments, which confine a process and then start the shell in it.
    pub wrapper: Vec<PathBuf>,
    pub stdin: Stdio,
    pub proxy: Option<SocketAddr>,
}
