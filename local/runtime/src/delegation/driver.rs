//! Gives each subagent and workflow a driver, also after a restart.

use std::sync::{Arc, atomic::Ordering::SeqCst};

use anyhow::Result;
use mework_config::providers::Choice;
use mework_conversation::{
    Conversation,
    starter::Starter,
    tasks::{BackgroundResult, BackgroundTask},
};
use mework_protocol::{ids::ConversationId, surroundings::Surroundings, words};
use serde_json::Value;

use super::{
    attend::{self, SubagentEnd},
    workflow,
};
use crate::{
    Runtime,
    turn::{call::results::MAX_RESULT_BYTES, life},
};

impl From<SubagentEnd> for BackgroundResult {
    fn from(ending: SubagentEnd) -> Self {
        let (status, text) = match ending {
            SubagentEnd::Done(Value::String(text)) => ("completed", text),
            SubagentEnd::Done(value) => ("completed", value.to_string()),
            SubagentEnd::Failed(why) => ("failed", why),
            SubagentEnd::Stopped => {
                ("stopped", "It was stopped before it had a result. What it had changed stays.".into())
            }
        };
        Self::new(status, words::shorten(&text, MAX_RESULT_BYTES))
    }
}

/// Does nothing if the task has a driver or a result.
pub fn drive_delegate(runtime: &Arc<Runtime>, parent: &Arc<Conversation>, number: u32, starter: Starter) {
    let Some(task) = parent.state().watch_task(number) else { return };
    let work = runtime.work.clone();
    let runtime = runtime.clone();
    let parent = parent.clone();
    let closing = runtime.closing.clone();
    let driving = parent.clone().until_paused(async move {
        let result = match task.subagent() {
            Some(child) => attend::attend_subagent(&runtime, &parent, child, &starter, &task.stop).await.into(),
            None => workflow::run_workflow(&runtime, &parent, &task, &starter).await,
        };
        let mut state = parent.state();
        state.unwatch_task(number);
        match state.update_task(number, |task| task.result = Some(result)) {
            Ok(()) => life::wake(&runtime, &parent, &mut state),
            Err(error) => {
                runtime.has_resumed_delegates.store(false, SeqCst);
                state.warn(format!("{}: {error:#}", task.address()));
            }
        }
    });
    work.spawn(closing.run_until_cancelled_owned(driving));
}

/// Keys are never stored, so after a restart, each goes on with the first client that has its key.
pub fn resume_delegates(runtime: &Arc<Runtime>, client: &Surroundings) {
    if runtime.has_resumed_delegates.swap(true, SeqCst) {
        return;
    }
    let Ok(running) = runtime.store.parts_without_a_result::<BackgroundTask>() else {
        tracing::warn!("subagents can't be resumed yet");
        runtime.has_resumed_delegates.store(false, SeqCst);
        return;
    };
    for (parent, task) in running {
        if task.is_delegated() && resume_delegate(runtime, client, parent, &task).is_err() {
            tracing::warn!(conversation = %parent, task = task.number, "a subagent waits for a client that has its key");
            runtime.has_resumed_delegates.store(false, SeqCst);
        }
    }
}

fn resume_delegate(
    runtime: &Arc<Runtime>,
    client: &Surroundings,
    parent: ConversationId,
    task: &BackgroundTask,
) -> Result<()> {
    let context = runtime.contexts.make(client.clone(), None)?;
    let model = runtime.store.record(task.subagent().unwrap_or(parent))?.settings.model;
    Choice::find(&context, Some(&model))?.check_key(&context)?;
    let (parent, starter) = (runtime.conversations.by_id(parent)?, Starter::new(context, task.options));
    parent.state().resume_waking(&starter);
    drive_delegate(runtime, &parent, task.number, starter);
    Ok(())
}
