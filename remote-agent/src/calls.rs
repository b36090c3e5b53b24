//! Answers one call.

use std::sync::Arc;

use mework_shared::{
    HostPath, Id, RequestId, Ticket,
    mux::{self, Stream},
    wire::{Call, Done, Fault, Holdings, JobEvent, Run, Work},
};

use crate::{
    daemon::Daemon,
    disk, install, jobs, other_daemons,
    undo::{Records, notices},
    user::set_aside::Shelf,
    work,
};

pub async fn answer(daemon: Arc<Daemon>, mut stream: Stream) -> Result<(), mux::Error> {
    let call: Call = stream.receiver.recv().await?;
    if matches!(call, Call::Work { .. } | Call::Start { .. }) {
        daemon.check_folder();
    }
    if let Some((job, frozen)) = frozen_form(&daemon, &call)
        && let Some(other) = other_daemons::owner_of(&daemon, job).await
    {
        return other_daemons::pass_on(other, &frozen, stream).await;
    }
    match call {
        Call::List => stream.sender.send(&daemon.ledger.summaries()).await,
        Call::ListAllVersions => {
            let mut summaries = daemon.ledger.summaries();
            summaries.extend(other_daemons::summaries(&daemon.folders).await);
            stream.sender.send(&summaries).await
        }
        Call::Attach(attach) => match daemon.ledger.job(attach.job) {
            Ok(job) => jobs::attach(job, attach, stream).await,
            Err(fault) => stream.sender.send(&JobEvent::Failed(fault)).await,
        },
        Call::Start { epoch, job, attach, owner } => {
            daemon.ledger.note_owner(attach.job, owner);
            match jobs::start(&daemon, Ticket { id: attach.job, epoch }, job).await {
                Ok(job) => jobs::attach(job, attach, stream).await,
                Err(fault) => stream.sender.send(&JobEvent::Failed(fault)).await,
            }
        }
        Call::Signal(job, signal) => stream.sender.send(&daemon.ledger.job(job).map(|job| job.signal(signal))).await,
        Call::Release(id) => {
            daemon.ledger.release(id);
            stream.sender.send(&()).await
        }
        Call::Work { work, recheck, owner } => {
            let work = *work;
            if let Work::Run(Run { ticket, .. })
            | Work::Change(ticket, ..)
            | Work::User(ticket, _)
            | Work::Hook(ticket, _)
            | Work::Remember(ticket, _) = &work
            {
                daemon.ledger.note_owner(ticket.id, owner);
            }
            let done = async {
                let turn = work::turn_of(&work);
                let name = work.name();
                let mut changed_before = None;
                if matches!(work, Work::Run(_)) && turn.is_some() {
                    changed_before = Some(daemon.rechecks.changed(recheck.clone()).await);
                }
                let outcome = work::perform(&daemon, work).await;
                if let Err(fault) = &outcome {
                    // Its message may quote a file.
                    tracing::info!(work = name, kind = ?fault.kind, "work failed");
                }
                let changed = daemon.rechecks.changed(recheck).await;
                let is_its_own = |path: &HostPath| {
                    changed_before.as_ref().is_some_and(|before| before.iter().all(|stamp| stamp.path != *path))
                };
                let changed_by_command = changed.iter().map(|stamp| stamp.path.clone()).filter(is_its_own).collect();
                Done {
                    outcome,
                    changed,
                    changed_by_command,
                    warnings: turn.map(notices::take_warnings).unwrap_or_default(),
                }
            };
            tokio::select! {
                done = done => stream.sender.send(&done).await,
                _caller_gave_up = stream.receiver.recv_encoded() => Ok(()),
            }
        }
        Call::Holdings { owner } => stream.sender.send(&holdings(&daemon, owner).await).await,
        Call::Leave { uninstall } => {
            let needed = why_needed(&daemon, uninstall).await;
            let result = match (&needed, uninstall) {
                (Some(why), true) => Err(Fault::failed(why)),
                (None, true) => install::remove(&daemon.folders).map_err(Fault::failed),
                (_, false) => Ok(()),
            };
            // The caller hangs up once it has the answer, which ends this task one way or the other.
            let _leave = needed.is_none().then(|| daemon.leave.clone().drop_guard());
            stream.sender.send(&result).await?;
            stream.receiver.recv_encoded().await.map(drop)
        }
    }
}

/// The job that a call is about, and the call as a daemon of another version would understand it.
fn frozen_form(daemon: &Daemon, call: &Call) -> Option<(RequestId, Call)> {
    Some(match *call {
        Call::Start { epoch, .. } if epoch == daemon.ledger.epoch => return None,
        Call::Start { attach, .. } | Call::Attach(attach) => (attach.job, Call::Attach(attach)),
        Call::Signal(job, signal) => (job, Call::Signal(job, signal)),
        Call::Release(job) => (job, Call::Release(job)),
        _ => return None,
    })
}

async fn holdings(daemon: &Daemon, owner: Id) -> Holdings {
    let of_others = other_daemons::summaries(&daemon.folders).await;
    let results =
        daemon.ledger.count_results_of_others(owner) + of_others.iter().filter(|job| job.exit.is_some()).count();
    let folders = daemon.folders.clone();
    let count = move || {
        let records = Records::new(folders.undo());
        Holdings {
            turns_of_others: records.count_turns_of_others(owner),
            restores: records.count_precious_restores(owner) + Shelf::of(&folders).all().count(),
            results,
            rescues: disk::children(&folders.rescues()).count(),
        }
    };
    work::blocking(count).await
}

/// An uninstall gives up results and half-done copies. It never ends a command or a terminal.
async fn why_needed(daemon: &Daemon, uninstall: bool) -> Option<&'static str> {
    let jobs = [daemon.ledger.summaries(), other_daemons::summaries(&daemon.folders).await].concat();
    if jobs.iter().any(|job| job.exit.is_none()) || (!uninstall && !daemon.ledger.is_empty()) {
        Some("the agent still has jobs running; see `mework jobs`, and end them with `mework jobs stop`")
    } else if daemon.offload.is_changing_files() {
        Some("the agent is in the middle of changing files; try again when it has finished")
    } else {
        (daemon.link_count() > 1).then_some(
            "another controller is connected to the agent; first run `mework disconnect` on its computer, or \
             `mework --on HOST shutdown` if it is this host's own",
        )
    }
}
