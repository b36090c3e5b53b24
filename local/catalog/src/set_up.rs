//! The one question about a level's skills, servers, hooks and allow rules.

use anyhow::{Result, ensure};
use mework_config::context::Context;
use mework_formats::{long_digest, tool_names};
use mework_protocol::{
    catalog::{Among, OtherKind, OtherState, Status},
    set_up::{LevelSetUp, SetUp, SetUpItem},
    settings::{Kind, Panel, parts_of},
    words,
};

use crate::{
    Catalog,
    choices::{Choosable, LevelChoice},
    entries::{Found, Thing},
    file_rules::LevelRules,
    others,
    read::{Read, Wanted, read_levels},
    roles,
};

pub struct Question {
    pub shown: SetUp,
    levels: Vec<Asked>,
}

struct Asked {
    level: String,
    items: Vec<Choosable>,
    /// The hooks that were accepted or selected, and are no longer there.
    gone: Vec<Choosable>,
}

/// What a turn says once of a level that nobody has been asked about.
pub struct Mention {
    level: String,
    keys: Vec<String>,
    pub text: String,
}

/// `None` if there is nothing to ask. With `again`, it is also about what has been answered for the workspaces, or
/// if there are none, for the global level.
pub async fn find(catalog: &Catalog, context: &Context, among: &Among, again: bool) -> Result<Option<Question>> {
    let (levels, conversation) = catalog.levels(context, among).await?;
    let panel = conversation.map(|conversation| conversation.record().settings.panel).unwrap_or_default();
    let reads = read_levels(context, levels, &Wanted::everything()).await;
    let mut question = Question { shown: SetUp { digest: String::new(), levels: Vec::new() }, levels: Vec::new() };
    for (read, agents) in reads.iter().zip(roles::listed(&reads)) {
        let choice = catalog.choices.of(&read.level.id)?;
        let mut items = choosables(read);
        let selected = panel.hooks.iter().filter(|key| parts_of(key).1 == read.level.id).map(|key| Choosable {
            kind: Some(Kind::Hook),
            key: key.clone(),
            name: String::new(),
            launch: None,
        });
        let is_gone = |known: &Choosable| matches!(read.usable(Kind::Hook, &known.key), Err((Status::Dangling, _)));
        let hooks = choice.accepted.iter().filter(|known| known.kind == Some(Kind::Hook)).cloned().chain(selected);
        let gone = hooks.filter(is_gone).collect();
        let again = again && (read.level.workspace.is_some() || reads.len() == 1);
        items.retain(|(item, _)| again || is_open(item, &choice, &panel));
        if items.is_empty() {
            continue;
        }
        let others = others::of(context, read, agents, &choice);
        let count = |kind| others.iter().filter(|it| it.kind == kind && it.state == OtherState::Used).count();
        let accepted_rules = items_of(&choice.accepted, None).min(count(OtherKind::Rule));
        let is_lost = |other: &&mework_protocol::catalog::Other| {
            other.state == OtherState::LeftOut && other.kind != OtherKind::File
        };
        question.shown.levels.push(LevelSetUp {
            machine: read.level.machine.clone(),
            path: read.level.root.clone(),
            items: items
                .iter()
                .map(|(it, runs)| SetUpItem { kind: it.kind, name: it.name.clone(), runs: runs.clone() })
                .collect(),
            instructions: count(OtherKind::Instructions),
            commands: read.entries.iter().filter(|found| found.is_command && found.thing.is_ok()).count(),
            agents: count(OtherKind::Agent),
            restrictions: count(OtherKind::Rule) - accepted_rules,
            left_out: others.iter().filter(is_lost).count()
                + read.entries.iter().filter(|it| it.thing.is_err()).count(),
        });
        let items = items.into_iter().map(|(item, _)| item).collect();
        question.levels.push(Asked { level: read.level.id.clone(), items, gone });
    }
    let items: Vec<_> = question.levels.iter().map(|asked| (&asked.level, &asked.items)).collect();
    question.shown.digest = long_digest(&serde_json::to_string(&items)?);
    Ok(Some(question).filter(|question| !question.levels.is_empty()))
}

fn items_of(items: &[Choosable], kind: Option<Kind>) -> usize {
    items.iter().filter(|item| item.kind == kind).count()
}

