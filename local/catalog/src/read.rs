//! Reads a level in one round trip.

use std::collections::BTreeSet;

use anyhow::Result;
use futures_util::future::join_all;
use mework_config::context::Context;
use mework_formats::mcp::Transport;
use mework_hosts::calls;
use mework_protocol::{
    catalog::Status,
    settings::{Kind, Panel, parts_of},
};
use mework_shared::wire::{InstructionsOf, Scan, Scanned, TextFile};
use mework_store::panel::level_id;

use crate::{
    entries::{self, Found, Thing},
    level::{Level, MAX_JSON_BYTES},
};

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

impl Wanted {
    pub fn everything() -> Self {
        Self { everything: true, ..Self::default() }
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
    let inside = |name: &str| if level.workspace.is_some() { format!(".mework/{name}") } else { name.into() };
    let own = wanted.skills.iter().map(|key| parts_of(key)).filter(|(_, id)| *id == level.id);
    let has_descriptions =
        wanted.everything || wanted.descriptions.as_ref().is_some_and(|key| parts_of(key).1 == level.id);
    let scan = Scan {
        root: level.root.clone(),
        skills: inside("skills"),
        whole_skills: own.map(|(name, _)| name.into()).collect(),
        lists_skills: wanted.everything,
        files: ["mcp.json", "hooks.json"].map(|name| (inside(name), MAX_JSON_BYTES)).into(),
        memory_index: wanted.for_a_turn.then(|| inside("memory/MEMORY.md")),
        descriptions: has_descriptions.then(|| inside("tool-descriptions")),
        instructions: wanted
            .for_a_turn
            .then_some(level.workspace.map_or(InstructionsOf::Home, |_| InstructionsOf::Workspace)),
    };
    let is_empty =
        level.workspace.is_none() && !GLOBAL_PARTS.iter().any(|part| context.home.path().join(part).exists());
    let scanned = if is_empty { Ok(Scanned { root: scan.root, ..Scanned::default() }) } else { level.scan(scan).await };
    match (scanned, &level.host) {
        (Ok(mut scanned), host) => {
            if let Some(host) = host.as_ref().ok().filter(|_| level.id.is_empty()) {
                level.id = level_id(host.key(), &scanned.root);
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
