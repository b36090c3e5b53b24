//! All that a conversation holds. Only the modules below this one can change it, each in its own subject.

pub mod activity;
pub mod cards;
mod changes;
pub mod copy;
pub mod draft;
mod edit;
pub mod events;
mod handoff;
mod head;
pub mod notes;
pub mod pause;
pub mod queue;
pub mod seen;
pub mod side_cards;
mod size;
mod subagents;
pub mod tasks;
pub mod todos;
pub mod turns;
pub mod update;
pub mod variables;
mod view;
mod wind_up;
mod workspaces;

use std::{
    collections::BTreeSet,
    sync::{Arc, Mutex},
};

use anyhow::Result;
use mework_config::redactor::Redactor;
use mework_models::{Content, Image};
use mework_protocol::{
    address::Machine,
    events::{Event, TurnSummary},
    ids::ConversationId,
    problem::Problem,
    settings::is_shell,
    timeline::{Entry, Item},
    undo::TurnChanges,
};
use mework_shared::wire::CheckpointId;
use mework_store::{
    Store,
    part::Part,
    record::Record,
    rows::{ChangesRow, shown},
};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use self::{
    activity::Activity,
    cards::OpenCard,
    events::{EventLog, Subscription},
    notes::{Note, Plan},
    pause::{GoesOn, Progress},
    queue::{Composer, Queued},
    seen::SeenFile,
    side_cards::{ForkOffer, Relayed},
    subagents::Delegated,
    todos::Todos,
    variables::ShellVariables,
};
use crate::{
    Conversation, head::Head, known_tools::KnownTools, lock::LastRequest, prompts::Wording, skill_place::SkillPlace,
    starter::Starter, tasks::BackgroundTask,
};

pub struct State {
    id: ConversationId,
    store: Arc<Store>,
    redactor: Arc<Redactor>,
    tools: Arc<dyn KnownTools>,
    /// Ticks for each event, each change to a call and each change of activity.
    changed: watch::Sender<()>,
    activity: Activity,
    /// How often Stop has ended something.
    stops: u64,
    record: Record,
    timeline: Vec<Arc<Entry>>,
    last_request: Option<LastRequest>,
    head: Arc<Head>,
    queue: Vec<Queued>,
    composer: Composer,
    plan: Option<Plan>,
    notes: Vec<Note>,
    todos: Option<Todos>,
    variables: Vec<ShellVariables>,
    changes: Vec<TurnChanges>,
    seen: Vec<SeenFile>,
    tasks: Vec<BackgroundTask>,
    cards: Vec<OpenCard>,
    relayed: Vec<Relayed>,
    passing: Vec<side_cards::PassingCard>,
    offers: Vec<ForkOffer>,
    /// What its subagents have to add to the next turn's summary.
    delegated: Delegated,
    checkpoint: (CheckpointId, u32),
    /// How a task's result starts a turn. `None` after Stop, and after a restart, which forgets the key.
    wake_with: Option<Starter>,
    /// How the latest turn of this controller's ended.
    last_turn: TurnSummary,
    has_ended_its_work: bool,
    /// Where those who follow a turn go on after a handoff.
    handed_off_to: Option<Subscription>,
    wording: Arc<Wording>,
    skill_places: Vec<SkillPlace>,
    partial_text: String,
    images: usize,
    events: EventLog,
    /// As clients last heard.
    was_busy: bool,
    /// The host that this controller runs on. `None` on a laptop.
    on: Option<Machine>,
    goes_on: Option<GoesOn>,
    progress: Option<Progress>,
    calls_at_work: BTreeSet<u32>,
    paused: CancellationToken,
}

impl State {
    pub(crate) fn load(
        store: Arc<Store>,
        redactor: Arc<Redactor>,
        tools: Arc<dyn KnownTools>,
        on: Option<Machine>,
        id: ConversationId,
    ) -> Result<Self> {
        let record = store.record(id)?;
        let timeline = store.timeline(id)?;
        let mut state = Self {
            id,
            redactor,
            tools,
            changed: watch::Sender::new(()),
            activity: Activity::Idle,
            stops: 0,
            last_request: store.parts(id)?.pop(),
            head: Arc::new(store.parts(id)?.pop().unwrap_or_default()),
            queue: store.parts(id)?,
            composer: store.parts(id)?.pop().unwrap_or_default(),
            plan: store.parts(id)?.pop(),
            notes: store.parts(id)?,
            todos: store.parts(id)?.pop(),
            variables: store.parts(id)?,
            changes: shown(store.parts::<ChangesRow>(id)?),
            seen: store.parts(id)?,
            tasks: store.parts(id)?,
            cards: cards::left_open(&timeline),
            relayed: Vec::new(),
            passing: Vec::new(),
            offers: store.parts(id)?,
            delegated: Delegated::default(),
            checkpoint: (CheckpointId::random(), record.next_entry.saturating_sub(1)),
            wake_with: None,
            last_turn: TurnSummary::default(),
            has_ended_its_work: false,
            handed_off_to: None,
            wording: Arc::default(),
            skill_places: Vec::new(),
            partial_text: String::new(),
            images: timeline.iter().map(|entry| entry.item.images().len()).sum(),
            events: EventLog::new(),
            was_busy: false,
            on,
            goes_on: store.parts(id)?.pop(),
            progress: None,
            calls_at_work: BTreeSet::new(),
            paused: CancellationToken::new(),
            record,
            timeline,
            store,
        };
        // Its subagents may go on before its own turn does.
        if let Some(turn) = state.goes_on.as_ref().and_then(GoesOn::paused_turn) {
            state.checkpoint = (turn.checkpoint, turn.first_entry);
        }
        if state.store.is_leaving(id)? {
            state.mark_paused();
        }
        state.was_busy = state.is_busy();
        state.add_what_older_versions_left_out();
        // No client is still reading older events, which might show other images. On a full disk, this can wait.
        let _ = state.store.keep_only_images(id, state.shown_images());
        Ok(state)
    }

