//! The calls that end a phase, dispatch a task, or review a plan.

use anyhow::{Context as _, Result, ensure};
use mework_approvals::Access;
use mework_formats::digest;
use mework_shared::HostPath;

use super::{
    Turn,
    approval::Details,
    call::{Halt, Running},
};
use crate::{
    CallResult, Decision, Dispatch, Duty, Phase, PhaseEnd, PhasedTaskId, Priority, WorkerChange,
    conversation::tasks::Task,
    phased::{
        artifacts::{Desk, is_artifact},
        flush::MAX_LISTED_FILES,
    },
    tools::phased::PhasedAction,
};

fn refused(error: anyhow::Error) -> Halt {
    Halt::told(format!("Refused: {error:#}"))
}

impl Turn {
    pub(super) fn duty(&self) -> Option<Duty> {
        self.conversation.state().record().duty.clone()
    }

    pub(super) fn phase(&self) -> Option<Phase> {
        self.duty()?.phase
    }

    /// Verify must leave these alone too, though Git may not track them yet.
    pub(super) fn note_written(&self, path: &HostPath) -> Result<()> {
        let Some(duty) = self.duty().filter(|duty| duty.phase == Some(Phase::Execute)) else { return Ok(()) };
        let task = self.engine.store.task(duty.task)?;
        let (written, path) = (&task.workings.written, path.below(&task.workspace.path));
        let Some(path) =
            path.filter(|path| !is_artifact(path) && !written.contains(*path) && written.len() < MAX_LISTED_FILES)
        else {
            return Ok(());
        };
        self.engine.alter(task.id, |next| {
            next.task.workings.written.insert(path.into());
            Ok(())
        })
    }
}

impl Running<'_> {
    pub async fn use_phased(&self, action: &PhasedAction) -> Result<CallResult, Halt> {
        match action {
            PhasedAction::End(end) => self.doing_its_duty(self.end_phase(end)).await,
            PhasedAction::Dispatch { to, task, priority } => self.dispatch(to, task, *priority).await,
            PhasedAction::Review { task, decision } if self.turn.duty().is_some_and(|duty| duty.phase.is_none()) => {
                self.doing_its_duty(self.review(task, decision)).await
            }
            PhasedAction::Review { task, decision } => {
                self.unless_stopped(async { self.review(task, decision).await.map(CallResult::ok).map_err(refused) })
                    .await
            }
        }
    }

    /// The mark is set first, since the task's driver may look for it as soon as the task has moved.
    async fn doing_its_duty(&self, step: impl Future<Output = Result<String>>) -> Result<CallResult, Halt> {
        let conversation = &self.turn.conversation;
        conversation.mark_duty_done(true);
        let result = self.unless_stopped(async { step.await.map(CallResult::ok).map_err(refused) }).await;
        conversation.mark_duty_done(result.is_ok());
        result
    }

    async fn end_phase(&self, end: &PhaseEnd) -> Result<String> {
        let Turn { engine, setup, .. } = self.turn;
        let outstanding: Vec<_> = self
            .turn
            .conversation
            .state()
            .tasks()
            .iter()
            .filter(|task| task.is_outstanding())
            .map(Task::address)
            .collect();
        ensure!(
            outstanding.is_empty(),
            "this has not ended yet: {}. Wait with task_wait, or end it with task_stop",
            outstanding.join(", ")
        );
        let task = engine.task_at(&self.turn.duty().context("this conversation is no phase of a task")?)?;
        let desk =
            Desk { engine, context: &setup.starter.context, site: &task.workspace, host: setup.host(0).await?.clone() };
        engine.end_phase(&desk, &task, end).await
    }

    async fn dispatch(&self, to: &str, task: &str, priority: Priority) -> Result<CallResult, Halt> {
        let details =
            Details { folder: self.workspace.path.clone(), subject: format!("{to} ({priority}): {task}"), diff: None };
        self.approve(None, Access::Beyond("sets another worker to work"), details).await?;
        if self.is_planning() {
            return Err(Halt::told("Not run: Plan mode is on, and a worker would change files."));
        }
        let (Turn { engine, setup, conversation, .. }, id) = (self.turn, PhasedTaskId::random());
        let dispatch = Dispatch {
            task: task.into(),
            to: WorkerChange { worker: to.into(), ..WorkerChange::default() },
            priority,
            budget: self.turn.duty().map_or(setup.starter.options.budget, |duty| duty.budget),
            ..Dispatch::default()
        };
        self.note_own_ticket(&mut conversation.state(), id.0)?;
        let task = engine.delegate(&setup.starter.context, &conversation.record(), id, dispatch).map_err(refused)?;
        Ok(CallResult::ok(match task.workings.origin {
            Some(_) => format!(
                "Dispatched to {to} as task:{id}. You will be told when it ends, or when its plan needs review."
            ),
            None => format!(
                "Queued for {to} as {id}. Its workspace is busy with the task that you are a part of, so it starts after that. Don't wait for it."
            ),
        }))
    }

    async fn review(&self, id: &str, decision: &Decision) -> Result<String> {
        let (Turn { engine, setup, conversation, .. }, worker) = (self.turn, self.turn.duty().map(|duty| duty.worker));
        let (task, context) = (engine.phased_task(id)?, &setup.starter.context);
        task.check_reviewer(worker.as_deref())?;
        let is_origin = engine.origin_of(&task).is_some_and(|origin| origin.id == conversation.id);
        ensure!(
            is_origin || worker.as_ref() == Some(&task.from),
            "only {}, who dispatched it, or the user can review that plan",
            task.from
        );
        ensure!(!self.is_planning(), "Plan mode is on, and the worker would change files");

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
}
