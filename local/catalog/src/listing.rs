//! The catalog as clients see it.

use std::collections::BTreeSet;

use anyhow::Result;
use jiff::Timestamp;
use mework_config::context::Context;
use mework_conversation::{Conversation, lock::Lock};
use mework_protocol::{
    catalog::{Among, CatalogEntry, Section},
    settings::{Kind, Panel, parts_of},
};
use mework_store::panel::for_workspaces;

use crate::{
    Catalog,
    entries::Found,
    file_rules::LevelRules,
    level::Level,
    others,
    read::{Read, Wanted, read_levels},
    roles, select,
};

pub async fn list(catalog: &Catalog, context: &Context, among: &Among) -> Result<Vec<Section>> {
    let (levels, conversation) = catalog.levels(context, among).await?;
    sections(catalog, context, among, levels, conversation.as_deref()).await
}

pub async fn sections(
    catalog: &Catalog,
    context: &Context,
    among: &Among,
    levels: Vec<Level>,
    conversation: Option<&Conversation>,
) -> Result<Vec<Section>> {
    let mut reads = read_levels(context, levels, &Wanted::everything()).await;
    futures_util::future::join_all(reads.iter_mut().map(Read::check_folders)).await;
    let mut sections = match &among.preset {
        Some(name) => {
            let panel = for_workspaces(catalog.library.preset(name)?.settings, &catalog.library.every_workspace()?);
            reads.iter().map(|read| section(read, Some(&panel), None, &BTreeSet::new())).collect()
        }
        None if let Some(conversation) = conversation => sections_of(conversation, context, &reads),
        None => {
            let mut sections = Vec::new();
            for read in &reads {
                let choice = catalog.choices.of(&read.level.id)?;
                let mut section = section(read, None, None, &BTreeSet::new());
                for (entry, found) in section.entries.iter_mut().zip(&read.entries) {
                    entry.selected = choice.accepts(Some(found.kind), &found.key);
                }
                sections.push(section);
            }
            sections
        }
    };
    for ((section, read), agents) in sections.iter_mut().zip(&reads).zip(roles::listed(&reads)) {
        section.others = others::of(context, read, agents, &*catalog.choices.of(&read.level.id)?);
    }
    Ok(sections)
}

fn sections_of(conversation: &Conversation, context: &Context, reads: &[Read]) -> Vec<Section> {
    conversation.refresh_model(context);
    let state = conversation.state();
    let record = state.record();
    let lock = Lock::of(state.last_request(), &record.settings.model, Timestamp::now());
    reads.iter().map(|read| section(read, Some(&record.settings.panel), lock.as_ref(), &record.lapsed)).collect()
}

fn section(read: &Read, panel: Option<&Panel>, lock: Option<&Lock>, lapsed: &BTreeSet<String>) -> Section {
    let selected: Vec<(Kind, &String)> = panel.iter().flat_map(|panel| panel.selected()).collect();
    let listed = |found: &Found| {
        let cause = found.thing.as_ref().err().cloned();
        let selected = selected.contains(&(found.kind, &found.key));
        let guarded = panel.filter(|panel| !select::is_a_way_back(read, found, panel, lapsed));
        let mark = lock.zip(guarded).and_then(|(lock, panel)| lock.mark(&found.kind.setting(&found.key).0, panel));
        CatalogEntry {
            id: format!("{}:{}", found.kind, found.key),
            kind: found.kind,
            setting: found.kind.setting(&found.key),
            name: found.name.clone(),
            label: found.label.clone(),
            detail: found.detail.clone(),
            path: Some(found.path.clone()),
            lock: mark.filter(|_| cause.is_none()),
            status: found.status(),
            is_command: found.is_command,
            notes: found.notes.clone(),
            cause,
            selected,
        }
    };
    let is_missing = |(kind, key): &&(Kind, &String)| {
        parts_of(key).1 == read.level.id && !read.entries.iter().any(|found| found.kind == *kind && found.key == **key)
    };
    let missing = selected.iter().filter(is_missing).filter_map(|&(kind, key)| {
        let ((status, cause), name) = (read.usable(kind, key).err()?, panel?.name_of(kind, key));
        let (id, label, cause) = (format!("{kind}:{key}"), name.clone(), Some(cause));
        Some(CatalogEntry {
            id,
            kind,
            setting: kind.setting(key),
            name,
            status,
            cause,
            label,
            detail: String::new(),
            path: None,
            is_command: false,
            notes: Vec::new(),
            selected: true,
            lock: None,
        })
    });
    let rules = LevelRules::of(read);
    let mut problems: Vec<&str> = read.problems.iter().map(|(_, problem)| problem.as_str()).collect();
    let further: Vec<&str> = rules.problems().filter(|problem| !problems.contains(problem)).collect();
    problems.extend(further);
    Section {
        machine: read.level.machine.clone(),
        path: read.level.root.clone(),
        workspace: read.level.workspace.map(|at| at + 1),
        error: (!problems.is_empty()).then(|| problems.join("\n")),
        entries: read.entries.iter().map(listed).chain(missing).collect(),
        others: Vec::new(),
    }
}
