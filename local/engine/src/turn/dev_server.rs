//! `preview_start`: takes a dev server that is running, or starts one and waits until it answers.

use std::time::Duration;

use mework_approvals::Access;
use mework_formats::launch::Launch;
use mework_hosts::{Host, calls};
use mework_shared::{
    RequestId,
    wire::{Command, Guard},
};

use super::{
    approval::Details,
    call::{Halt, Running, after_sending},
};
use crate::{
    CallResult, TaskKind,
    catalog::Level,
    conversation::tasks::{Task, TaskResult},
    preview::{DevServer, launch},
    tools::preview::LogFilter,
    words,
};

const MAX_IN_A_WORKSPACE: usize = 5;
/// A server that exits within this has failed, even if something answers on its port.
const PROBATION: Duration = Duration::from_secs(3);
const TIME_TO_ANSWER: Duration = Duration::from_secs(60);

impl Running<'_> {
    pub async fn start_dev_server(&self, name: &str) -> Result<CallResult, Halt> {
        let host = self.host().await?;
        let level = Level::of(self.parsed.workspace, &self.workspace, Ok(host.clone()));
        let (name, launch) =
            self.unless_stopped(async { launch::find(&level, name).await.map_err(Halt::told) }).await?;
        let is_it =
            |task: &&Task| task.server.is_some() && task.name == name && task.workspace == self.parsed.workspace;
        let wanted = (launch.url(), launch.moves_off_a_busy_port);
        let own = self.turn.conversation.state().running_tasks().find(is_it).cloned();
        let (task, how) = match own {
            Some(task) => (task, "is running already".into()),
            None => {
                self.turn.conversation.state().require_room_for_a_task().map_err(Halt::told)?;
                self.take_or_run(host, &name, launch).await?
            }
        };
        let url = task.server.as_ref().map_or("", |server| &server.url);
        let changed = match wanted {
            (wanted, false) if wanted != url => {
                format!(" launch.json now says {wanted}; stop it and start it again for that.")
            }
            _ => String::new(),
        };
        let page = match self.visit(&task, None).await {
            Ok(_) => "Its page is open.".into(),
            Err(Halt::Told(result)) => format!("Its page could not be opened: {}", result.content.text),
            Err(halt) => return Err(halt),
        };
        Ok(CallResult::ok(format!(
            "{url} on {} {how}. Its serverId is {}.{changed} {page}",
            task.machine,
            task.address()
        )))
    }

    async fn take_or_run(&self, host: &Host, name: &str, launch: Launch) -> Result<(Task, String), Halt> {
        let running = self.servers_here(host).await?;
        let (url, job) = match running.iter().find(|task| task.name == name).and_then(|task| task.server.clone()) {
            Some(server) => (server.url, server.job),
            None if launch.command.is_empty() => (launch.url(), None),
            None if running.len() >= MAX_IN_A_WORKSPACE => {
                return Err(Halt::told(format!(
                    "Not run: {MAX_IN_A_WORKSPACE} dev servers are running in this workspace already."
                )));
            }
            None => return self.run(host, name, launch).await,
        };
        self.approve(Some(host), self.parsed.tool.access, self.details(url.clone())).await?;
        let task = self.dev_server(RequestId::random(), name, &url, url.clone(), job);
        let task = self.add_with_ticket(&mut self.turn.conversation.state(), task)?;
        self.turn.watch(host, task.number);
        Ok((task, if job.is_some() { "was started by another conversation" } else { "is taken to be running" }.into()))
    }

    fn place(&self) -> String {
        format!("{} {}", self.workspace.key, self.workspace.path)
    }

    /// Those that any conversation has started in this workspace, and that are still alive.
    async fn servers_here(&self, host: &Host) -> Result<Vec<Task>, Halt> {
        let is_here = |task: &Task| {
            task.command_job().is_some() && task.server.as_ref().is_some_and(|server| server.place == self.place())
        };
        let mut known: Vec<Task> =
            self.turn.engine.store.running_tasks()?.into_iter().map(|(_, task)| task).filter(is_here).collect();
        if !known.is_empty() {
            let jobs = self.unless_stopped(host.jobs()).await?;
            known.retain(|task| jobs.iter().any(|job| job.id == task.job && job.exit.is_none()));
        }
        Ok(known)
    }

    fn dev_server(&self, id: RequestId, name: &str, command: &str, url: String, job: Option<RequestId>) -> Task {
        let task = Task::new(TaskKind::Preview, id, self.parsed.workspace, &self.workspace.machine, command);
        Task {
            name: name.into(),
            server: Some(DevServer { url, job, place: self.place(), forwarded_from: None }),
            ..task
        }
    }

    async fn run(&self, host: &Host, name: &str, mut launch: Launch) -> Result<(Task, String), Halt> {
        let moved = self.find_a_port(host, &mut launch).await?;
        let shell = self
            .workspace
            .shells
            .first()
            .ok_or_else(|| Halt::told(format!("{} has no shell.", self.workspace.machine)))?;
        let folder = self.workspace.path.resolve(launch.folder.as_deref().unwrap_or("."));
        let line = |variables: &[_]| launch::command_line(shell, variables, &launch.command).map_err(Halt::told);
        let (shown, port) = (line(&launch.variables)?, launch.port.map(|port| ("PORT".to_owned(), port.to_string())));
        let text = line(&launch.variables.iter().cloned().chain(port).collect::<Vec<_>>())?;
        let details = Details { folder: folder.clone(), subject: shown.clone(), diff: None };
        let refuse_in_plan_mode = || match self.is_planning() {
            true => Err(Halt::told("Not run: Plan mode is on, and a dev server can change files.")),
            false => Ok(()),
        };
        refuse_in_plan_mode()?;
        self.approve(Some(host), Access::Shell(&self.analyse(shell, &shown, &folder)), details).await?;
        refuse_in_plan_mode()?;

        let (conversation, ticket) = (&self.turn.conversation, self.take_ticket(host).await?);
        let task = self.dev_server(ticket.id, name, &shown, launch.url(), Some(ticket.id));
        let task = conversation.state().add_task(task)?;
        let hidden_variables = self.turn.setup.starter.context.config.key_variables();
        let command = Command { shell: Some(shell.clone()), text, folder, hidden_variables };
        let work = calls::run(ticket, command, self.turn.spill(), 0, Guard::Harmless);
        if let Err(halt) = self.unless_stopped(async { host.work(work).await.map_err(after_sending) }).await {
            host.release(ticket.id);
            let result = TaskResult::new("failed", "It could not be started.");
            conversation.state().close_task(task.number, result)?;
            return Err(halt);
        }
        self.turn.watch(host, task.number);
        let how = self.await_an_answer(host, &task, launch.port).await?;
        Ok((task, how + &moved))
    }

    /// Says so if it is another than the entry's.
    async fn find_a_port(&self, host: &Host, launch: &mut Launch) -> Result<String, Halt> {
        let Some(wanted) = launch.port else { return Ok(String::new()) };
        match self.unless_stopped(host.work(calls::free_port(wanted))).await? {
            free if free == wanted => Ok(String::new()),
            free if launch.moves_off_a_busy_port => {
                launch.move_to(free);
                Ok(format!(" (port {wanted} was busy)"))
            }
            _ => Err(Halt::told(format!(
                "Not run: port {wanted} is busy on {}. End what listens there, or in launch.json, give another port or \"autoPort\": true.",
                self.workspace.machine
            ))),
        }
    }

    async fn await_an_answer(&self, host: &Host, task: &Task, port: Option<u16>) -> Result<String, Halt> {
        let conversation = &self.turn.conversation;
        let answers = async {
            let Some(port) = port else { return true };
            host.work(calls::await_port(port, TIME_TO_ANSWER.as_millis() as u64)).await.unwrap_or(false)
        };
        let answers = tokio::select! {
            () = conversation.task_ended(task.number) => None,
            (answers, ()) = async { tokio::join!(answers, tokio::time::sleep(PROBATION)) } => Some(answers),
            () = self.turn.stop.cancelled() => return Err(Halt::told(format!("Stopped by the user. It goes on as task {}.", task.address()))),
        };
        match answers {
            Some(true) => Ok("is up".into()),
            Some(false) => Err(Halt::told(format!(
                "It runs as {}, but nothing answers on port {} of {} after {} s. The end of its log:\n{}",
                task.address(),
                port.unwrap_or_default(),
                task.machine,
                TIME_TO_ANSWER.as_secs(),
                self.log_of(task, &LogFilter::END).await?
            ))),
            None => {
                conversation.state().update_task(task.number, |task| task.collected = true)?;
                let (command, log) = (words::headline(&task.command, 120), self.log_of(task, &LogFilter::END).await?);
                Err(Halt::told(format!(
                    "The dev server `{command}` exited on {}. The end of its log:\n{log}",
                    task.machine
                )))
            }
        }
    }
}
