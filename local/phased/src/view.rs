//! Tasks as clients see them: with their cost, and what they wait for.

use std::{sync::Arc, time::Duration};

use anyhow::{Result, anyhow};
use mework_config::context::Context;
use mework_formats::digest;
use mework_machines::watch::Watch;
use mework_protocol::{
    board::{Board, PhasedDetails, PhasedStatus, Waiting, WaitsFor},
    ids::PhasedTaskId,
    machines::LinkState,
    phased::PhasedState,
    problem::Problem,
    words,
};
use mework_store::phased_task::PhasedTask;

use crate::{
    Scheduler, artifacts, inbox, lookup,
    phase::PLAN,
    schedule::MAX_RUNNING,
    step::{Step, next_step},
    supervisor::DriverState,
};

const ENDED_ON_THE_BOARD: u32 = 200;
const TEXT_ON_THE_BOARD: usize = 300;
/// A command waits this long for what it set going, and then says how far that has got.
const SETTLING: Duration = Duration::from_secs(20);
const PLAN_PATIENCE: Duration = Duration::from_secs(5);

/// The latest first.
pub fn list(scheduler: &Scheduler) -> Result<Vec<PhasedStatus>> {
    statuses(scheduler, scheduler.store.tasks(None)?)
}

pub async fn details(scheduler: &Scheduler, context: Result<Context>, id: &str) -> Result<PhasedDetails> {
    let task = lookup::phased_task(&scheduler.store, id)?;
    let (mut artifacts, is_pending) = (scheduler.store.artifacts(task.id)?, task.state == PhasedState::PendingApproval);
    if let Some(mut context) = context.ok().filter(|_| is_pending) {
        context.caller = context.caller.unattended();
        if let Ok(Ok(plan)) =
            tokio::time::timeout(PLAN_PATIENCE, artifacts::current_plan(scheduler, &context, &task)).await
        {
            artifacts.insert(PLAN.into(), plan);
        }
    }
    let plan_digest = artifacts.get(PLAN).filter(|_| is_pending).map(|plan| digest(plan));
    Ok(PhasedDetails { status: status(scheduler, task.id)?, artifacts, plan_digest })
}

pub fn watch_task(scheduler: &Arc<Scheduler>, id: &str) -> Result<Watch<PhasedStatus>> {
    let id = lookup::phased_task(&scheduler.store, id)?.id;
    let watched = scheduler.clone();
    Ok(Watch::new(&scheduler.runtime.hosts, &scheduler.store.tasks_changed, Box::new(move || status(&watched, id))))
}

/// Completes when the controller is shutting down.
pub async fn closing(scheduler: &Scheduler) -> anyhow::Error {
    scheduler.runtime.closing.cancelled().await;
    anyhow!("the controller was shut down. The task goes on with the next mework command")
}

/// So that a script can go on from a phase that has begun, and whose predecessor's processes are gone.
pub async fn settled(scheduler: &Arc<Scheduler>, id: PhasedTaskId) -> Result<PhasedStatus> {
    let mut watch = watch_task(scheduler, &id.to_string())?;
    let settling = async { while watch.next().await.is_ok_and(|status| !status.has_settled()) {} };
    let _ = tokio::time::timeout(SETTLING, settling).await;
    status(scheduler, id)
}

pub fn board(scheduler: &Scheduler) -> Result<Board> {
    let tasks = statuses(scheduler, scheduler.store.tasks(Some(ENDED_ON_THE_BOARD))?)?;
    Ok(Board { tasks, workers: scheduler.workers.list()?, inbox: inbox::list(scheduler, None)? })
}

pub fn with_short_texts(mut board: Board) -> Board {
    let of_tasks = board.tasks.iter_mut().map(|status| &mut status.task.text);
    for text in of_tasks.chain(board.inbox.iter_mut().map(|message| &mut message.text)) {
        *text = words::headline(text, TEXT_ON_THE_BOARD);
    }
    board
}

fn status(scheduler: &Scheduler, id: PhasedTaskId) -> Result<PhasedStatus> {
    let task = scheduler.store.task(id)?;
    let others = if task.state == PhasedState::Queued { scheduler.store.open_tasks()? } else { Vec::new() };
    status_among(scheduler, task, &others)
}

