//! Every change to a conversation's settings comes through here, and so meets the lock.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use jiff::Timestamp;
use mework_catalog::{level, select};
use mework_config::{context::Context, providers::Choice};
use mework_conversation::{
    Conversation,
    lock::Lock,
    rows::{self, Names},
    state::{State, update::Update},
};
use mework_protocol::{
    confirmation::Concern,
    presets::Preset,
    settings::{Change, Changed, Key, Mark, Settings, USUAL_SHELL},
    words::{self, WrongCall},
    workspace::Workspace,
};
use mework_store::{panel::for_workspaces, record::Record};

use super::{key::parse_key, roles};
use crate::{Runtime, turn::call::tool::table::Tools};

pub async fn change(
    runtime: &Runtime,
    context: &Context,
    conversation: &Arc<Conversation>,
    change: Change,
) -> Result<Changed> {
    let preset = change.preset.as_deref().map(|name| runtime.library.preset(name)).transpose()?;
    let (record, mut changed) = (conversation.record(), Changed::default());
    let is_empty = preset.is_none() && change.set.is_empty() && change.roles.is_none();
    ensure!(is_empty || record.parent.is_none(), "a subagent has the settings of the conversation that started it");
    let assignments = assignments(&runtime.tools, context, &record, &change.set, &mut changed.warnings)?;
    let levels = async { Ok(level::levels_of(&runtime.machines, context, &record.workspaces).await) };
    let selection = select::select(context, levels, &record.settings.panel, &record.lapsed, assignments).await?;
    let assignments = &selection.assignments;

    conversation.refresh_model(context);
    let mut state = conversation.state();
    let template = preset.as_ref().map(|preset| &preset.template).filter(|template| !template.is_empty());
    if template.is_some() {
        state.activity().require_idle("a template can't replace the timeline")?;
    }

    let mut settings = state.record().settings.clone();
    if let Some((_, name)) = assignments.iter().rfind(|(key, _)| *key == Key::Model) {
        settings.model.clone_from(name);
    }
    // With a new timeline the conversation starts over, and has nothing cached.
    let last_request = state.last_request().filter(|_| template.is_none());
    let lock = Lock::of(last_request, &settings.model, Timestamp::now());
    if let Some(lock) = lock.as_ref().filter(|_| settings.model != state.record().settings.model) {
        changed.undone = lock.restore(&mut settings);
    }

    let before = settings.panel.clone();
    let marked = |settings: &Settings, mark| {
        let has_mark = |key: &Key| {
            lock.as_ref().is_some_and(|lock| lock.mark(key, &before) == Some(mark)) && !selection.broken.contains(key)
        };
        settings.panel.differences(&before).into_iter().filter(has_mark).collect::<Vec<_>>()
    };
    if let Some(preset) = &preset {
        settings.panel = for_workspaces(preset.settings.clone(), &state.record().workspaces);
        changed.kept = marked(&settings, Mark::Gray);
        changed.kept.iter().for_each(|key| settings.copy(key, &before));
    }
    selection.remember_in(&mut settings.panel);
    assignments.iter().try_for_each(|(key, value)| settings.set(key, value)).map_err(WrongCall)?;
    settings.panel.roles = change.roles.unwrap_or(settings.panel.roles);
    roles::check(&runtime.tools, &settings.panel.roles).map_err(WrongCall)?;

    let names = Names::of(&[&state.record().settings.panel, &settings.panel], &[]);
    let mut native_uses = lock.iter().flat_map(|lock| &lock.last.native_uses);
    if let Some(key) = native_uses.find(|key| settings.panel.get(key) != before.get(key)) {
        bail!(
            "{key} can't change: the provider's own tool has been used, which fixes it (gray). Branch or start a conversation"
        );
    }
    if let fixed @ [_, ..] = &marked(&settings, Mark::Gray)[..] {
        bail!(
            "{} can't change: {} can't take tool changes in mid-conversation, so its tool set-up is fixed (gray). \
             Branch or start a conversation, pick another model, or set mid_conversation_tools = true for this one",
            words::list(&names.all_shown(fixed)),
            settings.model
        );
    }
    check_rights(context, &state.record().settings, &settings)?;
    let invalidating = marked(&settings, Mark::Orange);
    let warns = !invalidating.is_empty() && !state.record().was_warned_of_cache;
    if let Some(lock) = lock.as_ref().filter(|_| warns) {
        confirm_cache_miss(context, lock, names.all_shown(&invalidating))?;
    }
    if let Some(preset) = preset.as_ref().filter(|_| template.is_some()) {
        confirm_replacing(context, &state, preset)?;
    }

    let mut update = Update::of(&state);
    update.record.settings = settings;
    update.record.lapsed.extend(selection.lapsed.iter().cloned());
    update.record.is_untouched &= is_empty;
    if let Some(preset) = &preset {
        update.record.preset = Some(preset.name.clone());
    }
    update.record.was_warned_of_cache |= warns;
    template.into_iter().for_each(|template| update.start_over_with(&state, template));
    state.commit(update)?;
    state.announce();
    if !is_empty && state.record().phase_work.is_none() {
        // The change is stored. An error now would say that it was not.
        let _ = runtime.library.remember_settings(state.record());
    }
    if state.activity().is_idle() {
        runtime.servers.let_go(conversation.id, |key| state.record().settings.panel.mcp.contains(key));
    }
    Ok(Changed { undone: names.all_shown(&changed.undone), kept: names.all_shown(&changed.kept), ..changed })
}

