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

use mework_protocol::{conversation::Parent, settings::Panel};
use ts_rs::TS;

pub use self::child::{Assignment, Placement};
use crate::tools::{self, Group, Tool};

/// A step whose model is silent for this long asks again, this often.
pub const STEP_IDLE_LIMIT: Duration = Duration::from_secs(180);
pub const STEP_RETRIES: u32 = 5;

/// The tool as the subagent gets it, if at all. One whose role can't write files can't write memory either.
pub fn fit_tool(parent: &Parent, tool: Arc<Tool>, panel: &Panel) -> Option<Arc<Tool>> {
    let writes_memory =
        matches!(tool.group, Group::GlobalMemory | Group::ProjectMemory) && !tool.name.starts_with("read_");
    match &parent.schema {
        _ if writes_memory && parent.role.is_some() && !panel.tools.contains("write") => None,
        schema if tool.name == tools::agents::STRUCTURED_OUTPUT => schema.as_ref().map(|schema| tool.taking(schema)),
        _ => Some(tool),
    }
}
