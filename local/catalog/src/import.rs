//! Copies Claude Code's skills, MCP servers and hooks into a level. Nothing is overwritten, and nothing is selected.

use anyhow::{Context as _, Result, anyhow};
use mework_config::context::Context;
use mework_formats::{Problem, hooks, mcp};
use mework_hosts::calls;
use mework_protocol::{
    catalog::{Among, Import, ImportItem},
    settings::{Kind, parts_of},
};
use mework_shared::{
    HostPath,
    wire::{Scan, TextFile},
};

use crate::{
    Catalog, entries,
    level::MAX_JSON_BYTES,
    manage,
    read::{Read, Wanted, read_levels},
};

/// It also holds Claude Code's history.
const MAX_USER_FILE_BYTES: usize = 24 * 1024 * 1024;

/// Without a workspace, from the user's home to the global level. Without `apply`, it only says what it would do.
pub async fn import(catalog: &Catalog, context: &Context, workspace: Option<String>, apply: bool) -> Result<Import> {
    let among = Among { workspaces: workspace.into_iter().collect(), ..Among::default() };
    let level = catalog.levels(context, &among).await?.0.pop();
    let read = read_levels(context, level.into_iter().collect(), &Wanted::everything()).await.remove(0);
    let level = &read.level;
    let (root, servers) = match level.workspace {
        Some(_) => (level.root.clone(), (".mcp.json".to_owned(), MAX_JSON_BYTES)),
        None => ("~".into(), (".claude.json".to_owned(), MAX_USER_FILE_BYTES)),
    };
    let files = vec![servers, (".claude/settings.json".into(), MAX_JSON_BYTES)];
    let theirs = level
        .scan(Scan { root, skills: ".claude/skills".into(), lists_skills: true, files, ..Scan::default() })
        .await?;
    let mut import =
        Import { machine: level.machine.clone(), folder: level.folder(), items: Vec::new(), problems: theirs.problems };
    for skill in theirs.skills {
        add(&mut import, &read, Kind::Skill, skill.name.clone(), skill.name, skill.real_path);
    }
    let sources = [Kind::Mcp, Kind::Hook].into_iter().zip(theirs.files).filter_map(|(kind, file)| Some((kind, file?)));
    let sources: Vec<_> = sources.collect();
    for (kind, file) in &sources {
        add_file(&mut import, &read, *kind, file);
    }
    if !apply {
        return Ok(import);
    }

    context.surroundings.require_user("import entries")?;
    let new = |kind| import.items.iter().filter(move |item| item.kind == kind && item.is_new);
    for ImportItem { name, from, .. } in new(Kind::Skill) {
        level.work(calls::copy_skill(from.clone(), level.folder().join("skills").join(name))).await?;
    }
    for (kind, source) in sources.iter().filter(|(kind, _)| new(*kind).next().is_some()) {
        let keys: Vec<&str> = new(*kind).map(|item| item.key.as_str()).collect();
        let (name, with): (_, fn(&str, &str, &[&str]) -> _) =
            if *kind == Kind::Mcp { ("mcp.json", mcp::with) } else { ("hooks.json", hooks::with) };
        let own = read.file(*kind).and_then(|file| file.text.as_deref().ok()).unwrap_or("{}\n");
        let merged = entries::parsed(level, source, |source| with(own, source, &keys)).map_err(|why| anyhow!(why))?;
        manage::rewrite(&catalog.machines, level, &level.folder().join(name), read.file(*kind), merged)
            .await
            .context("the import is incomplete")?;
    }
    Ok(import)
}

fn add(import: &mut Import, own: &Read, kind: Kind, key: String, name: String, from: HostPath) {
    let is_new = !own.entries.iter().any(|found| found.kind == kind && parts_of(&found.key).0 == key);
    import.items.push(ImportItem { kind, name, from, is_new, key });
}

/// Nothing is added to a file that is broken.
fn add_file(import: &mut Import, own: &Read, kind: Kind, file: &TextFile) {
    let names = |text: &str| -> Result<Vec<(String, String)>, Problem> {
        Ok(match kind {
            Kind::Mcp => mcp::parse(text, &|_| None)?.into_iter().map(|server| (server.key, server.name)).collect(),
            _ => hooks::parse(text)?.into_iter().map(|hook| (hook.key, hook.name)).collect(),
        })
    };
    let broken = own.problems.iter().find(|(hidden, _)| *hidden == Some(kind));
    match broken.map_or_else(|| entries::parsed(&own.level, file, names), |(_, why)| Err(why.clone())) {
        Ok(names) => names.into_iter().for_each(|(key, name)| add(import, own, kind, key, name, file.path.clone())),
        Err(why) => import.problems.push(why),
    }
}
