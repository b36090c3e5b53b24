//! Shell calls.

use mework_approvals::{Access, NET};
use mework_conversation::{prompts, state::tasks::MAX_RUNNING, tasks::BackgroundTask};
use mework_hosts::{
    Host,
    calls::{self, Recalled},
};
use mework_protocol::{timeline::CallResult, view::BackgroundKind};
use mework_shared::{
    HostPath, RequestId, Ticket,
    wire::{Command, Guard, Reach, Report, Signal},
};

use super::ShellAction;
use crate::turn::call::{
    Halt, Running, STOP_PATIENCE, after_sending, approval::Details, connections::Asker, results, tool::action::Direct,
};

pub async fn run_command(running: &Running<'_>, shell: &ShellAction) -> Result<CallResult, Halt> {
    let host = running.host().await?;
    let folder = &running.workspace.current_folder;
    let details = Details { folder: folder.clone(), subject: shell.command.clone(), diff: None };
    let analysis = running.analyse(&running.parsed.tool.name, &shell.command, folder);
    let access =
        shell.why_outside.as_deref().map_or(Access::Shell(&analysis), |why| Access::Unsandboxed(&analysis, why));
    let approved = running.approve_command(Some(host), access, details).await?;
    if shell.in_background {
        running.turn.conversation().state().require_room_for_a_task().map_err(Halt::told)?;
    }

    let reach = match running.policy(Some(host))? {
        // A host that can't confine it refuses it.
        _ if running.turn.confinement().commands_only_read => Some(Reach::Reading),
        // The Plan switch acts at once, also on a call that was approved a moment before.
        policy if policy.commands_only_read && policy.machine.confines_to_reading => Some(Reach::Reading),
        _ => approved,
    };
    let is_harmless = reach == Some(Reach::Reading) || analysis.only_reads();
    let guard = if is_harmless { Guard::Harmless } else { running.undo_guard()? };
    let sandbox = reach.map(|reach| running.sandbox(host, reach)).transpose()?;
    let ticket = running.take_ticket(host).await?;
    let hidden_variables = running.turn.setup().starter.context.config.key_variables();
    let command = Command {
        shell: Some(running.parsed.tool.name.clone()),
        text: shell.command.clone(),
        folder: folder.clone(),
        hidden_variables,
    };
    let work = calls::run(ticket, command, running.turn.spill(), shell.wait_ms(), guard, sandbox);
    let mut asker = Asker::new(running.turn, running.parsed.workspace, &shell.command);
    let may_connect = reach == Some(Reach::Workspaces) && !shell.in_background;
    let sent = tokio::select! {
        biased;
        sent = running.turn.stop().run_until_cancelled(running.send(host, work)) => sent,
        never = asker.attend(host, ticket.id), if may_connect => match never {},
    };
    for declined in asker.declined() {
        running.note_denial(NET, &declined.destination.to_string(), declined.by);
    }
    match sent {
        Some(Ok(report)) if report.exit.is_none() && has_most_tasks(running) => Ok(end_command(
            host,
            ticket.id,
            &format!("Killed at its timeout, because {MAX_RUNNING} tasks are running already."),
        )
        .await),
        Some(Ok(report)) => {
            let mut result = reported(running, host, ticket.id, shell, report)?;
            result.content.text += &asker.notes();
            Ok(result)
        }
        Some(Err(error)) if !error.is_about_the_link() && *folder != running.workspace.path => {
            // Most likely the folder was removed. The command was meant for it, so it is not run elsewhere.
            move_to(running, running.workspace.path.clone())?;
            Err(Halt::told(format!("{error}. The next command starts in {}.", running.workspace.path)))
        }
        Some(Err(error)) => Err(after_sending(error)),
        None => Ok(end_command(host, ticket.id, "Stopped by the user.").await),
    }
}

pub async fn recall(running: &Running<'_>, shell: &ShellAction, ticket: Ticket) -> Result<CallResult, Halt> {
    let host = running.host_if_up()?;
    match running.recall(host, ticket).await? {
        Recalled::Ran(report) => reported(running, host, ticket.id, shell, report),
        Recalled::NotRun => Err(Halt::told(prompts::NOT_RUN_INTERRUPTED)),
        _ => Err(Halt::interrupted()),
    }
}

fn reported(
    running: &Running<'_>,
    host: &Host,
    job: RequestId,
    shell: &ShellAction,
    report: Report,
) -> Result<CallResult, Halt> {
    if shell.in_background || report.exit.is_none() {
        let task = BackgroundTask::new(
            BackgroundKind::Shell,
            job,
            running.parsed.workspace,
            &running.workspace.machine,
            &shell.command,
        );
        let task = running.turn.conversation().state().add_task(task)?;
        running.turn.watch(host, task.number);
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
    let before = &running.workspace.current_folder;
    let after = report.folder.clone();
    let mut result = results::of_report(report);
    match after {
        _ if result.is_error => {}
        Ok(None) => {}
        Ok(Some(after)) if after == *before => {}
        Ok(Some(after)) if after.below(&running.workspace.path).is_some() => {
            result.content.text += &format!("\n[The next command starts in {after}.]");
            move_to(running, after)?;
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

fn has_most_tasks(running: &Running<'_>) -> bool {
    running.turn.conversation().state().require_room_for_a_task().is_err()
}

fn move_to(running: &Running<'_>, folder: HostPath) -> anyhow::Result<()> {
    running.turn.conversation().set_current_folder(&running.workspace.id(), folder)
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

pub async fn run_directly(direct: Direct<'_>, shell: &ShellAction) -> Result<CallResult, mework_hosts::Error> {
    let Direct { host, scope, tool, context } = direct;
    let command = Command {
        shell: Some(tool.name.clone()),
        text: shell.command.clone(),
        folder: scope.root,
        hidden_variables: context.config.key_variables(),
    };
    let ticket = host.ticket().await?;
    let mut collected = Collected(Some((host, ticket.id)));
    let report = host.work(calls::run(ticket, command, scope.spill, shell.wait_ms(), Guard::None, None)).await?;
    if report.exit.is_some() {
        return Ok(results::of_report(report));
    }
    collected.0 = None;
    let job = ticket.id;
    let output = results::output_of(report);
    Ok(CallResult::ok(format!(
        "Running in the background as job {job}; see `mework jobs logs {job}`. Output so far:\n{output}"
    )))
}

/// A command ends with its caller, as it would under `ssh`, unless it was meant to go on.
struct Collected<'a>(Option<(&'a Host, RequestId)>);

impl Drop for Collected<'_> {
    fn drop(&mut self) {
        self.0.iter().for_each(|(host, id)| host.release(*id));
    }
}
