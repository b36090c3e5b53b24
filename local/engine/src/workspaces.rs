//! Folders on machines, and adding them to a conversation.

use anyhow::{Result, ensure};
use mework_hosts::{Host, calls};
use mework_protocol::{address::Address, words::WrongCall, workspace::Workspace};
use ts_rs::TS;

use crate::{context::Context, engine::Engine};

const MAX_WORKSPACES: usize = 32;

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
