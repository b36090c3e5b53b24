//! `preview_start`: takes a dev server that is running, or starts one and waits until it answers.
//! The other tools get its log and its page here.

use std::time::Duration;

use mework_approvals::Access;
use mework_browser::{Action, Seen};
use mework_catalog::level::Level;
use mework_conversation::{
    prompts,
    tasks::{BackgroundResult, BackgroundTask, DevServer},
};
use mework_formats::launch::Launch;
use mework_hosts::{Host, calls};
use mework_protocol::{timeline::CallResult, view::BackgroundKind, words};
use mework_shared::{
    RequestId,
    wire::{Command, Guard, Run},
};

use super::LogFilter;
use crate::{
    command_line::command_line,
    preview::{launch, page::Visit},
    turn::call::{Halt, Running, after_sending, approval::Details},
};

const MAX_IN_A_WORKSPACE: usize = 5;
/// A server that exits within this has failed, even if something answers on its port.
const PROBATION: Duration = Duration::from_secs(3);
const TIME_TO_ANSWER: Duration = Duration::from_secs(60);

const ERROR_SIGNS: [&str; 6] = ["error", "err!", "exception", "fail", "fatal", "panic"];

const MAX_LINE_CHARS: usize = 1_000;

pub async fn start_dev_server(running: &Running<'_>, name: &str) -> Result<CallResult, Halt> {
    let host = running.host().await?;
    let level = Level::of(running.parsed.workspace, &running.workspace, Ok(host.clone()));
    let (name, launch) = running.unless_stopped(async { launch::find(&level, name).await.map_err(Halt::told) }).await?;
    let is_it = |task: &&BackgroundTask| {
        task.server.is_some() && task.name == name && task.workspace == running.parsed.workspace
    };
    let wanted = (launch.url(), launch.moves_off_a_busy_port);
    let own = running.turn.conversation().state().running_tasks().find(is_it).cloned();
    let (task, how) = match own {
        Some(task) => (task, "is running already".into()),
        None => {
            running.turn.conversation().state().require_room_for_a_task().map_err(Halt::told)?;
            take_or_run(running, host, &name, launch).await?
        }
    };
    let url = task.server.as_ref().map_or("", |server| &server.url);
    let changed = match wanted {
        (wanted, false) if wanted != url => {
            format!(" launch.json now says {wanted}; stop it and start it again for that.")
        }
        _ => String::new(),
    };
    let page = match visit(running, &task, None).await {
        Ok(_) => "Its page is open.".into(),
        Err(Halt::Told(result)) => format!("Its page could not be opened: {}", result.content.text),
        Err(halt) => return Err(halt),
    };
    Ok(CallResult::ok(format!("{url} on {} {how}. Its serverId is {}.{changed} {page}", task.machine, task.address())))
}

async fn take_or_run(
    running: &Running<'_>,
    host: &Host,
    name: &str,
    launch: Launch,
) -> Result<(BackgroundTask, String), Halt> {
    let others = servers_here(running, host).await?;
    let (url, job) = match others.iter().find(|task| task.name == name).and_then(|task| task.server.clone()) {
        Some(server) => (server.url, server.job),
        None if launch.command.is_empty() => (launch.url(), None),
        None if others.len() >= MAX_IN_A_WORKSPACE => {
            return Err(Halt::told(format!(
                "Not run: {MAX_IN_A_WORKSPACE} dev servers are running in this workspace already."
            )));
        }
        None => return launch_server(running, host, name, launch).await,
    };
    running.approve(Some(host), running.parsed.tool.access, running.details(url.clone())).await?;
    let task = dev_server(running, RequestId::random(), name, &url, url.clone(), job);
    let task = running.add_with_ticket(&mut running.turn.conversation().state(), task)?;
    running.turn.watch(host, task.number);
    Ok((task, if job.is_some() { "was started by another conversation" } else { "is taken to be running" }.into()))
}

fn place(running: &Running<'_>) -> String {
    format!("{} {}", running.workspace.key, running.workspace.path)
}

