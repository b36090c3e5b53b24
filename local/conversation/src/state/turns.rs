//! What becomes of a conversation as a turn starts and ends, and as other work takes it.

use std::sync::Arc;

use anyhow::{Result, ensure};
use mework_config::{context::Context, providers::Choice};
use mework_protocol::{
    conversation::Ending,
    events::{Event, TurnSummary},
    ids::QueueId,
    problem::Problem,
    timeline::Item,
    view::BackgroundKind,
};
use mework_shared::wire::CheckpointId;
use tokio_util::sync::CancellationToken;

use super::{State, activity::Activity, queue::Queued, update::Update};
use crate::{
    Conversation, lock::LastRequest, prompts::Wording, skill_place::SkillPlace, starter::Starter, tasks::BackgroundTask,
};

/// What a turn brings once it is set up.
pub struct Opening<'a> {
    pub wording: Arc<Wording>,
    /// `PROVIDER/MODEL`
    pub model: &'a str,
    /// The message that it takes from the queue.
    pub queued: Option<QueueId>,
    /// Entries from this id on are the turn's. By default, those that come next.
    pub first_entry: Option<u32>,
    /// What goes on after a handoff is the same turn.
    pub is_continued: bool,
    /// That of its first half, if it was paused.
    pub checkpoint: Option<CheckpointId>,
}

impl State {
    /// `refusal` says what can't be done, if it is busy. The token is what Stop cancels.
    pub fn claim(&mut self, kind: fn(CancellationToken) -> Activity, refusal: &str) -> Result<CancellationToken> {
        let stop = self.activity.begin(kind, refusal)?;
        self.note_new_activity();
        Ok(stop)
    }

    pub fn release(&mut self) {
        self.activity.end();
        self.note_new_activity();
    }

    fn note_new_activity(&mut self) {
        self.announce_if_busy_has_changed();
        self.refresh_lists();
        self.changed.send_replace(());
    }

    /// The token is what Stop cancels.
    pub fn start_turn(&mut self, starter: &Starter) -> CancellationToken {
        let stop = self.activity.run();
        self.wake_with = self.record.wakes_by_itself().then(|| starter.clone());
        tracing::info!(conversation = %self.id, "turn started");
        self.emit(Event::TurnStarted);
        self.repeat_side_cards();
        self.announce_if_busy_has_changed();
        stop
    }

    /// False if its message has been deleted from the queue meanwhile. Then nothing has changed.
    pub fn open_turn(&mut self, opening: Opening) -> Result<bool> {
        let first_entry = opening.first_entry.unwrap_or(self.record.next_entry);
        if let Some(id) = opening.queued {
            if self.queue.iter().all(|queued| queued.id != id) {
                return Ok(false);
            }
            self.take_queued(id)?;
        }
        self.wording = opening.wording;
        let mut update = Update::of(self);
        update.record.ending = None;
        update.record.failure = None;
        update.record.problem = None;
        update.record.is_unused_copy = false;
        update.record.turns += u32::from(!opening.is_continued);
        if update.record.settings.model.is_empty() {
            update.record.settings.model = opening.model.into();
        }
        self.commit(update)?;
        self.checkpoint = (opening.checkpoint.unwrap_or_else(CheckpointId::random), first_entry);
        Ok(true)
    }

    /// Gives the queued message that goes next.
    pub fn end_turn(&mut self, mut summary: TurnSummary) -> Option<Queued> {
        for task in self.running_tasks() {
            match task.kind {
                BackgroundKind::Shell => {
                    summary.running_jobs.push(task.job);
                    summary.running_commands.push(task.address());
                }
                BackgroundKind::Agent | BackgroundKind::Workflow | BackgroundKind::Preview => {
                    summary.running_tasks.push(task.address())
                }
                BackgroundKind::Phased => {}
            }
        }
        for entry in self.cards.iter().map(|open| open.card.entry).collect::<Vec<_>>() {
            self.close_card(entry);
        }
        let unsteered = self.unsteer_queue().and(self.set_goes_on(None));
        self.progress = None;
        self.activity.end();
        // All of its work is stored. If this can't be, the next change to the record stores it too.
        self.record.ending = Some(summary.ending);
        self.record.failure.clone_from(&summary.error);
        self.record.problem.clone_from(&summary.problem);
        if let Err(error) = self.commit(Update::of(self)).and(unsteered) {
            self.warn(format!("{error:#}"));
        }
        if summary.ending != Ending::Finished {
            self.wake_with = None;
        }
        let next = self.queue.first().filter(|_| summary.ending.lets_the_queue_go_on()).cloned();
        match summary.ending {
            Ending::Failed => tracing::warn!(conversation = %self.id, ending = ?summary.ending, "turn ended"),
            ending => tracing::info!(conversation = %self.id, ?ending, rounds = summary.rounds, "turn ended"),
        }
        self.last_turn = summary.clone();
        self.announce();
        self.emit(Event::TurnEnded(summary));
        next
    }

