//! A folder on a machine.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use mework_shared::HostPath;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::{address::Machine, words::WrongCall, worktree::Worktree};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct Workspace {
    /// As shown: `SSH: devbox`.
    pub machine: String,
    pub host: Machine,
    pub ssh_config: Option<PathBuf>,
    pub key: String,
    /// The real path.
    pub path: HostPath,
    /// Where the next command starts.
    pub current_folder: HostPath,
    pub in_git: bool,
    pub system: String,
    pub home: HostPath,
    pub shells: Vec<String>,
    /// It is the conversation's own, not its project's.
    pub is_added: bool,
    /// For a worktree, the workspace that it was made of.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub worktree_of: Option<HostPath>,
    /// If that is the conversation's own, and not a workflow step's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub worktree: Option<Box<Worktree>>,
}

/// The same for as long as the folder is, whatever its position in a conversation, and whichever alias reached it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct WorkspaceId {
    machine_key: String,
    path: HostPath,
}

impl Workspace {
    pub fn id(&self) -> WorkspaceId {
        WorkspaceId { machine_key: self.key.clone(), path: self.path.clone() }
    }

    /// The folder whose `.mework` and allowances count here.
    pub fn original(&self) -> &HostPath {
        self.worktree_of.as_ref().unwrap_or(&self.path)
    }

    /// `path` is this workspace's own folder in it.
    pub fn in_worktree(self, worktree: Worktree, path: HostPath) -> Self {
        let worktree_of = Some(worktree.original.clone());
        Self { current_folder: path.clone(), path, worktree_of, worktree: Some(worktree.into()), ..self }
    }

    pub fn out_of_its_worktree(self) -> Self {
        let path = self.original().clone();
        Self { current_folder: path.clone(), path, worktree_of: None, worktree: None, ..self }
    }

    pub fn is_a_steps_worktree(&self) -> bool {
        self.worktree_of.is_some() && self.worktree.is_none()
    }

    pub fn is_same(&self, other: &Self) -> bool {
        self.id() == other.id()
    }
}
const MAX_WORKSPACES: usize = 32;

pub fn check_count(workspaces: usize) -> Result<()> {
    ensure!(workspaces <= MAX_WORKSPACES, WrongCall(format!("a conversation has at most {MAX_WORKSPACES} workspaces")));
    Ok(())
}
