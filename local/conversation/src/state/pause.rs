//! Leaving a conversation where it stands, so that another controller, or this one afresh, can go on from there.
//!
//! A pause is a crash at a good moment: commands go on running, and their tickets find them again.

use anyhow::Result;
use mework_protocol::{events::TurnSummary, requests::TurnOptions};
use mework_shared::wire::CheckpointId;
use mework_store::part::Part;
use serde::{Deserialize, Serialize};

use super::{State, activity::Activity};
use crate::starter::Starter;

/// The conversation is to go on by itself, with the first client that has its key. This is a storage format.
#[derive(Clone, Serialize, Deserialize)]
pub struct GoesOn {
    pub options: TurnOptions,
    pub with: Unfinished,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Unfinished {
    BackgroundTasks,
    /// A controller on a host notes this as each turn opens, in case it does not live to end it.
    CutOffTurn,
    PausedTurn(Box<PausedTurn>),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct PausedTurn {
    /// Both halves are one turn to undo.
    pub checkpoint: CheckpointId,
    pub first_entry: u32,
    /// Messages below this id have passed the hooks.
    pub admitted_below: u32,
    pub so_far: TurnSummary,
}

/// How far a running turn has got.
pub struct Progress {
    pub starter: Starter,
    pub admitted_below: u32,
    pub so_far: TurnSummary,
}

impl Part for GoesOn {
    const KIND: &'static str = "goes_on";
}

impl GoesOn {
    pub fn paused_turn(&self) -> Option<&PausedTurn> {
        match &self.with {
            Unfinished::PausedTurn(turn) => Some(turn),
            Unfinished::BackgroundTasks | Unfinished::CutOffTurn => None,
        }
    }
}

impl State {
    pub fn goes_on(&self) -> Option<&GoesOn> {
        self.goes_on.as_ref()
    }

    pub fn set_goes_on(&mut self, goes_on: Option<GoesOn>) -> Result<()> {
        match (&goes_on, &self.goes_on) {
            (Some(new), _) => self.save(new)?,
            (None, Some(old)) => self.store.write(self.id, |batch| batch.remove(old))?,
            (None, None) => {}
        }
        self.goes_on = goes_on;
        Ok(())
    }

    /// `None` while no turn runs, and while one is set up or ends.
    pub fn progress(&self) -> Option<&Progress> {
        self.progress.as_ref()
    }

    pub fn set_progress(&mut self, progress: Option<Progress>) {
        self.progress = progress;
        self.changed.send_replace(());
    }

    /// From here until its result, the call may be having an effect.
    pub fn note_call_at_work(&mut self, entry: u32) {
        self.calls_at_work.insert(entry);
    }

    pub fn note_call_done(&mut self, entry: u32) {
        self.calls_at_work.remove(&entry);
    }

    pub fn is_paused(&self) -> bool {
        matches!(self.activity, Activity::Paused(_))
    }

    /// What a pause has to wait for, in words.
    pub fn in_the_way_of_a_pause(&self) -> Option<String> {
        if self.activity.is_changing() {
            return Some("a turn that is starting or stopping, or an undo".into());
        }
        if !self.activity.is_running() {
            return None;
        }
        if self.progress.is_none() || self.has_ended_its_work || !self.awaits_model() {
            return Some("a turn that is starting or ending".into());
        }
        let mut at_work = self.timeline.iter().rev().filter(|entry| self.calls_at_work.contains(&entry.id));
        at_work.find_map(|entry| {
            let call = entry.open_call()?;
            let waits_for_the_user = self.own_cards().any(|card| card.entry == entry.id);
            let is_a_task = |id| self.tasks.iter().any(|task| task.job == id);
            let can_be_found_again = call.ticket.is_some_and(|ticket| call.is_command || is_a_task(ticket.id));
            (!waits_for_the_user && !can_be_found_again).then(|| format!("a call of {}", call.call.name))
        })
    }

    /// This object is finished then. To go on, the conversation is loaded again.
    pub fn pause(&mut self) -> Result<()> {
        if let Some(Progress { starter, admitted_below, so_far }) = &self.progress {
            let (checkpoint, first_entry) = self.checkpoint;
            let turn = PausedTurn { checkpoint, first_entry, admitted_below: *admitted_below, so_far: so_far.clone() };
            let options = TurnOptions { budget: starter.budget_left(), ..starter.options };
            self.set_goes_on(Some(GoesOn { options, with: Unfinished::PausedTurn(turn.into()) }))?;
        } else if let Some(starter) = &self.wake_with
            && self.running_tasks().next().is_some()
            && self.goes_on.is_none()
        {
            let options = TurnOptions { budget: starter.budget_left(), ..starter.options };
            self.set_goes_on(Some(GoesOn { options, with: Unfinished::BackgroundTasks }))?;
        }
        self.mark_paused();
        Ok(())
    }

    pub(crate) fn mark_paused(&mut self) {
        self.activity = Activity::Paused(self.id);
        self.progress = None;
        self.wake_with = None;
        self.paused.cancel();
        self.changed.send_replace(());
    }
}
