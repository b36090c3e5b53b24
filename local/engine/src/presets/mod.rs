//! Presets: saved settings, with a template of opening messages.

mod file;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::{
    Among, Context, Engine, Panel, Row, Settings, Surroundings, Written, WrongCall,
    catalog::select::Selection,
    prompts,
    settings::{Key, rows},
    words,
};

pub const BUILT_IN: &str = "mework";
const MAX_NAME_CHARS: usize = 80;
const MAX_TEMPLATE_MESSAGES: usize = 100_000;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(default, deny_unknown_fields)]
pub struct Preset {
    pub name: String,
    pub settings: Panel,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub template: Vec<Written>,
}

/// A preset as a client shows it.
#[derive(Clone, Debug, Serialize, Deserialize, TS)]
pub struct PresetView {
    pub preset: Preset,
    pub rows: Vec<Row>,
    /// It can only be saved under a new name.
    pub is_built_in: bool,
}

/// Where a new preset's settings and template come from.
#[derive(Clone, Debug, Serialize, Deserialize, TS)]
#[serde(tag = "from", rename_all = "snake_case")]
pub enum PresetSource {
    Preset {
        preset: String,
    },
    Conversation {
        conversation: String,
        with_timeline: bool,
    },
    /// `path` is only for messages: the client has read the file.
    File {
        path: String,
        text: String,
    },
}

/// Its parts apply in this order, together or not at all.
#[derive(Clone, Debug, Default, Serialize, Deserialize, TS)]
#[serde(default)]
pub struct PresetChange {
    pub name: Option<String>,
    pub settings: Option<Panel>,
    pub set: Vec<(String, String)>,
    pub roles: Option<Vec<crate::Role>>,
    /// Where to look for the entries that `set` names, besides the global level.
    pub workspaces: Vec<String>,
    /// Look in the workspaces of every project instead.
    pub in_every_project: bool,
    pub template: Option<TemplateEdit>,
}

/// Takes `remove` messages out of a template from position `at`, and puts `insert` there.
#[derive(Clone, Debug, Serialize, Deserialize, TS)]
pub struct TemplateEdit {
    pub at: usize,
    #[serde(default)]
    pub remove: usize,
    #[serde(default)]
    pub insert: Vec<Written>,
}

impl Preset {
    pub(crate) fn built_in() -> Self {
        let template = vec![Written::System { text: prompts::ENGINEERING.trim_end().into() }];
        Self { name: BUILT_IN.into(), settings: Panel::default(), template }
    }

    fn apply(&mut self, change: PresetChange, selection: Selection) -> Result<(), String> {
        self.name = change.name.as_deref().unwrap_or(&self.name).trim().into();
        let panel = change.settings.unwrap_or_else(|| self.settings.clone());
        let mut settings = Settings { panel, ..Settings::default() };
        selection.remember_in(&mut settings.panel);
        selection.assignments.iter().try_for_each(|(key, value)| settings.set(key, value))?;
        if let Some(roles) = change.roles {
            settings.panel.roles = roles;
        }
        self.settings = settings.panel;
        if let Some(TemplateEdit { at, remove, insert }) = change.template {
            if at.saturating_add(remove) > self.template.len() {
                return Err(format!("the template has only {}", words::count(self.template.len() as u64, "message")));
            }
            self.template.splice(at..at + remove, insert);
        }
        self.check()
    }

    fn check(&self) -> Result<(), String> {
        let name = &self.name;
        if name.is_empty() || name.chars().count() > MAX_NAME_CHARS || name.contains(char::is_control) {
            return Err(format!("a preset's name is one line of 1 to {MAX_NAME_CHARS} characters"));
        }
        if name.eq_ignore_ascii_case(BUILT_IN) {
            return Err(format!("the built-in preset {BUILT_IN} can't be changed; save it under a new name"));
        }
        if self.template.len() > MAX_TEMPLATE_MESSAGES {
            return Err(format!("a template has at most {MAX_TEMPLATE_MESSAGES} messages"));
        }
        self.settings.check()?;
        let numbered = |(number, message): (u32, &Written)| {
            message.check().map_err(|why| format!("message {number} of the template: {why}"))
        };
        (1..).zip(&self.template).try_for_each(numbered)
    }
}

impl Engine {
    /// The built-in one first.
    pub fn presets(&self) -> Result<Vec<Preset>> {
        Ok([Preset::built_in()].into_iter().chain(self.store.presets()?).collect())
    }

    pub fn preset(&self, name: &str) -> Result<Preset> {
        let built_in = name.eq_ignore_ascii_case(BUILT_IN).then(Preset::built_in);
        if let Some(preset) = built_in.or(self.store.preset(name)?) {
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
                    template: entries.filter_map(|entry| Written::of(&entry.item)).collect(),
                }
            }
            PresetSource::File { path, text } => {
                origin = format!("Local: {path}: ");
                file::parse(&path, &text)?
            }
        };
        let selection = self.select_for(context, &preset, &change).await?;
        preset.apply(change, selection).map_err(|why| WrongCall(origin + &why))?;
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
        preset.apply(change, selection).map_err(WrongCall)?;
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
        let assignment = |(name, value): &(String, String)| match name.trim().parse::<Key>()? {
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
        preset.check().map_err(WrongCall)?;
        Ok(preset)
    }
}
