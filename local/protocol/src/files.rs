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
