//! From the name that a user typed to the entry that it means.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};
use mework_config::context::Context;
use mework_protocol::{
    catalog::Status,
    settings::{Key, Kind, Panel, parts_of},
    words::{self, WrongCall},
};

use crate::{
    entries::{Found, Thing},
    level::Level,
    read::{Read, Wanted, read_levels},
};

/// Assignments in which every entry goes by its key.
#[derive(Default)]
pub struct Selection {
    pub assignments: Vec<(Key, String)>,
    /// Selected entries that can't be used, and what replaces them. That is the only way on, so no lock is against it.
    pub broken: Vec<Key>,
    /// Those of them that are turned off, which may be selected again once they are mended.
    pub lapsed: Vec<String>,
    hook_names: BTreeMap<String, String>,
    mcp_launches: BTreeMap<String, String>,
    lsp_launches: BTreeMap<String, String>,
}

impl Selection {
    /// Selecting a server is agreeing to what it now runs.
    pub fn remember_in(&self, panel: &mut Panel) {
        panel.hook_names.extend(self.hook_names.clone());
        let new: Vec<_> = self.mcp_launches.clone().into_iter().filter(|(key, _)| !panel.mcp.contains(key)).collect();
        panel.mcp_launches.extend(new);
        let new: Vec<_> = self.lsp_launches.clone().into_iter().filter(|(key, _)| !panel.lsp.contains(key)).collect();
        panel.lsp_launches.extend(new);
    }
}

/// An edited hook has a new key, and keeps its name.
fn lapsed_name(kind: Kind, name: &str, key: &str) -> String {
    format!("{kind}:{name}@{}", parts_of(key).1)
}

/// Whether selecting it only brings back what was selected before it broke. No lock is against that.
pub fn is_a_way_back(read: &Read, found: &Found, panel: &Panel, lapsed: &BTreeSet<String>) -> bool {
    let is_selected = panel.selected().any(|(kind, key)| kind == found.kind && *key == found.key);
    let succeeds =
        |(kind, key): (Kind, &String)| read.successor(panel, kind, key).is_some_and(|new| new.key == found.key);
    !is_selected
        && (lapsed.contains(&lapsed_name(found.kind, &found.name, &found.key)) || panel.selected().any(succeeds))
}

/// The kind, the name and whether it is to be on.
fn entry_of((key, value): &(Key, String)) -> Option<(Kind, &str, bool)> {
    let is_on = !["off", "false"].contains(&value.trim().to_lowercase().as_str());
    match key {
        Key::Skill(name) => Some((Kind::Skill, name, is_on)),
        Key::Mcp(name) => Some((Kind::Mcp, name, is_on)),
        Key::Hook(name) => Some((Kind::Hook, name, is_on)),
        Key::Lsp(name) => Some((Kind::Lsp, name, is_on)),
        Key::ToolDescriptions if is_on => Some((Kind::ToolDescriptions, value.trim(), true)),
        _ => None,
    }
}

/// By its key, its id, its name, or else its label.
pub fn find<'a>(reads: &'a [Read], kind: Kind, name: &str) -> Result<(&'a Read, &'a Found)> {
    let name = name.strip_prefix(&format!("{kind}:")).unwrap_or(name);
    let all = || {
        reads
            .iter()
            .flat_map(|read| read.entries.iter().map(move |found| (read, found)))
            .filter(|(_, found)| found.kind == kind)
    };
    let ways: [fn(&Found) -> &String; 3] = [|found| &found.key, |found| &found.name, |found| &found.label];
    let mut matches = ways.iter().map(|way| all().filter(|(_, found)| way(found) == name).collect::<Vec<_>>());
    match &matches.find(|matches| !matches.is_empty()).unwrap_or_default()[..] {
        [only] => Ok(*only),
        [] => {
            let problems = reads
                .iter()
                .flat_map(|read| &read.problems)
                .filter(|(hidden, _)| hidden.is_none_or(|hidden| hidden == kind));
            let unknown = words::unknown(kind.noun(), name, all().map(|(_, found)| found.name.as_str()).take(200));
            bail!(WrongCall(problems.fold(unknown, |text, (_, problem)| format!("{text}\n{problem}"))))
        }
        several => {
            let ids = several
                .iter()
                .map(|(read, found)| format!("\n  {kind}:{}  {} {}", found.key, read.level.machine, found.path));
            bail!(WrongCall(format!("{name} could mean several; give one's id:{}", ids.collect::<String>())))
        }
    }
}

/// No machine is asked unless an entry is named.
pub async fn select(
    context: &Context,
    levels: impl Future<Output = Result<Vec<Level>>>,
    panel: &Panel,
    lapsed: &BTreeSet<String>,
    assignments: Vec<(Key, String)>,
) -> Result<Selection> {
    if !assignments.iter().any(|assignment| entry_of(assignment).is_some()) {
        return Ok(Selection { assignments, ..Selection::default() });
    }
    let (reads, mut selection) =
        (read_levels(context, levels.await?, &Wanted::everything()).await, Selection::default());
    for assignment in assignments {
        let Some((kind, name, is_on)) = entry_of(&assignment) else {
            selection.assignments.push(assignment);
            continue;
        };
        let is_meant = |(other, key): &(Kind, &String)| {
            *other == kind && (parts_of(key) == parts_of(name) || panel.name_of(kind, key) == name)
        };
        let mut keys: Vec<String> =
            panel.selected().filter(is_meant).map(|(_, key)| key.clone()).filter(|_| !is_on).collect();
        if keys.is_empty() {
            let (read, found) = find(&reads, kind, name)?;
            keys.push(selection.take(found, is_on)?);
            if is_on && is_a_way_back(read, found, panel, lapsed) {
                selection.broken.push(kind.setting(&found.key).0);
            }
            if let Some((_, old)) = panel
                .selected()
                .find(|(kind, key)| is_on && read.successor(panel, *kind, key).is_some_and(|new| new.key == found.key))
            {
                selection.assignments.push((Key::Hook(old.clone()), "off".into()));
                selection.broken.push(Key::Hook(old.clone()));
            }
        }
        for key in keys {
            let (setting, value) = kind.setting(&key);
            let read = reads.iter().find(|read| read.level.id == parts_of(&key).1);
            if read
                .is_none_or(|read| matches!(read.usable(kind, &key), Err((status, _)) if status != Status::Available))
            {
                selection.broken.push(setting.clone());
                if panel.is_on(&setting) {
                    selection.lapsed.push(lapsed_name(kind, &panel.name_of(kind, &key), &key));
                }
            }
            selection
                .assignments
                .push((setting, if kind == Kind::ToolDescriptions { value } else { assignment.1.clone() }));
        }
    }
    Ok(selection)
}

impl Selection {
    fn take(&mut self, found: &Found, is_on: bool) -> Result<String> {
        match &found.thing {
            Err(why) if is_on => bail!("the {} {} is unavailable: {why}", found.kind.noun(), found.name),
            Ok(Thing::Hook(_)) => self.hook_names.extend([(found.key.clone(), found.name.clone())]),
            Ok(Thing::Server(server)) => self.mcp_launches.extend([(found.key.clone(), server.launch_digest())]),
            Ok(Thing::LanguageServer(server)) => {
                self.lsp_launches.extend([(found.key.clone(), server.launch_digest())])
            }
            _ => {}
        }
        Ok(found.key.clone())
    }
}
