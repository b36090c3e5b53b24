//! Reads a level in one round trip.

use std::collections::BTreeSet;

use anyhow::Result;
use futures_util::future::join_all;
use mework_config::context::Context;
use mework_formats::{lsp, mcp::Transport};
use mework_hosts::calls;
use mework_protocol::{
    catalog::{Other, Status},
    settings::{Kind, Panel, parts_of},
};
use mework_shared::{
    HostPath,
    wire::{Collection, InstructionsOf, Scan, Scanned, TextFile},
};
use mework_store::panel::level_id;

use crate::{
    entries::{self, Entries, Found, Thing},
    layout::{self, Format, Holds},
    level::{Level, MAX_JSON_BYTES},
};

/// What to read besides the JSON files.
#[derive(Default)]
pub struct Wanted {
    /// List all that there is.
    pub everything: bool,
    /// The keys of the skills whose bodies are needed.
    pub skills: BTreeSet<String>,
    /// The names of the files of the agents whose bodies are needed. With any, the others are listed.
    pub agents: BTreeSet<String>,
    pub descriptions: Option<String>,
    /// Instructions, the memory index, the list of agents, and what the machine has.
    pub for_a_turn: bool,
    /// The Git summary, and the list of skills.
    pub for_a_first_turn: bool,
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
        let scan = Wanted { for_a_turn: true, for_a_first_turn: true, ..Wanted::default() }.scan(root, true, "");
        let scanned = *host.work(calls::scan(scan.clone())).await.ok()?;
        Some(Self { machine_key: host.key().into(), scan: Scan { root: scanned.root.clone(), ..scan }, scanned })
    }
}

impl Wanted {
    pub fn everything() -> Self {
        Self { everything: true, ..Self::default() }
    }

