//! A subagent's conversation is drawn from its parent's, and can only be narrower.

use std::sync::Arc;

use mework_catalog::{
    level,
    roles::{self, FileRole},
};
use mework_config::{context::Context, providers::Choice};
use mework_conversation::{
    Conversation, known_tools, prompts,
    state::{State, copy},
    written,
};
use mework_protocol::{
    conversation::Parent,
    settings::{Backend, Panel, Role, Settings},
    timeline::{Entry, Item, split_opening},
    words,
    workspace::Workspace,
    written::Written,
};
use mework_store::{Store, panel::for_workspaces, record::Record};
use serde_json::{Map, Value};

use crate::{
    Runtime,
    turn::call::{
        rules,
        tool::{Group, table::Tools},
    },
};

#[derive(Clone, Debug)]
pub struct Assignment {
    pub name: String,
    pub prompt: String,
    pub role: Option<String>,
    pub has_history: bool,
    pub schema: Option<Map<String, Value>>,
}

pub struct Placement {
    pub task: u32,
    pub is_step: bool,
    /// In place of the parent's workspaces.
    pub worktree: Option<Workspace>,
}

pub struct Child {
    pub record: Record,
    timeline: Vec<Arc<Entry>>,
}

impl Assignment {
    /// `listed` are the files' roles, if a turn has them at hand. The error is for the model.
    pub async fn find_role(
        &self,
        runtime: &Runtime,
        context: &Context,
        parent: &Conversation,
        listed: Option<&[FileRole]>,
        is_step: bool,
    ) -> Result<Option<Role>, String> {
        let record = parent.record();
        let from_files = match (&self.role, listed) {
            (Some(name), None) => read_roles(runtime, context, &record, name).await,
            (Some(name), Some(listed)) if listed.iter().any(|known| known.role.name == *name) => {
                read_roles(runtime, context, &record, name).await
            }
            (_, listed) => listed.unwrap_or_default().into(),
        };
        let panel = roles::merged(&record.settings.panel, &from_files);
        let Some(mut role) = self.role_in(&panel, is_step)?.cloned() else { return Ok(None) };
        let unusable = |error: anyhow::Error| format!("the role {} can't be used: {error:#}", role.name);
        if let Some(rule) =
            rules::policy(runtime, context, &record).map_err(unusable)?.denial_of(known_tools::AGENT_SPAWN, &role.name)
        {
            return Err(prompts::denied_by_rule(rule));
        }
        // A file names a model as Claude Code does, by a word such as `haiku`.
        let is_from_a_file = !record.settings.panel.roles.contains(&role);
        if let Some(word) = role.model.clone().filter(|model| is_from_a_file && !model.contains('/')) {
            let choice = Choice::of(context, &record.settings).map_err(unusable)?;
            role.model = choice.sibling_called(&word);
            if role.model.is_none() {
                parent.warn(format!(
                    "{} has no model like {word}, so {} runs on {}",
                    choice.provider_name(),
                    role.name,
                    choice.name()
                ));
            }
        }
        if let Some(model) = &role.model {
            Choice::find(context, Some(model)).and_then(|choice| choice.check_key(context)).map_err(unusable)?;
        }
        Ok(Some(role))
    }

