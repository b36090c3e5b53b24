//! How a turn starts, how it ends, and what starts the next.

use std::{
    panic::AssertUnwindSafe,
    sync::{Arc, Mutex},
};

use anyhow::{Result, anyhow};
use futures_util::FutureExt;
use mework_protocol::{conversation::Ending, events::TurnSummary, ids::QueueId};
use tokio_util::sync::CancellationToken;

use super::{Setup, Starter, Turn};
use crate::{
    claim::Claim,
    conversation::{Conversation, State, turns::Opening},
    engine::Engine,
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
        let Some(mut claim) = Claim::to_start_a_turn(self, conversation).await? else { return Ok(()) };
        // After Stop, it starts without a set-up and ends at once, so that its driver hears of that.
        let setup =
            claim.stop().run_until_cancelled(Setup::new(self, starter.clone(), conversation)).await.transpose()?;
        claim.start_turn(&mut conversation.state(), Start { setup, ..starter.into() });
        Ok(())
    }

    /// The conversation is idle, or the caller has claimed it.
    pub(crate) fn start_turn(self: &Arc<Self>, conversation: &Arc<Conversation>, state: &mut State, start: Start) {
        let stop = state.start_turn(&start.starter);
        let (engine, conversation) = (self.clone(), conversation.clone());
        self.work.spawn(async move {
            let (starter, so_far) = (start.starter.clone(), start.so_far.clone());
            let (summary, ending) = match stop.run_until_cancelled(engine.set_up(&conversation, &stop, start)).await {
                None => (so_far, Ok(Ending::Stopped)),
                Some(Err(error)) => (so_far, Err(error)),
                Some(Ok(None)) => (so_far, Ok(Ending::Finished)),
                Some(Ok(Some(turn))) => turn.live().await,
            };
            engine.end_turn(&conversation, starter, summary, ending);
        });
    }

    /// `None` if its message was deleted from the queue meanwhile.
    async fn set_up(
        self: &Arc<Self>,
        conversation: &Arc<Conversation>,
        stop: &CancellationToken,
        start: Start,
    ) -> Result<Option<Turn>> {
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
        let is_open = state.open_turn(Opening {
            wording: setup.selected.wording.clone(),
            model: &setup.settings.model,
            queued: start.queued,
            first_entry: start.first_entry,
            is_continued: start.so_far.rounds > 0,
        })?;
        if !is_open {
            return Ok(None);
        }
        let usd = start.so_far.usd.or(setup.model.price.map(|_| 0.0));
        let (id, first_entry) = state.checkpoint();
        Ok(Some(Turn {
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
        }))
    }

    fn end_turn(
        self: &Arc<Self>,
        conversation: &Arc<Conversation>,
        starter: Starter,
        mut summary: TurnSummary,
        mut ending: Result<Ending>,
    ) {
        let mut state = conversation.state();
        if state.activity().is_stopping() && ending.is_ok() {
            ending = Ok(Ending::Stopped);
        }
        state.add_subagents_to(&mut summary);
        if matches!(ending, Ok(Ending::HandedOff)) {
            let start = Start { so_far: summary.clone(), ..starter.clone().into() };
            match self.hand_off(&mut state, start) {
                Ok(successor) => summary.successor = Some(successor),
                Err(error) => ending = Err(error),
            }
        }
        (summary.ending, summary.error) = match ending {
            Ok(ending) => (ending, None),
            Err(error) => (Ending::Failed, Some(format!("{error:#}"))),
        };
        self.servers.let_go(conversation.id, |key| {
            summary.successor.is_none() && state.record().settings.panel.mcp.contains(key)
        });
        match state.end_turn(summary) {
            Some(next) => {
                let starter = next.starter.unwrap_or_else(|| Starter::new(starter.context, starter.options));
                let start = Start { queued: Some(next.id), ..starter.into() };
                self.start_turn(conversation, &mut state, start);
            }
            None => self.wake(conversation, &mut state),
        }
    }

    /// A task's result starts a turn, unless the conversation is busy or was stopped.
    pub(crate) fn wake(self: &Arc<Self>, conversation: &Arc<Conversation>, state: &mut State) {
        if let Some(starter) = state.starter_for_news() {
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
        let failed = |_| Err(anyhow!("Mework failed unexpectedly; see `mework logs`"));
        let ending = whole.catch_unwind().await.unwrap_or_else(failed);
        (self.summary.into_inner().unwrap_or_else(|poisoned| poisoned.into_inner()), ending)
    }
}
