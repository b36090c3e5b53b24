//! What tasks have to tell the user, and the workers that dispatched them.

use anyhow::Result;
use mework_protocol::board::InboxMessage;

use crate::Scheduler;

/// A name under which the user has dispatched stands for them.
fn addressee<'a>(scheduler: &Scheduler, name: Option<&'a str>) -> Result<Option<&'a str>> {
    match name.map(|name| (name, scheduler.workers.find(name))) {
        Some((name, Err(unknown))) => {
            scheduler.store.tasks(None)?.iter().any(|task| task.from == name).then_some(None).ok_or(unknown)
        }
        _ => Ok(name),
    }
}

pub fn list(scheduler: &Scheduler, of: Option<&str>) -> Result<Vec<InboxMessage>> {
    scheduler.store.inbox(addressee(scheduler, of)?)
}

/// Plans stay, since they wait for a decision.
pub fn clear(scheduler: &Scheduler, of: Option<&str>) -> Result<()> {
    let worker = addressee(scheduler, of)?;
    scheduler.store.transact(None, |batch| batch.clear_inbox(worker))
}
