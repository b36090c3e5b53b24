//! Work that awaits before it can change a conversation takes the conversation first, so nothing else does meanwhile.

use std::sync::Arc;

use anyhow::Result;
use mework_conversation::{
    Conversation,
    starter::Starter,
    state::{State, activity::Activity},
};
use mework_protocol::problem::Problem;
use tokio_util::sync::CancellationToken;

use super::{
    life::{self, Start},
    setup::Setup,
};
use crate::Runtime;

/// Dropping it takes the conversation's lock, and leaves the conversation idle.
pub struct Claim {
    runtime: Arc<Runtime>,
    conversation: Arc<Conversation>,
    stop: CancellationToken,
    has_become_a_turn: bool,
}

impl Claim {
    /// It waits for another set-up, an undo or a Stop to end. `None` if a turn is running then.
    pub async fn to_start_a_turn(runtime: &Arc<Runtime>, conversation: &Arc<Conversation>) -> Result<Option<Self>> {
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
            return Ok(Some(Self::new(runtime, conversation, stop)));
        }
    }

    /// It does not wait: what the user chose to undo may not be the latest by then.
    pub fn to_restore(runtime: &Arc<Runtime>, conversation: &Arc<Conversation>) -> Result<Self> {
        let mut state = conversation.state();
        if let Some(delegates) = state.delegates().filter(|_| state.activity().is_idle()) {
            anyhow::bail!("subagents are at work in these files; stop them first: {delegates}");
        }
        let stop = state.claim(Activity::Restoring, "files can't be undone or redone")?;
        Ok(Self::new(runtime, conversation, stop))
    }

    /// For going into a worktree, or out of one. A message waits for that as for an undo.
    pub fn to_move(runtime: &Arc<Runtime>, conversation: &Arc<Conversation>) -> Result<Self> {
        let mut state = conversation.state();
        let has_a_turn = state.activity().is_running() || state.has_own_cards();
        anyhow::ensure!(!has_a_turn, Problem::TurnIsRunning { conversation: conversation.id });
        let stop = state.claim(Activity::Restoring, "a worktree can't be made or finished")?;
        Ok(Self::new(runtime, conversation, stop))
    }

    fn new(runtime: &Arc<Runtime>, conversation: &Arc<Conversation>, stop: CancellationToken) -> Self {
        Self { runtime: runtime.clone(), conversation: conversation.clone(), stop, has_become_a_turn: false }
    }

    /// Stop cancels it.
    pub fn stop(&self) -> &CancellationToken {
        &self.stop
    }

    /// The turn has the conversation from here on.
    pub fn start_turn(&mut self, state: &mut State, start: Start) {
        self.has_become_a_turn = true;
        life::start_turn(&self.runtime, &self.conversation, state, start);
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
        life::wake(&self.runtime, &self.conversation, &mut state);
    }
}

/// Starts a turn from where the timeline stands, unless one is running by then.
pub async fn go_on(runtime: &Arc<Runtime>, starter: Starter, conversation: &Arc<Conversation>) -> Result<()> {
    let Some(mut claim) = Claim::to_start_a_turn(runtime, conversation).await? else { return Ok(()) };
    // After Stop, it starts without a set-up and ends at once, so that its driver hears of that.
    let setup =
        claim.stop().run_until_cancelled(Setup::new(runtime, starter.clone(), conversation)).await.transpose()?;
    claim.start_turn(&mut conversation.state(), Start { setup, ..starter.into() });
    Ok(())
}
