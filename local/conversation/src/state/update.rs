//! A change to a conversation's record and timeline, drawn up first and then committed whole.

use std::{ops::Range, sync::Arc};

use anyhow::Result;
use jiff::Timestamp;
use mework_protocol::{
    events::Event,
    ids::QueueId,
    timeline::{CallEntry, Entry, Item},
    written::Written,
};
use mework_store::{bill::Bill, record::Record};

use super::{State, activity::Activity};
use crate::{Conversation, lock::LastRequest, tasks::BackgroundTask, written};

pub struct Update {
    pub record: Record,
    /// `Some(None)` takes the lock away.
    pub last_request: Option<Option<LastRequest>>,
    /// A message that leaves the queue.
    pub dequeued: Option<QueueId>,
    /// For the reply that is appended.
    pub bill: Option<Bill>,
    /// It takes the place of the one with its number.
    pub task: Option<BackgroundTask>,
    spliced: Option<(Range<usize>, Vec<Arc<Entry>>)>,
    appended: Vec<Arc<Entry>>,
}

impl Update {
    pub fn of(state: &State) -> Self {
        Self {
            record: state.record.clone(),
            last_request: None,
            dequeued: None,
            bill: None,
            task: None,
            spliced: None,
            appended: Vec::new(),
        }
    }

    /// Items that are appended together form one reply. Returns their ids.
    pub fn append(&mut self, items: Vec<Item>) -> Range<u32> {
        let group = self.record.next_entry;
        self.record.next_entry += items.len() as u32;
        self.appended
            .extend((group..).zip(items).map(|(id, item)| Arc::new(Entry { id, group, by_hand: false, item })));
        group..self.record.next_entry
    }

    pub fn splice(&mut self, range: Range<usize>, entries: Vec<Arc<Entry>>) {
        self.spliced = Some((range, entries));
    }

    pub fn start_over_with(&mut self, state: &State, template: &[Written]) {
        let entries = written::timeline_of(&*state.tools, &mut self.record, template);
        self.splice(0..state.timeline.len(), entries);
        (self.record.told, self.last_request) = (None, Some(None));
    }
}

impl State {
    pub fn commit(&mut self, update: Update) -> Result<()> {
        anyhow::ensure!(!matches!(self.activity, Activity::Deleted), "the conversation has been deleted");
        self.require_unpaused()?;
        let Update { mut record, last_request, dequeued, bill, task, mut spliced, mut appended } = update;
        if spliced.is_some() || !appended.is_empty() {
            record.updated = Timestamp::now();
        }
        self.store.write(self.id, |batch| {
            batch.record(&record)?;
            bill.iter().try_for_each(|bill| batch.bill(bill))?;
            batch.put_all(&task)?;
            let end = self.timeline.len();
            appended = batch.splice(end..end, &appended)?;
            if let Some((range, entries)) = &mut spliced {
                *entries = batch.splice(range.clone(), entries)?;
            }
            self.queue
                .iter()
                .filter(|queued| Some(queued.id) == dequeued)
                .try_for_each(|queued| batch.remove(queued))?;
            match (&last_request, &self.last_request) {
                (Some(Some(last)), _) => batch.put(last),
                (Some(None), Some(last)) => batch.remove(last),
                _ => Ok(()),
            }
        })?;

        self.record = record;
        if let Some(task) = task {
            let number = task.number;
            *self.numbered_mut(number) = task;
        }
        self.queue.retain(|queued| Some(queued.id) != dequeued);
        if let Some(message) = dequeued.filter(|_| !appended.is_empty()) {
            self.emit(Event::Dequeued { message });
        }
        last_request.into_iter().for_each(|last| self.last_request = last);
        if let Some((range, inserted)) = spliced {
            self.timeline.splice(range.clone(), inserted.iter().cloned());
            self.emit(Event::Spliced { at: range.start, removed: range.len(), inserted });
            self.drop_cards_without_a_call();
        }
        for entry in appended {
            self.timeline.push(entry.clone());
            self.emit(Event::Entry { entry });
        }
        Ok(())
    }

    pub fn append(&mut self, items: Vec<Item>) -> Result<()> {
        let mut update = Update::of(self);
        update.append(items);
        self.commit(update)
    }

    /// Returns the entry as it now is.
    pub fn update_call(&mut self, id: u32, change: impl FnOnce(&mut CallEntry)) -> Result<Arc<Entry>> {
        self.require_unpaused()?;
        let at = self.position(id)?;
        let mut entry = self.timeline[at].clone();
        if let Item::ToolCall(call) = &mut Arc::make_mut(&mut entry).item {
            change(call);
        }
        let entry = self.store.write(self.id, |batch| {
            self.put_newly_seen(batch)?;
            Ok(batch.splice(at..at + 1, &[entry])?.remove(0))
        })?;
        self.mark_seen_stored();
        self.timeline[at] = entry.clone();
        self.changed.send_replace(());
        Ok(entry)
    }
}

impl Conversation {
    pub fn update_record(&self, change: impl FnOnce(&mut Record)) -> Result<()> {
        let mut state = self.state();
        let mut update = Update::of(&state);
        change(&mut update.record);
        state.commit(update)?;
        state.announce();
        Ok(())
    }
}
