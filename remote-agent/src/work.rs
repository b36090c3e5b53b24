//! The calls that have one answer: a tool call is one of these.

use std::{sync::Arc, time::Duration};

use mework_shared::{
    HostPath, RequestId, Ticket, log,
    wire::{Browse, Change, CheckpointId, Fault, Guard, LookKind, Outcome, Run, Scope, Work},
};
use tokio::{sync::watch, time::Instant};
use tokio_util::sync::CancellationToken;

use crate::{
    artifacts,
    daemon::Daemon,
    files::{self, Bounds, OwnPlaces, Purpose, sources},
    jobs::{self, Captured, Job, Prelude},
    ledger::Entry,
    level, other_daemons, ports,
    search::Search,
    spill,
    undo::Keeper,
    user::{self, set_aside::Shelf},
    watched,
    worktrees::{self, Worktree},
};

pub async fn perform(daemon: &Arc<Daemon>, work: Work) -> Result<Outcome, Fault> {
    if let Some(outcome) = from_another_daemon(daemon, &work).await {
        return outcome;
    }
    let offload = &daemon.offload;
    // Finding git looks in each folder of `PATH`, so it is left to the work's own thread.
    let keeper = {
        let daemon = daemon.clone();
        move || Keeper::of(&daemon)
    };
    match work {
        Work::OpenFolder(path) => {
            offload.read(path.clone(), move |_| files::open_folder(&path)).await.map(Outcome::Folder)
        }
        Work::ReadLog { after } => {
            let file = daemon.folders.log();
            let read = offload.read(files::host_path(&file), move |_| log::read(&file, after).map_err(Fault::failed));
            read.await.map(Outcome::Log)
        }
        Work::Look(scope, look) if matches!(look.kind, LookKind::Read { .. }) => {
            let path = scope.root.resolve(look.path.as_str());
            let own = daemon.clone();
            offload
                .read(path, move |abandoned| files::look(&bounds_of(&own, scope, Purpose::Reading)?, look, abandoned))
                .await
        }
        Work::Look(scope, look) => {
            let own = daemon.clone();
            let path = scope.root.clone();
            let with_places = move |_: &_| {
                let places = OwnPlaces::of(&scope, &own.folders, &own.environment);
                Ok(Search::Look { scope: Box::new(scope), look, places })
            };
            offload.read(path, with_places).await?.run(daemon).await
        }
        Work::Browse(browse) => look_for_a_person(daemon, browse).await,
        Work::User(ticket, work) => {
            let own = daemon.clone();
            once(daemon, ticket, user::path_of(&work), move |_| user::perform(&own, work)).await
        }
        Work::Change(ticket, scope, change) => {
            let path = scope.root.resolve(change.steps.first().map_or(".", |step| step.path.as_str()));
            let own = daemon.clone();
            let apply = move |abandoned: &_| {
                files::change(&bounds_of(&own, scope, Purpose::Writing)?, &keeper(), change, abandoned)
            };
            once(daemon, ticket, path, apply).await
        }
        Work::Remember(ticket, write) => {
            once(daemon, ticket, write.level.clone(), move |abandoned| {
                level::memory::write(&keeper(), write, abandoned)
            })
            .await
        }
        Work::Sources(scope, files) => {
            let read =
                move |bounds: &_| files.iter().map(|(path, known)| sources::source(bounds, path, *known)).collect();
            within(daemon, scope, read).await.map(Outcome::Sources)
        }
        Work::Quotes(scope, places) => {
            within(daemon, scope, move |bounds| sources::quotes(bounds, &places)).await.map(Outcome::Quotes)
        }
        Work::Run(run) => run_command(daemon, run).await,
        Work::AwaitInputWanted { job, known } => {
            Ok(Outcome::InputWanted(once_started(daemon, job).await.input_wanted(known).await))
        }
        Work::Type { job, mark, line, is_secret } => {
            daemon.ledger.job(job)?.type_line(mark, line, is_secret).await.map(|()| Outcome::Nothing)
        }
        Work::AwaitConnection(job) => Ok(Outcome::Connection(daemon.gates.next_question(job).await)),
        Work::AnswerConnection { job, destination, is_allowed } => {
            daemon.gates.answer(job, destination, is_allowed);
            Ok(Outcome::Nothing)
        }
        Work::Hook(ticket, mut hook) => {
            if let Some(entry) = daemon.ledger.recall(ticket)? {
                return outcome_of(entry, 0).await;
            }
            let spills = daemon.folders.spills_of(hook.spill);
            let prepared = offload.read(files::host_path(&spills), move |_| {
                let env_file = jobs::hook_files::prepare(&spills, &mut hook)?;
                Ok((hook, env_file))
            });
            let (hook, env_file) = prepared.await?;
            let watch = watched::begin(daemon, &hook.guard, &hook.command.folder).await?;
            let folder = jobs::working_folder(daemon, &hook.command.folder, hook.command.shell.clone()).await;
            let outcome =
                outcome_of(daemon.ledger.admit(ticket, || jobs::hook::start(daemon, hook, env_file, &folder?))?, 0)
                    .await;
            if let Some(watch) = watch {
                watched::end(daemon, watch).await;
            }
            outcome
        }
        Work::Level(work) => {
            let own = daemon.clone();
            let cache = daemon.folders.skill_cache();
            let path = level::path_of(&work, &cache);
            let changes_files = level::changes_files(&work);
            let perform = move || level::perform(work, &own.environment, &cache);
            if changes_files {
                offload.change(Some(path), perform).await
            } else {
                offload.read(path, |_| perform()).await
            }
        }
        Work::Artifacts(root, work) => {
            let path = root.clone();
            if artifacts::changes_files(&work) {
                let never = CancellationToken::new();
                offload.change(Some(path), move || artifacts::perform(&root, work, keeper().git, &never)).await
            } else {
                offload.read(path, move |abandoned| artifacts::perform(&root, work, keeper().git, abandoned)).await
            }
        }
        Work::FreePort(port) => ports::free_one(port).await.map(Outcome::Port).map_err(Fault::failed),
        Work::AwaitPort { port, wait_ms } => {
            let answer = tokio::time::timeout(Duration::from_millis(wait_ms), ports::until_it_answers(port)).await;
            Ok(answer.map_or(Outcome::Nothing, |()| Outcome::Port(port)))
        }
        Work::AddWorktree { root, name } => {
            let path = Some(root.clone());
            offload.change(path, move || worktrees::perform(keeper().git, &root, &name, Worktree::add)).await
        }
        Work::DropWorktreeIfUnused { root, name } => {
            let path = Some(root.clone());
            offload.change(path, move || worktrees::perform(keeper().git, &root, &name, Worktree::drop_if_unused)).await
        }
        Work::EndCommands(owner) => {
            daemon.offspring.end(owner).await;
            Ok(Outcome::Nothing)
        }
        Work::Await { job, wait_ms } => outcome_of(Entry::Job(daemon.ledger.job(job)?), wait_ms).await,
        Work::Output { job, offset } => Ok(Outcome::Output(daemon.ledger.job(job)?.excerpt(offset))),
        Work::Recall(ticket) => match daemon.ledger.recall_or_bar(ticket)? {
            Some(entry) => outcome_of(entry, 0).await,
            None => Ok(Outcome::Nothing),
        },
        Work::Undo(work) => offload.change(None, move || keeper().perform(work)).await,
        Work::Save { spill, name, bytes } => {
            let folder = daemon.folders.spills_of(spill);
            let saved = offload.read(files::host_path(&folder), move |_| spill::save(&folder, &name, &bytes));
            saved.await.map(Outcome::Saved)
        }
        Work::Nothing => Ok(Outcome::Nothing),
    }
}

