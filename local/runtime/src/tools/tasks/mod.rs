//! The tools for background tasks, and the one whose results are notices.

pub mod run;

use std::time::Duration;

use futures_util::{FutureExt, future::BoxFuture};
use mework_conversation::known_tools::BOX;
use mework_protocol::timeline::CallResult;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::turn::call::{
    Halt, Running,
    tool::{Arguments, Group, Tool, action::Action},
};

const MAX_AWAITED: usize = 16;

pub fn tools() -> Vec<Tool> {
    let tools = [
        Tool::of::<Wait>("task_wait", Group::Tasks),
        Tool::of::<List>("task_list", Group::Tasks),
        Tool::of::<Output>("task_output", Group::Tasks),
        Tool::of::<Stop>("task_stop", Group::Tasks),
    ];
    let tools = tools
        .map(|tool| tool.offered_while("a tool that starts tasks is on", |now| now.has_one_on(Tool::starts_tasks)));
    tools.into_iter().chain([Tool::of::<Notices>(BOX, Group::Always)]).collect()
}

enum TaskAction {
    Wait { tasks: Vec<String>, timeout: Duration },
    List,
    Output { task: String, offset: Option<u64> },
    Stop { task: String },
}

/// Waits for background tasks to end, and returns their results.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Wait {
    /// Addresses, such as `shell:1`. Default: all.
    tasks: Option<Vec<String>>,
    /// From 5 to 600. Default: 60.
    timeout_seconds: Option<u64>,
}

impl Arguments for Wait {
    fn into_action(self) -> Result<impl Action, String> {
        let tasks = self.tasks.unwrap_or_default();
        if tasks.len() > MAX_AWAITED {
            return Err(format!("tasks has over {MAX_AWAITED} addresses"));
        }
        Ok(TaskAction::Wait { tasks, timeout: Duration::from_secs(self.timeout_seconds.unwrap_or(60).clamp(5, 600)) })
    }
}

/// Lists background tasks.
#[derive(Deserialize, JsonSchema)]
pub struct List {}

impl Arguments for List {
    fn into_action(self) -> Result<impl Action, String> {
        Ok(TaskAction::List)
    }
}

/// Returns a task's latest output.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Output {
    task: String,
    /// The byte to start from.
    offset: Option<u64>,
}

impl Arguments for Output {
    fn into_action(self) -> Result<impl Action, String> {
        Ok(TaskAction::Output { task: self.task, offset: self.offset })
    }
}

/// Ends a task.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Stop {
    task: String,
}

impl Arguments for Stop {
    fn into_action(self) -> Result<impl Action, String> {
        Ok(TaskAction::Stop { task: self.task })
    }
}

/// Mework's notices come as its results. Never call it.
#[derive(Deserialize, JsonSchema)]
pub struct Notices {}

impl Arguments for Notices {
    fn into_action(self) -> Result<impl Action, String> {
        Ok(self)
    }
}

impl Action for Notices {
    fn has_effects(&self, _: &Tool) -> bool {
        false
    }

    fn run<'a>(&'a self, _: &'a Running<'_>) -> BoxFuture<'a, Result<CallResult, Halt>> {
        async { Ok(CallResult::ok("There is nothing new. Notices arrive without being asked for.")) }.boxed()
    }
}

impl Action for TaskAction {
    fn summary(&self) -> String {
        match self {
            Self::Wait { tasks, .. } => tasks.join(", "),
            Self::Output { task, .. } | Self::Stop { task } => task.clone(),
            Self::List => String::new(),
        }
    }

    /// What comes after a wait is meant to see what came of it.
    fn has_effects(&self, _: &Tool) -> bool {
        !matches!(self, Self::List | Self::Output { .. })
    }

    fn can_start_over(&self, _: &Tool) -> bool {
        !matches!(self, Self::Stop { .. })
    }

    fn run<'a>(&'a self, running: &'a Running<'_>) -> BoxFuture<'a, Result<CallResult, Halt>> {
        run::manage_tasks(running, self).boxed()
    }
}
