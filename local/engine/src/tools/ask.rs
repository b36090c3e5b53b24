//! The tool that asks the user questions.

use super::{Group, Tool};
use crate::{Answer, Asks, prompts};
use crate::{
    CallResult,
    turn::call::{Halt, Running},
};
use futures_util::{FutureExt, future::BoxFuture};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::{Action, Arguments};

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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
pub struct Question {
    /// The whole question.
    pub question: String,
    /// A label of a word or two.
    #[serde(default)]
    pub header: String,
    /// Two to four.
    pub options: Vec<Choice>,
    /// Several options may be chosen.
    #[serde(default)]
    pub multi_select: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct Choice {
    /// A few words.
    pub label: String,
    /// What choosing it means.
    #[serde(default)]
    pub description: String,
    /// Code or a sketch to show with it.
    pub preview: Option<String>,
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

pub fn result(questions: &[Question], answers: &[Vec<String>]) -> String {
    let line = |(at, asked): (usize, &Question)| {
        let answer = answers.get(at).filter(|chosen| !chosen.is_empty());
        format!("{}\n→ {}", asked.question, answer.map_or("(no answer)".into(), |chosen| chosen.join(", ")))
    };
    questions.iter().enumerate().map(line).collect::<Vec<_>>().join("\n")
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
        Answer::Answers { answers } => Ok(CallResult::ok(result(questions, &answers))),
        _ => Err(running.closed()),
    }
}
