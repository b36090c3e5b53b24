//! A folder's repository, as a person works with it.

use mework_shared::HostPath;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, TS)]
pub struct GitStatus {
    /// `None` if HEAD is detached.
    pub branch: Option<String>,
    /// `None` before the first.
    pub commit: Option<String>,
    pub upstream: Option<String>,
    /// Commits, against the upstream as it was last fetched.
    pub ahead: u32,
    pub behind: u32,
    /// Those below the folder that are not as in the last commit.
    pub files: Vec<GitFile>,
    /// Staged files of the repository that are outside the folder. A commit takes them too.
    pub staged_elsewhere: Vec<String>,
    /// Stands for the branch and all that is staged.
    pub digest: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct GitFile {
    pub path: HostPath,
    /// Both hold for a file that was changed again after it was staged.
    pub is_staged: bool,
    pub is_unstaged: bool,
    pub has_conflict: bool,
}
