//! The laptop's markers: the latest listing of each host's controller.

use std::{sync::Arc, time::Duration};

use anyhow::{Context as _, Result};
use futures_util::future::join_all;
use jiff::Timestamp;
use mework_config::{context::Context, lending::Fetch};
use mework_phased::{inbox, view};
use mework_protocol::{
    address::Machine,
    api::command::ReadListing,
    machines::{MachineRef, Notice},
    moves::{Listing, Movable},
};
use mework_runtime::{directory, tasks::running_commands};
use mework_store::moves::HostListing;
use tokio::task::JoinHandle;
use tokio_util::task::task_tracker::TaskTrackerToken;

use crate::{
    Remotes,
    peer::{self, Peer},
    trust,
};

/// A list waits this long for a host, and then shows what it last had.
const LIST_PATIENCE: Duration = Duration::from_secs(4);
/// A running turn changes the listing at each step.
pub(crate) const BETWEEN_LISTINGS: Duration = Duration::from_millis(300);

/// On a host. It waits for as long as the listing has the digest `unless`.
pub async fn own(remotes: &Remotes, unless: Option<&str>) -> Result<Listing> {
    let Remotes { runtime, scheduler, .. } = remotes;
    let mut conversations_changed = runtime.store.changed.subscribe();
    let mut tasks_changed = runtime.store.tasks_changed.subscribe();
    loop {
        let time = Timestamp::now();
        let conversations = directory::records(runtime)?;
        let mut projects = runtime.library.projects()?;
        projects.retain(|project| conversations.iter().any(|listed| listed.record.project == project.id));
        let tasks = view::list(scheduler)?;
        let inbox = inbox::list(scheduler, None)?;
        let artifact_digests = mework_phased::moving::artifact_digests(scheduler)?;
        let commands = running_commands(runtime);
        let listing =
            Listing { projects, conversations, tasks, inbox, artifact_digests, commands, ..Listing::default() };
        let digest = mework_formats::digest(&serde_json::to_string(&listing)?);
        if unless != Some(&digest) {
            return Ok(Listing { time, digest, ..listing });
        }
        tokio::select! {
            changed = conversations_changed.changed() => changed?,
            changed = tasks_changed.changed() => changed?,
        }
        tokio::time::sleep(BETWEEN_LISTINGS).await;
    }
}

/// Before a request that may leave work on a host, so that the laptop asks after it even if it is turned off at once.
pub fn expect_work(remotes: &Remotes, at: &MachineRef) -> Result<TaskTrackerToken> {
    let _storing = remotes.storing.lock().unwrap();
    let known = stored(remotes, &at.host)?;
    if known.as_ref().is_none_or(|known| !known.digest.is_empty()) {
        let listing = Listing { digest: String::new(), ..known.unwrap_or_default() };
        remotes.runtime.store.save_listing(&HostListing { at: at.clone(), listing })?;
    }
    Ok(remotes.starting_work.token())
}

pub(crate) fn may_have_work(listing: &Listing) -> bool {
    listing.digest.is_empty()
        || listing.conversations.iter().any(|listed| listed.open_turn.is_some())
        || listing.tasks.iter().any(|status| !status.task.state.has_ended())
}

fn stored(remotes: &Remotes, host: &Machine) -> Result<Option<Listing>> {
    Ok(remotes.runtime.store.listings()?.into_iter().find(|known| known.at.host == *host).map(|known| known.listing))
}

/// Gives the digest of what it got.
pub async fn refresh(remotes: &Remotes, peer: &Peer, unless: Option<String>) -> Result<String> {
    let runtime = &remotes.runtime;
    let was_starting_work = !remotes.starting_work.is_empty();
    let mut listing = peer.call(ReadListing { unless }, Fetch::Nothing).await?;
    let digest = listing.digest.clone();
    for mut project in std::mem::take(&mut listing.projects) {
        for workspace in &mut project.workspaces {
            workspace.ssh_config.clone_from(&peer.at().ssh_config);
        }
        if project.workspaces.iter().all(|workspace| workspace.host != Machine::Local) {
            let own = runtime.library.adopt_project(&project)?;
            let records = listing.conversations.iter_mut().map(|listed| &mut listed.record);
            records.filter(|record| record.project == project.id).for_each(|record| record.project = own);
        }
    }
    let _storing = remotes.storing.lock().unwrap();
    let known = stored(remotes, &peer.at().host)?.unwrap_or_default();
    // Two answers may overtake each other, by moments. More than that is a clock that was set back.
    let is_overtaken =
        (0..60_000).contains(&known.time.duration_since(listing.time).as_millis()) && known.time != listing.time;
    let is_settled = !was_starting_work && remotes.starting_work.is_empty();
    let is_empty = listing.conversations.is_empty() && listing.tasks.is_empty();
    if is_overtaken {
        return Ok(digest);
    }
    if !is_settled {
        listing.digest.clear();
    }
    if is_empty && is_settled {
        runtime.store.remove_listing(&peer.at().host)?;
    } else if known.digest != digest {
        runtime.store.save_listing(&HostListing { at: peer.at().clone(), listing })?;
    }
    Ok(digest)
}

