//! Shows a conversation in the editor as it goes on, whoever drives it.

use std::{collections::HashMap, sync::Arc, time::Duration};

use agent_client_protocol::v1::schema::{
    ConfigOptionUpdate, Cost, CurrentModeUpdate, Plan, PlanEntry, PlanEntryPriority, PlanEntryStatus,
    SessionInfoUpdate, SessionUpdate, ToolCallStatus, ToolCallUpdate, ToolCallUpdateFields, UsageUpdate,
};
use mework_protocol::{
    api::{Failure, Update, command},
    attached,
    cards::{Answer, Asks, Card},
    events::Event,
    ids::{CardId, ConversationId},
    machines::Notice,
    timeline::{Entry, HookOutcome, Item},
    view::{Overview, Todo, TodoStatus, View},
};
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use crate::{
    calls,
    cards::Asking,
    controller::Controller,
    editor::{Editor, chunk},
    options,
};

/// For a controller, while there is none.
const BETWEEN_LOOKS: Duration = Duration::from_millis(500);

/// How far the editor has been told.
#[derive(Clone)]
pub struct Progress {
    pub event: u64,
    pub overview: Arc<Overview>,
    /// The texts of the editor's own prompts, which it has shown already.
    pub own_messages: Vec<String>,
}

pub struct Follower {
    controller: Controller,
    editor: Editor,
    models: Vec<String>,
    progress: watch::Sender<Progress>,
    /// After a handoff it is another.
    conversation: ConversationId,
    /// Entries from this id on have not been shown.
    next_entry: u32,
    open_calls: Vec<u32>,
    /// A reply has come in pieces, so its entries say nothing new.
    is_streaming: bool,
    streamed_group: Option<u32>,
    cards: HashMap<CardId, AbortOnDropHandle<()>>,
}

impl Follower {
    /// It tells the editor nothing yet.
    pub fn new(controller: Controller, editor: Editor, models: Vec<String>, view: &View) -> Self {
        let progress = Progress { event: view.event, overview: view.overview.clone().into(), own_messages: Vec::new() };
        Self {
            controller,
            editor,
            models,
            progress: watch::Sender::new(progress),
            conversation: view.overview.record.id,
            next_entry: 0,
            open_calls: Vec::new(),
            is_streaming: false,
            streamed_group: None,
            cards: HashMap::new(),
        }
    }

    pub fn progress(&self) -> watch::Sender<Progress> {
        self.progress.clone()
    }

    /// Shows what the editor does not have of it.
    pub fn show_timeline(&mut self, view: &View) {
        for entry in &view.timeline {
            if entry.id >= self.next_entry {
                self.show_entry(entry);
            } else if entry.open_call().is_none() {
                self.show_end_of_call(entry);
            }
        }
        self.next_entry = view.overview.record.next_entry;
        if !view.partial_text.is_empty() && !std::mem::replace(&mut self.is_streaming, true) {
            self.editor.say(&view.partial_text);
        }
    }

    /// It outlasts the controller, and ends when the conversation is deleted.
    pub async fn follow(mut self, view: View) {
        self.show_overview(view.overview.into(), true);
        self.show_cards(view.cards);
        loop {
            let error = self.watch().await.err();
            if let Some(failure) = error.as_ref().and_then(|error| error.downcast_ref::<Failure>()) {
                self.progress.send_modify(|progress| progress.event = u64::MAX);
                return self.editor.note(&failure.message);
            }
            tokio::time::sleep(BETWEEN_LOOKS).await;
        }
    }

    async fn watch(&mut self) -> anyhow::Result<()> {
        let after = Some(self.progress.borrow().event);
        let watch = command::Watch { conversation: self.conversation.to_string(), after };
        let Some(mut exchange) = self.controller.begin_if_running(&watch).await? else { return Ok(()) };
        loop {
            if let Update::Event(numbered) = exchange.next().await? {
                self.show(numbered.event);
                self.progress.send_modify(|progress| progress.event = numbered.number);
            }
        }
    }

