//! A model's offer of a separate conversation, and what becomes of it.

use std::sync::Arc;

use anyhow::Result;
use mework_protocol::{
    cards::Answer,
    ids::ConversationId,
    requests::{Message, TurnOptions},
    timeline::split_opening,
};

use crate::conversation::written;
use crate::{
    context::Context,
    conversation::{Conversation, record::Record, side_cards::ForkOffer},
    engine::Engine,
};

impl Engine {
    /// If the new conversation can't start, the offer stays open.
    pub(crate) async fn answer_offer(
        self: &Arc<Self>,
        context: impl FnOnce() -> Result<Context>,
        original: &Conversation,
        offer: ForkOffer,
        answer: Answer,
    ) -> Result<Option<ConversationId>> {
        offer.card.check(&answer)?;
        let offer = original.take_offer(offer.card.id)?;
        if matches!(answer, Answer::Deny { .. }) {
            return Ok(None);
        }
        let started = async { self.start_fork(&context()?, original, &offer.prompt).await }.await;
        if started.is_err() {
            original.state().add_offer(offer)?;
        }
        started.map(Some)
    }

    async fn start_fork(
        self: &Arc<Self>,
        context: &Context,
        original: &Conversation,
        prompt: &str,
    ) -> Result<ConversationId> {
        let (original, prompts) = {
            let state = original.state();
            let prompts = split_opening(state.timeline()).0.iter();
            (state.record().clone(), prompts.filter_map(|entry| written::from_item(&entry.item)).collect::<Vec<_>>())
        };
        let mut record = Record { family: None, is_forked: true, ..original.sibling(String::new()) };
        record.workspaces.iter_mut().for_each(|workspace| workspace.current_folder = workspace.path.clone());
        let (id, timeline) = (record.id, record.open_with(&prompts));
        self.store
            .write(id, |batch| batch.conversation(&record, &timeline).and_then(|()| batch.copy_rules(original.id)))?;
        let message = Message { text: Some(prompt.into()), ..Message::default() };
        match self.send(context, &id.to_string(), message, TurnOptions::default()).await {
            Ok(_) => Ok(id),
            Err(error) => self.store.delete(id).and(Err(error)),
        }
    }
}
