//! What a conversation is made of. These types are the storage format.

use mework_models::{Content, Replay, ToolCall};
use mework_shared::Ticket;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    pub id: u32,
    /// Shared by the entries of one reply.
    pub group: u32,
    #[serde(flatten)]
    pub item: Item,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Item {
    System {
        text: String,
    },
    User(Content),
    Reasoning {
        text: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        replay: Option<Replay>,
    },
    Reply {
        text: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        replay: Option<Replay>,
    },
    /// A call and its result are one entry, so no change to the timeline can part them.
    ToolCall(Box<CallEntry>),
    /// From the controller. The model sees it as a result of `box`.
    Notice {
        text: String,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CallEntry {
    pub call: ToolCall,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replay: Option<Replay>,
    /// Where it runs. `None` for a call that touches no machine, or that could not be understood.
    pub machine: Option<String>,
    /// What it acts on, in a line.
    pub summary: String,
    /// Stored before anything with an effect is sent, so that after a crash the host can be asked what happened.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ticket: Option<Ticket>,
    pub result: Option<CallResult>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CallResult {
    #[serde(flatten)]
    pub content: Content,
    pub is_error: bool,
    /// For people, in full. The model's copy is in the text, and may be shorter.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
}

impl CallResult {
    pub(crate) fn ok(text: impl Into<String>) -> Self {
        Self { content: text.into().into(), ..Self::default() }
    }

    pub(crate) fn error(text: impl ToString) -> Self {
        Self { is_error: true, ..Self::ok(text.to_string()) }
    }
}

impl Item {
    pub(crate) fn image_count(&self) -> usize {
        match self {
            Self::User(content) => content.images.len(),
            Self::ToolCall(call) => call.result.as_ref().map_or(0, |result| result.content.images.len()),
            _ => 0,
        }
    }
}
