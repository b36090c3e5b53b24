//! What a turn asks the user. Any client may answer. A card is stored with its call, so it outlasts the controller.

use std::sync::Arc;

use anyhow::{Context, Result};
use mework_protocol::{
    cards::{Answer, Asks, Card, Question},
    events::Event,
    ids::CardId,
    timeline::{CallResult, Entry},
};

use super::State;
use crate::{Conversation, prompts};

pub struct OpenCard {
    pub card: Card,
    pub answer: Option<Answer>,
}

pub fn left_open(timeline: &[Arc<Entry>]) -> Vec<OpenCard> {
    let cards = timeline.iter().filter_map(|entry| entry.open_call()?.card.clone());
    cards.map(|card| OpenCard { card, answer: None }).collect()
}

impl State {
    pub fn waiting_cards(&self) -> impl Iterator<Item = &Card> {
        self.own_cards().chain(self.side_cards())
    }

    /// Those for which its turn waits.
    pub fn own_cards(&self) -> impl Iterator<Item = &Card> {
        self.cards.iter().filter(|open| open.answer.is_none()).map(|open| &open.card)
    }

    /// Answered or not.
    pub fn has_own_cards(&self) -> bool {
        !self.cards.is_empty()
    }

    pub fn answer_for(&self, entry: u32) -> Option<&Answer> {
        self.cards.iter().find(|open| open.card.entry == entry)?.answer.as_ref()
    }

    pub fn answer(&mut self, card: CardId, answer: Answer) -> Result<()> {
        let open = self.cards.iter_mut().find(|open| open.card.id == card && open.answer.is_none());
        let Some(open) = open else { return self.answer_passing_card(card, answer) };
        open.card.check(&answer)?;
        open.answer = Some(answer);
        self.emit(Event::CardClosed { card });
        Ok(())
    }

    pub fn close_card(&mut self, entry: u32) {
        let closed: Vec<_> = self.cards.extract_if(.., |open| open.card.entry == entry).collect();
        for open in closed.into_iter().filter(|open| open.answer.is_none()) {
            self.emit(Event::CardClosed { card: open.card.id });
        }
    }

    pub(super) fn drop_cards_without_a_call(&mut self) {
        let is_open = |id| self.position(id).is_ok_and(|at| self.timeline[at].open_call().is_some());
        let gone: Vec<u32> = self.cards.iter().map(|open| open.card.entry).filter(|id| !is_open(*id)).collect();
        gone.into_iter().for_each(|entry| self.close_card(entry));
    }

    /// Ends the calls whose cards a restart left without a turn. `answers` is there if the user sent a message instead.
    /// Returns whether there were any.
    pub fn close_orphaned_cards(&mut self, answers: Option<&[Vec<String>]>) -> Result<bool> {
        let cards: Vec<Card> = self.cards.iter().map(|open| open.card.clone()).collect();
        for Card { entry, asks, .. } in &cards {
            let result = match (asks, answers) {
                (Asks::Questions { questions }, Some(answers)) => CallResult::ok(answered(questions, answers)),
                (_, Some(_)) => CallResult::error(prompts::NOT_RUN_INTERRUPTED),
                (_, None) => CallResult::error(prompts::NOT_RUN_STOPPED),
            };
            let ended = self.update_call(*entry, |call| (call.card, call.result) = (None, Some(result)))?;
            self.close_card(*entry);
            self.emit(Event::CallEnded { entry: ended });
        }
        self.announce_if_busy_has_changed();
        Ok(!cards.is_empty())
    }
}

impl Conversation {
    /// Waits for as long as it takes. A card from before a restart, and its answer, count if it asked the same.
    pub async fn ask(&self, entry: u32, asks: Asks) -> Result<Answer> {
        {
            let mut state = self.state();
            let known = state.cards.iter().find(|open| open.card.entry == entry && open.card.asks == asks);
            match known.map(|open| (open.card.clone(), open.answer.is_some())) {
                Some((_, true)) => {}
                Some((card, false)) => {
                    // Its call has started over, and may have taken a ticket in its place meanwhile.
                    state.update_call(entry, |call| call.card = Some(card.clone()))?;
                    state.emit(Event::Card { card });
                }
                None => {
                    state.close_card(entry);
                    let card = Card { id: CardId::random(), entry, agent: None, is_offer: false, asks };
                    state.update_call(entry, |call| call.card = Some(card.clone()))?;
                    state.cards.push(OpenCard { card: card.clone(), answer: None });
                    state.emit(Event::Card { card });
                }
            }
        }
        self.wait_until(|state| state.answer_for(entry).is_some()).await;
        let mut state = self.state();
        let answer = state.answer_for(entry).cloned().context("the card was closed")?;
        state.close_card(entry);
        Ok(answer)
    }
}

pub fn answered(questions: &[Question], answers: &[Vec<String>]) -> String {
    let line = |(at, asked): (usize, &Question)| {
        let answer = answers.get(at).filter(|chosen| !chosen.is_empty());
        format!("{}\n→ {}", asked.question, answer.map_or("(no answer)".into(), |chosen| chosen.join(", ")))
    };
    questions.iter().enumerate().map(line).collect::<Vec<_>>().join("\n")
}
