//! The messages, encoded with postcard.
//!
//! A controller only talks to the agent that it carries, so most of these may change freely. The exceptions are
//! marked *frozen*: a new daemon uses them to reach the jobs of an older one, and `golden.rs` pins their bytes.

mod artifacts;
mod browse;
mod change;
mod files;
#[cfg(test)]
mod golden;
mod jobs;
mod level;
mod platform;
mod sandbox;
mod session;
mod undo;
mod user;

use std::fmt;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

pub use self::{
    artifacts::*, browse::*, change::*, files::*, jobs::*, level::*, platform::*, sandbox::*, session::*, undo::*,
    user::*,
};
use crate::{Epoch, HostPath, Id, RequestId, Ticket, network::Destination};

/// Before the name of a worktree's branch.
pub const WORKTREE_BRANCHES: &str = "mework/";

/// The daemon's first message, sent unasked to save a round trip. Frozen.
#[derive(Debug, Serialize, Deserialize)]
pub struct Hello {
    pub epoch: Epoch,
    /// An encoded [`Platform`], wrapped so that it may change.
    pub platform: Bytes,
}

/// The first message of every stream. The first four are frozen. An `owner` is the id of the Mework home that asks.
#[derive(Debug, Serialize, Deserialize)]
pub enum Call {
    /// Answered by a `Vec<JobSummary>`.
    List,
    /// Answered by [`JobEvent`]s; takes [`JobInput`]s.
    Attach(Attach),
    /// Answered by a `Result<(), Fault>`.
    Signal(RequestId, Signal),
    /// The controller has the result: forget it, and end the job if it still runs. Answered by `()`.
    Release(RequestId),
    /// Like [`Call::List`], with the jobs of daemons of other versions.
    ListAllVersions,
    /// Starts a job unless it exists, then goes on as [`Call::Attach`].
    Start { epoch: Epoch, job: Job, attach: Attach, owner: Id },
    /// Answered by [`Done`]. `recheck` rides along so that noticing outside changes costs no round trip.
    Work { work: Box<Work>, recheck: Vec<Stamp>, owner: Id },
    /// Exits if nothing else needs this daemon. With `uninstall` it also removes its files, or says why it can't.
    /// Answered by a `Result<(), Fault>`.
    Leave { uninstall: bool },
    /// Answered by [`Holdings`].
    Holdings { owner: Id },
}

/// What an uninstall would destroy, apart from the asker's own copies of its turns.
#[derive(Debug, Serialize, Deserialize)]
pub struct Holdings {
    /// Turns that can be undone, and are not known to be the asker's.
    pub turns_of_others: usize,
    /// Undos and redos, each of which holds the files that it replaced: another's, or what may be the only copies.
    pub restores: usize,
    /// Of other owners' commands and writes, which they have not collected.
    pub results: usize,
    /// The old bytes of files that a crash left half-written.
    pub rescues: usize,
}

/// Something with one answer.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Work {
    OpenFolder(HostPath),
    Look(Scope, Look),
    Browse(Browse),
    Change(Ticket, Scope, Change),
    User(Ticket, UserWork),
    /// Each path comes with the digest that is known for it.
    Sources(Scope, Vec<(HostPath, Option<Digest>)>),
    /// Lines count from 0.
    Quotes(Scope, Vec<(HostPath, u32)>),
    /// Starts a captured command, then goes on as [`Work::Await`]. If its session's variables are gone from the host,
    /// it is not started, and the answer is [`Outcome::Nothing`].
    Run(Run),
    /// Answered by [`Outcome::InputWanted`] once that is no longer the one with the mark `known`. The command need not
    /// have started yet.
    AwaitInputWanted {
        job: RequestId,
        known: Option<u64>,
    },
    /// Does nothing unless the command still stands at that mark.
    Type {
        job: RequestId,
        mark: u64,
        line: String,
        is_secret: bool,
    },
    /// Answered by [`Outcome::Connection`] once a connection of this command waits for leave. The command need not have
    /// started yet.
    AwaitConnection(RequestId),
    AnswerConnection {
        job: RequestId,
        destination: Destination,
        is_allowed: bool,
    },
    /// Reports on a captured command once it ends, or after `wait_ms`.
    Await {
        job: RequestId,
        wait_ms: u64,
    },
    /// A captured command's output from an offset, or its latest.
    Output {
        job: RequestId,
        offset: Option<u64>,
    },
    /// What became of a ticket, for a controller that lost the answer. Starts nothing.
    Recall(Ticket),
    Undo(UndoWork),
    Level(LevelWork),
    Remember(Ticket, MemoryWrite),
    Hook(Ticket, HookRun),
    Artifacts(HostPath, ArtifactWork),
    /// Ends the captured commands that were started with this `spill`, and whatever they left running.
    EndCommands(Id),
    /// Answered by [`Outcome::Port`]: this one if it is free, and else another.
    FreePort(u16),
    /// Answered by [`Outcome::Port`] once something listens there on loopback, or by nothing after `wait_ms`.
    AwaitPort {
        port: u16,
        wait_ms: u64,
    },
    /// Makes a Git worktree of a workspace's last commit, on a branch of this name, unless that exists. Answered by
    /// [`Outcome::Saved`]: the workspace's own folder in it.
    AddWorktree {
        root: HostPath,
        name: String,
    },
    /// Removes it and its branch, unless it holds any work. Then it is answered as [`Work::AddWorktree`].
    DropWorktreeIfUnused {
        root: HostPath,
        name: String,
    },
    /// Saves an attached file beside spilled output, where the file tools can open it. Answered by [`Outcome::Saved`].
    Save {
        spill: Id,
        name: String,
        bytes: Bytes,
    },
    /// Answered by [`Outcome::Log`].
    ReadLog {
        after: Option<u64>,
    },
    Nothing,
}

