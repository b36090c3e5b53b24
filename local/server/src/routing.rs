//! Performs a command on the controller that has its conversation or its task, and follows that if it moves meanwhile.

use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use mework_protocol::{
    api::{
        Failure, FailureKind, Request, Sender,
        command::{self, AnyCommand, Command, ConversationCommand},
    },
    machines::MachineRef,
    problem::Problem,
};
use mework_remote::{
    listings,
    peer::{self, Peer},
    places::{self, Place},
};
use mework_runtime::open;
use serde_json::{Value, json};

use crate::{
    asker::Asker, catalog, client::Socket, commands::Answer, controllers, conversations, phased, process::Controller,
    relay,
};

/// A move may itself wait 20 s for a call to end.
const MOVE_PATIENCE: Duration = Duration::from_secs(30);
/// A move on another controller gives no sign here.
const BETWEEN_LOOKS: Duration = Duration::from_millis(250);
const AFTER_TROUBLE: Duration = Duration::from_secs(2);
/// They change nothing, and go on for as long as their client stays.
const WATCHES: [&str; 5] = [
    command::Watch::NAME,
    command::FollowTurn::NAME,
    command::WaitForTask::NAME,
    command::WatchDirectory::NAME,
    command::WatchBoard::NAME,
];

/// For a command that another needs.
pub async fn call<C: Command>(controller: &Controller, asker: &Asker, command: C) -> Result<C::Answer> {
    let request = Request::parse(serde_json::to_value(Sender::default().request(&command))?)?;
    Ok(serde_json::from_str(Box::pin(perform(controller, asker, request, None)).await?.get())?)
}

pub async fn perform(
    controller: &Controller,
    asker: &Asker,
    mut request: Request,
    socket: Option<&Socket>,
) -> Result<Answer> {
    let engine = &controller.engine;
    if engine.runtime.is_on_a_host() {
        return here(controller, asker, request.command, socket).await;
    }
    request = name_the_latest(controller, asker, request).await?;
    ask_the_named_host_before_deleting(controller, asker, &request).await?;
    let began = Instant::now();
    let mut changes = engine.runtime.store.changed.subscribe();
    loop {
        let places = places::of(&engine.remotes, &request, asker.on.as_ref())?;
        let is_a_watch = WATCHES.contains(&&*request.name);
        let (result, mut fields) = try_each(controller, asker, request, &places, socket).await;
        let Err(error) = result else { return result };
        let moved =
            || anyhow::Ok(places::of(&engine.remotes, &Request::parse(fields.clone())?, asker.on.as_ref())? != places);
        match places::problem_of(&error) {
            Some(Problem::TurnHasMoved { conversation, queued }) => {
                fields["command"] = command::FollowTurn::NAME.into();
                fields["conversation"] = json!(conversation);
                fields["queued"] = json!(queued);
            }
            Some(Problem::Moving { id }) if is_a_watch || began.elapsed() < MOVE_PATIENCE => {
                // After a handoff, a watch is of another conversation than it named.
                if fields["command"] == command::Watch::NAME {
                    fields["conversation"] = id.as_str().into();
                }
                let _ = tokio::time::timeout(BETWEEN_LOOKS, changes.changed()).await;
            }
            _ if is_a_watch && is_lost(&error) => tokio::time::sleep(AFTER_TROUBLE).await,
            _ if is_unreachable(&error)
                && let [Place::On(at)] = &places[..] =>
            {
                if !is_a_watch {
                    return Err(peer::as_unasked(error));
                }
                Peer::await_link(&engine.remotes, &asker.context()?, at).await?;
            }
            _ if (is_a_watch || places::is_missing(&error)) && moved()? => {}
            _ => return Err(error),
        }
        // Each controller numbers its events itself.
        if fields["command"] == command::Watch::NAME {
            fields["after"] = Value::Null;
        }
        request = Request::parse(fields)?;
    }
}