    /// `Some` if a task's result should start a turn now.
    pub fn starter_for_news(&self) -> Option<Starter> {
        self.wake_with.clone().filter(|_| self.activity.is_idle() && self.has_news())
    }

    /// After a restart, unless it had been stopped.
    pub fn resume_waking(&mut self, starter: &Starter) {
        if self.record.wakes_by_itself() && matches!(self.record.ending, None | Some(Ending::Finished)) {
            self.wake_with.get_or_insert(starter.clone());
        }
    }

    pub fn awaits_model(&self) -> bool {
        let is_spoken = |item: &&Item| !matches!(item, Item::ToolsAdded { .. } | Item::System { .. } | Item::Hook(_));
        let last = self.timeline.iter().map(|entry| &entry.item).rfind(is_spoken);
        matches!(last, Some(Item::User(_) | Item::ToolCall(_) | Item::Notice { .. }))
    }

    /// Only in memory, while a request is under way. Gives the one before.
    pub fn replace_last_request(&mut self, request: Option<LastRequest>) -> Option<LastRequest> {
        let before = std::mem::replace(&mut self.last_request, request);
        // Only now is the size of the context known.
        if before.is_none() {
            self.announce();
        }
        before
    }

    pub fn note_skill_place(&mut self, place: &SkillPlace) {
        if !self.skill_places.contains(place) {
            self.skill_places.push(place.clone());
        }
    }

    /// With its subagents' conversations.
    pub fn delete(&mut self) -> Result<()> {
        let id = self.id;
        ensure!(!self.activity.is_running(), Problem::TurnIsRunning { conversation: id });
        self.activity.require_idle("it can't be deleted")?;
        let is_at_work = |task: &&BackgroundTask| task.is_delegated() || task.server.is_some() || task.is_watched;
        let running: Vec<String> = self.running_tasks().filter(is_at_work).map(BackgroundTask::address).collect();
        ensure!(running.is_empty(), Problem::TasksAreRunning { conversation: id, tasks: running });
        self.store.delete(id)?;
        self.activity = Activity::Deleted;
        Ok(())
    }
}

impl Conversation {
    /// Ends what it is doing, the commands that it waits for and its cards, and pauses the queue. Its tasks go on.
    pub async fn stop(&self) -> Result<bool> {
        let was_busy = {
            let mut state = self.state();
            state.require_unpaused()?;
            state.wake_with = None;
            state.stops += u64::from(state.activity.is_busy());
            state.activity.stop()
        };
        self.wait_until(|state| !state.activity.is_stopping()).await;
        let mut state = self.state();
        if state.activity.is_idle() {
            state.set_goes_on(None)?;
        }
        // A restart may have left cards without a turn.
        let had_cards = state.activity.is_idle() && state.close_orphaned_cards(None)?;
        Ok(was_busy || had_cards)
    }

    pub async fn turn_ended(&self) -> TurnSummary {
        self.wait_until(|state| !state.activity.is_running()).await;
        self.state().last_turn.clone()
    }

    pub fn set_work_ended(&self, is_done: bool) {
        self.state().has_ended_its_work = is_done;
        self.changed.send_replace(());
    }

    /// The lock goes by what `config.toml` says of the model now.
    pub fn refresh_model(&self, context: &Context) {
        if let Some(last) = &mut self.state().last_request
            && let Ok(choice) = Choice::find(context, Some(&last.model_name))
        {
            last.model = choice.model;
        }
    }
}
