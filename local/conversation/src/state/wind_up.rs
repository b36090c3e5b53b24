//! The end of a conversation that was made for one piece of work: a phase, or a subagent's task.

use anyhow::{Result, bail};
use mework_protocol::{
    conversation::Ending,
    timeline::{CallResult, Item, Topic},
};
use mework_shared::RequestId;

use super::State;
use crate::{
    Conversation, prompts,
    tasks::{BackgroundResult, BackgroundTask},
};

/// What a host may still hold for it.
pub struct Leftover {
    pub machine: String,
    pub job: RequestId,
}

const REMINDERS: usize = 2;

impl State {
    pub fn has_stopped_talking(&self) -> bool {
        self.record.ending == Some(Ending::Finished)
            && !self.has_news()
            && self.timeline.last().is_none_or(|last| last.item.topic() != Some(Topic::Reminder))
    }

    /// For a model that has stopped without `doing` what ends its work. Fails once it has been reminded enough.
    pub fn remind(&mut self, text: &str, doing: &str) -> Result<()> {
        if self.timeline.iter().filter(|entry| entry.item.topic() == Some(Topic::Reminder)).count() >= REMINDERS {
            bail!("the model stopped without {doing}, also after {REMINDERS} reminders");
        }
        let reminder = prompts::notification(&[("status", "reminder"), ("summary", text)]);
        self.append(vec![Item::notice_on(Topic::Reminder, reminder)])
    }
}

impl Conversation {
    /// Ends its turn, its open calls and its tasks.
    pub async fn wind_up(&self) -> Result<Vec<Leftover>> {
        // A turn that has ended its work is about to end too, and its last results are worth having.
        self.wait_until(|state| !state.activity.is_running() || !state.has_ended_its_work).await;
        self.stop().await?;
        self.state().running_tasks().for_each(|task| task.stop.cancel());
        self.wait_until(|state| !state.tasks.iter().any(|task| task.is_delegated() && task.is_watched)).await;

        let (mut state, mut leftovers) = (self.state(), Vec::new());
        let open: Vec<_> =
            state.timeline.iter().filter_map(|entry| Some((entry.id, entry.open_call()?.clone()))).collect();
        for (entry, call) in open {
            state.close_card(entry);
            let result = CallResult::error(prompts::OPEN_WHEN_WORK_ENDED);
            state.update_call(entry, |call| (call.card, call.result) = (None, Some(result)))?;
            leftovers
                .extend(call.machine.zip(call.ticket).map(|(machine, ticket)| Leftover { machine, job: ticket.id }));
        }
        for number in state.running_tasks().map(|task| task.number).collect::<Vec<_>>() {
            let result = BackgroundResult::new("stopped", "The work that it was started for has ended.");
            state.close_task(number, result)?;
        }
        let leftover =
            |task: &BackgroundTask| Some(Leftover { machine: task.machine.clone(), job: task.command_job()? });
        leftovers.extend(state.tasks.iter().filter_map(leftover));
        Ok(leftovers)
    }
}
