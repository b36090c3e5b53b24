//! What happens in a conversation, numbered so that a client can resume.

use std::{collections::VecDeque, sync::Arc};

use anyhow::{Result, bail, ensure};
use mework_hosts::Notice;
use mework_models::{Content, Usage};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::{Conversation, State};
use crate::{Card, CardId, ConversationId, Entry, Overview, QueueId, View};

/// A client that falls further behind gets a snapshot instead.
const KEPT_EVENTS: usize = 16 * 1024;
const KEPT_BYTES: usize = 32 * 1024 * 1024;

#[derive(Clone, Debug, Serialize, Deserialize, TS)]
#[serde(tag = "type", rename_all = "snake_case")]
#[ts(rename = "TurnEvent")]
pub enum Event {
    /// Replaces all that the client knew.
    Snapshot {
        conversation: Box<View>,
    },
    /// The settings, the lock, the queue or the totals have changed.
    Updated {
        overview: Arc<Overview>,
    },
    /// The timeline was edited: `removed` entries from position `at` gave way to `inserted`.
    Spliced {
        at: usize,
        removed: usize,
        inserted: Vec<Arc<Entry>>,
    },
    Composer {
        content: Content,
    },
    TurnStarted,
    /// A queued message is the next entry.
    Dequeued {
        message: QueueId,
    },
    Text {
        delta: String,
    },
    Reasoning {
        delta: String,
    },
    /// The deltas since the last entry are void, and the request will be sent again.
    Retry {
        cause: String,
        seconds: f64,
    },
    /// A new entry. For text and reasoning it repeats what the deltas said.
    Entry {
        entry: Arc<Entry>,
    },
    CallStarted {
        id: u32,
        tool: String,
        machine: Option<String>,
        summary: String,
    },
    CallEnded {
        entry: Arc<Entry>,
    },
    Card {
        card: Card,
    },
    CardClosed {
        card: CardId,
    },
    /// A hook that has a status message is running.
    HookStarted {
        name: String,
        status: String,
    },
    Link(Notice),
    Warning {
        text: String,
    },
    TurnEnded(TurnSummary),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, TS)]
pub struct TurnSummary {
    pub ending: Ending,
    /// The last thing that the model said.
    pub text: String,
    pub usage: Usage,
    /// `None` if the model's price is unknown.
    pub usd: Option<f64>,
    pub denied: Vec<Denial>,
    pub rounds: u32,
    /// The ids of background commands that are still running.
    pub running_jobs: Vec<mework_shared::RequestId>,
    /// The addresses of the subagents, workflows and dev servers that are.
    #[serde(default)]
    pub running_tasks: Vec<String>,
    /// How many files it changed.
    pub changed_files: usize,
    /// After a handoff, the conversation in which it goes on.
    pub successor: Option<ConversationId>,
    pub error: Option<String>,
}

impl TurnSummary {
    pub(crate) fn count(&mut self, spent: crate::Spent) {
        spent.add_to(&mut self.usage, &mut self.usd);
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    #[default]
    Finished,
    Stopped,
    MaxRounds,
    Budget,
    Failed,
    HandedOff,
    /// It ended its phase of a task.
    Transitioned,
}

impl Ending {
    pub fn lets_the_queue_go_on(self) -> bool {
        matches!(self, Self::Finished | Self::MaxRounds | Self::Budget)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, TS)]
pub struct Denial {
    pub tool: String,
    pub machine: Option<String>,
    pub summary: String,
    /// `user`, `rule`, `hook`, `unattended`, or where no flag would have helped, `unconfirmed` or `unanswered`.
    pub by: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, TS)]
pub struct Numbered {
    pub number: u64,
    #[serde(flatten)]
    pub event: Event,
}

pub struct EventLog {
    last: u64,
    /// Each with its size.
    kept: VecDeque<(Event, usize)>,
    bytes: usize,
}

impl EventLog {
    /// Numbers start from the clock, so that one from before a restart is never taken for a current one.
    pub fn new() -> Self {
        Self { last: jiff::Timestamp::now().as_microsecond().unsigned_abs(), kept: VecDeque::new(), bytes: 0 }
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

    pub(crate) fn subscribe_in(self: &Arc<Self>, state: &State) -> Subscription {
        self.subscribe(Some(state.events.last()))
    }
}

impl Subscription {
    /// Skips what happens before a queued message goes to the model. Fails if it is deleted, or the queue is paused.
    pub async fn skip_until_taken(&mut self, message: QueueId) -> Result<()> {
        loop {
            let before = self.clone();
            match self.next().await.event {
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

    /// Safe to cancel.
    pub async fn next(&mut self) -> Numbered {
        self.conversation.wait_until(|state| state.events.last() != self.after).await;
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
        Numbered { number, event }
    }
}
