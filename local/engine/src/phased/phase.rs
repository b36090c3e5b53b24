//! The four phases, and what each is given and leaves.

use std::{fmt, str::FromStr};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::{
    prompts::{self, Prompt},
    words,
};

pub const RESEARCH: &str = "_research.md";
pub const PLAN: &str = "_plan.md";
pub const SUMMARY: &str = "_summary.md";
pub const LESSONS: &str = "_lessons.md";
/// These two are kept with the task, and are no files.
pub const REPORT: &str = "report";
pub const FEEDBACK: &str = "feedback";
/// Starts the name of a text that stood in an artifact's place.
pub const FOUND: &str = "found-";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "lowercase")]
pub enum Phase {
    Research,
    Plan,
    Execute,
    Verify,
}

impl Phase {
    pub const ALL: [Self; 4] = [Self::Research, Self::Plan, Self::Execute, Self::Verify];

    pub(crate) fn next(self) -> Option<Self> {
        Self::ALL.get(self as usize + 1).copied()
    }

    pub(crate) fn artifact(self) -> &'static str {
        [RESEARCH, PLAN, SUMMARY, LESSONS][self as usize]
    }

    pub(crate) fn skill_name(self) -> String {
        format!("meta-{self}")
    }

    pub(crate) fn built_in_skill(self) -> Prompt {
        [prompts::META_RESEARCH, prompts::META_PLAN, prompts::META_EXECUTE, prompts::META_VERIFY][self as usize]
    }
}

impl FromStr for Phase {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        words::variant(&text.to_lowercase())
    }
}

impl fmt::Display for Phase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
