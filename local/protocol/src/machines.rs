//! Machines, the links to them, and their jobs.

use std::path::PathBuf;

use mework_shared::{RequestId, wire::JobSummary};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::{address::Machine, ids::ConversationId};

#[derive(Clone, Debug, Serialize, Deserialize, TS)]
pub struct Prompt {
    pub machine: String,
    pub kind: PromptKind,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum PromptKind {
    Secret,
    Visible,
    /// Answered with `yes` or `no`.
    YesOrNo,
}

#[derive(Clone, Debug, Serialize, Deserialize, TS)]
#[serde(tag = "notice", rename_all = "snake_case")]
pub enum Notice {
    Upload {
        machine: String,
        sent: u64,
        total: u64,
    },
    Reconnecting {
        machine: String,
        cause: String,
    },
    /// Work waits until someone logs in again.
    NeedsLogin {
        machine: String,
        cause: String,
    },
    Reconnected {
        machine: String,
    },
    /// A login banner or instruction from the host.
    Message {
        machine: String,
        text: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum LinkState {
    Disconnected,
    Connecting,
    Connected,
    Reconnecting,
    NeedsLogin,
}

#[derive(Debug, Serialize, Deserialize, TS)]
pub struct KnownHost {
    /// What to type to reach it.
    pub name: Machine,
    pub machine: String,
    /// `ssh_config`, `config.toml`, `wsl`, or `command line`.
    pub source: String,
    pub state: LinkState,
    /// `config.toml` trusts it with conversations and keys.
    #[serde(default)]
    pub is_trusted: bool,
}

/// What one machine enforces at the sandboxed level.
#[derive(Debug, Serialize, Deserialize, TS)]
pub struct MachineSandbox {
    pub machine: String,
    pub summary: String,
}

#[derive(Debug, Serialize, Deserialize, ts_rs::TS)]
pub struct Check {
    pub step: String,
    pub ok: bool,
    pub detail: String,
    /// It works, but not quite as the user has asked.
    #[serde(default)]
    pub is_warning: bool,
}

impl Check {
    pub fn new(step: &str, ok: bool, detail: impl Into<String>) -> Self {
        Self { step: step.into(), ok, detail: detail.into(), is_warning: false }
    }
}

/// What it takes to reach a machine again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct MachineRef {
    pub host: Machine,
    pub ssh_config: Option<PathBuf>,
}

#[derive(Debug, Serialize, Deserialize, TS)]
pub struct MachineJob {
    pub machine: String,
    #[serde(flatten)]
    pub at: MachineRef,
    #[serde(flatten)]
    pub job: JobSummary,
    /// If it is a conversation's background command.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub task: Option<JobsTask>,
}

/// A conversation's background command, and its job.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct RunningCommand {
    pub job: RequestId,
    pub task: JobsTask,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct JobsTask {
    pub conversation: ConversationId,
    /// Such as `shell:1`.
    pub address: String,
}

#[derive(Debug, Default, Serialize, Deserialize, TS)]
pub struct JobList {
    pub jobs: Vec<MachineJob>,
    /// Why some machines could not be asked.
    pub errors: Vec<String>,
}
