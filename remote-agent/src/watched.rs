//! Runs a turn's commands and hooks under undo's watch, and tells that watch about everyone else's.

use std::{path::PathBuf, sync::Arc, time::Duration};

use mework_shared::{
    HostPath,
    wire::{Fault, FaultKind, Guard},
};
use tokio::sync::oneshot;

use crate::{
    daemon::Daemon,
    jobs::Job,
    undo::{Keeper, Running, Watch},
};

/// `None` if the guard asks for no undo.
pub async fn begin(daemon: &Arc<Daemon>, guard: &Guard, folder: &HostPath) -> Result<Option<Watch>, Fault> {
    let Guard::Undo(checkpoint) = guard.clone() else { return Ok(None) };
    let own = daemon.clone();
    let begin = move || Ok(Some(Watch::begin(Keeper::of(&own), &checkpoint)));
    daemon.offload.change(Some(folder.clone()), begin).await.map_err(|fault| match fault.kind {
        FaultKind::OutcomeUnknown => Fault::failed(format!(
            "the command was not run, since the snapshot for undo did not finish. Check that {folder} can be read"
        )),
        _ => fault,
    })
}

/// A look that does not finish is left to the turn's seal.
pub async fn end(daemon: &Daemon, watch: Watch) {
    let end = move || {
        watch.end();
        Ok(())
    };
    let _ = daemon.offload.change(None, end).await;
}

/// Returns when the command has ended or `wait` is over, and what it has changed so far is recorded. The watch goes on
/// for as long as the command does, even if the link drops.
pub async fn follow(daemon: &Arc<Daemon>, watch: Watch, job: Arc<Job>, wait: Duration) {
    let (is_recorded, recorded) = oneshot::channel::<()>();
    let daemon = daemon.clone();
    tokio::spawn(async move {
        if tokio::time::timeout(wait, job.ended()).await.is_ok() {
            end(&daemon, watch).await;
            drop(is_recorded);
            return;
        }
        let leave = move || {
            watch.leave_unattended();
            Ok(watch)
        };
        let watch = daemon.offload.change(None, leave).await;
        drop(is_recorded);
        if let Ok(watch) = watch {
            job.ended().await;
            end(&daemon, watch).await;
        }
    });
    let _ = recorded.await;
}

/// For a job that belongs to no turn and may change files at `place`.
pub fn note_outsider(job: Arc<Job>, place: PathBuf) {
    let running = Running::announce(None, vec![place]);
    running.start();
    tokio::spawn(async move {
        job.ended().await;
        drop(running);
    });
}
