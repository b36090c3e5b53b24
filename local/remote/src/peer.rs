//! A host's controller, as the laptop's reaches it for one client.

use std::sync::Arc;

use anyhow::{Context as _, Result, bail};
use mework_config::{context::Context, lending::Fetch};
use mework_hosts::{ErrorKind, Host};
use mework_protocol::{
    api::{
        Sender, VERSION,
        command::{Command, TakeSetUp},
    },
    endpoint::Endpoint,
    loan::{Loan, ProjectRules},
    machines::{MachineRef, Notice},
    moves::SetUpTaken,
    surroundings::{CALLER_VARIABLE, Surroundings},
    workspace::Workspace,
};
use mework_shared::log::LEVEL_VARIABLE;
use serde_json::Value;

use crate::{Remotes, exchange::Exchange, install, set_up::SetUp, trust};

/// Of a client's variables, a host gets these, and those that the loan has.
pub const CLIENT_VARIABLES: [&str; 2] = [CALLER_VARIABLE, LEVEL_VARIABLE];
/// A task's language goes by them. They are not for the host's programs, which may lack that locale.
const LOCALE_VARIABLES: [&str; 3] = ["LC_ALL", "LC_MESSAGES", "LANG"];

pub struct Peer {
    remotes: Arc<Remotes>,
    context: Context,
    at: MachineRef,
    host: Host,
}

/// What is known of a controller that is running.
#[derive(Clone)]
pub struct Session {
    endpoint: Endpoint,
    /// The digest of the set-up that it was last given.
    set_up: Option<String>,
}

impl Peer {
    /// It fails at once if the host is down.
    pub async fn reach(remotes: &Arc<Remotes>, context: &Context, at: &MachineRef) -> Result<Self> {
        trust::require(context, &at.host)?;
        let caller = context.caller_or(at.ssh_config.as_ref());
        let host = remotes.runtime.hosts.connect(&at.host, &caller).await?;
        let at = MachineRef { host: at.host.clone(), ssh_config: caller.ssh_config };
        Ok(Self { remotes: remotes.clone(), context: context.clone(), at, host })
    }

    /// It waits for as long as the host is down.
    pub async fn await_link(remotes: &Arc<Remotes>, context: &Context, at: &MachineRef) -> Result<()> {
        let host = remotes.runtime.hosts.find(&at.host, &context.caller_or(at.ssh_config.as_ref())).await?;
        Ok(host.await_link().await?)
    }

    pub fn at(&self) -> &MachineRef {
        &self.at
    }

    pub fn host(&self) -> &Host {
        &self.host
    }

    pub async fn call<C: Command>(&self, command: C, fetch: Fetch) -> Result<C::Answer> {
        let answer = self.begin(self.request(&command)?, fetch).await?.answer().await?;
        self.read(&answer)
    }

    /// `request` may be a client's own. Its surroundings do not go along.
    pub async fn begin(&self, request: Value, fetch: Fetch) -> Result<Exchange> {
        let set_up = SetUp::gather(&self.remotes.runtime, &self.context)?;
        let request = self.with_loan(request, &set_up, fetch).await?;
        // The first endpoint may be that of a controller which has exited since.
        for _ in 0..3 {
            let Some(endpoint) = self.prepare(&set_up).await? else { continue };
            if let Some(mut exchange) = self.open(&endpoint).await {
                exchange.send(&request).await?;
                return Ok(exchange);
            }
            self.session().lock().await.take_if(|known| known.endpoint.token == endpoint.token);
        }
        bail!("{}: its controller has started, and does not answer", self.host.label())
    }

    /// Gives a controller that has the set-up. `None` if the one that was known has gone.
    async fn prepare(&self, set_up: &SetUp) -> Result<Option<Endpoint>> {
        let known = self.session();
        let mut known = known.lock().await;
        let mut session = match known.take() {
            Some(session) => session,
            None => {
                let endpoint = install::start_controller(&self.context, &self.at.host, &self.host).await?;
                Session { endpoint, set_up: None }
            }
        };
        if session.set_up.as_deref() != Some(set_up.digest()) {
            if !self.give_set_up(&session.endpoint, set_up).await? {
                return Ok(None);
            }
            session.set_up = Some(set_up.digest().into());
        }
        Ok(Some(known.insert(session).endpoint.clone()))
    }

