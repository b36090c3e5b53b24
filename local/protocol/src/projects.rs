//! Projects, and every conversation at a glance.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::{
    ids::{ConversationId, PhasedTaskId, ProjectId},
    machines::LinkState,
    settings::Settings,
    workspace::Workspace,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct Project {
    pub id: ProjectId,
    pub name: String,
    pub workspaces: Vec<Workspace>,
    pub default_preset: Option<String>,
    /// Those with which a message was last sent here.
    pub last_settings: Option<Settings>,
    /// Only phased tasks have worked in it.
    #[serde(default)]
    pub is_only_a_workers: bool,
}

/// Which settings a brand-new draft gets.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum DraftFrom {
    /// New task.
    #[default]
    BuiltIn,
    /// The + on a project's row: its default preset, or else the settings last used in it.
    Project,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct Directory {
    pub projects: Vec<Project>,
    /// The latest first. The draft is among them.
    pub conversations: Vec<Listed>,
    /// By a workspace's `key`. A machine that is not here has not been dialled.
    pub links: BTreeMap<String, LinkState>,
    /// The work that their controllers have is shown as it was last seen.
    #[serde(default)]
    pub hosts_out_of_reach: Vec<crate::address::Machine>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct Listed {
    pub id: ConversationId,
    pub project: ProjectId,
    pub title: String,
    pub is_draft: bool,
    #[ts(type = "string")]
    pub updated: Timestamp,
    pub activity: ListedActivity,
    /// The phased task that it is a part of.
    pub task: Option<PhasedTaskId>,
    /// The host whose controller has it. `None` for the controller that was asked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    pub on: Option<crate::address::Machine>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
#[ts(rename = "Activity")]
pub enum ListedActivity {
    Idle,
    Running,
    /// For the user to answer a card.
    Waiting,
}
