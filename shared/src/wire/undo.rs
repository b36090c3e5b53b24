use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::HostPath;

crate::id_type! {
    /// Names what a host keeps in order to take one turn's changes back.
    CheckpointId
}

/// Rides along with anything that may change files, so that keeping the old versions costs no round trip.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Checkpoint {
    pub id: CheckpointId,
    /// The conversation's workspaces on this machine.
    pub roots: Vec<HostPath>,
    /// Never copied, even if it is inside one of them.
    pub forbidden: Option<HostPath>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum UndoWork {
    /// Notes how the turn left the files. Answered by [`ChangeSet`], without diffs.
    Seal {
        checkpoint: CheckpointId,
        /// The turn ended a while ago, so others may have changed files too.
        is_late: bool,
    },
    /// Answered by [`ChangeSet`].
    Diff(Selection),
    /// Answered by [`ChangeSet`]: the files that [`UndoWork::Restore`] would put back.
    Preview(Selection),
    /// Puts files back, and answers with those. Repeating it does no harm.
    Restore {
        selection: Selection,
        /// Files that were changed since are left alone, except for these.
        overwrite: Vec<HostPath>,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Selection {
    /// Oldest first.
    pub checkpoints: Vec<CheckpointId>,
    /// Only these files. Empty means all.
    pub paths: Vec<HostPath>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, TS)]
pub struct ChangeSet {
    pub files: Vec<FileChange>,
    /// What was not kept, or was left alone, and why.
    pub gaps: Vec<String>,
    /// What could not be put back, and why.
    pub failures: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, TS)]
pub struct FileChange {
    pub path: HostPath,
    pub status: FileStatus,
    pub diff: Option<String>,
    /// It is no longer as the turn left it.
    pub changed_since: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "lowercase")]
pub enum FileStatus {
    Created,
    Changed,
    Deleted,
}
