use std::{
    io::Write,
    process::{Child, ChildStdin, Command, Stdio},
};

use rustix::process::{Pid, Signal};
use serde_json::Value;

use crate::watched::Capture;

/// Runs a command that must succeed, and returns its stdout.
#[track_caller]
pub fn run(command: &mut Command) -> String {
    Running::start(command).finish().ok()
}

/// Killed when dropped.
pub struct Running {
    child: Child,
    pub stdin: Option<ChildStdin>,
    pub stdout: Capture,
    pub stderr: Capture,
}

#[must_use]
pub struct Finished {
    pub code: Option<i32>,
    pub bytes: Vec<u8>,
    pub stdout: String,
    pub stderr: String,
}

impl Running {
    #[track_caller]
    pub fn start(command: &mut Command) -> Self {
        let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut child = child.unwrap_or_else(|error| {
            panic!("can't run {:?} (scripts/test installs it): {error}", command.get_program())
        });
        let (stdout, stderr) =
            (Capture::start(child.stdout.take().unwrap()).0, Capture::start(child.stderr.take().unwrap()).0);
        Self { stdin: child.stdin.take(), child, stdout, stderr }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Writes on another thread, then ends the input.
    pub fn with_input(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        let (mut stdin, bytes) = (self.stdin.take().unwrap(), bytes.into());
        std::thread::spawn(move || stdin.write_all(&bytes));
        self
    }

    pub fn type_line(&mut self, line: &str) {
        writeln!(self.stdin.as_ref().unwrap(), "{line}").unwrap();
    }

    pub fn interrupt(&self) {
        rustix::process::kill_process(Pid::from_child(&self.child), Signal::INT).unwrap();
    }

    #[track_caller]
    pub fn finish(mut self) -> Finished {
        self.stdin = None;
        self.stdout.wait_for_end(&self.stderr);
        self.stderr.wait_for_end(&self.stdout);
        let code = self.child.wait().unwrap().code();
        Finished { code, bytes: self.stdout.bytes(), stdout: self.stdout.text(), stderr: self.stderr.text() }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Finished {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        let stdout = &self.stdout[..self.stdout.floor_char_boundary(4_000)];
        assert_eq!(self.code, Some(code), "\nstdout: {stdout}\nstderr: {}", self.stderr);
        self
    }

    /// Its stdout, without the last newline.
    #[track_caller]
    pub fn ok(self) -> String {
        self.exits(0).stdout.trim_end_matches('\n').into()
    }

    /// Its stdout and stderr together.
    #[track_caller]
    pub fn fails(self, code: i32) -> String {
        let Self { stdout, stderr, .. } = self.exits(code);
        stdout + &stderr
    }

    /// With 1 or 2.
    #[track_caller]
    pub fn fails_with(self, reason: &str) {
        assert!(
            matches!(self.code, Some(1 | 2)) && self.stderr.contains(reason),
            "{:?}, not {reason:?}: {}",
            self.code,
            self.stderr
        );
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.ok()).unwrap()
    }

    pub fn json_lines(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

/// Asserts that a text holds each of some phrases.
#[macro_export]
macro_rules! assert_has {
    ($text:expr, $($phrase:expr),+ $(,)?) => {{
        let text = $text.to_string();
        $(assert!(text.contains::<&str>(&$phrase), "{:?} is not in:\n{text}", $phrase);)+
    }};
}

#[macro_export]
macro_rules! assert_lacks {
    ($text:expr, $($phrase:expr),+ $(,)?) => {{
        let text = $text.to_string();
        $(assert!(!text.contains::<&str>(&$phrase), "{:?} is in:\n{text}", $phrase);)+
    }};
}
