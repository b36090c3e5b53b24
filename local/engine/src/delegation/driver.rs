//! Gives each subagent and workflow a driver, also after a restart.

use std::sync::{Arc, atomic::Ordering::SeqCst};

use anyhow::Result;
use mework_protocol::{ids::ConversationId, surroundings::Surroundings, words};
use serde_json::Value;

use super::attend::SubagentEnd;
use crate::{
    config::Choice,
    conversation::{
        Conversation,
        tasks::{BackgroundResult, BackgroundTask},
    },
    engine::Engine,
    tools::results::MAX_RESULT_BYTES,
    turn::Starter,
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

impl Engine {
    /// Does nothing if the task has a driver or a result.
    pub(crate) fn drive_delegate(self: &Arc<Self>, parent: &Arc<Conversation>, number: u32, starter: Starter) {
        let Some(task) = parent.state().watch_task(number) else { return };
        let (engine, parent) = (self.clone(), parent.clone());
        self.work.spawn(self.supervisor.closing.clone().run_until_cancelled_owned(async move {
            let result = match task.subagent() {
                Some(child) => engine.attend_subagent(&parent, child, &starter, &task.stop).await.into(),
                None => engine.run_workflow(&parent, &task, &starter).await,
            };
            let mut state = parent.state();
            state.unwatch_task(number);
            match state.update_task(number, |task| task.result = Some(result)) {
                Ok(()) => engine.wake(&parent, &mut state),
                Err(error) => {
                    engine.has_resumed_delegates.store(false, SeqCst);
                    state.warn(format!("{}: {error:#}", task.address()));
                }
            }
        }));
    }

    /// Keys are never stored, so after a restart, each goes on with the first client that has its key.
    pub(crate) fn resume_delegates(self: &Arc<Self>, client: &Surroundings) {
        if self.has_resumed_delegates.swap(true, SeqCst) {
            return;
        }
        let Ok(running) = self.store.running_tasks() else {
            tracing::warn!("subagents can't be resumed yet");
            self.has_resumed_delegates.store(false, SeqCst);
            return;
        };
        for (parent, task) in running {
            if task.is_delegated() && self.resume_delegate(client, parent, &task).is_err() {
                tracing::warn!(conversation = %parent, task = task.number, "a subagent waits for a client that has its key");
                self.has_resumed_delegates.store(false, SeqCst);
            }
        }
    }

    fn resume_delegate(
        self: &Arc<Self>,
        client: &Surroundings,
        parent: ConversationId,
        task: &BackgroundTask,
    ) -> Result<()> {
        let context = self.context(client.clone(), None)?;
        let model = self.store.record(task.subagent().unwrap_or(parent))?.settings.model;
        Choice::find(&context, Some(&model))?.check_key(&context)?;
        let (parent, starter) = (self.conversation_by_id(parent)?, Starter::new(context, task.options));
        parent.state().resume_waking(&starter);
        self.drive_delegate(&parent, task.number, starter);
        Ok(())
    }
}
