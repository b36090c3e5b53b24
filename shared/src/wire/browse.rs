//! What a person looks at on a host, as opposed to a model. No approval or bound applies.

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::Digest;
use crate::HostPath;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Browse {
    /// Answered by [`FolderEntries`].
    List(HostPath),
    /// Answered by [`WholeFile`].
    Read(HostPath),
    /// Answered by the paths below `folder` that are most like `typed`.
    Complete { folder: HostPath, typed: String },
    /// Answered by a [`super::ChangeSet`]: how a folder differs from Git's last commit.
    Uncommitted(HostPath),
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
