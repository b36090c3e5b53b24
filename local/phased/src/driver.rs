//! Does what a task's row calls for, one step at a time. A step may be dropped at any point, and begun again.

use std::sync::Arc;

use anyhow::Result;
use futures_util::{FutureExt, future::BoxFuture};
use mework_config::context::Context;
use mework_hosts::calls;
use mework_protocol::{
    board::{Waiting, WaitsFor},
    ids::PhasedTaskId,
};
use mework_runtime::problem::problem_of;
use mework_store::phased_task::PhasedTask;
use tokio_util::sync::CancellationToken;

use crate::{
    Scheduler, artifacts, dispatcher, flush, moves, opening, running,
    schedule::{self, PAUSE_AFTER_TROUBLE},
    site,
    step::{Step, next_step},
    supervisor::{self, DriverState, update_driver},
};

fn is_about_the_link(error: &anyhow::Error) -> bool {
    error.downcast_ref::<mework_hosts::Error>().is_some_and(mework_hosts::Error::is_about_the_link)
}

/// Boxed, because a step may start other drivers.
pub fn drive(scheduler: Arc<Scheduler>, id: PhasedTaskId) -> BoxFuture<'static, ()> {
    async move {
        while let Some((task, step, redirect)) = look_at(&scheduler, id) {
            // A task that has ended must not keep the controller for a host that may never come back.
            let _busy = (!task.state.has_ended()).then(|| scheduler.runtime.work.token());
            redirect.run_until_cancelled(take_or_wait(&scheduler, &task, step)).await;
        }
        schedule::schedule_when_possible(&scheduler);
    }
    .boxed()
}

/// `None` dismisses the driver.
fn look_at(scheduler: &Scheduler, id: PhasedTaskId) -> Option<(PhasedTask, Step, CancellationToken)> {
    let (mut drivers, task) = (scheduler.supervisor.lock(), scheduler.store.task(id).ok());
    let Some(task) = task.filter(|task| task.is_open() && !supervisor::is_moving(scheduler, id)) else {
        drivers.remove(&id);
        return None;
    };
    let (step, driver) = (next_step(&task), drivers.entry(id).or_default());
    (driver.redirect, driver.conversation) = (step.map(|_| CancellationToken::new()), None);
    driver.trouble = None;
    scheduler.store.tasks_changed.send_replace(());
    Some((task, step?, driver.redirect.clone()?))
}

/// A host that is away makes the task wait. Any other fault fails it.
async fn take_or_wait(scheduler: &Arc<Scheduler>, task: &PhasedTask, step: Step) {
    loop {
        let context = context_for(scheduler, task, step).await;
        let Err(error) = take(scheduler, &context, task, step).await else { return };
        if is_about_the_link(&error) {
            let text = format!("{error:#}. It goes on once you connect to {}", task.workspace.host);
            update_driver(scheduler, task.id, |driver| {
                driver.trouble = Some(Waiting { waits_for: WaitsFor::Login, text, problem: problem_of(&error) })
            });
        } else if give_up(scheduler, task, step, &error).is_ok() {
            return;
        }
        tokio::time::sleep(PAUSE_AFTER_TROUBLE).await;
        if scheduler.runtime.hosts.link_states().get(&task.workspace.key)
            == Some(&mework_protocol::machines::LinkState::Connected)
        {
            return;
        }
    }
}

/// Until a client brings what is lacking, this doesn't return.
async fn context_for(scheduler: &Scheduler, task: &PhasedTask, step: Step) -> Context {
    let DriverState { surroundings, blocked_reason, .. } =
        scheduler.supervisor.lock().get(&task.id).cloned().unwrap_or_default();
    match surroundings.map(|surroundings| supervisor::context_in(scheduler, task, &surroundings)) {
        Some(Ok(context)) if blocked_reason.is_none() || !matches!(step, Step::Open | Step::Run) => return context,
        Some(Err(error)) => {
            update_driver(scheduler, task.id, |driver| supervisor::set_blocked_reason(scheduler, driver, Some(&error)))
        }
        _ => {}
    }
    std::future::pending().await
}

async fn take(scheduler: &Arc<Scheduler>, context: &Context, task: &PhasedTask, step: Step) -> Result<()> {
    match step {
        Step::Tell => dispatcher::tell_dispatcher(scheduler, task),
        Step::Flush => flush::flush(scheduler, context, task).await,
        Step::Review => dispatcher::wake_reviewer(scheduler, context, task).await,
        Step::Find => find_workspace(scheduler, context, task).await,
        Step::Claim => artifacts::claim_workspace(scheduler, context, task).await,
        Step::Open => opening::open_phase(scheduler, context, task).await,
        Step::Run => running::run_phase(scheduler, context, task).await,
    }
}

fn give_up(scheduler: &Arc<Scheduler>, task: &PhasedTask, step: Step, error: &anyhow::Error) -> Result<()> {
    let why = &format!("{error:#}");
    moves::move_from(scheduler, task, |next| {
        match step {
            Step::Flush => {
                next.task.workings.flushed += 1;
                next.task.warn(format!("the processes of a phase may still be running: {why}"));
            }
            Step::Tell | Step::Review => {
                next.task.workings.is_untold = false;
                next.task.warn(format!("{} could not be told: {why}", task.from));
            }
            Step::Find | Step::Claim | Step::Open | Step::Run => {
                next.fail(why)?;
                next.task.problem = problem_of(error);
            }
        }
        Ok(())
    })
}

/// For all that wait for the same folder at once, so that their priorities decide which is first.
async fn find_workspace(scheduler: &Arc<Scheduler>, context: &Context, task: &PhasedTask) -> Result<()> {
    let host = site::await_link(&scheduler.runtime.machines, context, &task.workspace).await?;
    let path = host.work(calls::open_folder(task.workspace.path.clone())).await?.path;
    let mut drivers = scheduler.supervisor.lock();
    for waiting in scheduler.store.open_tasks()?.iter().filter(|other| other.workspace == task.workspace) {
        moves::alter_in(scheduler, &mut drivers, waiting.id, |next| {
            (next.task.workspace.path, next.task.workspace.is_found) = (path.clone(), true);
            Ok(())
        })?;
    }
    Ok(())
}
