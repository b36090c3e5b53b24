//! Shell calls.

use mework_approvals::NET;
use mework_conversation::{prompts, state::tasks::MAX_RUNNING, tasks::BackgroundTask};
use mework_hosts::{
    Host,
    calls::{self, Recalled},
};
use mework_protocol::{timeline::CallResult, view::BackgroundKind};
use mework_shared::{
    HostPath, RequestId, Ticket,
    wire::{Command, Guard, Reach, Report, Run, Session, Signal},
};

use super::{
    ShellAction,
    variables::{self, Approved},
};
use crate::turn::call::{
    Halt, Running, STOP_PATIENCE, after_sending, connections::Asker, input::Typist, results, tool::action::Direct,
};

pub async fn run_command(running: &Running<'_>, shell: &ShellAction) -> Result<CallResult, Halt> {
    let host = running.host().await?;
    let folder = &running.workspace.current_folder;
    if shell.has_terminal && running.turn.setup().starter.options.unattended {
        return Err(running.denied("unanswered", prompts::NOBODY_TO_TYPE.into()));
    }
    let Approved { reach: approved, only_reads, variables } = variables::approve(running, host, shell).await?;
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
    let is_harmless = reach == Some(Reach::Reading) || only_reads;
    let guard = if is_harmless { Guard::Harmless } else { running.undo_guard()? };
    let sandbox = reach.map(|reach| running.sandbox(host, reach).map(Box::new)).transpose()?;
    let ticket = running.take_ticket(host).await?;
    let hidden_variables = running.turn.setup().starter.context.config.key_variables();
    let command = Command {
        shell: Some(running.parsed.tool.name.clone()),
        text: shell.command.clone(),
        folder: folder.clone(),
        hidden_variables,
    };
    let session = Some(Session { variables: variables.id(), has_terminal: shell.has_terminal });
    let work = calls::run_in_session(Run {
        ticket,
        command,
        spill: running.turn.spill(),
        wait_ms: shell.wait_ms(),
        guard,
        sandbox,
        session,
    });
    let mut typist = Typist::new(running.turn, &shell.command);
    let mut asker = Asker::new(running.turn, running.parsed.workspace, &shell.command);
    let may_connect = reach == Some(Reach::Workspaces) && !shell.in_background;
    let sent = tokio::select! {
        biased;
        sent = running.turn.stop().run_until_cancelled(running.send(host, work)) => sent,
        never = asker.attend(host, ticket.id), if may_connect => match never {},
        never = typist.attend(host, ticket.id), if shell.has_terminal => match never {},
    };
    running.note_rules_made(asker.rules_made().iter().cloned());
    for declined in asker.declined() {
        running.note_denial(NET, &declined.destination.to_string(), declined.by);
    }
    match sent {
        Some(Ok(None)) => Err(variables::lost(running)?),
        Some(Ok(Some(report))) if report.exit.is_none() && has_most_tasks(running) => Ok(end_command(
            host,
            ticket.id,
            &format!("Killed at its timeout, because {MAX_RUNNING} tasks are running already."),
        )
        .await),
        Some(Ok(Some(mut report))) => {
            let note = variables.keep(running, report.exported.take().filter(|_| !shell.in_background))?;
            let mut result = reported(running, host, ticket.id, shell, report)?;
            result.advise(&(note + &asker.notes() + typist.note()));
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
        Recalled::Ran(mut report) => {
            if running.turn.was_paused() && report.exit.is_none() && !shell.in_background {
                let Some(awaited) = wait_on(running, host, shell, ticket.id).await else {
                    return Ok(end_command(host, ticket.id, "Stopped by the user.").await);
                };
                report = awaited?;
            }
            let known = running.turn.conversation().state().shell_variables(&running.workspace);
            // Whether it ran inside the sandbox, and so may pass them on, is no longer known.
            let has_exported = report.exported.as_ref().is_some_and(|exported| exported.id != known.id);
            let mut result = reported(running, host, ticket.id, shell, report)?;
            if has_exported {
                result.advise("\n[Mework was interrupted, so what it exported doesn't carry over.]");
            }
            Ok(result)
        }
        Recalled::NotRun => Err(Halt::told(prompts::NOT_RUN_INTERRUPTED)),
        _ => Err(Halt::interrupted()),
    }
}

/// For a command that was running when its turn was paused. `None` after Stop.
async fn wait_on(
    running: &Running<'_>,
    host: &Host,
    shell: &ShellAction,
    job: RequestId,
) -> Option<Result<Report, Halt>> {
    running.announce_start();
    let mut typist = Typist::new(running.turn, &shell.command);
    let mut asker = Asker::new(running.turn, running.parsed.workspace, &shell.command);
    let waiting = running.send(host, calls::await_command(job, shell.wait_ms()));
    tokio::select! {
        biased;
        awaited = running.turn.stop().run_until_cancelled(waiting) => Some(awaited?.map_err(after_sending)),
        never = asker.attend(host, job) => match never {},
        never = typist.attend(host, job), if shell.has_terminal => match never {},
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
        let task = running
            .turn
            .conversation()
            .state()
            .add_task(BackgroundTask { has_terminal: shell.has_terminal, ..task })?;
        running.turn.watch(host, task.number);
        let address = task.address();
        let handling = prompts::started_as(&address);
        if shell.in_background {
            let result = CallResult::ok(format!("Started in the background as {handling}"));
            return Ok(result.shown_as(format!("It runs in the background as {address}.")));
        }
        let output = results::output_of(report);
        let result = CallResult::ok(format!(
            "Still running, so it goes on in the background as {handling} Output so far:\n{output}"
        ));
        return Ok(result.shown_as(format!("{output}\nIt goes on in the background as {address}.")));
    }
    let before = &running.workspace.current_folder;
    let after = report.folder.clone();
    let mut result = results::of_report(report);
    match after {
        _ if result.is_error => {}
        Ok(None) if shell.command.contains("trap ") => {
            result.advise("\n[With a trap of its own on EXIT, its folder and its exports don't carry over.]")
        }
        Ok(None) => {}
        Ok(Some(after)) if after == *before => {}
        Ok(Some(after)) if after.below(&running.workspace.path).is_some() => {
            let root = &running.workspace.path;
            let others =
                if after == *root { String::new() } else { format!(" The file tools' paths still start at {root}.") };
            result.advise(&format!("\n[The next command starts in {after}.{others}]"));
            move_to(running, after)?;
        }
        Ok(Some(_)) => {
            result.advise(&format!("\n[That ended outside the workspace. The next command starts in {before}.]"))
        }
        Err(why) => result.advise(&format!(
            "\n[The folder where that ended is unknown: {why}. The next command starts in {before}.]"
        )),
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
    if shell.has_terminal {
        return Ok(CallResult::error("terminal works only in a conversation. The user can run it in `mework shell`."));
    }
    let command = Command {
        shell: Some(tool.name.clone()),
        text: shell.command.clone(),
        folder: scope.root,
        hidden_variables: context.config.key_variables(),
    };
    let ticket = host.ticket().await?;
    let mut collected = Collected(Some((host, ticket.id)));
    let report = host.work(calls::run(Run::plain(ticket, command, scope.spill, shell.wait_ms()))).await?;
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
