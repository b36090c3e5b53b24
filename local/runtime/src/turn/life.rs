//! How a turn starts, how it ends, and what starts the next.

use std::{
    panic::AssertUnwindSafe,
    sync::{Arc, Mutex},
    time::Instant,
};

use crate::problem::problem_of;
use anyhow::{Result, anyhow};
use futures_util::FutureExt;
use mework_conversation::{
    Conversation,
    starter::Starter,
    state::{
        State,
        pause::{GoesOn, Unfinished},
        turns::Opening,
    },
};
use mework_protocol::{
    conversation::Ending,
    events::TurnSummary,
    ids::{ConversationId, QueueId},
};
use mework_store::part::Part;
use tokio_util::sync::CancellationToken;

use super::{Turn, away, hooks::runner::Runner, setup::Setup};
use crate::{
    Runtime,
    journal::{Run, Step},
    past_undo::PastUndo,
};

pub struct Start {
    pub starter: Starter,
    /// Made already by a client that waited to hear of a fault.
    pub setup: Option<Setup>,
    /// It leaves the queue only once the turn is set up, so a fault loses nothing.
    pub queued: Option<QueueId>,
    /// Entries from this id on are the turn's. By default, those that come next.
    pub first_entry: Option<u32>,
    /// After a handoff, the totals and limits go on.
    pub so_far: TurnSummary,
}

impl From<Starter> for Start {
    fn from(starter: Starter) -> Self {
        Self { starter, setup: None, queued: None, first_entry: None, so_far: TurnSummary::default() }
    }
}

/// The conversation is idle, or the caller has claimed it.
pub fn start_turn(runtime: &Arc<Runtime>, conversation: &Arc<Conversation>, state: &mut State, start: Start) {
    if state.is_paused() {
        return;
    }
    let stop = state.start_turn(&start.starter);
    // Whoever moved it has left by now.
    let is_unwatched = state.goes_on().is_some();
    let began = Instant::now();
    let work = runtime.work.clone();
    let runtime = runtime.clone();
    let own = conversation.clone();
    work.spawn(conversation.until_paused(async move {
        let (starter, so_far) = (start.starter.clone(), start.so_far.clone());
        let (summary, ending) = match stop.run_until_cancelled(set_up(&runtime, &own, &stop, start)).await {
            None => (so_far, Ok(Ending::Stopped)),
            Some(Err(error)) => (so_far, Err(error)),
            Some(Ok(None)) => (so_far, Ok(Ending::Finished)),
            Some(Ok(Some(turn))) => turn.live().await,
        };
        let was_long = is_unwatched || began.elapsed() >= starter.context.config.notify.delay();
        end_turn(&runtime, &own, starter, summary, ending, was_long);
    }));
}

/// `None` if its message was deleted from the queue meanwhile.
async fn set_up(
    runtime: &Arc<Runtime>,
    conversation: &Arc<Conversation>,
    stop: &CancellationToken,
    start: Start,
) -> Result<Option<Turn>> {
    let setup = match start.setup {
        Some(setup) => setup,
        None => Setup::new(runtime, start.starter.refreshed()?, conversation).await?,
    };
    let parent = conversation.record().parent;
    let authority = match &parent {
        Some(parent) => runtime.conversations.by_id(parent.conversation)?,
        None => conversation.clone(),
    };
    let mut state = conversation.state();
    // A new message begins a new turn.
    let is_taken_up = start.queued.is_none() && start.first_entry.is_none();
    let paused = state.goes_on().and_then(GoesOn::paused_turn).filter(|_| is_taken_up).cloned();
    let is_open = state.open_turn(Opening {
        wording: setup.selected.wording.clone(),
        model: &setup.settings.model,
        queued: start.queued,
        first_entry: paused.as_ref().map(|paused| paused.first_entry).or(start.first_entry),
        is_continued: start.so_far.rounds > 0 || paused.is_some(),
        checkpoint: paused.as_ref().map(|paused| paused.checkpoint),
    })?;
    if !is_open {
        return Ok(None);
    }
    // What a turn with limits has used of them would be lost in a crash, so that one waits for the user.
    let options = setup.starter.options;
    let outlasts_a_crash = runtime.is_on_a_host() && options.budget.is_none() && options.max_rounds.is_none();
    state.set_goes_on(outlasts_a_crash.then_some(GoesOn { options, with: Unfinished::CutOffTurn }))?;
    let so_far = paused.as_ref().map_or(start.so_far, |paused| paused.so_far.clone());
    let usd = so_far.usd.or(setup.model.price.map(|_| 0.0));
    let (id, first_entry) = state.checkpoint();
    Ok(Some(Turn {
        hooks: Runner::new(runtime, conversation, &authority, id, &setup),
        authority,
        parent,
        runtime: runtime.clone(),
        conversation: conversation.clone(),
        summary: Mutex::new(TurnSummary { usd, ..so_far }),
        setup,
        stop: stop.clone(),
        asking: Default::default(),
        siblings: Default::default(),
        starting_a_server: Default::default(),
        checkpoint: Mutex::new(id),
        first_entry,
        hands_off: Default::default(),
        halted: Default::default(),
        admitted_below: paused.as_ref().map_or(0, |paused| paused.admitted_below).into(),
        was_paused: paused.is_some(),
    }))
}

