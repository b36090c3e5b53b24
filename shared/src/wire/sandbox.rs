use std::fmt;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::{HostPath, network::Pattern};

/// The strongest that worked when the host tried them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "lowercase")]
pub enum Mechanism {
    Namespaces,
    Landlock,
    Seatbelt,
}

/// What a machine can enforce at the sandboxed level.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct SandboxSupport {
    pub mechanism: Option<Mechanism>,
    /// What that enforces, or why there is none.
    pub summary: String,
}

impl fmt::Display for SandboxSupport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.mechanism {
            Some(_) => f.write_str(&self.summary),
            None => write!(f, "none, so commands ask at the sandboxed level: {}", self.summary),
        }
    }
}

/// How far a confined command gets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reach {
    /// It writes only temporary files, and has no sockets.
    Reading,
    /// It also writes to the workspaces and download caches, and may ask for a connection.
    Workspaces,
}

/// What the user's settings and rules say about paths. Commands and file tools get the same.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct PathLimits {
    /// From `[sandbox]`.
    pub writable: Vec<HostPath>,
    pub hidden: Vec<HostPath>,
    /// What selected hooks and servers run.
    pub scripts: Vec<HostPath>,
    /// The globs of deny rules.
    pub unreadable: Vec<String>,
    pub unwritable: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct NetworkRules {
    pub allowed: Vec<Pattern>,
    pub denied: Vec<Pattern>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sandbox {
    pub reach: Reach,
    pub workspaces: Vec<HostPath>,
    pub paths: PathLimits,
    pub network: NetworkRules,
    /// Passed on although they look like keys.
    pub variables: Vec<String>,
}

/// For the report of a command that was confined.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Confined {
    pub reach: Reach,
    /// The first few that the agent saw. The kernel refuses more without a word.
    pub refusals: Vec<Refusal>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Refusal {
    Write(String),
    Read(String),
    Connection(String),
    /// The command ended while this connection waited for the user.
    Unanswered(String),
    Socket(String),
    Signal(i32),
}
