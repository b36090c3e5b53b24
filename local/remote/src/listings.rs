//! The laptop's markers: the latest listing of each host's controller, and the lists that show those beside its own work.

use std::{cmp::Reverse, collections::HashMap, convert::Infallible, sync::Arc, time::Duration};

use anyhow::Result;
use futures_util::future::join_all;
use jiff::Timestamp;
use mework_config::{context::Context, lending::Fetch};
use mework_phased::{inbox, view};
use mework_protocol::{
    address::Machine,
    api::command::{ClearInbox, ReadListing},
    board::{Board, InboxMessage, PhasedStatus},
    conversation::{ListedRecord, OpenTurn},
    costs::Costs,
    machines::{MachineRef, Notice},
    moves::Listing,
    projects::{Directory, Listed, ListedActivity},
};
use mework_runtime::directory;
use mework_store::moves::HostListing;
use tokio::task::JoinHandle;
use tokio_util::task::{AbortOnDropHandle, task_tracker::TaskTrackerToken};

use crate::{
    Remotes,
    peer::{self, Peer},
    trust,
};

/// A list waits this long for a host, and then shows what it last had.
const LIST_PATIENCE: Duration = Duration::from_secs(4);
/// A running turn changes the listing at each step.
const BETWEEN_LISTINGS: Duration = Duration::from_millis(300);
const AFTER_TROUBLE: Duration = Duration::from_secs(5);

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
        let listing = Listing { projects, conversations, tasks, inbox, artifact_digests, ..Listing::default() };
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
        let cause = match tokio::time::timeout(LIST_PATIENCE, refresh_later(remotes, context, known.at)).await {
            Ok(Ok(Ok(()))) => return,
            Ok(Ok(Err(error))) => format!("{error:#}").trim_start_matches(&format!("{machine}: ")).to_owned(),
            Ok(Err(_)) | Err(_) => "it does not answer".into(),
        };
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

/// Keeps every listing current, for as long as a client watches a list.
pub async fn keep_current(remotes: &Arc<Remotes>, context: Option<Context>) -> Infallible {
    let Some(context) = context.filter(|_| !remotes.runtime.is_on_a_host()) else {
        return std::future::pending().await;
    };
    let mut changes = remotes.runtime.store.tasks_changed.subscribe();
    let mut followers = HashMap::new();
    loop {
        let hosts = remotes.runtime.store.listings().unwrap_or_default();
        followers.retain(|host, _| hosts.iter().any(|known| known.at.host == *host));
        for HostListing { at, .. } in hosts {
            let start = || AbortOnDropHandle::new(tokio::spawn(follow(remotes.clone(), context.clone(), at.clone())));
            followers.entry(at.host.clone()).or_insert_with(start);
        }
        let _ = changes.changed().await;
        tokio::time::sleep(BETWEEN_LISTINGS).await;
    }
}

