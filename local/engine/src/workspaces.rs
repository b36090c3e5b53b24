//! Folders on machines, and adding them to a conversation.

use std::{path::PathBuf, sync::Arc};

use anyhow::{Result, ensure};
use jiff::Timestamp;
use mework_hosts::{Address, Host, Machine};
use mework_shared::{
    HostPath,
    wire::{Folder, Outcome, Work},
};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::{Context, Conversation, Engine, Item, WrongCall, conversation::Update, prompts, settings::lock::Lock};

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

impl Workspace {
    /// The folder whose `.mework` and allowances count here.
    pub(crate) fn original(&self) -> &HostPath {
        self.worktree_of.as_ref().unwrap_or(&self.path)
    }

    pub(crate) fn is_same(&self, other: &Self) -> bool {
        (&self.key, &self.path) == (&other.key, &other.path)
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
        let folder = open_folder(&host, address.path).await?;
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

pub async fn open_folder(host: &Host, path: HostPath) -> Result<Folder> {
    match host.work(Work::OpenFolder(path)).await? {
        Outcome::Folder(folder) => Ok(folder),
        _ => Err(host.unexpected_answer().into()),
    }
}

fn check_count(workspaces: usize) -> Result<()> {
    ensure!(workspaces <= MAX_WORKSPACES, WrongCall(format!("a conversation has at most {MAX_WORKSPACES} workspaces")));
    Ok(())
}

impl Conversation {
    /// After the first request, the model learns of them from an entry of their own, so the cache holds.
    pub(crate) fn add_workspaces(self: &Arc<Self>, mut workspaces: Vec<Workspace>) -> Result<()> {
        let mut state = self.state();
        let known = &state.record.workspaces;
        workspaces.retain(|workspace| !known.iter().any(|known| known.is_same(workspace)));
        if workspaces.is_empty() {
            return Ok(());
        }
        check_count(known.len() + workspaces.len())?;
        ensure!(state.turn.is_none(), "a workspace can't be added while a turn is running");

        let mut update = Update::of(&state);
        let added = workspaces.into_iter().map(|workspace| Workspace { is_added: true, ..workspace });
        update.record.set_workspaces(known.iter().cloned().chain(added).collect());
        let before = &state.record.settings;
        if let Some(lock) = Lock::of(state.last_request.as_ref(), &before.model, Timestamp::now()) {
            // A new machine's shell stays off if the tools are fixed.
            let locked = |key: &_| lock.mark(key, &before.panel).is_some();
            let keys: Vec<_> =
                update.record.settings.panel.differences(&before.panel).into_iter().filter(locked).collect();
            keys.iter().for_each(|key| update.record.settings.copy(key, &before.panel));
        }
        if state.last_request.is_some() {
            let text = prompts::workspaces(&state.wording, &update.record.workspaces);
            update.append(vec![Item::System { text }]);
        }
        self.commit(&mut state, update)?;
        self.announce(&mut state);
        Ok(())
    }

    /// `number` counts from 1.
    pub fn remove_workspace(&self, number: usize) -> Result<()> {
        let mut state = self.state();
        let mut workspaces = state.record.workspaces.clone();
        let is_added = workspaces.get(number.wrapping_sub(1)).is_some_and(|workspace| workspace.is_added);
        ensure!(is_added, WrongCall(format!("workspace {number} is not one that was added to this conversation")));
        let is_unused = state.record.turns == 0 && state.turn.is_none();
        ensure!(is_unused, "a workspace can be removed only before the first message, since calls go by its number");
        workspaces.remove(number - 1);
        let mut update = Update::of(&state);
        update.record.set_workspaces(workspaces);
        self.commit(&mut state, update)?;
        self.announce(&mut state);
        Ok(())
    }
}
