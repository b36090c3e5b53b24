//! What a person looks at on a host, as opposed to a model. No approval or bound applies.

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::{Digest, GitRun};
use crate::HostPath;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Browse {
    /// Answered by [`FolderEntries`].
    List(HostPath),
    /// Answered by [`WholeFile`].
    Read(HostPath),
    /// Answered by the paths below `folder` that are most like `typed`.
    Complete { folder: HostPath, typed: String },
    /// Answered by a [`super::ChangeSet`]: how a folder differs from a commit, which by default is Git's last.
    Uncommitted { folder: HostPath, since: Option<String> },
    /// Answered by [`super::GitRan`]. It must change nothing, and runs no program that the repository names.
    Git(GitRun),
    /// Answered by the file's bytes, exactly.
    Download(HostPath),
    /// Answered by [`TextHits`]. Case counts only if the text has a capital.
    Find { folder: HostPath, text: String },
    /// Answered by each [`super::SetAside`] of this folder, the latest first.
    SetAside(HostPath),
    /// Answered by the name of Git's branch or commit, which is empty outside a repository.
    GitBranch(HostPath),
}

#[derive(Clone, Debug, Serialize, Deserialize, TS)]
pub struct FolderEntries {
    /// The real path.
    pub path: HostPath,
    pub parent: Option<HostPath>,
    /// Folders first.
    pub entries: Vec<FolderEntry>,
    /// How many are beyond the limit.
    pub left_out: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize, TS)]
pub struct FolderEntry {
    pub name: String,
    pub path: HostPath,
    pub is_folder: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WholeFile {
    /// The real path.
    pub path: HostPath,
    pub digest: Digest,
    pub body: FileBody,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum FileBody {
    /// Without the byte-order mark and the CRLF that a write puts back.
    Text(String),
    Other(Bytes),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, TS)]
pub struct TextHits {
    pub hits: Vec<TextHit>,
    /// There are more than the limit.
    pub is_cut: bool,
    /// How many files and folders could not be searched.
    pub unreadable: u32,
}

/// A line that holds a text.
#[derive(Clone, Debug, Serialize, Deserialize, TS)]
pub struct TextHit {
    pub path: HostPath,
    /// Both count from 0, and the column is in UTF-16 units.
    pub line: u32,
    pub column: u32,
    pub snippet: Snippet,
}

/// A match, with a little of what is around it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, TS)]
pub struct Snippet {
    pub before: String,
    pub matched: String,
    pub after: String,
}

impl Snippet {
    const BYTES_BEFORE: usize = 24;
    const BYTES_AFTER: usize = 160;

    pub fn of(text: &str, matched: std::ops::Range<usize>) -> Self {
        let start = text.floor_char_boundary(matched.start.saturating_sub(Self::BYTES_BEFORE));
        let end = text.ceil_char_boundary(matched.end + Self::BYTES_AFTER);
        let ellipsis = if text[..start].trim().is_empty() { "" } else { "…" };
        Self {
            before: format!("{ellipsis}{}", text[start..matched.start].trim_start()),
            after: text[matched.end..end].trim_end().into(),
            matched: text[matched].into(),
        }
    }
}
