//! `shell`: a terminal on a host.

use std::{
    io::{self, IsTerminal, Write},
    num::NonZeroU16,
};

use anyhow::{Result, anyhow, ensure};
use mework_hosts::pipe::{Input, Pipe, Role};
use mework_protocol::words::WrongCall;
use mework_shared::wire::{Exit, Job, Size};
use tokio::sync::mpsc;

use super::exec::write_out;
use crate::{
    Status,
    args::ShellArgs,
    controller::Controller,
    job::RemoteJob,
    terminal::{self, Interrupted, RawMode, signals::Signals, stdin},
};

/// Undoes what a full-screen program may have left on: its screen, mouse reports, paste brackets, keys and colours.
const RESET: &str = "\x1b7\x1b[r\x1b[?1049l\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1006l\x1b[?2004l\x1b[?1l\x1b>\x1b8\x1b[?25h\x1b[m\r\n";

pub async fn shell(controller: &Controller, arguments: ShellArgs) -> Result<Status> {
    let address = arguments.workspace.map(|workspace| controller.workspace(&workspace)).transpose()?;
    let (job, role) = match (arguments.attach, address) {
        (Some(id), address) => {
            let (job, summary) = RemoteJob::find(controller, &id, address.map(|address| address.machine)).await?;
            ensure!(
                summary.kind == "terminal",
                WrongCall(format!("{} is not a terminal; see `mework jobs logs {0}`", job.id))
            );
            (job, Role::Guest)
        }
        (None, Some(address)) => {
            let term = std::env::var("TERM").unwrap_or_else(|_| "xterm-256color".into());
            let terminal = Job::Terminal { folder: address.path, shell: arguments.shell, term, size: size() };
            (RemoteJob::prepare(controller, &address.machine, terminal).await?, Role::Owner)
        }
        (None, None) => unreachable!("clap requires one of them"),
    };
    terminal::note(format!("Terminal {} on {}. Type ~. on a new line to leave it running.", job.id, job.machine));

    let result = converse(&job, role).await;
    if !matches!(result, Ok(Some(_))) && io::stdout().is_terminal() {
        io::stdout().write_all(RESET.as_bytes())?;
    }
    match result.map_err(|error| {
        anyhow!("{error:#}. If the terminal still runs, go back with: mework shell --attach {}", job.id)
    })? {
        Some(exit) => {
            job.release().await;
            Ok(exit.into())
        }
        None => {
            terminal::note(format!("The terminal is still running. Go back with: mework shell --attach {}", job.id));
            Ok(Status::SUCCESS)
        }
    }
}

/// `None` if the user left the terminal running.
async fn converse(job: &RemoteJob, role: Role) -> Result<Option<Exit>> {
    let mut signals = Signals::listen()?;
    let _raw = io::stdin().is_terminal().then(RawMode::enter).transpose()?;
    #[cfg(windows)]
    let _keys = terminal::windows::EscapeSequences::enable();
    let (Pipe { input, output }, running) = job.follow(role);
    let writer = write_out(output);
    let finished = async {
        let exit = running.await;
        writer.await??;
        exit
    };
    let result = tokio::select! {
        exit = signals.unless_received(finished) => exit.map(Some),
        () = type_until_escape(input) => Ok(None),
    };
    result.or_else(|error| if error.is::<Interrupted>() { Ok(None) } else { Err(error) })
}

async fn type_until_escape(input: mpsc::Sender<Input>) {
    let (mut typed, mut escape) = (stdin::stream(), Escape::AtLineStart);
    let is_terminal = io::stdin().is_terminal();
    let keys = async {
        while let Some(bytes) = typed.recv().await {
            let Some(bytes) = (if is_terminal { escape.filter(&bytes) } else { Some(bytes.into()) }) else {
                return true;
            };
            let _ = input.send(Input::Bytes(bytes.into())).await;
        }
        // A terminal that hangs up leaves the shell running. The end of a script is the end of its input.
        is_terminal
    };
    let leaves = tokio::select! {
        leaves = keys => leaves,
        () = follow_size(&input) => false,
    };
    drop(input);
    if !leaves {
        std::future::pending().await
    }
}

async fn follow_size(input: &mpsc::Sender<Input>) {
    #[cfg(unix)]
    let mut resized =
        tokio::signal::unix::signal(tokio::signal::unix::SignalKind::window_change()).expect("SIGWINCH can be handled");
    #[cfg(windows)]
    let mut ticks = tokio::time::interval(std::time::Duration::from_millis(250));
    loop {
        let _ = input.send(Input::Resize(size())).await;
        #[cfg(unix)]
        resized.recv().await;
        #[cfg(windows)]
        ticks.tick().await;
    }
}

fn size() -> Size {
    let (columns, rows) = crossterm::terminal::size().unwrap_or_default();
    let or = |cells, default| NonZeroU16::new(cells).or(NonZeroU16::new(default)).expect("the default is not zero");
    Size { rows: or(rows, 24), columns: or(columns, 80) }
}

/// ssh's escape: `~.` at the start of a line leaves, and `~~` there is one tilde.
#[derive(Clone, Copy, PartialEq)]
enum Escape {
    AtLineStart,
    AfterTilde,
    InLine,
}

impl Escape {
    fn filter(&mut self, typed: &[u8]) -> Option<Vec<u8>> {
        let mut passed = Vec::new();
        for &byte in typed {
            match (*self, byte) {
                (Self::AtLineStart, b'~') => {
                    *self = Self::AfterTilde;
                    continue;
                }
                (Self::AfterTilde, b'.') => return None,
                (Self::AfterTilde, b'~') | (Self::AtLineStart | Self::InLine, _) => passed.push(byte),
                (Self::AfterTilde, _) => passed.extend([b'~', byte]),
            }
            *self = if matches!(byte, b'\r' | b'\n') { Self::AtLineStart } else { Self::InLine };
        }
        Some(passed)
    }
}
