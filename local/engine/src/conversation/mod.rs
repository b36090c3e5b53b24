//! One conversation's state. Each change is stored first, then made in memory, then announced.

pub mod activity;
pub mod cards;
pub mod changes;
pub mod copy;
pub mod edit;
pub mod events;
mod handoff;
pub mod head;
pub mod notes;
pub mod queue;
pub mod record;
pub mod request;
pub mod seen;
pub mod side_cards;
pub mod size;
mod state;
pub mod subagents;
pub mod tasks;
pub mod turns;
mod update;
pub mod view;
mod wind_up;
mod workspaces;
pub mod written;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use mework_protocol::{
    events::{Event, TurnSummary},
    ids::ConversationId,
};
use tokio::sync::watch;

pub(crate) use self::{state::State, update::Update};
use crate::{
    billing::Bill,
    config::Choice,
    context::Context,
    conversation::record::Record,
    preview::Page,
    redactor::Redactor,
    store::{Part, Store},
};

pub struct Conversation {
    pub id: ConversationId,
    store: Arc<Store>,
    state: Mutex<State>,
    /// The state's own.
    changed: watch::Sender<()>,
    pub(crate) page: tokio::sync::Mutex<Option<Page>>,
}

impl Conversation {
    pub(crate) fn load(store: Arc<Store>, redactor: Arc<Redactor>, id: ConversationId) -> Result<Self> {
        let state = State::load(store.clone(), redactor, id)?;
        Ok(Self { id, store, changed: state.changed.clone(), state: Mutex::new(state), page: Default::default() })
    }

    /// While this is held, nothing else reads or changes the conversation.
    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn record(&self) -> Record {
        self.state().record.clone()
    }

    /// The lock goes by what `config.toml` says of the model now.
    pub fn refresh_model(&self, context: &Context) {
        if let Some(last) = &mut self.state().last_request
            && let Ok(choice) = Choice::find(context, Some(&last.model_name))
        {
            last.model = choice.model;
        }
    }

    /// Ends what it is doing, the commands that it waits for and its cards, and pauses the queue. Its tasks go on.
    pub async fn stop(&self) -> Result<bool> {
        let was_busy = {
            let mut state = self.state();
            state.wake_with = None;
            state.activity.stop()
        };
        self.wait_until(|state| !state.activity.is_stopping()).await;
        let mut state = self.state();
        // A restart may have left cards without a turn.
        let had_cards = state.activity.is_idle() && state.close_orphaned_cards(None)?;
        Ok(was_busy || had_cards)
    }

    pub(crate) async fn turn_ended(&self) -> TurnSummary {
        self.wait_until(|state| !state.activity.is_running()).await;
        self.state().last_turn.clone()
    }

    pub(crate) fn set_work_ended(&self, is_done: bool) {
        self.state().has_ended_its_work = is_done;
        self.changed.send_replace(());
    }

    pub(crate) async fn wait_until(&self, mut condition: impl FnMut(&State) -> bool) {
        let mut changes = self.changed.subscribe();
        while !condition(&self.state()) {
            let _ = changes.changed().await;
        }
    }

    pub(crate) fn emit(&self, event: Event) {
        self.state().emit(event);
    }

    pub(crate) fn warn(&self, text: impl Into<String>) {
        self.state().warn(text);
    }

    pub(crate) fn bill(&self, bill: &Bill) -> Result<()> {
        self.store.transact(None, |batch| batch.bill(bill))
    }

    /// For a part that the state doesn't hold.
    pub(crate) fn save(&self, part: &impl Part) -> Result<()> {
        self.store.write(self.id, |batch| batch.put(part))
    }
}
