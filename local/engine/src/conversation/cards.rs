//! Approval cards. Any client may answer one.

use anyhow::{Context, Result, ensure};
use mework_approvals::{Risk, Rule};
use mework_shared::HostPath;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::oneshot;

use super::{Conversation, events::Event};

mework_shared::id_type!(CardId);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Card {
    pub id: CardId,
    pub tool: String,
    pub machine: String,
    /// Where a command would start, or the workspace.
    pub folder: HostPath,
    pub arguments: Value,
    /// The whole command, or the file's real path.
    pub subject: String,
    pub diff: Option<String>,
    pub risk: Risk,
    pub reason: String,
    /// No level or rule skips it.
    pub mandatory: bool,
    /// What "Always allow" would grant. Empty if it is not offered.
    pub always: Vec<Rule>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "decision", rename_all = "snake_case")]
pub enum Answer {
    Once,
    AlwaysInConversation,
    AlwaysInProject,
    Deny { reason: Option<String> },
}

pub struct OpenCard {
    pub card: Card,
    answer: Option<oneshot::Sender<Answer>>,
}

struct CloseOnDrop<'a>(&'a Conversation, CardId);

impl Drop for CloseOnDrop<'_> {
    fn drop(&mut self) {
        let mut state = self.0.state();
        state.cards.retain(|open| open.card.id != self.1);
        self.0.emit_in(&mut state, Event::CardClosed { card: self.1 });
    }
}

impl Conversation {
    /// Waits for as long as it takes. Dropping the future takes the card away.
    pub(crate) async fn ask(&self, card: Card) -> Answer {
        let (answer, answered) = oneshot::channel();
        let _close = CloseOnDrop(self, card.id);
        {
            let mut state = self.state();
            state.cards.push(OpenCard { card: card.clone(), answer: Some(answer) });
            self.emit_in(&mut state, Event::Card { card });
        }
        answered.await.unwrap_or(Answer::Deny { reason: None })
    }

    pub(crate) fn answer(&self, card: CardId, answer: Answer) -> Result<()> {
        let mut state = self.state();
        let open = state.cards.iter_mut().find(|open| open.card.id == card && open.answer.is_some());
        let open = open.context("that card has been answered already, or its turn has ended")?;
        let is_always = matches!(answer, Answer::AlwaysInConversation | Answer::AlwaysInProject);
        ensure!(!is_always || !open.card.always.is_empty(), "this call can only be allowed once");
        open.answer.take().map(|waiting| waiting.send(answer));
        Ok(())
    }
}