/// Those that any conversation has started in this workspace, and that are still alive.
async fn servers_here(running: &Running<'_>, host: &Host) -> Result<Vec<BackgroundTask>, Halt> {
    let is_here = |task: &BackgroundTask| {
        task.command_job().is_some() && task.server.as_ref().is_some_and(|server| server.place == place(running))
    };
    let mut known: Vec<BackgroundTask> = running
        .turn
        .runtime()
        .store
        .parts_without_a_result::<BackgroundTask>()?
        .into_iter()
        .map(|(_, task)| task)
        .filter(is_here)
        .collect();
    if !known.is_empty() {
        let jobs = running.unless_stopped(host.jobs()).await?;
        known.retain(|task| jobs.iter().any(|job| job.id == task.job && job.exit.is_none()));
    }
    Ok(known)
}

fn dev_server(
    running: &Running<'_>,
    id: RequestId,
    name: &str,
    command: &str,
    url: String,
    job: Option<RequestId>,
) -> BackgroundTask {
    let task =
        BackgroundTask::new(BackgroundKind::Preview, id, running.parsed.workspace, &running.workspace.machine, command);
    BackgroundTask {
        name: name.into(),
        server: Some(DevServer { url, job, place: place(running), forwarded_from: None }),
        ..task
    }
}

async fn launch_server(
    running: &Running<'_>,
    host: &Host,
    name: &str,
    mut launch: Launch,
) -> Result<(BackgroundTask, String), Halt> {
    let moved = find_a_port(running, host, &mut launch).await?;
    let shell = running
        .workspace
        .shells
        .first()
        .ok_or_else(|| Halt::told(format!("{} has no shell.", running.workspace.machine)))?;
    let folder = running.workspace.path.resolve(launch.folder.as_deref().unwrap_or("."));
    let line = |variables: &[_]| {
        command_line(shell, variables, &launch.command).map_err(|why| Halt::told(format!("launch.json: {why}")))
    };
    let shown = line(&launch.variables)?;
    let port = launch.port.map(|port| ("PORT".to_owned(), port.to_string()));
    let text = line(&launch.variables.iter().cloned().chain(port).collect::<Vec<_>>())?;
    let details = Details { folder: folder.clone(), subject: shown.clone(), ..Details::default() };
    let refuse_in_plan_mode = || match running.is_planning() {
        true => Err(Halt::told("Not run: Plan mode is on, and a dev server can change files.")),
        false => Ok(()),
    };
    refuse_in_plan_mode()?;
    let reach = running
        .approve_command(Some(host), Access::Shell(&running.site().analyse(shell, &shown, &folder)), details)
        .await?;
    refuse_in_plan_mode()?;
    let sandbox = reach.map(|reach| running.sandbox(host, reach)).transpose()?;

    let conversation = running.turn.conversation();
    let ticket = running.take_ticket(host).await?;
    let task = dev_server(running, ticket.id, name, &shown, launch.url(), Some(ticket.id));
    let task = conversation.state().add_task(task)?;
    let hidden_variables = running.turn.setup().starter.context.config.key_variables();
    let command = Command { shell: Some(shell.clone()), text, folder, hidden_variables };
    let work = calls::run(Run {
        guard: Guard::Harmless,
        sandbox: sandbox.map(Box::new),
        ..Run::plain(ticket, command, running.turn.spill(), 0)
    });
    if let Err(halt) = running.unless_stopped(async { host.work(work).await.map_err(after_sending) }).await {
        host.release(ticket.id);
        let result = BackgroundResult::new("failed", "It could not be started.");
        conversation.state().close_task(task.number, result)?;
        return Err(halt);
    }
    running.turn.watch(host, task.number);
    let how = await_an_answer(running, host, &task, launch.port).await?;
    Ok((task, how + &moved))
}

/// Says so if it is another than the entry's.
async fn find_a_port(running: &Running<'_>, host: &Host, launch: &mut Launch) -> Result<String, Halt> {
    let Some(wanted) = launch.port else { return Ok(String::new()) };
    match running.unless_stopped(host.work(calls::free_port(wanted))).await? {
        free if free == wanted => Ok(String::new()),
        free if launch.moves_off_a_busy_port => {
            launch.move_to(free);
            Ok(format!(" (port {wanted} was busy)"))
        }
        _ => Err(Halt::told(format!(
            "Not run: port {wanted} is busy on {}. End what listens there, or in launch.json, give another port or \"autoPort\": true.",
            running.workspace.machine
        ))),
    }
}

