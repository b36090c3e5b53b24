//! What clients ask of `diff`, `undo` and `redo`, and what they are told.

use mework_shared::{
    HostPath,
    wire::{ChangeSet, CheckpointId},
};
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
#[derive(Clone, Debug, Serialize, Deserialize, TS)]
pub struct TurnChanges {
    /// Counted from 1, among all of the conversation's turns.
    pub turn: u32,
    /// The start of the message that it answered.
    pub message: String,
    pub machines: Vec<MachineChanges>,
    /// All that it changed has been put back.
    pub is_undone: bool,
    pub checkpoint: CheckpointId,
    /// Entries from this id on are the turn's, or later.
    pub first_entry: u32,
    /// Nothing of it was kept, and the user has agreed to undo the turns before it.
    #[serde(default)]
    pub is_passed_over: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, TS)]
pub struct MachineChanges {
    pub machine: String,
    /// How many files. `None` until the host has been told that the turn is over.
    pub files: Option<usize>,
    /// What could not be kept, and why.
    pub gaps: Vec<String>,
    /// How many of the files have been put back.
    #[serde(default)]
    pub undone: usize,
    /// How many can't be, and the user has agreed to go on without them.
    #[serde(default)]
    pub lost: usize,
    /// One of the conversation's workspaces on that machine.
    pub workspace: usize,
}

impl MachineChanges {
    pub fn new(machine: String, workspace: usize) -> Self {
        Self { machine, files: None, gaps: Vec::new(), undone: 0, lost: 0, workspace }
    }
}

impl TurnChanges {
    /// It has been undone as far as it can be.
    pub fn is_spent(&self) -> bool {
        let settled = self.settled();
        self.is_undone || self.is_passed_over || (self.is_sealed() && settled > 0 && settled >= self.files())
    }

    /// How many of its files have been put back, or given up.
    pub fn settled(&self) -> usize {
        self.machines.iter().map(|machine| machine.undone + machine.lost).sum()
    }

    pub fn is_sealed(&self) -> bool {
        self.machines.iter().all(|machine| machine.files.is_some())
    }

    pub fn files(&self) -> usize {
        self.machines.iter().filter_map(|machine| machine.files).sum()
    }
}
