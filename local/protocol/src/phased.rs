//! Phased tasks.

use std::{fmt, path::PathBuf, str::FromStr};

use anyhow::Result;
use jiff::Timestamp;
use mework_approvals::Level;
use mework_shared::HostPath;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::{
    address::{Address, Machine},
    ids::{ConversationId, PhasedTaskId},
    surroundings::Surroundings,
    words,
    worktree::{Finish, Worktree},
};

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

    pub fn next(self) -> Option<Self> {
        Self::ALL.get(self as usize + 1).copied()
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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct PhasedTaskView {
    pub id: PhasedTaskId,
    pub state: PhasedState,
    /// The one that is under way, that comes first, or in which the task ended.
    pub phase: Phase,
    /// Counted from 1.
    pub attempt: u32,
    #[serde(rename = "task")]
    pub text: String,
    /// A worker, or any other name, which stands for the user.
    pub from: String,
    pub worker: String,
    pub workspace: Site,
    pub model: String,
    pub preset: Option<String>,
    pub priority: Priority,
    pub security: Level,
    pub budget: Option<f64>,
    pub max_retries: u32,
    pub language: Language,
    #[ts(type = "string")]
    pub created: Timestamp,
    /// Why it failed, or was cancelled.
    pub reason: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "crate::problem::if_known")]
    #[ts(as = "Option<crate::problem::Problem>", optional)]
    pub problem: Option<crate::problem::Problem>,
    /// Then `workspace` is in it.
    #[serde(default)]
    pub worktree: Option<Worktree>,
    /// What has become of that.
    #[serde(default)]
    pub worktree_finish: Option<Finish>,
    pub is_over_budget: bool,
    pub warnings: Vec<String>,
    /// One for each time that a phase was begun.
    pub runs: Vec<Run>,
}

impl PhasedTaskView {
    pub fn title(&self) -> String {
        title_of(&self.text)
    }
}

pub fn title_of(text: &str) -> String {
    words::headline(text, 70)
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
#[ts(rename = "PhaseRun")]
pub struct Run {
    pub phase: Phase,
    pub attempt: u32,
    pub conversation: ConversationId,
    #[ts(type = "string")]
    pub started: Timestamp,
    #[ts(type = "string | null")]
    pub ended: Option<Timestamp>,
    /// The verdict of a verify phase.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub passed: Option<bool>,
    /// The artifact that has its verdict's report, or the feedback that sent its plan back.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub review: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum PhasedState {
    Queued,
    Running,
    PendingApproval,
    Passed,
    Failed,
    Cancelled,
}

/// A P0 task's plan waits for approval.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema, TS)]
pub enum Priority {
    P0,
    P1,
    #[default]
    P2,
    P3,
}

/// Of the heading above the lessons.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, TS)]
#[ts(rename = "TaskLanguage")]
pub enum Language {
    #[serde(rename = "en")]
    English,
    #[serde(rename = "zh-CN", alias = "zh")]
    Chinese,
}

impl PhasedState {
    pub fn has_ended(self) -> bool {
        matches!(self, Self::Passed | Self::Failed | Self::Cancelled)
    }
}

impl fmt::Display for PhasedState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Priority {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl FromStr for Priority {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        words::variant(&text.to_uppercase())
    }
}

impl FromStr for Language {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        words::variant(text)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct PhaseWork {
    pub task: PhasedTaskId,
    pub worker: String,
    /// `None` for a worker that was woken to review the task's plan.
    pub phase: Option<Phase>,
    pub attempt: u32,
    pub payer: PhasedTaskId,
    pub budget: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct Site {
    /// As shown: `SSH: devbox`.
    pub machine: String,
    pub host: Machine,
    pub ssh_config: Option<PathBuf>,
    pub key: String,
    pub path: HostPath,
    /// Then `path` is the real one. Until then it is as it was typed.
    pub is_found: bool,
}

impl Site {
    pub fn id(&self) -> (&str, &str) {
        (&self.key, self.path.as_str())
    }

    /// Whether it is the same folder, or one is inside the other.
    pub fn overlaps(&self, other: &Self) -> bool {
        self.key == other.key
            && (self.path == other.path || self.path.below(&other.path).or(other.path.below(&self.path)).is_some())
    }

    pub fn address(&self) -> Address {
        Address { machine: self.host.clone(), path: self.path.clone() }
    }

    pub fn surroundings(&self, client: &Surroundings) -> Surroundings {
        Surroundings { ssh_config: self.ssh_config.clone(), ..client.clone() }
    }
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.machine, self.path)
    }
}

/// For a person's editor.
#[derive(Clone, Debug, Serialize, Deserialize, TS)]
pub struct ArtifactFile {
    pub text: String,
    /// Saving takes it, and refuses if the file has become another.
    pub digest: String,
    /// The text that an edit began from. If the file has only grown at its end since, that part is kept too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base: Option<String>,
}