    fn show(&mut self, event: Event) {
        match event {
            Event::Snapshot { conversation: view } => {
                self.show_timeline(&view);
                self.show_overview(view.overview.into(), false);
                self.show_cards(view.cards);
            }
            Event::Updated { overview } => self.show_overview(overview, false),
            Event::Text { delta } => {
                self.is_streaming = true;
                self.editor.say(&delta);
            }
            Event::Reasoning { delta } => {
                self.is_streaming = true;
                self.editor.update(SessionUpdate::AgentThoughtChunk(chunk(&delta)));
            }
            Event::Retry { cause, seconds } => {
                let void = if std::mem::take(&mut self.is_streaming) { " The reply above starts again." } else { "" };
                self.editor.note(&format!("{cause}; trying again in {seconds:.0} s.{void}"));
            }
            Event::Entry { entry } => self.show_entry(&entry),
            Event::CallStarted { id, .. } => self.show_as_running(id),
            Event::CallEnded { entry } => self.show_end_of_call(&entry),
            Event::Card { card } => self.show_card(card),
            Event::CardClosed { card } => drop(self.cards.remove(&card)),
            Event::Warning { text } => self.editor.note(&text),
            Event::Link(Notice::Reconnecting { machine, cause }) => {
                self.editor.note(&format!("{machine}: reconnecting ({cause})"))
            }
            Event::Link(Notice::Reconnected { machine }) => self.editor.note(&format!("{machine}: reconnected")),
            Event::Link(Notice::NeedsLogin { machine, cause }) => {
                self.editor
                    .note(&format!("{machine}: waiting for a new login. Run `mework connect` in a terminal ({cause})"));
            }
            Event::TurnEnded(summary) => {
                self.is_streaming = false;
                if let Some(successor) = summary.successor {
                    self.conversation = successor;
                    self.next_entry = 0;
                    self.editor.note("the context is full, so a fresh conversation takes over from the model's notes.");
                }
            }
            Event::Spliced { .. }
            | Event::Composer { .. }
            | Event::TurnStarted
            | Event::Dequeued { .. }
            | Event::Waiting { .. }
            | Event::HookStarted { .. }
            | Event::Link(_) => {}
        }
    }

    fn show_entry(&mut self, entry: &Entry) {
        self.next_entry = self.next_entry.max(entry.id + 1);
        let is_the_models = matches!(entry.item, Item::Reply { .. } | Item::Reasoning { .. } | Item::ToolCall(_));
        if is_the_models && std::mem::take(&mut self.is_streaming) {
            self.streamed_group = Some(entry.group);
        }
        match &entry.item {
            Item::Reply { .. } | Item::Reasoning { .. } if self.streamed_group == Some(entry.group) => {}
            Item::Reply { text, .. } => self.editor.say(text),
            Item::Reasoning { text, .. } => self.editor.update(SessionUpdate::AgentThoughtChunk(chunk(text))),
            Item::User(content) => {
                let is_it = |own: &mut String| content.text.starts_with(own.trim());
                if !self
                    .progress
                    .send_if_modified(|progress| progress.own_messages.extract_if(.., is_it).next().is_some())
                {
                    self.editor.update(SessionUpdate::UserMessageChunk(chunk(&attached::split(&content.text).0)));
                }
            }
            Item::ToolCall(call) => {
                self.open_calls.extend(call.result.is_none().then_some(entry.id));
                let id = calls::id_of(self.conversation, entry.id);
                self.editor.update(SessionUpdate::ToolCall(calls::announced(
                    id,
                    call,
                    &self.overview().record.workspaces,
                )));
            }
            Item::Hook(hook) if hook.outcome == HookOutcome::Failed || !hook.text.is_empty() => {
                self.editor.note(&format!("the hook {}: {}", hook.name, hook.text));
            }
            Item::Hook(_) | Item::System { .. } | Item::Notice { .. } | Item::ToolsAdded { .. } => {}
        }
    }

    fn show_as_running(&self, entry: u32) {
        let running = ToolCallUpdateFields::new().status(ToolCallStatus::InProgress);
        self.editor.update(SessionUpdate::ToolCallUpdate(ToolCallUpdate::new(
            calls::id_of(self.conversation, entry),
            running,
        )));
    }

