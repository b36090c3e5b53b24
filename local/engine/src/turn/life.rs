//! How a turn starts, how it ends, and what starts the next.

use std::{
    panic::AssertUnwindSafe,
    sync::{Arc, Mutex},
};

use anyhow::{Result, anyhow};
use futures_util::FutureExt;
use mework_shared::wire::CheckpointId;
use tokio_util::sync::CancellationToken;

use super::{Setup, Starter, Turn};
use crate::{
    Conversation, Ending, Engine, Event, QueueId, TaskKind, TurnSummary,
    conversation::{State, Update},
};

pub struct Start {
    pub starter: Starter,
    /// Made already by a client that waited to hear of a fault.
    pub setup: Option<Setup>,
    /// It leaves the queue only once the turn is set up, so a fault loses nothing.
    pub queued: Option<QueueId>,
    /// Entries from this id on are the turn's. By default, those that come next.
    pub first_entry: Option<u32>,
    /// After a handoff, the totals and limits go on.
    pub so_far: TurnSummary,
}

impl From<Starter> for Start {
    fn from(starter: Starter) -> Self {
        Self { starter, setup: None, queued: None, first_entry: None, so_far: TurnSummary::default() }
    }
}

impl Engine {
    /// Starts a turn from where the timeline stands, unless one is running by then.
    pub(crate) async fn go_on(self: &Arc<Self>, starter: Starter, conversation: &Arc<Conversation>) -> Result<()> {
        let start = Start { setup: Some(Setup::new(self, starter.clone(), conversation).await?), ..starter.into() };
        let mut state = conversation.state();
        if state.turn.is_none() {
            self.start_turn(conversation, &mut state, start);
        }
        Ok(())
    }

    pub(super) fn start_turn(self: &Arc<Self>, conversation: &Arc<Conversation>, state: &mut State, start: Start) {
        let stop = state.turn.insert(CancellationToken::new()).clone();
        state.wake_with = state.record.wakes_by_itself().then(|| start.starter.clone());
        conversation.emit_in(state, Event::TurnStarted);
        conversation.repeat_side_cards(state);
        let (engine, conversation) = (self.clone(), conversation.clone());
        self.work.spawn(async move {
            let (starter, so_far) = (start.starter.clone(), start.so_far.clone());
            let (summary, ending) = match stop.run_until_cancelled(engine.set_up(&conversation, &stop, start)).await {
                None => (so_far, Ok(Ending::Stopped)),
                Some(Err(error)) => (so_far, Err(error)),
                Some(Ok(turn)) => turn.live().await,
            };
            engine.end_turn(&conversation, starter, summary, ending);
        });
    }

    async fn set_up(
        self: &Arc<Self>,
        conversation: &Arc<Conversation>,
        stop: &CancellationToken,
        start: Start,
    ) -> Result<Turn> {
        let setup = match start.setup {
            Some(setup) => setup,
            None => Setup::new(self, start.starter.refreshed()?, conversation).await?,
        };
        let parent = conversation.record().parent;
        let authority = match &parent {
            Some(parent) => self.conversation_by_id(parent.conversation)?,
            None => conversation.clone(),
        };
        let mut state = conversation.state();
        state.wording = setup.loadout.wording.clone();
        let first_entry = start.first_entry.unwrap_or(state.record.next_entry);
        start.queued.into_iter().try_for_each(|id| conversation.take_queued(&mut state, id))?;
        let mut update = Update::of(&state);
        update.record.ending = None;
        // What goes on after a handoff is the same turn.
        update.record.turns += u32::from(start.so_far.rounds == 0);
        if update.record.settings.model.is_empty() {
            update.record.settings.model.clone_from(&setup.settings.model);
        }
        conversation.commit(&mut state, update)?;
        let usd = start.so_far.usd.or(setup.model.price.map(|_| 0.0));
        let id = CheckpointId::random();
        state.checkpoint = (id, first_entry);
        Ok(Turn {
            authority,
            parent,
            id,
            engine: self.clone(),
            conversation: conversation.clone(),
            summary: Mutex::new(TurnSummary { usd, ..start.so_far }),
            setup,
            stop: stop.clone(),
            asking: Default::default(),
            checkpoint: Mutex::new(id),
            first_entry,
            hands_off: Default::default(),
            halted: Default::default(),
            hook_milliseconds: Default::default(),
            admitted_below: Default::default(),
        })
    }

