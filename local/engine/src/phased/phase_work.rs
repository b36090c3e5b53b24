//! What a conversation is for, when it is a part of a phased task.

use anyhow::{Result, ensure};
use mework_protocol::{
    phased::{Phase, PhaseWork},
    settings::Panel,
};
use ts_rs::TS;

use crate::phased::phase::artifact_of;
use crate::{
    engine::Engine,
    phased::task::PhasedTask,
    tools::{self, Group, Tool},
};

/// Whatever the settings say, a tool that fails this is neither declared nor run.
pub fn offers(work: &PhaseWork, tool: &Tool) -> bool {
    let Some(phase) = work.phase else {
        return matches!(tool.group, Group::Reading | Group::Always) || tool.name == tools::phased::REVIEW;
    };
    match tool.group {
        Group::Reading | Group::Writing | Group::Always | Group::HandOff => true,
        Group::Phase => (tool.name == tools::phased::VERDICT) == (phase == Phase::Verify),
        Group::Agents | Group::Plan if !tool.starts_subagents() => false,
        _ if phase == Phase::Execute => true,
        Group::Shell | Group::Tasks => phase != Phase::Plan,
        Group::GlobalMemory | Group::ProjectMemory => tool.name.starts_with("read_"),
        _ => false,
    }
}

/// The one file that `write` and `edit` reach. `None` if they reach any.
pub fn only_file(work: &PhaseWork) -> Option<&'static str> {
    work.phase.filter(|phase| *phase != Phase::Execute).map(artifact_of)
}

/// A worker's settings, as far as this work has a use for them. Hooks stay, since they may be guards.
pub fn narrow(work: &PhaseWork, mut panel: Panel) -> Panel {
    panel.tools.insert("write".into());
    panel.tools.retain(|name| tools::find(name).is_none_or(|tool| offers(work, tool)));
    if work.phase != Some(Phase::Execute) {
        panel.skills.clear();
        panel.mcp.clear();
    }
    if work.phase.is_none() {
        panel.compaction = 0;
    }
    panel
}

impl Engine {
    /// The task, for as long as it stands at the phase that this work is for.
    pub(crate) fn task_at(&self, phase_work: &PhaseWork) -> Result<PhasedTask> {
        let task = self.store.task(phase_work.task)?;
        let is_current =
            task.open_run().is_some_and(|run| (Some(run.phase), run.attempt) == (phase_work.phase, phase_work.attempt));
        ensure!(is_current, "this phase has ended: the task is {} in {}", task.state, task.phase);
        Ok(task)
    }

    pub(crate) fn is_over_budget(&self, phase_work: &PhaseWork) -> bool {
        phase_work.budget.is_some_and(|budget| self.store.paid_by(phase_work.payer).is_ok_and(|spent| spent >= budget))
    }
}
