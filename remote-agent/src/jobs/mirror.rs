//! A copy of a model's command that an older daemon runs, so that it can be reported on like one of our own.

use std::{io::Write, path::PathBuf, sync::Arc, time::Duration};

use mework_shared::{
    Id, RequestId,
    mux::{self, Client},
    wire::{Attach, Call, Channel, JobEvent},
};
use tokio::time::{Instant, timeout_at};

use super::{
    job::{About, Job},
    log::Keep,
};

/// Copies until the command ends, or `wait` is over.
pub async fn mirror(
    other: &Client,
    id: RequestId,
    spill_file: PathBuf,
    wait: Duration,
) -> Result<Arc<Job>, mux::Error> {
    let mut stream = other.open()?;
    stream.sender.send(&Call::Attach(Attach { job: id, reader: Id::random(), from: None })).await?;
    let copy = Job::new(About { spill_file, ..About::default() }, Keep::BothEnds);
    // Even without a wait, there must be time for what the older daemon already holds.
    let deadline = Instant::now() + wait.max(Duration::from_millis(500));
    while let Ok(event) = timeout_at(deadline, stream.receiver.recv()).await {
        match event? {
            JobEvent::Output { bytes, .. } => copy.output(Channel::Stdout).write_all(&bytes)?,
            JobEvent::Ended(exit) => {
                copy.finish(exit);
                break;
            }
            _ => {}
        }
    }
    Ok(copy)
}
