//! Each command about the controller, machines and providers, as a call into the engine.

use anyhow::{Result, anyhow};
use futures_util::{SinkExt, StreamExt};
use mework_config::{edit, providers, web};
use mework_engine::doctor;
use mework_hosts::{Host, calls, pipe::Attachment};
use mework_machines::jobs;
use mework_protocol::{
    address::Machine,
    api::{
        Failure, FailureKind, Update,
        command::{self, Connected, MachineCommand as Command, MachineTicket},
    },
    machines::Check,
};
use mework_remote::{install, listings, lists};
use mework_runtime::tools::direct;
use mework_shared::{RequestId, mux, wire::JobEvent};

use crate::{
    asker::Asker,
    client::Socket,
    commands::{Answer, needs_socket},
    process::Controller,
    routing,
};

/// Only these are read on their way, which leaves out nearly all output.
const SHORT_EVENT: usize = 16;

pub async fn perform(
    controller: &Controller,
    asker: &Asker,
    command: Command,
    socket: Option<Socket>,
) -> Result<Answer> {
    let engine = &controller.engine;
    let runtime = &engine.runtime;
    let context = || asker.context();
    let find = async |host: &Machine| anyhow::Ok(runtime.hosts.find(host, &context()?.caller).await?);
    match command {
        Command::Shutdown(_, reply) if let Some(host) = &asker.on => {
            install::stop_controller(&context()?, &find(host).await?).await?;
            reply.with(true)
        }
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
                let project =
                    routing::call(controller, asker, command::OpenProject { workspaces: call.workspaces }).await?;
                url += &format!("project={}&", project.id);
            } else if let Some(conversation) = call.conversation {
                let view =
                    routing::call(controller, asker, command::Conversation { conversation, tail: Some(0) }).await?;
                url += &format!("conversation={}&", view.overview.record.id);
            }
            let _ = controller.endpoint.remember_port(&engine.home);
            reply.with(format!(
                "{url}code={}",
                controller.sessions.new_code(asker.surroundings.clone(), asker.on.clone())
            ))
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
            let context = context()?;
            let machine = jobs::disconnect(&runtime.machines, &context, &call.host, call.uninstall).await?;
            listings::note_disconnect(&engine.remotes, &context, &call.host, call.uninstall);
            reply.with(machine)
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
            let context = context()?;
            let mut list = jobs::list(&runtime.machines, &context, call.host.as_ref()).await?;
            lists::name_jobs(&engine.remotes, &context, &mut list.jobs).await;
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
