//! The calls that end a phase, dispatch a task, or review a plan.

use std::sync::Arc;

use anyhow::{Context as _, Result, ensure};
use mework_approvals::Access;
use mework_conversation::tasks::BackgroundTask;
use mework_formats::digest;
use mework_protocol::{
    board::{Dispatch, WorkerChange},
    ids::PhasedTaskId,
    phased::Priority,
    timeline::CallResult,
};
use mework_runtime::turn::call::{Halt, Running, approval::Details};

use super::PhasedAction;
use crate::{
    Scheduler, artifacts,
    control::{self, Decision, check_reviewer},
    dispatch, dispatcher, lookup, moves,
    transition::{self, PhaseEnd},
};

fn refused(error: anyhow::Error) -> Halt {
    Halt::told(format!("Refused: {error:#}"))
}

pub async fn use_phased(
    scheduler: &Arc<Scheduler>,
    running: &Running<'_>,
    action: &PhasedAction,
) -> Result<CallResult, Halt> {
    match action {
        PhasedAction::End(end) => ending_its_work(running, end_phase(scheduler, running, end)).await,
        PhasedAction::Dispatch { to, task, priority } => dispatch(scheduler, running, to, task, *priority).await,
        PhasedAction::Review { task, decision }
            if running.turn.phase_work().is_some_and(|phase_work| phase_work.phase.is_none()) =>
        {
            ending_its_work(running, review(scheduler, running, task, decision)).await
        }
        PhasedAction::Review { task, decision } => {
            running
                .unless_stopped(async {
                    review(scheduler, running, task, decision).await.map(CallResult::ok).map_err(refused)
                })
                .await
        }
    }
}

/// The mark is set first, since the task's driver may look for it as soon as the task has moved.
async fn ending_its_work(
    running: &Running<'_>,
    step: impl Future<Output = Result<String>>,
) -> Result<CallResult, Halt> {
    let conversation = running.turn.conversation();
    conversation.set_work_ended(true);
    let result = running.unless_stopped(async { step.await.map(CallResult::ok).map_err(refused) }).await;
    conversation.set_work_ended(result.is_ok());
    result
}

async fn end_phase(scheduler: &Arc<Scheduler>, running: &Running<'_>, end: &PhaseEnd) -> Result<String> {
    let setup = running.turn.setup();
    let has_a_message = !running.turn.conversation().state().queue().is_empty();
    anyhow::ensure!(!has_a_message, "the user has just sent a message. Heed it, and then end the phase");
    let outstanding: Vec<_> = running
        .turn
        .conversation()
        .state()
        .tasks()
        .iter()
        .filter(|task| task.is_outstanding())
        .map(BackgroundTask::address)
        .collect();
    ensure!(
        outstanding.is_empty(),
        "this has not ended yet: {}. Wait with task_wait, or end it with task_stop",
        outstanding.join(", ")
    );
    let task = lookup::task_at(
        &scheduler.store,
        &running.turn.phase_work().context("this conversation is no phase of a task")?,
    )?;
    let desk = artifacts::desk(
        &scheduler.runtime.machines,
        &setup.starter.context,
        &task.workspace,
        setup.host(0).await?.clone(),
    );
    transition::end_phase(scheduler, &desk, &task, end).await
}

async fn dispatch(
    scheduler: &Arc<Scheduler>,
    running: &Running<'_>,
    to: &str,
    task: &str,
    priority: Priority,
) -> Result<CallResult, Halt> {
    let details = Details {
        folder: running.workspace.path.clone(),
        subject: format!("{to} ({priority}): {task}"),
        ..Details::default()
    };
    running.approve(None, Access::Beyond("sets another worker to work"), details).await?;
    if running.is_planning() {
        return Err(Halt::told("Not run: Plan mode is on, and a worker would change files."));
    }
    let setup = running.turn.setup();
    let conversation = running.turn.conversation();
    let id = PhasedTaskId::random();
    let dispatch = Dispatch {
        task: task.into(),
        to: WorkerChange { worker: to.into(), ..WorkerChange::default() },
        priority,
        budget: running.turn.phase_work().map_or(setup.starter.options.budget, |phase_work| phase_work.budget),
        ..Dispatch::default()
    };
    running.note_own_ticket(&mut conversation.state(), id.0)?;
    let task =
        dispatch::delegate(scheduler, &setup.starter.context, &conversation.record(), id, dispatch).map_err(refused)?;
    Ok(CallResult::ok(match task.workings.origin {
        Some(_) => {
            format!("Dispatched to {to} as task:{id}. You will be told when it ends, or when its plan needs review.")
        }
        None => format!(
            "Queued for {to} as {id}. Its workspace is busy with the task that you are a part of, so it starts after that. Don't wait for it."
        ),
    }))
}

async fn review(scheduler: &Arc<Scheduler>, running: &Running<'_>, id: &str, decision: &Decision) -> Result<String> {
    let setup = running.turn.setup();
    let conversation = running.turn.conversation();
    let worker = running.turn.phase_work().map(|phase_work| phase_work.worker);
    let task = lookup::phased_task(&scheduler.store, id)?;
    let context = &setup.starter.context;
    check_reviewer(&task, worker.as_deref())?;
    let is_origin = lookup::origin_of(scheduler, &task).is_some_and(|origin| origin.id == conversation.id);
    ensure!(
        is_origin || worker.as_ref() == Some(&task.from),
        "only {}, who dispatched it, or the user can review that plan",
        task.from
    );
    ensure!(!running.is_planning(), "Plan mode is on, and the worker would change files");

    let plan = artifacts::current_plan(scheduler, context, &task).await?;
    if matches!(decision, Decision::Approve { .. }) && digest(&plan) != task.workings.shown_plan {
        moves::alter(scheduler, task.id, |next| {
            next.task.workings.shown_plan = digest(&plan);
            Ok(())
        })?;
        anyhow::bail!("the plan has been edited since you were shown it. Review it as it is now:\n{plan}");
    }
    control::decide(scheduler, context, &task, &plan, decision.clone())?;
    dispatcher::tell_origin(scheduler, &task)?;
    Ok(if matches!(decision, Decision::Approve { .. }) {
        "Approved. It is being executed."
    } else {
        "Sent back for a new plan."
    }
    .into())
}
