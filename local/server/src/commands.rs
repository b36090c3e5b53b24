//! Each command about the controller, machines and providers, as a call into the engine.

use std::{sync::Arc, time::Instant};

use anyhow::{Result, anyhow};
use futures_util::{SinkExt, StreamExt};
use mework_config::{edit, providers, web};
use mework_engine::doctor;
use mework_hosts::{Attendant, Host, calls, pipe::Attachment};
use mework_machines::jobs;
use mework_protocol::{
    address::Machine,
    api::{
        Failure, FailureKind, Request, Sender, Update,
        command::{self, AnyCommand, Connected, MachineCommand as Command, MachineTicket},
    },
    machines::Check,
    words::WrongCall,
};
use mework_runtime::{Runtime, open, tools::direct};
use mework_shared::{RequestId, log, mux, wire::JobEvent};
use mework_store::{damage::BadRow, report::logging_damage};
use serde_json::value::RawValue;
use tracing::{debug, warn};

use crate::{client::Socket, conversations, failure::failure_of, page::Session, phased, process::Controller};

/// Only these are read on their way, which leaves out nearly all output.
const SHORT_EVENT: usize = 16;

/// As JSON already, since a timeline can be large.
pub type Answer = Box<RawValue>;

pub fn needs_socket() -> WrongCall {
    WrongCall("this command needs /api/socket".into())
}

/// For a change in several steps, which a client that leaves must not cut short.
pub async fn to_its_end<T: Send + 'static>(
    runtime: &Runtime,
    work: impl Future<Output = Result<T>> + Send + 'static,
) -> Result<T> {
    runtime.work.spawn(work).await?
}

pub async fn perform(
    controller: &Controller,
    session: Option<Session>,
    request: Request,
    socket: Option<Socket>,
) -> Result<Answer, Failure> {
    let name = request.name.clone();
    let began = Instant::now();
    let answer = route(controller, session, request, socket).await;
    let damage = answer.as_ref().err().and_then(|error| error.downcast_ref()).map(BadRow::for_the_log);
    let answer = answer.map_err(failure_of);
    match &answer {
        Err(Failure { unconfirmed: Some(_), .. }) => debug!(command = name, "command asks first"),
        // Its message may quote what the user wrote.
        Err(failure) => warn!(command = name, kind = ?failure.kind, damage, "command failed"),
        Ok(_) => debug!(command = name, milliseconds = began.elapsed().as_millis(), "command done"),
    }
    answer
}

