//! Who is asking. The controller outlives the shell that started it, so each request brings its own surroundings.

use std::{collections::BTreeMap, ffi::OsStr, path::PathBuf, process::Stdio, sync::Arc};

use futures_util::future::BoxFuture;
use mework_protocol::address::Machine;
use mework_protocol::machines::{Notice, Prompt};
use mework_shared::HostPath;
use serde::Deserialize;
use tokio::process::Command;

use crate::names::Names;

#[derive(Clone, Default)]
pub struct Caller {
    /// The environment for `ssh -G`, proxy commands and the like. It must hold no API key.
    pub variables: Arc<BTreeMap<String, String>>,
    pub ssh_config: Option<PathBuf>,
    pub hosts: Arc<BTreeMap<String, HostConfig>>,
    pub names: Arc<Names>,
    pub attendant: Option<Arc<dyn Attendant>>,
}

/// A client that can show progress and, perhaps, ask its user.
pub trait Attendant: Send + Sync {
    fn notify(&self, notice: Notice);
    fn can_ask(&self) -> bool;
    /// `None` if there is no answer to be had.
    fn ask(&self, prompt: Prompt) -> BoxFuture<'_, Option<String>>;
}

/// A `[hosts.NAME]` table.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HostConfig {
    /// Any command that runs the program named after it, joined to its stdio.
    pub command: Option<Vec<String>>,
    /// The host on which `command` runs.
    pub via: Option<String>,
    #[serde(default)]
    pub transport: Transport,
    /// Where to install the agent, if `~/.mework` won't do.
    pub agent_dir: Option<String>,
    /// How long the host may take to start a shell.
    pub start_timeout_seconds: Option<u64>,
    #[serde(default)]
    pub sandbox: SandboxConfig,
    /// The user trusts it with conversations and API keys.
    #[serde(default)]
    pub controller: bool,
}

/// `[sandbox]`, or a host's own table, which adds to that.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SandboxConfig {
    pub writable: Vec<HostPath>,
    pub hidden: Vec<HostPath>,
    /// Passed on although they look like keys.
    pub variables: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Transport {
    #[default]
    Russh,
    Openssh,
}

impl Caller {
    pub fn config_of(&self, machine: &Machine) -> HostConfig {
        self.hosts.get(&table_name(machine)).cloned().unwrap_or_default()
    }

    pub fn unattended(&self) -> Self {
        Self { attendant: None, ..self.clone() }
    }

    pub(crate) fn variable(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    pub(crate) fn home(&self) -> PathBuf {
        let variable = self.variable(if cfg!(windows) { "USERPROFILE" } else { "HOME" });
        variable.map(PathBuf::from).or_else(std::env::home_dir).unwrap_or_default()
    }

    pub(crate) fn can_ask(&self) -> bool {
        self.attendant.as_ref().is_some_and(|attendant| attendant.can_ask())
    }

    pub(crate) fn notify(&self, notice: Notice) {
        if let Some(attendant) = &self.attendant {
            attendant.notify(notice);
        }
    }

    /// A program on this machine, in the caller's environment.
    pub(crate) fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(&*self.variables).stdin(Stdio::null()).kill_on_drop(true);
        command
    }
}

/// The `NAME` of its `[hosts.NAME]`.
pub fn table_name(machine: &Machine) -> String {
    match machine {
        Machine::Named(name) | Machine::Ssh { destination: name, .. } => name.rsplit('@').next().unwrap_or(name).into(),
        _ => machine.to_string(),
    }
}
