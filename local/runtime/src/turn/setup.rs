//! What is made ready before a turn: the key, the way to each machine, and someone to ask.

use std::sync::{
    Arc, Weak,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use anyhow::Result;
use futures_util::future::{BoxFuture, join_all};
use mework_catalog::{
    level::{self, Level},
    roles,
    selected::{self, SelectedEntries},
};
use mework_config::{context::Context, providers::Choice};
use mework_conversation::{Conversation, known_tools, prompts, starter::Starter};
use mework_hosts::{Attendant, Caller, Error, Host, SandboxConfig};
use mework_models::{Model, Protocol};
use mework_protocol::{
    events::Event,
    machines::{MachineRef, Notice, Prompt},
    settings::{Panel, Settings},
    workspace::Workspace,
};

use super::{call::rules, subagent::STEP_IDLE_LIMIT};
use crate::{Runtime, model_line::ModelLine};

pub struct Setup {
    pub starter: Starter,
    /// As they were when the turn began. Only the security level and the Plan switch are read afresh.
    pub settings: Settings,
    /// Only their current folders change during the turn.
    pub workspaces: Vec<Workspace>,
    pub selected: SelectedEntries,
    /// What the model is told of the roles.
    pub roles: String,
    /// Each `[hosts.NAME.sandbox]`, with the key of its machine.
    pub sandbox_settings: Vec<(String, SandboxConfig)>,
    pub line: ModelLine,
    pub protocol: Protocol,
    /// As it was when the turn began, so that the tools stay the same.
    pub model: Model,
    /// One for each workspace.
    machines: Vec<Result<Reach, Error>>,
}

struct Reach {
    host: Host,
    was_up: AtomicBool,
}

impl Setup {
    /// Fails if no workspace can be reached. If only some can't, calls to those fail.
    pub async fn new(runtime: &Runtime, starter: Starter, conversation: &Arc<Conversation>) -> Result<Self> {
        let (record, Starter { context, options, .. }) = (conversation.record(), &starter);
        let choice = Choice::of(context, &record.settings)?;
        let line = ModelLine::open(choice, &runtime.models, context).await?;
        if options.budget.is_some() {
            // The provider may just have named the price.
            Choice::of(context, &record.settings)?.check_price()?;
        }
        if record.is_a_step() {
            let is_local = line.is_local();
            line.change_endpoint(|endpoint| {
                endpoint.idle_limit = endpoint.idle_limit.min(STEP_IDLE_LIMIT);
                if !is_local {
                    endpoint.first_token_limit = endpoint.first_token_limit.min(STEP_IDLE_LIMIT);
                }
            });
        }

        let attendant = Arc::new(TurnAttendant {
            conversation: Arc::downgrade(conversation),
            client: context.caller.attendant.clone(),
        });
        let reach = async |workspace: &Workspace| {
            let caller =
                Caller { attendant: Some(attendant.clone()), ..context.caller_or(workspace.ssh_config.as_ref()) };
            let _ = runtime
                .store
                .remember_machine(&MachineRef { host: workspace.host.clone(), ssh_config: caller.ssh_config.clone() });
            Ok(Reach { host: runtime.hosts.find(&workspace.host, &caller).await?, was_up: AtomicBool::new(false) })
        };
        let machines = join_all(record.workspaces.iter().map(reach)).await;
        let mut setup = Self {
            starter: starter.clone(),
            settings: Settings { model: line.name(), ..record.settings },
            workspaces: record.workspaces.clone(),
            selected: SelectedEntries::default(),
            roles: String::new(),
            sandbox_settings: sandbox_settings(runtime, context, &record.workspaces).await,
            protocol: line.endpoint().protocol,
            model: line.model(),
            line,
            machines,
        };

        let attempts = join_all((0..setup.machines.len()).map(|workspace| setup.host(workspace))).await;
        if let Some(Err(error)) = attempts.first().filter(|_| attempts.iter().all(Result::is_err)) {
            return Err(error.clone().into());
        }
        let level = |(at, (workspace, host)): (_, (_, Result<&Host, Error>))| {
            Level::of(at, workspace, host.cloned().map_err(|error| error.to_string()))
        };
        let workspaces: Vec<Level> = record.workspaces.iter().zip(attempts).enumerate().map(level).collect();
        let levels = [vec![level::global_level(&runtime.machines, context).await], workspaces].concat();
        let ahead = runtime.read_ahead.take(conversation.id).await;
        setup.selected =
            selected::load(&runtime.catalog, context, conversation, &setup.settings.panel, levels, ahead).await?;
        setup.deselect_what_was_dropped(conversation)?;
        let mut panel = roles::merged(&setup.settings.panel, &setup.selected.roles);
        let policy = rules::policy(runtime, context, &conversation.record())?;
        panel.roles.retain(|role| policy.denial_of(known_tools::AGENT_SPAWN, &role.name).is_none());
        setup.roles = prompts::roles(&panel);
        Ok(setup)
    }

    fn deselect_what_was_dropped(&mut self, conversation: &Conversation) -> Result<()> {
        let deselect = |settings: &mut Settings| {
            for key in &self.selected.dropped {
                settings.copy(key, &Panel::default());
            }
        };
        if !self.selected.dropped.is_empty() {
            deselect(&mut self.settings);
            conversation.update_record(|record| deselect(&mut record.settings))?;
        }
        Ok(())
    }

    /// A machine that was up in this turn is waited for if its link drops. One that never was is tried once per call.
    pub async fn host(&self, workspace: usize) -> Result<&Host, Error> {
        let Reach { host, was_up } = self.machines[workspace].as_ref().map_err(Error::clone)?;
        if !was_up.load(Relaxed) {
            host.connect().await?;
            was_up.store(true, Relaxed);
        }
        Ok(host)
    }

    pub fn host_if_up(&self, workspace: usize) -> Option<&Host> {
        self.machines.get(workspace)?.as_ref().ok().filter(|reach| reach.was_up.load(Relaxed)).map(|reach| &reach.host)
    }
}

/// A machine is what its name resolves to, so a table holds under its other names too.
pub async fn sandbox_settings(
    runtime: &Runtime,
    context: &Context,
    workspaces: &[Workspace],
) -> Vec<(String, SandboxConfig)> {
    let mut found = Vec::new();
    for workspace in workspaces {
        found.push((workspace.key.clone(), context.caller.config_of(&workspace.host).sandbox));
        let caller = context.caller_or(workspace.ssh_config.as_ref());
        for (name, config) in
            context.config.hosts.iter().filter(|(_, config)| config.sandbox != SandboxConfig::default())
        {
            if let Ok(machine) = name.parse()
                && machine != workspace.host
                && let Ok(host) = runtime.hosts.find(&machine, &caller).await
            {
                found.push((host.key().to_owned(), config.sandbox.clone()));
            }
        }
    }
    found
}

/// Link notices go to everyone who watches the conversation. Prompts go only to the client that started the turn.
struct TurnAttendant {
    conversation: Weak<Conversation>,
    client: Option<Arc<dyn Attendant>>,
}

impl Attendant for TurnAttendant {
    fn notify(&self, notice: Notice) {
        match (&notice, self.conversation.upgrade()) {
            (Notice::Upload { .. } | Notice::Message { .. }, _) | (_, None) => {
                self.client.iter().for_each(|client| client.notify(notice.clone()))
            }
            (_, Some(conversation)) => conversation.emit(Event::Link(notice)),
        }
    }

    fn can_ask(&self) -> bool {
        self.client.as_ref().is_some_and(|client| client.can_ask())
    }

    fn ask(&self, prompt: Prompt) -> BoxFuture<'_, Option<String>> {
        Box::pin(async { self.client.as_ref()?.ask(prompt).await })
    }
}