async fn route(
    controller: &Controller,
    session: Option<Session>,
    request: Request,
    socket: Option<Socket>,
) -> Result<Answer> {
    let engine = &controller.engine;
    let runtime = &engine.runtime;
    let Request { command, sender: Sender { surroundings, confirmed, .. }, .. } = request;
    let surroundings = match session {
        Some(session) => controller.sessions.surroundings(&session, surroundings, &engine.home),
        None => surroundings,
    };
    if let Some(level) = surroundings.variables.get(log::LEVEL_VARIABLE).filter(|level| !level.is_empty()) {
        log::raise_level(level).map_err(WrongCall)?;
    }
    if !matches!(command, AnyCommand::Machines(Command::Shutdown(..))) {
        // What is wrong with another command's task is no concern of this client's.
        logging_damage(|| engine.resume(&surroundings));
    }
    let attendant = socket.as_ref().map(|socket| socket.client.clone() as Arc<dyn Attendant>);
    // Only for commands that need it: a broken config.toml must not keep anyone from stopping or reading things.
    let context = || {
        let mut context = runtime.contexts.make(surroundings.clone(), attendant.clone())?;
        context.confirmed.clone_from(&confirmed);
        Ok(context)
    };
    let find = async |host: &Machine| anyhow::Ok(runtime.hosts.find(host, &context()?.caller).await?);
    let command = match command {
        AnyCommand::Machines(command) => command,
        AnyCommand::Catalog(command) => return crate::catalog::perform(runtime, command, context()?, socket).await,
        AnyCommand::Browse(command) => {
            return crate::browse::perform(runtime, command, &context()?, socket).await;
        }
        AnyCommand::Phased(command) => {
            return phased::perform(&engine.scheduler, command, &surroundings, context, socket).await;
        }
        AnyCommand::Conversations(command) => {
            return conversations::perform(runtime, command, &surroundings, context, socket).await;
        }
    };
    match command {
        Command::Shutdown(call, reply) => {
            let will_exit = !call.only_if_idle || !controller.is_busy().await;
            if will_exit {
                controller.exit.cancel();
            }
            reply.with(will_exit)
        }
        Command::OpenPage(call, reply) => {
            controller.page.0.map_err(|why| anyhow!(why))?;
            let mut url = format!("http://127.0.0.1:{}/#", controller.endpoint.port);
            if !call.workspaces.is_empty() {
                url += &format!("project={}&", open::open_project(runtime, &context()?, &call.workspaces).await?.id);
            } else if let Some(id) = &call.conversation {
                url += &format!("conversation={}&", runtime.conversations.whole_id(id)?);
            }
            let _ = controller.endpoint.remember_port(&engine.home);
            reply.with(format!("{url}code={}", controller.sessions.new_code(surroundings.clone())))
        }

        Command::Hosts(_, reply) => reply.with(runtime.hosts.list(&context()?.caller).await),
        Command::WatchLinks(_, _) => {
            let socket = socket.ok_or_else(needs_socket)?;
            let mut watch = mework_machines::watch::links(&runtime.hosts, &runtime.store.changed);
            loop {
                socket.client.send(&Update::Links(watch.next().await?)).await?;
            }
        }
        Command::Connect(command::Connect { host }, reply) => {
            let host = runtime.hosts.find(&host, &context()?.caller).await?;
            reply.with(Connected { machine: host.label().into(), platform: host.connect_and_check_settings().await? })
        }
        Command::Disconnect(call, reply) => {
            reply.with(jobs::disconnect(&runtime.machines, &context()?, &call.host, call.uninstall).await?)
        }
        Command::AwaitDisconnect(call, reply) => {
            find(&call.host).await?.disconnected().await;
            reply.with(())
        }
        Command::Logs(call, reply) => {
            let host = runtime.machines.connect(&context()?, &call.host).await?;
            reply.with(host.work(calls::read_log(call.after)).await?)
        }
        Command::Doctor(call, reply) => {
            let mut checks = match context() {
                Ok(context) => doctor::examine(engine, &context, call.host.as_ref()).await,
                Err(error) => vec![Check::new("config", false, format!("{error:#}"))],
            };
            checks.extend(doctor::examine_database(engine, call.host.is_none()).await);
            reply.with(checks)
        }
        Command::Tool(call, reply) => {
            reply.with(direct::run(runtime, &context()?, &call.workspace, &call.name, &call.arguments).await?)
        }

        Command::Ticket(command::Ticket { host }, reply) => {
            let host = runtime.machines.connect(&context()?, &host).await?;
            reply.with(MachineTicket { machine: host.label().into(), ticket: host.ticket().await? })
        }
        Command::Start(command::Start { host, job, releases }, reply) => {
            let (mut socket, host) =
                (socket.ok_or_else(needs_socket)?, runtime.machines.connect(&context()?, &host).await?);
            let ticket = host.ticket().await?;
            socket.client.send(&Update::Ticket(MachineTicket { machine: host.label().into(), ticket })).await?;
            let attach = mux::decode(&socket.binary.recv().await.unwrap_or_default())?;
            let attachment = host.attach(attach, Some((ticket.epoch, job))).await?;
            reply.with(relay(&host, attachment, socket, releases.then_some(ticket.id)).await?)
        }
        Command::Attach(command::Attach { host, attach, start, releases }, reply) => {
            let (socket, host) = (socket.ok_or_else(needs_socket)?, find(&host).await?);
            reply.with(relay(&host, host.attach(attach, start).await?, socket, releases.then_some(attach.job)).await?)
        }
        Command::Jobs(call, reply) => {
            let mut list = jobs::list(&runtime.machines, &context()?, call.host.as_ref()).await?;
            mework_runtime::tasks::name_jobs(runtime, &mut list.jobs);
            reply.with(list)
        }
        Command::Signal(call, reply) => reply.with(find(&call.host).await?.signal(call.job, call.signal).await?),
        Command::Release(call, reply) => {
            find(&call.host).await?.release(call.job);
            reply.with(())
        }

        Command::Providers(_, reply) => reply.with(providers::summaries(&context()?)),
        Command::Vendors(_, reply) => reply.with(providers::vendors(&context()?)),
        Command::DescribeModel(call, reply) => {
            let name = call.model.filter(|name| !name.is_empty());
            reply.with(providers::Choice::find(&context()?, name.as_deref())?.model)
        }
        Command::TestModel(call, reply) => {
            reply.with(mework_runtime::trial::run(&runtime.models, &context()?, &call.model).await?)
        }
        Command::SetProvider(call, reply) => {
            if call.is_new {
                edit::refuse_name_in_use(&context()?, &call.name)?;
            }
            reply.with(edit::set_provider(&runtime.models, &context()?, &call.name, &call.settings).await?)
        }
        Command::RemoveProvider(call, reply) => reply.with(edit::remove_provider(&context()?, &call.name).await?),
        Command::SetDefaultModel(call, reply) => reply.with(edit::set_default_model(&context()?, &call.model)?),
        Command::OfferedModels(call, reply) => {
            reply.with(providers::offered_models(&runtime.models, &context()?, &call.provider).await?)
        }
        Command::SetModel(call, reply) => {
            reply.with(edit::set_model(&context()?, &call.provider, &call.model, call.settings.as_ref())?)
        }
        Command::WebSettings(_, reply) => reply.with(web::summary(&context()?)),
        Command::SetWebSettings(call, reply) => reply.with(edit::set_web(&context()?, &call.settings)?),
        Command::HoldKey(call, reply) => {
            controller.sessions.hold_key(edit::expect_key_in_variable(&context()?, &call.name, &call.key)?, call.key);
            reply.with(())
        }
        Command::StoreKey(call, reply) => reply.with(edit::store_key(&context()?, &call.name, call.key).await?),
    }
}

