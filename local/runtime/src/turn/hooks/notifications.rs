//! `Notification` hooks: for a card that waits, and for a conversation that has waited a while for its next message.

use std::{convert::Infallible, sync::Arc, time::Duration};

use mework_conversation::state::State;
use mework_formats::hooks::Event;
use mework_protocol::{
    cards::{Asks, Card},
    ids::CardId,
};
use serde_json::json;

use super::runner::{Happening, Runner};
use crate::turn::Turn;

const IDLE: Duration = Duration::from_secs(60);

impl Turn {
    pub(in crate::turn) async fn notify_of_cards(&self) -> Infallible {
        if !self.hooks.has(Event::Notification) {
            return std::future::pending().await;
        }
        // A subagent's own turn tells of its cards. Those from before this turn have been told of.
        let own = |state: &State| -> Vec<Card> {
            state.waiting_cards().filter(|card| self.parent.is_some() || card.agent.is_none()).cloned().collect()
        };
        let ids = |cards: &[Card]| -> Vec<CardId> { cards.iter().map(|card| card.id).collect() };
        let mut told = ids(&own(&self.conversation.state()));
        loop {
            self.conversation.wait_until(|state| own(state).iter().any(|card| !told.contains(&card.id))).await;
            let cards = own(&self.conversation.state());
            for card in cards.iter().filter(|card| !told.contains(&card.id)) {
                let (kind, message) = match &card.asks {
                    Asks::Approval(approval) => {
                        ("permission_prompt", format!("Mework needs your permission to use {}", approval.tool))
                    }
                    Asks::Plan { .. } => ("permission_prompt", "Mework needs your approval for its plan".into()),
                    Asks::Questions { .. } => ("elicitation_dialog", "Mework has a question".into()),
                    Asks::Input(_) => ("elicitation_dialog", "A command is waiting for your input".into()),
                };
                notify(&self.hooks, kind, &message);
            }
            told = ids(&cards);
        }
    }

    /// As the turn ends.
    pub(in crate::turn) fn notify_if_left_idle(&self) {
        let record = self.conversation.record();
        if !self.hooks.has(Event::Notification) || !record.wakes_by_itself() || self.setup.starter.options.unattended {
            return;
        }
        let hooks = self.hooks.clone();
        let conversation = self.conversation.clone();
        let runtime = self.runtime.clone();
        tokio::spawn(async move {
            let next_turn = conversation.wait_until(|state| state.record().turns != record.turns);
            if tokio::time::timeout(IDLE, next_turn).await.is_err() && runtime.sessions.has_started(conversation.id) {
                notify(&hooks, "idle_prompt", "Mework is waiting for your input");
            }
        });
    }
}

fn notify(hooks: &Arc<Runner>, kind: &str, message: &str) {
    let input = json!({"notification_type": kind, "title": "Mework", "message": message});
    hooks.announce(Happening { event: Event::Notification, subjects: &[kind], workspace: 0, input });
}
