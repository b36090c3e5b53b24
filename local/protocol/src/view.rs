//! A conversation as clients see it.

use std::{collections::BTreeMap, sync::Arc};

use jiff::Timestamp;
use mework_models::Content;
use mework_shared::RequestId;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::{
    cards::Card,
    conversation::ConversationRecord,
    costs::Spent,
    ids::{ConversationId, QueueId},
    settings::{Key, Mark, Row},
    timeline::Entry,
};

/// The status of a background task that has gone on to its conversation's successor.
pub const HANDED_OVER: &str = "handed over";

/// Everything that is small. Clients get all of it again whenever any of it changes.
#[derive(Clone, Debug, Serialize, Deserialize, TS)]
pub struct Overview {
    #[serde(flatten)]
    pub record: ConversationRecord,
    /// A message would have to wait: a turn is starting, running or at a card of its own, or an undo is under way.
    #[serde(default)]
    pub is_busy: bool,
    /// The controller ended in the middle of its last turn. A message with no text goes on from there.
    #[serde(default)]
    pub is_interrupted: bool,
    pub rows: Vec<Row>,
    /// The marked rows.
    pub lock: BTreeMap<Key, Mark>,
    /// `None` while nothing is cached for this model.
    pub cache: Option<Cache>,
    pub context: ContextUse,
    pub queue: Vec<QueuedMessage>,
    /// The latest background tasks.
    pub tasks: Vec<BackgroundView>,
    /// The model's own list of steps.
    #[serde(default)]
    pub todos: Vec<Todo>,
    /// The host whose controller has it. `None` for a laptop's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    pub on: Option<crate::address::Machine>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
pub struct Todo {
    pub content: String,
    pub status: TodoStatus,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "snake_case")]
pub enum TodoStatus {
    Pending,
    InProgress,
    Completed,
}

#[derive(Clone, Debug, Serialize, Deserialize, TS)]
pub struct BackgroundView {
    pub number: u32,
    pub kind: BackgroundKind,
    pub job: RequestId,
    /// Its position among the conversation's.
    pub workspace: usize,
    pub machine: String,
    pub command: String,
    /// `running`, `completed`, `failed`, `stopped`, `lost`, `let go` or `handed over`, or a phased task's state.
    pub status: String,
    /// What the model calls it.
    pub address: String,
    /// The last line that a subagent or a workflow reported, or why it failed.
    pub progress: Option<String>,
    /// By its subagents.
    pub spent: Option<Spent>,
    /// A subagent's transcript.
    pub conversation: Option<ConversationId>,
    /// A workflow's latest.
    pub steps: Vec<StepView>,
    /// A dev server's, as its machine sees it.
    pub url: Option<String>,
    /// The user ran it, with `run_command`.
    #[serde(default)]
    pub is_by_user: bool,
    /// Those of its subagents that wait for the user to answer a card.
    #[serde(default)]
    pub waiting: Vec<ConversationId>,
    /// For a dev server that this conversation only uses.
    #[serde(default)]
    pub started_by: Option<StartedBy>,
}

#[derive(Clone, Debug, Serialize, Deserialize, TS)]
#[ts(rename = "CacheState")]
pub struct Cache {
    /// Orange marks end then.
    #[ts(type = "string")]
    pub warm_until: Timestamp,
    /// The changes that will invalidate it, unless they are changed back.
    pub invalidated_by: Vec<Key>,
    /// What that would cost.
    pub usd: Option<f64>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, TS)]
pub struct ContextUse {
    /// As the provider last counted them, and an estimate for what came since.
    pub tokens: u64,
    pub window: Option<u64>,
    /// No request has been made, so the tools and the instructions are not counted yet.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_partial: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, TS)]
pub struct QueuedMessage {
    pub id: QueueId,
    pub text: String,
    pub is_steered: bool,
    /// It has no image, and its text is not shortened.
    #[serde(default)]
    pub is_whole: bool,
}

impl QueuedMessage {
    /// `is_busy` is its conversation's.
    pub fn state(&self, is_busy: bool) -> &'static str {
        match (self.is_steered, is_busy) {
            (true, _) => "steering",
            (false, true) => "queued",
            (false, false) => "paused",
        }
    }
}

/// A conversation as it stood after event number `event`. While it is not `running`, its queue is paused.
#[derive(Clone, Debug, Serialize, Deserialize, TS)]
pub struct View {
    pub timeline: Vec<Arc<Entry>>,
    /// How many earlier entries are left out of `timeline`.
    pub skipped: usize,
    pub running: bool,
    /// The reply that is arriving.
    pub partial_text: String,
    pub cards: Vec<Card>,
    pub composer: Content,
    pub plan: Option<String>,
    pub event: u64,
    #[serde(flatten)]
    pub overview: Overview,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct StepView {
    pub number: u32,
    /// The start of its prompt.
    pub title: String,
    /// `None` if it failed before it had a subagent.
    pub conversation: Option<ConversationId>,
    /// `running`, `completed`, `failed` or `stopped`.
    pub status: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum BackgroundKind {
    #[default]
    Shell,
    /// One that was dispatched to a worker.
    Phased,
    Agent,
    Workflow,
    Preview,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum StartedBy {
    AnotherConversation,
    /// Mework can't stop it.
    SomeoneElse,
}
