//! What the levels hold, as it is listed.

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
    /// A server that its own file turns off.
    Disabled,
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
    /// All else that the level has.
    #[serde(default)]
    pub others: Vec<Other>,
}

/// Something of a level that is not selected one by one: it is used as it is, or left out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct Other {
    pub kind: OtherKind,
    pub name: String,
    pub path: HostPath,
    pub state: OtherState,
    /// What it does, or why it is left out.
    pub detail: String,
    /// What it has that Mework does not act on.
    pub notes: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum OtherKind {
    Instructions,
    Agent,
    Rule,
    /// A skill, a server or a hook that another has taken the place of.
    Entry,
    /// Of a file of settings.
    Key,
    File,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum OtherState {
    Used,
    /// An allow rule that the user has not accepted.
    NotAccepted,
    LeftOut,
}

impl CatalogEntry {
    /// As a user names it.
    pub fn reference(&self) -> String {
        reference(self.kind, &self.name, self.is_command)
    }
}

pub fn reference(kind: Kind, name: &str, is_command: bool) -> String {
    if is_command { format!("command:{name}") } else { format!("{kind}:{name}") }
}

impl Other {
    pub fn new(kind: OtherKind, name: impl Into<String>, path: &HostPath, state: OtherState, detail: &str) -> Self {
        Self { kind, name: name.into(), path: path.clone(), state, detail: detail.into(), notes: Vec::new() }
    }

    pub fn left_out(kind: OtherKind, name: impl Into<String>, path: &HostPath, why: &str) -> Self {
        Self::new(kind, name, path, OtherState::LeftOut, why)
    }
}

/// `/skill:plan` reaches a skill or a command whose name a client has taken.
pub const SKILL_PREFIX: &str = "skill:";

/// What a message can start with, after a slash.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct SlashCommand {
    pub name: String,
    pub about: String,
    /// What to type after it.
    pub hint: Option<String>,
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
    /// It is a skill of one file, from a folder of commands.
    #[serde(default)]
    pub is_command: bool,
    /// What it has that Mework does not act on.
    #[serde(default)]
    pub notes: Vec<String>,
    /// These two are a conversation's or a preset's. Among folders alone, an entry is selected if new conversations get it.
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
    /// Skills, commands, servers and hooks.
    pub items: Vec<ImportItem>,
    /// Instructions, agents and rules.
    #[serde(default)]
    pub files: Vec<ImportFile>,
    /// What is not copied, and why.
    #[serde(default)]
    pub left: Vec<Other>,
    pub problems: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, TS)]
pub struct ImportItem {
    pub kind: Kind,
    pub name: String,
    pub from: HostPath,
    /// Otherwise the level has it already.
    pub is_new: bool,
    #[serde(default)]
    pub is_command: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, TS)]
pub struct ImportFile {
    pub kind: OtherKind,
    pub name: String,
    pub from: HostPath,
    pub is_new: bool,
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
