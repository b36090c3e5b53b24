use std::fmt;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::SandboxSupport;
use crate::HostPath;

/// What a machine is.
#[derive(Clone, Debug, Serialize, Deserialize, TS)]
pub struct Platform {
    /// As Rust names them: `linux`, `macos`, `windows`.
    pub os: String,
    pub arch: String,
    pub home: HostPath,
    /// The shells that tools can use, the usual one first.
    pub shells: Vec<Shell>,
    /// What a terminal starts by default. It need not be one of `shells`.
    pub login_shell: Option<Shell>,
    pub jobs_survive: Survival,
    /// The kernel can confine a command to reading.
    pub confines: bool,
    pub sandbox: SandboxSupport,
    pub agent: HostPath,
    pub agent_pid: u32,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct Shell {
    pub name: String,
    pub path: HostPath,
}

/// Whether jobs outlive the connection that started them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "lowercase")]
pub enum Survival {
    Yes,
    No,
    Unknown,
}

impl fmt::Display for Survival {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Yes => "jobs survive a disconnect",
            Self::No => "jobs end with the connection: this host kills what a session leaves behind",
            Self::Unknown => "jobs may end with the connection: this host may kill what a session leaves behind",
        })
    }
}
