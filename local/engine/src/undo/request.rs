//! What clients ask of `diff`, `undo` and `redo`, and what they are told.

use mework_shared::{HostPath, wire::ChangeSet};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

#[derive(Clone, Debug, Default, Serialize, Deserialize, TS)]
#[serde(default)]
pub struct Which {
    /// By default, the latest that changed something and has not been undone.
    pub turn: Option<u32>,
    /// Every turn.
    pub all: bool,
    /// Only these files or folders: absolute, or below a workspace.
    pub paths: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, TS)]
#[serde(default)]
pub struct WhichUndo {
    /// The latest undo of this turn. By default, the latest of any.
    pub turn: Option<u32>,
    /// Only these files or folders: absolute, or below a workspace.
    pub paths: Vec<String>,
}

/// Why a host does not restore a path without the user's word.
#[derive(Clone, Debug, Serialize, Deserialize, TS)]
pub struct FileDoubt {
    pub machine: String,
    pub path: HostPath,
    /// Follows the path in a sentence.
    pub reason: String,
}

/// What to do about a path that a host has a doubt about, such as a file that someone has changed since.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum OnConflict {
    /// Ask, and restore it if the user agrees.
    #[default]
    Ask,
    Keep,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, TS)]
pub struct FileReport {
    pub turns: Vec<u32>,
    pub machines: Vec<MachineFiles>,
    /// After an undo: nothing of those turns is left.
    pub is_undone: bool,
    /// After an undo or a redo: repeating it has nothing more to put back.
    #[serde(default)]
    pub is_finished: bool,
    /// The user agreed that it replace something which could not be kept.
    #[serde(default)]
    pub has_destroyed: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, TS)]
pub struct MachineFiles {
    pub machine: String,
    #[serde(flatten)]
    pub changes: ChangeSet,
}
