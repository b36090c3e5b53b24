use std::{fmt, time::Duration};

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::{HostPath, Id};

pub const UNDO_IS_KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 60 * 60);

crate::id_type! {
    /// Names what a host keeps in order to take one turn's changes back.
    CheckpointId
}

crate::id_type! {
    /// Names one undo or redo, and what a host keeps of the files that it replaced.
    RestoreId
}

/// Rides along with anything that may change files, so that keeping the old versions costs no round trip.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Checkpoint {
    pub id: CheckpointId,
    /// A subagent has its parent's.
    pub conversation: Id,
    /// The Mework home that the copies are kept for.
    pub owner: Id,
    /// The conversation's workspaces on this machine.
    pub roots: Vec<HostPath>,
    /// Never copied, even if it is inside one of them.
    pub forbidden: Option<HostPath>,
}

/// Repeating any of these does no harm.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum UndoWork {
    /// Brings the turn's record up to date. Answered by [`ChangeSet`], without diffs.
    Seal {
        checkpoint: CheckpointId,
        /// What its commands change from now on is no longer the turn's.
        is_over: bool,
    },
    /// Answered by [`ChangeSet`].
    Diff { turns: Vec<CheckpointId>, paths: Vec<HostPath> },
    /// Answered by the [`Doubt`]s that a restore would have.
    Preview(Selection),
    /// Puts files back, and keeps what it replaces. Answered by [`Restored`].
    Restore {
        id: RestoreId,
        owner: Id,
        selection: Selection,
        /// A path with a doubt is left alone, unless it is one of these.
        agreed: Vec<HostPath>,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Selection {
    pub subject: Subject,
    /// Only these files and folders. Empty means all.
    pub paths: Vec<HostPath>,
    /// They stay. If they have destroyed an original, the subject's copy of it may be the only one.
    pub later_turns: Vec<CheckpointId>,
}

/// Whose changes are taken back.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Subject {
    /// Oldest first.
    Turns(Vec<CheckpointId>),
    /// That is a redo.
    Undo(RestoreId),
}

/// Why a path is not restored without the user's word.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Doubt {
    pub path: HostPath,
    pub reason: Reason,
}

/// Hosts store these, so a new one goes at the end.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Reason {
    ChangedSince,
    OtherWriter,
    Unattended,
    FromElsewhere,
    Unseen,
    Lost,
    MayHoldLost,
    CantKeep,
    HeadMoved { from: String, to: String },
    StashGone,
}

impl Reason {
    /// Whether what is at the path may be more than a model's work, and exist nowhere else.
    pub fn may_be_only_copy(&self) -> bool {
        !matches!(self, Self::Lost | Self::CantKeep | Self::HeadMoved { .. })
    }
}

/// Follows a path in a sentence.
impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::ChangedSince => "was changed since",
            Self::OtherWriter => "changed while another command ran there too, so it may be someone else's work",
            Self::Unattended => "changed while no command was being waited for, so it may be someone else's work",
            Self::FromElsewhere => "is older than the command that brought it here, so it may be the only copy",
            Self::Unseen => "is a new ignored folder, so it may hold files from elsewhere",
            Self::Lost => "can't be put back, since it has no copy (large files and ignored folders never have one)",
            Self::MayHoldLost => "may hold what is left of a file that can't be put back",
            Self::CantKeep => "can't be kept for lack of room or access, so going on destroys it for good",
            Self::StashGone => "has had a Git stash popped or dropped, so its files may be the only copy of that work",
            Self::HeadMoved { from, to } => {
                return write!(f, "has had its Git HEAD moved from {from} to {to}, where it will stay");
            }
        })
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Restored {
    pub changes: ChangeSet,
    /// Where each turn that it bears on now stands.
    pub turns: Vec<(CheckpointId, Progress)>,
    /// Nothing of the subject is left to take back.
    pub is_finished: bool,
}

/// Counts of files.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Progress {
    pub files: usize,
    pub undone: usize,
    /// The user has agreed that these can't come back.
    pub lost: usize,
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
    #[serde(default)]
    pub is_undone: bool,
}

impl FileChange {
    pub fn new(path: HostPath, status: FileStatus) -> Self {
        Self { path, status, diff: None, changed_since: false, is_undone: false }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "lowercase")]
pub enum FileStatus {
    Created,
    Changed,
    Deleted,
}
