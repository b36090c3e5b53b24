//! Compaction. Nothing is summarised behind the model's back: it is asked to write notes, and to hand them to a fresh
//! conversation. Only if it ignores that does Mework write them.

use std::{
    collections::HashSet,
    sync::{Arc, atomic::Ordering::Relaxed},
};

use anyhow::Result;
use mework_conversation::{
    prompts::{self, Wording},
    size,
    state::State,
};
use mework_protocol::timeline::{Entry, Item, Topic, split_opening};

use super::Turn;

/// With less than this, a model could write no useful notes.
const FEWEST_TOKENS: u64 = 200;

/// How many rounds of other work a model may do once it is asked to hand off, and how many once its context is full.
const ROUNDS_OF_GRACE: usize = 6;
const ROUNDS_WHEN_FULL: usize = 2;
/// With those that it spends on its notes.
const MOST_ROUNDS: usize = 20;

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
    /// The turn ends after this round, and goes on in a fresh conversation.
    pub fn begin_handoff(&self) {
        self.hands_off.store(true, Relaxed);
    }

    pub fn is_handing_off(&self) -> bool {
        self.hands_off.load(Relaxed)
    }

    /// Asked at most once in a turn.
    pub(super) fn handoff_request(&self, state: &State, pressure: &Pressure) -> Option<Item> {
        let percent = u64::from(self.setup.settings.panel.compaction);
        let threshold =
            self.setup.model.context_window.filter(|_| percent > 0).map(|window| window.saturating_mul(percent) / 100);
        // If a successor began past the threshold, so would the next one.
        let can_help = |threshold| state.record().handoffs == 0 || state.record().fewest_tokens < Some(threshold);
        let is_full = threshold.is_some_and(|threshold| {
            state.record().fewest_tokens.is_some() && state.context_tokens() >= threshold && can_help(threshold)
        });
        let own = state.timeline().iter().rev().take_while(|entry| entry.id >= self.first_entry);
        let was_asked = own.filter_map(|entry| entry.item.topic()).any(|topic| topic == Topic::HandOff);
        ((is_full || pressure.room.is_some()) && !was_asked).then(|| request(&self.setup.selected.wording))
    }

    pub(super) fn force_an_ignored_handoff(&self, pressure: &Pressure) -> Result<()> {
        {
            let state = self.conversation.state();
            // Subagents report to this conversation, so it goes on with a shortened history until they have.
            if !self.has_ignored_handoff(&state, pressure) || state.delegates().is_some() {
                return Ok(());
            }
        }
        self.conversation.write_note_for_the_model()?;
        self.conversation.warn(
            "the model did not hand off when it was asked to, so a fresh conversation takes over with notes that Mework wrote",
        );
        self.begin_handoff();
        Ok(())
    }

    fn has_ignored_handoff(&self, state: &State, pressure: &Pressure) -> bool {
        let timeline = state.timeline();
        let Some(asked) = timeline.iter().rposition(|entry| entry.item.topic() == Some(Topic::HandOff)) else {
            return false;
        };
        let window = self.setup.model.context_window.unwrap_or(u64::MAX);
        // A successor that began with a full context would be no better off.
        let can_help = state.record().fewest_tokens < Some(window) || state.record().handoffs == 0;
        let is_full = can_help && (state.context_tokens() >= window || pressure.room.is_some());
        if timeline[asked].id < self.first_entry {
            return is_full && pressure.room.is_none() && self.setup.settings.panel.compaction > 0;
        }
        let since = &timeline[asked..];
        let other_work = rounds_with(since, |tool| !tool.contains("handoff"));
        other_work >= if is_full { ROUNDS_WHEN_FULL } else { ROUNDS_OF_GRACE }
            || rounds_with(since, |_| true) >= MOST_ROUNDS
    }

    /// Halves what is sent. False if there is nothing left to cut.
    pub(super) fn make_room(&self, pressure: &mut Pressure) -> bool {
        let whole = size::tokens_of(split_opening(self.conversation.state().timeline()).1);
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

/// How many replies call such a tool.
fn rounds_with(entries: &[Arc<Entry>], is_such: impl Fn(&str) -> bool) -> usize {
    let calling =
        entries.iter().filter(|entry| matches!(&entry.item, Item::ToolCall(call) if is_such(&call.call.name)));
    calling.map(|entry| entry.group).collect::<HashSet<_>>().len()
}
