//! Compaction. Nothing is summarised behind the model's back: it is asked to write notes, and to hand them to a fresh
//! conversation.

use std::sync::{Arc, atomic::Ordering::Relaxed};

use anyhow::Result;

use super::{
    Turn,
    call::{Halt, Running},
    life::Start,
};
use crate::{
    CallResult, Conversation, ConversationId, Engine, Entry, Item, Record, Topic, TurnChanges,
    conversation::{
        State, notes, size, split_opening,
        tasks::{Task, TaskResult},
    },
    delegation::journal::{Run, Step},
    prompts::{self, Wording},
    undo::PastUndo,
};

/// With less than this, a model could write no useful notes.
const FEWEST_TOKENS: u64 = 200;

/// How a turn stands with its model's context.
#[derive(Default)]
pub struct Pressure {
    /// After an overflow: the tokens to which the history is cut.
    pub room: Option<u64>,
}

pub fn request(wording: &Wording) -> Item {
    Item::notice_on(Topic::HandOff, wording.say(prompts::HANDOFF_DUE, &[]))
}

impl Turn {
    /// Asked at most once in a turn.
    pub(super) fn handoff_request(&self, state: &State, pressure: &Pressure) -> Option<Item> {
        let percent = u64::from(self.setup.settings.panel.compaction);
        let threshold =
            self.setup.model.context_window.filter(|_| percent > 0).map(|window| window.saturating_mul(percent) / 100);
        // If a successor began past the threshold, so would the next one.
        let can_help = |threshold| state.record.handoffs == 0 || state.record.fewest_tokens < Some(threshold);
        let is_full = threshold.is_some_and(|threshold| {
            state.record.fewest_tokens.is_some() && state.context_tokens() >= threshold && can_help(threshold)
        });
        let own = state.timeline.iter().rev().take_while(|entry| entry.id >= self.first_entry);
        let was_asked = own.filter_map(|entry| entry.item.topic()).any(|topic| topic == Topic::HandOff);
        ((is_full || pressure.room.is_some()) && !was_asked).then(|| request(&self.setup.loadout.wording))
    }

    /// Halves what is sent. False if there is nothing left to cut.
    pub(super) fn make_room(&self, pressure: &mut Pressure) -> bool {
        let whole = size::tokens_of(split_opening(&self.conversation.state().timeline).1);
        if pressure.room.is_some_and(|room| room <= FEWEST_TOKENS) {
            return false;
        }
        if pressure.room.is_none() {
            self.conversation.warn(
                "the conversation no longer fits the model, so it is shown a shortened history and asked to hand off",
            );
        }
        let window = self.setup.model.context_window.unwrap_or(u64::MAX);
        pressure.room = Some((pressure.room.unwrap_or(whole.min(window)) / 2).max(FEWEST_TOKENS));
        true
    }
}

impl Running<'_> {
    pub fn hand_off(&self) -> Result<CallResult, Halt> {
        if self.turn.conversation.state().notes.is_empty() {
            return Err(Halt::told("Refused: there are no notes to hand over. Write them with create_handoff_note."));
        }
        if let Some(delegates) = self.turn.conversation.state().delegates() {
            return Err(Halt::told(format!(
                "Refused: these report to this conversation: {delegates}. Wait with task_wait, or end them with task_stop."
            )));
        }
        self.turn.hands_off.store(true, Relaxed);
        Ok(CallResult::ok("A fresh conversation takes over."))
    }
}

impl Engine {
    /// The successor gets the settings, the system prompt and the notes, and takes over the queue and the tasks.
    pub(super) fn hand_off(
        self: &Arc<Self>,
        conversation: &Conversation,
        state: &mut State,
        start: Start,
    ) -> Result<ConversationId> {
        let old = &state.record;
        let title = old.title.strip_suffix(&format!("-handover-{}", old.handoffs)).unwrap_or(&old.title);
        let handoffs = old.handoffs + 1;
        let sibling = old.sibling(format!("{title}-handover-{handoffs}"));
        let record = Record {
            handoffs,
            duty: old.duty.clone(),
            parent: old.parent.clone(),
            turns: old.turns,
            next_entry: old.next_entry + 1,
            ..sibling
        };

        let opening = split_opening(&state.timeline).0.iter().cloned();
        let text = state.wording.say(prompts::HANDOFF_START, &[("notes", &notes::index(&state.notes))]);
        let first = Entry {
            id: old.next_entry,
            group: old.next_entry,
            by_hand: true,
            item: Item::User(if text.trim().is_empty() { mework_models::FILLER.into() } else { text.into() }),
        };
        let changes: Vec<_> = state.changes.iter().map(|turn| TurnChanges { first_entry: 0, ..turn.clone() }).collect();
        let (runs, steps) = (self.store.parts::<Run>(old.id)?, self.store.parts::<Step>(old.id)?);
        let undos = self.store.parts::<PastUndo>(old.id)?;
        let succeeded = Record { successor: Some(record.id), ..old.clone() };
        let moved = TaskResult { status: "handed over".into(), text: format!("It now belongs to {}.", record.title) };
        let close = |task: &Task| Task { result: Some(moved.clone()), collected: true, ..task.clone() };
        let closed: Vec<_> = state.tasks.iter().filter(|task| !task.collected).map(close).collect();
        // In one write, or a crash could leave a queued message in both conversations.
        self.store.write(record.id, |batch| {
            batch.conversation(&record, &opening.chain([Arc::new(first)]).collect::<Vec<_>>())?;
            batch.copy_rules(old.id)?;
            batch.put_all(&state.notes)?;
            batch.put_all(&state.plan)?;
            batch.put_all(&state.tasks)?;
            batch.put_all(&runs)?;
            batch.put_all(&steps)?;
            batch.put_all(&state.queue)?;
            batch.put_all(&changes)?;
            batch.put_all(&undos)?;

            batch.turn_to(old.id);
            batch.record(&succeeded)?;
            batch.put_all(&closed)?;
            state.queue.iter().try_for_each(|queued| batch.remove(queued))
        })?;
        state.record = succeeded;
        for task in closed {
            let number = task.number;
            *state.numbered_mut(number) = task;
        }
        let queue = std::mem::take(&mut state.queue);
        conversation.announce(state);

        let successor = self.conversation_by_id(record.id)?;
        let mut successor_state = successor.state();
        successor_state.queue = queue;
        state.handed_off_to = Some(successor.subscribe_in(&successor_state));
        successor.announce(&mut successor_state);
        self.start_turn(&successor, &mut successor_state, start);
        Ok(record.id)
    }
}
