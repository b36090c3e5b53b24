//! Giving a worker a task.

use std::sync::Arc;

use anyhow::{Result, ensure};
use futures_util::future::try_join_all;
use jiff::Timestamp;
use mework_approvals::Level;
use mework_config::providers;
use mework_config::{context::Context, providers::Choice};
use mework_protocol::{
    board::{Dispatch, Dispatched, Worker},
    ids::PhasedTaskId,
    phased::{Language, Phase, PhasedState},
    words::{self, WrongCall},
};
use mework_store::{
    phased_task::{PhasedTask, Workings},
    record::Record,
};

use crate::{Scheduler, dispatcher, moving, schedule, supervisor, view, worker::check_name, worktree};

const MAX_TEXT_BYTES: usize = 128 * 1024;
const MAX_UNFINISHED: usize = 1_000;
const MAX_RETRIES: u32 = 100;
/// A task that a task dispatched, which a task dispatched, dispatches no more.
const MAX_LINEAGE: usize = 2;

pub(super) fn check_budget(context: &Context, model: &str, budget: Option<f64>) -> Result<()> {
    let Some(budget) = budget else { return Ok(()) };
    ensure!(budget > 0.0, WrongCall("a budget is an amount above zero".into()));
    Choice::find(context, Some(model))?.check_price()
}

fn check(dispatch: &Dispatch) -> Result<()> {
    ensure!(!dispatch.task.trim().is_empty(), WrongCall("the task is empty".into()));
    let too_long =
        format!("the task is over the limit of {} KiB; put the rest in a file of the workspace", MAX_TEXT_BYTES >> 10);
    ensure!(dispatch.task.len() <= MAX_TEXT_BYTES, WrongCall(too_long));
    ensure!(
        dispatch.max_retries <= Some(MAX_RETRIES),
        WrongCall(format!("there can be at most {MAX_RETRIES} retries"))
    );
    Ok(dispatch.from.iter().try_for_each(|name| check_name(name))?)
}

fn task_for(dispatch: &Dispatch, context: &Context, worker: &Worker) -> Result<PhasedTask> {
    Choice::find(context, Some(&worker.model))?.check_key(context)?;
    check_budget(context, &worker.model, dispatch.budget)?;
    let locale = ["LC_ALL", "LC_MESSAGES", "LANG"].into_iter().find_map(|name| context.variable(name));
    let is_chinese = locale.is_some_and(|locale| locale.starts_with("zh"));
    Ok(PhasedTask {
        id: PhasedTaskId::random(),
        state: PhasedState::Queued,
        phase: Phase::Research,
        attempt: 1,
        text: context.redactor.redact(dispatch.task.trim_start_matches('\u{feff}').trim()).replace("\r\n", "\n"),
        from: dispatch.from.clone().unwrap_or("user".into()),
        worker: worker.name.clone(),
        workspace: worker.workspace.clone(),
        model: worker.model.clone(),
        preset: worker.preset.clone(),
        priority: dispatch.priority,
        security: dispatch.security.unwrap_or(Level::Full),
        budget: dispatch.budget,
        max_retries: dispatch.max_retries.unwrap_or(2),
        language: dispatch.language.unwrap_or(if is_chinese { Language::Chinese } else { Language::English }),
        created: Timestamp::now(),
        reason: None,
        problem: None,
        worktree: None,
        worktree_finish: None,
        is_over_budget: false,
        warnings: Vec::new(),
        runs: Vec::new(),
        workings: Workings::default(),
    })
}

