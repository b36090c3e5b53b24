//! The settings as a client lists them.

use std::collections::{BTreeMap, BTreeSet};

use mework_protocol::{
    settings::{Key, Mark, Panel, Row, Settings, USUAL_SHELL, is_shell},
    workspace::Workspace,
};

use crate::{known_tools::KnownTools, lock::Lock};

/// The settings that are on offer. Of the shells, those are the ones that some machine really has, and of the catalog,
/// the entries that are selected.
pub fn rows(tools: &dyn KnownTools, settings: &Settings, workspaces: &[Workspace]) -> Vec<Row> {
    let row =
        |key: Key, group: &str, needs_review| Row { value: settings.get(&key), key, group: group.into(), needs_review };
    let general =
        [Key::Model, Key::Effort, Key::Security, Key::Plan, Key::Compaction].map(|key| row(key, "general", false));
    let is_there = |name| workspaces.iter().any(|workspace| workspace.shells.contains(name));
    let tools = tools.switches().iter().filter(|tool| !is_shell(&tool.name) || is_there(&tool.name));
    let tools = tools.map(|tool| row(Key::Tool(tool.name.clone()), tool.group, tool.needs_review));
    let advanced = [
        Key::Web,
        Key::WebSearch,
        Key::WebFetch,
        Key::GlobalMemory,
        Key::ProjectMemory,
        Key::SkillsOnDemand,
        Key::ToolDiscovery,
        Key::ToolDescriptions,
    ];
    let entries =
        settings.panel.selected().map(|(kind, key)| kind.setting(key).0).filter(|key| *key != Key::ToolDescriptions);
    let rest = advanced
        .map(|key| row(key, "advanced", false))
        .into_iter()
        .chain([row(Key::RolelessSubagents, "roles", false)])
        .chain(entries.map(|key| row(key, "catalog", false)));
    general.into_iter().chain(tools).chain(rest).collect()
}

/// With a row for the usual shell, whichever that will be.
pub fn of_preset(tools: &dyn KnownTools, panel: &Panel, workspaces: &[Workspace]) -> Vec<Row> {
    let mut rows = rows(tools, &Settings { panel: panel.clone(), ..Settings::default() }, workspaces);
    rows.retain(|row| row.key.is_in_presets());
    let key = Key::Tool(USUAL_SHELL.into());
    let usual = tools.switches().iter().find(|tool| is_shell(&tool.name)).map(|shell| Row {
        value: panel.get(&key),
        key,
        group: shell.group.into(),
        needs_review: shell.needs_review,
    });
    let at = rows.iter().position(|row| usual.iter().any(|usual| usual.group == row.group)).unwrap_or(rows.len());
    rows.splice(at..at, usual);
    rows
}

/// Puts an entry's name in the place of its key, wherever no other entry has that name.
pub struct Names(BTreeMap<Key, Key>);

impl Names {
    /// `choices` are entries that no panel has.
    pub fn of(panels: &[&Panel], choices: &[(Key, String)]) -> Self {
        let selected = panels
            .iter()
            .flat_map(|panel| panel.selected().map(|(kind, key)| (kind.setting(key).0, panel.name_of(kind, key))));
        let named = |(key, name): (Key, String)| match &key {
            Key::Skill(_) => Some((key, Key::Skill(name))),
            Key::Mcp(_) => Some((key, Key::Mcp(name))),
            Key::Hook(_) => Some((key, Key::Hook(name))),
            Key::Lsp(_) => Some((key, Key::Lsp(name))),
            _ => None,
        };
        let mut names: BTreeMap<Key, Key> = choices.iter().cloned().chain(selected).filter_map(named).collect();
        let (mut seen, mut shared) = (BTreeSet::new(), BTreeSet::new());
        names.values().for_each(|name| shared.extend((!seen.insert(name.clone())).then(|| name.clone())));
        names.iter_mut().filter(|(_, name)| shared.contains(name)).for_each(|(key, name)| name.clone_from(key));
        Self(names)
    }

    pub fn shown(&self, key: &Key) -> Key {
        self.0.get(key).unwrap_or(key).clone()
    }

    pub fn all_shown(&self, keys: &[Key]) -> Vec<Key> {
        keys.iter().map(|key| self.shown(key)).collect()
    }

    pub fn marks(&self, lock: &Lock, panel: &Panel, rows: &[Row]) -> BTreeMap<Key, Mark> {
        let listed = rows.iter().map(|row| &row.key).chain(self.0.keys()).cloned();
        let keys = Key::of_panels([panel, &lock.last.panel]).into_iter().chain(listed);
        keys.filter_map(|key| lock.mark(&key, panel).map(|mark| (self.shown(&key), mark))).collect()
    }
}
