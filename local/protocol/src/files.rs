//! A machine's files, as a person browses them.

use mework_models::Image;
use mework_shared::{
    HostPath,
    wire::{Digest, FolderEntries},
};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

#[derive(Clone, Debug, Serialize, Deserialize, TS)]
pub struct Folder {
    pub machine: String,
    /// What to type to open it as a workspace.
    pub address: String,
    #[serde(flatten)]
    pub entries: FolderEntries,
}

/// What a file held when it was read. Saving takes it, and refuses if the file has become another.
#[derive(Clone, Debug, Serialize, Deserialize, TS)]
pub struct FileVersion {
    pub path: HostPath,
    #[ts(type = "number[]")]
    pub digest: Digest,
}

#[derive(Clone, Debug, Serialize, Deserialize, TS)]
pub struct OpenedFile {
    pub version: FileVersion,
    #[serde(flatten)]
    pub shown: FileShown,
}

#[derive(Clone, Debug, Serialize, Deserialize, TS)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum FileShown {
    Text { text: String },
    Image { image: Image },
    Binary { bytes: usize },
}

/// What a language server says of a file, as it is on disk.
#[derive(Clone, Debug, Default, Serialize, Deserialize, TS)]
pub struct FileCheck {
    /// The one for this kind of file, if its machine has one.
    pub server: Option<String>,
    pub is_running: bool,
    pub is_indexing: bool,
    pub problems: Vec<CodeProblem>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct CodeProblem {
    pub start: Position,
    pub end: Position,
    /// Otherwise it is a warning.
    pub is_error: bool,
    pub message: String,
}

/// Both count from 0, and the column is in UTF-16 units.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, TS)]
pub struct Position {
    pub line: u32,
    pub column: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, TS)]
pub struct CodePlace {
    pub path: HostPath,
    pub position: Position,
}
