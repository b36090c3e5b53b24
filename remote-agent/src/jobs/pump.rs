//! Moves a process's bytes to and from its job, and ends the job when the process is done.

use std::{
    io::{self, PipeReader, Read, Write},
    path::PathBuf,
    process::{Command, Stdio},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    time::Duration,
};

use mework_shared::wire::{CHUNK, Channel, Exit};
use tokio::{sync::oneshot, time::Instant};

use super::{Job, job::About, journal, log::Keep};
use crate::sys::{self, Group, Process};

/// After the shell has exited, a pipe that stays empty for two of these is held only by a background child.
const QUIET: Duration = Duration::from_millis(40);

pub struct Pump {
    finished: oneshot::Receiver<()>,
    holds_data: Arc<AtomicBool>,
    pipe: Option<PipeReader>,
}

impl Pump {
    pub fn from_pipe(job: &Arc<Job>, channel: Channel, pipe: PipeReader) -> Self {
        Self { pipe: pipe.try_clone().ok(), ..Self::start(job, channel, pipe) }
    }

    pub fn start(job: &Arc<Job>, channel: Channel, mut source: impl Read + Send + 'static) -> Self {
        let (finish, finished) = oneshot::channel();
        let holds_data = Arc::new(AtomicBool::new(false));
        let (mut output, holding) = (job.output(channel), holds_data.clone());
        job.start_thread(channel, move || {
            let mut buffer = vec![0; 2 * CHUNK];
            while let Ok(count @ 1..) = source.read(&mut buffer) {
                holding.store(true, SeqCst);
                // Keeps draining after the job has ended, or a background child would die of a broken pipe.
                let _ = output.write_all(&buffer[..count]);
                holding.store(false, SeqCst);
            }
            let _ = finish.send(());
        });
        Self { finished, holds_data, pipe: None }
    }

    async fn drained(mut self) {
        let mut quiet_periods = 0;
        while quiet_periods < 2 && tokio::time::timeout(QUIET, &mut self.finished).await.is_err() {
            let busy = self.holds_data.load(SeqCst) || self.pipe.as_ref().is_some_and(sys::is_readable);
            quiet_periods = if busy { 0 } else { quiet_periods + 1 };
        }
    }
}

/// Starts a program whose stdio is the job's, byte for byte. The caller then has it supervised.
pub fn exact(mut command: Command, about: impl FnOnce(&Group) -> About) -> io::Result<(Arc<Job>, Process, Vec<Pump>)> {
    let ((stdout, stdout_end), (stderr, stderr_end)) = (io::pipe()?, io::pipe()?);
    let (mut child, process) = Process::spawn(command.stdin(Stdio::piped()).stdout(stdout_end).stderr(stderr_end))?;
    let job = Job::new(about(&process.group), Keep::Everything);
    feed(&job, child.stdin.take().expect("stdin is piped"));
    let pumps = vec![Pump::from_pipe(&job, Channel::Stdout, stdout), Pump::from_pipe(&job, Channel::Stderr, stderr)];
    Ok((job, process, pumps))
}

pub fn feed(job: &Arc<Job>, mut stdin: impl Write + Send + 'static) {
    let mut input = job.input();
    job.start_thread(Channel::Stderr, move || {
        let _ = copy(&mut input, &mut stdin);
        drop(stdin);
        // The process may stop reading early. Its writer must not wait for ever.
        let _ = copy(&mut input, &mut io::sink());
    });
}

/// Unlike `io::copy`, in pieces large enough to keep a fast link busy.
pub fn copy(from: &mut impl Read, to: &mut impl Write) -> io::Result<()> {
    io::copy(&mut io::BufReader::with_capacity(2 * CHUNK, from), to).map(drop)
}

/// Ends the job once the process has exited and its output is in. `patience` bounds the wait for that output, for
/// jobs whose pumps never wait on a reader.
pub fn supervise(
    job: &Arc<Job>,
    process: Process,
    pumps: Vec<Pump>,
    journal: PathBuf,
    patience: Option<Duration>,
    before_finish: impl FnOnce(&Job) + Send + 'static,
) {
    let job = job.clone();
    let record = journal::Record::of_group(&journal, &process.group);
    tokio::spawn(async move {
        let exit = process.exit.await.unwrap_or(Exit::Code(1));
        drop(record);
        let drained = async {
            for pump in pumps {
                pump.drained().await;
            }
        };
        match patience {
            Some(patience) => drop(tokio::time::timeout_at(Instant::now() + patience, drained).await),
            None => drained.await,
        }
        before_finish(&job);
        job.finish(exit);
    });
}
