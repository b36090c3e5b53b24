//! The messages of the API, as JSON.
//!
//! A client opens `/api/socket`, sends one [`Request`], and reads [`Update`]s until `done` or `failed`. A command that
//! needs no prompts or events can also be posted to `/api/command`.

pub mod command;
#[cfg(test)]
mod generated;
mod images;
mod request;

use std::collections::BTreeMap;

use mework_shared::HostPath;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use ts_rs::TS;

use self::command::MachineTicket;
pub use self::{
    images::{BASE64_OPENING, FoundReference, references_in},
    request::{Request, Sender},
};
use crate::{
    board::{Board, PhasedStatus},
    catalog::Section,
    confirmation::Unconfirmed,
    events::Numbered,
    ids::QueueId,
    machines::{LinkState, Notice, Prompt},
    problem::Problem,
    projects::Directory,
};

/// It goes up when something is added. Nothing is ever taken away. A peer that names none has version 1.
pub const VERSION: u32 = 5;
/// Carries the controller's [`VERSION`] in each answer.
pub const VERSION_HEADER: &str = "mework-api-version";
/// One chunk of a job. The buffer is zeroed for each read, so a larger one slows every small command.
pub const SOCKET_READ_BYTES: usize = 33 * 1024;
/// Room for the largest `write`, however its text is escaped.
pub const MAX_REQUEST_BYTES: usize = 128 * 1024 * 1024;

#[derive(Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum Update {
    Notice(Notice),
    /// Answer with a [`PromptAnswer`].
    Prompt(Prompt),
    Event(Box<Numbered>),
    /// The message waits behind a running turn.
    Queued(QueueId),
    Catalog(Vec<Section>),
    Directory(Directory),
    /// By a workspace's `key`. A machine that is not here has not been dialled.
    Links(BTreeMap<String, LinkState>),
    Board(Board),
    Task(Box<PhasedStatus>),
    FolderChanged(HostPath),
    /// The end of what a command has printed so far.
    Output(String),
    Ticket(MachineTicket),
    Attached,
    Done(#[ts(type = "unknown")] Box<RawValue>),
    Failed(Failure),
}

impl Update {
    /// What a `Done` holds, without a pass over it: it may be a whole timeline.
    pub fn answer_in(text: &str) -> Option<&str> {
        text.strip_prefix(r#"{"done":"#)?.strip_suffix('}')
    }
}

#[derive(Serialize, Deserialize)]
pub struct PromptAnswer {
    pub answer: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, TS, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    pub kind: FailureKind,
    pub message: String,
    /// For a client that words it itself.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "crate::problem::if_known")]
    #[ts(as = "Option<Problem>", optional)]
    pub problem: Option<Problem>,
    /// The command asks first, and has changed nothing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unconfirmed: Option<Unconfirmed>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum FailureKind {
    WrongCall,
    /// There is no working link to the machine.
    Unreachable,
    Failed,
}
