//! One card is shown at a time, until it is answered here or elsewhere.

use std::{cell::RefCell, rc::Rc};

use anyhow::Result;
use futures_util::{FutureExt, future::LocalBoxFuture};
use mework_protocol::{api::command, cards::Answer, ids::CardId};

use super::{App, Errand};
use crate::flows::{cards, id_of};

pub struct ShownCard {
    id: CardId,
    /// To its questions so far. A message that closes the card takes them along.
    answers: Rc<RefCell<Vec<Vec<String>>>>,
    flow: LocalBoxFuture<'static, Answer>,
}

impl ShownCard {
    /// Safe to cancel.
    pub async fn answered(&mut self) -> Answer {
        (&mut self.flow).await
    }

    pub fn answers(&self) -> Vec<Vec<String>> {
        self.answers.borrow().clone()
    }
}

impl App {
    pub(super) fn show_first_card(&mut self) -> Result<()> {
        let first = self.joined.as_ref().and_then(|joined| joined.first_card());
        if first.map(|card| card.id) == self.card.as_ref().map(|shown| shown.id) {
            return Ok(());
        }
        self.card = None;
        let Some(card) = first.cloned() else { return Ok(()) };
        self.terminal.notify(&cards::summary(&card))?;
        let id = card.id;
        let answers = Rc::new(RefCell::default());
        let so_far = answers.clone();
        let console = self.session.console.clone();
        let flow = async move { cards::ask(&console, &card, &so_far).await }.boxed_local();
        self.card = Some(ShownCard { id, answers, flow });
        Ok(())
    }

    /// As an errand, since the card closes before the answer's own answer comes.
    pub(super) fn send_answer(&mut self, answer: Answer) {
        let (Some(shown), Some(joined)) = (self.card.take(), &mut self.joined) else { return };
        joined.close_card(shown.id, &mut self.transcript);
        let answer = command::Answer { conversation: id_of(joined.overview()), card: shown.id, answer };
        self.run_errand(async move |session| {
            match session.call(answer).await {
                Ok(Some(fork)) => session.console.note(&format!("The fork has started. Go there with: /resume {fork}")),
                Ok(None) => {}
                Err(error) => return Ok(Errand::AnswerRefused(error)),
            }
            Ok(Errand::Delivered)
        });
    }
}