async fn look_for_a_person(daemon: &Arc<Daemon>, browse: Browse) -> Result<Outcome, Fault> {
    let offload = &daemon.offload;
    let own = daemon.clone();
    match browse {
        Browse::Complete { folder, typed } => Search::Complete { folder, typed }.run(daemon).await,
        Browse::Find { folder, text } => Search::Text { folder, text }.run(daemon).await,
        Browse::List(folder) => {
            offload.read(folder.clone(), move |_| files::browse::list(&folder).map(Outcome::Entries)).await
        }
        Browse::Read(path) => offload.read(path.clone(), move |_| files::browse::read(&path).map(Outcome::File)).await,
        Browse::Download(path) => {
            offload.read(path.clone(), move |_| files::browse::download(&path).map(Outcome::Bytes)).await
        }
        Browse::Git(run) => offload.read(run.folder.clone(), move |_| user::git::read(Keeper::of(&own).git, run)).await,
        Browse::SetAside(folder) => {
            offload.read("~".into(), move |_| Ok(Outcome::SetAside(Shelf::of(&own.folders).list(&folder)))).await
        }
        Browse::Uncommitted { folder, since } => {
            let path = folder.clone();
            let compare = move |_: &_| {
                Keeper::of(&own)
                    .uncommitted(&files::real_folder(&folder)?, since.as_deref().unwrap_or("HEAD"))
                    .map(Outcome::Changes)
            };
            offload.read(path, compare).await
        }
        Browse::GitBranch(folder) => {
            let path = folder.clone();
            let find = move |_: &_| {
                let branch = level::git_summary::branch(&files::real_folder(&folder)?, &own.environment);
                Ok(Outcome::Text(branch.unwrap_or_default()))
            };
            offload.read(path, find).await
        }
    }
}

