//! Presets: saved settings, with a template of opening messages.

mod file;

use anyhow::{Result, ensure};
use mework_protocol::{
    catalog::Among,
    presets::{Preset, PresetChange, PresetSource, PresetView, TemplateEdit},
    settings::{Panel, Settings},
    surroundings::Surroundings,
    words::{self, WrongCall},
    written::Written,
};
use ts_rs::TS;

use crate::conversation::written;
use crate::settings::check_panel;
use crate::{catalog::select::Selection, context::Context, engine::Engine, prompts, settings::rows};

pub const BUILT_IN: &str = "mework";
const MAX_NAME_CHARS: usize = 80;
const MAX_TEMPLATE_MESSAGES: usize = 100_000;

pub fn built_in() -> Preset {
    let template = vec![Written::System { text: prompts::ENGINEERING.trim_end().into() }];
    Preset { name: BUILT_IN.into(), settings: Panel::default(), template }
}

fn apply(preset: &mut Preset, change: PresetChange, selection: Selection) -> Result<(), String> {
    preset.name = change.name.as_deref().unwrap_or(&preset.name).trim().into();
    let panel = change.settings.unwrap_or_else(|| preset.settings.clone());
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
    check(preset)
}

fn check(preset: &Preset) -> Result<(), String> {
    let name = &preset.name;
    if name.is_empty() || name.chars().count() > MAX_NAME_CHARS || name.contains(char::is_control) {
        return Err(format!("a preset's name is one line of 1 to {MAX_NAME_CHARS} characters"));
    }
    if name.eq_ignore_ascii_case(BUILT_IN) {
        return Err(format!("the built-in preset {BUILT_IN} can't be changed; save it under a new name"));
    }
    if preset.template.len() > MAX_TEMPLATE_MESSAGES {
        return Err(format!("a template has at most {MAX_TEMPLATE_MESSAGES} messages"));
    }
    check_panel(&preset.settings)?;
    let numbered = |(number, message): (u32, &Written)| {
        written::check(message).map_err(|why| format!("message {number} of the template: {why}"))
    };
    (1..).zip(&preset.template).try_for_each(numbered)
}

impl Engine {
    /// The built-in one first.
    pub fn presets(&self) -> Result<Vec<Preset>> {
        Ok([built_in()].into_iter().chain(self.store.presets()?).collect())
    }

    pub fn preset(&self, name: &str) -> Result<Preset> {
        let own = name.eq_ignore_ascii_case(BUILT_IN).then(built_in);
        if let Some(preset) = own.or(self.store.preset(name)?) {
            return Ok(preset);
        }
        let all = self.presets()?;
        Err(WrongCall(words::unknown("preset", name, all.iter().map(|preset| preset.name.as_str()))).into())
    }

    pub fn preset_view(&self, name: &str) -> Result<PresetView> {
        let preset = self.preset(name)?;
        let rows = rows::of_preset(&preset.settings, &self.every_workspace()?);
        Ok(PresetView { rows, is_built_in: preset.name == BUILT_IN, preset })
    }

    /// One that has the same name is replaced only if that is asked for.
    pub async fn add_preset(
        &self,
        context: &Context,
        source: PresetSource,
        change: PresetChange,
        replace: bool,
    ) -> Result<Preset> {
        context.surroundings.require_user("change a preset")?;
        let mut origin = String::new();
        let mut preset = match source {
            PresetSource::Preset { preset } => self.preset(&preset)?,
            PresetSource::Conversation { conversation, with_timeline } => {
                let conversation = self.conversation(&conversation)?;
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
        let selection = self.select_for(context, &preset, &change).await?;
        apply(&mut preset, change, selection).map_err(|why| WrongCall(origin + &why))?;
        let _one_at_a_time = self.library.lock().unwrap();
        ensure!(replace || self.store.preset(&preset.name)?.is_none(), "there is a preset {:?} already", preset.name);
        self.store.save_preset(&preset.name, Some(&preset))?;
        Ok(preset)
    }

    pub async fn change_preset(&self, context: &Context, name: &str, change: PresetChange) -> Result<Preset> {
        context.surroundings.require_user("change a preset")?;
        let selection = self.select_for(context, &self.own_preset(name)?, &change).await?;
        let _one_at_a_time = self.library.lock().unwrap();
        let mut preset = self.own_preset(name)?;
        apply(&mut preset, change, selection).map_err(WrongCall)?;
        let is_free = preset.name.eq_ignore_ascii_case(name) || self.store.preset(&preset.name)?.is_none();
        ensure!(is_free, "there is a preset {:?} already", preset.name);
        self.store.save_preset(name, Some(&preset))?;
        Ok(preset)
    }

    pub fn remove_preset(&self, client: &Surroundings, name: &str) -> Result<()> {
        client.require_user("remove a preset")?;
        let _one_at_a_time = self.library.lock().unwrap();
        self.store.save_preset(&self.own_preset(name)?.name, None)
    }

    pub fn export_preset(&self, name: &str) -> Result<String> {
        let mut preset = self.preset(name)?;
        for image in preset.template.iter_mut().flat_map(Written::images_mut) {
            *image = self.store.whole(image)?;
        }
        file::write(&preset)
    }

    async fn select_for(&self, context: &Context, preset: &Preset, change: &PresetChange) -> Result<Selection> {
        let assignment = |(name, value): &(String, String)| match crate::settings::parse_key(name.trim())? {
            key if key.is_in_presets() => Ok((key, value.clone())),
            key => Err(format!("{key} is not part of a preset; choose it for each conversation")),
        };
        let assignments = change.set.iter().map(assignment).collect::<Result<_, _>>().map_err(WrongCall)?;
        let (workspaces, of_preset) = (change.workspaces.clone(), change.in_every_project.then(|| preset.name.clone()));
        let among = Among { conversation: None, workspaces, preset: of_preset };
        self.select(context, async { Ok(self.levels(context, &among).await?.0) }, &preset.settings, assignments).await
    }

    fn own_preset(&self, name: &str) -> Result<Preset> {
        let preset = self.preset(name)?;
        check(&preset).map_err(WrongCall)?;
        Ok(preset)
    }
}
