//! Work that a model hands to others: subagents, workflows and forks.
//!
//! A subagent is a conversation of its own that names a [`Parent`]. In that parent it is a task, or a step of one, whose
//! driver runs its turns, relays its cards and fetches its result. A driver goes only by what is stored, so a new one
//! takes over after a restart.

mod attend;
mod child;
mod driver;
mod fork;
pub mod journal;
pub mod schema;
mod step;
mod workflow;

use std::{sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use ts_rs::TS;

pub use self::child::{Assignment, Placement};
use crate::{
    ConversationId, Panel,
    tools::{self, Group, Tool},
};

/// A step whose model is silent for this long asks again, this often.
pub const STEP_IDLE_LIMIT: Duration = Duration::from_secs(180);
pub const STEP_RETRIES: u32 = 5;

/// What a subagent is to the conversation that started it. This is a storage format.
#[derive(Clone, Debug, Serialize, Deserialize, TS)]
pub struct Parent {
    pub conversation: ConversationId,
    /// What cards call the subagent.
    pub name: String,
    pub role: Option<String>,
    /// The number of its task there, or of its workflow.
    pub(crate) task: u32,
    pub(crate) is_step: bool,
    /// The MCP tools and servers that its role names. `None` without a role.
    pub(crate) mcp_tools: Option<Vec<String>>,
    #[ts(skip)]
    pub(crate) schema: Option<Map<String, Value>>,
}

impl Parent {
    pub(crate) fn lends(&self, mcp_tool: &str) -> bool {
        let covers =
            |named: &String| mcp_tool.strip_prefix(named).is_some_and(|rest| rest.is_empty() || rest.starts_with("__"));
        self.mcp_tools.as_ref().is_none_or(|named| named.iter().any(covers))
    }

    /// The tool as the subagent gets it, if at all. One whose role can't write files can't write memory either.
    pub(crate) fn fit(&self, tool: Arc<Tool>, panel: &Panel) -> Option<Arc<Tool>> {
        let writes_memory =
            matches!(tool.group, Group::GlobalMemory | Group::ProjectMemory) && !tool.name.starts_with("read_");
        match &self.schema {
            _ if writes_memory && self.role.is_some() && !panel.tools.contains("write") => None,
            schema if tool.name == tools::agents::STRUCTURED_OUTPUT => {
                schema.as_ref().map(|schema| tool.taking(schema))
            }
            _ => Some(tool),
        }
    }
}
