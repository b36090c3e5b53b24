//! Watches background commands, and answers the `task_*` tools.

use std::time::Duration;

use mework_hosts::Host;
use mework_shared::{
    RequestId,
    wire::{Outcome, Signal, Work},
};

use super::{
    Turn,
    call::{Halt, Running},
    shell::STOP_PATIENCE,
};
use crate::{
    CallResult,
    conversation::tasks::{Task, TaskKind, TaskResult},
    tools::{TaskAction, results},
    words,
};

/// For the results of one wait together, and for a list.
const MAX_BYTES: usize = 64 * 1024;

impl Turn {
    /// Waits for the task in the background, beyond this turn, and wakes the conversation with its result.
    pub(super) fn watch(&self, host: &Host, number: u32) {
        let job = match &mut self.conversation.state().tasks[number as usize - 1] {
            task if task.is_watched || task.result.is_some() || task.command_job().is_none() => return,
            task => (task.is_watched = true, task.job).1,
        };
        let (engine, conversation, host) = (self.engine.clone(), self.conversation.clone(), host.unattended());
        let endpoint = self.setup.endpoint.clone();
        self.engine.work.spawn(async move {
            let handed_over = conversation.wait_until(|state| state.tasks[number as usize - 1].result.is_some());
            let result = tokio::select! {
                biased;
                () = handed_over => None,
                result = result_of(&host, job) => result,
            };
            let result = result.map(|TaskResult { status, text }| TaskResult {
                status,
                text: endpoint.without_key(&words::shorten(&text, results::MAX_RESULT_BYTES)),
            });
            let mut state = conversation.state();
            state.tasks[number as usize - 1].is_watched = false;
            if result.is_some() && conversation.update_task(&mut state, number, |task| task.result = result).is_ok() {
                host.release(job);
                engine.wake(&conversation, &mut state);
            }
        });
    }
}

/// `None` if the user closed the link. The next turn watches again.
async fn result_of(host: &Host, job: RequestId) -> Option<TaskResult> {
    loop {
        return match host.work(Work::Await { job, wait_ms: 60 * 60 * 1000 }).await {
            Ok(Outcome::Report(report)) if report.exit.is_none() => continue,
            Ok(Outcome::Report(report)) => {
                let result = results::of_report(report);
                Some(TaskResult {
                    status: if result.is_error { "failed" } else { "completed" }.into(),
                    text: result.content.text,
                })
            }
            Err(error) if error.is_about_the_link() => None,
            other => {
                let error = other.err().unwrap_or_else(|| host.unexpected_answer());
                Some(TaskResult { status: "lost".into(), text: format!("{error}. Its outcome is unknown.") })
            }
        };
    }
}

impl Running<'_> {
    pub async fn manage_tasks(&self, action: &TaskAction) -> Result<CallResult, Halt> {
        let find = |address: &String| self.turn.conversation.state().task(address).cloned().map_err(Halt::told);
        let text = match action {
            TaskAction::List => self.list(),
            TaskAction::Wait { tasks, timeout } if tasks.is_empty() => {
                let open: Vec<Task> = self
                    .turn
                    .conversation
                    .state()
                    .tasks
                    .iter()
                    .filter(|task| !task.collected || task.is_outstanding())
                    .cloned()
                    .collect();
                self.wait(&open, *timeout).await?
            }
            TaskAction::Wait { tasks, timeout } => {
                self.wait(&tasks.iter().map(find).collect::<Result<Vec<_>, _>>()?, *timeout).await?
            }
            TaskAction::Output { task, offset } => self.output(find(task)?, *offset).await?,
            TaskAction::Stop { task } => self.stop(find(task)?).await?,
        };
        Ok(CallResult::ok(text))
    }

    fn list(&self) -> String {
        let state = self.turn.conversation.state();
        let lines: Vec<String> = state
            .tasks
            .iter()
            .map(|task| format!("{} {}: {}", task.address(), task.status(), task.summary()))
            .collect();
        if lines.is_empty() { "There are no tasks.".into() } else { words::shorten(&lines.join("\n"), MAX_BYTES - 100) }
    }

    async fn wait(&self, tasks: &[Task], timeout: Duration) -> Result<String, Halt> {
        if tasks.is_empty() {
            return Ok("There is no task to wait for.".into());
        }
        let conversation = &self.turn.conversation;
        let all_ended = conversation
            .wait_until(|state| tasks.iter().all(|task| state.tasks[task.number as usize - 1].is_at_rest()));
        self.turn.stop.run_until_cancelled(tokio::time::timeout(timeout, all_ended)).await;

        let (mut state, mut reports) = (conversation.state(), Vec::new());
        for number in tasks.iter().map(|task| task.number) {
            let task = state.tasks[number as usize - 1].clone();
            let text = task.result.as_ref().map_or("", |result| &result.text);
            let text = words::shorten(text, (MAX_BYTES / tasks.len()).saturating_sub(400));
            reports.push(
                format!("{} {}: {}\n{text}", task.address(), task.status(), task.summary()).trim_end().to_owned(),
            );
            if task.awaits_collection() {
                conversation.update_task(&mut state, number, |task| task.collected = true)?;
            }
        }
        Ok(reports.join("\n\n"))
    }

    async fn output(&self, task: Task, offset: Option<u64>) -> Result<String, Halt> {
        if task.result.is_none() && task.kind == TaskKind::Shell {
            let host = self.unless_stopped(self.turn.setup.host(task.workspace)).await?;
            // If the host no longer has the job, it has just ended, and its result is here.
            if let Ok(Outcome::Output(excerpt)) =
                self.unless_stopped(host.work(Work::Output { job: task.job, offset })).await
            {
                return Ok(results::of_excerpt(excerpt));
            }
        }
        self.wait(&[task], Duration::ZERO).await
    }

    async fn stop(&self, task: Task) -> Result<String, Halt> {
        if task.is_outstanding() {
            let id = task.job.to_string();
            self.unless_stopped(async { self.turn.engine.cancel(&id).await.map_err(Halt::told) }).await?;
        } else if task.result.is_none() {
            let host = self.unless_stopped(self.turn.setup.host(task.workspace)).await?;
            self.turn.watch(host, task.number);
            // An error means that it has just ended by itself. Either way, its status tells.
            self.turn.stop.run_until_cancelled(host.signal(task.job, Signal::Stop)).await;
        }
        self.wait(&[task], STOP_PATIENCE).await
    }
}
