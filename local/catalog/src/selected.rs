//! What a turn takes from the catalog: the selected entries, instructions and memory, as they are on disk as it starts.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use mework_config::context::Context;
use mework_conversation::{Conversation, prompts::Wording};
use mework_formats::{
    hooks::Handler,
    lsp::{self, LanguageServer},
    mcp::Server,
};
use mework_machines::Machines;
use mework_protocol::{
    catalog::Status,
    confirmation::Concern,
    problem::{BrokenEntry, Problem},
    settings::{Key, Kind, Panel, parts_of},
};
use mework_shared::{HostPath, wire::Alias};
use mework_store::record::Record;

use crate::{
    Catalog,
    entries::{Found, Skill, Thing},
    guidance::{self, Guidance},
    level::{self, Level},
    read::{Ahead, Read, Wanted, read_levels},
    roles::{self, FileRole},
    set_up::Mention,
};

#[derive(Clone)]
pub struct Selected<T> {
    pub key: String,
    pub name: String,
    pub level: Level,
    pub thing: T,
}

/// What a workspace's machine has said, besides its files.
#[derive(Default)]
pub struct Findings {
    pub programs: Vec<String>,
    pub aliases: Vec<Alias>,
    /// Only before a conversation's first request.
    pub git_summary: Option<String>,
}

#[derive(Default)]
pub struct SelectedEntries {
    /// The global one, and then one for each workspace.
    pub levels: Vec<Level>,
    pub skills: Vec<Selected<Skill>>,
    pub servers: Vec<Selected<Server>>,
    pub hooks: Vec<Selected<Handler>>,
    pub language_servers: Vec<Selected<LanguageServer>>,
    /// One for each workspace.
    pub findings: Vec<Findings>,
    pub wording: Arc<Wording>,
    pub guidance: Vec<Guidance>,
    pub memory_indexes: Vec<(Level, String)>,
    /// Every server and hook that could be selected, with its name.
    pub choices: Vec<(Key, String)>,
    pub roles: Vec<FileRole>,
    /// The switches of entries that a new conversation has had from a remembered choice, and does without.
    pub dropped: Vec<Key>,
    /// Only before a conversation's first request.
    pub mentions: Vec<Mention>,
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
    catalog: &Catalog,
    context: &Context,
    conversation: &Conversation,
    panel: &Panel,
    levels: Vec<Level>,
    ahead: Vec<Ahead>,
) -> Result<SelectedEntries> {
    let is_new = conversation.state().last_request().is_none();
    let wanted = Wanted {
        skills: panel.skills.clone(),
        descriptions: panel.tool_descriptions.clone(),
        for_a_turn: true,
        for_a_first_turn: is_new,
        ahead,
        ..Wanted::default()
    };
    let reads = read_levels(context, levels, &wanted).await;
    catalog.rules.note(&reads)?;
    let mut selected = SelectedEntries {
        levels: reads.iter().map(|read| read.level.clone()).collect(),
        roles: roles::of(&reads),
        ..SelectedEntries::default()
    };
    let mut broken = Vec::new();
    let mut remembered_skills = Vec::new();
    for (kind, key) in panel.selected() {
        let Some(read) = reads.iter().find(|read| read.level.id == parts_of(key).1) else { continue };
        let choice = catalog.choices.of(&read.level.id)?;
        let is_remembered = is_new && choice.accepts(Some(kind), key);
        remembered_skills.extend((is_remembered && kind == Kind::Skill).then_some(key));
        // A hook that was edited goes on once the user has accepted it as it now is.
        let accepted = read.successor(panel, kind, key).filter(|new| choice.accepts(Some(kind), &new.key));
        match read.usable(kind, accepted.map_or(key, |new| &new.key)) {
            Ok(found) => selected.take(&read.level, found),
            Err(trouble) => broken.extend(selected.do_without(read, panel, (kind, key), trouble, is_remembered)),
        }
    }
    ensure!(broken.is_empty(), Problem::BrokenEntries { conversation: conversation.id, entries: broken });
    if panel.skills_on_demand {
        selected.keep_one_of_each_name(&remembered_skills)?;
    }
    for read in &reads {
        selected.take_the_rest(read);
    }
    for read in reads.iter().filter(|_| is_new && conversation.record().wakes_by_itself()) {
        selected.warnings.extend(catalog.rules.of(&read.level.id).iter().flat_map(|rules| rules.warnings(&read.level)));
        selected.mentions.extend(Mention::of(read, &*catalog.choices.of(&read.level.id)?, panel));
    }
    confirm_launches(context, conversation, panel, &selected)?;
    Ok(selected)
}

