//! A turn: ask the model, run its calls, and repeat until it has no more.

mod approval;
mod batch;
mod call;
mod files;
mod recovery;
mod reply;
mod setup;
mod shell;
mod tasks;

use std::{
    panic::AssertUnwindSafe,
    sync::{Arc, Mutex},
};

use anyhow::{Result, anyhow, ensure};
use futures_util::FutureExt;
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

pub use self::setup::Setup;
use crate::{
    Context, Conversation, Ending, Engine, Event, Item, Subscription, TurnSummary, WrongCall,
    conversation::{State, tasks::Task},
    prompts, words,
};

/// Far beyond any model's context.
const MAX_MESSAGE_BYTES: usize = 8 * 1024 * 1024;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct TurnOptions {
    pub max_rounds: Option<u32>,
    /// In US dollars. It is checked before each request, so the last one may go over.
    pub budget: Option<f64>,
    /// Nobody will answer cards, so a call that needs one is denied.
    pub unattended: bool,
}

struct Turn {
    engine: Arc<Engine>,
    conversation: Arc<Conversation>,
    setup: Arc<Setup>,
    stop: CancellationToken,
    summary: Mutex<TurnSummary>,
    /// One card at a time: the answer to one may settle the next.
    asking: tokio::sync::Mutex<()>,
}

impl Engine {
    /// Stores the message and starts a turn, which goes on whatever becomes of the caller. Without a message, the
    /// conversation goes on from where it stands.
    pub async fn send(
        self: &Arc<Self>,
        context: &Context,
        id: &str,
        message: Option<String>,
        options: TurnOptions,
    ) -> Result<Subscription> {
        let conversation = self.conversation(id)?;
        if let Some(text) = &message {
            ensure!(!text.trim().is_empty(), WrongCall("the message is empty".into()));
            ensure!(text.len() <= MAX_MESSAGE_BYTES, WrongCall("the message is over the limit of 8 MiB".into()));
        }
        let setup = Arc::new(Setup::new(self, context, &conversation, options).await?);

        let mut state = conversation.state();
        let subscription = conversation.subscribe_in(&state);
        ensure!(
            state.turn.is_none(),
            "a turn is already running in {id}; join it with `mework chat -c {id}`, or end it with `mework conversation stop {id}`"
        );
        let awaits_model = matches!(
            state.timeline.last().map(|entry| &entry.item),
            Some(Item::User(_) | Item::ToolCall(_) | Item::Notice { .. })
        );
        if let Some(text) = message.or((!awaits_model).then(|| prompts::CONTINUE.into())) {
            let text = setup.endpoint.without_key(&text);
            conversation.append_in(&mut state, vec![Item::User(text.as_str().into())], |record| {
                if record.title.is_empty() {
                    record.title = words::headline(&text, 70);
                }
            })?;
        }
        self.start_turn(&conversation, &mut state, setup);
        Ok(subscription)
    }

    fn start_turn(self: &Arc<Self>, conversation: &Arc<Conversation>, state: &mut State, setup: Arc<Setup>) {
        let stop = state.turn.insert(CancellationToken::new()).clone();
        state.wake_with = Some(setup.clone());
        conversation.emit_in(state, Event::TurnStarted);
        let summary = Mutex::new(TurnSummary { usd: setup.model.price.map(|_| 0.0), ..TurnSummary::default() });
        let turn = Turn {
            engine: self.clone(),
            conversation: conversation.clone(),
            setup,
            stop,
            summary,
            asking: Default::default(),
        };
        self.work.spawn(async move {
            // A bug must end the turn, not leave the conversation busy for ever.
            let ending = AssertUnwindSafe(turn.run()).catch_unwind().await;
            turn.end(
                ending.unwrap_or_else(|_| {
                    Err(anyhow!("Mework failed unexpectedly; see data/controller.log in its home"))
                }),
            );
        });
    }

    /// A task's result starts a turn, unless one is running or the conversation was stopped.
    fn wake(self: &Arc<Self>, conversation: &Arc<Conversation>, state: &mut State) {
        if state.turn.is_none()
            && state.tasks.iter().any(Task::awaits_collection)
            && let Some(setup) = state.wake_with.clone()
        {
            self.start_turn(conversation, state, setup);
        }
    }
}

impl Turn {
    async fn run(&self) -> Result<Ending> {
        self.conversation.update_record(|record| record.ending = None)?;
        self.catch_up().await?;
        loop {
            if let Some(ending) = self.reason_to_end() {
                return Ok(ending);
            }
            self.deliver_notices()?;
            let calls = self.ask_model().await?;
            if calls.is_empty()
                && !self.stop.is_cancelled()
                && !self.conversation.state().tasks.iter().any(Task::awaits_collection)
            {
                return Ok(Ending::Finished);
            }
            self.run_calls(calls).await?;
        }
    }

    fn reason_to_end(&self) -> Option<Ending> {
        let (options, summary) = (&self.setup.options, self.summary.lock().unwrap());
        if self.stop.is_cancelled() {
            Some(Ending::Stopped)
        } else if options.max_rounds.is_some_and(|most| summary.rounds >= most) {
            Some(Ending::MaxRounds)
        } else {
            options.budget.zip(summary.usd).is_some_and(|(budget, spent)| spent >= budget).then_some(Ending::Budget)
        }
    }

    fn deliver_notices(&self) -> Result<()> {
        let (conversation, mut state) = (&self.conversation, self.conversation.state());
        let changes = conversation.take_file_changes(&mut state)?;
        let finished: Vec<Task> = state.tasks.iter().filter(|task| task.awaits_collection()).cloned().collect();
        let notices = (!changes.is_empty())
            .then(|| prompts::files_changed(&changes))
            .into_iter()
            .chain(finished.iter().map(Task::notification));
        let notices: Vec<Item> = notices.map(|text| Item::Notice { text }).collect();
        if !notices.is_empty() {
            conversation.append_in(&mut state, notices, |_| {})?;
        }
        finished
            .iter()
            .try_for_each(|task| conversation.update_task(&mut state, task.number, |task| task.collected = true))
    }

    fn end(&self, ending: Result<Ending>) {
        let mut summary = self.summary.lock().unwrap_or_else(|poisoned| poisoned.into_inner()).clone();
        (summary.ending, summary.error) = match ending {
            Ok(ending) => (ending, None),
            Err(error) => (Ending::Failed, Some(format!("{error:#}"))),
        };
        let mut state = self.conversation.state();
        summary.running_jobs = state.running_tasks().map(|task| task.job).collect();
        state.turn = None;
        // If this can't be stored, the turn has failed for the same reason, and says so.
        let _ = self.conversation.append_in(&mut state, Vec::new(), |record| record.ending = Some(summary.ending));
        if summary.ending != Ending::Finished {
            state.wake_with = None;
        }
        self.conversation.emit_in(&mut state, Event::TurnEnded(summary));
        self.engine.wake(&self.conversation, &mut state);
    }
}
