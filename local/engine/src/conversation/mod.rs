//! One conversation's state. Each change is stored first, then made in memory, then announced.

pub mod cards;
pub mod changes;
pub mod copy;
pub mod edit;
pub mod events;
pub mod head;
pub mod notes;
pub mod queue;
pub mod record;
pub mod request;
pub mod seen;
pub mod side_cards;
pub mod size;
pub mod tasks;
pub mod timeline;
mod update;
pub mod view;
mod wind_up;
pub mod written;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use mework_models::Image;
use mework_shared::wire::CheckpointId;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use self::{
    cards::OpenCard,
    changes::TurnChanges,
    events::{Event, EventLog},
    notes::{Note, Plan},
    queue::{Composer, Queued},
    seen::SeenFile,
    side_cards::{ForkOffer, Relayed},
    tasks::Task,
};
pub(crate) use self::{timeline::split_opening, update::Update};
use crate::{
    Context, ConversationId, Entry, Record, TurnSummary,
    billing::Bill,
    config::Choice,
    delegation::Delegated,
    preview::Page,
    prompts::Wording,
    settings::lock::LastRequest,
    store::{Part, Store},
    turn::{SkillPlace, Starter},
};

pub struct Conversation {
    pub id: ConversationId,
    store: Arc<Store>,
    state: Mutex<State>,
    /// Ticks for each event and each change to a call.
    changed: watch::Sender<()>,
    pub(crate) page: tokio::sync::Mutex<Option<Page>>,
}

pub(crate) struct State {
    pub record: Record,
    pub timeline: Vec<Arc<Entry>>,
    pub last_request: Option<LastRequest>,
    pub head: Arc<head::Head>,
    pub queue: Vec<Queued>,
    pub composer: Composer,
    pub plan: Option<Plan>,
    pub notes: Vec<Note>,
    pub changes: Vec<TurnChanges>,
    pub seen: Vec<SeenFile>,
    pub tasks: Vec<Task>,
    pub cards: Vec<OpenCard>,
    pub relayed: Vec<Relayed>,
    pub offers: Vec<ForkOffer>,
    /// What its subagents have to add to the next turn's summary.
    pub delegated: Delegated,
    /// That of the latest turn, which its subagents share, and the id of that turn's first entry.
    pub checkpoint: (CheckpointId, u32),
    /// Stops the running turn.
    pub turn: Option<CancellationToken>,
    /// How a task's result starts a turn. `None` after Stop, and after a restart, which forgets the key.
    pub wake_with: Option<Starter>,
    /// How the latest turn of this controller's ended.
    pub last_turn: TurnSummary,
    /// Its model has ended its phase or its review, or given a subagent's result, so the turn is to end.
    pub has_done_its_duty: bool,
    /// Where those who follow a turn go on after a handoff.
    pub handed_off_to: Option<events::Subscription>,
    /// That of the latest turn.
    pub wording: Arc<Wording>,
    pub skill_places: Vec<SkillPlace>,
    pub partial_text: String,
    pub images: usize,
    /// Whoever still holds it must not write it back.
    pub is_deleted: bool,
    events: EventLog,
}

impl Conversation {
    pub(crate) fn load(store: Arc<Store>, id: ConversationId) -> Result<Self> {
        let (record, timeline) = (store.record(id)?, store.timeline(id)?);
        let state = State {
            last_request: store.parts(id)?.pop(),
            head: Arc::new(store.parts(id)?.pop().unwrap_or_default()),
            queue: store.parts(id)?,
            composer: store.parts(id)?.pop().unwrap_or_default(),
            plan: store.parts(id)?.pop(),
            notes: store.parts(id)?,
            changes: store.parts(id)?,
            seen: store.parts(id)?,
            tasks: store.parts(id)?,
            cards: cards::left_open(&timeline),
            relayed: Vec::new(),
            offers: store.parts(id)?,
            delegated: Delegated::default(),
            checkpoint: (CheckpointId::random(), record.next_entry.saturating_sub(1)),
            turn: None,
            wake_with: None,
            last_turn: TurnSummary::default(),
            has_done_its_duty: false,
            handed_off_to: None,
            wording: Arc::default(),
            skill_places: Vec::new(),
            partial_text: String::new(),
            images: timeline.iter().map(|entry| entry.item.images().len()).sum(),
            is_deleted: false,
            events: EventLog::new(),
            record,
            timeline,
        };
        // No client is still reading older events, which might show other images. On a full disk, this can wait.
        let _ = store.keep_only_images(id, state.shown_images());
        Ok(Self { id, store, state: Mutex::new(state), changed: watch::Sender::new(()), page: Default::default() })
    }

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

    /// Ends the turn, the commands that it waits for and its cards, and pauses the queue. Its tasks go on.
    pub async fn stop(&self) -> Result<bool> {
        let turn = {
            let mut state = self.state();
            state.wake_with = None;
            match state.turn.clone() {
                Some(turn) => turn,
                None => return self.close_orphaned_cards(&mut state, None),
            }
        };
        turn.cancel();
        self.wait_until(|state| !state.is_stopping()).await;
        Ok(true)
    }

    pub(crate) async fn turn_ended(&self) -> TurnSummary {
        self.wait_until(|state| state.turn.is_none()).await;
        self.state().last_turn.clone()
    }

    pub(crate) fn mark_duty_done(&self, is_done: bool) {
        self.state().has_done_its_duty = is_done;
        self.changed.send_replace(());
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
        if matches!(event, Event::TurnStarted | Event::TurnEnded(_) | Event::Card { .. } | Event::CardClosed { .. }) {
            self.store.changed.send_replace(());
            let concerns_a_task = state.record.duty.is_some() || state.tasks.iter().any(Task::is_outstanding);
            self.store.tasks_changed.send_if_modified(|()| concerns_a_task);
        }
        state.events.push(event);
        self.changed.send_replace(());
    }

    pub(crate) fn warn(&self, text: impl Into<String>) {
        self.emit(Event::Warning { text: text.into() });
    }

    /// Tells every client of a change to anything but the timeline.
    pub(crate) fn announce(&self, state: &mut State) {
        let overview = Arc::new(state.overview());
        self.emit_in(state, Event::Updated { overview });
    }

    pub(crate) fn bill(&self, bill: &Bill) -> Result<()> {
        self.store.transact(None, |batch| batch.bill(bill))
    }

    pub(crate) fn save(&self, part: &impl Part) -> Result<()> {
        self.store.write(self.id, |batch| batch.put(part))
    }
}

impl State {
    fn shown_images(&self) -> impl Iterator<Item = &Image> {
        let entries = self.timeline.iter().flat_map(|entry| entry.item.images());
        entries.chain(self.queue.iter().flat_map(Part::images)).chain(self.composer.images())
    }

    pub fn is_stopping(&self) -> bool {
        self.turn.as_ref().is_some_and(CancellationToken::is_cancelled)
    }
}
