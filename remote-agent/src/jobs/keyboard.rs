//! Lets the user type into a model's command, and keeps what was secret out of its output.

use std::{
    collections::VecDeque,
    fs::File,
    io::{self, Read, Write},
    sync::{
        Arc, Mutex,
        atomic::{AtomicU64, Ordering::SeqCst},
    },
    time::Duration,
};

use mework_shared::wire::{CHUNK, Fault, InputWanted};

use super::Job;
use crate::{sys, work::blocking};

/// How long a command is quiet before it is taken to wait: after what looks like a prompt, and after anything else.
const AFTER_A_PROMPT: Duration = Duration::from_millis(300);
const AFTER_OUTPUT: Duration = Duration::from_secs(10);
const PROMPT_ENDINGS: [char; 9] = [':', '?', '>', ']', ')', '$', '#', '：', '›'];
const SHOWN_BYTES: u64 = 2_000;
/// Hiding a `y` would only garble the output.
const SHORTEST_SECRET: usize = 3;
const MASK: &[u8] = b"[hidden]";

type Secrets = Arc<Mutex<Vec<Vec<u8>>>>;

pub struct Keyboard {
    terminal: Arc<File>,
    lines_typed: AtomicU64,
    secrets: Secrets,
}

/// The terminal's output, with each secret masked.
pub struct Masked<R> {
    source: R,
    secrets: Secrets,
    /// It may be the start of a secret.
    held: Vec<u8>,
    ready: VecDeque<u8>,
}

impl Keyboard {
    pub fn of(terminal: File) -> io::Result<(Self, Masked<File>)> {
        let secrets = Secrets::default();
        let output = Masked {
            source: terminal.try_clone()?,
            secrets: secrets.clone(),
            held: Vec::new(),
            ready: VecDeque::new(),
        };
        Ok((Self { terminal: terminal.into(), lines_typed: AtomicU64::new(0), secrets }, output))
    }
}

impl Job {
    /// `None` once it has ended, or if it has no terminal.
    fn mark(&self) -> Option<u64> {
        let state = self.state();
        let typed = self.about.keyboard.as_ref()?.lines_typed.load(SeqCst);
        state.exit.is_none().then(|| state.logs[0].end() + typed)
    }

    /// With `known`, it waits until the command has gone on from there, and gives `None`.
    pub async fn input_wanted(&self, known: Option<u64>) -> Option<InputWanted> {
        let mut changes = self.changes();
        if known.is_some() {
            let _ = changes.wait_for(|()| self.mark() != known).await;
            return None;
        }
        let mut quiet = Duration::ZERO;
        loop {
            let Some((mark, keyboard)) = self.mark().zip(self.about.keyboard.as_ref()) else {
                return std::future::pending().await;
            };
            tokio::time::sleep(AFTER_A_PROMPT).await;
            quiet = if self.mark() == Some(mark) { quiet + AFTER_A_PROMPT } else { Duration::ZERO };
            let echo = sys::echo_of(&keyboard.terminal);
            let output = self.last_output();
            let is_a_prompt =
                (echo.waits_for_a_line && !echo.is_on) || output.trim_end_matches(' ').ends_with(PROMPT_ENDINGS);
            if quiet >= if is_a_prompt { AFTER_A_PROMPT } else { AFTER_OUTPUT } {
                return Some(InputWanted { mark, output, is_secret: !echo.is_on });
            }
        }
    }

    fn last_output(&self) -> String {
        let state = self.state();
        let log = &state.logs[0];
        String::from_utf8_lossy(&log.read(log.end().saturating_sub(SHOWN_BYTES), SHOWN_BYTES as usize).1).into()
    }

    /// A line that is sent again after a cut link finds another mark.
    pub async fn type_line(&self, mark: u64, line: String, is_secret: bool) -> Result<(), Fault> {
        let Some(keyboard) = self.about.keyboard.as_ref().filter(|_| self.mark() == Some(mark)) else {
            return Err(Fault::failed("the command had gone on, so nothing was typed into it"));
        };
        let is_secret = is_secret || !sys::echo_of(&keyboard.terminal).is_on;
        if is_secret && line.len() >= SHORTEST_SECRET {
            keyboard.secrets.lock().unwrap().push(line.clone().into());
        }
        self.update(|_| keyboard.lines_typed.fetch_add(1, SeqCst));
        let terminal = keyboard.terminal.clone();
        blocking(move || (&*terminal).write_all(format!("{line}\r").as_bytes())).await.map_err(Fault::failed)
    }
}

impl<R: Read> Read for Masked<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.ready.is_empty() {
            let mut piece = [0; CHUNK];
            // A terminal's end comes as an error.
            let count = self.source.read(&mut piece).unwrap_or(0);
            if count == 0 {
                self.ready.extend(self.held.drain(..));
                break;
            }
            self.held.extend(&piece[..count]);
            self.release();
        }
        self.ready.read(buffer)
    }
}

impl<R> Masked<R> {
    fn release(&mut self) {
        let secrets = self.secrets.lock().unwrap();
        let mut rest = &self.held[..];
        while let [first, after @ ..] = rest {
            if let Some(length) = secrets.iter().filter(|secret| rest.starts_with(secret)).map(Vec::len).max() {
                self.ready.extend(MASK);
                rest = &rest[length..];
            } else if secrets.iter().any(|secret| secret.starts_with(rest)) {
                break;
            } else {
                self.ready.push_back(*first);
                rest = after;
            }
        }
        self.held = rest.to_vec();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_masked_wherever_the_output_is_split() {
        let output = b"a hunter2 hun hunter2 hunt";
        for at in 0..output.len() {
            let secrets = Arc::new(Mutex::new(vec![b"hunter2".to_vec()]));
            let source = output[..at].chain(&output[at..]);
            let masked = Masked { source, secrets, held: Vec::new(), ready: VecDeque::new() };
            assert_eq!(io::read_to_string(masked).unwrap(), "a [hidden] hun [hidden] hunt");
        }
    }
}
