//! Shell calls.

use std::time::Duration;

use mework_approvals::{
    Access,
    shell::{Analysis, Surroundings},
};
use mework_hosts::{Host, calls};
use mework_shared::{
    HostPath, RequestId,
    wire::{Command, Guard, Report, Signal},
};

use super::{
    approval::Details,
    call::{Halt, Running, after_sending},
};
use crate::{
    CallResult, Phase,
    conversation::tasks::{MAX_RUNNING, Task, TaskKind},
    prompts,
    tools::{ShellAction, results},
};

/// The agent kills after two seconds. Past this the link is down, and the release ends the command once it is back.
pub const STOP_PATIENCE: Duration = Duration::from_secs(4);

impl Running<'_> {
    pub async fn run_command(&self, shell: &ShellAction) -> Result<CallResult, Halt> {
        let (host, folder) = (self.host().await?, &self.workspace.current_folder);
        let details = Details { folder: folder.clone(), subject: shell.command.clone(), diff: None };
        let analysis = self.analyse(&self.parsed.tool.name, &shell.command, folder);
        self.approve(Some(host), Access::Shell(&analysis), details).await?;
        if shell.in_background {
            self.turn.conversation.state().require_room_for_a_task().map_err(Halt::told)?;
        }

        let guard = match self.is_planning() {
            // A host that can't confine it refuses it.
            _ if self.turn.phase() == Some(Phase::Research) => self.plan_guard(),
            true if confines(host) => self.plan_guard(),
            _ if analysis.only_reads() => Guard::Harmless,
            _ => self.undo_guard()?,
        };
        let ticket = self.take_ticket(host).await?;
        let hidden_variables = self.turn.setup.starter.context.config.key_variables();
        let command = Command {
            shell: Some(self.parsed.tool.name.clone()),
            text: shell.command.clone(),
            folder: folder.clone(),
            hidden_variables,
        };
        let work = calls::run(ticket, command, self.turn.spill(), shell.wait_ms(), guard);
        match self.turn.stop.run_until_cancelled(self.send(host, work)).await {
            Some(Ok(report)) if report.exit.is_none() && self.has_most_tasks() => Ok(end_command(
                host,
                ticket.id,
                &format!("Killed at its timeout, because {MAX_RUNNING} tasks are running already."),
            )
            .await),
            Some(Ok(report)) => self.reported(host, ticket.id, shell, report),
            Some(Err(error)) if !error.is_about_the_link() && *folder != self.workspace.path => {
                // Most likely the folder was removed. The command was meant for it, so it is not run elsewhere.
                self.move_to(self.workspace.path.clone())?;
                Err(Halt::told(format!("{error}. The next command starts in {}.", self.workspace.path)))
            }
            Some(Err(error)) => Err(after_sending(error)),
            None => Ok(end_command(host, ticket.id, "Stopped by the user.").await),
        }
    }

    pub fn reported(
        &self,
        host: &Host,
        job: RequestId,
        shell: &ShellAction,
        report: Report,
    ) -> Result<CallResult, Halt> {
        if shell.in_background || report.exit.is_none() {
            let task = Task::new(TaskKind::Shell, job, self.parsed.workspace, &self.workspace.machine, &shell.command);
            let task = self.turn.conversation.state().add_task(task)?;
            self.turn.watch(host, task.number);
            let handling = format!(
                "task {}. You will be told when it ends; task_wait, task_output and task_stop take that address.",
                task.address()
            );
            return Ok(CallResult::ok(match shell.in_background {
                true => format!("Started in the background as {handling}"),
                false => format!(
                    "Still running, so it goes on in the background as {handling} Output so far:\n{}",
                    results::output_of(report)
                ),
            }));
        }
        let before = &self.workspace.current_folder;
        let after = report.folder.clone();
        let mut result = results::of_report(report);
        match after {
            _ if result.is_error => {}
            Ok(None) => {}
            Ok(Some(after)) if after == *before => {}
            Ok(Some(after)) if after.below(&self.workspace.path).is_some() => {
                result.content.text += &format!("\n[The next command starts in {after}.]");
                self.move_to(after)?;
            }
            Ok(Some(_)) => {
                result.content.text +=
                    &format!("\n[That ended outside the workspace. The next command starts in {before}.]")
            }
            Err(why) => {
                result.content.text +=
                    &format!("\n[The folder where that ended is unknown: {why}. The next command starts in {before}.]")
            }
        }
        Ok(result)
    }

    pub fn analyse(&self, shell: &str, command: &str, folder: &HostPath) -> Analysis {
        let (setup, own) = (&self.turn.setup, &self.workspace);
        let workspaces: Vec<&str> =
            setup.workspaces.iter().filter(|other| other.key == own.key).map(|other| other.path.as_str()).collect();
        let surroundings = Surroundings { folder: folder.as_str(), home: own.home.as_str(), workspaces: &workspaces };
        Analysis::of(shell, command, &surroundings)
    }

    fn has_most_tasks(&self) -> bool {
        self.turn.conversation.state().require_room_for_a_task().is_err()
    }

    fn move_to(&self, folder: HostPath) -> anyhow::Result<()> {
        self.turn.conversation.set_current_folder(&self.workspace.id(), folder)
    }
}

/// While the link is down it is not known, and then Plan mode asks.
pub fn confines(host: &Host) -> bool {
    host.platform().is_some_and(|platform| platform.confines)
}

async fn end_command(host: &Host, job: RequestId, why: &str) -> CallResult {
    let last_words = async {
        host.signal(job, Signal::Stop).await?;
        host.work(calls::await_command(job, 3_000)).await
    };
    CallResult::error(match tokio::time::timeout(STOP_PATIENCE, last_words).await {
        Ok(Ok(report)) => {
            format!(
                "{why} The command had started, and may have had effects. Its output until then:\n{}",
                results::output_of(report)
            )
        }
        _ => format!("{why} {}", prompts::MAY_HAVE_RUN),
    })
}
