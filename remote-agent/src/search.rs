//! Each walk of a folder runs in a process of its own, because only a process can be stopped in the middle of a regex
//! or of a system call, and be held to a limit of memory.
//!
//! The request goes to its stdin, after its length. The answer is all of its stdout.

use std::{
    io::{self, Read, Write},
    path::Path,
    process::{Child, Command, Stdio},
};

use mework_shared::{
    HostPath, mux,
    wire::{Exit, Fault, Look, Outcome, Scope},
};
use serde::{Deserialize, Serialize};
use tokio::sync::{Semaphore, oneshot};
use tokio_util::sync::CancellationToken;

use crate::{
    daemon::Daemon,
    files, heap,
    sys::{self, Process},
    threads,
};

const MAX_HEAP_BYTES: usize = 512 * 1024 * 1024;
const MAX_RUNNING: usize = 256;
/// How a search's process exits if the host refuses it a thread.
const NO_THREAD: i32 = 4;

/// One more is refused, not queued, since it might wait behind stuck ones.
static RUNNING: Semaphore = Semaphore::const_new(MAX_RUNNING);

#[derive(Serialize, Deserialize)]
pub enum Search {
    Look { scope: Box<Scope>, look: Look, places: files::OwnPlaces },
    Complete { folder: HostPath, typed: String },
    Text { folder: HostPath, text: String },
}

impl Search {
    /// Dropping the future kills the process.
    pub async fn run(self, daemon: &Daemon) -> Result<Outcome, Fault> {
        let Ok(_running) = RUNNING.try_acquire() else {
            return Err(Fault::failed(format!(
                "{MAX_RUNNING} searches are running on this host already. Try again when some have ended"
            )));
        };
        let program = daemon.folders.program.clone();
        daemon.offload.read(self.path(), move |abandoned| self.ask_a_process(&program, abandoned)).await
    }

    fn path(&self) -> HostPath {
        match self {
            Self::Look { scope, look, .. } => scope.root.resolve(look.path.as_str()),
            Self::Complete { folder, .. } | Self::Text { folder, .. } => folder.clone(),
        }
    }

    fn ask_a_process(&self, program: &Path, abandoned: &CancellationToken) -> Result<Outcome, Fault> {
        let (mut child, process) = start(program).map_err(|error| match error.kind() {
            io::ErrorKind::WouldBlock => Fault::failed(threads::refused(error)),
            _ => Fault::failed(format!("can't start {} for a search: {}", program.display(), files::cause(&error))),
        })?;
        let (ended, exit) = oneshot::channel();
        tokio::spawn(supervise(process, abandoned.clone(), ended));
        let answer = exchange(&mut child, &mux::encode(self));
        match exit.blocking_recv().unwrap_or(Exit::Code(1)) {
            Exit::Code(0) => mux::decode(&answer.map_err(Fault::failed)?).map_err(Fault::failed)?,
            Exit::Code(heap::EXCEEDED) => Err(Fault::failed(format!(
                "the search needed more than {} MiB of memory. Simplify the pattern, or narrow the path",
                MAX_HEAP_BYTES >> 20
            ))),
            Exit::Code(NO_THREAD) => Err(Fault::failed(threads::refused(io::ErrorKind::WouldBlock.into()))),
            exit => Err(Fault::failed(format!("the search ended early, with {exit}. Try again, or narrow it"))),
        }
    }

    fn perform(self) -> Result<Outcome, Fault> {
        match self {
            Self::Look { scope, look, places } => {
                let bounds = files::Bounds::new(*scope, places, files::Purpose::Reading)?;
                files::look(&bounds, look, &CancellationToken::new())
            }
            Self::Complete { folder, typed } => files::browse::complete(&folder, &typed).map(Outcome::Paths),
            Self::Text { folder, text } => files::find_text::find(&folder, &text).map(Outcome::Hits),
        }
    }
}

fn start(program: &Path) -> io::Result<(Child, Process)> {
    let spawn = |program: &Path| {
        let mut command = Command::new(program);
        Process::spawn(command.arg("search").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()))
    };
    match spawn(program) {
        // The agent's file may have been cleaned away. Linux still has it for as long as the daemon runs.
        Err(error) if error.kind() == io::ErrorKind::NotFound => spawn(Path::new("/proc/self/exe")),
        started => started,
    }
}

async fn supervise(process: Process, abandoned: CancellationToken, ended: oneshot::Sender<Exit>) {
    match abandoned.run_until_cancelled(process.exit).await {
        Some(exit) => drop(ended.send(exit.unwrap_or(Exit::Code(1)))),
        None => process.group.kill(),
    }
}

/// Leaves stdin open, since the process ends when that closes.
fn exchange(child: &mut Child, request: &[u8]) -> io::Result<Vec<u8>> {
    let stdin = child.stdin.as_mut().expect("stdin is piped");
    stdin.write_all(&[&(request.len() as u32).to_le_bytes(), request].concat())?;
    let mut answer = Vec::new();
    child.stdout.take().expect("stdout is piped").take(mux::MAX_MESSAGE as u64).read_to_end(&mut answer)?;
    Ok(answer)
}

/// What a search's process does.
pub fn serve() -> io::Result<()> {
    heap::limit_to(MAX_HEAP_BYTES);
    sys::be_killed_first_for_memory();
    let mut length = [0; 4];
    io::stdin().read_exact(&mut length)?;
    let mut request = vec![0; u32::from_le_bytes(length) as usize];
    io::stdin().read_exact(&mut request)?;
    let search: Search = mux::decode(&request).map_err(io::Error::other)?;

    // If the daemon is killed, nobody else would end a search that is stuck.
    let end_with_the_daemon = || {
        let _ = io::stdin().read_exact(&mut [0]);
        std::process::exit(1)
    };
    if threads::start::<()>(end_with_the_daemon).is_err() {
        std::process::exit(NO_THREAD);
    }
    let mut stdout = io::stdout();
    stdout.write_all(&mux::encode(&search.perform()))?;
    stdout.flush()
}
