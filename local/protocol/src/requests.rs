//! What a client asks of a conversation.

use mework_approvals::{Level, Rule};
use mework_models::{Effort, Image};
use mework_shared::wire::MAX_IMAGE_BYTES;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::written::Written;

#[derive(Clone, Debug, Default, Serialize, Deserialize, TS)]
#[serde(default)]
pub struct OpenOptions {
    /// Continue this one, or the one that it was handed off to.
    pub conversation: Option<String>,
    /// Continue the latest one of the project that `workspaces` make.
    pub latest: bool,
    /// For a conversation that exists, these are added to those that it has.
    pub workspaces: Vec<String>,
    /// For a new conversation, the default is its project's.
    pub preset: Option<String>,
    pub model: Option<String>,
    pub security: Option<Level>,
    pub effort: Option<Effort>,
    pub plan: bool,
    /// Entries of the catalog to select: ids, or `KIND:NAME`.
    pub uses: Vec<String>,
    pub allow: Vec<Rule>,
    pub deny: Vec<Rule>,
    /// A message follows at once, so its turn's files are read while the folders are opened.
    pub sends_at_once: bool,
    /// For the first workspace of a conversation that has had no turn.
    pub worktree: Option<crate::worktree::NewWorktree>,
}

impl OpenOptions {
    /// Whether the conversation gets what the user has chosen of its project's set-up. A preset that is named stands alone.
    pub fn takes_the_set_up(&self) -> bool {
        self.conversation.is_none() && !self.latest && self.preset.is_none()
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, TS)]
#[serde(default)]
pub struct Message {
    /// Without text or files, the conversation goes on from where it stands.
    #[serde(rename = "message")]
    pub text: Option<String>,
    pub attachments: Vec<Attachment>,
    /// Those of a composer, which are reduced already.
    pub images: Vec<Image>,
    /// If a turn is running, hand it to that one.
    pub steer: bool,
    /// What had been chosen on a card of questions, which this message closes.
    pub answers: Vec<Vec<String>>,
    /// Ask the model to hand off now.
    pub hand_off: bool,
    /// It was not written in the composer, so what is there stays.
    pub keeps_composer: bool,
    /// Files of the workspaces to attach: each a path in the first, or `NUMBER:PATH`.
    pub mentions: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, TS)]
#[serde(default)]
pub struct TurnOptions {
    pub max_rounds: Option<u32>,
    /// In US dollars. It is checked before each request, so the last one may go over.
    pub budget: Option<f64>,
    /// Nobody will answer cards, so a call that needs one is denied.
    pub unattended: bool,
    /// A card for an edit also covers the later edits of its reply. Its diff has them all, and its arguments don't.
    pub groups_edits: bool,
}

pub const MAX_ATTACHMENT_BYTES: u64 = MAX_IMAGE_BYTES;

#[derive(Clone, Debug, Serialize, Deserialize, TS)]
pub struct Attachment {
    pub name: String,
    pub base64: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, TS)]
#[serde(tag = "action", rename_all = "snake_case")]
pub enum Edit {
    /// Without `before`, at the end.
    Insert {
        before: Option<u32>,
        message: Written,
    },
    Replace {
        entry: u32,
        message: Written,
    },
    /// Changes only the text, or a call's result.
    Reword {
        entry: u32,
        text: String,
    },
    Delete {
        entry: u32,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum OutputOf {
    /// An entry of the timeline.
    Call(u32),
    /// A task, by its number.
    Task(u32),
}
