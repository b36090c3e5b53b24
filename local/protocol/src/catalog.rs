//! Skills, MCP servers, hooks and tool descriptions, as they are listed.

use mework_shared::HostPath;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use ts_rs::TS;

use crate::{
    machines::MachineRef,
    settings::{Key, Kind, Mark},
    workspace::Workspace,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Available,
    /// It is there, but can't be used.
    Unavailable,
    /// A hook for an event that Mework doesn't have.
    Unsupported,
    /// It is selected, and gone from disk.
    Dangling,
    /// It is selected, and its machine can't be read.
    Unreachable,
}

/// Whose catalog: a conversation's, a preset's, or that of some folders.
#[derive(Clone, Debug, Default, Serialize, Deserialize, TS)]
#[serde(default)]
pub struct Among {
    pub conversation: Option<String>,
    pub workspaces: Vec<String>,
    /// What this preset can select from: the workspaces of every project.
    pub preset: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct Section {
    pub machine: String,
    /// The workspace, or the Mework home.
    pub path: HostPath,
    /// The workspace's number. `None` for the global section.
    pub workspace: Option<usize>,
    /// Why the machine, or some of its files, can't be read.
    pub error: Option<String>,
    pub entries: Vec<CatalogEntry>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct CatalogEntry {
    pub id: String,
    pub kind: Kind,
    /// The key and the value that select it.
    pub setting: (Key, String),
    pub name: String,
    pub status: Status,
    pub cause: Option<String>,
    pub label: String,
    pub detail: String,
    pub path: Option<HostPath>,
    /// These two are a conversation's or a preset's.
    pub selected: bool,
    pub lock: Option<Mark>,
}

#[derive(Clone, Debug, Serialize, Deserialize, TS)]
pub struct LevelFolder {
    pub machine: String,
    #[serde(flatten)]
    pub at: MachineRef,
    pub path: HostPath,
}

#[derive(Clone, Debug, Serialize, Deserialize, TS)]
pub struct Import {
    pub machine: String,
    pub folder: HostPath,
    pub items: Vec<ImportItem>,
    pub problems: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, TS)]
pub struct ImportItem {
    pub kind: Kind,
    pub name: String,
    pub from: HostPath,
    /// Otherwise the level has it already.
    pub is_new: bool,
    #[serde(skip)]
    pub key: String,
}

/// What a connection test finds.
#[derive(Clone, Debug, Default, Serialize, Deserialize, TS)]
pub struct Report {
    pub name: String,
    pub version: String,
    pub tools: Vec<String>,
    pub prompts: Vec<String>,
    pub resources: Vec<String>,
    /// The end of it.
    pub stderr: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, TS)]
pub struct Offer {
    pub workspaces: Vec<Workspace>,
    /// For the other agent's model.
    pub instructions: String,
    pub tools: Vec<OfferedTool>,
}

#[derive(Clone, Debug, Serialize, Deserialize, TS)]
pub struct OfferedTool {
    pub name: String,
    pub description: String,
    #[ts(type = "unknown")]
    pub parameters: Value,
    pub is_read_only: bool,
    pub is_shell: bool,
}
