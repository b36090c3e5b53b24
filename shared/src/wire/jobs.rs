use std::{fmt, num::NonZeroU16};

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::{Clipped, Confined, Exported, Fault, Program, Sandbox};
use crate::{HostPath, Id, RequestId};

/// Linux takes at most 128 KiB in one argument.
pub const MAX_COMMAND_BYTES: usize = 120_000;
/// How much of an exact stream may be unacknowledged, either way, before its producer waits.
pub const EXACT_WINDOW: usize = 8 * 1024 * 1024;
/// The most bytes in one message of input or output, so that it fits one frame.
pub const CHUNK: usize = 32 * 1024 - 32;

/// Anything on a host that streams bytes and outlives the link.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Job {
    Exec(Command),
    Terminal {
        folder: HostPath,
        shell: Option<String>,
        term: String,
        size: Size,
    },
    /// Writes a file or folder to its output, as [`crate::archive::pack`] does.
    Pack(HostPath),
    /// Takes what [`Job::Pack`] writes. `name` is what the copy is called if `target` is a folder.
    Unpack {
        target: HostPath,
        name: String,
    },
    /// A TCP connection, by default to the host's loopback.
    Connect {
        host: Option<String>,
        port: u16,
    },
    Server(Program),
    LanguageServer(Box<LanguageServer>),
    /// Writes a line at first, and whenever one of these files or folders of `root` may have changed.
    WatchLevel {
        root: HostPath,
        parts: Vec<String>,
    },
    /// Writes a line for each path that changes under a folder.
    Watch(HostPath),
    /// Writes a folder's position in the list as a line: at first, and whenever something directly in it changes.
    WatchFolders(Vec<HostPath>),
    /// As `Exec`, for the command that carries the link to another host. Nobody comes back for its result.
    Link(Command),
}

/// Unlike an MCP server, it gets the login environment, as a build does.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LanguageServer {
    pub program: Program,
    pub hidden_variables: Vec<String>,
    /// With the id that names its temporary folder.
    pub sandbox: Option<(Sandbox, Id)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Command {
    /// One of [`super::Platform::shells`]; by default the usual one.
    pub shell: Option<String>,
    pub text: String,
    pub folder: HostPath,
    /// Variables to withhold, in case the login profile exports an API key.
    pub hidden_variables: Vec<String>,
}

/// Frozen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct Size {
    pub rows: NonZeroU16,
    pub columns: NonZeroU16,
}

/// Frozen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attach {
    pub job: RequestId,
    /// Stays the same when one reader comes back, so that input which it repeats is taken once.
    pub reader: Id,
    /// How much of stdout and stderr the reader has. `None` asks for a terminal's screen, or all that is held.
    pub from: Option<[u64; 2]>,
}

/// Frozen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Channel {
    Stdout,
    Stderr,
}

/// Frozen.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum JobEvent {
    /// How much of this reader's input has reached the job. Always the first event of an attachment.
    InputTaken(u64),
    /// An `offset` past what the reader has is a gap: a capped buffer dropped those bytes.
    Output {
        channel: Channel,
        offset: u64,
        bytes: Bytes,
    },
    /// Redraws a terminal as it stood at `offset`.
    Screen {
        offset: u64,
        bytes: Bytes,
    },
    /// Everything that was held when the reader attached has been sent.
    CaughtUp,
    Ended(Exit),
    Failed(Fault),
}

/// Frozen.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum JobInput {
    Bytes {
        offset: u64,
        bytes: Bytes,
    },
    End,
    /// The reader is done with stdout and stderr up to here.
    Consumed([u64; 2]),
    Resize(Size),
}

/// Sent to a job's whole process group. Frozen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
pub enum Signal {
    Interrupt,
    /// Asks every process to end, and kills those that haven't after two seconds.
    Stop,
}

/// Frozen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "lowercase")]
pub enum Exit {
    Code(i32),
    Signal(i32),
}

impl Exit {
    pub fn success(self) -> bool {
        self == Self::Code(0)
    }

    /// As a shell would report it.
    pub fn code(self) -> i32 {
        match self {
            Self::Code(code) => code,
            Self::Signal(signal) => signal.saturating_add(128),
        }
    }
}

impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Code(code) => write!(f, "exit code {code}"),
            Self::Signal(signal) => write!(f, "exit code {} (signal {signal})", self.code()),
        }
    }
}

/// Frozen.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct JobSummary {
    pub id: RequestId,
    /// `exec`, `terminal`, `tool`, `mcp` or `lsp`.
    pub kind: String,
    pub command: String,
    pub folder: HostPath,
    /// Seconds since 1970.
    pub started: u64,
    pub exit: Option<Exit>,
}

/// A captured command's state, with stdout and stderr interleaved as they were written.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Report {
    pub exit: Option<Exit>,
    pub output: Clipped,
    /// Where the shell was when it ended, or why that could not be learned.
    pub folder: Result<Option<HostPath>, String>,
    pub confined: Option<Confined>,
    /// `None` unless the shell of a session said, as it ended.
    pub exported: Option<Exported>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Excerpt {
    pub exit: Option<Exit>,
    pub text: String,
    pub from: u64,
    pub to: u64,
    pub total: u64,
}
