//! A user's answer to a card, which may be a model's offer of a separate conversation.

use std::sync::Arc;

use anyhow::{Context as _, Result};
use mework_config::context::Context;
use mework_conversation::{Conversation, starter::Starter, state::side_cards::ForkOffer, written};
use mework_protocol::{
    cards::Answer,
    ids::{CardId, ConversationId},
    requests::{Message, TurnOptions},
    surroundings::Surroundings,
    timeline::split_opening,
};
use mework_store::record::Record;

use crate::{
    Runtime,
    turn::{claim::Claim, life::Start, send, setup::Setup},
};

/// After a restart, the turn goes on with the key of the client that answers. Returns the conversation that an
/// approved fork has started.
pub async fn answer(
    runtime: &Arc<Runtime>,
    client: &Surroundings,
    context: impl FnOnce() -> Result<Context>,
    id: &str,
    card: CardId,
    answer: Answer,
) -> Result<Option<ConversationId>> {
    if !matches!(answer, Answer::Deny { .. }) {
        client.require_user("approve a call")?;
    }
    let conversation = runtime.conversations.find(id)?;
    let offer = conversation.state().open_offers().find(|offer| offer.card.id == card).cloned();
    if let Some(offer) = offer {
        return answer_offer(runtime, context, &conversation, offer, answer).await;
    }
    let subagent = conversation.state().relayed_from(card);
    let conversation = subagent.map_or(Ok(conversation), |id| runtime.conversations.by_id(id))?;
    let is_orphan = {
        let state = conversation.state();
        let is_own = state.own_cards().any(|waiting| waiting.id == card);
        // A subagent's driver starts its turn, within the limits that it was given.
        is_own && !state.activity().is_running() && state.record().parent.is_none()
    };
    let claim = if is_orphan { Claim::to_start_a_turn(runtime, &conversation).await? } else { None };
    let Some(mut claim) = claim else {
        conversation.state().answer(card, answer)?;
        return Ok(None);
    };
    let starter = Starter::new(context()?, TurnOptions::default());
    let setup = claim.stop().run_until_cancelled(Setup::new(runtime, starter.clone(), &conversation)).await;
    let setup = setup.context("the turn was stopped before it went on")??;
    let mut state = conversation.state();
    state.answer(card, answer)?;
    claim.start_turn(&mut state, Start { setup: Some(setup), ..starter.into() });
    Ok(None)
}

/// If the new conversation can't start, the offer stays open.
async fn answer_offer(
    runtime: &Arc<Runtime>,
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
    let started = async { start_fork(runtime, &context()?, original, &offer.prompt).await }.await;
    if started.is_err() {
        original.state().add_offer(offer)?;
    }
    started.map(Some)
}

async fn start_fork(
    runtime: &Arc<Runtime>,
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
    let id = record.id;
    let timeline = written::timeline_of(&*runtime.tools, &mut record, &prompts);
    runtime
        .store
        .write(id, |batch| batch.conversation(&record, &timeline).and_then(|()| batch.copy_rules(original.id)))?;
    let message = Message { text: Some(prompt.into()), ..Message::default() };
    match send::send(runtime, context, &id.to_string(), message, TurnOptions::default()).await {
        Ok(_) => Ok(id),
        Err(error) => runtime.store.delete(id).and(Err(error)),
    }
}
