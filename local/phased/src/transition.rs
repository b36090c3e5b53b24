//! The end of a phase, whether a model, a person or a script asks for it.

use std::sync::Arc;

use anyhow::{Result, anyhow, bail, ensure};
use mework_config::context::Context;
use mework_config::providers;
use mework_formats::digest;
use mework_protocol::{
    board::PhasedStatus,
    phased::{Phase, PhasedState, Priority},
    words::{self, WrongCall},
};
use mework_shared::wire::MAX_ARTIFACT_BYTES;
use mework_store::phased_task::PhasedTask;

use crate::{
    Scheduler,
    artifacts::{self, Desk},
    lookup, moves,
    phase::{LESSONS, artifact_of},
    site, view,
};

const MAX_REPORT_BYTES: usize = 64 * 1024;

#[derive(Clone, Debug)]
pub enum PhaseEnd {
    /// Without an artifact, the phase's own is meant.
    Transition {
        phase: Phase,
        artifact: Option<String>,
    },
    Verdict {
        pass: bool,
        report: String,
    },
}

impl PhaseEnd {
    fn check(&self, task: &PhasedTask) -> Result<()> {
        let (PhasedTask { id, phase: now, .. }, own) = (task, artifact_of(task.phase));
        match task.state {
            PhasedState::Running => {
                ensure!(task.open_run().is_some(), "the {now} phase of the task {id} has not begun yet")
            }
            PhasedState::PendingApproval => {
                bail!("the plan of the task {id} waits for approval; see `mework task approve`")
            }
            state => bail!("the task {id} is {state}"),
        }
        match (self, now.next()) {
            (Self::Transition { .. }, None) => bail!("verify is the last phase, and ends with a verdict"),
            (Self::Transition { phase, .. }, Some(next)) if phase <= now => {
                bail!("phases only go forward: the task is in {now}, and {next} comes next")
            }
            (Self::Transition { phase, .. }, Some(next)) if *phase != next => {
                bail!("no phase can be skipped: the task is in {now}, and {next} comes next")
            }
            (Self::Transition { artifact: Some(given), .. }, _) => {
                let is_own = given.trim_start_matches("./") == own || *given == task.workspace.path.join(own).as_str();
                ensure!(is_own, "the artifact of {now} is {own} in the workspace's root, not {given}");
            }
            (Self::Transition { .. }, _) => {}
            (Self::Verdict { .. }, Some(_)) => bail!("only verify ends with a verdict, and the task is in {now}"),
            (Self::Verdict { report, .. }, None) => {
                ensure!(!report.trim().is_empty(), "the report is empty");
                ensure!(report.len() <= MAX_REPORT_BYTES, "the report is over {} KiB", MAX_REPORT_BYTES >> 10);
            }
        }
        Ok(())
    }
}

/// For a person or a script. `task` tells apart a worker's tasks, if it runs several. It returns after the flush.
pub async fn end_phase_of(
    scheduler: &Arc<Scheduler>,
    context: &Context,
    worker: Option<&str>,
    task: Option<&str>,
    end: PhaseEnd,
) -> Result<PhasedStatus> {
    context.surroundings.require_user("end a phase")?;
    let task = match (task, worker) {
        (Some(id), _) => lookup::phased_task(&scheduler.store, id)?,
        (None, Some(worker)) => current_task_of(scheduler, worker)?,
        (None, None) => bail!(WrongCall("name the worker or the task".into())),
    };
    ensure!(worker.is_none_or(|worker| worker == task.worker), "the task {} is {}'s", task.id, task.worker);
    end.check(&task)?;
    providers::learn_key(context, &task.model).await;
    let host = site::connect_to(&scheduler.runtime.machines, context, &task.workspace).await?;
    end_phase(scheduler, &artifacts::desk(&scheduler.runtime.machines, context, &task.workspace, host), &task, &end)
        .await?;
    view::settled(scheduler, task.id).await
}

