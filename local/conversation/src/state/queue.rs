//! Messages that wait for their turn, and the one that is being typed.

use anyhow::{Context, Result, ensure};
use mework_models::{Content, Image};
use mework_protocol::{
    events::Event,
    ids::QueueId,
    problem::Problem,
    timeline::Item,
    words::{self, WrongCall},
    written::Written,
};
use mework_store::part::Part;
use serde::{Deserialize, Serialize};

use super::{State, update::Update};
use crate::{
    Conversation,
    starter::Starter,
    written::{self, MAX_MESSAGE_BYTES},
};

const MAX_QUEUED: usize = 100;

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
        self.queue.iter_mut().find(|queued| queued.id == id).context(Problem::NotQueued)
    }

    /// Whatever a user writes comes in through here, and no key gets past.
    fn admit(&self, content: Content) -> Content {
        Content { text: self.redactor.redact(&content.text), ..content }
    }

    pub fn append_message(&mut self, content: Content) -> Result<()> {
        self.commit(self.update_with_message(content))
    }

    fn update_with_message(&self, content: Content) -> Update {
        let content = self.admit(content);
        let mut update = Update::of(self);
        if update.record.title.is_empty() {
            update.record.title = words::headline(&content.text, 70);
        }
        update.record.is_draft = false;
        update.append(vec![Item::User(content)]);
        update
    }

    /// What the turn that ends has not taken waits for the next. In a phase, that takes it at once.
    pub(super) fn unsteer_queue(&mut self) -> Result<()> {
        if self.record.phase_work.is_some() {
            return Ok(());
        }
        let mut saved = Ok(());
        for queued in self.queue.iter_mut().filter(|queued| queued.is_steered) {
            queued.is_steered = false;
            saved = saved.and(self.store.write(self.id, |batch| batch.put(queued)));
        }
        saved
    }

    pub fn enqueue(&mut self, mut queued: Queued) -> Result<()> {
        ensure!(self.queue.len() < MAX_QUEUED, "the queue is full, at {MAX_QUEUED} messages");
        queued.content = self.admit(queued.content);
        self.store.write(self.id, |batch| {
            batch.keep_images(&mut queued.content.images)?;
            batch.put(&queued)
        })?;
        self.queue.push(queued);
        self.announce();
        Ok(())
    }

    /// Moves a message from the queue to the timeline.
    pub fn take_queued(&mut self, id: QueueId) -> Result<()> {
        let content = self.queued(id)?.content.clone();
        let mut update = self.update_with_message(content);
        update.dequeued = Some(id);
        self.commit(update)?;
        self.announce();
        Ok(())
    }

    pub fn remove_queued(&mut self, id: QueueId) -> Result<()> {
        let mut update = Update::of(self);
        update.dequeued = Some(self.queued(id)?.id);
        self.commit(update)?;
        self.announce();
        Ok(())
    }

    pub fn set_composer(&mut self, content: Content) -> Result<()> {
        let content = self.admit(content);
        if self.composer.0 != content {
            let mut composer = Composer(content);
            self.store.write(self.id, |batch| {
                batch.keep_images(&mut composer.0.images)?;
                batch.put(&composer)
            })?;
            let content = composer.0.clone();
            self.composer = composer;
            self.emit(Event::Composer { content });
        }
        Ok(())
    }
}

impl Conversation {
    pub fn unqueue(&self, id: QueueId) -> Result<()> {
        self.state().remove_queued(id)
    }

    pub fn steer(&self, id: QueueId) -> Result<()> {
        let mut state = self.state();
        let has_turn = state.activity.is_running() || !state.cards.is_empty();
        ensure!(has_turn, "no turn is running; the queue goes on with the next message that you send");
        let queued = state.queued(id)?;
        self.save(&Queued { is_steered: true, ..queued.clone() })?;
        queued.is_steered = true;
        state.announce();
        Ok(())
    }

    /// It keeps its place and its images.
    pub fn queued_text(&self, id: QueueId, new_text: Option<String>) -> Result<String> {
        let mut state = self.state();
        let mut queued = state.queued(id)?.clone();
        let Some(text) = new_text else { return Ok(queued.content.text) };
        written::check(&Written::User { text: text.clone(), images: Vec::new() }).map_err(WrongCall)?;
        queued.content = state.admit(Content { text, ..queued.content });
        self.save(&queued)?;
        let text = queued.content.text.clone();
        *state.queued(id)? = queued;
        state.announce();
        Ok(text)
    }

    pub fn set_composer(&self, content: Content) -> Result<()> {
        ensure!(content.text.len() <= MAX_MESSAGE_BYTES, WrongCall("the message is over the limit of 8 MiB".into()));
        content.images.iter().try_for_each(mework_images::check).map_err(WrongCall)?;
        self.state().set_composer(content)
    }
}
