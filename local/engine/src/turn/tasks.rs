//! The `task_*` tools.

use std::time::Duration;

use mework_hosts::{Host, calls};

use super::{
    Turn,
    call::{Halt, Running},
};
use crate::{
    CallResult,
    conversation::tasks::{Task, TaskKind},
    tasks::END_PATIENCE,
    tools::{TaskAction, results},
    words,
};

/// For the results of one wait together, and for a list.
const MAX_BYTES: usize = 64 * 1024;

impl Turn {
    pub(super) fn watch(&self, host: &Host, number: u32) {
        self.engine.watch_job(&self.conversation, host, number);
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
                    .tasks()
                    .iter()
                    .filter(|task| task.kind != TaskKind::Preview && (!task.collected || task.is_outstanding()))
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
            .tasks()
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
        let all_ended =
            conversation.wait_until(|state| tasks.iter().all(|task| state.numbered(task.number).is_at_rest()));
        self.turn.stop.run_until_cancelled(tokio::time::timeout(timeout, all_ended)).await;

        let (mut state, mut reports) = (conversation.state(), Vec::new());
        for number in tasks.iter().map(|task| task.number) {
            let task = state.numbered(number).clone();
            let text = task.result.as_ref().map_or_else(|| task.progress.join("\n"), |result| result.text.clone());
            let text = words::shorten(&text, (MAX_BYTES / tasks.len()).saturating_sub(400));
            reports.push(
                format!("{} {}: {}\n{text}", task.address(), task.status(), task.summary()).trim_end().to_owned(),
            );
            if task.awaits_collection() {
                state.update_task(number, |task| task.collected = true)?;
            }
        }
        Ok(reports.join("\n\n"))
    }

    async fn output(&self, task: Task, offset: Option<u64>) -> Result<String, Halt> {
        if let Some(job) = task.printing_job().filter(|_| task.result.is_none()) {
            let host = self.unless_stopped(self.turn.setup.host(task.workspace)).await?;
            // If the host no longer has the job, it has just ended, and its result is here.
            if let Ok(excerpt) = self.unless_stopped(host.work(calls::output(job, offset))).await {
                return Ok(results::of_excerpt(excerpt));
            }
        }
        self.wait(&[task], Duration::ZERO).await
    }

    pub async fn stop(&self, task: Task) -> Result<String, Halt> {
        let Turn { engine, conversation, setup, .. } = self.turn;
        setup.host_if_up(task.workspace).into_iter().for_each(|host| self.turn.watch(host, task.number));
        let ending = engine.end_task(&setup.starter.context, conversation, &task);
        self.unless_stopped(async { ending.await.map_err(Halt::told) }).await?;
        self.wait(&[task], END_PATIENCE).await
    }
}