/// Passes a job's messages both ways. The client keeps the offsets, so it can resume with another controller.
async fn relay(
    host: &Host,
    Attachment { mut input, mut events }: Attachment,
    mut socket: Socket,
    to_release: Option<RequestId>,
) -> Result<()> {
    socket.client.send(&Update::Attached).await?;
    let to_host = async {
        // After an error, the events say why, and further input is dropped.
        let mut is_open = true;
        while let Some(message) = socket.binary.recv().await {
            is_open = is_open && input.send(message).await.is_ok();
        }
    };
    let to_client = async {
        loop {
            let error = match events.next().await.unwrap_or(Err(mux::Error::Closed)) {
                Ok(message) => {
                    let has_ended =
                        message.len() < SHORT_EVENT && matches!(mux::decode(&message), Ok(JobEvent::Ended(_)));
                    socket.client.send_binary(message).await?;
                    if let Some(job) = to_release.filter(|_| has_ended) {
                        let _when_the_client_leaves = host.release_on_drop(job);
                        std::future::pending::<()>().await;
                    }
                    continue;
                }
                Err(mux::Error::Closed) => return Ok(()),
                Err(error) => error,
            };
            let kind =
                if matches!(error, mux::Error::Lost(_)) { FailureKind::Unreachable } else { FailureKind::Failed };
            return Err(Failure {
                kind,
                message: format!("{}: {error}", host.label()),
                problem: None,
                unconfirmed: None,
            }
            .into());
        }
    };
    tokio::select! {
        () = to_host => Ok(()),
        result = to_client => result,
    }
}
