//! The four phases, and what each is given and leaves.

use mework_conversation::prompts::{self, Prompt};
use mework_protocol::phased::Phase;

pub const RESEARCH: &str = "_research.md";
pub const PLAN: &str = "_plan.md";
pub const SUMMARY: &str = "_summary.md";
pub const LESSONS: &str = "_lessons.md";
/// These two are kept with the task, and are no files.
pub const REPORT: &str = "report";
pub const FEEDBACK: &str = "feedback";
/// Starts the name of a text that stood in an artifact's place.
pub const FOUND: &str = "found-";

pub fn artifact_of(phase: Phase) -> &'static str {
    [RESEARCH, PLAN, SUMMARY, LESSONS][phase as usize]
}

pub fn skill_name(phase: Phase) -> String {
    format!("meta-{phase}")
}

pub fn built_in_skill(phase: Phase) -> Prompt {
    [prompts::META_RESEARCH, prompts::META_PLAN, prompts::META_EXECUTE, prompts::META_VERIFY][phase as usize]
}
