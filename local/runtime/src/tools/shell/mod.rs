//! The tools that run a command.

mod run;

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

pub fn tools() -> Vec<Tool> {
    SHELLS.map(|(name, shown)| Tool::of::<Shell>(name, Group::Shell).about(shown).known_to_hooks_as("Bash")).into()
}

struct ShellAction {
    command: String,
    timeout: Duration,
    in_background: bool,
    why_outside: Option<String>,
}

/// Runs a command in {subject} on the workspace's machine, with the user's login environment, and returns stdout and
/// stderr together. Use it to build, test and run git; use the file tools for files.
///
/// Each call is a new shell: variables don't carry over, but the current folder does, while it is inside the workspace.
/// There is no terminal and no input.
///
/// Long output is saved to a file that you can grep or read, so don't pipe to head or tail. A command that outlasts
/// its timeout is not killed: it becomes a background task.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Shell {
    /// The command. It may have several lines.
    command: String,
    /// How long to wait, in milliseconds, up to 600000. Default: 120000.
    timeout: Option<u64>,
    /// Return at once with a task's address, for servers and long builds. You are told when it ends. Use this, not `&`.
    run_in_background: Option<bool>,
    /// Only when the sandbox stops what the task needs: why it must run outside. The user is asked.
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
        let timeout = Duration::from_millis(self.timeout.filter(|ms| *ms > 0).unwrap_or(120_000).min(600_000));
        let why_outside =
            self.outside_sandbox.map(|why| words::headline(&why, 300)).filter(|why| !why.trim().is_empty());
        Ok(ShellAction {
            command: self.command,
            timeout,
            in_background: self.run_in_background.unwrap_or(false),
            why_outside,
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

    fn has_effects(&self, tool: &Tool) -> bool {
        self.in_background || !Analysis::anywhere(&tool.name, &self.command).only_reads()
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