async fn follow(remotes: Arc<Remotes>, client: Context, at: MachineRef) {
    let mut seen = None;
    loop {
        let next = async {
            // The user may have taken their trust back.
            let peer = Peer::reach(&remotes, &client.refreshed()?.unattended(), &at).await?;
            refresh(&remotes, &peer, seen.take()).await
        };
        match next.await {
            Ok(digest) => seen = Some(digest),
            Err(_) => tokio::time::sleep(AFTER_TROUBLE).await,
        }
        peer::tell_news(&remotes, &client);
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

/// Adds what hosts have. Something that is on both is in the middle of a move, and is shown where it will be.
fn merge<T>(
    remotes: &Remotes,
    own: &mut Vec<T>,
    id_of: impl Fn(&T) -> String,
    of_host: impl Fn(Listing, &Machine) -> Vec<T>,
) -> Result<()> {
    let store = &remotes.runtime.store;
    for known in store.listings()? {
        for other in of_host(known.listing, &known.at.host) {
            let id = id_of(&other);
            match own.iter().position(|item| id_of(item) == id) {
                None => own.push(other),
                Some(at) if store.is_leaving(&id)? => own[at] = other,
                Some(_) => {}
            }
        }
    }
    Ok(())
}

fn conversations_of(listing: Listing, host: &Machine) -> Vec<ListedRecord> {
    listing.conversations.into_iter().map(|listed| ListedRecord { on: Some(host.clone()), ..listed }).collect()
}

fn tasks_of(listing: Listing, host: &Machine) -> Vec<PhasedStatus> {
    listing.tasks.into_iter().map(|status| PhasedStatus { on: Some(host.clone()), ..status }).collect()
}

/// The latest first.
pub fn conversations(remotes: &Remotes) -> Result<Vec<ListedRecord>> {
    let mut all = directory::records(&remotes.runtime)?;
    merge(remotes, &mut all, |listed| listed.record.id.to_string(), conversations_of)?;
    all.sort_by_key(|listed| Reverse(listed.record.updated));
    Ok(all)
}

pub fn directory(remotes: &Remotes) -> Result<Directory> {
    let as_listed = |ListedRecord { record, open_turn, on }| Listed {
        id: record.id,
        project: record.project,
        title: record.title,
        is_draft: false,
        updated: record.updated,
        activity: match open_turn {
            Some(OpenTurn::Running) => ListedActivity::Running,
            Some(OpenTurn::Waiting) => ListedActivity::Waiting,
            Some(OpenTurn::Interrupted) | None => ListedActivity::Idle,
        },
        task: record.phase_work.map(|work| work.task),
        on,
    };
    let mut directory = directory::directory(&remotes.runtime)?;
    let of_host = |listing, host: &Machine| conversations_of(listing, host).into_iter().map(as_listed).collect();
    merge(remotes, &mut directory.conversations, |listed| listed.id.to_string(), of_host)?;
    directory.conversations.sort_by_key(|listed| Reverse(listed.updated));
    Ok(directory)
}

/// Each controller keeps its own account.
pub fn costs(remotes: &Remotes, task: Option<&str>) -> Result<Costs> {
    let store = &remotes.runtime.store;
    let mut costs = mework_phased::costs::costs(store, task)?;
    if task.is_none() {
        costs.hosts_left_out = store.listings()?.into_iter().map(|known| known.at.host).collect();
    }
    Ok(costs)
}

/// The latest first.
pub fn tasks(remotes: &Remotes) -> Result<Vec<PhasedStatus>> {
    let mut all = view::list(&remotes.scheduler)?;
    add_tasks(remotes, &mut all)?;
    Ok(all)
}

fn add_tasks(remotes: &Remotes, tasks: &mut Vec<PhasedStatus>) -> Result<()> {
    merge(remotes, tasks, |status| status.task.id.to_string(), tasks_of)?;
    if tasks.iter().any(|status| status.on.is_some()) {
        tasks.sort_by_key(|status| Reverse(status.task.created));
    }
    Ok(())
}

/// A worker's, or else the user's, which has the messages of every host too. The oldest first.
pub fn inbox(remotes: &Remotes, worker: Option<&str>) -> Result<Vec<InboxMessage>> {
    let mut all = inbox::list(&remotes.scheduler, worker)?;
    if worker.is_none() {
        add_messages(remotes, &mut all)?;
    }
    Ok(all)
}

fn add_messages(remotes: &Remotes, messages: &mut Vec<InboxMessage>) -> Result<()> {
    merge(remotes, messages, |message| message.task.to_string(), |listing, _| listing.inbox)?;
    messages.sort_by_key(|message| message.time);
    Ok(())
}

pub async fn clear_inboxes(remotes: &Arc<Remotes>, context: impl Fn() -> Result<Context>) -> Result<()> {
    for known in remotes.runtime.store.listings()?.iter().filter(|known| !known.listing.inbox.is_empty()) {
        let peer = Peer::reach(remotes, &context()?, &known.at).await?;
        peer.call(ClearInbox { worker: None }, Fetch::Nothing).await?;
        refresh(remotes, &peer, None).await?;
    }
    Ok(())
}

pub fn board(remotes: &Remotes) -> Result<Board> {
    let mut board = view::board(&remotes.scheduler)?;
    add_tasks(remotes, &mut board.tasks)?;
    add_messages(remotes, &mut board.inbox)?;
    Ok(view::with_short_texts(board))
}
