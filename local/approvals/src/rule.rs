use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::Risk;

/// A tool (`edit`), or a shell and the first words of a command (`bash:cargo test`).
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(into = "String", try_from = "String")]
#[ts(type = "string")]
pub struct Rule {
    pub tool: String,
    pub prefix: Vec<String>,
}

/// A rule that lets calls run without a card.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ts_rs::TS)]
pub struct Allowance {
    pub rule: Rule,
    /// The risk of the card that granted it. A riskier call asks again.
    pub up_to: Risk,
    /// The machine's key. `None` only for a rule that the user wrote, which holds everywhere.
    pub machine: Option<String>,
    pub workspace: Option<String>,
}

#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not a rule; write a tool (edit) or a shell and the start of a command (\"bash:cargo test\")")]
pub struct BadRule(String);

impl FromStr for Rule {
    type Err = BadRule;

    fn from_str(text: &str) -> Result<Self, BadRule> {
        let (tool, command) = text.split_once(':').unwrap_or((text, ""));
        let mut prefix = shlex::split(command.trim_end().trim_end_matches(":*")).ok_or_else(|| BadRule(text.into()))?;
        // A prefix covers whatever follows anyway.
        prefix.pop_if(|last| last == "*");
        let is_name = !tool.trim().is_empty() && !tool.trim().contains(char::is_whitespace);
        if is_name { Ok(Self { tool: tool.trim().into(), prefix }) } else { Err(BadRule(text.into())) }
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.tool)?;
        for (index, word) in self.prefix.iter().enumerate() {
            let is_plain = !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "-_./=:@+,%".contains(c));
            let word = if is_plain { word.into() } else { shlex::try_quote(word).unwrap_or(word.into()) };
            write!(f, "{}{word}", if index == 0 { ':' } else { ' ' })?;
        }
        Ok(())
    }
}

impl From<Rule> for String {
    fn from(rule: Rule) -> Self {
        rule.to_string()
    }
}

impl TryFrom<String> for Rule {
    type Error = BadRule;

    fn try_from(text: String) -> Result<Self, BadRule> {
        text.parse()
    }
}
