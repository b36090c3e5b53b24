//! A branch and a checkout that a conversation or a phased task has to itself.

use mework_shared::{HostPath, wire::ChangeSet};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

/// This is a storage format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct Worktree {
    pub branch: String,
    /// The top of its checkout.
    pub folder: HostPath,
    /// The project's own folder, into which it is merged.
    pub original: HostPath,
    /// The branch that was checked out there when it was made, and that branch's commit.
    pub target: Option<String>,
    pub base: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, TS)]
#[serde(default)]
pub struct NewWorktree {
    /// By default, one is made up.
    pub name: Option<String>,
    /// Patterns, as in `.gitignore`, of the ignored files to copy in. Those of `.worktreeinclude` count too.
    pub copies: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum Finish {
    Merge,
    Discard,
}

#[derive(Clone, Debug, Serialize, Deserialize, TS)]
pub struct Finishing {
    pub finish: Finish,
    /// Of the commit that takes what is not committed. By default, the title.
    pub message: Option<String>,
    /// With that of a [`WorktreeWork`], it goes ahead only if the worktree is still so.
    pub digest: Option<String>,
}

/// What a worktree holds.
#[derive(Clone, Debug, Serialize, Deserialize, TS)]
pub struct WorktreeWork {
    pub machine: String,
    #[serde(flatten)]
    pub worktree: Worktree,
    /// What a merge would go into now. `None` if HEAD is detached there.
    pub checked_out: Option<String>,
    /// Those that the original lacks.
    pub commits: u32,
    /// All that it has changed, committed or not.
    pub changes: ChangeSet,
    pub digest: String,
    /// Up to 20 of its inner repositories and ignored files, which a merge leaves out. Unchanged copies don't count.
    pub left_out: Vec<String>,
    /// Ignored files of the original that it lacks, apart from those in ignored folders.
    pub left_behind: Vec<String>,
}

impl WorktreeWork {
    pub fn is_empty(&self) -> bool {
        self.commits == 0 && self.changes.files.is_empty() && self.changes.gaps.is_empty() && self.left_out.is_empty()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, TS)]
pub struct Finished {
    pub branch: String,
    /// Its last, by which Git can still find it for some weeks.
    pub commit: String,
    /// `None` if it was discarded.
    pub merged_into: Option<String>,
    /// As in [`WorktreeWork`]. They are set aside with its checkout.
    pub left_out: Vec<String>,
    /// What could not be cleared away.
    pub warnings: Vec<String>,
}
