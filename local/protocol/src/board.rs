//! Workers, and how their tasks stand.

use std::collections::BTreeMap;

use jiff::Timestamp;
use mework_approvals::Level;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::{
    ids::{ConversationId, PhasedTaskId},
    phased::{Language, PhasedState, PhasedTaskView, Priority, Site},
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct Worker {
    pub name: String,
    pub workspace: Site,
    pub model: String,
    /// By default, its project's.
    pub preset: Option<String>,
}

/// Names workers, and makes or changes them. What is left out stays as it is.
#[derive(Clone, Debug, Default, Serialize, Deserialize, TS)]
#[serde(default)]
pub struct WorkerChange {
    pub worker: String,
    pub workspaces: Vec<String>,
    /// One worker for each workspace: `NAME-1`, `NAME-2` and so on.
    pub each: bool,
    /// Further folders, each with a worker of its own: `NAME-2`, `NAME-3` and so on. No worker moves for these.
    pub also_in: Vec<String>,
    pub model: Option<String>,
    pub preset: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, TS)]
#[serde(default)]
pub struct Dispatch {
    pub task: String,
    #[serde(flatten)]
    pub to: WorkerChange,
    /// By default, `user`.
    pub from: Option<String>,
    pub priority: Priority,
    /// By default, full access.
    pub security: Option<Level>,
    pub budget: Option<f64>,
    /// By default, 2.
    pub max_retries: Option<u32>,
    /// By default, that of the client's locale.
    pub language: Option<Language>,
    pub worktree: Option<crate::worktree::NewWorktree>,
}

#[derive(Debug, Serialize, Deserialize, TS)]
pub struct Dispatched {
    pub tasks: Vec<PhasedStatus>,
    pub warnings: Vec<String>,
}

/// It is withdrawn when its task leaves that state.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct InboxMessage {
    #[ts(type = "string")]
    pub time: Timestamp,
    /// A worker, or else the user.
    pub to: Option<String>,
    pub task: PhasedTaskId,
    pub title: String,
    pub worker: String,
    /// `pending_approval`, `passed` or `failed`.
    pub state: PhasedState,
    /// The plan, the report, or why it failed.
    pub text: String,
    /// For approving exactly that plan.
    pub plan_digest: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct PhasedStatus {
    #[serde(flatten)]
    pub task: PhasedTaskView,
    /// `None` while no reply with a known price has come.
    pub usd: Option<f64>,
    /// If it has a budget: by all the tasks that share that.
    pub budget_spent: Option<f64>,
    pub waiting: Option<Waiting>,
    pub needs_person: bool,
    /// The one that is at work on it.
    pub conversation: Option<ConversationId>,
    /// Between two phases, or after the last: processes are being ended, or the next phase is being set up.
    pub is_in_between: bool,
    /// The host whose controller has it. `None` for the controller that was asked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    pub on: Option<crate::address::Machine>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct Waiting {
    #[serde(rename = "for")]
    pub waits_for: WaitsFor,
    pub text: String,
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "crate::problem::if_known")]
    #[ts(as = "Option<crate::problem::Problem>", optional)]
    pub problem: Option<crate::problem::Problem>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum WaitsFor {
    Workspace,
    Host,
    /// The tasks that it dispatched.
    Workers,
    /// The worker or the conversation that dispatched it.
    Review,
    /// The rest need a person.
    Approval,
    Card,
    Login,
    Key,
}

#[derive(Clone, Debug, Serialize, Deserialize, TS)]
pub struct PhasedDetails {
    #[serde(flatten)]
    pub status: PhasedStatus,
    /// As each was handed in. A plan that waits is as it is now, if its host answers.
    pub artifacts: BTreeMap<String, String>,
    /// For approving exactly the plan above.
    pub plan_digest: Option<String>,
}

/// Long texts are cut.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct Board {
    /// The latest first.
    pub tasks: Vec<PhasedStatus>,
    pub workers: Vec<Worker>,
    pub inbox: Vec<InboxMessage>,
}

impl PhasedStatus {
    pub fn has_settled(&self) -> bool {
        !self.is_in_between
            || self
                .waiting
                .as_ref()
                .is_some_and(|waiting| !matches!(waiting.waits_for, WaitsFor::Approval | WaitsFor::Review))
    }

    /// Nothing more will happen to it without a person.
    pub fn is_at_rest(&self) -> bool {
        (self.task.state.has_ended() || self.needs_person) && self.has_settled()
    }
}
