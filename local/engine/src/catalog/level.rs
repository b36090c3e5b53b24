//! Where levels are, and reading one in a round trip.

use std::{collections::BTreeSet, sync::Arc};

use anyhow::Result;
use futures_util::future::join_all;
use mework_hosts::{
    Host,
    calls::{self, HostCall},
};
use mework_protocol::{
    address::Machine,
    catalog::{Among, Status},
    machines::MachineRef,
    settings::{GLOBAL, Kind, parts_of},
    workspace::Workspace,
};
use mework_shared::{
    HostPath,
    wire::{InstructionsOf, Scan, Scanned, TextFile},
};

use super::{Found, entries};
use crate::{context::Context, conversation::Conversation, engine::Engine};

pub const MAX_JSON_BYTES: usize = 1024 * 1024;
/// If the home has none of these, no agent is started here to read it.
const GLOBAL_PARTS: [&str; 10] = [
    "skills",
    "mcp.json",
    "hooks.json",
    "tool-descriptions",
    "memory",
    "MEWORK.md",
    "MEWORK.local.md",
    "AGENTS.md",
    "CLAUDE.md",
    "CLAUDE.local.md",
];

#[derive(Clone)]
pub struct Level {
    /// Empty for a folder that has never been reached.
    pub id: String,
    pub machine: String,
    /// The workspace, or the Mework home.
    pub root: HostPath,
    /// Which of the conversation's workspaces. `None` for the global level.
    pub workspace: Option<usize>,
    pub at: MachineRef,
    /// Or why it can't be reached.
    pub host: Result<Host, String>,
}

/// What to read besides the two JSON files.
#[derive(Default)]
pub struct Wanted {
    /// List every skill and tool-description file.
    pub everything: bool,
    /// The keys of the skills whose bodies are needed.
    pub skills: BTreeSet<String>,
    pub descriptions: Option<String>,
    /// Instructions and the memory index too.
    pub for_a_turn: bool,
}

pub struct Read {
    pub level: Level,
    /// `None` if it can't be read at all.
    pub scanned: Option<Scanned>,
    pub entries: Vec<Found>,
    /// With the kind of entry that each hides, if any.
    pub problems: Vec<(Option<Kind>, String)>,
}

/// The same for every alias of a machine, and every way to write the path.
pub fn level_id(machine_key: &str, root: &HostPath) -> String {
    mework_formats::digest(&format!("{machine_key} {root}"))[..8].into()
}

