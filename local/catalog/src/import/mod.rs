//! Copies what Claude Code and Codex have into a level. Nothing is overwritten, nothing is selected, and all that is not
//! copied is named.

mod files;

use anyhow::{Context as _, Result};
use mework_config::context::Context;
use mework_formats::agent;
use mework_hosts::calls;
use mework_protocol::{
    catalog::{Among, Import, ImportFile, ImportItem, Other, OtherKind},
    settings::{Kind, parts_of},
};
use mework_shared::{
    HostPath,
    wire::{Collection, Document, Instructions, InstructionsOf, Scan, Scanned},
};

use crate::{
    Catalog,
    entries::folder_of,
    layout::{Holds, Layout},
    level::Level,
    manage, others,
    read::{Read, Wanted, read_levels},
};

const READ_IN_PLACE: &str = "it is read where it is, and needs no copy";

/// [`files`] reads the rest.
const THEIRS: Layout = Layout {
    own: ".mework/",
    collections: &[
        (Holds::Skills, ".claude/skills"),
        (Holds::Skills, ".agents/skills"),
        (Holds::Skills, ".codex/skills"),
        (Holds::Commands, ".claude/commands"),
        (Holds::Agents, ".claude/agents"),
    ],
    files: &[],
    instructions: &[".claude/CLAUDE.md", ".claude/rules"],
    listed: &[".claude", ".agents", ".codex"],
};

struct Plan<'a> {
    own: &'a Read,
    shown: Import,
    /// Each from one path to another.
    copies: Vec<(HostPath, HostPath)>,
    /// The new text of each of the level's JSON files.
    rewrites: Vec<(HostPath, String)>,
}

/// Without a workspace, from the user's home to the global level. Without `apply`, it only says what it would do.
pub async fn import(catalog: &Catalog, context: &Context, workspace: Option<String>, apply: bool) -> Result<Import> {
    let among = Among { workspaces: workspace.into_iter().collect(), ..Among::default() };
    let level = catalog.levels(context, &among).await?.0.pop();
    let own = read_levels(context, level.into_iter().collect(), &Wanted::everything()).await.remove(0);
    let level = &own.level;
    let theirs = level.scan(scan_of(level)).await?;
    let shown = Import {
        machine: level.machine.clone(),
        folder: level.folder(),
        items: Vec::new(),
        files: Vec::new(),
        left: Vec::new(),
        problems: theirs.problems.clone(),
    };
    let mut plan = Plan { own: &own, shown, copies: Vec::new(), rewrites: Vec::new() };
    for ((holds, folder), documents) in THEIRS.collections.iter().zip(&theirs.collections) {
        for document in documents {
            plan.add_document(*holds, &theirs.root.join(folder), document);
        }
    }
    files::add(&mut plan, &theirs);
    plan.add_instructions(&theirs).await?;
    plan.name_the_rest(&theirs);
    plan.leave_what_has_no_room().await?;
    if !apply {
        return Ok(plan.shown);
    }

    context.surroundings.require_user("import entries")?;
    for (from, to) in plan.copies {
        level.work(calls::copy_skill(from, to)).await.context("the import is incomplete")?;
    }
    for (path, text) in plan.rewrites {
        manage::rewrite(&catalog.machines, level, &path, own.file(&path), text)
            .await
            .context("the import is incomplete")?;
    }
    Ok(plan.shown)
}

fn scan_of(level: &Level) -> Scan {
    let collection = |&(holds, folder): &(Holds, &str)| Collection {
        folder: folder.into(),
        holds_skills: holds == Holds::Skills,
        whole: Vec::new(),
        is_listed: true,
    };
    Scan {
        root: if level.workspace.is_some() { level.root.clone() } else { "~".into() },
        collections: THEIRS.collections.iter().map(collection).collect(),
        listed: THEIRS.listed.iter().map(|folder| (*folder).into()).collect(),
        files: files::wanted(level),
        ..Scan::default()
    }
}