async fn await_an_answer(
    running: &Running<'_>,
    host: &Host,
    task: &BackgroundTask,
    port: Option<u16>,
) -> Result<String, Halt> {
    let conversation = running.turn.conversation();
    let answers = async {
        let Some(port) = port else { return true };
        host.work(calls::await_port(port, TIME_TO_ANSWER.as_millis() as u64)).await.unwrap_or(false)
    };
    let answers = tokio::select! {
        () = conversation.task_ended(task.number) => None,
        (answers, ()) = async { tokio::join!(answers, tokio::time::sleep(PROBATION)) } => Some(answers),
        () = running.turn.stop().cancelled() => return Err(Halt::told(format!("Stopped by the user. It goes on as task {}.", task.address()))),
    };
    match answers {
        Some(true) => Ok("is up".into()),
        Some(false) => Err(Halt::told(format!(
            "It runs as {}, but nothing answers on port {} of {} after {} s. The end of its log:\n{}",
            task.address(),
            port.unwrap_or_default(),
            task.machine,
            TIME_TO_ANSWER.as_secs(),
            log_of(running, task, &LogFilter::END).await?
        ))),
        None => {
            conversation.state().update_task(task.number, |task| task.collected = true)?;
            let command = words::headline(&task.command, 120);
            let log = log_of(running, task, &LogFilter::END).await?;
            Err(Halt::told(format!(
                "The dev server `{command}` exited on {}. The end of its log:\n{log}",
                task.machine
            )))
        }
    }
}

pub async fn visit(
    running: &Running<'_>,
    task: &BackgroundTask,
    action: Option<&Action>,
) -> Result<Option<Seen>, Halt> {
    let turn = running.turn;
    let url = task.server.as_ref().map_or("", |server| &server.url);
    let host = running.unless_stopped(turn.setup().host(task.workspace)).await?;
    let workspace = &turn.setup().workspaces[task.workspace];
    let visiting = async {
        // The page's connections would only time out while the link is down.
        host.await_link().await?;
        turn.runtime()
            .pages
            .use_page(&turn.setup().starter.context, turn.conversation(), Visit { workspace, host, url }, action)
            .await
    };
    // A page words its own exceptions and dialogs.
    let failed = |error| Halt::told(prompts::untrusted(&format!("{error:#}")));
    running.unless_stopped(async { visiting.await.map_err(failed) }).await
}

pub async fn log_of(running: &Running<'_>, task: &BackgroundTask, filter: &LogFilter) -> Result<String, Halt> {
    let job =
        task.printing_job().ok_or_else(|| Halt::told("Mework did not start this server, so it has no log of it."))?;
    let host = running.unless_stopped(running.turn.setup().host(task.workspace)).await?;
    let result = || running.turn.conversation().state().numbered(task.number).result.clone();
    let log = match result() {
        Some(result) => result.text,
        None => match running.unless_stopped(host.work(calls::output(job, None))).await {
            Ok(excerpt) => excerpt.text,
            // It has just ended, and the host no longer has it.
            Err(halt) => result().ok_or(halt)?.text,
        },
    };
    let log = console::strip_ansi_codes(&log);
    let wanted = filter.search.as_deref().unwrap_or_default().to_lowercase();
    let is_wanted = |line: &&str| {
        let line = line.to_lowercase();
        !line.trim().is_empty()
            && line.contains(&wanted)
            && (!filter.only_errors || ERROR_SIGNS.iter().any(|sign| line.contains(sign)))
    };
    let mut lines: Vec<_> = log
        .lines()
        .rev()
        .filter(is_wanted)
        .take(filter.lines)
        .map(|line| words::shorten(line, MAX_LINE_CHARS))
        .collect();
    lines.reverse();
    Ok(if lines.is_empty() { "(no such lines)".into() } else { lines.join("\n") })
}
