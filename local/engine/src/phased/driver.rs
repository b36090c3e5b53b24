//! Does what a task's row calls for, one step at a time. A step may be dropped at any point, and begun again.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use futures_util::{FutureExt, future::BoxFuture};
use mework_hosts::calls;
use mework_protocol::{
    board::{Waiting, WaitsFor},
    ids::PhasedTaskId,
    phased::PhasedState,
};
use tokio_util::sync::CancellationToken;

use super::supervisor::DriverState;
use crate::{context::Context, engine::Engine, phased::task::PhasedTask};

pub const PAUSE_AFTER_TROUBLE: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, PartialEq)]
pub enum Step {
    Tell,
    Flush,
    Review,
    Find,
    Claim,
    Open,
    Run,
}

impl PhasedTask {
    pub(super) fn next_step(&self) -> Option<Step> {
        let workings = &self.workings;
        match self.state {
            _ if workings.is_untold && workings.origin.is_some() => Some(Step::Tell),
            _ if self.unflushed_run().is_some() => Some(Step::Flush),
            _ if workings.is_untold => Some(Step::Review),
            PhasedState::Queued if !self.workspace.is_found => Some(Step::Find),
            PhasedState::Running if !workings.has_claimed => Some(Step::Claim),
            PhasedState::Running if self.open_run().is_none() => Some(Step::Open),
            PhasedState::Running => Some(Step::Run),
            _ => None,
        }
    }
}

pub fn is_about_the_link(error: &anyhow::Error) -> bool {
    error.downcast_ref::<mework_hosts::Error>().is_some_and(mework_hosts::Error::is_about_the_link)
}

impl Engine {
    /// Boxed, because a step may start other drivers.
    pub(super) fn drive(self: Arc<Self>, id: PhasedTaskId) -> BoxFuture<'static, ()> {
        async move {
            while let Some((task, step, redirect)) = self.look_at(id) {
                // A task that has ended must not keep the controller for a host that may never come back.
                let _busy = (!task.state.has_ended()).then(|| self.work.token());
                redirect.run_until_cancelled(self.take_or_wait(&task, step)).await;
            }
            self.schedule_when_possible();
        }
        .boxed()
    }

    /// `None` dismisses the driver.
    fn look_at(&self, id: PhasedTaskId) -> Option<(PhasedTask, Step, CancellationToken)> {
        let (mut drivers, task) = (self.supervisor.lock(), self.store.task(id).ok());
        let Some(task) = task.filter(PhasedTask::is_open) else {
            drivers.remove(&id);
            return None;
        };
        let (step, driver) = (task.next_step(), drivers.entry(id).or_default());
        (driver.redirect, driver.conversation) = (step.map(|_| CancellationToken::new()), None);
        driver.trouble = None;
        self.store.tasks_changed.send_replace(());
        Some((task, step?, driver.redirect.clone()?))
    }

    pub(super) fn update_driver(&self, id: PhasedTaskId, change: impl FnOnce(&mut DriverState)) {
        change(self.supervisor.lock().entry(id).or_default());
        self.store.tasks_changed.send_replace(());
    }

    /// A host that is away makes the task wait. Any other fault fails it.
    async fn take_or_wait(self: &Arc<Self>, task: &PhasedTask, step: Step) {
        loop {
            let context = self.context_for(task, step).await;
            let Err(error) = self.take(&context, task, step).await else { return };
            if is_about_the_link(&error) {
                let text = format!("{error:#}. It goes on after `mework connect {}`", task.workspace.host);
                self.update_driver(task.id, |driver| {
                    driver.trouble = Some(Waiting { waits_for: WaitsFor::Login, text })
                });
            } else if self.give_up(task, step, &format!("{error:#}")).is_ok() {
                return;
            }
            tokio::time::sleep(PAUSE_AFTER_TROUBLE).await;
            if self.hosts.link_states().get(&task.workspace.key)
                == Some(&mework_protocol::machines::LinkState::Connected)
            {
                return;
            }
        }
    }

    /// Until a client brings what is lacking, this doesn't return.
    async fn context_for(&self, task: &PhasedTask, step: Step) -> Context {
        let DriverState { surroundings, blocked_reason, .. } =
            self.supervisor.lock().get(&task.id).cloned().unwrap_or_default();
        match surroundings.map(|surroundings| self.context_in(task, &surroundings)) {
            Some(Ok(context)) if blocked_reason.is_none() || !matches!(step, Step::Open | Step::Run) => return context,
            Some(Err(error)) => self.update_driver(task.id, |driver| self.set_blocked_reason(driver, Some(&error))),
            _ => {}
        }
        std::future::pending().await
    }

    async fn take(self: &Arc<Self>, context: &Context, task: &PhasedTask, step: Step) -> Result<()> {
        match step {
            Step::Tell => self.tell_dispatcher(task),
            Step::Flush => self.flush(context, task).await,
            Step::Review => self.wake_reviewer(context, task).await,
            Step::Find => self.find_workspace(context, task).await,
            Step::Claim => self.claim_workspace(context, task).await,
            Step::Open => self.open_phase(context, task).await,
            Step::Run => self.run_phase(context, task).await,
        }
    }

    fn give_up(self: &Arc<Self>, task: &PhasedTask, step: Step, why: &str) -> Result<()> {
        self.move_from(task, |next| {
            match step {
                Step::Flush => {
                    next.task.workings.flushed += 1;
                    next.task.warn(format!("the processes of a phase may still be running: {why}"));
                }
                Step::Tell | Step::Review => {
                    next.task.workings.is_untold = false;
                    next.task.warn(format!("{} could not be told: {why}", task.from));
                }
                Step::Find | Step::Claim | Step::Open | Step::Run => next.fail(why)?,
            }
            Ok(())
        })
    }

    /// For all that wait for the same folder at once, so that their priorities decide which is first.
    async fn find_workspace(self: &Arc<Self>, context: &Context, task: &PhasedTask) -> Result<()> {
        let host = self.await_link(context, &task.workspace).await?;
        let path = host.work(calls::open_folder(task.workspace.path.clone())).await?.path;
        let mut drivers = self.supervisor.lock();
        for waiting in self.store.open_tasks()?.iter().filter(|other| other.workspace == task.workspace) {
            self.alter_in(&mut drivers, waiting.id, |next| {
                (next.task.workspace.path, next.task.workspace.is_found) = (path.clone(), true);
                Ok(())
            })?;
        }
        Ok(())
    }
}
