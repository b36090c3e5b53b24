//! The tools that dispatch a phased task, review its plan and end its phases.

mod run;

use std::sync::Arc;

use futures_util::{FutureExt, future::BoxFuture};
use mework_approvals::Access;
use mework_protocol::{
    phased::{Phase, Priority},
    timeline::CallResult,
};
use mework_runtime::turn::call::{
    Halt, Running,
    tool::{Group, Tool, action::Action},
};
use schemars::JsonSchema;
use serde::{Deserialize, de::DeserializeOwned};

use crate::{
    Handle,
    control::Decision,
    phase_work::{DISPATCH, REVIEW, VERDICT},
    transition::PhaseEnd,
};

pub fn tools(scheduler: &Handle) -> Vec<Tool> {
    let dispatch = tool::<Dispatch>(scheduler, DISPATCH, Group::Workers);
    vec![
        dispatch.needing(Access::Beyond("sets another worker to work")).starting_tasks(),
        tool::<Review>(scheduler, REVIEW, Group::Workers),
    ]
}

pub fn tools_of_a_phase(scheduler: &Handle) -> Vec<Tool> {
    let tools =
        [tool::<Transition>(scheduler, "transition", Group::Phase), tool::<Verdict>(scheduler, VERDICT, Group::Phase)];
    tools.map(|tool| tool.offered_while("the conversation is a phase of a task", |now| now.is_a_phase)).into()
}

fn tool<A: DeserializeOwned + JsonSchema + Into<PhasedAction>>(scheduler: &Handle, name: &str, group: Group) -> Tool {
    let scheduler = scheduler.clone();
    Tool::with(name, group, move |arguments: A| {
        Ok(Arc::new(PhasedCall { scheduler: scheduler.clone(), action: arguments.into() }))
    })
}

struct PhasedCall {
    scheduler: Handle,
    action: PhasedAction,
}

#[derive(Clone, Debug)]
pub enum PhasedAction {
    End(PhaseEnd),
    Dispatch { to: String, task: String, priority: Priority },
    Review { task: String, decision: Decision },
}

impl Action for PhasedCall {
    fn run<'a>(&'a self, running: &'a Running<'_>) -> BoxFuture<'a, Result<CallResult, Halt>> {
        async move { run::use_phased(&self.scheduler.scheduler()?, running, &self.action).await }.boxed()
    }

    fn summary(&self) -> String {
        match &self.action {
            PhasedAction::End(PhaseEnd::Transition { phase, .. }) => format!("to {phase}"),
            PhasedAction::End(PhaseEnd::Verdict { pass, report }) => {
                format!("{}: {report}", if *pass { "pass" } else { "fail" })
            }
            PhasedAction::Dispatch { to, task, .. } => format!("{to}: {task}"),
            PhasedAction::Review { task, decision: Decision::Approve { .. } } => format!("approve {task}"),
            PhasedAction::Review { task, decision: Decision::SendBack { .. } } => format!("send back {task}"),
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

impl From<Transition> for PhasedAction {
    fn from(call: Transition) -> Self {
        Self::End(PhaseEnd::Transition { phase: call.phase, artifact: Some(call.artifact) })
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

impl From<Verdict> for PhasedAction {
    fn from(call: Verdict) -> Self {
        Self::End(PhaseEnd::Verdict { pass: call.pass, report: call.report })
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

impl From<Dispatch> for PhasedAction {
    fn from(call: Dispatch) -> Self {
        let Dispatch { to, task, priority } = call;
        Self::Dispatch { to, task, priority: priority.unwrap_or_default() }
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

impl From<Review> for PhasedAction {
    fn from(call: Review) -> Self {
        let decision = match call.approve {
            true => Decision::Approve { digest: None },
            false => Decision::SendBack { feedback: call.feedback.unwrap_or_default() },
        };
        Self::Review { task: call.task.trim_start_matches("task:").into(), decision }
    }
}
