use std::{
    collections::{HashMap, VecDeque},
    io,
    path::{Path, PathBuf},
    sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant, SystemTime},
};

use bytes::Bytes;
use mework_shared::{
    HostPath, Id, RequestId,
    wire::{CHUNK, Channel, Exit, Exported, JobSummary, Signal},
};
use tokio::sync::watch;

use super::{
    keyboard::Keyboard,
    log::{Keep, Log},
    terminal::Screen,
};
use crate::{files, ledger::KEEP_RESULTS, sandbox::Gate, sys::Group, threads};

pub const GRACE_BEFORE_KILL: Duration = Duration::from_secs(2);
/// A copy or forwarded connection is of no use once its reader has stayed away this long.
const KEEP_UNLISTED: Duration = Duration::from_secs(24 * 60 * 60);

/// No controller goes back to a server that it has not heard from for this long.
const KEEP_SERVER: Duration = Duration::from_secs(30 * 60);

/// The kind of a job that carries the link to another host.
pub const LINK: &str = "link";

pub struct Job {
    pub(super) about: About,
    state: Mutex<State>,
    /// Wakes the job's threads.
    for_threads: Condvar,
    /// Wakes its readers.
    for_readers: watch::Sender<()>,
}

#[derive(Default)]
pub struct About {
    /// Commands and terminals have one. The rest is plumbing, which `mework jobs` doesn't list.
    pub summary: Option<JobSummary>,
    pub group: Option<Group>,
    pub spill_file: PathBuf,
    /// An MCP or language server has one.
    pub owner: Option<String>,
    /// A confined command has one.
    pub gate: Option<Arc<Gate>>,
    /// A model's command that was given a terminal has one.
    pub keyboard: Option<Keyboard>,
}

pub struct State {
    pub logs: [Log; 2],
    pub exit: Option<Exit>,
    pub screen: Option<Screen>,
    pub final_folder: Result<Option<HostPath>, String>,
    pub exported: Option<Exported>,
    pub input: VecDeque<(Id, Bytes)>,
    pub input_ended: bool,
    pub writers: HashMap<Id, Writer>,
    pub last_active: Instant,
    stopping: bool,
    discarded: bool,
    on_stop: Option<Box<dyn FnOnce() + Send>>,
}

/// How much of one reader's input has been queued, and how much of that the job has taken.
#[derive(Clone, Copy, Default)]
pub struct Writer {
    pub queued: u64,
    pub taken: u64,
}

impl About {
    pub fn listed(id: RequestId, kind: &str, command: &str, folder: &Path, group: &Group) -> Self {
        let started = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        let (command, folder) = (command.chars().take(200).collect(), files::host_path(folder));
        let summary = JobSummary { id, kind: kind.into(), command, folder, started, exit: None };
        Self { summary: Some(summary), group: Some(group.clone()), ..Self::default() }
    }
}

impl Job {
    pub(super) fn new(about: About, keep: Keep) -> Arc<Self> {
        let state = State {
            logs: [Log::new(keep), Log::new(keep)],
            exit: None,
            screen: None,
            final_folder: Ok(None),
            exported: None,
            input: VecDeque::new(),
            input_ended: false,
            writers: HashMap::new(),
            last_active: Instant::now(),
            stopping: false,
            discarded: false,
            on_stop: None,
        };
        Arc::new(Self {
            about,
            state: Mutex::new(state),
            for_threads: Condvar::new(),
            for_readers: watch::Sender::new(()),
        })
    }

    /// A job that is a function of ours. Its error becomes its stderr.
    pub(super) fn in_thread(work: impl FnOnce(&Arc<Self>) -> io::Result<()> + Send + 'static) -> Arc<Self> {
        let job = Self::new(About::default(), Keep::Everything);
        let own = job.clone();
        job.start_thread(Channel::Stderr, move || {
            let result = work(&own);
            if let Err(error) = &result {
                let _ = io::Write::write_all(&mut own.output(Channel::Stderr), files::cause(error).as_bytes());
            }
            own.finish(Exit::Code(result.is_err().into()));
        });
        job
    }

    /// If the host refuses, the job ends, and says why on `channel`.
    pub(super) fn start_thread(self: &Arc<Self>, channel: Channel, work: impl FnOnce() + Send + 'static) {
        let Err(error) = threads::start(work) else { return };
        self.about.group.iter().for_each(Group::kill);
        self.update(|state| {
            if !std::mem::replace(&mut state.stopping, true) {
                state.logs[channel as usize].push(format!("It was ended as it started, since {error}\n").as_bytes());
            }
        });
        if self.about.group.is_none() {
            self.finish(Exit::Code(1));
        }
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn update<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let result = change(&mut self.state());
        self.for_threads.notify_all();
        self.for_readers.send_replace(());
        result
    }

