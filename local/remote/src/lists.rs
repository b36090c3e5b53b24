//! The laptop's lists, which show what hosts have beside its own work.

use std::{cmp::Reverse, sync::Arc};

use anyhow::Result;
use mework_config::{context::Context, lending::Fetch};
use mework_phased::{inbox, view};
use mework_protocol::{
    address::Machine,
    api::command::ClearInbox,
    board::{Board, InboxMessage, PhasedStatus},
    conversation::{ListedRecord, OpenTurn},
    costs::Costs,
    machines::MachineJob,
    moves::Listing,
    projects::{Directory, Listed, ListedActivity},
};
use mework_runtime::{directory, tasks};

use crate::{Remotes, listings, peer::Peer};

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
    let hosts = remotes.runtime.store.listings()?.into_iter().map(|known| known.at.host);
    directory.hosts_out_of_reach = hosts.filter(|host| remotes.contacts.is_lost(host, &directory.links)).collect();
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
        listings::refresh(remotes, &peer, None).await?;
    }
    Ok(())
}

pub fn board(remotes: &Remotes) -> Result<Board> {
    let mut board = view::board(&remotes.scheduler)?;
    add_tasks(remotes, &mut board.tasks)?;
    add_messages(remotes, &mut board.inbox)?;
    Ok(view::with_short_texts(board))
}

/// Tells each job that is a background command by what its conversation calls it, wherever that is.
pub async fn name_jobs(remotes: &Arc<Remotes>, context: &Context, jobs: &mut [MachineJob]) {
    // Jobs are listed without a database too.
    let listings = || remotes.runtime.store.listings().unwrap_or_default();
    for known in listings() {
        if jobs.iter().any(|job| job.at.host == known.at.host) {
            let _ = listings::refresh_in_time(remotes, context, known.at).await;
        }
    }
    let mut commands = tasks::running_commands(&remotes.runtime);
    commands.extend(listings().into_iter().flat_map(|known| known.listing.commands));
    for job in jobs {
        job.task = commands.iter().find(|command| command.job == job.job.id).map(|command| command.task.clone());
    }
}
