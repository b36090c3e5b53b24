//! Decisions about a task: on its plan, and whether it goes on.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use mework_config::providers;
use mework_config::{context::Context, providers::Choice};
use mework_formats::digest;
use mework_protocol::{
    board::PhasedStatus,
    confirmation::Concern,
    phased::{Phase, PhasedState},
    problem::Problem,
    words::{self, WrongCall},
};
use mework_runtime::{deletion, worktree};
use mework_store::phased_task::PhasedTask;

use crate::{
    Scheduler,
    artifacts::current_plan,
    dispatch::check_budget,
    lookup, moves,
    phase::{FEEDBACK, FOUND, PLAN},
    schedule, supervisor, view,
};

const MAX_FEEDBACK_BYTES: usize = 64 * 1024;

#[derive(Clone, Debug)]
pub enum Decision {
    /// With a digest, only if the plan is still the text that it stands for.
    Approve {
        digest: Option<String>,
    },
    SendBack {
        feedback: String,
    },
}

pub fn check_reviewer(task: &PhasedTask, reviewer: Option<&str>) -> Result<()> {
    let PhasedTask { id, state, phase, worker, from, .. } = task;
    ensure!(
        reviewer != Some(worker),
        "{worker} can't review its own plan; {} decides on it",
        if from == worker { "the user" } else { from }
    );
    match state {
        PhasedState::PendingApproval => Ok(()),
        _ if *phase > Phase::Plan && task.priority == mework_protocol::phased::Priority::P0 => {
            bail!("the plan of the task {id} has been approved already")
        }
        _ => bail!("no plan of the task {id} waits for approval: it is {state} in {phase}"),
    }
}

/// For a person, who may be speaking for a worker.
pub async fn review(
    scheduler: &Arc<Scheduler>,
    context: &Context,
    id: &str,
    by: Option<&str>,
    decision: Decision,
) -> Result<PhasedStatus> {
    context.surroundings.require_user("decide on a plan")?;
    let task = lookup::phased_task(&scheduler.store, id)?;
    check_reviewer(&task, by)?;
    providers::learn_key(context, &task.model).await;
    let plan = current_plan(scheduler, context, &task).await?;
    supervisor::lend(scheduler, &task, &context.surroundings);
    decide(scheduler, context, &task, &plan, decision)?;
    view::settled(scheduler, task.id).await
}

/// From here on the plan is the stored text, whatever becomes of the file.
pub fn decide(
    scheduler: &Arc<Scheduler>,
    context: &Context,
    task: &PhasedTask,
    plan: &str,
    decision: Decision,
) -> Result<()> {
    let (site, has_text) = (&task.workspace, !plan.trim().is_empty());
    match &decision {
        Decision::Approve { digest: seen } => {
            ensure!(
                has_text,
                "{}: {} is missing or empty, so there is nothing to approve",
                site.machine,
                site.path.join(PLAN)
            );
            ensure!(
                seen.as_ref().is_none_or(|seen| *seen == digest(plan)),
                Problem::ChangedSince { machine: site.machine.clone(), path: site.path.join(PLAN).to_string() }
            );
        }
        Decision::SendBack { feedback } => {
            ensure!(!feedback.trim().is_empty(), WrongCall("the feedback is empty".into()));
            ensure!(
                feedback.len() <= MAX_FEEDBACK_BYTES,
                WrongCall(format!("the feedback is over {} KiB", MAX_FEEDBACK_BYTES >> 10))
            );
        }
    }
    moves::move_from(scheduler, task, |next| {
        if has_text {
            next.keep(PLAN, plan);
        }
        let Decision::SendBack { feedback } = decision else { return next.go_to(Phase::Execute) };
        next.keep_review(FEEDBACK, &context.redactor.redact(&feedback));
        next.go_to(Phase::Plan)
    })
}

/// One more attempt: at execute, or at the earlier phase in which it ended. It queues for its workspace again.
pub async fn retry(
    scheduler: &Arc<Scheduler>,
    context: &Context,
    id: &str,
    budget: Option<f64>,
) -> Result<PhasedStatus> {
    context.surroundings.require_user("retry a task")?;
    let task = lookup::phased_task(&scheduler.store, id)?;
    ensure!(
        matches!(task.state, PhasedState::Failed | PhasedState::Cancelled),
        "only a failed or cancelled task can be retried, and {} is {}",
        task.id,
        task.state
    );
    Choice::find(context, Some(&task.model))?.check_key(context)?;
    check_budget(context, &task.model, budget)?;
    let (budget, spent) = (budget.or(task.budget), scheduler.store.paid_by(task.payer())?);
    ensure!(budget.is_none_or(|budget| spent < budget), Problem::BudgetIsSpent { usd: spent });
    supervisor::lend(scheduler, &task, &context.surroundings);
    moves::move_from(scheduler, &task, |next| {
        next.try_again()?;
        ensure!(next.task.worktree_finish.is_none(), "its worktree is merged or discarded, so dispatch the task anew");
        let task = &mut next.task;
        task.problem = None;
        (task.state, task.budget, task.reason, task.is_over_budget) = (PhasedState::Queued, budget, None, false);
        Ok(())
    })?;
    schedule::schedule_when_possible(scheduler);
    view::settled(scheduler, task.id).await
}

/// What it has changed stays. What it dispatched is cancelled with it.
pub async fn cancel(scheduler: &Arc<Scheduler>, id: &str) -> Result<PhasedStatus> {
    let id = lookup::phased_task(&scheduler.store, id)?.id;
    moves::alter(scheduler, id, |next| {
        ensure!(!next.task.state.has_ended(), "the task {id} has ended already: it is {}", next.task.state);
        next.cancel(None)
    })?;
    for below in scheduler.store.open_tasks()?.iter().filter(|task| task.workings.lineage.contains(&id)) {
        moves::alter(scheduler, below.id, |next| match next.task.state.has_ended() {
            true => Ok(()),
            false => next.cancel(Some(format!("the task {id}, which dispatched it, was cancelled"))),
        })?;
    }
    view::settled(scheduler, id).await
}

/// With its artifacts and transcripts. Its bills stay.
pub fn delete_task(scheduler: &Arc<Scheduler>, context: &Context, id: &str) -> Result<()> {
    context.surroundings.require_user("delete a task")?;
    let mut drivers = scheduler.supervisor.lock();
    let task = lookup::phased_task(&scheduler.store, id)?;
    scheduler.store.require_staying(task.id)?;
    ensure!(task.state.has_ended(), Problem::TaskIsUnfinished { task: task.id });
    let found: Vec<String> =
        scheduler.store.artifacts(task.id)?.into_keys().filter(|name| name.starts_with(FOUND)).collect();
    let worktree = task.worktree.as_ref().filter(|_| task.worktree_finish.is_none());
    if !found.is_empty() {
        let names = words::list(&found);
        let question = format!("This task holds what may be the only copy of files that were in its way: {names}.");
        context.confirm(question, Concern::Found { artifacts: found })?;
    } else if let Some(worktree) = worktree {
        worktree::confirm_leaving(context, worktree)?;
    }
    scheduler.store.transact(None, |batch| batch.remove_task(task.id))?;
    supervisor::redirect_driver(scheduler, &mut drivers, task.id);
    drop(drivers);
    let records = scheduler.store.records()?;
    let mut own =
        records.iter().filter(|record| record.phase_work.as_ref().is_some_and(|phase_work| phase_work.task == task.id));
    own.try_for_each(|record| deletion::delete_conversation(&scheduler.runtime, &record.id.to_string()))
}
