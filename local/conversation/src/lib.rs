//! Conversations, and the projects and presets that they start from. Nothing here reaches a host or a model.
//!
//! Each change to a conversation is stored first, then made in memory, then announced.

// `eprintln!` panics when the log is on a full disk.
#![deny(clippy::print_stderr)]

pub mod conversations;
mod digest;
pub mod documents;
pub mod head;
pub mod known_tools;
pub mod left_out;
pub mod library;
pub mod lock;
pub mod prompts;
pub mod request;
pub mod rows;
pub mod size;
pub mod skill_place;
pub mod starter;
pub mod state;
pub mod tasks;
pub mod written;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use mework_protocol::{events::Event, ids::ConversationId};
use mework_store::{Store, bill::Bill, part::Part, record::Record};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use self::state::State;

pub struct Conversation {
    pub id: ConversationId,
    store: Arc<Store>,
    state: Mutex<State>,
    /// The state's own.
    changed: watch::Sender<()>,
    paused: CancellationToken,
}

impl Conversation {
    /// While this is held, nothing else reads or changes the conversation.
    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn record(&self) -> Record {
        self.state().record().clone()
    }

    pub async fn wait_until(&self, mut condition: impl FnMut(&State) -> bool) {
        let mut changes = self.changed.subscribe();
        while !condition(&self.state()) {
            let _ = changes.changed().await;
        }
    }

    /// For its turn, and for all that sees a task of it through. A pause drops that work where it stands.
    pub fn until_paused<F: Future>(&self, work: F) -> impl Future<Output = Option<F::Output>> + use<F> {
        let paused = self.paused.clone();
        // Unboxed, this large future would be copied into each future that wraps it.
        let work = Box::pin(work);
        async move {
            // Work that woke to find its subagent paused would take that for a failure.
            tokio::select! {
                biased;
                () = paused.cancelled() => None,
                done = work => Some(done),
            }
        }
    }

    pub fn emit(&self, event: Event) {
        self.state().emit(event);
    }

    pub fn warn(&self, text: impl Into<String>) {
        self.state().warn(text);
    }

    pub fn bill(&self, bill: &Bill) -> Result<()> {
        self.store.transact(None, |batch| batch.bill(bill))
    }

    /// For a part that the state doesn't hold.
    pub fn save(&self, part: &impl Part) -> Result<()> {
        self.store.write(self.id, |batch| batch.put(part))
    }

    /// For work that goes on beside a turn, and so may not have heard of a pause yet. It locks the state.
    pub fn save_unless_paused(&self, part: &impl Part) -> Result<()> {
        self.state().save(part)
    }
}
