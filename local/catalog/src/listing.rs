//! The catalog as clients see it.

use std::collections::BTreeSet;

use anyhow::Result;
use jiff::Timestamp;
use mework_config::context::Context;
use mework_conversation::{Conversation, lock::Lock};
use mework_formats::hooks::UNSUPPORTED;
use mework_protocol::{
    catalog::{Among, CatalogEntry, Section, Status},
    settings::{Kind, Panel, parts_of},
};
use mework_store::panel::for_workspaces;

use crate::{
    Catalog,
    entries::Found,
    level::Level,
    read::{Read, Wanted, read_levels},
    select,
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
    if let Some(name) = &among.preset {
        let panel = for_workspaces(catalog.library.preset(name)?.settings, &catalog.library.every_workspace()?);
        return Ok(reads.iter().map(|read| section(read, Some(&panel), None, &BTreeSet::new())).collect());
    }
    conversation.iter().for_each(|conversation| conversation.refresh_model(context));
    let state = conversation.map(Conversation::state);
    let settings = state.as_ref().map(|state| &state.record().settings);
    let lock = state
        .as_ref()
        .and_then(|state| Lock::of(state.last_request(), &state.record().settings.model, Timestamp::now()));
    let lapsed = state.as_ref().map(|state| state.record().lapsed.clone()).unwrap_or_default();
    Ok(reads
        .iter()
        .map(|read| section(read, settings.map(|settings| &settings.panel), lock.as_ref(), &lapsed))
        .collect())
}

fn section(read: &Read, panel: Option<&Panel>, lock: Option<&Lock>, lapsed: &BTreeSet<String>) -> Section {
    let selected: Vec<(Kind, &String)> = panel.iter().flat_map(|panel| panel.selected()).collect();
    let listed = |found: &Found| {
        let cause = found.thing.as_ref().err().cloned();
        let selected = selected.contains(&(found.kind, &found.key));
        let status = match &cause {
            None => Status::Available,
            Some(cause) if found.kind == Kind::Hook && cause.contains(&format!(": {UNSUPPORTED} ")) => {
                Status::Unsupported
            }
            Some(_) => Status::Unavailable,
        };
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
            status,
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
            selected: true,
            lock: None,
        })
    });
    let problems: Vec<&str> = read.problems.iter().map(|(_, problem)| problem.as_str()).collect();
    Section {
        machine: read.level.machine.clone(),
        path: read.level.root.clone(),
        workspace: read.level.workspace.map(|at| at + 1),
        error: (!problems.is_empty()).then(|| problems.join("\n")),
        entries: read.entries.iter().map(listed).chain(missing).collect(),
    }
}