pub fn refresh_later(remotes: &Arc<Remotes>, context: &Context, at: MachineRef) -> JoinHandle<Result<()>> {
    let remotes = remotes.clone();
    let context = context.unattended();
    tokio::spawn(async move { refresh(&remotes, &Peer::reach(&remotes, &context, &at).await?, None).await.map(drop) })
}

pub(crate) async fn refresh_in_time(remotes: &Arc<Remotes>, context: &Context, at: MachineRef) -> Result<()> {
    let refreshed = tokio::time::timeout(LIST_PATIENCE, refresh_later(remotes, context, at)).await;
    refreshed.ok().context("it does not answer")??
}

/// For a list. The client is told of each host that does not answer in time.
pub async fn refresh_all(remotes: &Arc<Remotes>, context: impl FnOnce() -> Result<Context>) -> Result<()> {
    let hosts = remotes.runtime.store.listings()?;
    if hosts.is_empty() {
        return Ok(());
    }
    // A broken config.toml must not keep anyone from their list.
    let Ok(context) = context() else { return Ok(()) };
    let context = &context;
    let refreshes = hosts.into_iter().map(async |known| {
        let machine = mework_hosts::label(&known.at.host, &context.caller);
        let Err(error) = refresh_in_time(remotes, context, known.at.clone()).await else {
            return warn_of_copies(remotes, context, &known.at.host);
        };
        let cause = format!("{error:#}").trim_start_matches(&format!("{machine}: ")).to_owned();
        let text = format!("its work is shown as it was last seen ({cause})");
        context
            .caller
            .attendant
            .iter()
            .for_each(|client| client.notify(Notice::Message { machine: machine.clone(), text: text.clone() }));
    });
    join_all(refreshes).await;
    peer::tell_news(remotes, context);
    Ok(())
}

/// What a host has, and this machine too. A backup from before its move has brought that back.
pub(crate) fn also_here(remotes: &Remotes, host: &Machine) -> Result<Vec<Movable>> {
    let store = &remotes.runtime.store;
    let mut copies = Vec::new();
    // In the middle of a move, both have it.
    if !store.moves()?.is_empty() {
        return Ok(copies);
    }
    let listing = stored(remotes, host)?.unwrap_or_default();
    let outside_tasks = listing.conversations.iter().filter(|listed| listed.record.phase_work.is_none());
    for id in outside_tasks.map(|listed| listed.record.id.to_string()) {
        if !store.ids_starting_with(&id)?.is_empty() {
            copies.push(Movable::Conversation(id));
        }
    }
    for id in listing.tasks.iter().map(|status| status.task.id.to_string()) {
        if !store.task_ids_starting_with(&id)?.is_empty() {
            copies.push(Movable::Task(id));
        }
    }
    Ok(copies)
}

pub fn warn_of_copies(remotes: &Remotes, context: &Context, host: &Machine) {
    let Some(client) = &context.caller.attendant else { return };
    for copy in also_here(remotes, host).unwrap_or_default() {
        let text = format!(
            "it has {copy}, and so has this machine, as after a backup is restored. Delete one of the two: with \
             `--on {host}` the id means the host's"
        );
        client.notify(Notice::Message { machine: mework_hosts::label(host, &context.caller), text });
    }
}

/// Forgets all that a host had if it is no longer trusted, and so can't be asked.
pub fn note_disconnect(remotes: &Remotes, context: &Context, host: &Machine, is_uninstalled: bool) {
    // A damaged database must not keep anyone from disconnecting.
    let Ok(Some(_)) = stored(remotes, host) else { return };
    let text = if !trust::is_trusted(context, host) && remotes.runtime.store.remove_listing(host).is_ok() {
        "lists no longer show the work that its controller has"
    } else if is_uninstalled {
        "the work that its controller has stays there, in the folder `controller` beside the agent's"
    } else {
        return;
    };
    if let Some(client) = &context.caller.attendant {
        client.notify(Notice::Message { machine: mework_hosts::label(host, &context.caller), text: text.into() });
    }
}