/// A pull may have changed what a workspace's server runs. The Mework home is the user's own.
fn confirm_launches(
    context: &Context,
    conversation: &Conversation,
    panel: &Panel,
    selected: &SelectedEntries,
) -> Result<()> {
    let mut lines = Vec::new();
    let mut mcp = Vec::new();
    let mut lsp = Vec::new();
    for Selected { key, name, level, thing } in &selected.servers {
        if level.workspace.is_some() && panel.mcp_launches.get(key) != Some(&thing.launch_digest()) {
            lines.push(format!("{name} on {}: {}", level.machine, thing.launch));
            mcp.push((key.clone(), thing.launch_digest()));
        }
    }
    for Selected { key, name, level, thing } in &selected.language_servers {
        if level.workspace.is_some() && panel.lsp_launches.get(key) != Some(&thing.launch_digest()) {
            lines.push(format!("{name} on {}: {}", level.machine, thing.launch()));
            lsp.push((key.clone(), thing.launch_digest()));
        }
    }
    if lines.is_empty() {
        return Ok(());
    }
    let which = if lsp.is_empty() { "An MCP server" } else { "A server" };
    let question =
        format!("{which} has changed since it was selected. It would now start as:\n  {}", lines.join("\n  "));
    context.confirm(question, Concern::Servers { servers: lines })?;
    context.surroundings.require_user("agree to a changed server")?;
    conversation.update_record(|record| {
        record.settings.panel.mcp_launches.extend(mcp);
        record.settings.panel.lsp_launches.extend(lsp);
    })
}

impl SelectedEntries {
    pub fn has_a_language_server(&self) -> bool {
        let has_one =
            |found: &Findings| lsp::built_in(&[]).iter().any(|server| found.programs.contains(&server.program));
        !self.language_servers.is_empty() || self.findings.iter().any(has_one)
    }

    /// The workspace's own entry comes first, then a global one, then one that is built in. The error says why there is none.
    pub fn language_server_for(&self, workspace: usize, path: &HostPath) -> Result<LanguageServer, String> {
        let of_level = |at| self.language_servers.iter().filter(move |server| server.level.workspace == at);
        let mut selected = of_level(Some(workspace)).chain(of_level(None)).map(|server| &server.thing);
        let takes_it = |server: &LanguageServer| server.language_of(path.as_str()).is_some();
        if let Some(server) = selected.find(|server| takes_it(server)) {
            return Ok(server.clone());
        }
        let programs = &self.findings[workspace].programs;
        let machine = &self.levels[workspace + 1].machine;
        match lsp::built_in(programs).into_iter().find(takes_it) {
            Some(server) if programs.contains(&server.program) => Ok(server),
            Some(server) => Err(format!("{machine}: {} is not installed, or not on PATH", server.program)),
            None => Err(format!(
                "{machine}: no language server takes {}. The user can add one in .mework/lsp.json",
                path.file_name()
            )),
        }
    }

