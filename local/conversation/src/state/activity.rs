//! What a conversation is doing. It does one thing at a time.

use anyhow::{Result, bail};
use mework_protocol::{ids::ConversationId, problem::Problem};
use tokio_util::sync::CancellationToken;

/// Each token is what Stop cancels.
#[derive(Debug, Default)]
pub enum Activity {
    #[default]
    Idle,
    /// A turn is being set up for someone who waits to hear whether it can start. Nothing of it is stored yet.
    Starting(CancellationToken),
    Running(CancellationToken),
    /// An undo or a redo is changing its files.
    Restoring(CancellationToken),
    /// Whoever still holds the conversation must not write it back.
    Deleted,
    /// For a move. It is as final as deletion: if the conversation stays, it is loaded again.
    Paused(ConversationId),
}

impl Activity {
    pub fn is_idle(&self) -> bool {
        matches!(self, Self::Idle)
    }

    pub fn is_running(&self) -> bool {
        matches!(self, Self::Running(_))
    }

    pub fn is_busy(&self) -> bool {
        self.token().is_some()
    }

    pub fn is_stopping(&self) -> bool {
        self.token().is_some_and(CancellationToken::is_cancelled)
    }

    /// It is about to become another, so whether a message starts a turn or is queued is not known yet.
    pub fn is_changing(&self) -> bool {
        self.is_stopping() || matches!(self, Self::Starting(_) | Self::Restoring(_))
    }

    /// `refusal` says what can't be done: "the timeline can't be edited".
    pub fn require_idle(&self, refusal: &str) -> Result<()> {
        match self {
            Self::Idle => Ok(()),
            Self::Starting(_) => bail!("{refusal} while a turn is starting; stop it first"),
            Self::Running(_) => bail!("{refusal} while a turn is running; stop it first"),
            Self::Restoring(_) => bail!("{refusal} while an undo or a redo is under way; wait for it, or stop it"),
            Self::Deleted => bail!("{refusal}: the conversation has been deleted"),
            Self::Paused(id) => bail!(Problem::Moving { id: id.to_string() }),
        }
    }

    pub(super) fn begin(&mut self, kind: fn(CancellationToken) -> Self, refusal: &str) -> Result<CancellationToken> {
        self.require_idle(refusal)?;
        let stop = CancellationToken::new();
        *self = kind(stop.clone());
        Ok(stop)
    }

    /// From idle, or from starting. A Stop that came during the set-up holds for the turn.
    pub(super) fn run(&mut self) -> CancellationToken {
        let stop = self.token().cloned().unwrap_or_default();
        *self = Self::Running(stop.clone());
        stop
    }

    pub(super) fn end(&mut self) {
        if self.is_busy() {
            *self = Self::Idle;
        }
    }

    /// False if there is nothing to stop.
    pub(super) fn stop(&self) -> bool {
        self.token().inspect(|token| token.cancel()).is_some()
    }

    fn token(&self) -> Option<&CancellationToken> {
        match self {
            Self::Starting(token) | Self::Running(token) | Self::Restoring(token) => Some(token),
            Self::Idle | Self::Deleted | Self::Paused(_) => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const KINDS: [fn(CancellationToken) -> Activity; 3] = [Activity::Starting, Activity::Running, Activity::Restoring];

    #[test]
    fn nothing_begins_until_what_is_under_way_has_ended() {
        for first in KINDS {
            for second in KINDS {
                let mut activity = Activity::Idle;
                let stop = activity.begin(first, "no").unwrap();
                assert!(activity.begin(second, "not now").unwrap_err().to_string().starts_with("not now while"));
                assert!(activity.stop() && stop.is_cancelled());
                assert!(activity.begin(second, "no").is_err());
                activity.end();
                assert!(!activity.begin(second, "no").unwrap().is_cancelled());
            }
        }
    }

    #[test]
    fn a_stop_during_the_set_up_holds_for_the_turn() {
        let mut activity = Activity::Idle;
        activity.begin(Activity::Starting, "no").unwrap();
        activity.stop();
        assert!(activity.run().is_cancelled() && activity.is_stopping());
    }

    #[test]
    fn a_stop_while_idle_does_not_hold_for_the_next_turn() {
        let mut activity = Activity::Idle;
        assert!(!activity.stop());
        assert!(!activity.run().is_cancelled());
    }

    #[test]
    fn a_message_waits_unless_it_can_start_a_turn_or_queue_behind_one() {
        let changing = KINDS.map(|kind| kind(CancellationToken::new()).is_changing());
        assert_eq!(changing, [true, false, true]);
        let mut activity = Activity::Idle;
        assert!(!activity.is_changing());
        activity.run().cancel();
        assert!(activity.is_changing());
    }

    #[test]
    fn a_deleted_conversation_stays_so() {
        let mut activity = Activity::Deleted;
        activity.end();
        assert!(!activity.stop() && !activity.is_changing());
        assert!(activity.begin(Activity::Starting, "no").unwrap_err().to_string().contains("deleted"));
    }
}
