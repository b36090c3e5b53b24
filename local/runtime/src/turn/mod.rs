//! A turn: ask the model, run its calls, and repeat until it has no more.

mod batch;
pub mod call;
pub mod checkpoint;
pub mod claim;
mod handoff;
mod head;
mod hooks;
mod instructions;
pub mod jobs;
pub mod life;
mod mcp;
mod message_hooks;
pub mod phased;
mod prepare;
mod recovery;
mod reply;
pub mod send;
pub mod setup;
mod skills;
mod subagent;

use std::sync::{
    Arc, Mutex, OnceLock,
    atomic::{AtomicBool, AtomicU32, AtomicU64},
};

use anyhow::Result;
use mework_conversation::Conversation;
use mework_protocol::{
    conversation::{Ending, Parent},
    events::TurnSummary,
};
use mework_shared::wire::CheckpointId;
use tokio_util::sync::CancellationToken;

use self::setup::Setup;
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
    id: CheckpointId,
    /// The one under which it last changed something. That is its own id, unless it is a subagent's.
    checkpoint: Mutex<CheckpointId>,
    /// Entries from this id on are this turn's.
    first_entry: u32,
    /// The model has called `handoff`.
    hands_off: AtomicBool,
    /// Why a hook has ended it.
    halted: OnceLock<String>,
    hook_milliseconds: AtomicU64,
    /// Messages below this id have passed the hooks.
    admitted_below: AtomicU32,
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

    /// Stop cancels it.
    pub fn stop(&self) -> &CancellationToken {
        &self.stop
    }

    async fn run(&self) -> Result<Ending> {
        self.catch_up().await?;
        self.admit_messages().await?;
        self.stop.run_until_cancelled(self.settle_head()).await.transpose()?;
        let (mut pressure, mut resumptions) = (handoff::Pressure::default(), 0);
        loop {
            if self.reason_to_end().is_none() {
                self.admit_messages().await?;
            }
            if let Some(ending) = self.reason_to_end() {
                return Ok(ending);
            }
            let calls = self.ask_model(&mut pressure).await?;
            if calls.is_empty()
                && !self.stop.is_cancelled()
                && !self.conversation.state().has_news()
                && !self.is_sent_back(&mut resumptions).await?
            {
                return Ok(Ending::Finished);
            }
            self.run_calls(calls).await?;
        }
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
