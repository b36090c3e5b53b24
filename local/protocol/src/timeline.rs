//! What a conversation is made of. These types are the storage format.

use std::sync::Arc;

use mework_approvals::Rule;
use mework_models::{Content, Image, Replay, ToolCall};
use mework_shared::{HostPath, Ticket};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::cards::Card;

#[derive(Clone, Debug, Serialize, Deserialize, TS)]
pub struct Entry {
    pub id: u32,
    /// Shared by the entries of one reply.
    pub group: u32,
    /// A person wrote or changed it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub by_hand: bool,
    #[serde(flatten)]
    pub item: Item,
}

#[derive(Clone, Debug, Serialize, Deserialize, TS)]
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
        #[serde(default, skip_serializing_if = "Option::is_none")]
        topic: Option<Topic>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        passage: Option<PassageMark>,
    },
    /// These tools are on offer from here on.
    ToolsAdded {
        tools: Vec<String>,
    },
    /// For people. The model never sees it.
    Hook(HookEntry),
}

#[derive(Clone, Debug, Serialize, Deserialize, TS)]
pub struct HookEntry {
    pub name: String,
    pub event: String,
    pub machine: String,
    pub outcome: HookOutcome,
    /// Its reason, and its message for the user.
    pub text: String,
    pub milliseconds: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum HookOutcome {
    Passed,
    Rewrote,
    Blocked,
    Halted,
    Failed,
}

/// What a notice told the model, where that decides what it is told or offered later.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum Topic {
    PlanOn,
    PlanOff,
    HandOff,
    /// A passage that would have been in the head, had the cache been cold.
    Passage,
    /// A passage that a message or a read brought in.
    Brought,
    /// That a phase must be ended, or a subagent's result be given.
    Reminder,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, TS)]
pub struct CallEntry {
    pub call: ToolCall,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replay: Option<Replay>,
    /// Where it runs. `None` for a call that touches no machine, or that could not be understood.
    pub machine: Option<String>,
    /// What it acts on, in a line.
    pub summary: String,
    /// Its result is what a shell printed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_command: bool,
    /// A skill's text has it, and no model made it. The model gets its output as a part of that text.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_inline: bool,
    /// The arguments that it ran with, if a hook changed them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rewritten: Option<String>,
    /// Stored before anything with an effect is sent, so that after a crash the host can be asked what happened.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ticket: Option<Ticket>,
    /// What it waits for the user to answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub card: Option<Card>,
    pub result: Option<CallResult>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, TS)]
pub struct CallResult {
    #[serde(flatten)]
    pub content: Content,
    pub is_error: bool,
    /// For people, in full. The model's copy is in the text, and may be shorter.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
    /// The tools that it has loaded.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub loaded: Vec<String>,
    /// What people are shown, if the text has advice for the model.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub for_user: Option<String>,
    /// Where the call's machine keeps all of a command's output, if the text has only its start and end.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub whole_output: Option<HostPath>,
    /// Who kept it from running, as in a turn's `denied`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub denied_by: Option<String>,
    /// The rules that its card made, and those without which it would have needed one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rules_made: Vec<Rule>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rules_used: Vec<Rule>,
}

/// The system prompts at the very top, and the rest.
pub fn split_opening(timeline: &[Arc<Entry>]) -> (&[Arc<Entry>], &[Arc<Entry>]) {
    timeline.split_at(timeline.iter().take_while(|entry| matches!(entry.item, Item::System { .. })).count())
}

/// One field of a notice's text, such as its `status`, `summary` or `result`.
pub fn notice_field<'a>(notice: &'a str, name: &str) -> Option<&'a str> {
    Some(notice.split_once(&format!("<{name}>"))?.1.split_once("</")?.0)
}

impl CallEntry {
    /// Those that it runs with.
    pub fn arguments(&self) -> serde_json::Map<String, serde_json::Value> {
        serde_json::from_str(self.rewritten.as_ref().unwrap_or(&self.call.arguments)).unwrap_or_default()
    }

    /// Without what only the model needs to be told.
    pub fn result_for_user(&self) -> Option<&str> {
        let result = self.result.as_ref()?;
        let text = result.for_user.as_deref().unwrap_or(&result.content.text);
        let place = self.machine.as_deref().map(CallResult::note_on_machine).unwrap_or_default();
        Some(text.strip_suffix(&place).unwrap_or(text))
    }
}

impl CallResult {
    pub fn ok(text: impl Into<String>) -> Self {
        Self { content: text.into().into(), ..Self::default() }
    }

    pub fn error(text: impl ToString) -> Self {
        Self { is_error: true, ..Self::ok(text.to_string()) }
    }

    pub fn shown_as(self, for_user: impl Into<String>) -> Self {
        Self { for_user: Some(for_user.into()), ..self }
    }

    /// Appends text that only the model is to read.
    pub fn advise(&mut self, advice: &str) {
        if !advice.is_empty() {
            self.for_user.get_or_insert_with(|| self.content.text.clone());
            self.content.text += advice;
        }
    }

    /// Ends a result in a conversation that has several workspaces.
    pub fn note_on_machine(machine: &str) -> String {
        format!("\n[on {machine}]")
    }
}

impl Entry {
    pub fn open_call(&self) -> Option<&CallEntry> {
        match &self.item {
            Item::ToolCall(call) if call.result.is_none() => Some(call),
            _ => None,
        }
    }

    /// Without what ties it to the rest of its reply.
    pub fn unlinked(&self) -> Self {
        let mut entry = self.clone();
        match &mut entry.item {
            Item::Reasoning { replay, .. } | Item::Reply { replay, .. } => *replay = None,
            Item::ToolCall(call) => call.replay = call.replay.take().map(Replay::unlinked),
            _ => {}
        }
        entry
    }
}

impl Item {
    pub fn notice(text: String) -> Self {
        Self::Notice { text, topic: None, passage: None }
    }

    pub fn notice_on(topic: Topic, text: String) -> Self {
        Self::Notice { text, topic: Some(topic), passage: None }
    }

    pub fn is_an_inline_command(&self) -> bool {
        matches!(self, Self::ToolCall(call) if call.is_inline)
    }

    pub fn topic(&self) -> Option<Topic> {
        if let Self::Notice { topic, .. } = self { *topic } else { None }
    }

    pub fn replay(&self) -> Option<&Replay> {
        match self {
            Self::Reasoning { replay, .. } | Self::Reply { replay, .. } => replay.as_ref(),
            Self::ToolCall(call) => call.replay.as_ref(),
            _ => None,
        }
    }

    pub fn images(&self) -> &[Image] {
        match self {
            Self::User(content) => &content.images,
            Self::ToolCall(call) => call.result.as_ref().map_or(&[], |result| &result.content.images),
            _ => &[],
        }
    }

    pub fn images_mut(&mut self) -> &mut [Image] {
        match self {
            Self::User(content) => &mut content.images,
            Self::ToolCall(call) => call.result.as_mut().map_or(&mut [], |result| &mut result.content.images),
            _ => &mut [],
        }
    }
}

/// Which passage a notice holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct PassageMark {
    pub key: String,
    pub title: String,
    pub digest: String,
}
