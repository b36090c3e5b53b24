//! The `task_*` tools.

use std::time::Duration;

use mework_conversation::tasks::{BackgroundTask, END_PATIENCE};
use mework_hosts::calls;
use mework_protocol::{timeline::CallResult, view::BackgroundKind, words};

use super::TaskAction;
use crate::{
    tasks,
    turn::call::{Halt, Running, results},
};

/// For the results of one wait together, and for a list.
const MAX_BYTES: usize = 64 * 1024;

pub(super) async fn manage_tasks(running: &Running<'_>, action: &TaskAction) -> Result<CallResult, Halt> {
    let find = |address: &String| running.turn.conversation().state().task(address).cloned().map_err(Halt::told);
    let text = match action {
        TaskAction::List => list(running),
        TaskAction::Wait { tasks, timeout } if tasks.is_empty() => {
            let open: Vec<BackgroundTask> = running
                .turn
                .conversation()
                .state()
                .tasks()
                .iter()
                .filter(|task| task.kind != BackgroundKind::Preview && (!task.collected || task.is_outstanding()))
                .cloned()
                .collect();
            wait(running, &open, *timeout).await?
        }
        TaskAction::Wait { tasks, timeout } => {
            wait(running, &tasks.iter().map(find).collect::<Result<Vec<_>, _>>()?, *timeout).await?
        }
        TaskAction::Output { task, offset } => output(running, find(task)?, *offset).await?,
        TaskAction::Stop { task } => stop(running, find(task)?).await?,
    };
    Ok(CallResult::ok(text))
}

fn list(running: &Running<'_>) -> String {
    let state = running.turn.conversation().state();
    let lines: Vec<String> =
        state.tasks().iter().map(|task| format!("{} {}: {}", task.address(), task.status(), task.summary())).collect();
    if lines.is_empty() { "There are no tasks.".into() } else { words::shorten(&lines.join("\n"), MAX_BYTES - 100) }
}

async fn wait(running: &Running<'_>, tasks: &[BackgroundTask], timeout: Duration) -> Result<String, Halt> {
    if tasks.is_empty() {
        return Ok("There is no task to wait for.".into());
    }
    let conversation = running.turn.conversation();
    let all_ended = conversation.wait_until(|state| tasks.iter().all(|task| state.numbered(task.number).is_at_rest()));
    running.turn.stop().run_until_cancelled(tokio::time::timeout(timeout, all_ended)).await;

    let mut state = conversation.state();
    let mut reports = Vec::new();
    for number in tasks.iter().map(|task| task.number) {
        let task = state.numbered(number).clone();
        let text = task.result.as_ref().map_or_else(|| task.progress.join("\n"), |result| result.text.clone());
        let text = words::shorten(&text, (MAX_BYTES / tasks.len()).saturating_sub(400));
        reports.push(format!("{} {}: {}\n{text}", task.address(), task.status(), task.summary()).trim_end().to_owned());
        if task.awaits_collection() {
            state.update_task(number, |task| task.collected = true)?;
        }
    }
    Ok(reports.join("\n\n"))
}

async fn output(running: &Running<'_>, task: BackgroundTask, offset: Option<u64>) -> Result<String, Halt> {
    if let Some(job) = task.printing_job().filter(|_| task.result.is_none()) {
        let host = running.unless_stopped(running.turn.setup().host(task.workspace)).await?;
        // If the host no longer has the job, it has just ended, and its result is here.
        if let Ok(excerpt) = running.unless_stopped(host.work(calls::output(job, offset))).await {
            return Ok(results::of_excerpt(excerpt));
        }
    }
    wait(running, &[task], Duration::ZERO).await
}

pub async fn stop(running: &Running<'_>, task: BackgroundTask) -> Result<String, Halt> {
    let runtime = running.turn.runtime();
    let setup = running.turn.setup();
    let conversation = running.turn.conversation();

    if let Some(host) = setup.host_if_up(task.workspace) {
        running.turn.watch(host, task.number);
    }
    let ending = tasks::end_task(runtime, &setup.starter.context, conversation, &task);
    running.unless_stopped(async { ending.await.map_err(Halt::told) }).await?;
    wait(running, &[task], END_PATIENCE).await
}
