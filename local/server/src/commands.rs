//! What every command goes through.

use std::time::Instant;

use anyhow::{Result, ensure};
use mework_protocol::{
    api::{
        Failure, Request,
        command::{AnyCommand, MachineCommand, PeerCommand},
    },
    words::WrongCall,
};
use mework_remote::places::{self, Place};
use mework_runtime::Runtime;
use mework_shared::log;
use mework_store::{damage::BadRow, report::logging_damage};
use serde_json::value::RawValue;
use tracing::{debug, warn};

use crate::{
    asker::Asker, browse, client::Socket, failure::failure_of, machines, page::Session, process::Controller, routing,
};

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
    // This future is as large as the largest command's. Unboxed, it would be copied into each that wraps it.
    let answer = Box::pin(route(controller, session, request, socket)).await;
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
    mut request: Request,
    socket: Option<Socket>,
) -> Result<Answer> {
    let engine = &controller.engine;
    let asker = Asker::new(controller, session, std::mem::take(&mut request.sender), socket.as_ref())?;
    if let Some(level) = asker.surroundings.variable(log::LEVEL_VARIABLE) {
        log::raise_level(level).map_err(WrongCall)?;
    }
    if !matches!(
        request.command,
        AnyCommand::Machines(MachineCommand::Shutdown(..)) | AnyCommand::Peers(PeerCommand::TakeSetUp(..))
    ) {
        // Without it, the deny rules of the laptop's global level would not hold.
        let copy = asker.surroundings.loan.as_ref().map(|loan| engine.home.lent().join(&loan.set_up));
        ensure!(
            copy.is_none_or(|copy| copy.exists()),
            "Local: the copy of your set-up has been removed; shut this controller down"
        );
        // What is wrong with another command's task is no concern of this client's.
        logging_damage(|| engine.resume(&asker.surroundings));
    }
    let is_about_machines = matches!(request.command, AnyCommand::Machines(_) | AnyCommand::Browse(_));
    if !is_about_machines || places::of(&engine.remotes, &request, asker.on.as_ref())? != [Place::Here] {
        return routing::perform(controller, &asker, request, socket.as_ref()).await;
    }
    // It may hold a whole file.
    drop(request.fields);
    match request.command {
        AnyCommand::Browse(command) => browse::perform(&engine.runtime, command, &asker.context()?, socket).await,
        AnyCommand::Machines(command) => machines::perform(controller, &asker, command, socket).await,
        _ => unreachable!("it is about machines"),
    }
}