    /// Returns what keeps the turn from starting, if it can't do without this entry.
    fn do_without(
        &mut self,
        read: &Read,
        panel: &Panel,
        (kind, key): (Kind, &str),
        (status, cause): (Status, String),
        is_remembered: bool,
    ) -> Option<BrokenEntry> {
        let name = panel.name_of(kind, key);
        let what = format!("the {} {name} is {} ({cause})", kind.noun(), format!("{status:?}").to_lowercase());
        let successor = read.successor(panel, kind, key);
        let is_deleted = status == Status::Dangling && successor.is_none();
        match (kind, status) {
            (Kind::ToolDescriptions, _) => self.warnings.push(format!("{what}, so the built-in wording is used")),
            // A hook may be a guard, so nothing runs without it.
            (Kind::Skill | Kind::Mcp | Kind::Lsp, Status::Unreachable) | (_, Status::Disabled) => {
                self.warnings.push(what)
            }
            // It may be on another branch, and come back.
            _ if is_remembered && (is_deleted || kind != Kind::Hook) => {
                self.dropped.push(kind.setting(key).0);
                self.warnings.extend((!is_deleted || kind == Kind::Hook).then_some(what));
            }
            _ => {
                let everywhere = format!("`mework catalog use{}` accepts it for all conversations", read.level.flag());
                let (advice, value) = match successor {
                    Some(new) => (format!("It has changed to {}. {everywhere}. To use it here", new.detail), "on"),
                    None => ("Mend it, or untick it".into(), "off"),
                };
                let setting = (format!("{kind}.{name}"), value.into());
                return Some(BrokenEntry { name, cause, advice: format!("{what}. {advice}"), setting });
            }
        }
        None
    }

    /// A remembered skill gives way to another of its name, and a global one to a workspace's.
    fn keep_one_of_each_name(&mut self, remembered: &[&String]) -> Result<()> {
        let rank =
            |skill: &Selected<Skill>| (remembered.contains(&&skill.key), skill.level.workspace.unwrap_or(usize::MAX));
        let mut kept: Vec<Selected<Skill>> = Vec::new();
        for skill in std::mem::take(&mut self.skills) {
            let Some(twin) = kept.iter_mut().find(|other| other.name == skill.name) else {
                kept.push(skill);
                continue;
            };
            let lost = if rank(&skill) < rank(twin) { std::mem::replace(twin, skill) } else { skill };
            let name = &lost.name;
            if !remembered.contains(&&lost.key) {
                bail!(
                    "two selected skills are called {name}, so the model can't tell them apart; untick one by its id"
                );
            }
            self.warnings
                .push(format!("the skill {name} of {} gives way to that of {}", lost.level.root, twin.level.root));
            self.dropped.push(Key::Skill(lost.key));
        }
        self.skills = kept;
        Ok(())
    }

    fn take(&mut self, level: &Level, found: &Found) {
        fn selected<T>(level: &Level, found: &Found, thing: T) -> Selected<T> {
            Selected { key: found.key.clone(), name: found.name.clone(), level: level.clone(), thing }
        }
        match found.thing.clone() {
            Ok(Thing::Skill(skill)) => self.skills.push(selected(level, found, skill)),
            Ok(Thing::Server(server)) => self.servers.push(selected(level, found, *server)),
            Ok(Thing::Hook(handler)) => self.hooks.push(selected(level, found, handler)),
            Ok(Thing::LanguageServer(server)) => self.language_servers.push(selected(level, found, *server)),
            Ok(Thing::Descriptions(descriptions)) => self.wording = Arc::new(Wording(descriptions)),
            Err(_) => {}
        }
    }

    fn take_the_rest(&mut self, Read { level, scanned, entries, .. }: &Read) {
        let choices = entries
            .iter()
            .filter(|found| matches!(found.thing, Ok(Thing::Server(_) | Thing::Hook(_) | Thing::LanguageServer(_))));
        self.choices.extend(choices.map(|found| (found.kind.setting(&found.key).0, found.name.clone())));
        if level.workspace.is_some() {
            let found = scanned.as_ref().map(|scanned| Findings {
                programs: scanned.programs.clone(),
                aliases: scanned.aliases.clone(),
                git_summary: scanned.git_summary.clone(),
            });
            self.findings.push(found.unwrap_or_default());
        }
        let Some(scanned) = scanned else { return };
        let instructions = guidance::sort(level, &scanned.instructions);
        self.guidance.extend(instructions.loaded);
        self.warnings.extend(instructions.warnings);
        match scanned
            .memory_index
            .as_ref()
            .map(|index| level.parse(index, |text| Ok(text.trim().replace("\r\n", "\n"))))
        {
            Some(Ok(index)) if !index.is_empty() => self.memory_indexes.push((level.clone(), index)),
            other => self.warnings.extend(other.and_then(Result::err)),
        }
    }
}
