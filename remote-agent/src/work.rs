//! The calls that have one answer: a tool call is one of these.

use std::{sync::Arc, time::Duration};

use mework_shared::{
    Ticket,
    wire::{Browse, Fault, Guard, Outcome, Work},
};
use tokio::{sync::watch, time::Instant};
use tokio_util::sync::CancellationToken;

use crate::{
    artifacts,
    daemon::Daemon,
    elders, files, jobs,
    ledger::Entry,
    level, ports, spill,
    undo::Keeper,
    worktrees::{self, Worktree},
};

pub async fn perform(daemon: &Arc<Daemon>, work: Work) -> Result<Outcome, Fault> {
    if let Some(outcome) = from_an_elder(daemon, &work).await {
        return outcome;
    }
    let spills = daemon.folders.spills();
    match work {
        Work::OpenFolder(path) => blocking(move || files::open_folder(&path)).await.map(Outcome::Folder),
        Work::Look(scope, look) => {
            abandonable(move |abandoned| files::look(&files::Bounds::new(scope, &spills)?, look, abandoned)).await
        }
        Work::Browse(browse) => {
            let keeper = Keeper::of(daemon);
            abandonable(move |abandoned| match browse {
                Browse::List(folder) => files::browse::list(&folder).map(Outcome::Entries),
                Browse::Read(path) => files::browse::read(&path).map(Outcome::File),
                Browse::Complete { folder, typed } => {
                    files::browse::complete(&folder, &typed, abandoned).map(Outcome::Paths)
                }
                Browse::Uncommitted(folder) => keeper.uncommitted(&files::real_folder(&folder)?).map(Outcome::Changes),
            })
            .await
        }
        Work::Change(ticket, scope, change) => {
            let keeper = Keeper::of(daemon);
            once(daemon, ticket, move || files::change(&files::Bounds::new(scope, &spills)?, &keeper, change)).await
        }
        Work::Remember(ticket, write) => once(daemon, ticket, move || level::memory::write(write)).await,
        Work::Run { ticket, command, spill, wait_ms, guard } => {
            before_command(daemon, &guard).await;
            outcome_of(Entry::Job(jobs::start_captured(daemon, ticket, command, spill, &guard).await?), wait_ms).await
        }
        Work::Hook(ticket, hook) => {
            before_command(daemon, &hook.guard).await;
            let folder = hook.command.folder.clone();
            let folder = blocking(move || files::real_folder(&folder)).await;
            outcome_of(daemon.ledger.admit(ticket, || jobs::hook::start(daemon, hook, &folder?))?, 0).await
        }
        Work::Level(work) => {
            let (variables, cache) = (daemon.environment.for_job(), daemon.folders.skill_cache());
            blocking(move || level::perform(work, &variables, &cache)).await
        }
        Work::Artifacts(root, work) => {
            let git = Keeper::of(daemon).git;
            blocking(move || artifacts::perform(&root, work, git)).await
        }
        Work::FreePort(port) => ports::free_one(port).await.map(Outcome::Port).map_err(Fault::failed),
        Work::AwaitPort { port, wait_ms } => {
            let answer = tokio::time::timeout(Duration::from_millis(wait_ms), ports::until_it_answers(port)).await;
            Ok(answer.map_or(Outcome::Nothing, |()| Outcome::Port(port)))
        }
        Work::AddWorktree { root, name } => {
            let git = Keeper::of(daemon).git;
            blocking(move || worktrees::perform(git, &root, &name, Worktree::add)).await
        }
        Work::DropWorktreeIfUnused { root, name } => {
            let git = Keeper::of(daemon).git;
            blocking(move || worktrees::perform(git, &root, &name, Worktree::drop_if_unused)).await
        }
        Work::EndCommands(owner) => {
            daemon.offspring.end(owner).await;
            Ok(Outcome::Nothing)
        }
        Work::Await { job, wait_ms } => outcome_of(Entry::Job(daemon.ledger.job(job)?), wait_ms).await,
        Work::Output { job, offset } => Ok(Outcome::Output(daemon.ledger.job(job)?.excerpt(offset))),
        Work::Recall(ticket) => match daemon.ledger.recall(ticket)? {
            Some(entry) => outcome_of(entry, 0).await,
            None => {
                daemon.ledger.release(ticket.id);
                Ok(Outcome::Nothing)
            }
        },
        Work::Undo(work) => {
            let keeper = Keeper::of(daemon);
            blocking(move || keeper.perform(work)).await.map(Outcome::Changes)
        }
        Work::Save { spill, name, bytes } => {
            blocking(move || spill::save(&spills.join(spill.to_string()), &name, &bytes)).await.map(Outcome::Saved)
        }
        Work::Nothing => Ok(Outcome::Nothing),
    }
}

/// Makes a change the first time that its ticket is seen, and goes on with it even if the caller leaves.
async fn once(
    daemon: &Daemon,
    ticket: Ticket,
    change: impl FnOnce() -> Result<Outcome, Fault> + Send + 'static,
) -> Result<Outcome, Fault> {
    let entry = daemon.ledger.admit(ticket, || {
        let (finished, result) = watch::channel(None);
        tokio::task::spawn_blocking(move || finished.send_replace(Some(change())));
        Ok(Entry::Change { result, started: Instant::now() })
    });
    outcome_of(entry?, 0).await
}

async fn before_command(daemon: &Daemon, guard: &Guard) {
    if let Guard::Undo(checkpoint) = guard.clone() {
        let keeper = Keeper::of(daemon);
        blocking(move || keeper.before_command(&checkpoint)).await;
    }
}

/// `None` unless the work is about a command that a daemon of another version started.
async fn from_an_elder(daemon: &Daemon, work: &Work) -> Option<Result<Outcome, Fault>> {
    let (id, wait_ms) = match *work {
        Work::Await { job, wait_ms } => (job, wait_ms),
        Work::Output { job, .. } => (job, 0),
        Work::Recall(ticket) => (ticket.id, 0),
        _ => return None,
    };
    let elder = elders::owner_of(daemon, id).await?;
    let spill_file = daemon.folders.spills().join("earlier").join(format!("shell-{id}.txt"));
    Some(match (jobs::mirror(&elder, id, spill_file, Duration::from_millis(wait_ms)).await, work) {
        (Ok(copy), Work::Output { offset, .. }) => Ok(Outcome::Output(copy.excerpt(*offset))),
        (Ok(copy), _) => outcome_of(Entry::Job(copy), 0).await,
        (Err(error), _) => Err(Fault::failed(format!("the older agent that ran it is gone: {error}"))),
    })
}

async fn outcome_of(entry: Entry, wait_ms: u64) -> Result<Outcome, Fault> {
    match entry {
        Entry::Change { mut result, .. } => {
            let finished = result.wait_for(Option::is_some).await.ok().and_then(|result| result.clone());
            finished.unwrap_or_else(|| Err(Fault::failed("the agent failed in the middle of this change")))
        }
        Entry::Job(job) => {
            let _ = tokio::time::timeout(Duration::from_millis(wait_ms), job.ended()).await;
            Ok(Outcome::Report(blocking(move || job.report()).await))
        }
    }
}

/// As [`blocking`], for work that can stop when its caller leaves.
async fn abandonable<T: Send + 'static>(work: impl FnOnce(&CancellationToken) -> T + Send + 'static) -> T {
    let abandoned = CancellationToken::new();
    let _cancel_on_drop = abandoned.clone().drop_guard();
    blocking(move || work(&abandoned)).await
}

/// Disk work leaves the daemon's one thread, so that a hung mount stalls only the call that touches it.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    tokio::task::spawn_blocking(work).await.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
}
