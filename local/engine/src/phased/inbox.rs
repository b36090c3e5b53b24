//! What tasks have to tell the user, and the workers that dispatched them.

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::{Engine, PhasedState, PhasedTaskId};

/// It is withdrawn when its task leaves that state. This is a storage format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct InboxMessage {
    #[ts(type = "string")]
    pub time: Timestamp,
    /// A worker, or else the user.
    pub to: Option<String>,
    pub task: PhasedTaskId,
    pub title: String,
    pub worker: String,
    /// `pending_approval`, `passed` or `failed`.
    pub state: PhasedState,
    /// The plan, the report, or why it failed.
    pub text: String,
    /// For approving exactly that plan.
    pub plan_digest: Option<String>,
}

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
