//! Work that awaits before it can change a conversation takes the conversation first, so nothing else does meanwhile.

use std::sync::Arc;

use anyhow::Result;
use tokio_util::sync::CancellationToken;

use crate::{
    conversation::{Conversation, State, activity::Activity},
    engine::Engine,
    turn::Start,
};

/// Dropping it takes the conversation's lock, and leaves the conversation idle.
pub struct Claim {
    engine: Arc<Engine>,
    conversation: Arc<Conversation>,
    stop: CancellationToken,
    has_become_a_turn: bool,
}

impl Claim {
    /// It waits for another set-up, an undo or a Stop to end. `None` if a turn is running then.
    pub async fn to_start_a_turn(engine: &Arc<Engine>, conversation: &Arc<Conversation>) -> Result<Option<Self>> {
        loop {
            conversation.wait_until(|state| !state.activity().is_changing()).await;
            let mut state = conversation.state();
            if state.activity().is_changing() {
                continue;
            }
            if state.activity().is_running() {
                return Ok(None);
            }
            let stop = state.claim(Activity::Starting, "no turn can start")?;
            return Ok(Some(Self::new(engine, conversation, stop)));
        }
    }

    /// It does not wait: what the user chose to undo may not be the latest by then.
    pub fn to_restore(engine: &Arc<Engine>, conversation: &Arc<Conversation>) -> Result<Self> {
        let mut state = conversation.state();
        if let Some(delegates) = state.delegates().filter(|_| state.activity().is_idle()) {
            anyhow::bail!("subagents are at work in these files; stop them first: {delegates}");
        }
        let stop = state.claim(Activity::Restoring, "files can't be undone or redone")?;
        Ok(Self::new(engine, conversation, stop))
    }

    fn new(engine: &Arc<Engine>, conversation: &Arc<Conversation>, stop: CancellationToken) -> Self {
        Self { engine: engine.clone(), conversation: conversation.clone(), stop, has_become_a_turn: false }
    }

    /// Stop cancels it.
    pub fn stop(&self) -> &CancellationToken {
        &self.stop
    }

    /// The turn has the conversation from here on.
    pub fn start_turn(&mut self, state: &mut State, start: Start) {
        self.has_become_a_turn = true;
        self.engine.start_turn(&self.conversation, state, start);
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        if self.has_become_a_turn {
            return;
        }
        let mut state = self.conversation.state();
        state.release();
        // A task may have ended meanwhile.
        self.engine.wake(&self.conversation, &mut state);
    }
}
