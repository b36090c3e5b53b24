//! A phased task as it is stored. This is a storage format.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use mework_approvals::Level;
use mework_protocol::{
    board::Worker,
    ids::{ConversationId, PhasedTaskId},
    phased::{Language, Phase, PhaseWork, PhasedState, PhasedTaskView, Priority, Run, Site, title_of},
    problem::{self, Problem},
    worktree::{Finish, Worktree},
};
use mework_shared::wire::{FileStatus, Fingerprint};
use serde::{Deserialize, Serialize};

use crate::bill::{Bill, BillKind};

const MAX_WARNINGS: usize = 20;

/// Its fields mean what those of [`PhasedTaskView`] do.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PhasedTask {
    pub id: PhasedTaskId,
    pub state: PhasedState,
    pub phase: Phase,
    pub attempt: u32,
    #[serde(rename = "task")]
    pub text: String,
    pub from: String,
    pub worker: String,
    pub workspace: Site,
    pub model: String,
    pub preset: Option<String>,
    pub priority: Priority,
    pub security: Level,
    pub budget: Option<f64>,
    pub max_retries: u32,
    pub language: Language,
    pub created: Timestamp,
    pub reason: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "problem::if_known")]
    pub problem: Option<Problem>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub worktree: Option<Worktree>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub worktree_finish: Option<Finish>,
    pub is_over_budget: bool,
    pub warnings: Vec<String>,
    pub runs: Vec<Run>,
    #[serde(skip)]
    pub workings: Workings,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Workings {
    /// The artifacts on the host are this task's, as they are stored.
    pub has_claimed: bool,
    /// How many of the runs have had their processes ended.
    pub flushed: usize,
    /// The open run's bills come after this one.
    pub last_bill: i64,
    pub failed_verdicts: u32,

    /// What execute changed by any means, and what it wrote with `write` and `edit`. Relative to the workspace.
    pub changed: BTreeMap<String, FileStatus>,
    pub written: BTreeSet<String>,
    /// As verify found things.
    pub fingerprint: Fingerprint,
    pub lessons_digest: String,

    /// The conversation whose model dispatched it, and waits for it.
    pub origin: Option<ConversationId>,
    /// The tasks that it was dispatched from, the outermost first.
    pub lineage: Vec<PhasedTaskId>,
    /// Its dispatcher has yet to hear of its state.
    pub is_untold: bool,
    /// The digest of the plan that its dispatcher was last shown.
    pub shown_plan: String,
}

impl PhasedTask {
    pub fn title(&self) -> String {
        title_of(&self.text)
    }

    /// It differs once the state, phase, attempt or run has changed, so what was decided on an older one can be refused.
    pub fn position(&self) -> (PhasedState, Phase, u32, usize) {
        (self.state, self.phase, self.attempt, self.runs.len())
    }

    /// The folder of its project, which a worktree was made of.
    pub fn original_site(&self) -> Site {
        let path = self.worktree.as_ref().map_or(&self.workspace.path, |worktree| &worktree.original);
        Site { path: path.clone(), ..self.workspace.clone() }
    }

    /// Its worker, as that was when it was dispatched.
    pub fn as_worker(&self) -> Worker {
        let (name, model, preset) = (self.worker.clone(), self.model.clone(), self.preset.clone());
        Worker { name, workspace: self.original_site(), model, preset }
    }

    pub fn open_run(&self) -> Option<&Run> {
        self.runs.last().filter(|run| run.ended.is_none())
    }

    pub fn unflushed_run(&self) -> Option<&Run> {
        self.runs.get(self.workings.flushed).filter(|run| run.ended.is_some())
    }

    /// At the gate too: its artifacts are there, and its plan was made for those files.
    pub fn holds_its_workspace(&self) -> bool {
        matches!(self.state, PhasedState::Running | PhasedState::PendingApproval) || self.unflushed_run().is_some()
    }

    /// Whether the engine has anything left to do about it.
    pub fn is_open(&self) -> bool {
        !self.state.has_ended() || self.unflushed_run().is_some() || self.workings.is_untold
    }

    /// What a task dispatches counts against its budget.
    pub fn payer(&self) -> PhasedTaskId {
        self.workings.lineage.first().copied().unwrap_or(self.id)
    }

    pub fn phase_work(&self, worker: &str, phase: Option<Phase>) -> PhaseWork {
        let Self { id: task, attempt, budget, .. } = *self;
        PhaseWork { task, worker: worker.into(), phase, attempt, payer: self.payer(), budget }
    }

    pub fn warn(&mut self, text: String) {
        if self.warnings.len() < MAX_WARNINGS && !self.warnings.contains(&text) {
            self.warnings.push(text);
        }
    }

    /// The open run's transition, with its time so far and without its cost.
    pub fn bill_for_time(&self) -> Option<Bill> {
        let (run, time) = (self.open_run()?, Timestamp::now());
        Some(Bill {
            time,
            kind: BillKind::Transition,
            task: Some(self.id),
            worker: Some(self.worker.clone()),
            phase: Some(run.phase),
            attempt: Some(run.attempt),
            conversation: run.conversation,
            model: self.model.clone(),
            tokens: None,
            usd: None,
            seconds: Some(time.duration_since(run.started).as_millis().max(0) as f64 / 1e3),
            to: None,
            payer: Some(self.payer()),
        })
    }
}

impl From<PhasedTask> for PhasedTaskView {
    fn from(task: PhasedTask) -> Self {
        Self {
            id: task.id,
            state: task.state,
            phase: task.phase,
            attempt: task.attempt,
            text: task.text,
            from: task.from,
            worker: task.worker,
            workspace: task.workspace,
            model: task.model,
            preset: task.preset,
            priority: task.priority,
            security: task.security,
            budget: task.budget,
            max_retries: task.max_retries,
            language: task.language,
            created: task.created,
            reason: task.reason,
            problem: task.problem,
            worktree: task.worktree,
            worktree_finish: task.worktree_finish,
            is_over_budget: task.is_over_budget,
            warnings: task.warnings,
            runs: task.runs,
        }
    }
}
