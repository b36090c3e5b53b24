//! A change to a task, drawn up first and then stored whole.

use std::sync::Arc;

use anyhow::{Result, ensure};
use jiff::Timestamp;
use mework_protocol::{
    board::InboxMessage,
    costs::Cost,
    ids::PhasedTaskId,
    phased::{Phase, PhasedState},
    timeline::Entry,
};
use mework_runtime::notify::{self, News, Notification};
use mework_store::{Store, bill::Bill, phased_task::PhasedTask, record::Record};

use crate::{
    Scheduler,
    costs::add_to_cost,
    phase::{PLAN, REPORT, SUMMARY},
    supervisor::{self, DriverStates},
};

pub struct Move<'a> {
    store: &'a Store,
    pub task: PhasedTask,
    /// The conversation of a phase that begins.
    pub opening: Option<(Record, Vec<Arc<Entry>>)>,
    artifacts: Vec<(String, Option<String>)>,
    messages: Vec<InboxMessage>,
    bill: Option<Bill>,
}

impl Move<'_> {
    pub fn keep(&mut self, name: &str, text: &str) {
        self.artifacts.push((name.into(), Some(text.into())));
    }

    pub fn keep_verdict(&mut self, has_passed: bool, report: &str) {
        self.keep_review(REPORT, report);
        if let Some(run) = self.task.runs.last_mut() {
            run.passed = Some(has_passed);
        }
    }

    /// A later one takes the name, so it is also kept under one of the last run's own.
    pub fn keep_review(&mut self, name: &str, text: &str) {
        let own_name = format!("run-{}-{name}", self.task.runs.len());
        self.keep(name, text);
        self.keep(&own_name, text);
        if let Some(run) = self.task.runs.last_mut() {
            run.review = Some(own_name);
        }
    }

    pub fn go_to(&mut self, phase: Phase) -> Result<()> {
        self.end_run(phase)?;
        (self.task.state, self.task.phase) = (PhasedState::Running, phase);
        Ok(())
    }

    /// What the last attempt left of its own phase doesn't count for this one.
    pub fn try_again(&mut self) -> Result<()> {
        self.go_to(self.task.phase.min(Phase::Execute))?;
        if let Some(summary) = self.store.artifacts(self.task.id)?.get(SUMMARY) {
            self.keep(&format!("attempt-{}{SUMMARY}", self.task.attempt), summary);
            self.artifacts.push((SUMMARY.into(), None));
        }
        self.task.attempt += 1;
        self.task.workings.has_claimed = false;
        Ok(())
    }

    pub fn wait_for_approval(&mut self, plan: &str) -> Result<()> {
        self.keep(PLAN, plan);
        self.task.workings.shown_plan = mework_formats::digest(plan);
        self.stop_as(PhasedState::PendingApproval, plan)
    }

    pub fn fail(&mut self, reason: &str) -> Result<()> {
        self.task.reason = Some(mework_protocol::words::shorten(reason, 8_000));
        self.stop_as(PhasedState::Failed, reason)
    }

    pub fn cancel(&mut self, reason: Option<String>) -> Result<()> {
        self.end_run(PhasedState::Cancelled)?;
        (self.task.state, self.task.reason) = (PhasedState::Cancelled, reason);
        Ok(())
    }

    /// The user gets `text`, and so does a worker that dispatched the task.
    pub fn stop_as(&mut self, state: PhasedState, text: &str) -> Result<()> {
        self.end_run(state)?;
        self.task.state = state;
        let (time, task) = (Timestamp::now(), &self.task);
        let dispatcher = self.store.worker(&task.from)?.map(|worker| worker.name).filter(|name| *name != task.worker);
        let message = |to| InboxMessage {
            time,
            to,
            task: task.id,
            title: task.title(),
            worker: task.worker.clone(),
            state,
            text: text.into(),
            plan_digest: (state == PhasedState::PendingApproval).then(|| mework_formats::digest(text)),
        };
        self.messages.extend([None].into_iter().chain(dispatcher.map(Some)).map(message));
        Ok(())
    }

    fn end_run(&mut self, to: impl ToString) -> Result<()> {
        let Some(bill) = self.task.bill_for_time() else { return Ok(()) };
        let (bills, mut total) = (self.store.bills_of(self.task.id, self.task.workings.last_bill)?, Cost::default());
        bills.iter().filter(|reply| reply.phase == bill.phase).for_each(|reply| add_to_cost(&mut total, reply));
        self.task.runs.last_mut().into_iter().for_each(|run| run.ended = Some(bill.time));
        self.bill = Some(Bill { tokens: total.tokens, usd: total.usd, to: Some(to.to_string()), ..bill });
        Ok(())
    }
}