impl Plan<'_> {
    fn add_document(&mut self, holds: Holds, folder: &HostPath, document: &Document) {
        let Document { name, real_folder, file } = document;
        let own_folder = self.own.level.folder();
        let below = |into: &str| own_folder.join(into).join(file.path.below(folder).unwrap_or(name));
        match holds {
            Holds::Skills if self.add_entry(Kind::Skill, name, name, real_folder, false) => {
                self.copies.push((real_folder.clone(), own_folder.join("skills").join(name)));
            }
            Holds::Commands if self.add_entry(Kind::Skill, name, name, &file.path, true) => {
                self.copies.push((file.path.clone(), below("commands")));
            }
            Holds::Agents => match self.own.level.parse(file, |text| agent::parse(name, text)) {
                Ok(agent) => self.add_file(OtherKind::Agent, agent.name, &file.path, below("agents")),
                Err(why) => self.shown.left.push(Other::left_out(OtherKind::Agent, name, &file.path, &why)),
            },
            Holds::Skills | Holds::Commands => {}
        }
    }

    /// Returns whether it is new.
    fn add_entry(&mut self, kind: Kind, key: &str, name: &str, from: &HostPath, is_command: bool) -> bool {
        let own_folder = self.own.level.folder();
        let mut own = self.own.entries.iter().filter(|found| found.path.below(&own_folder).is_some());
        let mut planned = self.shown.items.iter().filter(|item| item.kind == kind && kind != Kind::Hook);
        let is_new = !own.any(|found| found.kind == kind && parts_of(&found.key).0 == key)
            && !planned.any(|item| item.name == name);
        self.shown.items.push(ImportItem { kind, name: name.into(), from: from.clone(), is_new, is_command });
        is_new
    }

    fn add_file(&mut self, kind: OtherKind, name: String, from: &HostPath, to: HostPath) {
        let scanned = self.own.scanned.iter();
        let documents = scanned.clone().flat_map(|it| it.collections.iter().flatten().map(|document| &document.file));
        let mut own = documents.chain(scanned.flat_map(|it| it.instructions.iter().map(|found| &found.file)));
        let is_new = !own.any(|file| file.path == to);
        self.shown.files.push(ImportFile { kind, name, from: from.clone(), is_new });
        self.copies.extend(is_new.then(|| (from.clone(), to)));
    }

    /// What a file includes goes with it, to the same place beside it.
    async fn add_instructions(&mut self, theirs: &Scanned) -> Result<()> {
        let level = &self.own.level;
        let folder = theirs.root.join(".claude");
        let is_there = |name: &&&str| theirs.others.contains(&theirs.root.join(name));
        let there: Vec<&&str> = THEIRS.instructions.iter().filter(is_there).collect();
        if level.workspace.is_some() || there.is_empty() {
            let left =
                |name: &&str| Other::left_out(OtherKind::Instructions, *name, &theirs.root.join(name), READ_IN_PLACE);
            self.shown.left.extend(there.into_iter().map(left));
            return Ok(());
        }
        let found =
            level.scan(Scan { root: folder, instructions: Some(InstructionsOf::Home), ..Scan::default() }).await?;
        let mut placed: Vec<(&HostPath, HostPath)> = Vec::new();
        for Instructions { file, is_rule, parent, .. } in &found.instructions {
            let includer = placed.iter().find(|(from, _)| Some(*from) == parent.as_ref());
            // A file that is a link has another's path.
            let usual = if *is_rule { format!("rules/{}", file.path.file_name()) } else { "CLAUDE.md".into() };
            let target = match includer {
                Some((from, to)) => file.path.below(&folder_of(from)).map(|relative| folder_of(to).join(relative)),
                None if parent.is_some() => None,
                None => Some(level.folder().join(file.path.below(&found.root).unwrap_or(&usual))),
            };
            let name = file.path.below(&theirs.root).unwrap_or(file.path.as_str());
            let why = match (&file.text, target) {
                (Ok(_), Some(target)) => {
                    self.add_file(OtherKind::Instructions, name.into(), &file.path, target.clone());
                    placed.push((&file.path, target));
                    continue;
                }
                (Ok(_), None) => "it is included from elsewhere, and stays there",
                (Err(why), _) => why,
            };
            self.shown.left.push(Other::left_out(OtherKind::Instructions, name, &file.path, why));
        }
        Ok(())
    }

    /// A file that the level does not read may stand where a copy would go.
    async fn leave_what_has_no_room(&mut self) -> Result<()> {
        if self.copies.is_empty() {
            return Ok(());
        }
        let level = &self.own.level;
        let files = self.copies.iter().map(|(_, to)| (to.to_string(), 0)).collect();
        let found = level.scan(Scan { root: level.root.clone(), files, ..Scan::default() }).await?.files;
        for ((from, to), in_the_way) in std::mem::take(&mut self.copies).into_iter().zip(found) {
            if in_the_way.is_none() {
                self.copies.push((from, to));
                continue;
            }
            self.shown.items.retain(|item| item.from != from);
            self.shown.files.retain(|file| file.from != from);
            let why = format!("{to} is in the way. Move it, and import again");
            self.shown.left.push(Other::left_out(OtherKind::File, from.as_str(), &from, &why));
        }
        Ok(())
    }

    fn name_the_rest(&mut self, theirs: &Scanned) {
        let level = Level { root: theirs.root.clone(), ..self.own.level.clone() };
        let is_taken = |path: &&HostPath| {
            theirs.files.iter().flatten().any(|file| file.path == **path)
                || self.shown.files.iter().any(|file| file.from == **path)
        };
        let unread = theirs.others.iter().filter(|path| !is_taken(path));
        let left: Vec<Other> = unread.filter_map(|path| others::unread_file(&level, &THEIRS, path)).collect();
        self.shown.left.extend(left);
    }
}
