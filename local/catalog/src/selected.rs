//! What a turn takes from the catalog: the selected entries, instructions and memory, as they are on disk as it starts.

use std::sync::Arc;

use anyhow::{Result, bail};
use mework_config::context::Context;
use mework_conversation::{Conversation, prompts::Wording};
use mework_formats::{
    hooks::Handler,
    mcp::Server,
    rule::{self, Rule},
};
use mework_machines::Machines;
use mework_protocol::{
    catalog::Status,
    confirmation::Concern,
    settings::{Key, Kind, Panel, parts_of},
};
use mework_shared::{HostPath, wire::Instructions};
use mework_store::record::Record;

use crate::{
    entries::{self, Found, Skill, Thing},
    level::{self, Level},
    read::{Read, Wanted, read_levels},
};

pub struct Selected<T> {
    pub key: String,
    pub name: String,
    pub level: Level,
    pub thing: T,
}

/// A file of instructions.
#[derive(Clone)]
pub struct Guidance {
    pub level: Level,
    pub path: HostPath,
    pub text: String,
    pub parent: Option<HostPath>,
    /// It, or the file that includes it, waits until a file that this matches is read.
    pub rule: Option<Rule>,
}

#[derive(Default)]
pub struct SelectedEntries {
    /// The global one, and then one for each workspace.
    pub levels: Vec<Level>,
    pub skills: Vec<Selected<Skill>>,
    pub servers: Vec<Selected<Server>>,
    pub hooks: Vec<Selected<Handler>>,
    pub wording: Arc<Wording>,
    pub guidance: Vec<Guidance>,
    pub memory_indexes: Vec<(Level, String)>,
    /// Every server and hook that could be selected, with its name.
    pub choices: Vec<(Key, String)>,
    /// What the turn goes on without.
    pub warnings: Vec<String>,
}

/// For what is said to a model before its first turn is set up.
pub async fn wording_of(machines: &Machines, context: &Context, record: &Record) -> Wording {
    let Some(key) = &record.settings.panel.tool_descriptions else { return Wording::default() };
    let (levels, wanted) = (
        level::levels_of(machines, context, &record.workspaces).await,
        Wanted { descriptions: Some(key.clone()), ..Wanted::default() },
    );
    let reads = read_levels(context, levels, &wanted).await;
    match reads.iter().find_map(|read| read.usable(Kind::ToolDescriptions, key).ok()).map(|found| &found.thing) {
        Some(Ok(Thing::Descriptions(descriptions))) => Wording(descriptions.clone()),
        _ => Wording::default(),
    }
}

pub async fn load(
    context: &Context,
    conversation: &Conversation,
    panel: &Panel,
    levels: Vec<Level>,
) -> Result<SelectedEntries> {
    let (skills, descriptions) = (panel.skills.clone(), panel.tool_descriptions.clone());
    let reads =
        read_levels(context, levels, &Wanted { skills, descriptions, for_a_turn: true, everything: false }).await;
    let mut selected =
        SelectedEntries { levels: reads.iter().map(|read| read.level.clone()).collect(), ..SelectedEntries::default() };
    let mut failures = Vec::new();
    for (kind, key) in panel.selected() {
        let Some(read) = reads.iter().find(|read| read.level.id == parts_of(key).1) else { continue };
        let (status, cause) = match read.usable(kind, key) {
            Ok(found) => {
                selected.take(&read.level, found);
                continue;
            }
            Err(trouble) => trouble,
        };
        let (name, word) = (panel.name_of(kind, key), format!("{status:?}").to_lowercase());
        let what = format!("the {} {name} is {word} ({cause})", kind.noun());
        match (kind, status) {
            (Kind::ToolDescriptions, _) => selected.warnings.push(format!("{what}, so the built-in wording is used")),
            // A hook may be a guard, so nothing runs without it.
            (Kind::Skill | Kind::Mcp, Status::Unreachable) => selected.warnings.push(what),
            _ => {
                let (advice, value) = match read.successor(panel, kind, key) {
                    Some(new) => (format!("One of that name is now {}. To use that", new.detail), "on"),
                    None => ("Mend it, or untick it".into(), "off"),
                };
                let setting = format!("{kind}.{name}={value}");
                let setting = if setting.contains([' ', '#']) { format!("'{setting}'") } else { setting };
                failures.push(format!("{what}. {advice}: mework conversation set {} {setting}", conversation.id));
            }
        }
    }
    let twins = |(at, skill): (usize, &Selected<Skill>)| {
        selected.skills[..at].iter().any(|other| other.name == skill.name).then(|| skill.name.clone())
    };
    if let Some(name) = selected.skills.iter().enumerate().find_map(twins).filter(|_| panel.skills_on_demand) {
        failures.push(format!(
            "two selected skills are called {name}, so the model can't tell them apart; untick one by its id"
        ));
    }
    if !failures.is_empty() {
        bail!(failures.join("\n"));
    }
    reads.iter().for_each(|read| selected.take_the_rest(read));
    confirm_launches(context, conversation, panel, &selected.servers)?;
    Ok(selected)
}

