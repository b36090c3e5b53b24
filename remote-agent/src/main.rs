//! `mework-agent` does Mework's work on a host. It knows nothing of models, keys or conversations.
//!
//! One binary plays two parts. The *daemon* owns jobs and results, and outlives every connection. A *relay* is what
//! SSH starts: it joins its stdio to the daemon's socket, starting the daemon if need be, and is thrown away.
//! The daemon also starts this binary for each *search*, so that it can kill one.

mod any_path;
mod artifacts;
mod calls;
mod daemon;
mod definitions;
mod disk;
mod environment;
mod exported;
mod files;
mod folders;
mod heap;
mod install;
mod jobs;
mod ledger;
mod level;
mod locks;
mod offload;
mod other_daemons;
mod paths;
mod places;
mod platform;
mod ports;
mod recheck;
mod relay;
mod run_folder;
mod sandbox;
mod save;
mod search;
mod spill;
mod sys;
mod threads;
mod undo;
mod user;
mod watched;
mod work;
mod worktrees;

use std::{io, process::ExitCode};

fn main() -> ExitCode {
    sys::prepare_process();
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let link = |text: &str| text.parse().map_err(io::Error::other);
    let result = match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["relay", id] => link(id).and_then(relay::run),
        ["install", hash, id] => link(id).and_then(|id| install::finish(hash, id)),
        ["daemon", base] => daemon::run(base.as_ref()),
        ["search"] => search::serve(),
        ["confined", ref rest @ ..] => sandbox::enter(rest),
        ["check-sandbox"] => sandbox::check_from_inside(),
        ["env"] => environment::print(),
        _ => Err(io::Error::other("this program is started by mework, not by hand")),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("mework-agent: {error}");
            ExitCode::FAILURE
        }
    }
}
