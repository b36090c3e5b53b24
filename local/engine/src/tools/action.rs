//! A call, understood and checked.

use std::time::Duration;

use mework_approvals::shell::Analysis;
use mework_shared::{
    HostPath,
    wire::{ChangeKind, Look, LookKind},
};
use url::Url;

use super::{
    Parsed, agents::AgentAction, ask::Question, documents::DocumentAction, phased::PhasedAction, plan::PlanAction,
    preview::PreviewAction,
};
use crate::words;

#[derive(Clone, Debug)]
pub enum Action {
    Look(Look),
    Change { path: HostPath, kind: ChangeKind },
    Shell(ShellAction),
    Task(TaskAction),
    Ask(Vec<Question>),
    Plan(PlanAction),
    Document(DocumentAction),
    Skill(String),
    SearchTools { query: String, most: usize },
    Mcp(serde_json::Map<String, serde_json::Value>),
    Phased(PhasedAction),
    Agent(AgentAction),
    Search(String),
    Fetch(Vec<Url>),
    Preview(PreviewAction),
    HandOff,
    Nothing,
}

#[derive(Clone, Debug)]
pub struct ShellAction {
    pub command: String,
    pub timeout: Duration,
    pub in_background: bool,
}

#[derive(Clone, Debug)]
pub enum TaskAction {
    Wait { tasks: Vec<String>, timeout: Duration },
    List,
    Output { task: String, offset: Option<u64> },
    Stop { task: String },
}

impl Action {
    /// What it acts on, in a line.
    pub fn summary(&self) -> String {
        use LookKind::{Find, Grep};
        let text = match self {
            Self::Look(Look { path, kind: Find { pattern } | Grep { pattern, .. } }) if path.as_str() == "." => {
                pattern.clone()
            }
            Self::Look(Look { path, kind: Find { pattern } | Grep { pattern, .. } }) => format!("{pattern} in {path}"),
            Self::Look(Look { path, .. }) | Self::Change { path, .. } => path.to_string(),
            Self::Shell(shell) => shell.command.clone(),
            Self::Task(TaskAction::Wait { tasks, .. }) => tasks.join(", "),
            Self::Task(TaskAction::Output { task, .. } | TaskAction::Stop { task }) => task.clone(),
            Self::Ask(questions) => questions.iter().map(|asked| &*asked.question).collect::<Vec<_>>().join(" "),
            Self::Plan(PlanAction::Write(plan)) => plan.trim_start_matches(['#', ' ']).into(),
            Self::Skill(text) | Self::Search(text) | Self::SearchTools { query: text, .. } => text.clone(),
            Self::Fetch(urls) => words::list(urls),
            Self::Agent(action) => action.summary(),
            Self::Preview(action) => action.subject(),
            Self::Mcp(arguments) => serde_json::to_string(arguments).unwrap_or_default(),
            Self::Document(action) => action.name().into(),
            Self::Phased(action) => action.summary(),
            Self::Task(TaskAction::List) | Self::Plan(_) | Self::HandOff | Self::Nothing => String::new(),
        };
        words::headline(&text, 160)
    }
}

impl Parsed {
    /// Whether it could change what a later call sees.
    pub fn has_effects(&self) -> bool {
        match &self.action {
            Action::Look(_) | Action::Nothing | Action::Task(TaskAction::List | TaskAction::Output { .. }) => false,
            Action::Document(DocumentAction::Read { .. }) | Action::Plan(PlanAction::Read) => false,
            Action::Skill(_) | Action::SearchTools { .. } | Action::Search(_) | Action::Fetch(_) => false,
            Action::Shell(shell) => {
                shell.in_background || !Analysis::anywhere(&self.tool.name, &shell.command).only_reads()
            }
            Action::Mcp(_) => !self.tool.remote.as_ref().is_some_and(|tool| tool.is_read_only),
            // What comes after a wait or a question is meant to see what came of it.
            Action::Change { .. }
            | Action::Task(_)
            | Action::Ask(_)
            | Action::Plan(_)
            | Action::Document(_)
            | Action::Phased(_)
            | Action::Agent(_)
            | Action::Preview(_)
            | Action::HandOff => true,
        }
    }
}