fn check_rights(context: &Context, before: &Settings, after: &Settings) -> Result<()> {
    let (old, new) = (&before.panel, &after.panel);
    if new.security > old.security
        || (before.plan && !after.plan)
        || new.hooks != old.hooks
        || !new.mcp.is_subset(&old.mcp)
    {
        context
            .surroundings
            .require_user("raise the security level, leave Plan mode, or choose hooks or MCP servers")?;
    }
    Ok(())
}

/// With each key known, each group spelled out and the model found.
fn assignments(
    tools: &Tools,
    context: &Context,
    record: &Record,
    set: &[(String, String)],
    warnings: &mut Vec<String>,
) -> Result<Vec<(Key, String)>> {
    let mut assignments = Vec::new();
    for (name, value) in set {
        for key in keys(tools, name.trim(), record).map_err(WrongCall)? {
            let model = (key == Key::Model).then(|| Choice::pick(context, value.trim())).transpose()?;
            warnings.extend(model.as_ref().and_then(Choice::doubt));
            let value = model.map_or(value.clone(), |model| model.name());
            assignments.push((key, value));
        }
    }
    Ok(assignments)
}

fn keys(tools: &Tools, name: &str, Record { settings, workspaces, .. }: &Record) -> Result<Vec<Key>, String> {
    let mut tool_rows = rows::rows(tools, settings, workspaces);
    tool_rows.retain(|row| matches!(row.key, Key::Tool(_)));
    if let Some(group) = name.strip_prefix("tools.") {
        let mut groups: Vec<&str> = tool_rows.iter().map(|row| row.group.as_str()).collect();
        groups.dedup();
        return match groups.contains(&group) {
            true => Ok(tool_rows.iter().filter(|row| row.group == group).map(|row| row.key.clone()).collect()),
            false => Err(words::unknown("group of tools", group, groups)),
        };
    }
    let usual = |workspace: &Workspace| workspace.shells.first().cloned().map(Key::Tool);
    match parse_key(tools, name)? {
        Key::Tool(tool) if tool == USUAL_SHELL => Ok(workspaces.iter().filter_map(usual).collect()),
        key @ Key::Tool(_) if tool_rows.iter().all(|row| row.key != key) => {
            Err(format!("{key}: no machine of this conversation has that shell"))
        }
        key => Ok(vec![key]),
    }
}

fn confirm_cache_miss(context: &Context, lock: &Lock, keys: Vec<Key>) -> Result<()> {
    let (tokens, usd) = (lock.last.tokens, lock.cost_of_a_miss());
    let cost = usd.map(|usd| format!(", for about {}", words::dollars(usd))).unwrap_or_default();
    let question = format!(
        "This change invalidates the cache ({}): the next request sends all {tokens} tokens afresh{cost}.",
        words::list(&keys)
    );
    context.confirm(question, Concern::Cache { keys, tokens, usd })
}

fn confirm_replacing(context: &Context, state: &State, preset: &Preset) -> Result<()> {
    let entries = state.timeline().len();
    if entries == 0 || state.record().template_length == Some(entries) {
        return Ok(());
    }
    let question = format!(
        "The template of {} replaces this conversation's timeline of {}.",
        preset.name,
        words::count(entries as u64, "message")
    );
    context.confirm(question, Concern::Timeline { entries })
}