/// A restored database may not know that the host has a copy too, which is then the one that is meant.
async fn ask_the_named_host_before_deleting(controller: &Controller, asker: &Asker, request: &Request) -> Result<()> {
    let deletes = request.name == command::Delete::NAME || request.name == command::DeleteTask::NAME;
    let Some(host) = asker.on.clone().filter(|_| deletes) else { return Ok(()) };
    let remotes = &controller.engine.remotes;
    let at = MachineRef { host, ssh_config: None };
    let peer = Peer::reach(remotes, &asker.context()?, &at).await.map_err(peer::as_unasked)?;
    listings::refresh(remotes, &peer, None).await.map(drop)
}

/// A host's controller has exited. Asking again starts another.
fn is_lost(error: &anyhow::Error) -> bool {
    error.downcast_ref::<Failure>().is_some_and(|failure| failure.kind == FailureKind::Unreachable)
}

fn is_unreachable(error: &anyhow::Error) -> bool {
    error.downcast_ref::<mework_hosts::Error>().is_some_and(|error| error.kind == mework_hosts::ErrorKind::Unreachable)
}

/// Gives the request's fields back, for another attempt.
async fn try_each(
    controller: &Controller,
    asker: &Asker,
    request: Request,
    places: &[Place],
    socket: Option<&Socket>,
) -> (Result<Answer>, Value) {
    let Request { name, command, fields, .. } = request;
    let starts_work = places::may_start_work(&command);
    let mut command = Some(command);
    let mut first_error = None;
    for place in places {
        let result = match (place, command.take_if(|_| *place == Place::Here)) {
            (Place::On(at), _) => relay::perform(controller, asker, at, &fields, starts_work, socket).await,
            (Place::Here, Some(command)) => here(controller, asker, command, socket).await,
            (Place::Here, None) => continue,
        };
        match result {
            Err(error) if places::is_missing(&error) || name == command::Image::NAME => {
                _ = first_error.get_or_insert(error)
            }
            // Most likely its id is wrong, so that comes first.
            Err(error) if is_unreachable(&error) && first_error.is_some() => {
                first_error = first_error.map(|first| first.context(format!("{error:#}, so it was not asked")));
            }
            result => return (result, fields),
        }
    }
    (Err(first_error.unwrap_or_else(|| anyhow::anyhow!("no controller has that"))), fields)
}

/// A project's latest conversation may be on a host.
async fn name_the_latest(controller: &Controller, asker: &Asker, request: Request) -> Result<Request> {
    let engine = &controller.engine;
    let AnyCommand::Conversations(ConversationCommand::Open(call, _)) = &request.command else { return Ok(request) };
    let options = &call.options;
    if !options.latest
        || options.conversation.is_some()
        || asker.on.is_some()
        || engine.runtime.store.listings()?.is_empty()
    {
        return Ok(request);
    }
    let folders = if options.workspaces.is_empty() { vec![".".into()] } else { options.workspaces.clone() };
    let project = open::open_project(&engine.runtime, &asker.context()?, &folders).await?;
    listings::refresh_all(&engine.remotes, || asker.context()).await?;
    let Some(latest) = places::latest_on_a_host(&engine.remotes, project.id)? else { return Ok(request) };
    let mut fields = request.fields;
    fields["conversation"] = latest.into();
    fields["latest"] = false.into();
    fields["workspaces"] = json!([]);
    Ok(Request::parse(fields)?)
}

async fn here(controller: &Controller, asker: &Asker, command: AnyCommand, socket: Option<&Socket>) -> Result<Answer> {
    let engine = &controller.engine;
    match command {
        AnyCommand::Catalog(command) => catalog::perform(&engine.runtime, command, asker.context()?, socket).await,
        AnyCommand::Conversations(command) => conversations::perform(engine, asker, command, socket).await,
        AnyCommand::Phased(command) => phased::perform(engine, asker, command, socket).await,
        AnyCommand::Controllers(command) => controllers::perform(engine, asker, command).await,
        AnyCommand::Peers(command) => controllers::perform_for_a_laptop(engine, asker, command).await,
        AnyCommand::Machines(_) | AnyCommand::Browse(_) => bail!("that command is about no conversation or task"),
    }
}
