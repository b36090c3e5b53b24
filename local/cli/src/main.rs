//! `mework`: the command line. It is a client of the controller and holds no rules.
//!
//! Results go to stdout; progress, prompts and errors to stderr.

mod args;
mod commands;
mod controller;
mod job;
mod launch;
mod terminal;
mod view;

use std::process::ExitCode;

use clap::Parser;
use mework_protocol::api::FailureKind;

use crate::{args::Cli, terminal::Interrupted};

/// With the system's, a third of the time that a long request takes to build goes to `malloc` and `free`.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// An exit status. A remote command's own may be any number.
#[derive(Clone, Copy, PartialEq)]
pub struct Status(pub u8);

impl Status {
    const SUCCESS: Self = Self(0);
    const FAILURE: Self = Self(1);
    const WRONG_CALL: Self = Self(2);
    const CUT_SHORT: Self = Self(3);
    const INTERRUPTED: Self = Self(130);
    /// For commands that pass on a remote status, as `ssh` does.
    const NOT_RUN: Self = Self(255);
}

/// As much as a main thread has. The default is too little for a turn in a debug build.
const STACK_BYTES: usize = 8 * 1024 * 1024;

fn main() -> ExitCode {
    // The allocator has turned huge pages off for the whole process, which the user's own programs would inherit.
    #[cfg(target_os = "linux")]
    // SAFETY: this option takes only numbers.
    unsafe {
        libc::prctl(libc::PR_SET_THP_DISABLE, 0_usize, 0_usize, 0_usize, 0_usize)
    };
    if let Some(code) = mework_hosts::askpass::answer_if_invoked() {
        return code;
    }
    let Cli { ssh_config, on, command } = Cli::parse();
    let on = on.filter(|host| *host != mework_protocol::address::Machine::Local);
    let command = match command {
        // A host can't work in this folder.
        None if on.is_some() => args::Command::Open { workspaces: Vec::new(), no_browser: false },
        command => command.unwrap_or_default(),
    };
    let passes_on_status = matches!(command, args::Command::Exec(_) | args::Command::Shell(_));
    let mut runtime = match command {
        args::Command::Controller => tokio::runtime::Builder::new_multi_thread(),
        _ => tokio::runtime::Builder::new_current_thread(),
    };
    runtime.thread_stack_size(STACK_BYTES);
    let result = runtime.enable_all().build().map_err(Into::into).and_then(|runtime| {
        let result = runtime.block_on(commands::run(command, ssh_config, on));
        // A thread may be waiting for input that will never come.
        runtime.shutdown_background();
        result
    });
    ExitCode::from(result.unwrap_or_else(|error| report(error, passes_on_status)).0)
}

fn report(error: anyhow::Error, passes_on_status: bool) -> Status {
    if error.is::<Interrupted>() {
        return Status::INTERRUPTED;
    }
    if error.is::<terminal::Declined>() {
        terminal::note(error);
        return Status::FAILURE;
    }
    // Whoever read our output has enough, as `head` does.
    if error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe) {
        return Status::FAILURE;
    }
    let failure = mework_server::failure_of(error);
    terminal::error(&failure.message);
    match failure.kind {
        FailureKind::WrongCall => Status::WRONG_CALL,
        _ if passes_on_status => Status::NOT_RUN,
        FailureKind::Unreachable | FailureKind::Failed => Status::FAILURE,
    }
}
