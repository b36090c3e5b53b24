//! A user's messages and answers: they start a turn, join the running one, or wait in the queue.

use std::sync::Arc;

use anyhow::{Result, ensure};
use mework_models::{Content, FILLER, Image};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::{Setup, Starter, TurnOptions, life::Start};
use crate::{
    Answer, Asks, Attachment, CardId, Context, Conversation, ConversationId, Duty, Engine, Item, QueueId, Subscription,
    Surroundings, Written, WrongCall,
    conversation::{State, Update, queue::Queued},
};

#[derive(Clone, Debug, Default, Serialize, Deserialize, TS)]
#[serde(default)]
pub struct Message {
    /// Without text or files, the conversation goes on from where it stands.
    #[serde(rename = "message")]
    pub text: Option<String>,
    pub attachments: Vec<Attachment>,
    /// Those of a composer, which are reduced already.
    pub images: Vec<Image>,
    /// If a turn is running, hand it to that one.
    pub steer: bool,
    /// What had been chosen on a card of questions, which this message closes.
    pub answers: Vec<Vec<String>>,
    /// Ask the model to hand off now.
    pub hand_off: bool,
    /// It was not written in the composer, so what is there stays.
    pub keeps_composer: bool,
}

pub struct Sent {
    /// What happens from the moment of sending.
    pub events: Subscription,
    /// `None` if a turn has started.
    pub queued: Option<QueueId>,
}

impl Engine {
    /// Stores the message. Its turn goes on whatever becomes of the caller.
    pub async fn send(
        self: &Arc<Self>,
        context: &Context,
        id: &str,
        mut message: Message,
        options: TurnOptions,
    ) -> Result<Sent> {
        let conversation = self.conversation(id)?;
        if let Some(parent) = conversation.record().parent {
            anyhow::bail!(
                "this is the subagent {}, which takes no messages. To talk about its work, copy it with `mework conversation fork {id}`",
                parent.name
            );
        }
        let starter = Starter::new(context.clone(), options);
        let content = self.content_of(context, &conversation, &mut message).await?;
        let mut setup = None;
        loop {
            conversation.wait_until(|state| !state.is_stopping()).await;
            {
                let mut state = conversation.state();
                let events = conversation.subscribe_in(&state);
                if state.turn.is_some() {
                    let queued = self.queue(&conversation, &mut state, content, message, starter)?;
                    return Ok(Sent { events, queued: Some(queued) });
                }
                if let Some(Duty { task, .. }) = &state.record.duty {
                    anyhow::bail!(
                        "this conversation is a part of the task {task}, and takes a message only while it is at work. To \
                         talk about it, copy it with `mework conversation fork {id}`"
                    );
                }
                if let Some(setup) = setup {
                    self.begin(&conversation, &mut state, content, message, setup)?;
                    return Ok(Sent { events, queued: None });
                }
            }
            setup = Some(Setup::new(self, starter.clone(), &conversation).await?);
        }
    }

    async fn content_of(
        &self,
        context: &Context,
        conversation: &Conversation,
        message: &mut Message,
    ) -> Result<Option<Content>> {
        if message.text.is_none() && message.attachments.is_empty() {
            return Ok(None);
        }
        let text = message.text.take().unwrap_or_default();
        let mut content = Content { text, images: std::mem::take(&mut message.images) };
        self.attach(context, conversation, &mut content, std::mem::take(&mut message.attachments)).await?;
        let Content { text, images } = content;
        let text = context.without_keys(&text);
        Written::User { text: text.clone(), images: images.clone() }.check().map_err(WrongCall)?;
        Ok(Some(Content { text, images }))
    }

    fn queue(
        &self,
        conversation: &Conversation,
        state: &mut State,
        content: Option<Content>,
        message: Message,
        starter: Starter,
    ) -> Result<QueueId> {
        let id = conversation.id;
        let Some(content) = content else {
            ensure!(!message.hand_off, "a turn is running; ask for the handoff when it has ended");
            anyhow::bail!(
                "a turn is running in {id}; `mework chat -c {id}` shows it, and `mework conversation stop {id}` ends it"
            );
        };
        let questions =
            state.waiting_cards().find(|card| matches!(card.asks, Asks::Questions { .. })).map(|card| card.id);
        let (queued, is_steered) = (QueueId::random(), message.steer || questions.is_some());
        conversation.enqueue(state, Queued { id: queued, content, is_steered, starter: Some(starter) })?;
        if !message.keeps_composer {
            let _ = conversation.set_composer_in(state, Content::default());
        }
        if let Some(card) = questions {
            conversation.answer(state, card, Answer::Answers { answers: message.answers })?;
        }
        Ok(queued)
    }

