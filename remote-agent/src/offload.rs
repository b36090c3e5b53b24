//! Disk work leaves the daemon's one thread, so that a hung mount stalls only the calls that touch it.
//!
//! Nothing can take a thread out of a system call. So when a caller leaves or its time is up, the thread is left to
//! finish, and is counted until it has. A path that has cost a few threads this way is refused at once.

use std::{
    fs::File,
    io::{self, Read},
    sync::{Arc, Mutex, Weak},
    time::{Duration, Instant},
};

use mework_shared::{
    HostPath,
    wire::{Fault, FaultKind},
};
use tokio_util::sync::CancellationToken;

use crate::{paths, work::blocking};

/// Above all open calls, stuck calls and stuck rechecks together, so that none waits for another's thread.
pub const MAX_THREADS: usize = 4096;
const MAX_STUCK: usize = 1024;
const MAX_STUCK_ON_A_PATH: usize = 8;
/// Work that was told to stop has done so by then, unless it is stuck.
const TIME_TO_STOP: Duration = Duration::from_secs(2);
const READ_SECONDS: u32 = 120;
/// A change may wait for a snapshot of a whole workspace, and gets this many times as long as a read.
const CHANGE_FACTOR: u32 = 5;

pub struct Offload {
    read_limit: Duration,
    abandoned: Mutex<Vec<Abandoned>>,
    /// Each change holds a clone while it runs.
    changes: Arc<()>,
}

/// Work that nobody waits for any more.
struct Abandoned {
    path: Option<HostPath>,
    since: Instant,
    running: Weak<()>,
}

impl Offload {
    pub fn new() -> Self {
        let chosen = std::env::var("MEWORK_AGENT_READ_SECONDS").ok().and_then(|text| text.parse().ok());
        let seconds = chosen.filter(|seconds| *seconds > 0).unwrap_or(READ_SECONDS);
        Self { read_limit: Duration::from_secs(seconds.into()), abandoned: Mutex::default(), changes: Arc::default() }
    }

    /// For work that may be dropped half-way. Its token is cancelled once nobody waits for it.
    pub async fn read<T: Send + 'static>(
        &self,
        path: HostPath,
        work: impl FnOnce(&CancellationToken) -> Result<T, Fault> + Send + 'static,
    ) -> Result<T, Fault> {
        let abandoned = CancellationToken::new();
        let _cancel_on_drop = abandoned.clone().drop_guard();
        match self.run(Some(path.clone()), self.read_limit, move || work(&abandoned)).await? {
            Some(result) => Ok(result),
            None => Err(Fault::failed(format!(
                "{path}: gave up after {} s. Narrow the call, or check that the file system there answers",
                self.read_limit.as_secs()
            ))),
        }
    }

    /// For work that must not be cut. It starts only once `path` answers, so that a change that was given up on a hung
    /// mount is not made when the mount comes back. After that, the limit ends only the wait for it.
    pub async fn change<T: Send + 'static>(
        &self,
        path: Option<HostPath>,
        work: impl FnOnce() -> Result<T, Fault> + Send + 'static,
    ) -> Result<T, Fault> {
        if let Some(path) = &path {
            let named = paths::absolute(path, &paths::home());
            self.read(path.clone(), move |_| Ok(named.exists())).await?;
        }
        let limit = self.read_limit * CHANGE_FACTOR;
        let changing = self.changes.clone();
        let counted_work = move || {
            let _changing = changing;
            work()
        };
        match self.run(path, limit, counted_work).await? {
            Some(result) => Ok(result),
            None => Err(Fault {
                kind: FaultKind::OutcomeUnknown,
                message: format!(
                    "the host has not finished this after {} s, and it may still take effect. Check that the file \
                     system answers, and look at the files before trying again",
                    limit.as_secs()
                ),
            }),
        }
    }

    /// The daemon must not exit while this holds, even if the caller has left.
    pub fn is_changing_files(&self) -> bool {
        Arc::strong_count(&self.changes) > 1
    }

    /// `None` if the time ran out.
    async fn run<T: Send + 'static>(
        &self,
        path: Option<HostPath>,
        limit: Duration,
        work: impl FnOnce() -> Result<T, Fault> + Send + 'static,
    ) -> Result<Option<T>, Fault> {
        self.refuse_if_stuck(path.as_ref())?;
        let running = Arc::new(());
        let _waiting = Waiting { offload: self, path, running: Arc::downgrade(&running) };
        let finished = blocking(move || {
            let _running = running;
            work()
        });
        tokio::time::timeout(limit, finished).await.ok().transpose()
    }

    fn refuse_if_stuck(&self, path: Option<&HostPath>) -> Result<(), Fault> {
        let mut abandoned = self.abandoned.lock().unwrap();
        abandoned.retain(|work| work.running.strong_count() > 0);
        if abandoned.len() >= MAX_STUCK {
            return Err(Fault::failed(format!(
                "{MAX_STUCK} earlier calls are still stuck on this host. Look there for a mount that does not answer"
            )));
        }
        let Some(path) = path else { return Ok(()) };
        let is_stuck_here = |work: &&Abandoned| work.path.as_ref() == Some(path) && work.since.elapsed() > TIME_TO_STOP;
        if abandoned.iter().filter(is_stuck_here).count() >= MAX_STUCK_ON_A_PATH {
            return Err(Fault::failed(format!(
                "{path}: earlier calls there are still stuck. Try again once its file system answers"
            )));
        }
        Ok(())
    }
}

/// Counts work as abandoned if the wait for it ends first.
struct Waiting<'a> {
    offload: &'a Offload,
    path: Option<HostPath>,
    running: Weak<()>,
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        if self.running.strong_count() > 0 {
            let work = Abandoned { path: self.path.take(), since: Instant::now(), running: self.running.clone() };
            self.offload.abandoned.lock().unwrap().push(work);
        }
    }
}

/// For the last moment before a change that has had to wait. By now, the user may have gone on without it.
pub fn refuse_if_abandoned(abandoned: &CancellationToken) -> io::Result<()> {
    if abandoned.is_cancelled() { Err(io::Error::other("stopped")) } else { Ok(()) }
}

/// A file that fails to read once nobody waits for it, since the way through a huge one is long.
pub struct UntilAbandoned<'a> {
    file: File,
    abandoned: &'a CancellationToken,
}

impl<'a> UntilAbandoned<'a> {
    pub fn new(file: File, abandoned: &'a CancellationToken) -> Self {
        Self { file, abandoned }
    }
}

impl Read for UntilAbandoned<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        refuse_if_abandoned(self.abandoned)?;
        self.file.read(buffer)
    }
}
