//! `exec` and `watch`: a job whose bytes are this process's stdio.

use std::{
    io::{self, Write},
    pin::pin,
};

use anyhow::Result;
use mework_hosts::pipe::{Input, Output, Pipe, Role};
use mework_shared::wire::{Channel, Command, Exit, Job, Signal};
use tokio::{sync::mpsc, task::JoinHandle};

use crate::{
    Status,
    args::ExecArgs,
    controller::Controller,
    job::RemoteJob,
    terminal::{self, Interrupted, signals::Signals, stdin},
};

pub async fn exec(controller: &Controller, arguments: ExecArgs) -> Result<Status> {
    let address = controller.workspace(&arguments.workspace)?;
    let command = Command {
        shell: arguments.shell,
        text: arguments.command.join(" "),
        folder: address.path,
        hidden_variables: Vec::new(),
    };
    let job = RemoteJob::prepare(controller, &address.machine, Job::Exec(command)).await?;
    let result = stream(&job, !arguments.no_input).await;
    if result.is_err() {
        job.release().await;
    }
    result.map(Status::from)
}

pub async fn watch(controller: &Controller, workspace: &str) -> Result<Status> {
    let address = controller.workspace(workspace)?;
    let job = RemoteJob::prepare(controller, &address.machine, Job::Watch(address.path)).await?;
    let (Pipe { mut output, .. }, running) = job.follow(Role::Owner);
    let print = async {
        // Names are text from the host, so they go out whole lines at a time, and inert.
        let mut pending = Vec::new();
        while let Some(output) = output.recv().await {
            match output {
                Output::Bytes(Channel::Stdout, bytes) => pending.extend(bytes),
                Output::Bytes(Channel::Stderr, why) => {
                    anyhow::bail!("{}: {}", job.machine, String::from_utf8_lossy(&why))
                }
                _ => {}
            }
            let whole = pending.iter().rposition(|byte| *byte == b'\n').map_or(0, |last| last + 1);
            terminal::print(&String::from_utf8_lossy(pending.drain(..whole).as_slice()))?;
        }
        Ok(())
    };
    let result = Signals::listen()?.unless_received(async { tokio::try_join!(running, print) }).await;
    job.release().await;
    Ok(result?.0.into())
}

impl From<Exit> for Status {
    fn from(exit: Exit) -> Self {
        Self(u8::try_from(exit.code()).unwrap_or(1))
    }
}

async fn stream(job: &RemoteJob, reads_input: bool) -> Result<Exit> {
    let mut signals = Signals::listen()?;
    let (Pipe { input, output }, running) = job.follow(Role::Owner);
    tokio::spawn(async move {
        let Some(mut typed) = reads_input.then(stdin::stream) else { return };
        while let Some(bytes) = typed.recv().await
            && input.send(Input::Bytes(bytes)).await.is_ok()
        {}
    });
    let writer = write_out(output);
    let mut finished = pin!(async {
        let exit = running.await;
        writer.await??;
        exit
    });
    tokio::select! {
        result = &mut finished => return result,
        is_interrupt = signals.next() => anyhow::ensure!(is_interrupt, Interrupted),
    }
    // The command may catch the interrupt and tidy up. A second one ends it for certain.
    let interrupt = async {
        let hint = async {
            tokio::time::sleep(std::time::Duration::from_secs(2)).await;
            terminal::note(
                "Waiting for the command to end. Press Ctrl-C again to leave: it is killed as soon as the link allows.",
            );
        };
        let _ = tokio::join!(job.signal(Signal::Interrupt), hint);
        std::future::pending().await
    };
    tokio::select! {
        result = signals.unless_received(finished) => result,
        result = interrupt => result,
    }
}

/// Writes a job's output to ours, byte for byte, on a thread that may block.
pub fn write_out(mut output: mpsc::Receiver<Output>) -> JoinHandle<io::Result<()>> {
    tokio::task::spawn_blocking(move || {
        let mut stdout = terminal::unbuffered_stdout()?;
        while let Some(output) = output.blocking_recv() {
            match output {
                Output::Bytes(Channel::Stdout, bytes) | Output::Screen(bytes) => {
                    stdout.write_all(&bytes).and_then(|()| stdout.flush())?
                }
                Output::Bytes(Channel::Stderr, bytes) => io::stderr().write_all(&bytes)?,
                Output::Gap(_) | Output::CaughtUp => {}
            }
        }
        Ok(())
    })
}
