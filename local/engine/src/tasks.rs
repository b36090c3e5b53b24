//! Sees a conversation's tasks to their results, and ends them.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use mework_hosts::{Host, calls};
use mework_protocol::{
    view::BackgroundKind,
    words::{self, WrongCall},
};
use mework_shared::{RequestId, wire::Signal};

use crate::{
    context::Context,
    conversation::{
        Conversation,
        tasks::{BackgroundResult, BackgroundTask},
    },
    engine::Engine,
    tools::results,
    turn::Starter,
};

/// A subagent first ends its own commands.
pub const END_PATIENCE: Duration = Duration::from_secs(10);

impl Engine {
    /// Waits for the task's job in the background, and wakes the conversation with its result.
    pub(crate) fn watch_job(self: &Arc<Self>, conversation: &Arc<Conversation>, host: &Host, number: u32) {
        let Some(job) = conversation.state().numbered(number).printing_job() else { return };
        let Some(task) = conversation.state().watch_task(number) else { return };
        let (engine, conversation, host) = (self.clone(), conversation.clone(), host.unattended());
        self.work.spawn(async move {
            let result = tokio::select! {
                biased;
                () = conversation.task_ended(number) => None,
                result = result_of(&host, job) => result,
            };
            let mut state = conversation.state();
            state.unwatch_task(number);
            let Some(BackgroundResult { status, text }) = result else { return };
            let text = words::shorten(&engine.redactor.redact(&text), results::MAX_RESULT_BYTES);
            let (is_own, was_stopped) = (task.command_job().is_some(), task.stop.is_cancelled());
            let result = match is_own {
                true => BackgroundResult::new(if was_stopped { "stopped" } else { &status }, text),
                false => BackgroundResult::new("stopped", "The conversation that started it no longer runs it."),
            };
            // A dev server that was ended on purpose is no news.
            let is_news = task.kind != BackgroundKind::Preview || (is_own && !was_stopped);
            let end = |task: &mut BackgroundTask| (task.result, task.collected) = (Some(result), !is_news);
            if let Err(error) = state.update_task(number, end) {
                // The host keeps the result, and the next turn asks for it again.
                return state.warn(format!("{}: {error:#}", task.address()));
            }
            task.command_job().into_iter().for_each(|job| host.release(job));
            engine.wake(&conversation, &mut state);
        });
    }

    /// Returns once it has ended, or a while after it was told to.
    pub async fn stop_task(self: &Arc<Self>, context: &Context, id: &str, address: &str) -> Result<()> {
        let conversation = self.conversation(id)?;
        let unknown = |_| WrongCall(format!("there is no task {address:?}; see `mework conversation tasks {id}`"));
        let task = conversation.state().task(address).cloned().map_err(unknown)?;
        self.end_task(context, &conversation, &task).await?;
        let _ = tokio::time::timeout(END_PATIENCE, conversation.task_ended(task.number)).await;
        Ok(())
    }

    /// Its result follows by itself.
    pub(crate) async fn end_task(
        self: &Arc<Self>,
        context: &Context,
        conversation: &Arc<Conversation>,
        task: &BackgroundTask,
    ) -> Result<()> {
        if task.result.is_some() && !task.is_outstanding() {
            return Ok(());
        }
        match (task.kind, task.command_job()) {
            (BackgroundKind::Phased, _) => drop(self.cancel(&task.job.to_string()).await?),
            (BackgroundKind::Agent | BackgroundKind::Workflow, _) => {
                task.stop.cancel();
                self.drive_delegate(conversation, task.number, Starter::new(context.clone(), task.options));
            }
            (_, Some(job)) => {
                let host = self.reach(context, &conversation.record().workspaces[task.workspace]).await?;
                task.stop.cancel();
                self.watch_job(conversation, &host, task.number);
                // An error means that it has just ended by itself. Either way, its status tells.
                let _ = host.signal(job, Signal::Stop).await;
            }
            (_, None) => {
                let result = BackgroundResult::new("stopped", "It was not started here, so it was only let go.");
                conversation.state().close_task(task.number, result)?;
            }
        }
        Ok(())
    }
}

/// `None` if the user closed the link. The next turn watches again.
async fn result_of(host: &Host, job: RequestId) -> Option<BackgroundResult> {
    loop {
        return match host.work(calls::await_command(job, 60 * 60 * 1000)).await {
            Ok(report) if report.exit.is_none() => continue,
            Ok(report) => {
                let result = results::of_report(report);
                Some(BackgroundResult::new(if result.is_error { "failed" } else { "completed" }, result.content.text))
            }
            Err(error) if error.is_about_the_link() => None,
            Err(error) => Some(BackgroundResult::new("lost", format!("{error}. Its outcome is unknown."))),
        };
    }
}
