use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Action, Arguments, TaskAction};

const MAX_AWAITED: usize = 16;

/// Waits for background tasks to end, and returns their results. Use this instead of sleeping or polling.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Wait {
    /// Up to 16 addresses, such as `shell:1` or a subagent's name. Default: every task whose result you don't have yet,
    /// but for dev servers.
    tasks: Option<Vec<String>>,
    /// From 5 to 600. Default: 60.
    timeout_seconds: Option<u64>,
}

impl Arguments for Wait {
    fn into_action(self) -> Result<Action, String> {
        let tasks = self.tasks.unwrap_or_default();
        if tasks.len() > MAX_AWAITED {
            return Err(format!("tasks has over {MAX_AWAITED} addresses"));
        }
        Ok(Action::Task(TaskAction::Wait {
            tasks,
            timeout: Duration::from_secs(self.timeout_seconds.unwrap_or(60).clamp(5, 600)),
        }))
    }
}

/// Lists this conversation's background tasks, running and finished.
#[derive(Deserialize, JsonSchema)]
pub struct List {}

impl Arguments for List {
    fn into_action(self) -> Result<Action, String> {
        Ok(Action::Task(TaskAction::List))
    }
}

/// Returns a background task's output so far, without waiting.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Output {
    /// The task's address, such as `shell:1`.
    task: String,
    /// The byte to start from, as given by the previous call. Default: show the latest output.
    offset: Option<u64>,
}

impl Arguments for Output {
    fn into_action(self) -> Result<Action, String> {
        Ok(Action::Task(TaskAction::Output { task: self.task, offset: self.offset }))
    }
}

/// Ends a background task and every process that it started, and returns its output.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Stop {
    /// The task's address, such as `shell:1`.
    task: String,
}

impl Arguments for Stop {
    fn into_action(self) -> Result<Action, String> {
        Ok(Action::Task(TaskAction::Stop { task: self.task }))
    }
}

/// Mework delivers its notices, such as finished tasks and changed files, as results of this tool. Never call it.
#[derive(Deserialize, JsonSchema)]
pub struct Notices {}

impl Arguments for Notices {
    fn into_action(self) -> Result<Action, String> {
        Ok(Action::Nothing)
    }
}
