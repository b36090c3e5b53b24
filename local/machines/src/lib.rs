//! The machines that users reach and the folders there, apart from any conversation.

// `eprintln!` panics when the log is on a full disk.
#![deny(clippy::print_stderr)]

pub mod browse;
pub mod files;
pub mod git;
pub mod jobs;
pub mod watch;

use std::sync::Arc;

use anyhow::Result;
use mework_config::context::Context;
use mework_hosts::{
    Host, Hosts,
    calls::{self, Scoped},
};
use mework_protocol::{
    address::{Address, Machine},
    home::Home,
    machines::MachineRef,
    workspace::{Workspace, check_count},
};
use mework_shared::{
    HostPath, Id,
    wire::{Change, ChangeKind, FileStep, Place, Scope, Stamp},
};
use mework_store::Store;

pub struct Machines {
    pub home: Home,
    pub hosts: Arc<Hosts>,
    store: Arc<Store>,
}

impl Machines {
    pub fn new(home: Home, store: Arc<Store>) -> Self {
        // On a host, its agent must be beside the one that laptops install, to share jobs and undo records with that.
        let above = home.path().parent().filter(|_| home.host().is_some());
        Self { hosts: Hosts::new(above.unwrap_or(home.path()).into(), home.id()), home, store }
    }

    /// Connects, and remembers the machine as a place to look for jobs.
    pub async fn connect(&self, context: &Context, machine: &Machine) -> Result<Host> {
        let host = self.hosts.connect(machine, &context.caller).await?;
        // A full disk here must not keep anyone from a host.
        let _ = self
            .store
            .remember_machine(&MachineRef { host: machine.clone(), ssh_config: context.caller.ssh_config.clone() });
        Ok(host)
    }

    /// Refused if the file exists and is not as `seen`.
    pub async fn write_as_user(
        &self,
        host: &Host,
        is_local: bool,
        path: HostPath,
        content: String,
        seen: Option<Stamp>,
    ) -> Result<Stamp> {
        let allowed = vec![Place::Inside, Place::Protected, Place::Outside];
        let scope = Scope { allowed, ..self.scope(is_local, "~".into(), Id::random()) };
        let seen = Some(seen.into_iter().collect());
        let step = FileStep { path: path.clone(), kind: ChangeKind::Write { content } };
        let change = Change { steps: vec![step], seen, ..Change::default() };
        let ticket = host.ticket().await?;
        let written = host.work(calls::change(ticket, scope, change)).await;
        host.release(ticket.id);
        let file = match written? {
            Scoped::Done(mut changed) => changed.files.pop(),
            Scoped::NeedsApproval(_) => None,
        };
        Ok(file.ok_or_else(|| anyhow::anyhow!("{}: {path} may not be written", host.label()))?.stamp)
    }

    /// A folder that is named twice counts once.
    pub async fn open_workspaces(&self, context: &Context, addresses: &[String]) -> Result<Vec<Workspace>> {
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

    pub async fn open_workspace(&self, context: &Context, address: Address) -> Result<Workspace> {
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
            worktree: None,
        })
    }

    /// A handle whose link is up.
    pub async fn reach(&self, context: &Context, workspace: &Workspace) -> Result<Host> {
        Ok(self.hosts.connect(&workspace.host, &context.caller_or(workspace.ssh_config.as_ref())).await?)
    }

    /// A scope that allows nothing yet.
    pub fn scope(&self, is_local: bool, root: HostPath, spill: Id) -> Scope {
        let forbidden = self.forbidden_on(&Machine::Local).filter(|_| is_local || self.home.host().is_some());
        Scope {
            root,
            other_roots: Vec::new(),
            skill_roots: Vec::new(),
            spill,
            allowed: Vec::new(),
            granted: Vec::new(),
            forbidden,
            limits: Default::default(),
            is_sandboxed: false,
            allowed_globs: Vec::new(),
        }
    }

    pub fn forbidden_on(&self, machine: &Machine) -> Option<HostPath> {
        // On a host, any name may mean this machine.
        (*machine == Machine::Local || self.home.host().is_some()).then(|| self.home.data().to_string_lossy().into())
    }
}
