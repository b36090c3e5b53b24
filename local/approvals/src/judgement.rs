//! What is judged, and what comes of it.

use mework_shared::{
    network::Destination,
    wire::{Place, Reach},
};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::{
    level::Risk,
    rule::{Allowance, Rule},
    shell::Analysis,
};

#[derive(Clone, Copy)]
pub enum Access<'a> {
    /// Touches only the conversation's own state.
    Free,
    Read(Place),
    Write(Place),
    Shell(&'a Analysis),
    /// A command that the model wants to run outside the sandbox, for this reason.
    Unsandboxed(&'a Analysis, &'a str),
    /// A sandboxed command's.
    Connection(&'a Destination),
    /// Pages of these sites are fetched.
    Fetch(&'a [Destination]),
    Mcp,
    /// It acts on a previewed page, or reads what that has logged.
    Page,
    /// It starts a subagent, whose own calls are judged one by one.
    Delegates,
    /// It reaches beyond the conversation's machines, in this way.
    Beyond(&'static str),
    /// It asks at every level, for this reason.
    Confirmed(&'static str),
}

#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub tool: &'a str,
    pub access: Access<'a>,
    /// The machine's key, and the workspace's real path there.
    pub machine: &'a str,
    pub workspace: &'a str,
}

#[derive(Debug, PartialEq)]
pub enum Judgement {
    Run,
    /// A command runs with no card, and the host confines it.
    Confine(Reach),
    Ask(Question),
    Deny(Rule),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Question {
    pub risk: Risk,
    pub reason: String,
    /// No level or allowance skips it.
    pub mandatory: bool,
    /// What "Always allow" would grant. Empty if it is not offered.
    pub always: Vec<Allowance>,
    pub offers: Vec<FurtherAnswer>,
    /// How a command is confined once it is approved.
    pub reach: Option<Reach>,
}

/// A further answer that a command's card takes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum FurtherAnswer {
    AlwaysAllowReading,
    SwitchToSandboxed,
}

impl Judgement {
    /// How a command is confined if it runs.
    pub fn reach(&self) -> Option<Reach> {
        match self {
            Self::Confine(reach) => Some(*reach),
            Self::Ask(question) => question.reach,
            Self::Run | Self::Deny(_) => None,
        }
    }
}

impl Question {
    pub(crate) fn once(risk: Risk, reason: impl Into<String>) -> Self {
        Self { risk, reason: reason.into(), mandatory: false, always: Vec::new(), offers: Vec::new(), reach: None }
    }
}
