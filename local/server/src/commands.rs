//! Each command, as a call into the engine.

use std::sync::Arc;

use anyhow::Result;
use futures_util::{SinkExt, StreamExt};
use mework_engine::{Context, Event, Subscription, WrongCall, config};
use mework_hosts::{Attendant, Check, Host, Machine, pipe::Attachment};
use mework_shared::mux;
use serde_json::{Value, json};

use crate::{
    api::{Command, Connected, Failure, FailureKind, MachineTicket, Request, Update},
    client::Socket,
    process::Controller,
};

pub async fn perform(controller: &Controller, request: Request, socket: Option<Socket>) -> Result<Value> {
    let engine = &controller.engine;
    let attendant = socket.as_ref().map(|socket| socket.client.clone() as Arc<dyn Attendant>);
    // Only for commands that need it: a broken config.toml must not keep anyone from stopping or reading things.
    let context = || Context::new(&engine.home, request.surroundings.clone(), attendant.clone());
    let find = async |host: &Machine| anyhow::Ok(engine.hosts.find(host, &context()?.caller).await?);
    let needs_socket = || WrongCall("this command needs /api/socket".into());

    Ok(match request.command {
        Command::Shutdown { only_if_idle } => {
            let will_exit = !only_if_idle || !controller.is_busy().await;
            will_exit.then(|| controller.exit.cancel());
            json!(will_exit)
        }

        Command::Hosts => json!(engine.hosts.list(&context()?.caller).await),
        Command::Connect { host } => {
            let host = engine.hosts.connect(&host, &context()?.caller).await?;
            json!(Connected { machine: host.label().into(), platform: host.connect().await? })
        }
        Command::Disconnect { host, uninstall } => json!(engine.disconnect(&context()?, &host, uninstall).await?),
        Command::AwaitDisconnect { host } => json!(find(&host).await?.disconnected().await),
        Command::Doctor { host } => json!(match context() {
            Ok(context) => engine.examine(&context, host.as_ref()).await,
            Err(error) => vec![Check::new("config", false, format!("{error:#}"))],
        }),
        Command::Tool { workspace, name, arguments } => {
            json!(engine.run_tool(&context()?, &workspace, &name, &arguments).await?)
        }

        Command::Ticket { host } => {
            let host = engine.connect(&context()?, &host).await?;
            json!(MachineTicket { machine: host.label().into(), ticket: host.ticket().await? })
        }
        Command::Attach { host, attach, start } => {
            let (socket, host) = (socket.ok_or_else(needs_socket)?, find(&host).await?);
            json!(relay(&host, host.attach(attach, start).await?, socket).await?)
        }
        Command::Jobs { host } => json!(engine.jobs(&context()?, host.as_ref()).await?),
        Command::Signal { host, job, signal } => json!(find(&host).await?.signal(job, signal).await?),
        Command::Release { host, job } => json!(find(&host).await?.release(job)),

        Command::Providers => json!(config::summaries(&context()?)),
        Command::SetProvider { name, settings } => json!(config::edit::set_provider(&context()?, &name, &settings)?),
        Command::RemoveProvider { name } => json!(config::edit::remove_provider(&context()?, &name).await?),
        Command::SetDefaultModel { model } => json!(config::edit::set_default_model(&context()?, &model)?),
        Command::StoreKey { name, key } => json!(config::edit::store_key(&context()?, &name, key).await?),

        Command::Conversations => json!(engine.conversations()?),
        Command::Conversation { conversation } => json!(engine.conversation(&conversation)?.view()),
        Command::Open(options) => json!(engine.open(&context()?, options).await?.view()),
        Command::Send { conversation, message, options } => {
            let events = engine.send(&context()?, &conversation, message, options).await?;
            forward(events, socket, |event| matches!(event, Event::TurnEnded(_))).await?
        }
        Command::Watch { conversation, after } => {
            let events = engine.conversation(&conversation)?.subscribe(after);
            forward(events, Some(socket.ok_or_else(needs_socket)?), |_| false).await?
        }
        Command::Answer { conversation, card, answer } => {
            json!(engine.answer(&request.surroundings, &conversation, card, answer)?)
        }
        Command::Stop { conversation } => json!(engine.conversation(&conversation)?.stop().await),
        Command::Delete { conversation } => json!(engine.delete(&conversation)?),
        Command::Rules => json!(engine.rules()?),
        Command::Revoke { rule } => json!(engine.revoke(&request.surroundings, &rule)?),
    })
}

/// Answers with the last event.
async fn forward(mut events: Subscription, socket: Option<Socket>, is_last: impl Fn(&Event) -> bool) -> Result<Value> {
    loop {
        let event = events.next().await;
        let last = is_last(&event.event).then(|| json!(event));
        if let Some(socket) = &socket {
            socket.client.send(&Update::Event(event.into())).await?;
        }
        if let Some(last) = last {
            return Ok(last);
        }
    }
}

/// Passes a job's messages both ways, unread. The client keeps the offsets, so it can resume with another controller.
async fn relay(host: &Host, Attachment { mut input, mut events }: Attachment, mut socket: Socket) -> Result<()> {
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
                    socket.client.send_binary(message).await?;
                    continue;
                }
                Err(mux::Error::Closed) => return Ok(()),
                Err(error) => error,
            };
            let kind =
                if matches!(error, mux::Error::Lost(_)) { FailureKind::Unreachable } else { FailureKind::Failed };
            return Err(Failure { kind, message: format!("{}: {error}", host.label()) }.into());
        }
    };
    tokio::select! {
        () = to_host => Ok(()),
        result = to_client => result,
    }
}