    fn end_turn(
        self: &Arc<Self>,
        conversation: &Arc<Conversation>,
        starter: Starter,
        mut summary: TurnSummary,
        mut ending: Result<Ending>,
    ) {
        let mut state = conversation.state();
        if state.is_stopping() && ending.is_ok() {
            ending = Ok(Ending::Stopped);
        }
        std::mem::take(&mut state.delegated).add_to(&mut summary);
        if matches!(ending, Ok(Ending::HandedOff)) {
            let start = Start { so_far: summary.clone(), ..starter.clone().into() };
            match self.hand_off(conversation, &mut state, start) {
                Ok(successor) => summary.successor = Some(successor),
                Err(error) => ending = Err(error),
            }
        }
        (summary.ending, summary.error) = match ending {
            Ok(ending) => (ending, None),
            Err(error) => (Ending::Failed, Some(format!("{error:#}"))),
        };
        for task in state.running_tasks() {
            match task.kind {
                TaskKind::Shell => summary.running_jobs.push(task.job),
                TaskKind::Agent | TaskKind::Workflow | TaskKind::Preview => summary.running_tasks.push(task.address()),
                TaskKind::Phased => {}
            }
        }
        let open: Vec<u32> = state.cards.iter().map(|open| open.card.entry).collect();
        open.into_iter().for_each(|entry| conversation.close_card(&mut state, entry));
        for queued in state.queue.iter_mut().filter(|queued| queued.is_steered) {
            queued.is_steered = false;
            let _ = conversation.save(queued);
        }
        self.servers.let_go(conversation.id, |key| {
            summary.successor.is_none() && state.record.settings.panel.mcp.contains(key)
        });
        state.turn = None;
        let mut update = Update::of(&state);
        update.record.ending = Some(summary.ending);
        // All of its work is stored. The next change to the record stores this too.
        state.record.ending = update.record.ending;
        if let Err(error) = conversation.commit(&mut state, update) {
            conversation.emit_in(&mut state, Event::Warning { text: format!("{error:#}") });
        }
        if summary.ending != Ending::Finished {
            state.wake_with = None;
        }
        let next = state.queue.first().filter(|_| summary.ending.lets_the_queue_go_on()).cloned();
        state.last_turn = summary.clone();
        conversation.announce(&mut state);
        conversation.emit_in(&mut state, Event::TurnEnded(summary));
        match next {
            Some(next) => {
                let starter = next.starter.unwrap_or_else(|| Starter::new(starter.context, starter.options));
                let start = Start { queued: Some(next.id), ..starter.into() };
                self.start_turn(conversation, &mut state, start);
            }
            None => self.wake(conversation, &mut state),
        }
    }

    /// A task's result starts a turn, unless one is running or the conversation was stopped.
    pub(crate) fn wake(self: &Arc<Self>, conversation: &Arc<Conversation>, state: &mut State) {
        if state.turn.is_none()
            && state.has_news()
            && let Some(starter) = state.wake_with.clone()
        {
            self.start_turn(conversation, state, starter.into());
        }
    }
}

impl Turn {
    async fn live(self) -> (TurnSummary, Result<Ending>) {
        // A bug must end the turn, not leave the conversation busy for ever.
        let whole = AssertUnwindSafe(async {
            let ending = self.run().await;
            self.seal().await;
            ending.and_then(|ending| {
                self.halted.get().map_or(Ok(ending), |reason| Err(anyhow!("a hook ended the turn: {reason}")))
            })
        });
        let failed = |_| Err(anyhow!("Mework failed unexpectedly; see data/controller.log in its home"));
        let ending = whole.catch_unwind().await.unwrap_or_else(failed);
        (self.summary.into_inner().unwrap_or_else(|poisoned| poisoned.into_inner()), ending)
    }
}