    pub(super) fn changes(&self) -> watch::Receiver<()> {
        self.for_readers.subscribe()
    }

    pub(super) fn output(self: &Arc<Self>, channel: Channel) -> Output {
        Output { job: self.clone(), channel }
    }

    pub(super) fn input(self: &Arc<Self>) -> Input {
        Input(self.clone())
    }

    /// For a job whose threads block on something else than this job.
    pub(super) fn on_stop(&self, unblock: impl FnOnce() + Send + 'static) {
        let mut state = self.state();
        if state.stopping { unblock() } else { state.on_stop = Some(Box::new(unblock)) }
    }

    pub(super) fn finish(&self, exit: Exit) {
        self.update(|state| (state.exit, state.last_active, state.on_stop) = (Some(exit), Instant::now(), None));
    }

    pub(super) fn is_stopping(&self) -> bool {
        self.state().stopping
    }

    pub fn is_owned_by(&self, owner: &str) -> bool {
        self.about.owner.as_deref() == Some(owner)
    }

    pub async fn ended(&self) {
        let _ = self.changes().wait_for(|()| self.state().exit.is_some()).await;
    }

    pub fn summary(&self) -> Option<JobSummary> {
        Some(JobSummary { exit: self.state().exit, ..self.about.summary.clone()? })
    }

    /// Does nothing to a job that has ended: what it left running in the background is meant to stay.
    pub fn signal(&self, signal: Signal) {
        if self.state().exit.is_some() {
            return;
        }
        if let (Signal::Interrupt, Some(group)) = (signal, &self.about.group) {
            return group.interrupt();
        }
        if let Some(group) = &self.about.group {
            let kill_the_rest = group.terminate();
            tokio::spawn(async {
                tokio::time::sleep(GRACE_BEFORE_KILL).await;
                kill_the_rest();
            });
        }
        let unblock = self.update(|state| {
            state.stopping = true;
            state.on_stop.take()
        });
        unblock.into_iter().for_each(|unblock| unblock());
    }

    /// Frees the output now: a background child may keep a pump, and so this job, alive for long.
    pub fn discard(&self) {
        self.signal(Signal::Stop);
        self.update(|state| {
            (state.discarded, state.screen) = (true, None);
            state.logs = [Keep::Latest; 2].map(Log::new);
        });
    }

    /// A running command or terminal is never abandoned, however long its controller stays away.
    pub fn is_abandoned(&self) -> bool {
        let state = self.state();
        let unwatched_for =
            if self.for_readers.receiver_count() > 0 { Duration::ZERO } else { state.last_active.elapsed() };
        match &self.about.summary {
            _ if self.about.owner.is_some() => unwatched_for > KEEP_SERVER,
            Some(summary) if summary.kind == LINK => state.exit.is_some() && !unwatched_for.is_zero(),
            Some(_) => state.exit.is_some() && unwatched_for > KEEP_RESULTS,
            None => unwatched_for > KEEP_UNLISTED,
        }
    }

    fn wait_until(&self, mut ready: impl FnMut(&State) -> bool) -> MutexGuard<'_, State> {
        let waiting = |state: &mut State| !(ready(state) || state.stopping || state.exit.is_some());
        self.for_threads.wait_while(self.state(), waiting).unwrap_or_else(PoisonError::into_inner)
    }
}

fn stopped() -> io::Error {
    io::Error::other("stopped")
}

pub struct Output {
    job: Arc<Job>,
    channel: Channel,
}

impl io::Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let (bytes, index) = (&bytes[..bytes.len().min(4 * CHUNK)], self.channel as usize);
        let mut state = self.job.wait_until(|state| state.logs[index].has_room_for(bytes.len()));
        if state.discarded || state.exit.is_some() || !state.logs[index].has_room_for(bytes.len()) {
            return Err(stopped());
        }
        state.logs[index].push(bytes);
        if let Some(screen) = &mut state.screen {
            screen.show(bytes);
        }
        drop(state);
        self.job.for_readers.send_replace(());
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub struct Input(Arc<Job>);

impl io::Read for Input {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut guard = self.0.wait_until(|state| !state.input.is_empty() || state.input_ended);
        let state = &mut *guard;
        if state.stopping {
            return Err(stopped());
        }
        let mut filled = 0;
        while filled < buffer.len()
            && let Some((writer, bytes)) = state.input.front_mut()
        {
            let taken = bytes.split_to(bytes.len().min(buffer.len() - filled));
            buffer[filled..][..taken.len()].copy_from_slice(&taken);
            filled += taken.len();
            state.writers.entry(*writer).or_default().taken += taken.len() as u64;
            if bytes.is_empty() {
                state.input.pop_front();
            }
        }
        drop(guard);
        self.0.for_readers.send_replace(());
        Ok(filled)
    }
}