    /// False if the controller has gone.
    async fn give_set_up(&self, endpoint: &Endpoint, set_up: &SetUp) -> Result<bool> {
        let mut archive = None;
        let mut fetch = Fetch::Nothing;
        let news = loop {
            let has_archive = archive.is_some();
            let request = self.with_loan(self.request(&TakeSetUp { archive: archive.take() })?, set_up, fetch).await?;
            let Some(mut exchange) = self.open(endpoint).await else { return Ok(false) };
            exchange.send(&request).await?;
            match self.read(&exchange.answer().await?)? {
                SetUpTaken::IsLacking if has_archive => {
                    bail!("{}: its controller has not kept the set-up", self.host.label())
                }
                SetUpTaken::IsLacking => archive = Some(set_up.pack(&self.remotes.runtime)?),
                SetUpTaken::WorkWaits if fetch == Fetch::Nothing => fetch = Fetch::Keys,
                SetUpTaken::WorkWaits => break "Some of it still waits, for a key that this machine does not have",
                SetUpTaken::WorkGoesOn => break "It goes on now",
                SetUpTaken::Ready => return Ok(true),
            }
        };
        let text = format!(
            "its controller had ended, and keeps keys only in memory, so work there has waited for a laptop. {news}."
        );
        let notice = Notice::Message { machine: self.host.label().into(), text };
        self.remotes.news.lock().unwrap().insert(self.host.key().into(), notice);
        Ok(true)
    }

    fn session(&self) -> Arc<tokio::sync::Mutex<Option<Session>>> {
        self.remotes.sessions.lock().unwrap().entry(self.host.key().into()).or_default().clone()
    }

    async fn open(&self, endpoint: &Endpoint) -> Option<Exchange> {
        Exchange::open(&self.host, endpoint, self.context.caller.attendant.clone()).await
    }

    fn request(&self, command: &impl Command) -> Result<Value> {
        let can_ask = self.context.caller.attendant.as_ref().is_some_and(|attendant| attendant.can_ask());
        let sender = Sender { api_version: Some(VERSION), can_ask, image_references: true, ..Sender::default() };
        Ok(serde_json::to_value(sender.request(command))?)
    }

    fn read<T: serde::de::DeserializeOwned>(&self, answer: &str) -> Result<T> {
        let unreadable = || {
            format!("{}: its Mework is newer, and this one can't read its answer; upgrade this one", self.host.label())
        };
        serde_json::from_str(answer).with_context(unreadable)
    }

    async fn with_loan(&self, mut request: Value, set_up: &SetUp, fetch: Fetch) -> Result<Value> {
        let Self { remotes, context, .. } = self;
        let mut lent = remotes.lender.lend(context, fetch).await?;
        for text in lent.failures {
            self.host.notify(Notice::Message { machine: "Local".into(), text });
        }
        lent.variables
            .extend(LOCALE_VARIABLES.map(|name| (name.into(), context.variable(name).unwrap_or_default().into())));
        let store = &remotes.runtime.store;
        let open = store.open_tasks()?.into_iter().filter(|task| !task.state.has_ended());
        let staying = open.filter(|task| !store.is_leaving(task.id).unwrap_or(false));
        let loan = Loan {
            host: self.at.host.clone(),
            host_key: self.host.key().into(),
            config: lent.config,
            variables: lent.variables,
            set_up: set_up.digest().into(),
            project_rules: self.project_rules()?,
            tasks: staying.map(|task| (task.id, task.workspace)).collect(),
            artifact_digests: mework_phased::moving::artifact_digests(&remotes.scheduler)?,
        };
        let own = CLIENT_VARIABLES.iter().filter_map(|name| Some(((*name).into(), context.variable(name)?.into())));
        let surroundings =
            Surroundings { variables: own.collect(), loan: Some(loan.into()), ..Surroundings::default() };
        request["surroundings"] = serde_json::to_value(surroundings)?;
        request["on"] = Value::Null;
        Ok(request)
    }

    fn project_rules(&self) -> Result<Vec<ProjectRules>> {
        let runtime = &self.remotes.runtime;
        let mut all = Vec::new();
        for project in runtime.library.projects()? {
            let rules = runtime.store.rules_of_project(project.id)?;
            if !rules.is_empty() {
                all.push(ProjectRules { workspaces: project.workspaces.iter().map(Workspace::id).collect(), rules });
            }
        }
        Ok(all)
    }
}

/// Tells a client what was found on hosts since the last one was told.
pub fn tell_news(remotes: &Remotes, context: &Context) {
    let Some(attendant) = &context.caller.attendant else { return };
    for (_, notice) in remotes.news.lock().unwrap().drain() {
        attendant.notify(notice);
    }
}

/// For a request that was meant for a host's controller: adds what it means that the host can't be reached.
pub fn as_unasked(mut error: anyhow::Error) -> anyhow::Error {
    if let Some(error) = error.downcast_mut::<mework_hosts::Error>()
        && error.kind == ErrorKind::Unreachable
    {
        error.cause +=
            ". Nothing was asked of its controller, where the work goes on; try again when it can be reached";
    }
    error
}
