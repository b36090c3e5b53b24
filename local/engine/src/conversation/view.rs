//! A conversation as clients see it.

use std::{collections::BTreeMap, sync::Arc};

use jiff::Timestamp;
use mework_models::Content;
use mework_shared::RequestId;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::{Conversation, State, queue::QueueId, tasks::BackgroundKind};
use crate::{
    Card, ConversationId, Entry, Key, Mark, Record, Row, Spent, StepView,
    settings::{lock::Lock, rows},
    words,
};

const QUEUED_BYTES_SHOWN: usize = 4_000;
const ENDED_TASKS_SHOWN: usize = 20;

/// Everything that is small. Clients get all of it again whenever any of it changes.
#[derive(Clone, Debug, Serialize, Deserialize, TS)]
pub struct Overview {
    #[serde(flatten)]
    pub record: Record,
    /// A message would have to wait: a turn is starting, running or at a card of its own, or an undo is under way.
    #[serde(default)]
    pub is_busy: bool,
    pub rows: Vec<Row>,
    /// The marked rows.
    pub lock: BTreeMap<Key, Mark>,
    /// `None` while nothing is cached for this model.
    pub cache: Option<Cache>,
    pub context: ContextUse,
    pub queue: Vec<QueuedMessage>,
    /// The latest background tasks.
    pub tasks: Vec<BackgroundView>,
}

#[derive(Clone, Debug, Serialize, Deserialize, TS)]
pub struct BackgroundView {
    pub number: u32,
    pub kind: BackgroundKind,
    pub job: RequestId,
    /// Its position among the conversation's.
    pub workspace: usize,
    pub machine: String,
    pub command: String,
    /// `running`, `completed`, `failed`, `stopped`, `lost` or `handed over`, or a phased task's state.
    pub status: String,
    /// What the model calls it.
    pub address: String,
    /// The last line that a subagent or a workflow reported, or why it failed.
    pub progress: Option<String>,
    /// By its subagents.
    pub spent: Option<Spent>,
    /// A subagent's transcript.
    pub conversation: Option<ConversationId>,
    /// A workflow's latest.
    pub steps: Vec<StepView>,
    /// A dev server's, as its machine sees it.
    pub url: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, TS)]
#[ts(rename = "CacheState")]
pub struct Cache {
    /// Orange marks end then.
    #[ts(type = "string")]
    pub warm_until: Timestamp,
    /// The changes that will invalidate it, unless they are changed back.
    pub invalidated_by: Vec<Key>,
    /// What that would cost.
    pub usd: Option<f64>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, TS)]
pub struct ContextUse {
    /// As the provider last counted them, and an estimate for what came since.
    pub tokens: u64,
    pub window: Option<u64>,
}

#[derive(Clone, Debug, Serialize, Deserialize, TS)]
pub struct QueuedMessage {
    pub id: QueueId,
    pub text: String,
    pub is_steered: bool,
}

/// A conversation as it stood after event number `event`. While it is not `running`, its queue is paused.
#[derive(Clone, Debug, Serialize, Deserialize, TS)]
pub struct View {
    pub timeline: Vec<Arc<Entry>>,
    /// How many earlier entries are left out of `timeline`.
    pub skipped: usize,
    pub running: bool,
    /// The reply that is arriving.
    pub partial_text: String,
    pub cards: Vec<Card>,
    pub composer: Content,
    pub plan: Option<String>,
    pub event: u64,
    #[serde(flatten)]
    pub overview: Overview,
}

impl State {
    pub fn overview(&self) -> Overview {
        let settings = &self.record.settings;
        let rows = rows::rows(settings, &self.record.workspaces);
        let sent = self.last_request.as_ref().map_or(&settings.panel, |last| &last.panel);
        let names = rows::Names::of(&[sent, &settings.panel], &self.head.choices);
        let lock = Lock::of(self.last_request.as_ref(), &settings.model, Timestamp::now());
        let cache = |lock: &Lock| {
            let (warm_until, usd) = (lock.warm_until?, lock.cost_of_a_miss());
            Some(Cache { warm_until, invalidated_by: names.all_shown(&lock.breaches(&settings.panel)), usd })
        };
        let queue = self.queue.iter().map(|queued| QueuedMessage {
            id: queued.id,
            text: words::shorten(&queued.content.text, QUEUED_BYTES_SHOWN),
            is_steered: queued.is_steered,
        });
        let first_recent = self.tasks.len().saturating_sub(ENDED_TASKS_SHOWN);
        let (older, recent) = self.tasks.split_at(first_recent);
        let tasks = older.iter().filter(|task| task.result.is_none()).chain(recent).map(|task| BackgroundView {
            number: task.number,
            kind: task.kind,
            job: task.job,
            workspace: task.workspace,
            machine: task.machine.clone(),
            command: words::headline(&task.command, 300),
            status: task.status().into(),
            address: task.address(),
            progress: match &task.result {
                Some(result) if task.is_delegated() && result.status == "failed" => {
                    Some(words::headline(&result.text, 300))
                }
                _ => task.progress.last().cloned(),
            },
            spent: task.spent,
            conversation: task.subagent(),
            steps: task.steps.clone(),
            url: task.server.as_ref().map(|server| server.url.clone()),
        });
        Overview {
            tasks: tasks.collect(),
            record: self.record.clone(),
            is_busy: self.is_busy(),
            lock: lock.as_ref().map(|lock| names.marks(lock, &settings.panel, &rows)).unwrap_or_default(),
            cache: lock.as_ref().and_then(cache),
            context: ContextUse {
                tokens: self.context_tokens(),
                window: lock.and_then(|lock| lock.last.model.context_window),
            },
            queue: queue.collect(),
            rows: rows.into_iter().map(|row| Row { key: names.shown(&row.key), ..row }).collect(),
        }
    }
}

impl Conversation {
    /// With the last `tail` entries, or all.
    pub fn view(&self, tail: Option<usize>) -> View {
        let state = self.state();
        let skipped = tail.map_or(0, |tail| state.timeline.len().saturating_sub(tail));
        View {
            timeline: state.timeline[skipped..].to_vec(),
            skipped,
            running: state.activity.is_running(),
            partial_text: state.partial_text.clone(),
            cards: state.waiting_cards().cloned().collect(),
            composer: state.composer.0.clone(),
            plan: state.plan.as_ref().map(|plan| plan.0.clone()),
            event: state.events.last(),
            overview: state.overview(),
        }
    }
}
