//! Messages that wait for their turn, and the one that is being typed.

use anyhow::{Context, Result, ensure};
use mework_models::{Content, Image};
use serde::{Deserialize, Serialize};

use super::{Conversation, State, Update, events::Event, written::MAX_MESSAGE_BYTES};
use crate::{Item, WrongCall, store::Part, tools::images, turn::Starter, words};

const MAX_QUEUED: usize = 100;

mework_shared::id_type!(QueueId);

#[derive(Clone, Serialize, Deserialize)]
pub struct Queued {
    pub id: QueueId,
    pub content: Content,
    /// It goes to the running turn, after the current calls.
    pub is_steered: bool,
    /// Its sender's. After a restart it goes out as the message before it did.
    #[serde(skip)]
    pub starter: Option<Starter>,
}

/// What has been typed and not sent.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Composer(pub Content);

impl Part for Queued {
    const KIND: &'static str = "queued";

    fn key(&self) -> String {
        self.id.to_string()
    }

    fn images(&self) -> &[Image] {
        &self.content.images
    }
}

impl Part for Composer {
    const KIND: &'static str = "composer";

    fn images(&self) -> &[Image] {
        &self.0.images
    }
}

impl State {
    fn queued(&mut self, id: QueueId) -> Result<&mut Queued> {
        self.queue.iter_mut().find(|queued| queued.id == id).context("that message is no longer in the queue")
    }
}

impl Update {
    pub fn append_message(&mut self, content: Content) {
        if self.record.title.is_empty() {
            self.record.title = words::headline(&content.text, 70);
        }
        self.record.is_draft = false;
        self.append(vec![Item::User(content)]);
    }
}

impl Conversation {
    pub(crate) fn enqueue(&self, state: &mut State, mut queued: Queued) -> Result<()> {
        ensure!(state.queue.len() < MAX_QUEUED, "the queue is full, at {MAX_QUEUED} messages");
        self.store.write(self.id, |batch| {
            batch.keep_images(&mut queued.content.images)?;
            batch.put(&queued)
        })?;
        state.queue.push(queued);
        self.announce(state);
        Ok(())
    }

    /// Moves a message from the queue to the timeline.
    pub(crate) fn take_queued(&self, state: &mut State, id: QueueId) -> Result<()> {
        let mut update = Update::of(state);
        update.dequeued = Some(id);
        update.append_message(state.queued(id)?.content.clone());

        self.commit(state, update)?;
        self.announce(state);
        Ok(())
    }

    pub fn unqueue(&self, id: QueueId) -> Result<()> {
        self.remove_queued(&mut self.state(), id)
    }

    pub(crate) fn remove_queued(&self, state: &mut State, id: QueueId) -> Result<()> {
        let mut update = Update::of(state);
        update.dequeued = Some(state.queued(id)?.id);
        self.commit(state, update)?;
        self.announce(state);
        Ok(())
    }

    pub fn steer(&self, id: QueueId) -> Result<()> {
        let mut state = self.state();
        let has_turn = state.turn.is_some() || !state.cards.is_empty();
        ensure!(has_turn, "no turn is running; the queue goes on with the next message that you send");
        let queued = state.queued(id)?;
        self.save(&Queued { is_steered: true, ..queued.clone() })?;
        queued.is_steered = true;
        self.announce(&mut state);
        Ok(())
    }

    pub fn set_composer(&self, content: Content) -> Result<()> {
        ensure!(content.text.len() <= MAX_MESSAGE_BYTES, WrongCall("the message is over the limit of 8 MiB".into()));
        content.images.iter().try_for_each(images::check).map_err(WrongCall)?;
        self.set_composer_in(&mut self.state(), content)
    }

    pub(crate) fn set_composer_in(&self, state: &mut State, content: Content) -> Result<()> {
        if state.composer.0 != content {
            let mut composer = Composer(content);
            self.store.write(self.id, |batch| {
                batch.keep_images(&mut composer.0.images)?;
                batch.put(&composer)
            })?;
            let content = composer.0.clone();
            state.composer = composer;
            self.emit_in(state, Event::Composer { content });
        }
        Ok(())
    }
}
