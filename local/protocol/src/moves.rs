//! Work on a controller that runs on a host, and its way there and back.

use std::{collections::BTreeSet, fmt, path::PathBuf};

use jiff::Timestamp;
use mework_shared::HostPath;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::{
    address::Machine,
    board::{InboxMessage, PhasedStatus},
    conversation::ListedRecord,
    phased::Site,
    projects::Project,
};

/// By its id, or the start of that. This is a storage format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum Movable {
    Conversation(String),
    Task(String),
}

impl Movable {
    pub fn id(&self) -> &str {
        let (Self::Conversation(id) | Self::Task(id)) = self;
        id
    }
}

impl fmt::Display for Movable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Conversation(id) => write!(f, "the conversation {id}"),
            Self::Task(id) => write!(f, "the task {id}"),
        }
    }
}

#[derive(Debug, Serialize, Deserialize, TS)]
pub struct Moved {
    pub id: String,
    /// Where it is now, as shown: `SSH: devbox` or `Local`.
    pub machine: String,
    pub warnings: Vec<String>,
}

/// What a controller must have in order to take something over.
#[derive(Clone, Debug, Serialize, Deserialize, TS)]
pub struct Needs {
    /// With its whole id.
    pub subject: Movable,
    pub machines: Vec<NeededMachine>,
    pub models: BTreeSet<String>,
    /// The folder of an unfinished task.
    pub site: Option<Site>,
    /// Those that it may dispatch to.
    pub workers: Vec<crate::board::Worker>,
    /// What keeps it from leaving, wherever it would go.
    pub obstacles: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, TS)]
pub struct NeededMachine {
    pub host: Machine,
    pub ssh_config: Option<PathBuf>,
    pub key: String,
    pub folders: Vec<HostPath>,
    /// One name may lead to different machines from two controllers. The laptop leaves a file there, for the other to find.
    pub mark: Option<MachineMark>,
}

#[derive(Clone, Debug, Serialize, Deserialize, TS)]
pub struct MachineMark {
    pub file: HostPath,
    /// Of the random text in it.
    pub digest: String,
}

#[derive(Debug, Default, Serialize, Deserialize, TS)]
pub struct MoveCheck {
    pub obstacles: Vec<String>,
    pub warnings: Vec<String>,
    /// The text of each mark that was found.
    pub marks: Vec<String>,
}

/// All that a controller on a host has, at a glance. A laptop stores the latest.
#[derive(Clone, Debug, Default, Serialize, Deserialize, TS)]
#[ts(rename = "HostListing")]
pub struct Listing {
    /// By the host's clock.
    #[ts(type = "string")]
    pub time: Timestamp,
    /// Of the rest.
    pub digest: String,
    pub projects: Vec<Project>,
    pub conversations: Vec<ListedRecord>,
    pub tasks: Vec<PhasedStatus>,
    pub inbox: Vec<InboxMessage>,
    /// Of the latest artifacts, which the next task in their folder will find there.
    pub artifact_digests: Vec<String>,
    #[serde(default)]
    pub commands: Vec<crate::machines::RunningCommand>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum SetUpTaken {
    /// Send it again, with its archive.
    IsLacking,
    Ready,
    /// The controller had ended in the middle of work, which goes on now.
    WorkGoesOn,
    /// Some of that work needs a key that the loan does not have.
    WorkWaits,
}