    fn begin(
        self: &Arc<Self>,
        conversation: &Arc<Conversation>,
        state: &mut State,
        content: Option<Content>,
        message: Message,
        setup: Setup,
    ) -> Result<()> {
        let mut start = Start { first_entry: Some(state.record.next_entry), ..setup.starter.clone().into() };
        let mut update = Update::of(state);
        // A branch that has had no turn goes on with the message that it was made for.
        let is_fresh_branch =
            state.last_request.is_none() && state.record.ending.is_none() && !state.record.title.is_empty();
        let waiting =
            Some(state.composer.0.clone()).filter(|waiting| is_fresh_branch && !waiting.text.trim().is_empty());
        if let Some(content) = content.or(waiting) {
            conversation.close_orphaned_cards(state, Some(&message.answers))?;
            update.append_message(Content { text: setup.endpoint.without_key(&content.text), ..content });
            conversation.commit(state, update)?;
            // The message is stored. An error now would have it sent again.
            if !message.keeps_composer {
                let _ = conversation.set_composer_in(state, Content::default());
            }
            let _ = self.remember_settings(&state.record);
        } else if message.hand_off {
            ensure!(state.record.turns > 0, "there is nothing to hand off yet");
            update.append(vec![super::handoff::request(&setup.loadout.wording)]);
            conversation.commit(state, update)?;
        } else if !state.awaits_model() {
            start.queued = state.queue.first().map(|queued| queued.id);
            if start.queued.is_none() {
                update.append_message(FILLER.into());
                conversation.commit(state, update)?;
            }
        }
        self.start_turn(conversation, state, Start { setup: Some(setup), ..start });
        Ok(())
    }

    /// After a restart, the turn goes on with the key of the client that answers. Returns the conversation that an
    /// approved fork has started.
    pub async fn answer(
        self: &Arc<Self>,
        client: &Surroundings,
        context: impl FnOnce() -> Result<Context>,
        id: &str,
        card: CardId,
        answer: Answer,
    ) -> Result<Option<ConversationId>> {
        if !matches!(answer, Answer::Deny { .. }) {
            client.require_user("approve a call")?;
        }
        let conversation = self.conversation(id)?;
        let offer = conversation.state().open_offers().find(|offer| offer.card.id == card).cloned();
        if let Some(offer) = offer {
            return self.answer_offer(context, &conversation, offer, answer).await;
        }
        let subagent = conversation.state().relayed.iter().find(|shown| shown.card.id == card).map(|shown| shown.from);
        let conversation = subagent.map_or(Ok(conversation), |id| self.conversation_by_id(id))?;
        let is_orphan = {
            let state = conversation.state();
            // A subagent's driver starts its turn, within the limits that it was given.
            state.turn.is_none() && state.record.parent.is_none() && state.own_cards().any(|waiting| waiting.id == card)
        };
        let setup = match is_orphan {
            true => Some(Setup::new(self, Starter::new(context()?, TurnOptions::default()), &conversation).await?),
            false => None,
        };
        let mut state = conversation.state();
        conversation.answer(&mut state, card, answer)?;
        if let Some(setup) = setup.filter(|_| state.turn.is_none()) {
            let start = Start::from(setup.starter.clone());
            self.start_turn(&conversation, &mut state, Start { setup: Some(setup), ..start });
        }
        Ok(None)
    }
}

impl State {
    pub fn awaits_model(&self) -> bool {
        let last = self
            .timeline
            .iter()
            .rfind(|entry| !matches!(entry.item, Item::ToolsAdded { .. } | Item::System { .. } | Item::Hook(_)));
        last.is_some_and(|entry| matches!(entry.item, Item::User(_) | Item::ToolCall(_) | Item::Notice { .. }))
    }
}