    fn add_what_older_versions_left_out(&mut self) {
        for offer in &mut self.offers {
            offer.card.is_offer = true;
        }
        for entry in &mut self.timeline {
            if let Item::ToolCall(call) = &mut Arc::make_mut(entry).item {
                call.is_command = call.is_command || is_shell(&call.call.name);
            }
        }
    }

    fn shown_images(&self) -> impl Iterator<Item = &Image> {
        let entries = self.timeline.iter().flat_map(|entry| entry.item.images());
        entries.chain(self.queue.iter().flat_map(Part::images)).chain(self.composer.images())
    }

    pub fn activity(&self) -> &Activity {
        &self.activity
    }

    pub fn stops(&self) -> u64 {
        self.stops
    }

    pub fn is_busy(&self) -> bool {
        self.activity.is_busy() || self.own_cards().next().is_some()
    }

    pub fn record(&self) -> &Record {
        &self.record
    }

    pub fn timeline(&self) -> &[Arc<Entry>] {
        &self.timeline
    }

    pub fn last_request(&self) -> Option<&LastRequest> {
        self.last_request.as_ref()
    }

    pub fn head(&self) -> &Arc<Head> {
        &self.head
    }

    pub fn queue(&self) -> &[Queued] {
        &self.queue
    }

    pub fn composer(&self) -> &Content {
        &self.composer.0
    }

    pub fn plan(&self) -> Option<&str> {
        self.plan.as_ref().map(|plan| plan.0.as_str())
    }

    pub fn notes(&self) -> &[Note] {
        &self.notes
    }

    pub fn changes(&self) -> &[TurnChanges] {
        &self.changes
    }

    pub fn tasks(&self) -> &[BackgroundTask] {
        &self.tasks
    }

    /// That of the latest turn, which its subagents share, and the id of that turn's first entry.
    pub fn checkpoint(&self) -> (CheckpointId, u32) {
        self.checkpoint
    }

    /// Its model has ended its phase or its review, or given a subagent's result, so the turn is to end.
    pub fn has_ended_its_work(&self) -> bool {
        self.has_ended_its_work
    }

    /// That of the latest turn.
    pub fn wording(&self) -> &Wording {
        &self.wording
    }

    pub fn skill_places(&self) -> &[SkillPlace] {
        &self.skill_places
    }

    /// The reply that is arriving.
    pub fn partial_text(&self) -> &str {
        &self.partial_text
    }

    pub fn emit(&mut self, event: Event) {
        // What is cut off by the pause has nothing true to say.
        if self.is_paused() {
            return;
        }
        match &event {
            Event::Text { delta } => self.partial_text += delta,
            Event::Retry { .. } | Event::Entry { .. } | Event::TurnEnded(_) => self.partial_text.clear(),
            _ => {}
        }
        if matches!(event, Event::TurnStarted | Event::TurnEnded(_) | Event::Card { .. } | Event::CardClosed { .. }) {
            self.refresh_lists();
        }
        self.events.push(event);
        self.changed.send_replace(());
    }

    pub fn warn(&mut self, text: impl Into<String>) {
        self.emit(Event::Warning { text: text.into() });
    }

    /// Tells every client of a change to anything but the timeline.
    pub fn announce(&mut self) {
        let overview = Arc::new(self.overview());
        self.was_busy = overview.is_busy;
        self.emit(Event::Updated { overview });
    }

    fn announce_if_busy_has_changed(&mut self) {
        if self.is_busy() != self.was_busy {
            self.announce();
        }
    }

    /// The directory and the board show what it is doing.
    fn refresh_lists(&self) {
        self.store.changed.send_replace(());
        let concerns_a_task = self.record.phase_work.is_some() || self.tasks.iter().any(BackgroundTask::is_outstanding);
        self.store.tasks_changed.send_if_modified(|()| concerns_a_task);
    }

    pub fn require_unpaused(&self) -> Result<()> {
        anyhow::ensure!(!self.is_paused(), Problem::Moving { id: self.id.to_string() });
        Ok(())
    }

    pub(crate) fn save(&self, part: &impl Part) -> Result<()> {
        self.require_unpaused()?;
        self.store.write(self.id, |batch| batch.put(part))
    }
}

impl From<State> for Conversation {
    fn from(state: State) -> Self {
        Self {
            id: state.id,
            store: state.store.clone(),
            changed: state.changed.clone(),
            paused: state.paused.clone(),
            state: Mutex::new(state),
        }
    }
}
