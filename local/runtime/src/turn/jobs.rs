//! Sees a background command to its result.

use std::sync::Arc;

use mework_conversation::{
    Conversation,
    tasks::{BackgroundResult, BackgroundTask},
};
use mework_hosts::{Host, calls};
use mework_protocol::{view::BackgroundKind, words};
use mework_shared::RequestId;

use super::{
    Turn,
    call::{connections::Asker, input::Typist, results},
    life,
};
use crate::Runtime;

/// Waits for the task's job in the background, and wakes the conversation with its result.
pub fn watch_job(
    runtime: &Arc<Runtime>,
    conversation: &Arc<Conversation>,
    host: &Host,
    number: u32,
    attendants: Option<(Asker, Typist)>,
) {
    let Some(job) = conversation.state().numbered(number).printing_job() else { return };
    let Some(task) = conversation.state().watch_task(number) else { return };
    let work = runtime.work.clone();
    let runtime = runtime.clone();
    let conversation = conversation.clone();
    let host = host.unattended();
    work.spawn(conversation.clone().until_paused(async move {
        let (mut asker, mut typist) = attendants.unzip();
        let typing = async {
            match typist.as_mut().filter(|_| task.has_terminal) {
                Some(typist) => typist.attend(&host, job).await,
                None => std::future::pending().await,
            }
        };
        let asking = async {
            match asker.as_mut().filter(|_| task.command_job().is_some()) {
                Some(asker) => asker.attend(&host, job).await,
                None => std::future::pending().await,
            }
        };
        let result = tokio::select! {
            biased;
            () = conversation.task_ended(number) => None,
            result = result_of(&host, job) => result,
            never = asking => match never {},
            never = typing => match never {},
        };
        let mut state = conversation.state();
        state.unwatch_task(number);
        let Some(BackgroundResult { status, text }) = result else { return };
        let text =
            text + &asker.as_ref().map(Asker::notes).unwrap_or_default() + typist.as_ref().map_or("", Typist::note);
        let text = words::shorten(&runtime.redactor.redact(&text), results::MAX_RESULT_BYTES);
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
        life::wake(&runtime, &conversation, &mut state);
    }));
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

impl Turn {
    /// Sees a background command to its result.
    pub fn watch(&self, host: &Host, number: u32) {
        let task = self.conversation.state().numbered(number).clone();
        let asker = Asker::new(self, task.workspace, &task.command);
        watch_job(&self.runtime, &self.conversation, host, number, Some((asker, Typist::new(self, &task.command))));
    }
}
