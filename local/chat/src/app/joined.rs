//! The conversation that `chat` is in, kept up to date from its events.

use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
    time::{Duration, Instant},
};

use anyhow::Result;
use futures_util::{
    FutureExt, StreamExt,
    future::{LocalBoxFuture, OptionFuture},
    stream::{self, LocalBoxStream},
};
use mework_client::exchange::ControllerGone;
use mework_protocol::{
    api::{Update, command},
    cards::{Asks, Card},
    events::{Event, TurnSummary},
    ids::CardId,
    machines::LinkState,
    requests::OutputOf,
    timeline::Item,
    view::{BackgroundKind, BackgroundView, HANDED_OVER, Overview, View},
};

use super::outputs::Outputs;
use crate::{
    flows::id_of,
    session::Session,
    transcript::{Transcript, block::Block, ending},
};

/// A user may have looked away from a turn that took this long.
const LONG_TURN: Duration = Duration::from_secs(10);
/// Each costs a stream from its host.
const MAX_WATCHED_TASKS: usize = 4;

pub struct Joined {
    session: Rc<Session>,
    overview: Overview,
    is_running: bool,
    cards: Vec<Card>,
    /// `None` while there is no controller.
    updates: Option<LocalBoxStream<'static, Result<Update>>>,
    /// The updates ended because it exited, and not because it refused.
    awaits_a_controller: bool,
    outputs: Outputs,
    links: BTreeMap<String, LinkState>,
    branch: Option<String>,
    branch_lookup: Option<LocalBoxFuture<'static, Result<Option<String>>>>,
    turn_began: Option<Instant>,
    /// What a hook or the wait for the model says of itself.
    hold_up: Option<String>,
    /// The user's own commands whose end has been shown.
    shown_commands: BTreeSet<u32>,
    /// Tasks up to this number were there when the last turn began, or when `chat` came.
    older_tasks: u32,
}

pub enum Arrived {
    Update(Result<Update>),
    /// Another client has started one.
    Controller,
    /// Only what is shown has changed.
    Detail,
}

impl Joined {
    pub fn new(session: Rc<Session>, view: View) -> Self {
        let has_ended = |task: &&BackgroundView| task.status != "running";
        let mut joined = Self {
            session,
            is_running: view.running,
            cards: view.cards,
            updates: None,
            awaits_a_controller: false,
            outputs: Outputs::default(),
            links: BTreeMap::new(),
            branch: None,
            branch_lookup: None,
            turn_began: view.running.then(Instant::now),
            hold_up: None,
            shown_commands: view.overview.tasks.iter().filter(has_ended).map(|task| task.number).collect(),
            older_tasks: last_task(&view.overview),
            overview: view.overview,
        };
        joined.watch(Some(view.event));
        joined
    }

    pub fn overview(&self) -> &Overview {
        &self.overview
    }

    pub fn is_running(&self) -> bool {
        self.is_running
    }

    pub fn has_a_controller(&self) -> bool {
        self.updates.is_some()
    }

    /// An offer can wait, since nothing waits for it.
    pub fn first_card(&self) -> Option<&Card> {
        self.cards.iter().min_by_key(|card| card.is_offer)
    }

    pub fn cards(&self) -> &[Card] {
        &self.cards
    }

    pub fn output(&self, of: OutputOf) -> &str {
        self.outputs.text(of)
    }

    pub fn link(&self, machine_key: &str) -> Option<LinkState> {
        self.links.get(machine_key).copied()
    }

    pub fn branch(&self) -> Option<&str> {
        self.branch.as_deref()
    }

    pub fn turn_time(&self) -> Duration {
        self.turn_began.map(|began| began.elapsed()).unwrap_or_default()
    }

    pub fn hold_up(&self) -> Option<&str> {
        self.hold_up.as_deref()
    }

    pub fn running_tasks(&self) -> impl DoubleEndedIterator<Item = &BackgroundView> {
        self.overview.tasks.iter().filter(|task| task.status == "running")
    }

