//! The tool that asks the user questions.

use futures_util::{FutureExt, future::BoxFuture};
use mework_conversation::{prompts, state::cards::answered};
use mework_protocol::{
    cards::{Answer, Asks, Question},
    timeline::CallResult,
};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::turn::call::{
    Halt, Running,
    tool::{Arguments, Group, Tool, action::Action},
};

const MAX_QUESTIONS: usize = 4;
const MAX_BYTES: usize = 64 * 1024;

pub fn tools() -> Vec<Tool> {
    vec![Tool::of::<AskUser>("ask_user", Group::Agents)]
}

/// Asks the user up to four multiple-choice questions, and waits for the answers. The user can always answer in their
/// own words, so add no "Other" option. Use it for decisions that are really theirs, not for permission to go on. Put
/// the option that you recommend first.
#[derive(Deserialize, JsonSchema)]
pub struct AskUser {
    questions: Vec<Question>,
}

impl Arguments for AskUser {
    fn into_action(self) -> Result<impl Action, String> {
        match self.questions {
            all if !(1..=MAX_QUESTIONS).contains(&all.len()) => Err(format!("ask 1 to {MAX_QUESTIONS} questions")),
            all if all.iter().any(|one| !(2..=4).contains(&one.options.len())) => {
                Err("a question has 2 to 4 options".into())
            }
            all if serde_json::to_string(&all).is_ok_and(|text| text.len() > MAX_BYTES) => {
                Err(format!("the questions are over {MAX_BYTES} bytes"))
            }
            questions => Ok(Self { questions }),
        }
    }
}

impl Action for AskUser {
    fn summary(&self) -> String {
        self.questions.iter().map(|asked| &*asked.question).collect::<Vec<_>>().join(" ")
    }

    fn run<'a>(&'a self, running: &'a Running<'_>) -> BoxFuture<'a, Result<CallResult, Halt>> {
        ask_user(running, &self.questions).boxed()
    }
}

async fn ask_user(running: &Running<'_>, questions: &[Question]) -> Result<CallResult, Halt> {
    match running.put_to_user(Asks::Questions { questions: questions.into() }, prompts::NOBODY_TO_ANSWER).await? {
        Answer::Answers { answers } => Ok(CallResult::ok(answered(questions, &answers))),
        _ => Err(running.closed()),
    }
}
