//! The servers, hooks and rules in other programs' files of settings.

use mework_formats::{
    Problem, codex, hooks, mcp,
    permissions::{self, Permission},
    settings,
};
use mework_protocol::{
    catalog::{ImportFile, Other, OtherKind},
    settings::Kind,
};
use mework_shared::wire::{Scanned, TextFile};

use super::{Plan, READ_IN_PLACE};
use crate::{
    layout::Format,
    level::{Level, MAX_JSON_BYTES},
    others,
};

/// It also holds Claude Code's history.
const MAX_USER_FILE_BYTES: usize = 24 * 1024 * 1024;

pub fn wanted(level: &Level) -> Vec<(String, usize)> {
    let servers =
        if level.workspace.is_some() { (".mcp.json", MAX_JSON_BYTES) } else { (".claude.json", MAX_USER_FILE_BYTES) };
    let others = [".codex/config.toml", ".claude/settings.json", ".claude/settings.local.json"]
        .map(|name| (name, MAX_JSON_BYTES));
    [servers].into_iter().chain(others).map(|(name, most)| (name.into(), most)).collect()
}

pub fn add(plan: &mut Plan, theirs: &Scanned) {
    let [servers, codex, settings, local] = &theirs.files[..] else { return };
    type Step = fn(&mut Plan, &TextFile) -> Result<(), String>;
    let steps: [(_, Step); 3] = [(servers, add_servers), (codex, add_codex), (settings, add_settings)];
    for (file, step) in steps {
        if let Some(Err(why)) = file.as_ref().map(|file| step(plan, file)) {
            plan.shown.problems.push(why);
        }
    }
    if let Some(file) = local {
        let why = if plan.own.level.workspace.is_some() { READ_IN_PLACE } else { "it is for work in your home folder" };
        plan.shown.left.push(Other::left_out(OtherKind::File, ".claude/settings.local.json", &file.path, why));
    }
}

fn add_servers(plan: &mut Plan, file: &TextFile) -> Result<(), String> {
    let level = &plan.own.level;
    let mut unused = others::unused_keys(level, Format::Servers, file);
    if level.workspace.is_none() {
        for (folder, name) in level.parse(file, settings::servers_of_projects)? {
            let why = format!("it is only for {folder}. Declare it in that folder's .mework/mcp.json");
            plan.shown.left.push(Other::left_out(OtherKind::Entry, format!("mcp:{name}"), &file.path, &why));
        }
        let state =
            Other::left_out(OtherKind::Key, "the rest of .claude.json", &file.path, "it is Claude Code's own state");
        unused = unused.first().map(|_| state).into_iter().collect();
    }
    plan.shown.left.extend(unused);
    merge_servers(plan, file)
}

fn add_codex(plan: &mut Plan, file: &TextFile) -> Result<(), String> {
    let converted = plan.own.level.parse(file, codex::convert)?;
    for key in converted.left {
        let name = format!("{key} of config.toml");
        plan.shown.left.push(Other::left_out(OtherKind::Key, name, &file.path, "Mework has no such setting"));
    }
    merge_servers(plan, &TextFile { text: Ok(converted.servers), ..file.clone() })
}

fn merge_servers(plan: &mut Plan, file: &TextFile) -> Result<(), String> {
    let declared = plan.own.level.parse(file, |text| mcp::parse(text, &|_| None))?;
    let names = declared.into_iter().map(|server| (server.key, server.name)).collect();
    merge_entries(plan, Kind::Mcp, file, names)
}

fn add_settings(plan: &mut Plan, file: &TextFile) -> Result<(), String> {
    let declared = plan.own.level.parse(file, hooks::parse)?;
    plan.shown.left.extend(others::unused_keys(&plan.own.level, Format::Settings, file));
    if file.text.as_deref().ok().and_then(settings::disables_hooks) == Some(true) {
        plan.shown.left.push(Other::left_out(
            OtherKind::Key,
            "hooks of settings.json",
            &file.path,
            "disableAllHooks is on",
        ));
    } else {
        merge_entries(plan, Kind::Hook, file, declared.into_iter().map(|hook| (hook.key, hook.name)).collect())?;
    }
    merge_rules(plan, file)
}

/// `names` are each entry's key and name.
fn merge_entries(plan: &mut Plan, kind: Kind, file: &TextFile, names: Vec<(String, String)>) -> Result<(), String> {
    let (name, with): (_, fn(&str, &str, &[&str]) -> _) =
        if kind == Kind::Mcp { ("mcp.json", mcp::with) } else { ("hooks.json", hooks::with) };
    if names.is_empty() {
        return Ok(());
    }
    let own = own_text(plan, name)?;
    let new = names.iter().filter(|(key, name)| plan.add_entry(kind, key, name, &file.path, false));
    let keys: Vec<&str> = new.map(|(key, _)| key.as_str()).collect();
    if !keys.is_empty() {
        let merged = plan.own.level.parse(file, |source| with(&own, source, &keys))?;
        rewrite(plan, name, merged);
    }
    Ok(())
}

fn merge_rules(plan: &mut Plan, file: &TextFile) -> Result<(), String> {
    const NAME: &str = "permissions.json";
    let level = &plan.own.level;
    let theirs = level.parse(file, permissions::parse)?;
    if theirs.is_empty() {
        return Ok(());
    }
    if level.workspace.is_some() {
        plan.shown.left.push(Other::left_out(
            OtherKind::Key,
            "permissions of settings.json",
            &file.path,
            READ_IN_PLACE,
        ));
        return Ok(());
    }
    let own = own_text(plan, NAME)?;
    let locate = |problem: Problem| level.locate(&level.folder().join(NAME), &problem);
    let known = permissions::parse(&own).map_err(locate)?;
    let mut new: Vec<&Permission> = Vec::new();
    for rule in &theirs {
        let name = format!("{} {}", rule.effect.word(), rule.written);
        if let Err(problem) = &rule.rules {
            plan.shown.left.push(Other::left_out(OtherKind::Rule, name, &file.path, &problem.cause));
            continue;
        }
        let is_new = !known.iter().any(|other| other.effect == rule.effect && other.written == rule.written);
        plan.shown.files.push(ImportFile { kind: OtherKind::Rule, name, from: file.path.clone(), is_new });
        new.extend(is_new.then_some(rule));
    }
    if !new.is_empty() {
        let merged = permissions::with(&own, &new).map_err(locate)?;
        rewrite(plan, NAME, merged);
    }
    Ok(())
}

/// With what is planned for it already. Nothing is added to a file that is broken.
fn own_text(plan: &Plan, name: &str) -> Result<String, String> {
    let path = plan.own.level.folder().join(name);
    match (plan.rewrites.iter().find(|(planned, _)| *planned == path), plan.own.file(&path)) {
        (Some((_, text)), _) => Ok(text.clone()),
        (None, Some(file)) => plan.own.level.parse(file, |text| settings::unused(text, &[]).map(|_| text.into())),
        (None, None) => Ok("{}\n".into()),
    }
}

fn rewrite(plan: &mut Plan, name: &str, text: String) {
    let path = plan.own.level.folder().join(name);
    plan.rewrites.retain(|(planned, _)| *planned != path);
    plan.rewrites.push((path, text));
}
