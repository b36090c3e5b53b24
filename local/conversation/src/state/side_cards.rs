//! Cards for which the conversation's own turn does not wait: those of its subagents, offers of a fork, and what a
//! running command waits for.

use std::sync::Arc;

use anyhow::{Context, Result};
use jiff::{SignedDuration, Timestamp};
use mework_protocol::{
    cards::{Answer, Approval, Asks, Card},
    events::Event,
    ids::{CardId, ConversationId},
    problem::Problem,
};
use mework_store::part::Part;
use serde::{Deserialize, Serialize};
use tokio::sync::oneshot;

use super::State;
use crate::Conversation;

const MAX_OPEN_OFFERS: usize = 16;
const OFFER_LIFE: SignedDuration = SignedDuration::from_mins(30);

pub struct Relayed {
    pub from: ConversationId,
    pub card: Card,
}

/// It is not stored: the host keeps the question, and a new controller asks it again.
pub struct PassingCard {
    card: Card,
    answered: oneshot::Sender<Answer>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct ForkOffer {
    pub card: Card,
    pub prompt: String,
    pub expires: Timestamp,
}

impl ForkOffer {
    fn is_open(&self) -> bool {
        self.expires > Timestamp::now()
    }
}

impl Part for ForkOffer {
    const KIND: &'static str = "fork";

    fn key(&self) -> String {
        self.card.id.to_string()
    }
}

impl State {
    pub fn open_offers(&self) -> impl Iterator<Item = &ForkOffer> {
        self.offers.iter().filter(|offer| offer.is_open())
    }

    /// The subagent whose card it is.
    pub fn relayed_from(&self, card: CardId) -> Option<ConversationId> {
        self.relayed.iter().find(|shown| shown.card.id == card).map(|shown| shown.from)
    }

    pub(super) fn is_waiting(&self, subagent: ConversationId) -> bool {
        self.relayed.iter().any(|shown| shown.from == subagent)
    }

    pub fn side_cards(&self) -> impl Iterator<Item = &Card> {
        let relayed = self.relayed.iter().map(|relayed| &relayed.card);
        let passing = self.passing.iter().map(|passing| &passing.card);
        relayed.chain(passing).chain(self.open_offers().map(|offer| &offer.card))
    }

    pub(super) fn answer_passing_card(&mut self, card: CardId, answer: Answer) -> Result<()> {
        let shown = self.passing.iter().find(|passing| passing.card.id == card).context(Problem::CardIsClosed)?;
        shown.card.check(&answer)?;
        if let Some(passing) = self.take_passing_card(card) {
            let _ = passing.answered.send(answer);
        }
        Ok(())
    }

    fn take_passing_card(&mut self, card: CardId) -> Option<PassingCard> {
        let passing = self.passing.extract_if(.., |passing| passing.card.id == card).next()?;
        self.emit(Event::CardClosed { card });
        Some(passing)
    }

    /// For clients that follow one turn, and so have not seen what came up between two.
    pub fn repeat_side_cards(&mut self) {
        for card in self.side_cards().cloned().collect::<Vec<_>>() {
            self.emit(Event::Card { card });
        }
    }

    pub fn add_offer(&mut self, offer: ForkOffer) -> Result<()> {
        // Those that expired while no controller ran are still stored.
        let expired: Vec<_> = self.offers.extract_if(.., |offer| !offer.is_open()).collect();
        self.store
            .write(self.id, |batch| expired.iter().try_for_each(|old| batch.remove(old)).and(batch.put(&offer)))?;
        let card = offer.card.clone();
        self.offers.push(offer);
        self.emit(Event::Card { card });
        Ok(())
    }
}

impl Conversation {
    /// Shows a card until it is answered, or the future is dropped.
    pub async fn ask_in_passing(&self, agent: Option<String>, asks: Asks) -> Answer {
        struct Withdraw<'a>(&'a Conversation, CardId);
        impl Drop for Withdraw<'_> {
            fn drop(&mut self) {
                self.0.state().take_passing_card(self.1);
            }
        }

        let card = Card { id: CardId::random(), entry: 0, agent, is_offer: false, asks };
        let _withdraw = Withdraw(self, card.id);
        let (answered, answer) = oneshot::channel();
        {
            let mut state = self.state();
            state.passing.push(PassingCard { card: card.clone(), answered });
            state.emit(Event::Card { card });
        }
        answer.await.unwrap_or(Answer::Deny { reason: None })
    }

    /// The inner error is for the model.
    pub fn offer_fork(self: &Arc<Self>, approval: Approval) -> Result<Result<(), String>> {
        let mut state = self.state();
        if state.open_offers().count() >= MAX_OPEN_OFFERS {
            return Ok(Err(format!("Not offered: the user has yet to answer {MAX_OPEN_OFFERS} earlier offers.")));
        }
        let (id, prompt) = (CardId::random(), approval.subject.clone());
        let card = Card { id, entry: 0, agent: None, is_offer: true, asks: Asks::Approval(approval.into()) };
        state.add_offer(ForkOffer { card, prompt, expires: Timestamp::now() + OFFER_LIFE })?;
        let conversation = Arc::downgrade(self);
        tokio::spawn(async move {
            tokio::time::sleep(OFFER_LIFE.unsigned_abs()).await;
            conversation.upgrade().map(|conversation| conversation.take_offer(id))
        });
        Ok(Ok(()))
    }

    /// Makes these the cards that are shown for a subagent.
    pub fn relay(&self, from: ConversationId, cards: Vec<Card>) {
        let mut state = self.state();
        let was_waiting = state.is_waiting(from);
        let is_gone = |shown: &mut Relayed| shown.from == from && cards.iter().all(|card| card.id != shown.card.id);
        for gone in state.relayed.extract_if(.., is_gone).collect::<Vec<_>>() {
            state.emit(Event::CardClosed { card: gone.card.id });
        }
        for card in cards {
            if state.relayed.iter().all(|shown| shown.card.id != card.id) {
                state.relayed.push(Relayed { from, card: card.clone() });
                state.emit(Event::Card { card });
            }
        }
        if state.is_waiting(from) != was_waiting {
            state.announce();
        }
    }

    pub fn take_offer(&self, card: CardId) -> Result<ForkOffer> {
        let mut state = self.state();
        let at = state.offers.iter().position(|offer| offer.card.id == card).context(Problem::CardIsClosed)?;
        self.store.write(self.id, |batch| batch.remove(&state.offers[at]))?;
        let offer = state.offers.remove(at);
        state.emit(Event::CardClosed { card });
        Ok(offer)
    }
}