impl Level {
    pub fn of(at: usize, workspace: &Workspace, host: Result<Host, String>) -> Self {
        let (Workspace { machine, key, .. }, path) = (workspace, workspace.original());
        Self {
            id: level_id(key, path),
            machine: machine.clone(),
            root: path.clone(),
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

    pub fn host(&self) -> Result<&Host> {
        self.host.as_ref().map_err(|why| anyhow::anyhow!("{why}"))
    }

    pub async fn work<A>(&self, call: HostCall<A>) -> Result<A> {
        Ok(self.host()?.work(call).await?)
    }

    pub async fn scan(&self, scan: Scan) -> Result<Scanned> {
        Ok(*self.work(calls::scan(scan)).await?)
    }

    async fn read(mut self, context: &Context, wanted: &Wanted) -> Read {
        let inside = |name: &str| if self.workspace.is_some() { format!(".mework/{name}") } else { name.into() };
        let own = wanted.skills.iter().map(|key| parts_of(key)).filter(|(_, level)| *level == self.id);
        let has_descriptions =
            wanted.everything || wanted.descriptions.as_ref().is_some_and(|key| parts_of(key).1 == self.id);
        let scan = Scan {
            root: self.root.clone(),
            skills: inside("skills"),
            whole_skills: own.map(|(name, _)| name.into()).collect(),
            lists_skills: wanted.everything,
            files: ["mcp.json", "hooks.json"].map(|name| (inside(name), MAX_JSON_BYTES)).into(),
            memory_index: wanted.for_a_turn.then(|| inside("memory/MEMORY.md")),
            descriptions: has_descriptions.then(|| inside("tool-descriptions")),
            instructions: wanted
                .for_a_turn
                .then_some(self.workspace.map_or(InstructionsOf::Home, |_| InstructionsOf::Workspace)),
        };
        let is_empty =
            self.workspace.is_none() && !GLOBAL_PARTS.iter().any(|part| context.home.path().join(part).exists());
        let scanned =
            if is_empty { Ok(Scanned { root: scan.root, ..Scanned::default() }) } else { self.scan(scan).await };
        match (scanned, &self.host) {
            (Ok(scanned), host) => {
                if let Some(host) = host.as_ref().ok().filter(|_| self.id.is_empty()) {
                    self.id = level_id(host.key(), &scanned.root);
                }
                self.root = scanned.root.clone();
                entries::of(self, scanned, context)
            }
            (Err(error), _) => {
                Read { level: self, scanned: None, entries: Vec::new(), problems: vec![(None, format!("{error:#}"))] }
            }
        }
    }
}

impl Read {
    /// `mcp.json` or `hooks.json`.
    pub fn file(&self, kind: Kind) -> Option<&TextFile> {
        self.scanned.as_ref()?.files.get(usize::from(kind == Kind::Hook))?.as_ref()
    }

    /// A selected entry of this level, or why it can't be used.
    pub fn usable(&self, kind: Kind, key: &str) -> Result<&Found, (Status, String)> {
        let hiding = self.problems.iter().find(|(hidden, _)| self.scanned.is_none() || *hidden == Some(kind));
        match (self.entries.iter().find(|found| found.kind == kind && found.key == key), hiding) {
            (Some(Found { thing: Err(why), .. }), _) => Err((Status::Unavailable, why.clone())),
            (Some(found), _) => Ok(found),
            (None, Some((_, why))) if self.scanned.is_none() => Err((Status::Unreachable, why.clone())),
            (None, Some((_, why))) => Err((Status::Unavailable, why.clone())),
            (None, None) => {
                Err((Status::Dangling, format!("{}: it is gone from {}", self.level.machine, self.level.folder())))
            }
        }
    }
}

impl Engine {
    pub(crate) async fn global_level(&self, context: &Context) -> Level {
        let host = self.hosts.find(&Machine::Local, &context.caller).await.map_err(|error| error.to_string());
        let root = self.home.path().to_string_lossy().into();
        let at = MachineRef { host: Machine::Local, ssh_config: None };
        Level { id: GLOBAL.into(), machine: "Local".into(), root, workspace: None, at, host }
    }

    /// The global level first. A machine that can't be reached says so in its own.
    pub(crate) async fn levels(
        &self,
        context: &Context,
        among: &Among,
    ) -> Result<(Vec<Level>, Option<Arc<Conversation>>)> {
        if let Some(id) = &among.conversation {
            let conversation = self.conversation(id)?;
            return Ok((self.levels_of(context, &conversation.record().workspaces).await, Some(conversation)));
        }
        if among.preset.is_some() {
            // Opening a preset must not ask for a login to every machine that was ever used.
            let context = Context { caller: context.caller.unattended(), ..context.clone() };
            return Ok((self.levels_of(&context, &self.every_workspace()?).await, None));
        }
        let addresses = among.workspaces.iter().map(|text| context.address(text)).collect::<Result<Vec<_>>>()?;
        let open = addresses.into_iter().enumerate().map(async |(at, address)| Level {
            host: self.connect(context, &address.machine).await.map_err(|error| format!("{error:#}")),
            id: String::new(),
            machine: mework_hosts::label(&address.machine, &context.caller),
            at: MachineRef { host: address.machine, ssh_config: context.caller.ssh_config.clone() },
            root: address.path,
            workspace: Some(at),
        });
        Ok(([vec![self.global_level(context).await], join_all(open).await].concat(), None))
    }

    pub(crate) async fn levels_of(&self, context: &Context, workspaces: &[Workspace]) -> Vec<Level> {
        let open = workspaces.iter().enumerate().map(async |(at, workspace)| {
            Level::of(at, workspace, self.reach(context, workspace).await.map_err(|error| format!("{error:#}")))
        });
        [vec![self.global_level(context).await], join_all(open).await].concat()
    }

    pub(crate) async fn read_levels(&self, context: &Context, levels: Vec<Level>, wanted: &Wanted) -> Vec<Read> {
        let mut reads = join_all(levels.into_iter().map(|level| level.read(context, wanted))).await;
        // With the user's home as the workspace, its `.mework` is the global level over again.
        let home = reads.iter().find(|read| read.level.workspace.is_none()).map(|read| read.level.folder());
        let is_home = |level: &Level| level.is_local() && level.workspace.is_some() && Some(level.folder()) == home;
        for read in reads.iter_mut().filter(|read| is_home(&read.level)) {
            (read.entries, read.problems) = Default::default();
            read.scanned.iter_mut().for_each(|scanned| scanned.memory_index = None);
        }
        reads
    }
}