fn current_task_of(scheduler: &Scheduler, worker: &str) -> Result<PhasedTask> {
    scheduler.workers.find(worker)?;
    let mut own = scheduler.store.open_tasks()?;
    own.retain(|task| {
        task.worker == worker && matches!(task.state, PhasedState::Running | PhasedState::PendingApproval)
    });
    ensure!(own.len() < 2, WrongCall(format!("{worker} runs several tasks; name one by its id")));
    own.pop().ok_or_else(|| anyhow!("{worker} is running no task"))
}

/// Returns what has become of the task, in words. A refusal changes nothing.
pub async fn end_phase(
    scheduler: &Arc<Scheduler>,
    desk: &Desk<'_>,
    task: &PhasedTask,
    end: &PhaseEnd,
) -> Result<String> {
    end.check(task)?;
    let next = match end {
        PhaseEnd::Verdict { pass, report } => {
            return judge(scheduler, desk, task, *pass, scheduler.runtime.redactor.redact(report.trim())).await;
        }
        PhaseEnd::Transition { phase, .. } => *phase,
    };
    let name = artifact_of(task.phase);
    let text = desk.read(name).await?.text;
    ensure!(
        !text.trim().is_empty(),
        "{}: {} is missing or empty; write it first",
        task.workspace.machine,
        task.workspace.path.join(name)
    );
    if next == Phase::Execute && task.priority == Priority::P0 {
        moves::move_from(scheduler, task, |next| next.wait_for_approval(&text))?;
        return Ok("The plan now waits for approval.".into());
    }
    moves::move_from(scheduler, task, |step| {
        step.keep(name, &text);
        step.go_to(next)
    })?;
    Ok(format!("The {} phase has ended. {next} begins in a fresh context.", task.phase))
}

async fn judge(
    scheduler: &Arc<Scheduler>,
    desk: &Desk<'_>,
    task: &PhasedTask,
    pass: bool,
    mut report: String,
) -> Result<String> {
    let changed = desk.changed_since(&task.workings.fingerprint).await?;
    if pass && changed.is_empty() {
        moves::move_from(scheduler, task, |next| {
            next.keep_verdict(true, &report);
            next.stop_as(PhasedState::Passed, &report)
        })?;
        return Ok("PASS. The task has ended.".into());
    }
    let mut lesson = report.clone();
    if !changed.is_empty() {
        let files = words::shorten(&words::list(&changed), 2_000);
        lesson = format!(
            "Verify changed {files}, so it can't pass. Make what is needed of that change in execute, and leave the files so that the tests don't rewrite them."
        );
        report = format!("{lesson}\n\n{report}");
    }
    // The next attempt is given the report in any case.
    let unwritten = ensure_lesson(desk, task, &lesson, !changed.is_empty()).await.err();
    let goes_on = task.workings.failed_verdicts < task.max_retries;
    moves::move_from(scheduler, task, |next| {
        next.keep_verdict(false, &report);
        unwritten.into_iter().for_each(|error| next.task.warn(format!("no lesson could be added: {error:#}")));
        next.task.workings.failed_verdicts += 1;
        if goes_on {
            next.try_again()
        } else {
            next.fail(&format!("attempt {} failed its verdict: {report}", task.attempt))
        }
    })?;
    let why = if changed.is_empty() { String::new() } else { format!("{lesson} ") };
    Ok(format!(
        "FAIL. {why}{}",
        if goes_on { "A new attempt begins at execute." } else { "No retry is left, so the task has failed." }
    ))
}

/// A failed verdict always leaves a lesson: this one, unless verify wrote its own.
async fn ensure_lesson(desk: &Desk<'_>, task: &PhasedTask, lesson: &str, in_any_case: bool) -> Result<()> {
    let lessons = desk.read(LESSONS).await?;
    let is_due = in_any_case || digest(&lessons.text) == task.workings.lessons_digest;
    let added = format!("{}\n\n### {}, attempt {}\n{lesson}\n", lessons.text.trim_end(), task.title(), task.attempt);
    if is_due && !lessons.text.contains(lesson) && added.len() <= MAX_ARTIFACT_BYTES {
        desk.replace(LESSONS, lessons, added.trim_start().into()).await?;
    }
    Ok(())
}
