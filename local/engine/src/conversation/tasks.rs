//! What a model has going in the background. Tasks outlive the turn that started them, Stop, and the controller.

use anyhow::Result;
use mework_shared::RequestId;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::{Conversation, State};
use crate::{TaskState, prompts, store::Part, words};

pub const MAX_RUNNING: usize = 32;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Task {
    pub number: u32,
    #[serde(default)]
    pub kind: TaskKind,
    /// A command's job, or a phased task's id.
    pub job: RequestId,
    pub workspace: usize,
    pub machine: String,
    pub command: String,
    pub result: Option<TaskResult>,
    /// The model has been given the result.
    pub collected: bool,
    #[serde(skip)]
    pub is_watched: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum TaskKind {
    #[default]
    Shell,
    /// One that was dispatched to a worker.
    Phased,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TaskResult {
    /// `completed`, `failed`, `stopped`, `lost` or `handed over`, or a phased task's state.
    pub status: String,
    pub text: String,
}

impl Part for Task {
    const KIND: &'static str = "task";

    fn key(&self) -> String {
        self.number.to_string()
    }
}

impl Task {
    pub fn address(&self) -> String {
        match self.kind {
            TaskKind::Shell => format!("shell:{}", self.number),
            TaskKind::Phased => format!("task:{}", self.job),
        }
    }

    pub fn command_job(&self) -> Option<RequestId> {
        (self.kind == TaskKind::Shell).then_some(self.job)
    }

    /// It is sure to have another result, unlike a command, which may be a server.
    pub fn is_outstanding(&self) -> bool {
        let is_at_the_gate = self.status() == TaskState::PendingApproval.to_string();
        self.kind == TaskKind::Phased && (self.result.is_none() || is_at_the_gate)
    }

    pub fn status(&self) -> &str {
        self.result.as_ref().map_or("running", |result| &result.status)
    }

    pub fn summary(&self) -> String {
        format!("`{}` on {}", words::headline(&self.command, 120), self.machine)
    }

    /// There is nothing to wait for: it has ended, or has news.
    pub fn is_at_rest(&self) -> bool {
        self.awaits_collection() || (self.result.is_some() && !self.is_outstanding())
    }

    pub fn awaits_collection(&self) -> bool {
        self.result.is_some() && !self.collected
    }

    pub fn notification(&self) -> String {
        let text = self.result.as_ref().map_or("", |result| &result.text);
        prompts::notification(&[
            ("task-id", &self.address()),
            ("status", self.status()),
            ("summary", &self.summary()),
            ("result", text),
        ])
    }
}

impl State {
    pub fn running_tasks(&self) -> impl Iterator<Item = &Task> {
        self.tasks.iter().filter(|task| task.result.is_none())
    }

    pub fn task(&self, address: &str) -> Result<&Task, String> {
        let names = |task: &Task| [task.address(), task.number.to_string(), task.job.to_string()];
        let found = self.tasks.iter().find(|task| names(task).iter().any(|name| name == address));
        found.ok_or_else(|| format!("There is no task {address:?}. task_list shows those that there are."))
    }
}

impl Conversation {
    /// A job that is a task already stays the one that it is.
    pub(crate) fn add_task(
        &self,
        kind: TaskKind,
        job: RequestId,
        workspace: usize,
        machine: &str,
        command: &str,
    ) -> Result<Task> {
        let mut state = self.state();
        if let Some(task) = state.tasks.iter().find(|task| task.job == job) {
            return Ok(task.clone());
        }
        let (number, machine, command) = (state.tasks.len() as u32 + 1, machine.into(), command.into());
        let task =
            Task { number, kind, job, workspace, machine, command, result: None, collected: false, is_watched: false };
        self.save(&task)?;
        state.tasks.push(task.clone());
        self.announce(&mut state);
        Ok(task)
    }

    pub(crate) fn update_task(&self, state: &mut State, number: u32, change: impl FnOnce(&mut Task)) -> Result<()> {
        let mut task = state.tasks[number as usize - 1].clone();
        change(&mut task);
        self.save(&task)?;
        state.tasks[number as usize - 1] = task;
        self.announce(state);
        Ok(())
    }
}
