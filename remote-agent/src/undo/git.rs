//! Runs the host's git.

use std::{
    collections::VecDeque,
    io::{self, BufRead, BufReader, Read, Write},
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::mpsc,
    thread,
    time::Duration,
};

use crate::{
    environment::{Environment, Variables},
    sys::Process,
    threads,
};

const PATIENCE: Duration = Duration::from_secs(60);
const MAX_OUTPUT_BYTES: u64 = 64 * 1024 * 1024;
const KEPT_COMPLAINTS: usize = 60;

#[derive(Clone)]
pub struct Git {
    program: PathBuf,
    variables: Variables,
    patience: Duration,
}

pub struct Ended<T> {
    pub read: T,
    pub code: i32,
    /// The last lines of its stderr.
    pub complaints: VecDeque<String>,
}

impl Git {
    pub fn find(environment: &Environment) -> Option<Self> {
        let mut variables = environment.for_job();
        // These would point it at another repository or index.
        variables.retain(|name, _| !name.as_encoded_bytes().starts_with(b"GIT_"));
        Some(Self { program: environment.which("git")?, variables, patience: PATIENCE })
    }

    pub fn with_patience(self, patience: Duration) -> Self {
        Self { patience, ..self }
    }

    pub fn with_variable(mut self, name: &str, value: &Path) -> Self {
        self.variables.insert(name.into(), value.into());
        self
    }

    pub fn without_variables(mut self, names: &[String]) -> Self {
        self.variables.retain(|name, _| names.iter().all(|hidden| **hidden != *name));
        self
    }

    /// The output, if git succeeds, or exits with 1, which is how it says that it found nothing.
    pub fn output(&self, folder: &Path, arguments: &[&str], input: &[u8]) -> io::Result<Vec<u8>> {
        self.stream(folder, arguments, input, |output| read_at_most(output, MAX_OUTPUT_BYTES))
    }

    pub fn line(&self, folder: &Path, arguments: &[&str]) -> io::Result<String> {
        Ok(String::from_utf8_lossy(&self.output(folder, arguments, &[])?).trim_end_matches('\n').into())
    }

    pub fn stream<T>(
        &self,
        folder: &Path,
        arguments: &[&str],
        input: &[u8],
        read: impl FnOnce(&mut dyn BufRead) -> io::Result<T>,
    ) -> io::Result<T> {
        let Ended { read, code, complaints } = self.run(folder, arguments, input, read)?;
        if matches!(code, 0 | 1) {
            return Ok(read);
        }
        // Hints may follow the cause.
        let cause = complaints.into_iter().max_by_key(|line| line.starts_with("fatal:"));
        Err(io::Error::other(cause.unwrap_or("git failed".into())))
    }

    /// Whatever its exit code.
    pub fn run<T>(
        &self,
        folder: &Path,
        arguments: &[&str],
        input: &[u8],
        read: impl FnOnce(&mut dyn BufRead) -> io::Result<T>,
    ) -> io::Result<Ended<T>> {
        let mut command = Command::new(&self.program);
        // A repository's own configuration must not get a program run.
        command.args(["-c", "core.fsmonitor=false"]).args(arguments).current_dir(folder);
        command.env_clear().envs(&self.variables).stdout(Stdio::piped()).stderr(Stdio::piped());
        command.stdin(if input.is_empty() { Stdio::null() } else { Stdio::piped() });
        let (mut child, Process { group, exit }) = Process::spawn(&mut command)?;
        let stdout = child.stdout.take().expect("stdout is piped");
        let stderr = child.stderr.take().expect("stderr is piped");
        let (running, ended) = mpsc::channel::<()>();

        thread::scope(|scope| {
            let refused = |error| {
                group.kill();
                threads::refused(error)
            };
            if let Some(mut stdin) = child.stdin.take() {
                thread::Builder::new().spawn_scoped(scope, move || stdin.write_all(input)).map_err(refused)?;
            }
            let complaints = thread::Builder::new().spawn_scoped(scope, || last_lines(stderr)).map_err(refused)?;
            let watched = group.clone();
            let watch = move || {
                (ended.recv_timeout(self.patience) == Err(mpsc::RecvTimeoutError::Timeout)).then(|| watched.kill())
            };
            let timed_out = thread::Builder::new().spawn_scoped(scope, watch).map_err(refused)?;
            let result = read(&mut BufReader::new(stdout));
            let code = exit.blocking_recv().map_or(-1, |exit| exit.code());
            // What a hook has left running may hold stderr open, so the time limit still applies.
            let complaints = complaints.join().unwrap_or_default();
            drop(running);
            if timed_out.join().ok().flatten().is_some() {
                return Err(too_much(&format!("git took over {} s", self.patience.as_secs())));
            }
            Ok(Ended { read: result?, code, complaints })
        })
    }

    /// The tracked files below `folder` that are not as in `commit`, as [`items`]. Without a commit, that is all of them.
    pub fn differing(&self, folder: &Path, commit: Option<&str>) -> io::Result<Vec<u8>> {
        let diff = ["diff", "--name-only", "--relative", "--no-renames", "--ignore-submodules", "-z"];
        let arguments = commit.map_or(vec!["ls-files", "-z"], |commit| [&diff[..], &[commit, "--"]].concat());
        self.without_filters_of(folder).output(folder, &arguments, &[])
    }

    /// Comparing a file runs its filter. One that the repository itself names may have come with an archive.
    /// This takes Git 2.31.
    pub fn without_filters_of(&self, folder: &Path) -> Self {
        let listed = self
            .output(folder, &["config", "-z", "--show-scope", "--name-only", "--get-regexp", r"^filter\."], &[])
            .unwrap_or_default();
        let (listed, mut git, mut count) = (items(&listed).collect::<Vec<_>>(), self.clone(), 0);
        for pair in listed.chunks_exact(2).filter(|pair| !matches!(pair[0], b"global" | b"system")) {
            git = git.with_variable(&format!("GIT_CONFIG_KEY_{count}"), &crate::sys::path_from_bytes(pair[1]));
            git = git.with_variable(&format!("GIT_CONFIG_VALUE_{count}"), Path::new(""));
            count += 1;
        }
        git.with_variable("GIT_CONFIG_COUNT", Path::new(&count.to_string()))
    }
}

pub fn read_at_most(output: &mut dyn BufRead, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if output.take(limit).read_to_end(&mut bytes)? as u64 == limit {
        return Err(too_much("git lists too many files"));
    }
    Ok(bytes)
}

fn last_lines(stream: impl Read) -> VecDeque<String> {
    let mut lines = VecDeque::new();
    for line in BufReader::new(stream).split(b'\n').map_while(Result::ok) {
        if lines.len() == KEPT_COMPLAINTS {
            lines.pop_front();
        }
        lines.push_back(String::from_utf8_lossy(&line).trim_end().into());
    }
    lines
}

/// Trying again would only cost as much again.
pub fn too_much(why: &str) -> io::Error {
    io::Error::new(io::ErrorKind::QuotaExceeded, why)
}

/// The items of an output that was asked for with `-z`.
pub fn items(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|byte| *byte == 0).filter(|item| !item.is_empty())
}
