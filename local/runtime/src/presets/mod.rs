//! Makes and changes presets: saved settings, with a template of opening messages.

mod file;

use anyhow::{Result, ensure};
use mework_catalog::select::{self, Selection};
use mework_config::context::Context;
use mework_conversation::{library::BUILT_IN_PRESET, rows, written};
use mework_protocol::{
    catalog::Among,
    presets::{Preset, PresetChange, PresetSource, PresetView, TemplateEdit},
    settings::Settings,
    surroundings::Surroundings,
    words::{self, WrongCall},
    written::Written,
};

use crate::{
    Runtime,
    settings::{check_panel, key::parse_key},
    turn::call::tool::table::Tools,
};

const MAX_NAME_CHARS: usize = 80;
const MAX_TEMPLATE_MESSAGES: usize = 100_000;

fn apply(tools: &Tools, preset: &mut Preset, change: PresetChange, selection: Selection) -> Result<(), String> {
    preset.name = change.name.as_deref().unwrap_or(&preset.name).trim().into();
    let panel = change.settings.map_or_else(|| preset.settings.clone(), |panel| *panel);
    let mut settings = Settings { panel, ..Settings::default() };
    selection.remember_in(&mut settings.panel);
    selection.assignments.iter().try_for_each(|(key, value)| settings.set(key, value))?;
    if let Some(roles) = change.roles {
        settings.panel.roles = roles;
    }
    preset.settings = settings.panel;
    if let Some(TemplateEdit { at, remove, insert }) = change.template {
        if at.saturating_add(remove) > preset.template.len() {
            return Err(format!("the template has only {}", words::count(preset.template.len() as u64, "message")));
        }
        preset.template.splice(at..at + remove, insert);
    }
    check(tools, preset)
}

fn check(tools: &Tools, preset: &Preset) -> Result<(), String> {
    let name = &preset.name;
    if name.is_empty() || name.chars().count() > MAX_NAME_CHARS || name.contains(char::is_control) {
        return Err(format!("a preset's name is one line of 1 to {MAX_NAME_CHARS} characters"));
    }
    if name.eq_ignore_ascii_case(BUILT_IN_PRESET) {
        return Err(unchangeable(BUILT_IN_PRESET));
    }
    if preset.template.len() > MAX_TEMPLATE_MESSAGES {
        return Err(format!("a template has at most {MAX_TEMPLATE_MESSAGES} messages"));
    }
    check_panel(tools, &preset.settings)?;
    let numbered = |(number, message): (u32, &Written)| {
        written::check(message).map_err(|why| format!("message {number} of the template: {why}"))
    };
    (1..).zip(&preset.template).try_for_each(numbered)
}

fn unchangeable(name: &str) -> String {
    format!("the built-in preset {name} can't be changed; save it under a new name")
}

pub fn view(runtime: &Runtime, name: &str) -> Result<PresetView> {
    let preset = runtime.library.preset(name)?;
    let rows = rows::of_preset(&*runtime.tools, &preset.settings, &runtime.library.every_workspace()?);
    Ok(PresetView { rows, is_built_in: runtime.library.is_built_in(&preset.name)?, preset })
}

/// One that has the same name is replaced only if that is asked for.
pub async fn add(
    runtime: &Runtime,
    context: &Context,
    source: PresetSource,
    change: PresetChange,
    replace: bool,
) -> Result<Preset> {
    context.surroundings.require_user("change a preset")?;
    let mut origin = String::new();
    let mut preset = match source {
        PresetSource::Preset { preset } => runtime.library.preset(&preset)?,
        PresetSource::Conversation { conversation, with_timeline } => {
            let conversation = runtime.conversations.find(&conversation)?;
            let state = conversation.state();
            let entries = state.timeline().iter().filter(|_| with_timeline);
            Preset {
                name: String::new(),
                settings: state.record().settings.panel.clone().portable(&state.record().workspaces),
                template: entries.filter_map(|entry| written::from_item(&entry.item)).collect(),
            }
        }
        PresetSource::File { path, text } => {
            origin = format!("Local: {path}: ");
            file::parse(&path, &text)?
        }
    };
    let selection = select_for(runtime, context, &preset, &change).await?;
    apply(&runtime.tools, &mut preset, change, selection).map_err(|why| WrongCall(origin + &why))?;
    runtime.library.add_preset(&preset, replace)?;
    Ok(preset)
}

pub async fn change(runtime: &Runtime, context: &Context, name: &str, change: PresetChange) -> Result<Preset> {
    context.surroundings.require_user("change a preset")?;
    let selection = select_for(runtime, context, &own_preset(runtime, name)?, &change).await?;
    runtime
        .library
        .update_preset(name, |preset| Ok(apply(&runtime.tools, preset, change, selection).map_err(WrongCall)?))
}

pub fn remove(runtime: &Runtime, client: &Surroundings, name: &str) -> Result<()> {
    client.require_user("remove a preset")?;
    runtime.library.remove_preset(&own_preset(runtime, name)?.name)
}

pub fn export(runtime: &Runtime, name: &str) -> Result<String> {
    let mut preset = runtime.library.preset(name)?;
    for image in preset.template.iter_mut().flat_map(Written::images_mut) {
        *image = runtime.store.whole(image)?;
    }
    file::write(&preset)
}

async fn select_for(runtime: &Runtime, context: &Context, preset: &Preset, change: &PresetChange) -> Result<Selection> {
    let assignment = |(name, value): &(String, String)| match parse_key(&runtime.tools, name.trim())? {
        key if key.is_in_presets() => Ok((key, value.clone())),
        key => Err(format!("{key} is not part of a preset; choose it for each conversation")),
    };
    let assignments = change.set.iter().map(assignment).collect::<Result<_, _>>().map_err(WrongCall)?;
    let (workspaces, of_preset) = (change.workspaces.clone(), change.in_every_project.then(|| preset.name.clone()));
    let among = Among { conversation: None, workspaces, preset: of_preset };
    select::select(
        context,
        async { Ok(runtime.catalog.levels(context, &among).await?.0) },
        &preset.settings,
        &Default::default(),
        assignments,
    )
    .await
}

fn own_preset(runtime: &Runtime, name: &str) -> Result<Preset> {
    let preset = runtime.library.preset(name)?;
    ensure!(!runtime.library.is_built_in(name)?, WrongCall(unchangeable(&preset.name)));
    check(&runtime.tools, &preset).map_err(WrongCall)?;
    Ok(preset)
}