    fn show_end_of_call(&mut self, entry: &Entry) {
        if let Item::ToolCall(call) = &entry.item
            && self.open_calls.extract_if(.., |id| *id == entry.id).count() > 0
        {
            let id = calls::id_of(self.conversation, entry.id);
            self.editor.update(SessionUpdate::ToolCallUpdate(calls::ended(
                id,
                call,
                &self.overview().record.workspaces,
            )));
        }
    }

    fn overview(&self) -> Arc<Overview> {
        self.progress.borrow().overview.clone()
    }

    /// The answer that opened the session has had its settings.
    fn show_overview(&mut self, now: Arc<Overview>, is_first: bool) {
        let before = self.overview();
        let settings = &now.record.settings;
        let mode = options::mode_of(settings);
        if mode != options::mode_of(&before.record.settings) {
            self.editor.update(SessionUpdate::CurrentModeUpdate(CurrentModeUpdate::new(mode)));
        }
        let all = options::options(settings, &self.models);
        if all != options::options(&before.record.settings, &self.models) {
            self.editor.update(SessionUpdate::ConfigOptionUpdate(ConfigOptionUpdate::new(all)));
        }
        if now.record.title != before.record.title {
            self.editor
                .update(SessionUpdate::SessionInfoUpdate(SessionInfoUpdate::new().title(now.record.title.clone())));
        }
        if now.todos != before.todos || (is_first && !now.todos.is_empty()) {
            self.editor.update(SessionUpdate::Plan(Plan::new(now.todos.iter().map(step_of).collect())));
        }
        if now.record.usage != before.record.usage || (is_first && now.record.turns > 0) {
            let usage = UsageUpdate::new(now.context.tokens, now.context.window.unwrap_or(0));
            self.editor.update(SessionUpdate::UsageUpdate(usage.cost(now.record.usd.map(|usd| Cost::new(usd, "USD")))));
        }
        self.progress.send_modify(|progress| progress.overview = now);
    }

    fn show_cards(&mut self, cards: Vec<Card>) {
        self.cards.retain(|id, _| cards.iter().any(|card| card.id == *id));
        for card in cards {
            self.show_card(card);
        }
    }

    fn show_card(&mut self, card: Card) {
        let id = card.id;
        let workspaces = self.overview().record.workspaces.clone();
        let asking = Asking { editor: self.editor.clone(), conversation: self.conversation, workspaces, card };
        let controller = self.controller.clone();
        self.cards.entry(id).or_insert_with(|| AbortOnDropHandle::new(tokio::spawn(answer_card(controller, asking))));
    }
}

async fn answer_card(controller: Controller, asking: Asking) {
    let conversation = asking.conversation.to_string();
    let answer = match asking.ask().await {
        Ok(Some(answer)) => answer,
        // Stop follows, and closes the turn's own card. A denial would let the model go on first.
        Ok(None) if asking.card.entry != 0 => return drop(controller.call(command::Stop { conversation }).await),
        Ok(None) => Answer::Deny { reason: None },
        // An editor that has been closed has not said no. The card waits for `chat` or the page.
        Err(error) => {
            return asking
                .editor
                .note(&format!("a card waits ({error:#}). Answer it with: mework chat -c {conversation}"));
        }
    };
    if matches!(answer, Answer::Deny { .. }) && matches!(asking.card.asks, Asks::Plan { .. } | Asks::Questions { .. }) {
        asking.editor.note("the model waits for your next message.");
    }
    match controller.call(command::Answer { conversation, card: asking.card.id, answer }).await {
        Ok(None) => {}
        Ok(Some(fork)) => asking.editor.note(&format!("the fork has started, as the conversation {fork}.")),
        Err(error) => asking.editor.note(&format!("{error:#}")),
    }
}

fn step_of(Todo { content, status }: &Todo) -> PlanEntry {
    let status = match status {
        TodoStatus::Pending => PlanEntryStatus::Pending,
        TodoStatus::InProgress => PlanEntryStatus::InProgress,
        TodoStatus::Completed => PlanEntryStatus::Completed,
    };
    PlanEntry::new(content, PlanEntryPriority::Medium, status)
}