fn statuses(scheduler: &Scheduler, tasks: Vec<PhasedTask>) -> Result<Vec<PhasedStatus>> {
    let holders: Vec<_> = tasks.iter().filter(|task| task.holds_its_workspace()).cloned().collect();
    tasks.into_iter().map(|task| status_among(scheduler, task, &holders)).collect()
}

fn status_among(scheduler: &Scheduler, task: PhasedTask, others: &[PhasedTask]) -> Result<PhasedStatus> {
    let driver = scheduler.supervisor.lock().get(&task.id).cloned().unwrap_or_default();
    let waiting = waiting(scheduler, &task, &driver, others);
    let asks = |waiting: &Waiting| {
        matches!(waiting.waits_for, WaitsFor::Approval | WaitsFor::Card | WaitsFor::Login | WaitsFor::Key)
    };
    let is_in_between = matches!(next_step(&task), Some(Step::Tell | Step::Flush | Step::Claim | Step::Open));
    let budget_spent = task.budget.map(|_| scheduler.store.paid_by(task.payer())).transpose()?;
    Ok(PhasedStatus {
        budget_spent,
        usd: scheduler.store.spent_on(Some(task.id))?,
        needs_person: !task.state.has_ended() && waiting.as_ref().is_some_and(asks),
        waiting,
        conversation: driver
            .conversation
            .map(|conversation| conversation.id)
            .or(task.open_run().map(|run| run.conversation)),
        is_in_between,
        on: None,
        task: task.into(),
    })
}

fn waiting(scheduler: &Scheduler, task: &PhasedTask, driver: &DriverState, others: &[PhasedTask]) -> Option<Waiting> {
    let (site, step, waits) =
        (&task.workspace, next_step(task), |waits_for, text| Some(Waiting { waits_for, text, problem: None }));
    if task.state == PhasedState::PendingApproval {
        return match is_under_review(scheduler, task) {
            true => waits(WaitsFor::Review, format!("{} is reviewing its plan", task.from)),
            false => waits(WaitsFor::Approval, "its plan waits for approval".into()),
        };
    }
    if task.state == PhasedState::Queued && site.is_found {
        let holder = others.iter().find(|other| other.holds_its_workspace() && other.workspace.overlaps(site));
        let is_full = others.iter().filter(|other| other.state == PhasedState::Running).count() >= MAX_RUNNING;
        let text = holder
            .filter(|holder| holder.id != task.id)
            .map(|holder| format!("its workspace is busy with the task {}", holder.id));
        return waits(
            WaitsFor::Workspace,
            text.or(is_full.then(|| format!("{MAX_RUNNING} tasks are running already")))?,
        );
    }
    step?;
    if let Some(conversation) = driver.conversation.as_ref().filter(|_| step == Some(Step::Run)) {
        let state = conversation.state();
        if state.waiting_cards().next().is_some() {
            let problem = Problem::CardWaits { conversation: conversation.id };
            return Some(Waiting { waits_for: WaitsFor::Card, text: problem.to_string(), problem: Some(problem) });
        } else if state.awaits_dispatched() {
            return waits(WaitsFor::Workers, "it waits for the tasks that it dispatched".into());
        }
    }
    match scheduler.runtime.hosts.link_states().get(&site.key) {
        Some(LinkState::Reconnecting) => waits(WaitsFor::Host, format!("it waits for {} to answer", site.machine)),
        Some(LinkState::NeedsLogin) => {
            let problem = Problem::NeedsLogin { machine: site.machine.clone() };
            Some(Waiting { waits_for: WaitsFor::Login, text: problem.to_string(), problem: Some(problem) })
        }
        _ => driver.trouble.clone().or(driver.blocked_reason.clone().filter(|_| task.state == PhasedState::Running)),
    }
}

fn is_under_review(scheduler: &Scheduler, task: &PhasedTask) -> bool {
    task.workings.is_untold
        || lookup::origin_of(scheduler, task).is_some_and(|origin| {
            let state = origin.state();
            let is_due =
                state.record().phase_work.is_some() && state.tasks().iter().any(|told| told.awaits_collection());
            (state.activity().is_running() || is_due) && state.waiting_cards().next().is_none()
        })
}