/// What a conversation has selected by itself needs no question.
fn is_open(item: &Choosable, choice: &LevelChoice, panel: &Panel) -> bool {
    let is_selected = panel.selected().any(|(kind, key)| Some(kind) == item.kind && *key == item.key);
    !choice.has_answered(item) && (!is_selected || choice.accepts(item.kind, &item.key))
}

/// Each with what it would run. A command needs no selecting, nor does a skill that is only for the user.
fn choosables(read: &Read) -> Vec<(Choosable, String)> {
    let entry = |found: &Found| {
        let (launch, runs) = match found.thing.as_ref().ok()? {
            Thing::Skill(skill) if skill.manifest.is_for_the_model && !skill.is_command => (None, String::new()),
            Thing::Server(server) => (Some(server.launch_digest()), server.runs()),
            Thing::LanguageServer(server) => (Some(server.launch_digest()), server.launch()),
            Thing::Hook(handler) => {
                let when = found.detail.split_once(": ").map_or("", |(when, _)| when);
                (None, format!("{} (at {when})", handler.command_line()))
            }
            Thing::Skill(_) | Thing::Descriptions(_) => return None,
        };
        Some((Choosable { kind: Some(found.kind), key: found.key.clone(), name: found.name.clone(), launch }, runs))
    };
    let rule = |text: &str| {
        let runs = match tool_names::split(text) {
            Ok(("Bash", None)) => "any command, with no card",
            Ok(("Read" | "Grep", None)) => "reading any file of that machine, with no card",
            _ => "",
        };
        (Choosable { kind: None, key: text.into(), name: text.into(), launch: None }, runs.into())
    };
    read.entries.iter().filter_map(entry).chain(LevelRules::of(read).acceptable().map(rule)).collect()
}

impl Question {
    pub fn require_digest(&self, digest: &str) -> Result<()> {
        ensure!(self.shown.digest == digest, "the files have changed since they were shown, so nothing was chosen");
        Ok(())
    }

    /// The settings that give a conversation this answer.
    pub fn assignments(&self, accepts: bool, panel: &Panel) -> Vec<(String, String)> {
        let answered = self.levels.iter().flat_map(|asked| {
            asked.gone.iter().map(|item| (item, false)).chain(asked.items.iter().map(move |item| (item, accepts)))
        });
        let assignment = |(item, is_on): (&Choosable, bool)| {
            let key = item.kind?.setting(&item.key).0;
            (panel.is_on(&key) != is_on).then(|| (key.to_string(), if is_on { "on" } else { "off" }.into()))
        };
        answered.filter_map(assignment).collect()
    }

    pub fn remember(&self, catalog: &Catalog, accepts: bool) -> Result<()> {
        for Asked { level, items, gone } in &self.levels {
            catalog.choices.change(level, |choice| {
                let is_outdated = |known: &Choosable| items.iter().chain(gone).any(|item| item.is_same_entry(known));
                choice.accepted.retain(|known| !is_outdated(known));
                choice.declined.retain(|known| !is_outdated(known));
                if accepts { &mut choice.accepted } else { &mut choice.declined }.extend(items.iter().cloned());
            })?;
        }
        Ok(())
    }
}

impl Mention {
    pub(crate) fn of(read: &Read, choice: &LevelChoice, panel: &Panel) -> Option<Self> {
        let items = choosables(read).into_iter().map(|(item, _)| item);
        let open: Vec<Choosable> = items.filter(|item| is_open(item, choice, panel)).collect();
        if open.iter().all(|item| choice.mentioned.contains(&item.key)) {
            return None;
        }
        let kinds = [Some(Kind::Skill), Some(Kind::Mcp), Some(Kind::Hook), Some(Kind::Lsp), None];
        let count = |kind: Option<Kind>| match items_of(&open, kind) {
            0 => None,
            count => Some(words::count(count as u64, kind.map_or("allow rule", Kind::noun))),
        };
        let level = &read.level;
        let text = format!(
            "{} on {} has {}, not in use. To see them and choose, run: mework catalog use{}",
            level.root,
            level.machine,
            words::list(&Vec::from_iter(kinds.into_iter().filter_map(count))),
            level.flag()
        );
        Some(Self { level: level.id.clone(), keys: open.into_iter().map(|item| item.key).collect(), text })
    }

    pub fn note_made(&self, catalog: &Catalog) -> Result<()> {
        catalog.choices.change(&self.level, |choice| choice.mentioned.extend(self.keys.iter().cloned()))
    }
}
