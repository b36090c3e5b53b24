//! Where levels are.

use anyhow::Result;
use futures_util::future::join_all;
use mework_config::context::Context;
use mework_formats::Problem;
use mework_hosts::{
    Host,
    calls::{self, HostCall},
};
use mework_machines::Machines;
use mework_protocol::{
    address::{Address, Machine},
    machines::MachineRef,
    settings::GLOBAL,
    workspace::Workspace,
};
use mework_shared::{
    HostPath,
    wire::{Scan, Scanned, TextFile},
};
use mework_store::panel::level_id;

use crate::layout::{self, Layout};

pub const MAX_JSON_BYTES: usize = 1024 * 1024;

#[derive(Clone)]
pub struct Level {
    /// Empty for a folder that has never been reached.
    pub id: String,
    pub machine: String,
    /// The workspace, or the Mework home.
    pub root: HostPath,
    /// Where its hooks and servers run: `root`, or the conversation's worktree of that.
    pub work_folder: HostPath,
    /// Which of the conversation's workspaces. `None` for the global level.
    pub workspace: Option<usize>,
    pub at: MachineRef,
    /// Or why it can't be reached.
    pub host: Result<Host, String>,
}

impl Level {
    pub fn of(at: usize, workspace: &Workspace, host: Result<Host, String>) -> Self {
        let (Workspace { machine, key, .. }, path) = (workspace, workspace.original());
        Self {
            id: level_id(key, path),
            machine: machine.clone(),
            root: path.clone(),
            work_folder: if workspace.worktree.is_some() { workspace.path.clone() } else { path.clone() },
            workspace: Some(at),
            at: MachineRef { host: workspace.host.clone(), ssh_config: workspace.ssh_config.clone() },
            host,
        }
    }

    pub fn is_local(&self) -> bool {
        self.at.host == Machine::Local
    }

    pub fn folder(&self) -> HostPath {
        if self.workspace.is_some() { self.root.join(".mework") } else { self.root.clone() }
    }

    pub(crate) fn layout(&self) -> &'static Layout {
        if self.workspace.is_some() { &layout::WORKSPACE } else { &layout::HOME }
    }

    /// As it is listed.
    pub fn relative<'a>(&self, path: &'a HostPath) -> &'a str {
        path.below(&self.root).unwrap_or(path.as_str())
    }

    /// What `mework catalog` needs in order to find it.
    pub fn flag(&self) -> String {
        let address = Address { machine: self.at.host.clone(), path: self.root.clone() }.to_string();
        self.workspace.map(|_| format!(" -w {}", shlex::try_quote(&address).unwrap_or_default())).unwrap_or_default()
    }

    /// `SSH: devbox: /src/.mework/mcp.json, line 3: …`
    pub fn parse<T>(&self, file: &TextFile, parse: impl FnOnce(&str) -> Result<T, Problem>) -> Result<T, String> {
        let text = file.text.as_ref().map_err(|why| format!("{}: {}: {why}", self.machine, file.path))?;
        parse(text).map_err(|problem| self.locate(&file.path, &problem))
    }

    pub fn locate(&self, path: &HostPath, problem: &Problem) -> String {
        format!("{}: {path}, {problem}", self.machine)
    }

    pub fn host(&self) -> Result<&Host> {
        self.host.as_ref().map_err(|why| anyhow::anyhow!("{why}"))
    }

    pub async fn work<A>(&self, call: HostCall<A>) -> Result<A> {
        Ok(self.host()?.work(call).await?)
    }

    pub async fn scan(&self, scan: Scan) -> Result<Scanned> {
        Ok(*self.work(calls::scan(scan)).await?)
    }
}

pub async fn global_level(machines: &Machines, context: &Context) -> Level {
    let host = machines.hosts.find(&Machine::Local, &context.caller).await.map_err(|error| error.to_string());
    let root = context.global_folder().to_string_lossy().into();
    let at = MachineRef { host: Machine::Local, ssh_config: None };
    Level {
        id: GLOBAL.into(),
        machine: "Local".into(),
        work_folder: HostPath::clone(&root),
        root,
        workspace: None,
        at,
        host,
    }
}

pub async fn levels_of(machines: &Machines, context: &Context, workspaces: &[Workspace]) -> Vec<Level> {
    let open = workspaces.iter().enumerate().map(async |(at, workspace)| {
        Level::of(at, workspace, machines.reach(context, workspace).await.map_err(|error| format!("{error:#}")))
    });
    [vec![global_level(machines, context).await], join_all(open).await].concat()
}
