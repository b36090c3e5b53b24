//! What happens in a conversation.

use std::sync::Arc;

use mework_models::{Content, Usage};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::{
    cards::Card,
    conversation::Ending,
    ids::{CardId, ConversationId, QueueId},
    machines::Notice,
    timeline::Entry,
    view::{Overview, View},
};

#[derive(Clone, Debug, Serialize, Deserialize, TS)]
#[serde(tag = "type", rename_all = "snake_case")]
#[ts(rename = "TurnEvent")]
pub enum Event {
    /// Replaces all that the client knew.
    Snapshot {
        conversation: Box<View>,
    },
    /// The settings, the lock, the queue or the totals have changed.
    Updated {
        overview: Arc<Overview>,
    },
    /// The timeline was edited: `removed` entries from position `at` gave way to `inserted`.
    Spliced {
        at: usize,
        removed: usize,
        inserted: Vec<Arc<Entry>>,
    },
    Composer {
        content: Content,
    },
    TurnStarted,
    /// A queued message is the next entry.
    Dequeued {
        message: QueueId,
    },
    Text {
        delta: String,
    },
    Reasoning {
        delta: String,
    },
    /// The model has sent no token for some time. The turn fails if none comes within `seconds` of the request.
    Waiting {
        seconds: f64,
    },
    /// The deltas since the last entry are void, and the request will be sent again.
    Retry {
        cause: String,
        seconds: f64,
    },
    /// A new entry. For text and reasoning it repeats what the deltas said.
    Entry {
        entry: Arc<Entry>,
    },
    CallStarted {
        id: u32,
        tool: String,
        machine: Option<String>,
        summary: String,
        /// It may ask the user for a password.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        has_terminal: bool,
    },
    CallEnded {
        entry: Arc<Entry>,
    },
    Card {
        card: Card,
    },
    CardClosed {
        card: CardId,
    },
    /// A hook that has a status message is running.
    HookStarted {
        name: String,
        status: String,
    },
    Link(Notice),
    Warning {
        text: String,
    },
    TurnEnded(TurnSummary),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, TS)]
pub struct TurnSummary {
    pub ending: Ending,
    /// The last thing that the model said.
    pub text: String,
    pub usage: Usage,
    /// `None` if the model's price is unknown.
    pub usd: Option<f64>,
    pub denied: Vec<Denial>,
    pub rounds: u32,
    /// The ids of background commands that are still running.
    pub running_jobs: Vec<mework_shared::RequestId>,
    /// Their addresses.
    #[serde(default)]
    pub running_commands: Vec<String>,
    /// The addresses of the subagents, workflows and dev servers that are still running.
    #[serde(default)]
    pub running_tasks: Vec<String>,
    /// How many files it changed.
    pub changed_files: usize,
    /// After a handoff, the conversation in which it goes on.
    pub successor: Option<ConversationId>,
    pub error: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "crate::problem::if_known")]
    #[ts(as = "Option<crate::problem::Problem>", optional)]
    pub problem: Option<crate::problem::Problem>,
}

impl TurnSummary {
    pub fn count(&mut self, spent: crate::costs::Spent) {
        spent.add_to(&mut self.usage, &mut self.usd);
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, TS)]
pub struct Denial {
    pub tool: String,
    pub machine: Option<String>,
    pub summary: String,
    /// `user`, `rule`, `hook`, `unattended`, or where no flag would have helped, `unconfirmed` or `unanswered`.
    pub by: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, TS)]
pub struct Numbered {
    pub number: u64,
    #[serde(flatten)]
    pub event: Event,
}
