use serde::{Deserialize, Serialize};

use super::{Guard, Stamp};
use crate::HostPath;

pub const MAX_CHANGED_FILES: usize = 1_000;
/// The largest file that a language server is given.
pub const MAX_SOURCE_BYTES: usize = 2 * 1024 * 1024;

/// Its steps are taken in order, all or none.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Change {
    pub steps: Vec<FileStep>,
    /// The versions that the model has seen of files that these might be. `None` lifts the read-first guard.
    pub seen: Option<Vec<Stamp>>,
    pub guard: Guard,
    pub extent: Extent,
    /// The changed files whose names end so come with their texts, for a language server.
    pub texts_of: Vec<String>,
}

/// Which files a change may turn out to have.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub enum Extent {
    #[default]
    Any,
    /// Nothing is changed. The answer is a request for all of them.
    JustName,
    /// As `JustName`, with their diff.
    JustShow,
    Only(Vec<HostPath>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FileStep {
    pub path: HostPath,
    pub kind: ChangeKind,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum ChangeKind {
    Write {
        content: String,
    },
    Edit {
        old_text: String,
        new_text: String,
        replace_all: bool,
    },
    /// Whole words, in each file at or below the path that the glob matches.
    ReplaceWord {
        old_text: String,
        new_text: String,
        glob: String,
    },
    Patch(Vec<Hunk>),
    /// A language server's. Each span that is not empty must hold `symbol`, or a part of it.
    Spans {
        symbol: String,
        spans: Vec<Span>,
    },
    MoveTo(HostPath),
    Remove,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Hunk {
    /// Lines that come before it, in this order.
    pub anchors: Vec<String>,
    pub lines: Vec<(LineFate, String)>,
    pub is_at_the_end: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum LineFate {
    Kept,
    Removed,
    Added,
}

/// Each end is a line and a column. Both count from 0, and columns are in UTF-16 units.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Span {
    pub start: (u32, u32),
    pub end: (u32, u32),
    pub text: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Changed {
    pub files: Vec<ChangedFile>,
    pub diff: String,
    /// What a search for a word had to leave out, and why.
    pub passed_over: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ChangedFile {
    /// As the step has it.
    pub named: HostPath,
    pub stamp: Stamp,
    pub how: How,
    pub knowledge: Knowledge,
    /// Before and after, without a byte-order mark.
    pub texts: Option<(String, String)>,
}

/// What the model knew of a file.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Knowledge {
    Current,
    /// Someone else had changed it since the model saw it.
    Stale,
    Unread,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum How {
    Created { lines: u64 },
    Overwritten { lines: u64, kept_crlf: bool },
    Edited { replacements: u64 },
    Removed,
}
