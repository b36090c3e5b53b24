//! What a person does to a host's files and repositories, as opposed to a model. No approval or bound applies.

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::{HostPath, Id};

/// Of a file that is uploaded or downloaded in one message.
pub const MAX_CARRIED_BYTES: usize = 32 * 1024 * 1024;

/// None of these replaces or destroys a file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum UserWork {
    /// With the folders above it.
    MakeFolder(HostPath),
    Create {
        path: HostPath,
        bytes: Bytes,
        /// A file that is there is set aside under this workspace, and leaves the new one its mode.
        replace_in: Option<HostPath>,
    },
    Move {
        from: HostPath,
        to: HostPath,
    },
    /// The paths are relative to both folders. One that exists in `to` is left as it is.
    Copy {
        from: HostPath,
        to: HostPath,
        paths: Vec<String>,
    },
    /// Moves its paths into the agent's own folder, where they stay for as long as undo's copies do.
    SetAside(SetAside),
    /// What is in the way is set aside in turn. It is listed unless it is one of `in_git`.
    BringBack {
        id: Id,
        in_git: Vec<HostPath>,
    },
    /// What was set aside in a worktree's workspace will be listed in the project's, and come back there.
    Relist {
        from: HostPath,
        to: HostPath,
    },
    /// Answered by [`GitRan`].
    Git(GitRun),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GitRun {
    pub folder: HostPath,
    pub arguments: Vec<String>,
    pub input: Bytes,
    /// The repository's hooks must not see these.
    pub hidden_variables: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GitRan {
    pub code: i32,
    pub output: Bytes,
    /// The end of its stderr.
    pub complaint: String,
}

/// Files that were taken out of a folder together. Hosts store this, as JSON.
#[derive(Clone, Debug, Serialize, Deserialize, TS)]
pub struct SetAside {
    pub id: Id,
    /// The workspace under which it is listed.
    pub folder: HostPath,
    pub why: WhySetAside,
    /// One that did not exist is taken away again when the others are brought back.
    pub paths: Vec<HostPath>,
    /// Since 1970.
    pub seconds: u64,
    /// What Git had staged for them, as `update-index -z --index-info` reads it.
    pub staged: String,
}

impl SetAside {
    /// The host gives it its time.
    pub fn new(folder: HostPath, why: WhySetAside, paths: Vec<HostPath>) -> Self {
        Self { id: Id::random(), folder, why, paths, seconds: 0, staged: String::new() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum WhySetAside {
    Deleted,
    Discarded,
    Replaced,
    /// The checkout of a worktree that was finished.
    Worktree,
}
