//! What a conversation is for, when it is a part of a phased task.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::{
    Engine, Panel, Phase, PhasedTask, PhasedTaskId,
    tools::{self, Group, Tool},
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct PhaseWork {
    pub task: PhasedTaskId,
    pub worker: String,
    /// `None` for a worker that was woken to review the task's plan.
    pub phase: Option<Phase>,
    pub attempt: u32,
    pub(crate) payer: PhasedTaskId,
    pub(crate) budget: Option<f64>,
}

impl PhaseWork {
    /// Whatever the settings say, a tool that fails this is neither declared nor run.
    pub(crate) fn offers(&self, tool: &Tool) -> bool {
        let Some(phase) = self.phase else {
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
    pub(crate) fn only_file(&self) -> Option<&'static str> {
        self.phase.filter(|phase| *phase != Phase::Execute).map(Phase::artifact)
    }

    /// A worker's settings, as far as this work has a use for them. Hooks stay, since they may be guards.
    pub(crate) fn narrow(&self, mut panel: Panel) -> Panel {
        panel.tools.insert("write".into());
        panel.tools.retain(|name| tools::find(name).is_none_or(|tool| self.offers(tool)));
        if self.phase != Some(Phase::Execute) {
            panel.skills.clear();
            panel.mcp.clear();
        }
        if self.phase.is_none() {
            panel.compaction = 0;
        }
        panel
    }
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
