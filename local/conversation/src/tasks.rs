//! What a model has going in the background. Tasks outlive the turn that started them, Stop, and the controller.

use std::time::Duration;

use mework_protocol::{
    costs::Spent,
    ids::ConversationId,
    phased::PhasedState,
    requests::TurnOptions,
    view::{BackgroundKind, StartedBy, StepView},
    words,
};
use mework_shared::RequestId;
use mework_store::part::Part;
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use crate::prompts;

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
    /// The user can type into its command.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_terminal: bool,
    /// The user started it, and the model did not.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_by_user: bool,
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
            has_terminal: false,
            is_by_user: false,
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

    /// For a dev server that its conversation only uses.
    pub fn started_by(&self) -> Option<StartedBy> {
        let server = self.server.as_ref().filter(|_| self.command_job().is_none())?;
        Some(if server.job.is_some() { StartedBy::AnotherConversation } else { StartedBy::SomeoneElse })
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
        if self.is_delegated() {
            return headline;
        }
        let runner = if self.is_by_user { ", which the user ran" } else { "" };
        format!("`{headline}` on {}{runner}", self.machine)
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

/// A subagent first ends its own commands.
pub const END_PATIENCE: Duration = Duration::from_secs(10);

/// This is a storage format.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DevServer {
    /// As its machine sees it.
    pub url: String,
    /// The job that runs it. `None` for one that Mework did not start.
    pub job: Option<RequestId>,
    /// Its machine and workspace, the same in every conversation.
    pub place: String,
    /// The port of this machine that leads to it.
    #[serde(skip)]
    pub forwarded_from: Option<u16>,
}
