//! What hooks need kept between turns. A conversation's *session* lasts from its first turn in this controller until the
//! user leaves it, it is deleted, or the controller exits.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use futures_util::future::join_all;
use mework_formats::hooks::Event;
use mework_protocol::{ids::ConversationId, timeline::Item};
use mework_shared::wire::Exported;
use serde_json::json;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, TryAcquireError};

use super::{
    runner::{Happening, Runner},
    transcript::Mark,
};

/// Events whose hooks run in the background at one time.
const MAX_IN_BACKGROUND: usize = 64;
/// Past it, the oldest go.
const MAX_LATE_ITEMS: usize = 200;
/// For `SessionEnd` hooks, when the controller exits.
const LAST_PATIENCE: Duration = Duration::from_secs(5);

pub struct Sessions {
    sessions: Mutex<HashMap<ConversationId, Session>>,
    background: Arc<Semaphore>,
}

#[derive(Default)]
struct Session {
    has_started: bool,
    /// That of its latest turn, if it has hooks for the end.
    runner: Option<Arc<Runner>>,
    late_items: Vec<Item>,
    /// What each machine has, by its key.
    transcripts: HashMap<String, Vec<Mark>>,
    /// What its `SessionStart` hooks have set, by workspace.
    variables: Vec<(usize, Exported)>,
}

impl Default for Sessions {
    fn default() -> Self {
        Self { sessions: Mutex::default(), background: Arc::new(Semaphore::new(MAX_IN_BACKGROUND)) }
    }
}

impl Sessions {
    fn with<T>(&self, id: ConversationId, action: impl FnOnce(&mut Session) -> T) -> T {
        action(self.sessions.lock().unwrap().entry(id).or_default())
    }

    pub fn has_started(&self, id: ConversationId) -> bool {
        self.with(id, |session| session.has_started)
    }

    pub fn note_turn(&self, id: ConversationId, runner: &Arc<Runner>) {
        self.with(id, |session| {
            session.has_started = true;
            session.runner = runner.has(Event::SessionEnd).then(|| runner.clone());
        });
    }

    /// The future runs its hooks. One that has none for the end goes on, so that it does not start again for each message.
    pub fn end(&self, id: ConversationId, reason: &'static str) -> impl Future<Output = ()> + use<> {
        let runner = self.sessions.lock().unwrap().get_mut(&id).and_then(|session| {
            session.has_started &= session.runner.is_none();
            session.runner.take()
        });
        async move {
            if let Some(runner) = runner {
                let input = json!({"reason": reason});
                let due = runner.due(&Happening { event: Event::SessionEnd, subjects: &[reason], workspace: 0, input });
                runner.run_unawaited(due).await;
            }
        }
    }

    pub async fn end_all(&self) {
        let ids: Vec<ConversationId> = self.sessions.lock().unwrap().keys().copied().collect();
        let _ = tokio::time::timeout(LAST_PATIENCE, join_all(ids.into_iter().map(|id| self.end(id, "other")))).await;
    }

    pub fn forget(&self, id: ConversationId) {
        self.sessions.lock().unwrap().remove(&id);
    }

    pub(super) fn background_slot(&self) -> Result<OwnedSemaphorePermit, TryAcquireError> {
        self.background.clone().try_acquire_owned()
    }

    pub(super) fn keep_late_items(&self, id: ConversationId, items: Vec<Item>) {
        self.with(id, |session| {
            session.late_items.extend(items);
            session.late_items.drain(..session.late_items.len().saturating_sub(MAX_LATE_ITEMS));
        });
    }

    pub(super) fn take_late_items(&self, id: ConversationId) -> Vec<Item> {
        self.with(id, |session| std::mem::take(&mut session.late_items))
    }

    /// Returns what the machine had.
    pub(super) fn replace_transcript(&self, id: ConversationId, machine: &str, marks: Vec<Mark>) -> Vec<Mark> {
        self.with(id, |session| session.transcripts.insert(machine.into(), marks).unwrap_or_default())
    }

    pub(super) fn note_variables(&self, id: ConversationId, variables: Vec<(usize, Exported)>) {
        self.with(id, |session| session.variables = variables);
    }

    pub(super) fn variables(&self, id: ConversationId) -> Vec<(usize, Exported)> {
        self.with(id, |session| session.variables.clone())
    }
}
