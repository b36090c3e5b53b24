//! Each command about the controller, machines and providers, as a call into the engine.

use std::sync::Arc;

use anyhow::{Result, anyhow};
use futures_util::{SinkExt, StreamExt};
use mework_engine::{WrongCall, config, logging_damage};
use mework_hosts::{Attendant, Check, Host, Machine, pipe::Attachment};
use mework_shared::{RequestId, mux, wire::JobEvent};
use serde::Serialize;
use serde_json::value::RawValue;

use crate::{
    api::{AnyCommand, Command, Connected, Failure, FailureKind, MachineTicket, Request, Update},
    client::Socket,
    conversations,
    page::Session,
    phased,
    process::Controller,
};

/// Only these are read on their way, which leaves out nearly all output.
const SHORT_EVENT: usize = 16;

/// As JSON already, since a timeline can be large.
pub type Answer = Box<RawValue>;

pub fn answer(value: impl Serialize) -> Result<Answer> {
    Ok(serde_json::value::to_raw_value(&value)?)
}

pub fn needs_socket() -> WrongCall {
    WrongCall("this command needs /api/socket".into())
}

pub async fn perform(
    controller: &Controller,
    session: Option<Session>,
    request: Request,
    socket: Option<Socket>,
) -> Result<Answer> {
    let (engine, Request { command, surroundings, confirmed, .. }) = (&controller.engine, request);
    let surroundings = match session {
        Some(session) => controller.sessions.surroundings(&session, surroundings, &engine.home),
        None => surroundings,
    };
    if !matches!(command, AnyCommand::Machines(Command::Shutdown { .. })) {
        // What is wrong with another command's task is no concern of this client's.
        logging_damage(|| engine.resume_tasks(&surroundings));
    }
    let attendant = socket.as_ref().map(|socket| socket.client.clone() as Arc<dyn Attendant>);
    // Only for commands that need it: a broken config.toml must not keep anyone from stopping or reading things.
    let context = || {
        let mut context = engine.context(surroundings.clone(), attendant.clone())?;
        context.confirmed.clone_from(&confirmed);
        Ok(context)
    };
    let find = async |host: &Machine| anyhow::Ok(engine.hosts.find(host, &context()?.caller).await?);
    let command = match command {
        AnyCommand::Machines(command) => command,
        AnyCommand::Catalog(command) => return crate::catalog::perform(engine, command, context()?, socket).await,
        AnyCommand::Browse(command) => return crate::browse::perform(engine, command, &context()?, socket).await,
        AnyCommand::Phased(command) => return phased::perform(engine, command, &surroundings, context, socket).await,
        AnyCommand::Talk(command) => {
            return conversations::perform(engine, command, &surroundings, context, socket).await;
        }
    };
    match command {
        Command::Shutdown { only_if_idle } => {
            let will_exit = !only_if_idle || !controller.is_busy().await;
            will_exit.then(|| controller.exit.cancel());
            answer(will_exit)
        }
        Command::OpenPage { workspaces } => {
            controller.page.0.map_err(|why| anyhow!(why))?;
            let mut url = format!("http://127.0.0.1:{}/#", controller.endpoint.port);
            if !workspaces.is_empty() {
                url += &format!("project={}&", engine.open_project(&context()?, &workspaces).await?.id);
            }
            let _ = controller.endpoint.remember_port(&engine.home);
            answer(format!("{url}code={}", controller.sessions.new_code(surroundings.clone())))
        }

        Command::Hosts => answer(engine.hosts.list(&context()?.caller).await),
        Command::Connect { host } => {
            let host = engine.hosts.find(&host, &context()?.caller).await?;
            answer(Connected { machine: host.label().into(), platform: host.connect_and_check_settings().await? })
        }
        Command::Disconnect { host, uninstall } => answer(engine.disconnect(&context()?, &host, uninstall).await?),
        Command::AwaitDisconnect { host } => {
            find(&host).await?.disconnected().await;
            answer(())
        }
        Command::Doctor { host } => {
            let mut checks = match context() {
                Ok(context) => engine.examine(&context, host.as_ref()).await,
                Err(error) => vec![Check::new("config", false, format!("{error:#}"))],
            };
            checks.extend(engine.examine_database(host.is_none()).await);
            answer(checks)
        }
        Command::Tool { workspace, name, arguments } => {
            answer(engine.run_tool(&context()?, &workspace, &name, &arguments).await?)
        }

        Command::Ticket { host } => {
            let host = engine.connect(&context()?, &host).await?;
            answer(MachineTicket { machine: host.label().into(), ticket: host.ticket().await? })
        }
        Command::Start { host, job, releases } => {
            let (mut socket, host) = (socket.ok_or_else(needs_socket)?, engine.connect(&context()?, &host).await?);
            let ticket = host.ticket().await?;
            socket.client.send(&Update::Ticket(MachineTicket { machine: host.label().into(), ticket })).await?;
            let attach = mux::decode(&socket.binary.recv().await.unwrap_or_default())?;
            let attachment = host.attach(attach, Some((ticket.epoch, job))).await?;
            answer(relay(&host, attachment, socket, releases.then_some(ticket.id)).await?)
        }
        Command::Attach { host, attach, start, releases } => {
            let (socket, host) = (socket.ok_or_else(needs_socket)?, find(&host).await?);
            answer(relay(&host, host.attach(attach, start).await?, socket, releases.then_some(attach.job)).await?)
        }
        Command::Jobs { host } => answer(engine.jobs(&context()?, host.as_ref()).await?),
        Command::Signal { host, job, signal } => answer(find(&host).await?.signal(job, signal).await?),
        Command::Release { host, job } => {
            find(&host).await?.release(job);
            answer(())
        }

        Command::Providers => answer(config::summaries(&context()?)),
        Command::SetProvider { name, settings } => answer(config::edit::set_provider(&context()?, &name, &settings)?),
        Command::RemoveProvider { name } => answer(config::edit::remove_provider(&context()?, &name).await?),
        Command::SetDefaultModel { model } => answer(config::edit::set_default_model(&context()?, &model)?),
        Command::OfferedModels { provider } => answer(engine.offered_models(&context()?, &provider).await?),
        Command::SetModel { provider, model, settings } => {
            answer(config::edit::set_model(&context()?, &provider, &model, settings.as_ref())?)
        }
        Command::WebSettings => answer(config::WebConfig::summary(&context()?)),
        Command::SetWebSettings { settings } => answer(config::edit::set_web(&context()?, &settings)?),
        Command::HoldKey { name, key } => {
            controller.sessions.hold_key(config::edit::expect_key_in_variable(&context()?, &name, &key)?, key);
            answer(())
        }
        Command::StoreKey { name, key } => answer(config::edit::store_key(&context()?, &name, key).await?),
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
            return Err(Failure { kind, message: format!("{}: {error}", host.label()), unconfirmed: None }.into());
        }
    };
    tokio::select! {
        () = to_host => Ok(()),
        result = to_client => result,
    }
}
