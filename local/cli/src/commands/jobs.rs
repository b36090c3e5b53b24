use std::io::{self, IsTerminal, Write};

use anyhow::Result;
use mework_hosts::pipe::{Output, Pipe, Role};
use mework_protocol::{
    address::Machine,
    api::command,
    machines::{JobList, MachineJob},
};
use mework_shared::wire::{Channel, Signal};

use crate::{
    args::{JobsCommand, Json},
    controller::Controller,
    job::{self, RemoteJob},
    terminal, view,
};

pub async fn jobs(
    controller: &Controller,
    command: Option<JobsCommand>,
    host: Option<Machine>,
    json: Json,
) -> Result<()> {
    match command.unwrap_or(JobsCommand::List) {
        JobsCommand::List => list(controller.call(command::Jobs { host }).await?, json),
        JobsCommand::Logs { id, follow } => logs(&RemoteJob::find(controller, &id, host).await?.0, follow).await,
        JobsCommand::Stop { id } => {
            let (job, _) = RemoteJob::find(controller, &id, host).await?;
            job.signal(Signal::Stop).await?;
            let (Pipe { mut output, .. }, ended) = job.follow(Role::Watcher);
            // An error means that its owner collected it first.
            let (exit, ()) = tokio::join!(ended, async { while output.recv().await.is_some() {} });
            job.release().await;
            let how = exit.map(|exit| format!(" with {exit}")).unwrap_or_default();
            Ok(terminal::print_line(format!("{} on {} has ended{how}", job.id, job.machine))?)
        }
    }
}

fn list(JobList { jobs, errors }: JobList, json: Json) -> Result<()> {
    errors.iter().for_each(terminal::warn);
    if json.wanted {
        return Ok(terminal::print_json(&jobs)?);
    }
    if jobs.is_empty() {
        terminal::note(if errors.is_empty() {
            "There are no jobs."
        } else {
            "There are no jobs on the machines that answered."
        });
        return Ok(());
    }
    let rows = jobs.into_iter().map(|MachineJob { machine, job, task, .. }| {
        let name = task.map(|task| format!("{} of {}: ", task.address, task.conversation)).unwrap_or_default();
        let started = i64::try_from(job.started).ok().and_then(|seconds| jiff::Timestamp::from_second(seconds).ok());
        let state = job.exit.map_or("running".into(), |exit| format!("exit {}", exit.code()));
        [
            job.id.to_string(),
            machine,
            job.kind,
            state,
            started.map(view::local_time).unwrap_or_default(),
            name + &job.command,
        ]
    });
    Ok(terminal::print_table(["ID", "MACHINE", "KIND", "STATE", "STARTED", "COMMAND"], rows)?)
}

async fn logs(job: &RemoteJob, follow: bool) -> Result<()> {
    let (Pipe { mut output, .. }, running) = job.follow(Role::Watcher);
    let print = async {
        while let Some(output) = output.recv().await {
            match output {
                Output::Bytes(Channel::Stdout, bytes) | Output::Screen(bytes) => write_log(io::stdout(), &bytes)?,
                Output::Bytes(Channel::Stderr, bytes) => write_log(io::stderr(), &bytes)?,
                Output::Gap(bytes) => terminal::note(format!("[{bytes} bytes are no longer held]")),
                Output::CaughtUp if !follow => break,
                Output::CaughtUp => {}
            }
        }
        Ok(())
    };
    job::until_read(running, print).await
}

/// A model's command may have printed anything, so a person gets it without its escape sequences.
fn write_log(mut to: impl Write + IsTerminal, bytes: &[u8]) -> io::Result<()> {
    match to.is_terminal() {
        true => {
            to.write_all(terminal::inert(&console::strip_ansi_codes(&String::from_utf8_lossy(bytes))).as_bytes())?
        }
        false => to.write_all(bytes)?,
    }
    to.flush()
}