    fn scan(&self, root: HostPath, is_a_workspace: bool, level_id: &str) -> Scan {
        let layout = if is_a_workspace { &layout::WORKSPACE } else { &layout::HOME };
        let inside = |name: &str| format!("{}{name}", layout.own);
        let own = self.skills.iter().map(|key| parts_of(key)).filter(|(_, id)| *id == level_id);
        let skills: Vec<String> = own.map(|(name, _)| name.into()).collect();
        let collection = |&(holds, folder): &(Holds, &str)| Collection {
            folder: folder.into(),
            holds_skills: holds == Holds::Skills,
            whole: if holds == Holds::Agents { self.agents.iter().cloned().collect() } else { skills.clone() },
            is_listed: match holds {
                _ if self.everything => true,
                Holds::Skills => self.for_a_first_turn,
                Holds::Commands => false,
                Holds::Agents => self.for_a_turn || !self.agents.is_empty(),
            },
        };
        let has_descriptions =
            self.everything || self.descriptions.as_ref().is_some_and(|key| parts_of(key).1 == level_id);
        let runs_tools = self.for_a_turn && is_a_workspace;
        let has_rules =
            |(format, _): &&(Format, &str)| is_a_workspace && matches!(format, Format::Permissions | Format::Settings);
        let limited = |(_, name): &(Format, &str)| ((*name).into(), MAX_JSON_BYTES);
        Scan {
            root,
            collections: layout.collections.iter().map(collection).collect(),
            listed: layout.listed.iter().filter(|_| self.everything).map(|folder| (*folder).into()).collect(),
            files: layout.files.iter().map(limited).collect(),
            files_above: layout.files.iter().filter(has_rules).map(limited).collect(),
            memory_index: self.for_a_turn.then(|| inside("memory/MEMORY.md")),
            descriptions: has_descriptions.then(|| inside("tool-descriptions")),
            instructions: (self.for_a_turn || self.everything).then_some(if is_a_workspace {
                InstructionsOf::Workspace
            } else {
                InstructionsOf::Home
            }),
            programs: if runs_tools { lsp::wanted_programs() } else { Vec::new() },
            wants_aliases: runs_tools,
            wants_git_summary: runs_tools && self.for_a_first_turn,
            worktree: None,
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
    /// The entries whose place another has taken.
    pub displaced: Vec<Other>,
}

impl Read {
    /// One of its JSON files.
    pub fn file(&self, path: &HostPath) -> Option<&TextFile> {
        self.scanned.as_ref()?.files.iter().flatten().find(|file| file.path == *path)
    }

    /// A selected entry of this level, or why it can't be used.
    pub fn usable(&self, kind: Kind, key: &str) -> Result<&Found, (Status, String)> {
        let hiding = self.problems.iter().find(|(hidden, _)| self.scanned.is_none() || *hidden == Some(kind));
        match (self.entries.iter().find(|found| found.kind == kind && found.key == key), hiding) {
            (Some(found @ Found { thing: Err(why), .. }), _) => Err((found.status(), why.clone())),
            (Some(found), _) => Ok(found),
            (None, Some((_, why))) if self.scanned.is_none() => Err((Status::Unreachable, why.clone())),
            (None, Some((_, why))) => Err((Status::Unavailable, why.clone())),
            (None, None) => {
                Err((Status::Dangling, format!("{}: it is gone from {}", self.level.machine, self.level.root)))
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
    join_all(levels.into_iter().map(|level| read(level, context, wanted))).await
}

async fn read(mut level: Level, context: &Context, wanted: &Wanted) -> Read {
    let mut scanned = match scan(&level, context, wanted).await {
        Ok(scanned) => scanned,
        Err(error) => {
            let problems = vec![(None, format!("{error:#}"))];
            return Read { level, scanned: None, entries: Vec::new(), problems, displaced: Vec::new() };
        }
    };
    if let Some(host) = level.host.as_ref().ok().filter(|_| level.id.is_empty()) {
        level.id = level_id(host.key(), &scanned.root);
    }
    if level.work_folder == level.root {
        level.work_folder = scanned.root.clone();
    }
    level.root = scanned.root.clone();
    let real = |path: &std::path::Path| path.canonicalize().ok();
    let is_the_home = || real(level.folder().as_str().as_ref()).is_some_and(|it| Some(it) == real(context.home.path()));
    if level.is_local() && level.workspace.is_some() && is_the_home() {
        drop_what_is_in(&level.folder(), &mut scanned);
    }
    let Entries { found, problems, displaced } = entries::of(&level, &scanned, context);
    Read { level, scanned: Some(scanned), entries: found, problems, displaced }
}

async fn scan(level: &Level, context: &Context, wanted: &Wanted) -> Result<Scanned> {
    let mut scan = wanted.scan(level.root.clone(), level.workspace.is_some(), &level.id);
    scan.worktree = (level.work_folder != level.root).then(|| level.work_folder.clone());
    let is_this =
        |ahead: &&Ahead| ahead.scan == scan && level.host.as_ref().is_ok_and(|host| host.key() == ahead.machine_key);
    // Then no agent is started here to read it.
    let is_empty = level.workspace.is_none()
        && !layout::HOME.parts().iter().any(|part| context.global_folder().join(part).exists());
    match wanted.ahead.iter().find(is_this) {
        Some(ahead) => Ok(ahead.scanned.clone()),
        None if is_empty => Ok(Scanned { root: scan.root, ..Scanned::default() }),
        None => level.scan(scan).await,
    }
}

/// With the user's home as the workspace, its `.mework` is the global level over again.
fn drop_what_is_in(home: &HostPath, scanned: &mut Scanned) {
    let is_inside = |path: &HostPath| path.below(home).is_some();
    for documents in &mut scanned.collections {
        documents.retain(|document| !is_inside(&document.file.path));
    }
    for file in &mut scanned.files {
        file.take_if(|file| is_inside(&file.path));
    }
    scanned.others.retain(|path| !is_inside(path));
    scanned.descriptions.clear();
    scanned.memory_index = None;
}
