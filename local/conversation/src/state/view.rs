//! A conversation as clients see it.

use jiff::Timestamp;
use mework_protocol::{
    settings::Row,
    view::{BackgroundView, Cache, ContextUse, Overview, QueuedMessage, View},
    words,
};

use super::State;
use crate::{Conversation, lock::Lock, rows};

const QUEUED_BYTES_SHOWN: usize = 4_000;
const ENDED_TASKS_SHOWN: usize = 20;

impl State {
    pub fn overview(&self) -> Overview {
        let settings = &self.record.settings;
        let rows = rows::rows(&*self.tools, settings, &self.record.workspaces);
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
            is_whole: queued.content.images.is_empty() && queued.content.text.len() <= QUEUED_BYTES_SHOWN,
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
            is_by_user: task.is_by_user,
            waiting: (task.steps.iter().filter_map(|step| step.conversation))
                .chain(task.subagent())
                .filter(|subagent| self.is_waiting(*subagent))
                .collect(),
            started_by: task.started_by(),
            url: task.server.as_ref().map(|server| server.url.clone()),
        });
        Overview {
            tasks: tasks.collect(),
            todos: self.todos().to_vec(),
            on: self.on.clone(),
            record: self.record.clone().into(),
            is_busy: self.is_busy(),
            is_interrupted: self.record.has_an_open_turn() && !self.is_busy() && !self.is_paused(),
            lock: lock.as_ref().map(|lock| names.marks(lock, &settings.panel, &rows)).unwrap_or_default(),
            cache: lock.as_ref().and_then(cache),
            context: ContextUse {
                tokens: self.context_tokens(),
                window: lock.and_then(|lock| lock.last.model.context_window),
                is_partial: self.last_request.is_none(),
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
