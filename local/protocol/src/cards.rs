//! What waits for the user, and their answer.

use anyhow::{Result, ensure};
use mework_approvals::{FurtherAnswer, Risk, Rule};
use mework_shared::{HostPath, wire::MAX_TYPED_BYTES};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use ts_rs::TS;

use crate::{ids::CardId, words::WrongCall};

#[derive(Clone, Debug, Serialize, Deserialize, TS)]
pub struct Card {
    pub id: CardId,
    /// The entry of the call that waits. 0 if no call of this conversation does.
    pub entry: u32,
    /// The subagent that asks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    /// It offers a fork: nothing waits for it, and no model hears the answer.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_offer: bool,
    #[serde(flatten)]
    pub asks: Asks,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Asks {
    Approval(Box<Approval>),
    Questions { questions: Vec<Question> },
    Plan { plan: String },
    Input(Input),
}

/// A command that has a terminal seems to wait for a line.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct Input {
    pub machine: String,
    pub command: String,
    /// Its last lines.
    pub output: String,
    /// What is typed must not be shown. The model won't see it.
    pub is_secret: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct Approval {
    pub tool: String,
    pub machine: String,
    /// Where a command would start, or the workspace.
    pub folder: HostPath,
    #[ts(type = "unknown")]
    pub arguments: Value,
    /// The whole command, or the file's real path.
    pub subject: String,
    pub diff: Option<String>,
    pub risk: Risk,
    pub reason: String,
    /// No level or rule skips it.
    pub mandatory: bool,
    /// What "Always allow" would grant. Empty if it is not offered.
    pub always: Vec<Rule>,
    /// The further answers that it takes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub offers: Vec<FurtherAnswer>,
}

#[derive(Clone, Debug, Serialize, Deserialize, TS)]
#[serde(tag = "decision", rename_all = "snake_case")]
pub enum Answer {
    /// Allows a call, or approves a plan.
    Once,
    AlwaysInConversation,
    AlwaysInProject,
    /// From now on, in this project, commands that only read run confined to that, with no card.
    AlwaysAllowReading,
    /// Sets the level, and the command then runs in the sandbox.
    SwitchToSandboxed,
    /// For a plan, the reason is feedback. Without one, it closes a plan or questions, which ends the turn.
    Deny {
        reason: Option<String>,
    },
    /// For each question, the labels that were chosen or the user's own words.
    Answers {
        answers: Vec<Vec<String>>,
    },
    /// For a command's terminal. It is not stored. To end the command instead, deny it.
    Typed {
        line: String,
    },
}

impl Card {
    pub fn check(&self, answer: &Answer) -> Result<()> {
        let fits = match (&self.asks, answer) {
            (_, Answer::Deny { .. }) | (Asks::Approval(_) | Asks::Plan { .. }, Answer::Once) => true,
            (Asks::Approval(approval), Answer::AlwaysInConversation | Answer::AlwaysInProject) => {
                ensure!(!approval.always.is_empty(), "this call can only be allowed once");
                true
            }
            (Asks::Approval(approval), Answer::AlwaysAllowReading) => {
                approval.offers.contains(&FurtherAnswer::AlwaysAllowReading)
            }
            (Asks::Approval(approval), Answer::SwitchToSandboxed) => {
                approval.offers.contains(&FurtherAnswer::SwitchToSandboxed)
            }
            (Asks::Questions { questions }, Answer::Answers { answers }) => answers.len() <= questions.len(),
            (Asks::Input(_), Answer::Typed { line }) => {
                let is_a_line = line.len() <= MAX_TYPED_BYTES && !line.contains(char::is_control);
                ensure!(is_a_line, WrongCall(format!("type one line of at most {MAX_TYPED_BYTES} bytes")));
                true
            }
            _ => false,
        };
        ensure!(fits, WrongCall("that answer doesn't fit this card".into()));
        Ok(())
    }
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