    /// The command that the user has just entered, while it runs. Once a turn begins, it is in the background.
    pub fn foreground_command(&self) -> Option<&BackgroundView> {
        self.running_tasks().rfind(|task| task.is_by_user && task.number > self.older_tasks)
    }

    pub fn asks_for_a_secret(&self) -> bool {
        self.cards.iter().any(|card| matches!(&card.asks, Asks::Input(input) if input.is_secret))
    }

    /// Without the number of an event, the first is a snapshot.
    pub fn watch(&mut self, after: Option<u64>) {
        let events = self.session.follow(command::Watch { conversation: id_of(&self.overview), after });
        self.updates = Some(stream::select(events, self.session.follow(command::WatchLinks {})).boxed_local());
        self.outputs = Outputs::default();
        self.look_up_branch();
    }

    pub fn look_up_branch(&mut self) {
        let Some(workspace) = self.overview.record.workspaces.first() else { return };
        let lookup = command::GitBranch { host: workspace.host.clone(), folder: workspace.path.clone() };
        let session = self.session.clone();
        self.branch_lookup = Some(async move { session.look_up(lookup).await }.boxed_local());
    }

    pub fn close_card(&mut self, id: CardId, transcript: &mut Transcript) {
        for card in self.cards.extract_if(.., |card| card.id == id) {
            transcript.restart_clock(card.entry);
        }
    }

    /// Safe to cancel.
    pub async fn next(&mut self) -> Arrived {
        let is_cut_off = self.updates.is_none() && self.awaits_a_controller;
        tokio::select! {
            () = self.session.controller_started(), if is_cut_off => Arrived::Controller,
            Some(update) = OptionFuture::from(self.updates.as_mut().map(StreamExt::next)) => {
                Arrived::Update(update.unwrap_or(Err(ControllerGone.into())))
            }
            Some(branch) = OptionFuture::from(self.branch_lookup.as_mut()) => {
                self.branch_lookup = None;
                // While the link is down, the last one known is the best there is.
                if let Ok(branch) = branch {
                    self.branch = branch;
                }
                Arrived::Detail
            }
            () = self.outputs.changed() => Arrived::Detail,
        }
    }

    /// Gives what the user should be called back for, if anything.
    pub fn take(&mut self, arrived: Arrived, transcript: &mut Transcript) -> Option<String> {
        let news = match arrived {
            Arrived::Update(Ok(Update::Event(numbered))) => self.take_event(numbered.event, transcript),
            Arrived::Update(Ok(Update::Links(links))) => {
                self.links = links;
                self.look_up_branch();
                None
            }
            Arrived::Update(Err(error)) => self.lose_controller(&error, transcript),
            Arrived::Controller => {
                self.watch(None);
                None
            }
            Arrived::Update(Ok(_)) | Arrived::Detail => None,
        };
        self.follow_commands(transcript);
        news
    }

    fn take_event(&mut self, event: Event, transcript: &mut Transcript) -> Option<String> {
        transcript.take(&event);
        if !matches!(event, Event::Updated { .. } | Event::Composer { .. }) {
            self.hold_up = None;
        }
        match event {
            Event::Snapshot { conversation } => {
                transcript.catch_up(&conversation);
                self.is_running = conversation.running;
                self.turn_began = self.turn_began.or(Some(Instant::now())).filter(|_| self.is_running);
                self.cards = conversation.cards;
                self.overview = conversation.overview;
            }
            Event::Updated { overview } => self.overview = Overview::clone(&overview),
            Event::TurnStarted => {
                self.is_running = true;
                self.turn_began.get_or_insert_with(Instant::now);
                self.older_tasks = last_task(&self.overview);
            }
            Event::Card { card } if self.cards.iter().all(|known| known.id != card.id) => self.cards.push(card),
            Event::CardClosed { card } => self.close_card(card, transcript),
            Event::CallEnded { entry } if matches!(&entry.item, Item::ToolCall(call) if call.is_command) => {
                self.look_up_branch()
            }
            Event::HookStarted { status, .. } => self.hold_up = Some(status),
            Event::Waiting { seconds } => {
                self.hold_up =
                    Some(format!("Waiting for the model's first token, for up to {:.0} min", (seconds / 60.0).ceil()));
            }
            Event::Link(notice) => self.session.console.notice(&notice),
            Event::TurnEnded(summary) => return self.end_turn(&summary, transcript),
            _ => {}
        }
        None
    }

