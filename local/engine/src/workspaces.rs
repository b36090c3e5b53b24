//! Folders on machines, and adding them to a conversation.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use mework_hosts::{Address, Host, Machine, calls};
use mework_shared::HostPath;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::{Context, Engine, WrongCall};

const MAX_WORKSPACES: usize = 32;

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
    /// For a worktree that a workflow made, the workspace that it was made of.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub worktree_of: Option<HostPath>,
}

/// The same for as long as the folder is, whatever its position in a conversation, and whichever alias reached it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct WorkspaceId {
    machine_key: String,
    path: HostPath,
}

impl Workspace {
    pub(crate) fn id(&self) -> WorkspaceId {
        WorkspaceId { machine_key: self.key.clone(), path: self.path.clone() }
    }

    /// The folder whose `.mework` and allowances count here.
    pub(crate) fn original(&self) -> &HostPath {
        self.worktree_of.as_ref().unwrap_or(&self.path)
    }

    pub(crate) fn is_same(&self, other: &Self) -> bool {
        self.id() == other.id()
    }
}

impl Engine {
    /// A folder that is named twice counts once.
    pub(crate) async fn open_workspaces(&self, context: &Context, addresses: &[String]) -> Result<Vec<Workspace>> {
        check_count(addresses.len())?;
        let mut workspaces: Vec<Workspace> = Vec::new();
        for address in addresses {
            let workspace = self.open_workspace(context, context.address(address)?).await?;
            if !workspaces.iter().any(|known| known.is_same(&workspace)) {
                workspaces.push(workspace);
            }
        }
        Ok(workspaces)
    }

    pub(crate) async fn open_workspace(&self, context: &Context, address: Address) -> Result<Workspace> {
        let host = self.connect(context, &address.machine).await?;
        let folder = host.work(calls::open_folder(address.path)).await?;
        let platform = host.connect().await?;
        Ok(Workspace {
            machine: host.label().into(),
            host: address.machine,
            ssh_config: context.caller.ssh_config.clone(),
            key: host.key().into(),
            current_folder: folder.path.clone(),
            path: folder.path,
            in_git: folder.in_git,
            system: format!("{} {}", platform.os, platform.arch),
            home: platform.home,
            shells: platform.shells.into_iter().map(|shell| shell.name).collect(),
            is_added: false,
            worktree_of: None,
        })
    }

    /// A handle whose link is up.
    pub(crate) async fn reach(&self, context: &Context, workspace: &Workspace) -> Result<Host> {
        Ok(self.hosts.connect(&workspace.host, &context.caller_or(workspace.ssh_config.as_ref())).await?)
    }
}

pub fn check_count(workspaces: usize) -> Result<()> {
    ensure!(workspaces <= MAX_WORKSPACES, WrongCall(format!("a conversation has at most {MAX_WORKSPACES} workspaces")));
    Ok(())
}
