//! Cards for which the conversation's own turn does not wait: those of its subagents, and offers of a fork.

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Conversation, State, cards::NOT_OPEN};
use crate::{Card, CardId, ConversationId, Event, store::Part};

pub struct Relayed {
    pub from: ConversationId,
    pub card: Card,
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

    pub fn side_cards(&self) -> impl Iterator<Item = &Card> {
        self.relayed.iter().map(|relayed| &relayed.card).chain(self.open_offers().map(|offer| &offer.card))
    }
}

impl Conversation {
    /// Makes these the cards that are shown for a subagent.
    pub(crate) fn relay(&self, from: ConversationId, cards: Vec<Card>) {
        let mut state = self.state();
        let is_gone = |shown: &mut Relayed| shown.from == from && cards.iter().all(|card| card.id != shown.card.id);
        for gone in state.relayed.extract_if(.., is_gone).collect::<Vec<_>>() {
            self.emit_in(&mut state, Event::CardClosed { card: gone.card.id });
        }
        for card in cards {
            if state.relayed.iter().all(|shown| shown.card.id != card.id) {
                state.relayed.push(Relayed { from, card: card.clone() });
                self.emit_in(&mut state, Event::Card { card });
            }
        }
    }

    /// For clients that follow one turn, and so have not seen what came up between two.
    pub(crate) fn repeat_side_cards(&self, state: &mut State) {
        for card in state.side_cards().cloned().collect::<Vec<_>>() {
            self.emit_in(state, Event::Card { card });
        }
    }

    pub(crate) fn add_offer(&self, state: &mut State, offer: ForkOffer) -> Result<()> {
        // Those that expired while no controller ran are still stored.
        let expired: Vec<_> = state.offers.extract_if(.., |offer| !offer.is_open()).collect();
        self.store
            .write(self.id, |batch| expired.iter().try_for_each(|old| batch.remove(old)).and(batch.put(&offer)))?;
        let card = offer.card.clone();
        state.offers.push(offer);
        self.emit_in(state, Event::Card { card });
        Ok(())
    }

    pub(crate) fn take_offer(&self, card: CardId) -> Result<ForkOffer> {
        let mut state = self.state();
        let at = state.offers.iter().position(|offer| offer.card.id == card).context(NOT_OPEN)?;
        self.store.write(self.id, |batch| batch.remove(&state.offers[at]))?;
        let offer = state.offers.remove(at);
        self.emit_in(&mut state, Event::CardClosed { card });
        Ok(offer)
    }
}