    fn end_turn(&mut self, summary: &TurnSummary, transcript: &mut Transcript) -> Option<String> {
        let took = self.turn_began.map(|began| began.elapsed());
        transcript.settle();
        transcript.note(&Block::Prose(ending::lines(summary, took)));
        if let Some(successor) = summary.successor {
            transcript.hand_off();
            self.overview.record.id = successor;
            self.overview.tasks.clear();
            self.outputs = Outputs::default();
            return None;
        }
        self.is_running = false;
        self.turn_began = None;
        self.look_up_branch();
        let news = summary.error.as_ref().map_or("the turn has ended", |_| "the turn has failed");
        took.filter(|took| *took >= LONG_TURN).map(|_| news.into())
    }

    /// No new one is started, since the user may have ended it on purpose.
    fn lose_controller(&mut self, error: &anyhow::Error, transcript: &mut Transcript) -> Option<String> {
        let was_at_work = std::mem::take(&mut self.is_running) && self.cards.is_empty();
        self.updates = None;
        self.awaits_a_controller = error.is::<ControllerGone>();
        self.turn_began = None;
        self.links.clear();
        let was_writing = transcript.is_writing();
        transcript.end_stream();
        if let Some(host) = self.overview.on.as_ref().filter(|_| self.awaits_a_controller) {
            let warning = format!("this machine's controller exited, and the work goes on at {host}. Enter follows it");
            transcript.note(&Block::Prose(ending::warning(&warning)));
            return None;
        }
        let warning = match error.is::<ControllerGone>() {
            false => format!("{error:#}"),
            true if was_writing => {
                "the controller exited in the middle of that reply. /continue asks for it anew".into()
            }
            true if was_at_work => {
                "the controller exited in the middle of the turn. Nothing is lost; /continue goes on".into()
            }
            true if self.running_tasks().next().is_some() => {
                "the controller exited. Nothing is lost; press Enter, and the tasks go on".into()
            }
            true => return None,
        };
        transcript.note(&Block::Prose(ending::warning(&warning)));
        was_at_work.then(|| "the turn was interrupted".into())
    }

    fn follow_commands(&mut self, transcript: &mut Transcript) {
        let mut wanted = Vec::new();
        let mut has_one_ended = false;
        for task in self.overview.tasks.iter().filter(|task| task.is_by_user && task.status != HANDED_OVER) {
            let of = OutputOf::Task(task.number);
            if task.status != "running" && self.outputs.has_ended(of) && self.shown_commands.insert(task.number) {
                transcript.show_users_command(task, self.outputs.text(of));
                has_one_ended = true;
            }
            if !self.shown_commands.contains(&task.number) {
                wanted.push(of);
            }
        }
        if has_one_ended {
            self.look_up_branch();
        }
        let commands = transcript.running_calls().filter(|(_, open)| open.call.is_command);
        wanted.extend(commands.map(|(entry, _)| OutputOf::Call(entry)));
        let in_the_background = self.running_tasks().rev().filter(|task| task.kind == BackgroundKind::Shell);
        wanted.extend(in_the_background.take(MAX_WATCHED_TASKS).map(|task| OutputOf::Task(task.number)));
        self.outputs.watch(&self.session, &id_of(&self.overview), &wanted);
    }
}

fn last_task(overview: &Overview) -> u32 {
    overview.tasks.last().map_or(0, |task| task.number)
}