/// For what was decided on `task` as it was a moment ago. If it has moved since, nothing changes.
pub fn move_from(
    scheduler: &Arc<Scheduler>,
    task: &PhasedTask,
    draw_up: impl FnOnce(&mut Move) -> Result<()>,
) -> Result<()> {
    alter(scheduler, task.id, |next| {
        let now = &next.task;
        ensure!(
            now.position() == task.position(),
            "the task {} has moved on meanwhile: it is {} in {}",
            now.id,
            now.state,
            now.phase
        );
        draw_up(next)
    })
}

pub fn alter(
    scheduler: &Arc<Scheduler>,
    id: PhasedTaskId,
    draw_up: impl FnOnce(&mut Move) -> Result<()>,
) -> Result<()> {
    alter_in(scheduler, &mut scheduler.supervisor.lock(), id, draw_up)
}

pub fn alter_in(
    scheduler: &Arc<Scheduler>,
    drivers: &mut DriverStates,
    id: PhasedTaskId,
    draw_up: impl FnOnce(&mut Move) -> Result<()>,
) -> Result<()> {
    let before = scheduler.store.task(id)?;
    let mut next = Move {
        store: &scheduler.store,
        task: before.clone(),
        opening: None,
        artifacts: Vec::new(),
        messages: Vec::new(),
        bill: None,
    };
    draw_up(&mut next)?;
    let Move { mut task, opening, artifacts, messages, bill, .. } = next;
    let has_new_state = task.state != before.state;
    let may_wake_a_worker = task.state == PhasedState::PendingApproval && messages.len() > 1;
    if has_new_state {
        task.workings.is_untold = task.workings.origin.is_some() || may_wake_a_worker;
    }
    scheduler.store.transact(opening.as_ref().map(|(record, _)| record.id), |batch| {
        batch.task(&task)?;
        artifacts.iter().try_for_each(|(name, text)| batch.artifact(id, name, text.as_deref()))?;
        if has_new_state {
            batch.remove_inbox_messages_about(id)?;
        }
        messages.iter().try_for_each(|message| batch.inbox_message(message))?;
        bill.iter().try_for_each(|bill| batch.bill(bill))?;
        opening.iter().try_for_each(|(record, timeline)| batch.conversation(record, timeline))
    })?;
    if has_new_state || task.phase != before.phase {
        tracing::info!(task = %id, state = %task.state, phase = %task.phase, "phased task moved");
    }
    if has_new_state {
        call_back(scheduler, drivers, &task);
    }
    if task.position() != before.position() {
        supervisor::redirect_driver(scheduler, drivers, id);
    }
    Ok(())
}

/// A task that a model dispatched tells that model instead.
fn call_back(scheduler: &Arc<Scheduler>, drivers: &DriverStates, task: &PhasedTask) {
    let news = match task.state {
        PhasedState::PendingApproval => News::PendingApproval,
        PhasedState::Passed => News::Passed,
        PhasedState::Failed => News::Failed,
        PhasedState::Queued | PhasedState::Running | PhasedState::Cancelled => return,
    };
    let id = task.id;
    let client = drivers.get(&id).and_then(|driver| driver.surroundings.as_ref());
    let Some(client) = client.filter(|_| task.workings.origin.is_none()) else { return };
    let Ok(context) = supervisor::context_in(scheduler, task, client) else { return };
    let own = scheduler.clone();
    let complain = move |why| {
        let _ = alter(&own, id, |next| {
            next.task.warn(why);
            Ok(())
        });
    };
    let notification = Notification { kind: "task", id: id.to_string(), title: task.title(), news };
    notify::send_later(&scheduler.runtime, &context, notification, complain);
}
