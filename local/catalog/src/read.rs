//! Reads a level in one round trip.

use std::collections::BTreeSet;

use anyhow::Result;
use futures_util::future::join_all;
use mework_config::context::Context;
use mework_formats::{lsp, mcp::Transport};
use mework_hosts::calls;
use mework_protocol::{
    catalog::Status,
    settings::{Kind, Panel, parts_of},
};
use mework_shared::{
    HostPath,
    wire::{InstructionsOf, Scan, Scanned, TextFile},
};
use mework_store::panel::level_id;

use crate::{
    entries::{self, Found, Thing},
    level::{Level, MAX_JSON_BYTES},
};

/// If the home has none of these, no agent is started here to read it.
const GLOBAL_PARTS: [&str; 11] = [
    "skills",
    "mcp.json",
    "hooks.json",
    "lsp.json",
    "tool-descriptions",
    "memory",
    "MEWORK.md",
    "MEWORK.local.md",
    "AGENTS.md",
    "CLAUDE.md",
    "CLAUDE.local.md",
];

const JSON_FILES: [(Kind, &str); 3] = [(Kind::Mcp, "mcp.json"), (Kind::Hook, "hooks.json"), (Kind::Lsp, "lsp.json")];

/// What to read besides the JSON files.
#[derive(Default)]
pub struct Wanted {
    /// List every skill and tool-description file.
    pub everything: bool,
    /// The keys of the skills whose bodies are needed.
    pub skills: BTreeSet<String>,
    pub descriptions: Option<String>,
    /// Instructions, the memory index, and what the machine has.
    pub for_a_turn: bool,
    pub git_summary: bool,
    pub ahead: Vec<Ahead>,
}

/// A workspace's level, read before it was known which conversation would want it.
pub struct Ahead {
    machine_key: String,
    scan: Scan,
    scanned: Scanned,
}

impl Ahead {
    /// As a first turn would read it, if nothing of this level is selected.
    pub async fn read(host: &mework_hosts::Host, root: HostPath) -> Option<Self> {
        let scan = Wanted { for_a_turn: true, git_summary: true, ..Wanted::default() }.scan(root, true, "");
        let scanned = *host.work(calls::scan(scan.clone())).await.ok()?;
        Some(Self { machine_key: host.key().into(), scan: Scan { root: scanned.root.clone(), ..scan }, scanned })
    }
}

impl Wanted {
    pub fn everything() -> Self {
        Self { everything: true, ..Self::default() }
    }

    fn scan(&self, root: HostPath, is_a_workspace: bool, level_id: &str) -> Scan {
        let inside = |name: &str| if is_a_workspace { format!(".mework/{name}") } else { name.into() };
        let own = self.skills.iter().map(|key| parts_of(key)).filter(|(_, id)| *id == level_id);
        let has_descriptions =
            self.everything || self.descriptions.as_ref().is_some_and(|key| parts_of(key).1 == level_id);
        let runs_tools = self.for_a_turn && is_a_workspace;
        Scan {
            root,
            skills: inside("skills"),
            whole_skills: own.map(|(name, _)| name.into()).collect(),
            lists_skills: self.everything,
            files: JSON_FILES.map(|(_, name)| (inside(name), MAX_JSON_BYTES)).into(),
            memory_index: self.for_a_turn.then(|| inside("memory/MEMORY.md")),
            descriptions: has_descriptions.then(|| inside("tool-descriptions")),
            instructions: self.for_a_turn.then_some(if is_a_workspace {
                InstructionsOf::Workspace
            } else {
                InstructionsOf::Home
            }),
            programs: if runs_tools { lsp::wanted_programs() } else { Vec::new() },
            wants_aliases: runs_tools,
            wants_git_summary: runs_tools && self.git_summary,
        }
    }
}

pub struct Read {
    pub level: Level,
    /// `None` if it can't be read at all.
    pub scanned: Option<Scanned>,
    pub entries: Vec<Found>,
    /// With the kind of entry that each hides, if any.
    pub problems: Vec<(Option<Kind>, String)>,
}

impl Read {
    /// The JSON file that has entries of this kind.
    pub fn file(&self, kind: Kind) -> Option<&TextFile> {
        self.scanned.as_ref()?.files.get(JSON_FILES.iter().position(|(known, _)| *known == kind)?)?.as_ref()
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

    /// A server whose `cwd` doesn't exist is unavailable. All of them are looked up at once.
    pub(super) async fn check_folders(&mut self) {
        let Ok(host) = &self.level.host else { return };
        let checks = self.entries.iter_mut().map(async |found| {
            if let Ok(Thing::Server(server)) = &found.thing
                && let Transport::Stdio { folder: Some(folder), .. } = &server.transport
                && let Err(error) = host.work(calls::open_folder(folder.into())).await
            {
                found.thing = Err(format!("{error} (its cwd, in {})", found.path));
            }
        });
        futures_util::future::join_all(checks).await;
    }

    /// Editing a hook's command makes it another entry. This finds it by the name that the selected one had.
    pub fn successor(&self, panel: &Panel, kind: Kind, key: &str) -> Option<&Found> {
        let is_gone = parts_of(key).1 == self.level.id && matches!(self.usable(kind, key), Err((Status::Dangling, _)));
        let is_it = |found: &&Found| found.kind == kind && found.name == panel.name_of(kind, key);
        self.entries
            .iter()
            .find(is_it)
            .filter(|found| kind == Kind::Hook && is_gone && !panel.hooks.contains(&found.key))
    }
}

pub async fn read_levels(context: &Context, levels: Vec<Level>, wanted: &Wanted) -> Vec<Read> {
    let mut reads = join_all(levels.into_iter().map(|level| read(level, context, wanted))).await;
    // With the user's home as the workspace, its `.mework` is the global level over again.
    let home = reads.iter().find(|read| read.level.workspace.is_none()).map(|read| read.level.folder());
    let is_home = |level: &Level| level.is_local() && level.workspace.is_some() && Some(level.folder()) == home;
    for read in reads.iter_mut().filter(|read| is_home(&read.level)) {
        (read.entries, read.problems) = Default::default();
        read.scanned.iter_mut().for_each(|scanned| scanned.memory_index = None);
    }
    reads
}

async fn read(mut level: Level, context: &Context, wanted: &Wanted) -> Read {
    let scan = wanted.scan(level.root.clone(), level.workspace.is_some(), &level.id);
    let is_this =
        |ahead: &&Ahead| ahead.scan == scan && level.host.as_ref().is_ok_and(|host| host.key() == ahead.machine_key);
    let is_empty =
        level.workspace.is_none() && !GLOBAL_PARTS.iter().any(|part| context.home.path().join(part).exists());
    let scanned = match wanted.ahead.iter().find(is_this) {
        Some(ahead) => Ok(ahead.scanned.clone()),
        None if is_empty => Ok(Scanned { root: scan.root, ..Scanned::default() }),
        None => level.scan(scan).await,
    };
    match (scanned, &level.host) {
        (Ok(mut scanned), host) => {
            if let Some(host) = host.as_ref().ok().filter(|_| level.id.is_empty()) {
                level.id = level_id(host.key(), &scanned.root);
            }
            if level.work_folder == level.root {
                level.work_folder = scanned.root.clone();
            }
            level.root = scanned.root.clone();
            let (entries, problems) = entries::of(&level, &mut scanned, context);
            Read { level, scanned: Some(scanned), entries, problems }
        }
        (Err(error), _) => {
            Read { level, scanned: None, entries: Vec::new(), problems: vec![(None, format!("{error:#}"))] }
        }
    }
}
