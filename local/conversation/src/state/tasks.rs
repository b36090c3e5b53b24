//! The background tasks of a conversation.

use anyhow::Result;

use super::State;
use crate::{
    Conversation,
    tasks::{BackgroundResult, BackgroundTask},
};

pub const MAX_RUNNING: usize = 32;

impl State {
    pub fn running_tasks(&self) -> impl Iterator<Item = &BackgroundTask> {
        self.tasks.iter().filter(|task| task.result.is_none())
    }

    /// The output of the user's own command is none: it waits for a request that is made anyway.
    pub fn has_news(&self) -> bool {
        self.tasks.iter().any(|task| task.awaits_collection() && !task.is_by_user)
    }

    pub fn numbered(&self, number: u32) -> &BackgroundTask {
        &self.tasks[number as usize - 1]
    }

    /// For what is not stored.
    pub(super) fn numbered_mut(&mut self, number: u32) -> &mut BackgroundTask {
        &mut self.tasks[number as usize - 1]
    }

    /// For whoever will see it to its result. `None` if it has one, or someone else is doing that.
    pub fn watch_task(&mut self, number: u32) -> Option<BackgroundTask> {
        let task = self.numbered_mut(number);
        if task.is_watched || task.result.is_some() {
            return None;
        }
        task.is_watched = true;
        Some(task.clone())
    }

    pub fn unwatch_task(&mut self, number: u32) {
        self.numbered_mut(number).is_watched = false;
    }

    pub fn note_forwarded_port(&mut self, number: u32, port: u16) {
        if let Some(server) = &mut self.numbered_mut(number).server {
            server.forwarded_from = Some(port);
        }
    }

    /// It has stopped, with nothing to do until it hears from what it dispatched.
    pub fn awaits_dispatched(&self) -> bool {
        !self.activity.is_running()
            && self.has_stopped_talking()
            && self.tasks.iter().any(BackgroundTask::is_outstanding)
    }

    /// A dev server's address is used again, so it means the latest.
    pub fn task(&self, address: &str) -> Result<&BackgroundTask, String> {
        let names = |task: &BackgroundTask| [task.address(), task.number.to_string(), task.job.to_string()];
        let found = self.tasks.iter().rfind(|task| names(task).iter().any(|name| name == address));
        found.ok_or_else(|| format!("There is no task {address:?}. task_list shows those that there are."))
    }

    pub fn require_room_for_a_task(&self) -> Result<(), String> {
        match self.running_tasks().count() {
            MAX_RUNNING.. => {
                Err(format!("Not run: {MAX_RUNNING} tasks are running already. Stop one, or wait for one."))
            }
            _ => Ok(()),
        }
    }

    /// The addresses of the subagents and workflows that are at work, if any.
    pub fn delegates(&self) -> Option<String> {
        let addresses: Vec<_> =
            self.running_tasks().filter(|task| task.is_delegated()).map(BackgroundTask::address).collect();
        (!addresses.is_empty()).then(|| addresses.join(", "))
    }

    /// Numbers it. A job that is a task already stays the one that it is.
    pub fn add_task(&mut self, task: BackgroundTask) -> Result<BackgroundTask> {
        if let Some(known) = self.tasks.iter().find(|known| known.job == task.job) {
            return Ok(known.clone());
        }
        let task = BackgroundTask { number: self.tasks.len() as u32 + 1, ..task };
        self.save(&task)?;
        self.tasks.push(task.clone());
        self.announce();
        Ok(task)
    }

    pub fn update_task(&mut self, number: u32, change: impl FnOnce(&mut BackgroundTask)) -> Result<()> {
        let mut task = self.numbered(number).clone();
        change(&mut task);
        self.save(&task)?;
        *self.numbered_mut(number) = task;
        self.announce();
        Ok(())
    }

    /// Ends it with a result that the model need not be told.
    pub fn close_task(&mut self, number: u32, result: BackgroundResult) -> Result<()> {
        self.update_task(number, |task| (task.result, task.collected) = (Some(result), true))
    }
}

impl Conversation {
    pub async fn task_ended(&self, number: u32) {
        self.wait_until(|state| state.numbered(number).result.is_some()).await;
    }
}
