//! What happens in a conversation, numbered so that a client can resume.

use std::{collections::VecDeque, sync::Arc};

use anyhow::{Result, bail, ensure};
use mework_protocol::{
    events::{Event, Numbered, TurnSummary},
    ids::QueueId,
    problem::Problem,
};

use super::State;
use crate::Conversation;

/// A client that falls further behind gets a snapshot instead.
const KEPT_EVENTS: usize = 16 * 1024;
const KEPT_BYTES: usize = 32 * 1024 * 1024;

pub struct EventLog {
    /// The number before that of its first event.
    start: u64,
    last: u64,
    /// Each with its size.
    kept: VecDeque<(Event, usize)>,
    bytes: usize,
}

impl EventLog {
    /// Numbers start from the clock, so that one from before a restart is never taken for a current one.
    pub(super) fn new() -> Self {
        let start = jiff::Timestamp::now().as_microsecond().unsigned_abs();
        Self { start, last: start, kept: VecDeque::new(), bytes: 0 }
    }

    pub fn last(&self) -> u64 {
        self.last
    }

    pub fn push(&mut self, event: Event) {
        while self.kept.len() == KEPT_EVENTS || self.bytes > KEPT_BYTES {
            self.bytes -= self.kept.pop_front().map_or(0, |(_, size)| size);
        }
        // These are whole copies, and come at each keystroke or step. Entries are shared with the timeline.
        let size = match &event {
            Event::Composer { .. } | Event::Updated { .. } => serde_json::to_vec(&event).map_or(0, |json| json.len()),
            _ => 0,
        };
        self.kept.push_back((event, size));
        self.bytes += size;
        self.last += 1;
    }

    fn after(&self, number: u64) -> Option<&Event> {
        self.kept
            .get(self.kept.len().checked_sub(usize::try_from(self.last.checked_sub(number)?).ok()?)?)
            .map(|(event, _)| event)
    }
}

/// After a handoff it goes on with the successor.
#[derive(Clone)]
pub struct Subscription {
    conversation: Arc<Conversation>,
    after: u64,
}

impl Conversation {
    /// Without a number, or with one that is too old, the first event is a snapshot.
    pub fn subscribe(self: &Arc<Self>, after: Option<u64>) -> Subscription {
        Subscription { conversation: self.clone(), after: after.unwrap_or(0) }
    }

    /// From when it was loaded. `None` unless a turn has just arrived, is running, or has ended since.
    pub fn subscribe_from_the_start(self: &Arc<Self>) -> Option<Subscription> {
        let state = self.state();
        let has_ended_one = state.events.kept.iter().any(|(event, _)| matches!(event, Event::TurnEnded(_)));
        let is_about_to_go_on = state.goes_on().is_some() && state.record.has_an_open_turn();
        (state.activity.is_running() || has_ended_one || is_about_to_go_on)
            .then(|| self.subscribe(Some(state.events.start)))
    }

    pub fn subscribe_in(self: &Arc<Self>, state: &State) -> Subscription {
        self.subscribe(Some(state.events.last()))
    }
}

impl Subscription {
    /// Skips what happens before a queued message goes to the model. Fails if it is deleted, or the queue is paused.
    pub async fn skip_until_taken(&mut self, message: QueueId) -> Result<()> {
        loop {
            let before = self.clone();
            match self.next().await?.event {
                Event::Dequeued { message: taken } if taken == message => break *self = before,
                Event::Snapshot { .. } => bail!("the message is queued, but its turn can't be followed from here"),
                Event::Updated { overview } if overview.record.successor.is_none() => {
                    ensure!(overview.queue.iter().any(|queued| queued.id == message), "the queued message was deleted");
                }
                Event::TurnEnded(TurnSummary { ending, successor: None, .. }) if !ending.lets_the_queue_go_on() => {
                    bail!("the turn before it did not finish, so the message stays queued until another is sent")
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Safe to cancel. It fails after the last event before a pause.
    pub async fn next(&mut self) -> Result<Numbered> {
        self.conversation.wait_until(|state| state.events.last() != self.after || state.is_paused()).await;
        if self.conversation.state().events.last() == self.after {
            bail!(Problem::Moving { id: self.conversation.id.to_string() });
        }
        let kept = self.conversation.state().events.after(self.after).cloned();
        let (number, event) = kept.map(|event| (self.after + 1, event)).unwrap_or_else(|| {
            let view = self.conversation.view(None);
            (view.event, Event::Snapshot { conversation: Box::new(view) })
        });
        self.after = number;
        if matches!(&event, Event::TurnEnded(summary) if summary.successor.is_some()) {
            let successor = self.conversation.state().handed_off_to.clone();
            successor.into_iter().for_each(|successor| *self = successor);
        }
        Ok(Numbered { number, event })
    }
}
