//! Makes a conversation, or adjusts one that is being continued. The draft has no part in this.

use std::sync::Arc;

use anyhow::{Context as _, Result};
use mework_approvals::Level;
use mework_protocol::{
    projects::Project,
    requests::OpenOptions,
    settings::{Change, Changed, Key, Kind, Settings},
    words::WrongCall,
};
use ts_rs::TS;

use crate::{
    config::Choice,
    context::Context,
    conversation::{Conversation, record::Record},
    engine::Engine,
    presets, rules,
};

fn assignments(options: &OpenOptions) -> Result<Vec<(String, String)>, String> {
    let given = [
        (Key::Model, options.model.clone()),
        (Key::Security, options.security.map(|level| level.to_string())),
        (Key::Effort, options.effort.map(|effort| effort.to_string())),
        (Key::Plan, options.plan.then(|| "on".into())),
    ];
    let uses = options.uses.iter().map(|id| Kind::split(id).map(|(kind, name)| kind.setting(name)));
    let given = given.into_iter().filter_map(|(key, value)| Some(Ok((key, value?))));
    given.chain(uses).map(|assignment| assignment.map(|(key, value)| (key.to_string(), value))).collect()
}

impl Engine {
    /// What is wrong with the options is said before any host is dialled.
    pub async fn open(&self, context: &Context, mut options: OpenOptions) -> Result<(Arc<Conversation>, Changed)> {
        if options.security > Some(Level::Manual) || !options.allow.is_empty() {
            context.surroundings.require_user("raise the security level or allow a tool")?;
        }
        rules::check(&options.allow, &options.deny).map_err(WrongCall)?;
        options.preset.iter().try_for_each(|name| self.preset(name).map(drop))?;
        let model = match &options.model {
            Some(name) => Some(Choice::pick(context, name)?),
            None if options.conversation.is_none() && !options.latest => Some(Choice::find(context, None)?),
            None => None,
        };
        model.iter().try_for_each(|model| model.check_key(context))?;
        options.model = model.map(|model| model.name());

        let (set, mut added) = (assignments(&options).map_err(WrongCall)?, Vec::new());
        let conversation = if let Some(id) = &options.conversation {
            let conversation = self.latest_successor(id)?;
            added = self.open_workspaces(context, &options.workspaces).await?;
            conversation
        } else {
            options.workspaces.extend(options.workspaces.is_empty().then(|| ".".into()));
            let project = self.open_project(context, &options.workspaces).await?;
            match options.latest {
                true => self.latest_in(&project)?,
                false => self.begin_in(context, &project, options.preset.take())?,
            }
        };
        conversation.add_workspaces(added)?;
        let changed = self.change(context, &conversation, Change { set, preset: options.preset, roles: None }).await?;
        let record = conversation.record();
        for (rules, denies) in [(&options.allow, false), (&options.deny, true)] {
            rules.iter().try_for_each(|rule| self.add_rule(&record, false, denies, rules::written(rule)))?;
        }
        Ok((conversation, changed))
    }

    fn latest_in(&self, project: &Project) -> Result<Arc<Conversation>> {
        let latest = self
            .conversations()?
            .into_iter()
            .find(|record| record.project == project.id && record.phase_work.is_none());
        self.latest_successor(&latest.context("this project has no conversation to continue")?.id.to_string())
    }

    /// The settings last used play no part here: one `--security full` must not carry over to the next script.
    fn begin_in(&self, context: &Context, project: &Project, preset: Option<String>) -> Result<Arc<Conversation>> {
        let preset =
            self.preset(preset.as_deref().or(project.default_preset.as_deref()).unwrap_or(presets::BUILT_IN))?;
        if preset.settings.security > Level::Manual {
            context.surroundings.require_user("use a preset that raises the security level")?;
        }
        self.create(Record::new(project, Settings { panel: preset.settings, ..Settings::default() }), &preset.template)
    }
}
