//! The tools that dispatch a phased task, review its plan and end its phases.

mod run;

use futures_util::{FutureExt, future::BoxFuture};
use mework_approvals::Access;
use mework_protocol::{
    phased::{Phase, Priority},
    timeline::CallResult,
};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Action, Arguments, Group, Tool};
use crate::{
    phased::{control::Decision, transition::PhaseEnd},
    turn::call::{Halt, Running},
};

pub const DISPATCH: &str = "task_dispatch";
pub const REVIEW: &str = "task_review";
pub const VERDICT: &str = "verdict";

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::of::<Dispatch>(DISPATCH, Group::Workers).needing(Access::Beyond("sets another worker to work")),
        Tool::of::<Review>(REVIEW, Group::Workers),
    ]
}

pub fn tools_of_a_phase() -> Vec<Tool> {
    let tools = [Tool::of::<Transition>("transition", Group::Phase), Tool::of::<Verdict>(VERDICT, Group::Phase)];
    tools.map(|tool| tool.offered_while("the conversation is a phase of a task", |now| now.is_a_phase)).into()
}

#[derive(Clone, Debug)]
pub enum PhasedAction {
    End(PhaseEnd),
    Dispatch { to: String, task: String, priority: Priority },
    Review { task: String, decision: Decision },
}

impl Action for PhasedAction {
    fn run<'a>(&'a self, running: &'a Running<'_>) -> BoxFuture<'a, Result<CallResult, Halt>> {
        run::use_phased(running, self).boxed()
    }

    fn summary(&self) -> String {
        match self {
            Self::End(PhaseEnd::Transition { phase, .. }) => format!("to {phase}"),
            Self::End(PhaseEnd::Verdict { pass, report }) => {
                format!("{}: {report}", if *pass { "pass" } else { "fail" })
            }
            Self::Dispatch { to, task, .. } => format!("{to}: {task}"),
            Self::Review { task, decision: Decision::Approve { .. } } => format!("approve {task}"),
            Self::Review { task, decision: Decision::SendBack { .. } } => format!("send back {task}"),
        }
    }
}

/// Ends this phase and begins the next. Your context is dropped and your background processes are killed, so the
/// artifact must hold all that the next phase needs. Call it last.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Transition {
    /// The phase that comes next.
    phase: Phase,
    /// The file that this phase has written, such as `_research.md`.
    artifact: String,
}

impl Arguments for Transition {
    fn into_action(self) -> Result<impl Action, String> {
        Ok(PhasedAction::End(PhaseEnd::Transition { phase: self.phase, artifact: Some(self.artifact) }))
    }
}

/// Ends the verify phase. A failure starts a new attempt at execute, if one is left. Call it last.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Verdict {
    /// Whether the task is done.
    pass: bool,
    /// What you checked and what you saw, in Markdown. The user reads it.
    report: String,
}

impl Arguments for Verdict {
    fn into_action(self) -> Result<impl Action, String> {
        Ok(PhasedAction::End(PhaseEnd::Verdict { pass: self.pass, report: self.report }))
    }
}

/// Gives another worker a task, which it takes through research, plan, execute and verify in its own workspace. It
/// returns at once. You are told when the task ends or its plan needs review, and you can wait for that with task_wait.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Dispatch {
    /// The worker's name. A wrong one is answered with those that there are.
    #[serde(alias = "worker")]
    to: String,
    /// The whole task: the goal, its limits, and how to tell that it is done. The worker knows nothing else.
    task: String,
    /// P0 goes first, and its plan waits for approval. Default: P2.
    priority: Option<Priority>,
}

impl Arguments for Dispatch {
    fn into_action(self) -> Result<impl Action, String> {
        let Self { to, task, priority } = self;
        Ok(PhasedAction::Dispatch { to, task, priority: priority.unwrap_or_default() })
    }
}

/// Decides on the plan of a P0 task that you dispatched: approves it, or sends it back for a new one.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Review {
    /// The task's id.
    task: String,
    /// False sends it back.
    approve: bool,
    /// For a plan that is sent back: what must change.
    feedback: Option<String>,
}

impl Arguments for Review {
    fn into_action(self) -> Result<impl Action, String> {
        let decision = match self.approve {
            true => Decision::Approve { digest: None },
            false => Decision::SendBack { feedback: self.feedback.unwrap_or_default() },
        };
        Ok(PhasedAction::Review { task: self.task.trim_start_matches("task:").into(), decision })
    }
}
