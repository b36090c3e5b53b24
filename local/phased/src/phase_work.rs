//! What a conversation is for, when it is a part of a phased task.

use mework_protocol::{
    phased::{Phase, PhaseWork},
    settings::Panel,
};
use mework_runtime::turn::call::tool::{Group, Tool, table::Tools};

pub const DISPATCH: &str = "task_dispatch";

pub const REVIEW: &str = "task_review";

pub const VERDICT: &str = "verdict";

pub fn offers(work: &PhaseWork, tool: &Tool) -> bool {
    let Some(phase) = work.phase else {
        return matches!(tool.group, Group::Reading | Group::Always) || tool.name == REVIEW;
    };
    match tool.group {
        Group::Reading | Group::Writing | Group::Always | Group::HandOff => true,
        Group::Phase => (tool.name == VERDICT) == (phase == Phase::Verify),
        Group::Agents | Group::Plan if !tool.starts_subagents() => false,
        _ if phase == Phase::Execute => true,
        Group::Shell | Group::Tasks => phase != Phase::Plan,
        Group::GlobalMemory | Group::ProjectMemory => tool.name.starts_with("read_"),
        _ => false,
    }
}

/// A worker's settings, as far as this work has a use for them. Hooks stay, since they may be guards.
pub fn narrow(tools: &Tools, work: &PhaseWork, mut panel: Panel) -> Panel {
    panel.tools.insert("write".into());
    panel.tools.retain(|name| tools.find(name).is_none_or(|tool| offers(work, tool)));
    if work.phase != Some(Phase::Execute) {
        panel.skills.clear();
        panel.mcp.clear();
    }
    if work.phase.is_none() {
        panel.compaction = 0;
    }
    panel
}
