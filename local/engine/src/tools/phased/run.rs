//! The calls that end a phase, dispatch a task, or review a plan.

use anyhow::{Context as _, Result, ensure};
use mework_approvals::Access;
use mework_formats::digest;
use mework_protocol::{
    board::{Dispatch, WorkerChange},
    ids::PhasedTaskId,
    phased::Priority,
    timeline::CallResult,
};

use crate::{
    conversation::tasks::BackgroundTask,
    phased::{artifacts::Desk, control::Decision, transition::PhaseEnd},
    tools::phased::PhasedAction,
    turn::{
        approval::Details,
        call::{Halt, Running},
    },
};

fn refused(error: anyhow::Error) -> Halt {
    Halt::told(format!("Refused: {error:#}"))
}

pub async fn use_phased(running: &Running<'_>, action: &PhasedAction) -> Result<CallResult, Halt> {
    match action {
        PhasedAction::End(end) => ending_its_work(running, end_phase(running, end)).await,
        PhasedAction::Dispatch { to, task, priority } => dispatch(running, to, task, *priority).await,
        PhasedAction::Review { task, decision }
            if running.turn.phase_work().is_some_and(|phase_work| phase_work.phase.is_none()) =>
        {
            ending_its_work(running, review(running, task, decision)).await
        }
        PhasedAction::Review { task, decision } => {
            running
                .unless_stopped(async { review(running, task, decision).await.map(CallResult::ok).map_err(refused) })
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

async fn end_phase(running: &Running<'_>, end: &PhaseEnd) -> Result<String> {
    let engine = running.turn.engine();
    let setup = running.turn.setup();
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
    let task = engine.task_at(&running.turn.phase_work().context("this conversation is no phase of a task")?)?;
    let desk =
        Desk { engine, context: &setup.starter.context, site: &task.workspace, host: setup.host(0).await?.clone() };
    engine.end_phase(&desk, &task, end).await
}

async fn dispatch(running: &Running<'_>, to: &str, task: &str, priority: Priority) -> Result<CallResult, Halt> {
    let details =
        Details { folder: running.workspace.path.clone(), subject: format!("{to} ({priority}): {task}"), diff: None };
    running.approve(None, Access::Beyond("sets another worker to work"), details).await?;
    if running.is_planning() {
        return Err(Halt::told("Not run: Plan mode is on, and a worker would change files."));
    }
    let engine = running.turn.engine();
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
    let task = engine.delegate(&setup.starter.context, &conversation.record(), id, dispatch).map_err(refused)?;
    Ok(CallResult::ok(match task.workings.origin {
        Some(_) => {
            format!("Dispatched to {to} as task:{id}. You will be told when it ends, or when its plan needs review.")
        }
        None => format!(
            "Queued for {to} as {id}. Its workspace is busy with the task that you are a part of, so it starts after that. Don't wait for it."
        ),
    }))
}

async fn review(running: &Running<'_>, id: &str, decision: &Decision) -> Result<String> {
    let engine = running.turn.engine();
    let setup = running.turn.setup();
    let conversation = running.turn.conversation();
    let worker = running.turn.phase_work().map(|phase_work| phase_work.worker);
    let task = engine.phased_task(id)?;
    let context = &setup.starter.context;
    task.check_reviewer(worker.as_deref())?;
    let is_origin = engine.origin_of(&task).is_some_and(|origin| origin.id == conversation.id);
    ensure!(
        is_origin || worker.as_ref() == Some(&task.from),
        "only {}, who dispatched it, or the user can review that plan",
        task.from
    );
    ensure!(!running.is_planning(), "Plan mode is on, and the worker would change files");

    let plan = engine.current_plan(context, &task).await?;
    if matches!(decision, Decision::Approve { .. }) && digest(&plan) != task.workings.shown_plan {
        engine.alter(task.id, |next| {
            next.task.workings.shown_plan = digest(&plan);
            Ok(())
        })?;
        anyhow::bail!("the plan has been edited since you were shown it. Review it as it is now:\n{plan}");
    }
    engine.decide(context, &task, &plan, decision.clone())?;
    engine.tell_origin(&task)?;
    Ok(if matches!(decision, Decision::Approve { .. }) {
        "Approved. It is being executed."
    } else {
        "Sent back for a new plan."
    }
    .into())
}
