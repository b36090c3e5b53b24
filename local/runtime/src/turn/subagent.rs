//! How a subagent's turn differs from another.

use std::{sync::Arc, time::Duration};

use mework_conversation::known_tools;
use mework_protocol::{conversation::Parent, settings::Panel};

use super::call::tool::{Group, Tool};

/// A step whose model is silent for this long asks again, this often.
pub const STEP_IDLE_LIMIT: Duration = Duration::from_secs(180);

pub const STEP_RETRIES: u32 = 5;

/// The tool as the subagent gets it, if at all. One whose role can't write files can't write memory either.
pub fn fit_tool(parent: &Parent, tool: Arc<Tool>, panel: &Panel) -> Option<Arc<Tool>> {
    let writes_memory =
        matches!(tool.group, Group::GlobalMemory | Group::ProjectMemory) && !tool.name.starts_with("read_");
    match &parent.schema {
        _ if writes_memory && parent.role.is_some() && !panel.tools.contains("write") => None,
        schema if tool.name == known_tools::STRUCTURED_OUTPUT => schema.as_ref().map(|schema| tool.taking(schema)),
        _ => Some(tool),
    }
}
