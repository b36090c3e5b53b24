//! One conversation's state. Each change is stored first, then made in memory, then announced.

pub mod cards;
pub mod events;
pub mod request;
pub mod seen;
pub mod tasks;
pub mod timeline;

use std::{
    path::PathBuf,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use anyhow::Result;
use jiff::Timestamp;
use mework_approvals::Level;
use mework_hosts::Machine;
use mework_models::{Effort, Usage};
use mework_shared::HostPath;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use self::{
    cards::{Card, OpenCard},
    events::{Ending, Event, EventLog},
    seen::SeenFile,
    tasks::Task,
    timeline::{CallEntry, Entry, Item},
};
use crate::{
    store::{Loaded, Row, Store},
    turn::Setup,
};

mework_shared::id_type!(ConversationId);

/// A conversation without its timeline.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    pub id: ConversationId,
    /// The start of the first message. Empty until there is one.
    pub title: String,
    /// The same for every conversation that began in the same workspaces.
    pub project: String,
    pub created: Timestamp,
    pub updated: Timestamp,
    pub workspaces: Vec<Workspace>,
    pub settings: Settings,
    pub usage: Usage,
    /// `None` while no model with a known price has answered.
    pub usd: Option<f64>,
    /// How the last turn ended. `None` while one runs, and after a crash.
    pub ending: Option<Ending>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Settings {
    /// `PROVIDER/MODEL`
    pub model: String,
    pub security: Level,
    pub effort: Option<Effort>,
    /// The switchable tools that are on.
    pub tools: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Workspace {
    /// As shown: `SSH: devbox`.
    pub machine: String,
    pub host: Machine,
    pub ssh_config: Option<PathBuf>,
    pub key: String,
    /// The real path.
    pub path: HostPath,
    /// Where the next command starts.
    pub current_folder: HostPath,
    pub in_git: bool,
    pub system: String,
    pub home: HostPath,
    pub shells: Vec<String>,
}

impl Workspace {
    pub(crate) fn is_same(&self, other: &Self) -> bool {
        (&self.key, &self.path) == (&other.key, &other.path)
    }
}

/// A conversation as it stood after event number `event`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct View {
    #[serde(flatten)]
    pub record: Record,
    pub timeline: Vec<Entry>,
    pub running: bool,
    /// The reply that is arriving.
    pub partial_text: String,
    pub cards: Vec<Card>,
    pub event: u64,
}

pub struct Conversation {
    pub id: ConversationId,
    store: Arc<Store>,
    state: Mutex<State>,
    /// Ticks for each event and each change to a task.
    changed: watch::Sender<()>,
}

pub(crate) struct State {
    pub record: Record,
    pub timeline: Vec<Entry>,
    pub seen: Vec<SeenFile>,
    pub tasks: Vec<Task>,
    /// Stops the running turn.
    pub turn: Option<CancellationToken>,
    /// How a task's result starts a turn. `None` after Stop, and after a restart, which forgets the key.
    pub wake_with: Option<Arc<Setup>>,
    pub partial_text: String,
    pub images: usize,
    cards: Vec<OpenCard>,
    events: EventLog,
}

impl Conversation {
    pub(crate) fn new(store: Arc<Store>, Loaded { record, timeline, seen, tasks }: Loaded) -> Self {
        let (id, images) = (record.id, timeline.iter().map(|entry| entry.item.image_count()).sum());
        let (partial_text, cards, events) = (String::new(), Vec::new(), EventLog::new());
        let state =
            State { record, timeline, seen, tasks, turn: None, wake_with: None, partial_text, images, cards, events };
        Self { id, store, state: Mutex::new(state), changed: watch::Sender::new(()) }
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn record(&self) -> Record {
        self.state().record.clone()
    }

    pub fn view(&self) -> View {
        let state = self.state();
        View {
            record: state.record.clone(),
            timeline: state.timeline.clone(),
            running: state.turn.is_some(),
            partial_text: state.partial_text.clone(),
            cards: state.cards.iter().map(|open| open.card.clone()).collect(),
            event: state.events.last(),
        }
    }

    /// Ends the turn, the commands that it waits for and its cards. Background commands go on.
    pub async fn stop(&self) -> bool {
        let turn = {
            let mut state = self.state();
            state.wake_with = None;
            state.turn.clone()
        };
        turn.iter().for_each(CancellationToken::cancel);
        self.wait_until(|state| state.turn.as_ref().is_none_or(|turn| !turn.is_cancelled())).await;
        turn.is_some()
    }

    pub(crate) async fn wait_until(&self, mut condition: impl FnMut(&State) -> bool) {
        let mut changes = self.changed.subscribe();
        while !condition(&self.state()) {
            let _ = changes.changed().await;
        }
    }

    pub(crate) fn emit(&self, event: Event) {
        self.emit_in(&mut self.state(), event);
    }

    pub(crate) fn emit_in(&self, state: &mut State, event: Event) {
        match &event {
            Event::Text { delta } => state.partial_text += delta,
            Event::Retry { .. } | Event::Entry { .. } | Event::TurnEnded(_) => state.partial_text.clear(),
            _ => {}
        }
        state.events.push(event);
        self.changed.send_replace(());
    }

    pub(crate) fn update_record(&self, change: impl FnOnce(&mut Record)) -> Result<Record> {
        self.append_and(Vec::new(), change)?;
        Ok(self.record())
    }

    pub(crate) fn append(&self, items: Vec<Item>) -> Result<Vec<u32>> {
        self.append_and(items, |_| {})
    }

    /// Items that are appended together form one reply. Returns their ids.
    pub(crate) fn append_and(&self, items: Vec<Item>, change: impl FnOnce(&mut Record)) -> Result<Vec<u32>> {
        self.append_in(&mut self.state(), items, change)
    }

    pub(crate) fn append_in(
        &self,
        state: &mut State,
        items: Vec<Item>,
        change: impl FnOnce(&mut Record),
    ) -> Result<Vec<u32>> {
        let mut record = state.record.clone();
        change(&mut record);
        record.updated = Timestamp::now();
        let first = state.timeline.last().map_or(1, |last| last.id + 1);
        let entries: Vec<Entry> = (first..).zip(items).map(|(id, item)| Entry { id, group: first, item }).collect();
        self.store.save(self.id, [Row::Record(&record)].into_iter().chain(entries.iter().map(Row::Entry)))?;

        state.record = record;
        let ids = entries.iter().map(|entry| entry.id).collect();
        for entry in entries {
            state.timeline.push(entry.clone());
            self.emit_in(state, Event::Entry { entry });
        }
        Ok(ids)
    }

    /// Returns the entry as it now is.
    pub(crate) fn update_call(&self, id: u32, change: impl FnOnce(&mut CallEntry)) -> Result<Entry> {
        let mut state = self.state();
        let at = state.timeline.binary_search_by_key(&id, |entry| entry.id).expect("a running call is in the timeline");
        let mut entry = state.timeline[at].clone();
        if let Item::ToolCall(call) = &mut entry.item {
            change(call);
        }
        self.store.save(self.id, [Row::Entry(&entry)])?;
        state.timeline[at] = entry.clone();
        Ok(entry)
    }
}
