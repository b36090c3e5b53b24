//! The tools of Plan mode.

use futures_util::{FutureExt, future::BoxFuture};
use mework_conversation::prompts;
use mework_protocol::{
    cards::{Answer, Asks},
    timeline::CallResult,
};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::turn::call::{
    Halt, Running,
    tool::{Arguments, Group, Tool, action::Action},
};

const MAX_CHARS: usize = 200_000;

pub fn tools() -> Vec<Tool> {
    let when = "Plan mode has been used, or the model can't be given tools later";
    let tools = [Tool::of::<Plan>("plan", Group::Plan), Tool::of::<Exit>("exit_plan_mode", Group::Plan)];
    tools.map(|tool| tool.offered_while(when, |now| now.plans)).into()
}

#[derive(Clone, Debug)]
pub enum PlanAction {
    Read,
    Write(String),
    Exit,
}

/// Reads or replaces the plan, in Markdown. Only for Plan mode.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Plan {
    action: Verb,
    content: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Verb {
    Read,
    Write,
}

impl Arguments for Plan {
    fn into_action(self) -> Result<impl Action, String> {
        match (self.action, self.content.filter(|content| !content.trim().is_empty())) {
            (Verb::Read, _) => Ok(PlanAction::Read),
            (Verb::Write, None) => Err("content is empty".into()),
            (Verb::Write, Some(plan)) if plan.chars().count() > MAX_CHARS => {
                Err(format!("content is over {MAX_CHARS} characters"))
            }
            (Verb::Write, Some(plan)) => Ok(PlanAction::Write(plan)),
        }
    }
}

/// Asks the user to approve the plan, which ends Plan mode.
#[derive(Deserialize, JsonSchema)]
pub struct Exit {}

impl Arguments for Exit {
    fn into_action(self) -> Result<impl Action, String> {
        Ok(PlanAction::Exit)
    }
}

impl Action for PlanAction {
    fn summary(&self) -> String {
        match self {
            Self::Write(plan) => plan.trim_start_matches(['#', ' ']).into(),
            Self::Read | Self::Exit => String::new(),
        }
    }

    fn has_effects(&self, _: &Tool) -> bool {
        !matches!(self, Self::Read)
    }

    fn run<'a>(&'a self, running: &'a Running<'_>) -> BoxFuture<'a, Result<CallResult, Halt>> {
        use_plan(running, self).boxed()
    }
}

async fn use_plan(running: &Running<'_>, action: &PlanAction) -> Result<CallResult, Halt> {
    let conversation = running.turn.conversation();
    let plan = conversation.state().plan().map(str::to_owned);
    match (action, plan) {
        (PlanAction::Write(content), _) => {
            conversation.write_plan(content)?;
            Ok(CallResult::ok("The plan is saved."))
        }
        (PlanAction::Read, plan) => Ok(CallResult::ok(plan.unwrap_or("There is no plan yet.".into()))),
        (PlanAction::Exit, _) if !running.is_planning() => Err(Halt::told("Plan mode is not on.")),
        (PlanAction::Exit, None) => Err(Halt::told("There is no plan to approve. Write it with `plan` first.")),
        (PlanAction::Exit, Some(plan)) => submit(running, plan).await,
    }
}

async fn submit(running: &Running<'_>, plan: String) -> Result<CallResult, Halt> {
    let conversation = running.turn.conversation();
    let wording = &running.turn.setup().selected.wording;
    let answer = tokio::select! {
        answer = running.put_to_user(Asks::Plan { plan }, prompts::NOBODY_TO_APPROVE) => answer?,
        () = conversation.wait_until(|state| !state.record().settings.plan) => {
            return Ok(CallResult::ok("The user turned Plan mode off."));
        }
    };
    match answer {
        Answer::Once => {
            conversation.update_record(|record| record.settings.plan = false)?;
            Ok(CallResult::ok(wording.say(prompts::PLAN_APPROVED, &[])))
        }
        Answer::Deny { reason: Some(feedback) } if !feedback.trim().is_empty() => {
            Ok(CallResult::ok(wording.say(prompts::PLAN_FEEDBACK, &[("feedback", &feedback)])))
        }
        _ => Err(running.closed()),
    }
}