impl Work {
    /// For the log, which must not have what the work holds.
    pub fn name(&self) -> &'static str {
        match self {
            Self::OpenFolder(_) => "open a folder",
            Self::Look(..) | Self::Sources(..) | Self::Quotes(..) => "read or search",
            Self::Browse(_) => "browse",
            Self::Change(..) => "change a file",
            Self::User(..) => "a change of the user's own",
            Self::Run(_) | Self::Await { .. } | Self::Output { .. } | Self::EndCommands(_) => "a command",
            Self::AwaitConnection(_) | Self::AnswerConnection { .. } => "a connection",
            Self::AwaitInputWanted { .. } | Self::Type { .. } => "a command's input",
            Self::Recall(_) => "recall",
            Self::Undo(_) => "undo",
            Self::Level(_) | Self::Remember(..) => "a .mework folder",
            Self::Hook(..) => "a hook",
            Self::Artifacts(..) => "artifacts",
            Self::FreePort(_) | Self::AwaitPort { .. } => "a port",
            Self::AddWorktree { .. } | Self::DropWorktreeIfUnused { .. } => "a worktree",
            Self::Save { .. } => "save output",
            Self::ReadLog { .. } => "read the log",
            Self::Nothing => "recheck files",
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Run {
    pub ticket: Ticket,
    pub command: Command,
    pub spill: Id,
    pub wait_ms: u64,
    pub guard: Guard,
    pub sandbox: Option<Box<Sandbox>>,
    pub session: Option<Session>,
}

impl Run {
    /// With no undo, no sandbox and no session.
    pub fn plain(ticket: Ticket, command: Command, spill: Id, wait_ms: u64) -> Self {
        Self { ticket, command, spill, wait_ms, guard: Guard::None, sandbox: None, session: None }
    }
}

/// What protects the files from a change or a command.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub enum Guard {
    #[default]
    None,
    /// It may change anything, and that can be undone.
    Undo(Checkpoint),
    /// Plan mode is on, so a change is refused.
    Plan,
    /// A change reaches only this file of the workspace's root.
    Artifact(String),
    /// The command is taken to leave the files of the workspaces alone, so it raises no doubt about whose a change is.
    Harmless,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Done {
    pub outcome: Result<Outcome, Fault>,
    /// The rechecked files that differ, as they are after the work.
    pub changed: Vec<Stamp>,
    /// Those of them that were unchanged until the work's command ran.
    pub changed_by_command: Vec<HostPath>,
    /// For the user whose turn the work belongs to.
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Outcome {
    Folder(Folder),
    /// Nothing was done: the path is in a place that the scope doesn't allow.
    NeedsApproval(Request),
    Entries(FolderEntries),
    File(WholeFile),
    Paths(Vec<String>),
    Listing(Listing),
    Found(Found),
    Matches(Matches),
    Content(Stamp, Content),
    Changed(Changed),
    Sources(Vec<Source>),
    Quotes(Vec<Quote>),
    InputWanted(Option<InputWanted>),
    Report(Report),
    Output(Excerpt),
    Changes(ChangeSet),
    Doubts(Vec<Doubt>),
    Restored(Restored),
    Saved(HostPath),
    Scanned(Box<Scanned>),
    Instructions(Vec<Instructions>),
    Archive(Bytes),
    Text(String),
    HookRan(HookRan),
    /// `None` for a file that doesn't exist.
    Texts(Vec<Option<TextFile>>),
    Fingerprint(Fingerprint),
    Port(u16),
    Connection(Destination),
    Log(crate::log::LogText),
    Git(GitRan),
    SetAside(Vec<SetAside>),
    Hits(TextHits),
    Bytes(Bytes),
    Nothing,
}

/// Text that may have been too long to send whole.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Clipped {
    Whole(String),
    /// `file` holds all of it, or says why it couldn't be saved.
    Spilled {
        start: String,
        end: String,
        bytes: u64,
        file: Result<HostPath, String>,
    },
}

/// Why the agent didn't do something. Frozen; kinds may be appended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Fault {
    pub kind: FaultKind,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum FaultKind {
    Failed,
    /// This daemon never saw the request, or has let go of it.
    NoSuchRequest,
    /// The request was meant for an earlier daemon, which may or may not have run it.
    OutcomeUnknown,
}

impl Fault {
    pub fn failed(message: impl fmt::Display) -> Self {
        Self { kind: FaultKind::Failed, message: message.to_string() }
    }

    pub fn no_such_request(id: RequestId) -> Self {
        let message = format!("there is no job {id}: its result was collected, or the agent was restarted");
        Self { kind: FaultKind::NoSuchRequest, message }
    }

    pub fn outcome_unknown() -> Self {
        let message = "outcome unknown: the agent was restarted, and this may or may not have taken effect".into();
        Self { kind: FaultKind::OutcomeUnknown, message }
    }
}
