//! A turn: ask the model, run its calls, and repeat until it has no more.

pub mod away;
mod batch;
pub mod call;
pub mod checkpoint;
pub mod claim;
mod discovery;
mod handoff;
mod head;
pub mod hooks;
mod inline_command;
mod instructions;
pub mod jobs;
pub mod language_servers;
pub mod life;
mod mcp;
pub mod mcp_prompts;
mod message_hooks;
pub mod phased;
mod prepare;
mod recovery;
mod repetition;
mod reply;
mod retreat;
pub mod send;
pub mod setup;
pub mod skills;
mod subagent;

use std::{
    sync::{
        Arc, Mutex, MutexGuard, OnceLock,
        atomic::{AtomicBool, AtomicU32, Ordering::SeqCst},
    },
    time::{Duration, Instant},
};

use anyhow::{Result, bail};
use mework_conversation::{Conversation, prompts, state::pause::Progress};
use mework_protocol::{
    conversation::{Ending, Parent},
    events::TurnSummary,
    timeline::Item,
};
use mework_shared::wire::CheckpointId;
use tokio_util::sync::CancellationToken;

use self::{
    call::siblings::Siblings,
    hooks::runner::Runner,
    repetition::{Finding, Repetition},
    setup::Setup,
};
use crate::Runtime;

pub struct Turn {
    runtime: Arc<Runtime>,
    conversation: Arc<Conversation>,
    /// Whose level, rules and Plan switch hold: the conversation itself, or a subagent's parent. Its state may be locked
    /// while a subagent's is, never the other way round.
    authority: Arc<Conversation>,
    parent: Option<Parent>,
    setup: Setup,
    stop: CancellationToken,
    summary: Mutex<TurnSummary>,
    /// One card at a time: the answer to one may settle the next.
    asking: tokio::sync::Mutex<()>,
    siblings: Mutex<Siblings>,
    pub(crate) starting_a_server: tokio::sync::Mutex<()>,
    /// The one under which it last changed something. That is its own id, unless it is a subagent's.
    checkpoint: Mutex<CheckpointId>,
    /// Entries from this id on are this turn's.
    first_entry: u32,
    /// The model has called `handoff`.
    hands_off: AtomicBool,
    /// Why a hook has ended it.
    halted: OnceLock<String>,
    hooks: Arc<Runner>,
    /// Messages below this id have passed the hooks.
    admitted_below: AtomicU32,
    /// It goes on from a pause, so a call of it that has no ticket has had no effect.
    was_paused: bool,
}

impl Turn {
    pub fn runtime(&self) -> &Arc<Runtime> {
        &self.runtime
    }

    pub fn conversation(&self) -> &Arc<Conversation> {
        &self.conversation
    }

    pub fn authority(&self) -> &Conversation {
        &self.authority
    }

    pub fn parent(&self) -> Option<&Parent> {
        self.parent.as_ref()
    }

    pub fn setup(&self) -> &Setup {
        &self.setup
    }

    pub fn siblings(&self) -> MutexGuard<'_, Siblings> {
        self.siblings.lock().unwrap()
    }

    /// Stop cancels it.
    pub fn stop(&self) -> &CancellationToken {
        &self.stop
    }

    pub fn was_paused(&self) -> bool {
        self.was_paused
    }

    /// A pause goes by the latest of these.
    fn note_progress(&self) {
        let so_far = self.summary.lock().unwrap().clone();
        let admitted_below = self.admitted_below.load(SeqCst);
        let progress = Progress { starter: self.setup.starter.clone(), admitted_below, so_far };
        self.conversation.state().set_progress(Some(progress));
    }

    async fn run(&self) -> Result<Ending> {
        self.note_progress();
        self.catch_up().await?;
        self.admit_messages().await?;
        self.note_progress();
        self.stop.run_until_cancelled(self.settle_head()).await.transpose()?;
        self.warn_of_model_limits();
        let mut pressure = handoff::Pressure::default();
        let mut repetition = Repetition::default();
        let mut resumptions = 0;
        loop {
            let round_began = self.conversation.state().record().next_entry;
            if self.reason_to_end().is_none() {
                self.admit_messages().await?;
                self.note_progress();
            }
            if self.reason_to_end().is_none() {
                self.force_an_ignored_handoff(&pressure)?;
            }
            if let Some(ending) = self.reason_to_end() {
                self.tell_hooks_of(ending).await?;
                return Ok(ending);
            }
            self.take_late_results()?;
            self.announce_new_errors()?;
            let calls = self.ask_model(&mut pressure).await?;
            self.note_progress();
            if calls.is_empty()
                && !self.stop.is_cancelled()
                && !self.conversation.state().has_news()
                && !self.announce_new_errors()?
                && !self.is_sent_back(&mut resumptions).await?
            {
                return Ok(Ending::Finished);
            }
            let began = Instant::now();
            self.run_calls(calls).await?;
            self.watch_for_repetition(&mut repetition, round_began, began.elapsed())?;
        }
    }

    /// The round's entries are those from the id `first` on.
    fn watch_for_repetition(&self, repetition: &mut Repetition, first: u32, took: Duration) -> Result<()> {
        let mut state = self.conversation.state();
        let mut calls = Vec::new();
        for entry in state.timeline().iter().rev().take_while(|entry| entry.id >= first) {
            match &entry.item {
                Item::ToolCall(call) => calls.push(&**call),
                Item::User(_) => repetition.start_again(),
                _ => {}
            }
        }
        match repetition.note_round(&calls, took) {
            Finding::Nothing => {}
            Finding::TellTheModel => {
                state.append(vec![Item::notice(self.setup.selected.wording.say(prompts::REPETITION, &[]))])?;
            }
            Finding::EndTheTurn { rounds } => {
                let last = calls.first().map(|call| format!("{} {}", call.call.name, call.summary)).unwrap_or_default();
                bail!(
                    "the model repeated the same calls for {rounds} rounds with nothing new (the last was `{}`), and went \
                     on after it was told. Tell it what to do instead, or go on with another model",
                    last.trim()
                );
            }
        }
        Ok(())
    }

    fn reason_to_end(&self) -> Option<Ending> {
        let has_ended_its_work = self.conversation.state().has_ended_its_work();
        let is_over_budget =
            self.phase_work().is_some_and(|phase_work| self.runtime.phases.is_over_budget(&phase_work));
        let (starter, summary) = (&self.setup.starter, self.summary.lock().unwrap());
        if self.stop.is_cancelled() {
            Some(Ending::Stopped)
        } else if has_ended_its_work {
            Some(Ending::Transitioned)
        } else if self.is_handing_off() {
            Some(Ending::HandedOff)
        } else if starter.options.max_rounds.is_some_and(|most| summary.rounds >= most) {
            Some(Ending::MaxRounds)
        } else {
            (starter.budget_left().is_some_and(|left| left <= 0.0) || is_over_budget).then_some(Ending::Budget)
        }
    }
}
