//! Puts questions or a plan to the user.

use mework_conversation::prompts;
use mework_protocol::cards::{Answer, Asks};

use super::{Halt, Running};

impl Running<'_> {
    pub async fn put_to_user(&self, asks: Asks, if_unattended: &str) -> Result<Answer, Halt> {
        if self.turn.setup.starter.options.unattended {
            return Err(self.denied("unanswered", if_unattended.into()));
        }
        let asked = async {
            let _one_at_a_time = self.turn.asking.lock().await;
            self.turn.conversation.ask(self.entry, asks).await
        };
        self.unless_stopped(asked).await
    }

    /// The user has closed the card, which ends the turn.
    pub fn closed(&self) -> Halt {
        self.turn.stop.cancel();
        Halt::told(prompts::CARD_CLOSED)
    }
}
