//! Calls that put something to the user: questions, and a plan.

use super::call::{Halt, Running};
use crate::{
    Answer, Asks, CallResult, Question, prompts,
    tools::{ask, plan::PlanAction},
};

impl Running<'_> {
    pub async fn ask_user(&self, questions: &[Question]) -> Result<CallResult, Halt> {
        match self.put_to_user(Asks::Questions { questions: questions.into() }, prompts::NOBODY_TO_ANSWER).await? {
            Answer::Answers { answers } => Ok(CallResult::ok(ask::result(questions, &answers))),
            _ => Err(self.closed()),
        }
    }

    pub async fn use_plan(&self, action: &PlanAction) -> Result<CallResult, Halt> {
        let conversation = &self.turn.conversation;
        let plan = conversation.state().plan().map(str::to_owned);
        match (action, plan) {
            (PlanAction::Write(content), _) => {
                conversation.write_plan(content)?;
                Ok(CallResult::ok("The plan is saved."))
            }
            (PlanAction::Read, plan) => Ok(CallResult::ok(plan.unwrap_or("There is no plan yet.".into()))),
            (PlanAction::Exit, _) if !self.is_planning() => Err(Halt::told("Plan mode is not on.")),
            (PlanAction::Exit, None) => Err(Halt::told("There is no plan to approve. Write it with `plan` first.")),
            (PlanAction::Exit, Some(plan)) => self.submit(plan).await,
        }
    }

    async fn submit(&self, plan: String) -> Result<CallResult, Halt> {
        let (conversation, wording) = (&self.turn.conversation, &self.turn.setup.loadout.wording);
        let answer = tokio::select! {
            answer = self.put_to_user(Asks::Plan { plan }, prompts::NOBODY_TO_APPROVE) => answer?,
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
            _ => Err(self.closed()),
        }
    }

    async fn put_to_user(&self, asks: Asks, if_unattended: &str) -> Result<Answer, Halt> {
        if self.turn.setup.starter.options.unattended {
            return Err(self.denied("unanswered", if_unattended.into()));
        }
        let asked = async {
            let _one_at_a_time = self.turn.asking.lock().await;
            self.turn.conversation.ask(self.entry, asks).await
        };
        self.unless_stopped(asked).await
    }

    fn closed(&self) -> Halt {
        self.turn.stop.cancel();
        Halt::told(prompts::CARD_CLOSED)
    }
}