/// To every worker or to none. It returns once each task has begun or has to wait.
pub async fn dispatch(scheduler: &Arc<Scheduler>, context: &Context, dispatch: Dispatch) -> Result<Dispatched> {
    context.surroundings.require_user("dispatch a task")?;
    check(&dispatch)?;
    let mut warnings = Vec::new();
    let workers = scheduler.workers.draw_up(context, &dispatch.to, &mut warnings).await?;
    for worker in &workers {
        providers::learn_key(context, &worker.model).await;
    }
    let mut tasks = workers.iter().map(|worker| task_for(&dispatch, context, worker)).collect::<Result<Vec<_>>>()?;
    let known = scheduler.workers.list()?;
    if let Some(from) = dispatch.from.filter(|from| known.iter().all(|worker| worker.name != *from)) {
        let meant = words::close_to(&from, known.iter().map(|worker| worker.name.as_str()));
        warnings.extend(
            meant.first().map(|meant| format!("{from} is no worker, so it stands for you; did you mean {meant}?")),
        );
    }
    let begin = async {
        if let Some(wanted) = &dispatch.worktree {
            worktree::give_each_one(scheduler, context, &mut tasks, wanted, &mut warnings).await?;
        }
        enqueue(scheduler, context, &workers, &tasks)
    };
    if let Err(error) = begin.await {
        worktree::take_back(scheduler, context, &tasks).await;
        return Err(error);
    }
    Ok(Dispatched { tasks: try_join_all(tasks.iter().map(|task| view::settled(scheduler, task.id))).await?, warnings })
}

/// For a model: to a worker that exists, and with no more rights or money than its own conversation has.
pub fn delegate(
    scheduler: &Arc<Scheduler>,
    context: &Context,
    from: &Record,
    id: PhasedTaskId,
    dispatch: Dispatch,
) -> Result<PhasedTask> {
    check(&dispatch)?;
    let worker = scheduler.workers.find(&dispatch.to.worker)?;
    let mut task = PhasedTask { id, security: from.settings.panel.security, ..task_for(&dispatch, context, &worker)? };
    (task.from, task.workings.origin) = (format!("conversation {}", from.id), Some(from.id));
    if let Some(phase_work) = &from.phase_work {
        let own = scheduler.store.task(phase_work.task)?;
        ensure!(own.worker != worker.name, "a worker can't dispatch to itself");
        ensure!(own.workings.lineage.len() < MAX_LINEAGE, "tasks nest only {MAX_LINEAGE} deep; do this one yourself");
        task.workings.lineage = [&own.workings.lineage[..], &[own.id]].concat();
        (task.from, task.language) = (own.worker, own.language);
        // It can't start until the task that holds its workspace has ended, so that one must not wait for it.
        let mut above = task.workings.lineage.iter().filter_map(|id| scheduler.store.task(*id).ok());
        if above.any(|above| above.workspace.overlaps(&task.workspace)) {
            task.workings.origin = None;
        }
    }
    task.workings.is_untold = task.workings.origin.is_some();
    enqueue(scheduler, context, &[], std::slice::from_ref(&task))?;
    dispatcher::tell_origin(scheduler, &task)?;
    Ok(task)
}

fn enqueue(scheduler: &Arc<Scheduler>, context: &Context, workers: &[Worker], tasks: &[PhasedTask]) -> Result<()> {
    let unfinished = scheduler.store.open_tasks()?.len();
    ensure!(
        unfinished + tasks.len() <= MAX_UNFINISHED,
        "there are {unfinished} unfinished tasks, and the limit is {MAX_UNFINISHED}"
    );
    for task in tasks {
        if let Some((rival, place)) = moving::rival_of(scheduler, &context.surroundings, &task.workspace)? {
            anyhow::bail!(
                "{}: the task {rival} has that folder, on {place}. Dispatch this one there too, and it waits its turn",
                task.workspace
            );
        }
    }
    scheduler.store.transact(None, |batch| {
        workers.iter().try_for_each(|worker| batch.worker(worker))?;
        tasks.iter().try_for_each(|task| batch.task(task))
    })?;
    tasks.iter().for_each(|task| supervisor::lend(scheduler, task, &context.surroundings));
    schedule::schedule_when_possible(scheduler);
    Ok(())
}
