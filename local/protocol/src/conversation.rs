//! A conversation without its timeline.

use std::collections::BTreeSet;

use jiff::Timestamp;
use mework_approvals::Level;
use mework_models::Usage;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use ts_rs::TS;

use crate::{
    ids::{ConversationId, ProjectId},
    phased::PhaseWork,
    settings::Settings,
    workspace::Workspace,
};

/// A conversation without its timeline.
#[derive(Clone, Debug, Serialize, Deserialize, TS)]
pub struct ConversationRecord {
    pub id: ConversationId,
    /// At first, the start of the first message. Empty until there is one.
    pub title: String,
    pub project: ProjectId,
    pub is_draft: bool,
    #[ts(type = "string")]
    pub created: Timestamp,
    #[ts(type = "string")]
    pub updated: Timestamp,
    pub workspaces: Vec<Workspace>,
    pub settings: Settings,
    pub usage: Usage,
    /// `None` while no model with a known price has answered.
    pub usd: Option<f64>,
    /// How many have been started.
    pub turns: u32,
    /// How the last turn ended. `None` while one runs, and after a crash.
    pub ending: Option<Ending>,
    /// Why the last turn failed, if it did.
    #[serde(default)]
    pub failure: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "crate::problem::if_known")]
    #[ts(as = "Option<crate::problem::Problem>", optional)]
    pub problem: Option<crate::problem::Problem>,
    /// The one that was last applied. `None` if it began with the settings last used.
    #[serde(default)]
    pub preset: Option<String>,
    /// The conversation that this one was handed off to.
    pub successor: Option<ConversationId>,
    /// How many handoffs led to this one.
    pub handoffs: u32,
    /// If it is a part of a phased task.
    #[serde(default, rename = "duty")]
    pub phase_work: Option<PhaseWork>,
    /// If it is a subagent's.
    #[serde(default)]
    pub parent: Option<Parent>,

    /// Ids are never used twice, and so say which of two entries is older.
    pub next_entry: u32,
    /// A fork has its original's, so that both reach the same cache.
    pub cache_key: ConversationId,
    /// Of the template that was last applied.
    pub template_length: Option<usize>,
    pub was_warned_of_cache: bool,
    /// What the model last knew. `None` before the first request.
    pub told: Option<Told>,
    /// The tokens of the first request: no handoff can leave fewer.
    pub fewest_tokens: Option<u64>,
    /// The models whose endpoint refused an appended tool.
    pub refused_appending: BTreeSet<String>,
    /// The conversation from which its branches, forks and successors all stem, unless it is that one.
    #[serde(default)]
    pub family: Option<ConversationId>,
    /// The `fork` tool started it.
    #[serde(default)]
    pub is_forked: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, TS)]
pub struct ListedRecord {
    #[serde(flatten)]
    pub record: ConversationRecord,
    /// `None` if it is at rest. Then its `ending` tells the rest.
    #[serde(default)]
    pub open_turn: Option<OpenTurn>,
    /// The host whose controller has it. `None` for the controller that was asked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    pub on: Option<crate::address::Machine>,
}

/// How a turn stands that has not ended.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum OpenTurn {
    Running,
    /// For the user to answer a card.
    Waiting,
    /// The controller ended in the middle of it.
    Interrupted,
}

impl ListedRecord {
    /// One that was handed off goes on as its successor, and a phased task's is the task's.
    pub fn can_be_resumed(&self) -> bool {
        self.record.phase_work.is_none() && self.record.successor.is_none()
    }

    /// `running on devbox`
    pub fn state_and_place(&self) -> String {
        match &self.on {
            Some(host) => format!("{} on {host}", self.state()),
            None => self.state().into(),
        }
    }

    /// In a word or two.
    pub fn state(&self) -> &'static str {
        match (self.open_turn, self.record.ending) {
            (Some(OpenTurn::Running), _) => "running",
            (Some(OpenTurn::Waiting), _) => "waiting",
            (Some(OpenTurn::Interrupted), _) => "interrupted",
            (None, None) => "none yet",
            (None, Some(Ending::Finished | Ending::Transitioned)) => "finished",
            (None, Some(Ending::Stopped)) => "stopped",
            (None, Some(Ending::MaxRounds | Ending::Budget)) => "cut short",
            (None, Some(Ending::Failed)) => "failed",
            (None, Some(Ending::HandedOff)) => "handed off",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct Told {
    pub security: Level,
    pub roles: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    #[default]
    Finished,
    Stopped,
    MaxRounds,
    Budget,
    Failed,
    HandedOff,
    /// It ended its phase of a task.
    Transitioned,
}

impl Ending {
    pub fn lets_the_queue_go_on(self) -> bool {
        matches!(self, Self::Finished | Self::MaxRounds | Self::Budget)
    }
}

/// What a subagent is to the conversation that started it. This is a storage format.
#[derive(Clone, Debug, Serialize, Deserialize, TS)]
pub struct Parent {
    pub conversation: ConversationId,
    /// What cards call the subagent.
    pub name: String,
    pub role: Option<String>,
    /// The number of its task there, or of its workflow.
    pub task: u32,
    pub is_step: bool,
    /// The MCP tools and servers that its role names. `None` without a role.
    pub mcp_tools: Option<Vec<String>>,
    #[ts(skip)]
    pub schema: Option<Map<String, Value>>,
}

impl Parent {
    /// As hooks know it.
    pub fn agent_type(&self) -> &str {
        self.role.as_deref().unwrap_or("general-purpose")
    }

    pub fn lends(&self, mcp_tool: &str) -> bool {
        let covers = |named: &String| match named.strip_suffix('*') {
            Some(start) => mcp_tool.starts_with(start),
            None => mcp_tool.strip_prefix(named).is_some_and(|rest| rest.is_empty() || rest.starts_with("__")),
        };
        self.mcp_tools.as_ref().is_none_or(|named| named.iter().any(covers))
    }
}