fn end_turn(
    runtime: &Arc<Runtime>,
    conversation: &Arc<Conversation>,
    starter: Starter,
    mut summary: TurnSummary,
    mut ending: Result<Ending>,
    was_long: bool,
) {
    let mut state = conversation.state();
    if state.is_paused() {
        return;
    }
    if state.activity().is_stopping() && ending.is_ok() {
        ending = Ok(Ending::Stopped);
    }
    state.add_subagents_to(&mut summary);
    if matches!(ending, Ok(Ending::HandedOff)) {
        let start = Start { so_far: summary.clone(), ..starter.clone().into() };
        match hand_off(runtime, &mut state, start) {
            Ok(successor) => summary.successor = Some(successor),
            Err(error) => ending = Err(error),
        }
    }
    summary.problem = ending.as_ref().err().and_then(problem_of);
    (summary.ending, summary.error) = match ending {
        Ok(ending) => (ending, None),
        Err(error) => (Ending::Failed, Some(runtime.redactor.redact(&format!("{error:#}")))),
    };
    runtime
        .servers
        .let_go(conversation.id, |key| summary.successor.is_none() && state.record().settings.panel.mcp.contains(key));
    let news = away::news_of(summary.ending).filter(|_| was_long && state.record().wakes_by_itself());
    if let Some(news) = news {
        away::tell(runtime, &starter.context, conversation, state.record(), news);
    }
    match state.end_turn(summary) {
        Some(next) => {
            let starter = next.starter.unwrap_or_else(|| Starter::new(starter.context, starter.options));
            let start = Start { queued: Some(next.id), ..starter.into() };
            start_turn(runtime, conversation, &mut state, start);
        }
        None => wake(runtime, conversation, &mut state),
    }
}

/// A task's result starts a turn, unless the conversation is busy or was stopped.
pub fn wake(runtime: &Arc<Runtime>, conversation: &Arc<Conversation>, state: &mut State) {
    if let Some(starter) = state.starter_for_news() {
        start_turn(runtime, conversation, state, starter.into());
    }
}

impl Turn {
    async fn live(self) -> (TurnSummary, Result<Ending>) {
        // A bug must end the turn, not leave the conversation busy for ever.
        let whole = AssertUnwindSafe(async {
            let ending = tokio::select! {
                biased;
                never = self.notify_of_cards() => match never {},
                never = self.call_back_for_cards() => match never {},
                never = self.keep_awake() => match never {},
                ending = self.run() => ending,
            };
            self.conversation.state().set_progress(None);
            self.seal().await;
            if matches!(ending, Ok(Ending::Finished)) {
                self.notify_if_left_idle();
            }
            ending.and_then(|ending| {
                self.halted.get().map_or(Ok(ending), |reason| Err(anyhow!("a hook ended the turn: {reason}")))
            })
        });
        let failed = |_| Err(anyhow!("Mework failed unexpectedly; see `mework logs`"));
        let ending = whole.catch_unwind().await.unwrap_or_else(failed);
        (self.summary.into_inner().unwrap_or_else(|poisoned| poisoned.into_inner()), ending)
    }
}

fn hand_off(runtime: &Arc<Runtime>, state: &mut State, start: Start) -> Result<ConversationId> {
    let id = state.hand_off(&[Run::KIND, Step::KIND, PastUndo::KIND])?;
    let successor = runtime.conversations.by_id(id)?;
    state.pass_on_to(&successor);
    runtime.sessions.forget(state.record().id);
    let mut theirs = successor.state();
    // A message may have got there first, and then its turn does the work.
    if theirs.activity().is_idle() {
        start_turn(runtime, &successor, &mut theirs, start);
    }
    Ok(id)
}
