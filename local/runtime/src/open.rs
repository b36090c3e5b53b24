//! Makes a conversation or the draft, or adjusts a conversation that is being continued.

use std::sync::Arc;

use anyhow::{Context as _, Result};
use mework_approvals::Level;
use mework_config::{context::Context, providers::Choice};
use mework_conversation::{Conversation, library, state::draft::DraftStart};
use mework_machines::git::worktree::check_name;
use mework_protocol::{
    projects::{DraftFrom, Project},
    requests::OpenOptions,
    settings::{Change, Changed, Key, Kind, Settings},
    words::WrongCall,
    workspace::check_count,
};
use mework_store::record::Record;

use crate::{Runtime, read_ahead::Reading, settings::change, turn::call::rules, worktree};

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

/// What is wrong with the options is said before any host is dialled.
pub async fn open(
    runtime: &Arc<Runtime>,
    context: &Context,
    mut options: OpenOptions,
) -> Result<(Arc<Conversation>, Changed)> {
    if options.security > Some(Level::Manual) || !options.allow.is_empty() {
        context.surroundings.require_user("raise the security level or allow a tool")?;
    }
    rules::check(&runtime.tools, &options.allow, &options.deny).map_err(WrongCall)?;
    options.preset.iter().try_for_each(|name| runtime.library.preset(name).map(drop))?;
    options.worktree.iter().flat_map(|wanted| &wanted.name).try_for_each(|name| check_name(name))?;
    let model = match &options.model {
        Some(name) => Some(Choice::pick(context, name)?),
        None if options.conversation.is_none() && !options.latest => Some(Choice::find(context, None)?),
        None => None,
    };
    model.iter().try_for_each(|model| model.check_key(context))?;
    options.model = model.map(|model| model.name());

    let (set, mut added) = (assignments(&options).map_err(WrongCall)?, Vec::new());
    let conversation = if let Some(id) = &options.conversation {
        let conversation = runtime.conversations.latest_successor(id)?;
        added = runtime.machines.open_workspaces(context, &options.workspaces).await?;
        conversation
    } else {
        options.workspaces.extend(options.workspaces.is_empty().then(|| ".".into()));
        let reading = match options.sends_at_once && !options.latest {
            true => Some(start_reading(runtime, context, &options.workspaces).await?),
            false => None,
        };
        let project = open_project(runtime, context, &options.workspaces).await?;
        let conversation = match options.latest {
            true => latest_in(runtime, &project)?,
            false => begin_in(runtime, context, &project, &options)?,
        };
        options.preset.take_if(|_| !options.latest);
        if let Some(reading) = reading {
            runtime.read_ahead.keep(conversation.id, reading);
        }
        conversation
    };
    conversation.add_workspaces(added)?;
    let mut changed =
        change::change(runtime, context, &conversation, Change { set, preset: options.preset, roles: None }).await?;
    let record = conversation.record();
    for (rules, denies) in [(&options.allow, false), (&options.deny, true)] {
        rules.iter().try_for_each(|rule| {
            rules::add_rule(runtime, &record, false, denies, rules::written(&runtime.tools, rule))
        })?;
    }
    if let Some(wanted) = &options.worktree {
        changed.warnings.extend(worktree::enter(runtime, context, &conversation, wanted).await?);
    }
    Ok((conversation, changed))
}

/// The one draft, moved to `project`. If there is none, a new one. It opens even if `config.toml` does not.
pub async fn draft(
    runtime: &Arc<Runtime>,
    context: Option<Context>,
    project: &str,
    from: DraftFrom,
) -> Result<Arc<Conversation>> {
    let project = runtime.library.project(project)?;
    let default_preset = project.default_preset.as_deref().filter(|_| from == DraftFrom::Project);
    let last_used = project.last_settings.clone().filter(|_| from == DraftFrom::Project && default_preset.is_none());
    let preset = runtime.library.preset(default_preset.unwrap_or(library::BUILT_IN_PRESET))?;
    let mut start = DraftStart {
        preset: last_used.is_none().then_some(preset.name),
        settings: last_used.unwrap_or(Settings { panel: preset.settings, ..Settings::default() }),
        template: preset.template,
    };
    if let Some(context) = &context {
        if start.preset.is_none() {
            let panel = &start.settings.panel;
            for key in mework_catalog::deleted::among(&runtime.machines, context, &project.workspaces, panel).await {
                start.settings.set(&key, "off").map_err(WrongCall)?;
            }
        }
        if let Some(level) = context.config.approvals.level.filter(|_| default_preset.is_none()) {
            start.settings.panel.security = level;
        }
        for draft in runtime.conversations.drafts()?.iter().filter(|draft| draft.record().project != project.id) {
            worktree::drop_if_empty(runtime, context, draft).await?;
        }
    }
    let choices = &runtime.catalog.choices;
    choices.select_in(&mut start.settings.panel, &project.workspaces)?;
    let moves = runtime.conversations.drafts()?.iter().any(|draft| draft.record().project != project.id);
    let draft = runtime.conversations.draft(&project, start)?;
    // It has kept settings of the user's own, and the project's guards come on top of those.
    if moves && !draft.record().is_untouched {
        let mut panel = draft.record().settings.panel;
        choices.select_in(&mut panel, &project.workspaces)?;
        draft.update_record(|record| record.settings.panel = panel)?;
    }
    Ok(draft)
}

fn latest_in(runtime: &Runtime, project: &Project) -> Result<Arc<Conversation>> {
    let latest = runtime
        .conversations
        .listed()?
        .into_iter()
        .find(|record| record.project == project.id && record.phase_work.is_none());
    runtime
        .conversations
        .latest_successor(&latest.context("this project has no conversation to continue")?.id.to_string())
}

/// The settings last used play no part here: one `--security full` must not carry over to the next script.
fn begin_in(
    runtime: &Runtime,
    context: &Context,
    project: &Project,
    options: &OpenOptions,
) -> Result<Arc<Conversation>> {
    let named = options.preset.as_deref().or(project.default_preset.as_deref());
    let mut preset = runtime.library.preset(named.unwrap_or(library::BUILT_IN_PRESET))?;
    if let Some(level) = context.config.approvals.level.filter(|_| named.is_none() && options.security.is_none()) {
        preset.settings.security = level;
    }
    if preset.settings.security > Level::Manual {
        context.surroundings.require_user("start a conversation above the manual level; pass --security manual")?;
    }
    if options.takes_the_set_up() {
        runtime.catalog.choices.select_in(&mut preset.settings, &project.workspaces)?;
    }
    // With its model, most conversations need no second write as they open.
    let model = options.model.clone().unwrap_or_default();
    let record = Record::new(project, Settings { model, panel: preset.settings, ..Settings::default() });
    runtime.conversations.create(Record { preset: Some(preset.name), ..record }, &preset.template)
}

async fn start_reading(runtime: &Runtime, context: &Context, addresses: &[String]) -> Result<Reading> {
    check_count(addresses.len())?;
    let mut folders = Vec::new();
    for address in addresses {
        let address = context.address(address)?;
        let host = runtime.machines.connect(context, &address.machine).await?;
        folders.push((host.unattended(), address.path));
    }
    Ok(Reading::start(folders))
}

/// The project that these folders make. It is new if they have never been opened together.
pub async fn open_project(runtime: &Runtime, context: &Context, addresses: &[String]) -> Result<Project> {
    runtime.library.project_of(runtime.machines.open_workspaces(context, addresses).await?, false)
}