    fn role_in<'a>(&self, panel: &'a Panel, is_step: bool) -> Result<Option<&'a Role>, String> {
        let names = || panel.roles.iter().map(|role| role.name.as_str());
        let requires_a_role = panel.requires_a_role() && !is_step;
        match &self.role {
            _ if requires_a_role && self.has_history => {
                Err("context can't be `conversation` while a role is required".into())
            }
            None if requires_a_role => {
                Err(format!("agent_type is required: {}", words::list(&names().collect::<Vec<_>>())))
            }
            None => Ok(None),
            Some(name) => {
                let role = panel.roles.iter().find(|role| role.name == *name);
                role.map(Some).ok_or_else(|| words::unknown("agent_type", name, names()))
            }
        }
    }

    pub fn draw_up(&self, tools: &Tools, role: Option<&Role>, parent: &State, placement: Placement) -> Child {
        let Placement { task, is_step, worktree } = placement;
        let original = parent.record();
        let is_mcp = |name: &&String| name.starts_with(known_tools::MCP_PREFIX);
        let mut record = Record {
            phase_work: original.phase_work.clone(),
            next_entry: original.next_entry,
            parent: Some(Parent {
                conversation: original.id,
                name: self.name.clone(),
                role: self.role.clone(),
                task,
                is_step,
                mcp_tools: role.map(|role| role.tools.iter().filter(is_mcp).cloned().collect()),
                schema: self.schema.clone(),
            }),
            ..original.sibling(self.name.clone())
        };
        worktree.into_iter().for_each(|worktree| record.workspaces = vec![worktree]);
        record.workspaces.iter_mut().for_each(|workspace| workspace.current_folder = workspace.path.clone());
        record.settings = Settings {
            model: role.and_then(|role| role.model.clone()).unwrap_or(record.settings.model),
            plan: false,
            panel: narrowed(tools, &original.settings.panel, role, &record.workspaces),
            ..record.settings
        };

        let alone = || vec![Written::User { text: self.prompt.clone(), images: Vec::new() }];
        let mut own =
            written::timeline_of(tools, &mut record, &role.map_or_else(alone, |role| role.opening(&self.prompt)));
        let (inherited, history) = split_opening(parent.timeline());
        let mut timeline: Vec<_> = own.drain(..split_opening(&own).0.len()).collect();
        if timeline.is_empty() {
            timeline.extend_from_slice(inherited);
        }
        if self.has_history {
            timeline.extend(worth_copying(history));
        }
        timeline.extend(own);
        Child { record, timeline }
    }
}

async fn read_roles(runtime: &Runtime, context: &Context, record: &Record, name: &str) -> Vec<FileRole> {
    roles::with_one_whole(context, level::levels_of(&runtime.machines, context, &record.workspaces).await, name).await
}

/// Without the reply that starts the subagent, and without what was said of tools that it won't have.
fn worth_copying(history: &[Arc<Entry>]) -> Vec<Arc<Entry>> {
    let last_reply = history.iter().rfind(|entry| entry.open_call().is_some()).map(|entry| entry.group);
    let end = history.iter().position(|entry| Some(entry.group) == last_reply).unwrap_or(history.len());
    let mut copied = copy::history(&history[..end], &[]);
    copied
        .retain(|entry| entry.item.topic().is_none() && !matches!(entry.item, Item::ToolsAdded { .. } | Item::Hook(_)));
    copied
}

fn narrowed(tools: &Tools, parent: &Panel, role: Option<&Role>, workspaces: &[Workspace]) -> Panel {
    let mut panel = Panel { roles: Vec::new(), ..parent.clone() };
    if let Some(role) = role {
        panel.tools = for_workspaces(Panel { tools: role.tools.clone(), ..Panel::default() }, workspaces).tools;
        panel.web_search = role.web_search.unwrap_or(parent.web_search);
        panel.web &= role.web_search != Some(Backend::None);
        match roles::WEB_TOOLS.map(|tool| role.tools.contains(tool)) {
            [true, false] => panel.web_fetch = Backend::None,
            [false, true] => panel.web_search = Backend::None,
            _ => {}
        }
        if !role.tools.iter().any(|name| name.starts_with(known_tools::MCP_PREFIX)) {
            panel.mcp.clear();
        }
    }
    panel
        .tools
        .retain(|name| tools.find(name).is_some_and(|tool| !matches!(tool.group, Group::Agents | Group::Workers)));
    panel.keep_within(parent);
    for_workspaces(panel, workspaces)
}

pub fn store_child(store: &Store, Child { record, timeline }: &Child) -> anyhow::Result<()> {
    store.write(record.id, |batch| batch.conversation(record, timeline))
}
