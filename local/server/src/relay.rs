//! Passes a request on to a host's controller, and its updates back, unread.

use anyhow::Result;
use mework_config::lending::Fetch;
use mework_protocol::{
    api::command::{self, Command},
    machines::{MachineRef, Notice},
    words,
};
use mework_remote::{
    exchange::Received,
    listings,
    peer::{self, Peer},
    set_up,
};
use serde_json::{Value, value::RawValue};

use crate::{asker::Asker, client::Socket, commands::Answer, process::Controller};

/// What they show or change, the laptop must know of even if the link drops next.
const BEAR_ON_THE_LISTING: [&str; 12] = [
    command::Conversations::NAME,
    command::PhasedTasks::NAME,
    command::Inbox::NAME,
    command::ClearInbox::NAME,
    command::Rename::NAME,
    command::Fork::NAME,
    command::Branch::NAME,
    command::Delete::NAME,
    command::FinishWorktree::NAME,
    command::CancelTask::NAME,
    command::DeleteTask::NAME,
    command::FinishTaskWorktree::NAME,
];

pub async fn perform(
    controller: &Controller,
    asker: &Asker,
    at: &MachineRef,
    request: &Value,
    starts_work: bool,
    socket: Option<&Socket>,
) -> Result<Answer> {
    let remotes = &controller.engine.remotes;
    let context = asker.context()?;
    let peer = Peer::reach(remotes, &context, at).await?;
    let name = request["command"].as_str().unwrap_or_default();
    if makes_something_new(name, request) {
        tell_what_stays(controller, &peer)?;
    }
    let starting = starts_work.then(|| listings::expect_work(remotes, peer.at())).transpose()?;
    let mut exchange = peer.begin(request.clone(), if starts_work { Fetch::Keys } else { Fetch::Nothing }).await?;
    peer::tell_news(remotes, &context);
    let answer = loop {
        match (exchange.next().await?, socket) {
            (Received::Answer(answer), _) => break answer,
            (Received::Update(update), Some(socket)) => socket.client.send_text(update).await?,
            (Received::Update(_), None) => {}
        }
    };
    drop(starting);
    // An `open` is followed by a message, or leaves nothing to list.
    if starts_work && name != command::Open::NAME {
        listings::refresh_later(remotes, &context, peer.at().clone());
    }
    if BEAR_ON_THE_LISTING.contains(&name) {
        // The command is done, whatever becomes of this.
        let _ = listings::refresh(remotes, &peer, None).await;
    }
    if name == command::Conversations::NAME || (name == command::PhasedTasks::NAME && request["as_last_seen"] != true) {
        listings::warn_of_copies(remotes, &context, &at.host);
    }
    if name == command::OpenPreview::NAME {
        let url = remotes.previews.bring_here(peer.host(), serde_json::from_str(&answer)?).await?;
        return Ok(serde_json::value::to_raw_value(&url)?);
    }
    Ok(RawValue::from_string(answer)?)
}

fn makes_something_new(name: &str, request: &Value) -> bool {
    let is_a_new_conversation =
        name == command::Open::NAME && request["conversation"].is_null() && request["latest"] != true;
    (is_a_new_conversation || name == command::Dispatch::NAME || name == command::Draft::NAME)
        && request["preset"].is_null()
}

fn tell_what_stays(controller: &Controller, peer: &Peer) -> Result<()> {
    let left = set_up::left_behind(&controller.engine.remotes)?;
    let names: Vec<String> = left.iter().map(|(kind, name)| format!("the {} {name}", kind.noun())).collect();
    if !names.is_empty() {
        let text = format!("work here goes without what runs on your own machine: {}", words::list(&names));
        peer.host().notify(Notice::Message { machine: peer.host().label().into(), text });
    }
    Ok(())
}
