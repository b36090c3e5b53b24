//! Makes a conversation, or adjusts one that is being continued.

use std::sync::Arc;

use anyhow::{Context as _, Result, ensure};
use jiff::Timestamp;
use mework_approvals::{Level, Rule};
use mework_models::{Effort, Usage};
use mework_shared::wire::{Outcome, Work};
use serde::{Deserialize, Serialize};

use crate::{
    Context, Conversation, ConversationId, Engine, Item, Record, Settings, Workspace, WrongCall, config::Choice,
    prompts, rules, store::Row, tools,
};

const MAX_WORKSPACES: usize = 32;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct OpenOptions {
    /// Continue this one.
    pub conversation: Option<String>,
    /// Continue the latest one of the project that `workspaces` make.
    pub latest: bool,
    /// For a conversation that exists, these are added to those that it has.
    pub workspaces: Vec<String>,
    pub model: Option<String>,
    pub security: Option<Level>,
    pub effort: Option<Effort>,
    pub allow: Vec<Rule>,
    pub deny: Vec<Rule>,
}

impl Engine {
    /// Everything is checked before anything is changed.
    pub async fn open(&self, context: &Context, options: OpenOptions) -> Result<Arc<Conversation>> {
        if options.security > Some(Level::Manual) || !options.allow.is_empty() {
            context.surroundings.require_user("raise the security level or allow a tool")?;
        }
        options.allow.iter().chain(&options.deny).try_for_each(rules::check).map_err(WrongCall)?;
        let mut existing = options.conversation.as_deref().map(|id| self.conversation(id)).transpose()?;
        let is_new = existing.is_none() && !options.latest;
        let model =
            (is_new || options.model.is_some()).then(|| Choice::find(context, options.model.as_deref())).transpose()?;
        model.iter().try_for_each(|model| model.check_key(context))?;

        let here = (existing.is_none() && options.workspaces.is_empty()).then(|| ".".to_owned());
        let mut workspaces: Vec<Workspace> = Vec::new();
        for address in options.workspaces.iter().chain(&here) {
            let workspace = self.open_workspace(context, address).await?;
            if !workspaces.iter().any(|known| known.is_same(&workspace)) {
                workspaces.push(workspace);
            }
        }
        let project = workspaces
            .iter()
            .map(|workspace| format!("{} {}", workspace.key, workspace.path))
            .collect::<Vec<_>>()
            .join("\n");
        if options.latest && existing.is_none() {
            let latest = self.conversations()?.into_iter().find(|record| record.project == project);
            existing = Some(
                self.conversation(&latest.context("this project has no conversation to continue")?.id.to_string())?,
            );
        }

        let conversation = match existing {
            Some(conversation) => conversation,
            None => self.create(project)?,
        };
        conversation.add_workspaces(workspaces)?;
        let record = conversation.update_record(|record| {
            let settings = &mut record.settings;
            model.iter().for_each(|model| settings.model = model.name());
            settings.security = options.security.unwrap_or(settings.security);
            settings.effort = options.effort.or(settings.effort);
        })?;
        for (rules, denies) in [(&options.allow, false), (&options.deny, true)] {
            rules.iter().try_for_each(|rule| self.add_rule(&record, false, denies, rules::written(rule)))?;
        }
        Ok(conversation)
    }

    async fn open_workspace(&self, context: &Context, address: &str) -> Result<Workspace> {
        let address = context.address(address)?;
        let host = self.connect(context, &address.machine).await?;
        let Outcome::Folder(folder) = host.work(Work::OpenFolder(address.path)).await? else {
            return Err(host.unexpected_answer().into());
        };
        let platform = host.connect().await?;
        Ok(Workspace {
            machine: host.label().into(),
            host: address.machine,
            ssh_config: context.caller.ssh_config.clone(),
            key: host.key().into(),
            current_folder: folder.path.clone(),
            path: folder.path,
            in_git: folder.in_git,
            system: format!("{} {}", platform.os, platform.arch),
            home: platform.home,
            shells: platform.shells.into_iter().map(|shell| shell.name).collect(),
        })
    }

    fn create(&self, project: String) -> Result<Arc<Conversation>> {
        let (id, now) = (ConversationId::random(), Timestamp::now());
        let settings =
            Settings { model: String::new(), security: Level::Manual, effort: None, tools: tools::default_names() };
        let (title, workspaces, usage) = (String::new(), Vec::new(), Usage::default());
        let record = Record {
            id,
            title,
            project,
            created: now,
            updated: now,
            workspaces,
            settings,
            usage,
            usd: None,
            ending: None,
        };
        self.store.save(id, [Row::Record(&record)])?;
        let conversation = self.conversation(&id.to_string())?;
        conversation.append(vec![Item::System { text: prompts::ENGINEERING.into() }])?;
        Ok(conversation)
    }
}

impl Conversation {
    /// The model learns of them from an entry of their own, so nothing earlier in the timeline changes.
    fn add_workspaces(&self, mut workspaces: Vec<Workspace>) -> Result<()> {
        let known = self.record().workspaces;
        workspaces.retain(|workspace| !known.iter().any(|known| known.is_same(workspace)));
        if workspaces.is_empty() {
            return Ok(());
        }
        ensure!(
            known.len() + workspaces.len() <= MAX_WORKSPACES,
            "a conversation has at most {MAX_WORKSPACES} workspaces"
        );
        ensure!(self.state().turn.is_none(), "a workspace can't be added while a turn is running");
        let record = self.update_record(|record| {
            for usual_shell in workspaces.iter().filter_map(|workspace| workspace.shells.first()) {
                if !record.settings.tools.contains(usual_shell) {
                    record.settings.tools.push(usual_shell.clone());
                }
            }
            record.workspaces.extend(workspaces);
        })?;
        self.append(vec![Item::System { text: prompts::workspaces(&record.workspaces) }]).map(drop)
    }
}