/// A pull may have changed what a workspace's server runs. The Mework home is the user's own.
fn confirm_launches(
    context: &Context,
    conversation: &Conversation,
    panel: &Panel,
    servers: &[Selected<Server>],
) -> Result<()> {
    let has_changed = |server: &&Selected<Server>| {
        server.level.workspace.is_some() && panel.mcp_launches.get(&server.key) != Some(&server.thing.launch_digest())
    };
    let changed: Vec<_> = servers.iter().filter(has_changed).collect();
    if changed.is_empty() {
        return Ok(());
    }
    let line =
        |server: &&Selected<Server>| format!("{} on {}: {}", server.name, server.level.machine, server.thing.launch);
    let lines: Vec<String> = changed.iter().map(line).collect();
    let question =
        format!("An MCP server has changed since it was selected. It would now start as:\n  {}", lines.join("\n  "));
    context.confirm(question, Concern::Servers { servers: lines })?;
    context.surroundings.require_user("agree to a changed MCP server")?;
    let launches = changed.iter().map(|server| (server.key.clone(), server.thing.launch_digest()));
    conversation.update_record(|record| record.settings.panel.mcp_launches.extend(launches))
}

impl SelectedEntries {
    fn take(&mut self, level: &Level, found: &Found) {
        fn selected<T>(level: &Level, found: &Found, thing: T) -> Selected<T> {
            Selected { key: found.key.clone(), name: found.name.clone(), level: level.clone(), thing }
        }
        match found.thing.clone() {
            Ok(Thing::Skill(skill)) => self.skills.push(selected(level, found, skill)),
            Ok(Thing::Server(server)) => self.servers.push(selected(level, found, *server)),
            Ok(Thing::Hook(handler)) => self.hooks.push(selected(level, found, handler)),
            Ok(Thing::Descriptions(descriptions)) => self.wording = Arc::new(Wording(descriptions)),
            Err(_) => {}
        }
    }

    fn take_the_rest(&mut self, Read { level, scanned, entries, .. }: &Read) {
        let choices = entries.iter().filter(|found| matches!(found.thing, Ok(Thing::Server(_) | Thing::Hook(_))));
        self.choices.extend(choices.map(|found| (found.kind.setting(&found.key).0, found.name.clone())));
        let Some(scanned) = scanned else { return };
        self.guidance.extend(guidance(level, &scanned.instructions, &mut self.warnings));
        match scanned
            .memory_index
            .as_ref()
            .map(|index| entries::parsed(level, index, |text| Ok(text.trim().replace("\r\n", "\n"))))
        {
            Some(Ok(index)) if !index.is_empty() => self.memory_indexes.push((level.clone(), index)),
            other => self.warnings.extend(other.and_then(Result::err)),
        }
    }
}

pub fn guidance(level: &Level, files: &[Instructions], warnings: &mut Vec<String>) -> Vec<Guidance> {
    let mut loaded: Vec<Guidance> = Vec::new();
    for Instructions { file, is_rule, parent } in files {
        let includer = loaded.iter().find(|other| Some(&other.path) == parent.as_ref());
        let read = entries::parsed(level, file, |text| match is_rule {
            true => rule::parse(text).map(|rule| (rule.body.clone(), Some(rule).filter(|rule| !rule.globs.is_empty()))),
            false => Ok((text.replace("\r\n", "\n"), includer.and_then(|includer| includer.rule.clone()))),
        });
        match read {
            _ if parent.is_some() && includer.is_none() => {}
            Ok((text, _)) if text.trim().is_empty() => {}
            Ok((text, rule)) => loaded.push(Guidance {
                level: level.clone(),
                path: file.path.clone(),
                text,
                parent: parent.clone(),
                rule,
            }),
            Err(why) => warnings.push(format!("instructions are left out: {why}")),
        }
    }
    loaded
}
