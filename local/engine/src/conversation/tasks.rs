//! What a model has going in the background. Tasks outlive the turn that started them, Stop, and the controller.

use anyhow::Result;
use mework_protocol::{
    costs::Spent,
    ids::ConversationId,
    phased::PhasedState,
    requests::TurnOptions,
    view::{BackgroundKind, StepView},
    words,
};
use mework_shared::RequestId;
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;
use ts_rs::TS;

use super::{Conversation, State};
use crate::{preview::DevServer, prompts, store::Part};

pub const MAX_RUNNING: usize = 32;
const KEPT_LINES: usize = 50;
const KEPT_STEPS: usize = 30;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BackgroundTask {
    pub number: u32,
    #[serde(default)]
    pub kind: BackgroundKind,
    /// The id of a command's job, a phased task, a subagent's conversation or a workflow's run.
    pub job: RequestId,
    pub workspace: usize,
    pub machine: String,
    pub command: String,
    pub result: Option<BackgroundResult>,
    /// The model has been given the result.
    pub collected: bool,
    /// That of a subagent or a dev server.
    #[serde(default)]
    pub name: String,
    /// The last lines that it reported.
    #[serde(default)]
    pub progress: Vec<String>,
    /// A workflow's latest.
    #[serde(default)]
    pub steps: Vec<StepView>,
    #[serde(default)]
    pub spent: Option<Spent>,
    /// The limits under which its subagents go on after a restart.
    #[serde(default)]
    pub options: TurnOptions,
    #[serde(default)]
    pub server: Option<DevServer>,
    /// Something in this controller is seeing it to its result.
    #[serde(skip)]
    pub is_watched: bool,
    #[serde(skip)]
    pub stop: CancellationToken,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BackgroundResult {
    /// `completed`, `failed`, `stopped`, `lost` or `handed over`, or a phased task's state.
    pub status: String,
    pub text: String,
}

impl BackgroundResult {
    pub fn new(status: &str, text: impl Into<String>) -> Self {
        Self { status: status.into(), text: text.into() }
    }
}

impl Part for BackgroundTask {
    const KIND: &'static str = "task";

    fn key(&self) -> String {
        self.number.to_string()
    }
}

impl BackgroundTask {
    pub fn new(kind: BackgroundKind, job: RequestId, workspace: usize, machine: &str, command: &str) -> Self {
        Self {
            number: 0,
            kind,
            job,
            workspace,
            machine: machine.into(),
            command: command.into(),
            result: None,
            collected: false,
            name: String::new(),
            progress: Vec::new(),
            steps: Vec::new(),
            spent: None,
            options: TurnOptions::default(),
            server: None,
            is_watched: false,
            stop: CancellationToken::new(),
        }
    }

    pub fn address(&self) -> String {
        match self.kind {
            BackgroundKind::Shell => format!("shell:{}", self.number),
            BackgroundKind::Phased => format!("task:{}", self.job),
            BackgroundKind::Agent => self.name.clone(),
            BackgroundKind::Workflow => format!("workflow:{}", self.number),
            BackgroundKind::Preview if self.workspace == 0 => format!("preview:{}", self.name),
            BackgroundKind::Preview => format!("preview:{}@{}", self.name, self.workspace + 1),
        }
    }

    /// The job on a host that it started, and that ends with it.
    pub fn command_job(&self) -> Option<RequestId> {
        self.printing_job().filter(|job| *job == self.job)
    }

    /// The job whose output is its own, though another conversation may have started that.
    pub fn printing_job(&self) -> Option<RequestId> {
        if self.kind == BackgroundKind::Shell { Some(self.job) } else { self.server.as_ref()?.job }
    }

    pub fn subagent(&self) -> Option<ConversationId> {
        (self.kind == BackgroundKind::Agent).then_some(ConversationId(self.job.0))
    }

    pub fn is_delegated(&self) -> bool {
        matches!(self.kind, BackgroundKind::Agent | BackgroundKind::Workflow)
    }

    pub fn report(&mut self, line: &str) {
        self.progress.push(words::headline(line, 300));
        self.progress.drain(..self.progress.len().saturating_sub(KEPT_LINES));
    }

    pub fn show_step(&mut self, step: StepView) {
        match self.steps.iter_mut().find(|shown| shown.number == step.number) {
            Some(shown) => *shown = step,
            None => self.steps.push(step),
        }
        if self.steps.len() > KEPT_STEPS {
            self.steps.remove(self.steps.iter().position(|step| step.status != "running").unwrap_or(0));
        }
    }

    /// It is sure to have another result, unlike a command, which may be a server.
    pub fn is_outstanding(&self) -> bool {
        let is_at_the_gate = self.status() == PhasedState::PendingApproval.to_string();
        (self.kind == BackgroundKind::Phased || self.is_delegated()) && (self.result.is_none() || is_at_the_gate)
    }

    pub fn status(&self) -> &str {
        self.result.as_ref().map_or("running", |result| &result.status)
    }

    pub fn summary(&self) -> String {
        let headline = words::headline(&self.command, 120);
        if self.is_delegated() { headline } else { format!("`{headline}` on {}", self.machine) }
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
        let (address, summary, usage) = (self.address(), self.summary(), self.spent.map(|spent| spent.to_string()));
        let mut fields =
            vec![("task-id", &*address), ("status", self.status()), ("summary", &summary), ("result", text)];
        fields.extend(usage.as_deref().map(|usage| ("usage", usage)));
        prompts::notification(&fields)
    }
}

impl State {
    pub fn running_tasks(&self) -> impl Iterator<Item = &BackgroundTask> {
        self.tasks.iter().filter(|task| task.result.is_none())
    }

    pub fn has_news(&self) -> bool {
        self.tasks.iter().any(BackgroundTask::awaits_collection)
    }

    pub fn numbered(&self, number: u32) -> &BackgroundTask {
        &self.tasks[number as usize - 1]
    }

    /// For what is not stored.
    pub(super) fn numbered_mut(&mut self, number: u32) -> &mut BackgroundTask {
        &mut self.tasks[number as usize - 1]
    }

    /// For whoever will see it to its result. `None` if it has one, or someone else is doing that.
    pub fn watch_task(&mut self, number: u32) -> Option<BackgroundTask> {
        let task = self.numbered_mut(number);
        if task.is_watched || task.result.is_some() {
            return None;
        }
        task.is_watched = true;
        Some(task.clone())
    }

    pub fn unwatch_task(&mut self, number: u32) {
        self.numbered_mut(number).is_watched = false;
    }

    pub fn note_forwarded_port(&mut self, number: u32, port: u16) {
        if let Some(server) = &mut self.numbered_mut(number).server {
            server.forwarded_from = Some(port);
        }
    }

    /// It has stopped, with nothing to do until it hears from what it dispatched.
    pub fn awaits_dispatched(&self) -> bool {
        !self.activity.is_running()
            && self.has_stopped_talking()
            && self.tasks.iter().any(BackgroundTask::is_outstanding)
    }

    /// A dev server's address is used again, so it means the latest.
    pub fn task(&self, address: &str) -> Result<&BackgroundTask, String> {
        let names = |task: &BackgroundTask| [task.address(), task.number.to_string(), task.job.to_string()];
        let found = self.tasks.iter().rfind(|task| names(task).iter().any(|name| name == address));
        found.ok_or_else(|| format!("There is no task {address:?}. task_list shows those that there are."))
    }

    pub fn require_room_for_a_task(&self) -> Result<(), String> {
        match self.running_tasks().count() {
            MAX_RUNNING.. => {
                Err(format!("Not run: {MAX_RUNNING} tasks are running already. Stop one, or wait for one."))
            }
            _ => Ok(()),
        }
    }

    /// The addresses of the subagents and workflows that are at work, if any.
    pub fn delegates(&self) -> Option<String> {
        let addresses: Vec<_> =
            self.running_tasks().filter(|task| task.is_delegated()).map(BackgroundTask::address).collect();
        (!addresses.is_empty()).then(|| addresses.join(", "))
    }

    /// Numbers it. A job that is a task already stays the one that it is.
    pub fn add_task(&mut self, task: BackgroundTask) -> Result<BackgroundTask> {
        if let Some(known) = self.tasks.iter().find(|known| known.job == task.job) {
            return Ok(known.clone());
        }
        let task = BackgroundTask { number: self.tasks.len() as u32 + 1, ..task };
        self.save(&task)?;
        self.tasks.push(task.clone());
        self.announce();
        Ok(task)
    }

    pub fn update_task(&mut self, number: u32, change: impl FnOnce(&mut BackgroundTask)) -> Result<()> {
        let mut task = self.numbered(number).clone();
        change(&mut task);
        self.save(&task)?;
        *self.numbered_mut(number) = task;
        self.announce();
        Ok(())
    }

    /// Ends it with a result that the model need not be told.
    pub fn close_task(&mut self, number: u32, result: BackgroundResult) -> Result<()> {
        self.update_task(number, |task| (task.result, task.collected) = (Some(result), true))
    }
}

impl Conversation {
    pub(crate) async fn task_ended(&self, number: u32) {
        self.wait_until(|state| state.numbered(number).result.is_some()).await;
    }
}
