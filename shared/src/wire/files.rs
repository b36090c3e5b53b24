use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::{Clipped, PathLimits};
use crate::{HostPath, Id};

/// The most that `write` takes and `edit` opens.
pub const MAX_EDITED_BYTES: usize = 16 * 1024 * 1024;
/// Also for a PDF and a notebook.
pub const MAX_IMAGE_BYTES: u64 = 32 * 1024 * 1024;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Folder {
    pub path: HostPath,
    pub in_git: bool,
}

/// Where a path really is, once every link is followed. The least risky comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Place {
    Inside,
    /// Inside, but where a written file can get code run: `.git`, `.mework`, `.claude`, or a hook's or server's script.
    Protected,
    Outside,
    /// Where keys and tokens are kept. Only the sandboxed level tells it from the rest.
    Hidden,
}

/// What a file request may touch. The agent checks it against the real path.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Scope {
    /// The workspace, where relative paths start.
    pub root: HostPath,
    /// The conversation's other workspaces on this machine.
    pub other_roots: Vec<HostPath>,
    /// The folders of the selected skills, which are protected as `.mework` is.
    pub skill_roots: Vec<HostPath>,
    /// Names the folder for spilled output, which counts as inside.
    pub spill: Id,
    pub allowed: Vec<Place>,
    /// The real paths that the user has approved.
    pub granted: Vec<HostPath>,
    /// Out of reach whatever is allowed.
    pub forbidden: Option<HostPath>,
    pub limits: PathLimits,
    /// Keys, and the `hidden` and `writable` of the limits, count as they do for a sandboxed command.
    pub is_sandboxed: bool,
    /// The globs of the rules that allow this kind of request.
    pub allowed_globs: Vec<String>,
}

/// What the user is asked about.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Request {
    pub paths: Vec<HostPath>,
    /// The riskiest of theirs.
    pub place: Place,
    pub diff: Option<String>,
    /// Then there is nothing to ask.
    pub denied_by: Option<DeniedPath>,
}

/// The glob of the rule that denies a path.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum DeniedPath {
    Unreadable(String),
    Unwritable(String),
}

pub type Digest = [u8; 16];

/// A file as it was when last seen.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    pub path: HostPath,
    /// `None` if the file is gone.
    pub digest: Option<Digest>,
    /// Stands for size and times. While it is unchanged, a recheck doesn't read the file.
    pub metadata: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Look {
    pub path: HostPath,
    pub kind: LookKind,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum LookKind {
    List {
        depth: u32,
    },
    Find {
        pattern: String,
    },
    Grep(Grep),
    /// Lines count from 1, and both ends are included.
    Read {
        first_line: u64,
        last_line: u64,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Grep {
    pub pattern: String,
    pub glob: Option<String>,
    /// Lines on each side of a match.
    pub context: u32,
    pub ignores_case: bool,
    pub is_multiline: bool,
    pub output: GrepOutput,
    /// These two count matches, or files if those are what is listed.
    pub limit: u32,
    pub offset: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum GrepOutput {
    Content,
    Files,
    Count,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Listing {
    pub lines: Vec<String>,
    /// The deepest level that is listed in full.
    pub complete_depth: u32,
    pub cut: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Found {
    pub paths: Vec<String>,
    pub ignored_paths: Vec<String>,
    pub more: bool,
    /// The walk stopped at its limit of entries.
    pub gave_up: bool,
    /// How many paths a rule or the sandbox kept from the search.
    pub withheld: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Matches {
    pub lines: Clipped,
    pub count: u32,
    pub more: bool,
    pub unreadable: u32,
    /// As in [`Found`].
    pub withheld: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Content {
    Text(Lines),
    Image(Bytes),
    Pdf(Bytes),
    Binary { bytes: u64 },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Lines {
    pub first: u64,
    pub lines: Vec<String>,
    /// The last line was too long to send whole.
    pub last_is_cut: bool,
    pub more: bool,
    /// Unknown for a very large file that wasn't read to its end.
    pub total: Option<u64>,
}

/// A file as a language server is to get it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Source {
    /// It has the digest that was given.
    Unchanged,
    /// Without a byte-order mark.
    Text(Stamp, String),
    Unreadable(String),
    /// The scope doesn't allow it.
    Barred(Request),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Quote {
    Line(String),
    /// It can't be read, or not without a card.
    Missing,
    /// A rule or the sandbox keeps the file from the model.
    Withheld,
}
