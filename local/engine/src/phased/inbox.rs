//! What tasks have to tell the user, and the workers that dispatched them.

use anyhow::Result;
use mework_protocol::board::InboxMessage;

use crate::engine::Engine;

impl Engine {
    /// A name under which the user has dispatched stands for them.
    fn addressee<'a>(&self, name: Option<&'a str>) -> Result<Option<&'a str>> {
        match name.map(|name| (name, self.worker(name))) {
            Some((name, Err(unknown))) => {
                self.store.tasks(None)?.iter().any(|task| task.from == name).then_some(None).ok_or(unknown)
            }
            _ => Ok(name),
        }
    }

    pub fn inbox(&self, of: Option<&str>) -> Result<Vec<InboxMessage>> {
        self.store.inbox(self.addressee(of)?)
    }

    /// Plans stay, since they wait for a decision.
    pub fn clear_inbox(&self, of: Option<&str>) -> Result<()> {
        let worker = self.addressee(of)?;
        self.store.transact(None, |batch| batch.clear_inbox(worker))
    }
}
