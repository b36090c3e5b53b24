//! A hook: a command that gets its whole input at once, and whose output is small.

use std::{
    io::{self, Read, Write},
    path::{Path, PathBuf},
    process::Stdio,
    sync::{Arc, Mutex},
    time::Duration,
};

use mework_shared::wire::{Fault, HookRan, HookRun, Outcome};
use tokio::{
    sync::{oneshot, watch},
    time::{Instant, timeout},
};

use super::{command, journal};
use crate::{daemon::Daemon, files, ledger::Entry, sys::Process, threads};

const MAX_OUTPUT_BYTES: usize = 64 * 1024;
/// A background child may hold the pipes open.
const LAST_OUTPUT: Duration = Duration::from_millis(250);

/// The hook is killed if its result is released before it has one.
pub fn start(daemon: &Daemon, hook: HookRun, env_file: Option<PathBuf>, folder: &Path) -> Result<Entry, Fault> {
    let shell = command::find_shell(daemon, hook.command.shell.as_deref())?;
    let script = command::plain_script(&shell, &hook.command.text);
    let mut invocation = command::invoke(daemon, Vec::new(), &shell, &hook.command, script, folder)?;
    invocation.envs(hook.variables).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let (mut child, Process { group, exit }) =
        Process::spawn(&mut invocation).map_err(|error| command::not_started(&shell, &error))?;
    let (piped, started) = ("all three are piped", Instant::now());
    let attend = || {
        let mut stdin = child.stdin.take().expect(piped);
        threads::start(move || stdin.write_all(hook.input.as_bytes()))?;
        Ok([Collected::start(child.stdout.take().expect(piped))?, Collected::start(child.stderr.take().expect(piped))?])
    };
    let outputs = attend().inspect_err(|_| group.kill()).map_err(|error| command::not_started(&shell, &error))?;

    let ((finished, result), record) =
        (watch::channel(None), journal::Record::of_group(&daemon.folders.journal(), &group));
    tokio::spawn(async move {
        let exit = tokio::select! {
            exit = timeout(Duration::from_millis(hook.timeout_ms), exit) => exit.ok().and_then(Result::ok),
            () = finished.closed() => None,
        };
        if exit.is_none() {
            group.kill();
        }
        drop(record);
        let (milliseconds, [stdout, stderr]) = (started.elapsed().as_millis() as u64, outputs);
        let (stdout, stderr) = tokio::join!(stdout.finish(), stderr.finish());
        let is_cut = stdout.len() > MAX_OUTPUT_BYTES;
        let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        let is_written = |file: &PathBuf| file.metadata().is_ok_and(|found| found.len() > 0);
        let env_file = env_file.filter(is_written).map(|file| files::host_path(&file));
        let ran = HookRan { exit, stdout, stderr, is_cut, milliseconds, env_file };
        finished.send_replace(Some(Ok(Outcome::HookRan(ran))));
    });
    Ok(Entry::Change { result, started })
}

struct Collected {
    bytes: Arc<Mutex<Vec<u8>>>,
    ended: oneshot::Receiver<()>,
}

impl Collected {
    fn start(mut source: impl Read + Send + 'static) -> io::Result<Self> {
        let ((end, ended), bytes) = (oneshot::channel::<()>(), Arc::<Mutex<Vec<u8>>>::default());
        let kept = bytes.clone();
        threads::start(move || {
            let (mut piece, mut start) = ([0; 4096], source.by_ref().take(MAX_OUTPUT_BYTES as u64 + 1));
            while let Ok(count @ 1..) = start.read(&mut piece) {
                kept.lock().unwrap().extend(&piece[..count]);
            }
            drop(end);
            io::copy(&mut source, &mut io::sink())
        })?;
        Ok(Self { bytes, ended })
    }

    async fn finish(self) -> Vec<u8> {
        let _ = timeout(LAST_OUTPUT, self.ended).await;
        std::mem::take(&mut self.bytes.lock().unwrap())
    }
}
