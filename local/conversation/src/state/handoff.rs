//! A conversation gives its work to a fresh one.

use std::sync::Arc;

use anyhow::Result;
use mework_models::FILLER;
use mework_protocol::{
    ids::ConversationId,
    timeline::{Entry, Item, split_opening},
    undo::TurnChanges,
};
use mework_store::{record::Record, rows::ChangesRow};

use super::{State, notes};
use crate::{
    Conversation, prompts,
    tasks::{BackgroundResult, BackgroundTask},
};

impl State {
    /// Stores the successor, which gets the settings, the system prompt and the notes, and takes over the queue and
    /// the tasks. It also gets copies of the parts of these `kinds`, which only the store has.
    pub fn hand_off(&mut self, kinds: &[&str]) -> Result<ConversationId> {
        let record = self.successors_record();
        let timeline = self.successors_timeline();
        let changes: Vec<_> =
            self.changes.iter().map(|turn| ChangesRow::from(&TurnChanges { first_entry: 0, ..turn.clone() })).collect();
        let succeeded = Record { successor: Some(record.id), ..self.record.clone() };
        let moved =
            BackgroundResult::new(mework_protocol::view::HANDED_OVER, format!("It now belongs to {}.", record.title));
        let close =
            |task: &BackgroundTask| BackgroundTask { result: Some(moved.clone()), collected: true, ..task.clone() };
        let closed: Vec<_> = self.tasks.iter().filter(|task| !task.collected).map(close).collect();

        // In one write, or a crash could leave a queued message in both conversations.
        self.store.write(record.id, |batch| {
            batch.conversation(&record, &timeline)?;
            batch.copy_rules(self.id)?;
            batch.put_all(&self.notes)?;
            batch.put_all(&self.plan)?;
            batch.put_all(&self.todos)?;
            batch.put_all(&self.variables)?;
            batch.put_all(&self.tasks)?;
            batch.put_all(&self.queue)?;
            batch.put_all(&changes)?;
            for kind in kinds {
                batch.copy_parts(self.id, kind)?;
            }
            batch.turn_to(self.id);
            batch.record(&succeeded)?;
            batch.put_all(&closed)?;
            self.queue.iter().try_for_each(|queued| batch.remove(queued))
        })?;
        self.record = succeeded;
        for task in closed {
            let number = task.number;
            *self.numbered_mut(number) = task;
        }
        Ok(record.id)
    }

    /// Passes on what is not stored: who sent each queued message, and those who follow the turn.
    pub fn pass_on_to(&mut self, successor: &Arc<Conversation>) {
        let mut theirs = successor.state();
        theirs.queue = std::mem::take(&mut self.queue);
        self.announce();
        self.handed_off_to = Some(successor.subscribe_in(&theirs));
        theirs.announce();
    }

    fn successors_record(&self) -> Record {
        let old = &self.record;
        let title = old.title.strip_suffix(&format!("-handover-{}", old.handoffs)).unwrap_or(&old.title);
        let handoffs = old.handoffs + 1;
        Record {
            handoffs,
            phase_work: old.phase_work.clone(),
            parent: old.parent.clone(),
            turns: old.turns,
            next_entry: old.next_entry + 1,
            ..old.sibling(format!("{title}-handover-{handoffs}"))
        }
    }

    fn successors_timeline(&self) -> Vec<Arc<Entry>> {
        let mut text = self.wording.say(prompts::HANDOFF_START, &[("notes", &notes::index(&self.notes))]);
        if !self.todos().is_empty() {
            text += &format!("\n\n{}", self.wording.say(prompts::HANDOFF_TODOS, &[("todos", &self.todo_lines())]));
        }
        let item = Item::User(if text.trim().is_empty() { FILLER.into() } else { text.into() });
        let id = self.record.next_entry;
        let mut timeline = split_opening(&self.timeline).0.to_vec();
        timeline.push(Arc::new(Entry { id, group: id, by_hand: true, item }));
        timeline
    }
}