async fn run_command(daemon: &Arc<Daemon>, run: Run) -> Result<Outcome, Fault> {
    let Run { ticket, command, spill, wait_ms, guard, sandbox, session } = run;
    // A duplicate must join the first at once. A failure on its way would say that the command had not run.
    if let Some(entry) = daemon.ledger.recall(ticket)? {
        return outcome_of(entry, wait_ms).await;
    }
    let mut prelude = None;
    if let Some(session) = session {
        prelude = Prelude::of(daemon, session, sandbox.is_some()).await?;
        if prelude.is_none() {
            return Ok(Outcome::Nothing);
        }
    }
    let sandbox = match sandbox {
        Some(sandbox) => Some(jobs::prepare_sandbox(daemon, *sandbox, spill).await?),
        None => None,
    };
    let watch = watched::begin(daemon, &guard, &command.folder).await?;
    let folder = command.folder.as_str().into();
    let job = jobs::start_captured(daemon, ticket, command, Captured { spill, sandbox, prelude }).await?;
    if let Some(watch) = watch {
        watched::follow(daemon, watch, job.clone(), Duration::from_millis(wait_ms)).await;
        return outcome_of(Entry::Job(job), 0).await;
    }
    if matches!(guard, Guard::None) {
        watched::note_outsider(job.clone(), folder);
    }
    outcome_of(Entry::Job(job), wait_ms).await
}

/// Its caller gives up if it never does.
async fn once_started(daemon: &Daemon, id: RequestId) -> Arc<Job> {
    loop {
        match daemon.ledger.job(id) {
            Ok(job) => return job,
            Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
        }
    }
}

async fn within<T: Send + 'static>(
    daemon: &Arc<Daemon>,
    scope: Scope,
    read: impl FnOnce(&Bounds) -> T + Send + 'static,
) -> Result<T, Fault> {
    let own = daemon.clone();
    daemon.offload.read(scope.root.clone(), move |_| Ok(read(&bounds_of(&own, scope, Purpose::Reading)?))).await
}

fn bounds_of(daemon: &Daemon, scope: Scope, purpose: Purpose) -> Result<Bounds, Fault> {
    let places = OwnPlaces::of(&scope, &daemon.folders, &daemon.environment);
    Bounds::new(scope, places, purpose)
}

/// Makes a change the first time that its ticket is seen, and goes on with it even if the link drops. Its token is
/// cancelled once the ticket is released or the time is up.
async fn once(
    daemon: &Arc<Daemon>,
    ticket: Ticket,
    path: HostPath,
    change: impl FnOnce(&CancellationToken) -> Result<Outcome, Fault> + Send + 'static,
) -> Result<Outcome, Fault> {
    let entry = daemon.ledger.admit(ticket, || {
        let (finished, result) = watch::channel(None);
        let daemon = daemon.clone();
        tokio::spawn(async move {
            let abandoned = CancellationToken::new();
            let _cancel_on_drop = abandoned.clone().drop_guard();
            let change = move || change(&abandoned);
            tokio::select! {
                outcome = daemon.offload.change(Some(path), change) => drop(finished.send_replace(Some(outcome))),
                _released = finished.closed() => {}
            }
        });
        Ok(Entry::Change { result, started: Instant::now() })
    });
    outcome_of(entry?, 0).await
}

/// The turn that it changes files for.
pub fn turn_of(work: &Work) -> Option<CheckpointId> {
    match work {
        Work::Run(Run { guard: Guard::Undo(checkpoint), .. })
        | Work::Change(_, _, Change { guard: Guard::Undo(checkpoint), .. }) => Some(checkpoint.id),
        _ => None,
    }
}

/// `None` unless the work is about a command that a daemon of another version started.
async fn from_another_daemon(daemon: &Daemon, work: &Work) -> Option<Result<Outcome, Fault>> {
    let (id, wait_ms) = match *work {
        Work::Await { job, wait_ms } => (job, wait_ms),
        Work::Output { job, .. } => (job, 0),
        Work::Recall(ticket) => (ticket.id, 0),
        _ => return None,
    };
    let other = other_daemons::owner_of(daemon, id).await?;
    let spill_file = daemon.folders.spills().join("earlier").join(format!("shell-{id}.txt"));
    Some(match (jobs::mirror(&other, id, spill_file, Duration::from_millis(wait_ms)).await, work) {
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

/// Runs off the daemon's one thread, with no limit. Work on a user's files goes through [`crate::offload`].
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    tokio::task::spawn_blocking(work).await.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
}
