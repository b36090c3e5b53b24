//! The tools that run a command.

mod run;
mod variables;

use std::time::Duration;

use futures_util::{FutureExt, future::BoxFuture};
use mework_approvals::shell::Analysis;
use mework_protocol::{settings::SHELLS, timeline::CallResult, words};
use mework_shared::{Ticket, wire::MAX_COMMAND_BYTES};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::turn::call::{
    Halt, Running,
    tool::{
        Arguments, Group, Tool,
        action::{Action, Direct},
    },
};

const USUAL_MS: u64 = 120_000;
const MOST_MS: u64 = 600_000;

pub fn tools() -> Vec<Tool> {
    SHELLS.map(|(name, shown)| Tool::of::<Shell>(name, Group::Shell).about(shown)).into()
}

struct ShellAction {
    command: String,
    timeout: Duration,
    in_background: bool,
    why_outside: Option<String>,
    has_terminal: bool,
}

/// Runs a command in {subject} on the workspace's machine. The folder and exported variables carry over to the next.
/// Long output is saved to a file, so don't pipe to head or tail.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Shell {
    command: String,
    /// In ms, up to 600000. Default: 120000. It then goes on as a task.
    timeout: Option<u64>,
    /// For servers and long builds, instead of `&`. You are told when it ends.
    run_in_background: Option<bool>,
    /// Lets the user type a password or an answer into it.
    terminal: Option<bool>,
    /// Only if the sandbox stops it: why it must run outside.
    outside_sandbox: Option<String>,
}

impl Arguments for Shell {
    fn into_action(self) -> Result<impl Action, String> {
        if self.command.trim().is_empty() || self.command.contains('\0') {
            return Err("command is empty, or holds a NUL".into());
        }
        if self.command.len() > MAX_COMMAND_BYTES {
            return Err(format!("command is over {MAX_COMMAND_BYTES} bytes; write it to a file and run that"));
        }
        let has_terminal = self.terminal.unwrap_or(false);
        // The user may be slow to come.
        let usual = if has_terminal { MOST_MS } else { USUAL_MS };
        let timeout = Duration::from_millis(self.timeout.filter(|ms| *ms > 0).unwrap_or(usual).min(MOST_MS));
        let why_outside =
            self.outside_sandbox.map(|why| words::headline(&why, 300)).filter(|why| !why.trim().is_empty());
        Ok(ShellAction {
            command: self.command,
            timeout,
            in_background: self.run_in_background.unwrap_or(false),
            why_outside,
            has_terminal,
        })
    }
}

impl ShellAction {
    pub fn wait_ms(&self) -> u64 {
        if self.in_background { 0 } else { self.timeout.as_millis() as u64 }
    }
}

impl Action for ShellAction {
    fn summary(&self) -> String {
        self.command.clone()
    }

    fn has_terminal(&self) -> bool {
        self.has_terminal
    }

    fn has_effects(&self, tool: &Tool) -> bool {
        self.in_background || self.has_terminal || !Analysis::anywhere(&tool.name, &self.command).only_reads()
    }

    fn run<'a>(&'a self, running: &'a Running<'_>) -> BoxFuture<'a, Result<CallResult, Halt>> {
        run::run_command(running, self).boxed()
    }

    fn recover<'a>(&'a self, running: &'a Running<'_>, ticket: Ticket) -> BoxFuture<'a, Result<CallResult, Halt>> {
        run::recall(running, self, ticket).boxed()
    }

    fn run_directly<'a>(&'a self, direct: Direct<'a>) -> BoxFuture<'a, Result<CallResult, mework_hosts::Error>> {
        run::run_directly(direct, self).boxed()
    }
}
