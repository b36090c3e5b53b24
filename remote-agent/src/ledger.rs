//! Every write and job that the controller has not yet collected. This is why nothing runs twice.

use std::{
    collections::{HashMap, VecDeque},
    sync::{Arc, Mutex},
    time::Duration,
};

use mework_shared::{
    Epoch, Id, RequestId, Ticket,
    wire::{Fault, JobSummary, Outcome},
};
use tokio::{sync::watch, time::Instant};

use crate::jobs::Job;

const MAX_ENTRIES: usize = 1024;
/// Enough to recognise any duplicate that was still on its way when its request was released.
const REMEMBERED_RELEASES: usize = 4096;
pub const KEEP_RESULTS: Duration = Duration::from_secs(7 * 24 * 60 * 60);

#[derive(Clone)]
pub enum Entry {
    /// Anything with an effect and one result: a write, or a hook.
    Change {
        result: watch::Receiver<Option<Result<Outcome, Fault>>>,
        started: Instant,
    },
    Job(Arc<Job>),
}

pub struct Ledger {
    pub epoch: Epoch,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    entries: HashMap<RequestId, Entry>,
    released: VecDeque<RequestId>,
    /// Those of them that a recall has found never to have been admitted.
    barred: VecDeque<RequestId>,
    /// The Mework home that made each request.
    owners: HashMap<RequestId, Id>,
}

impl Ledger {
    pub fn new(epoch: Epoch) -> Self {
        Self { epoch, state: Mutex::default() }
    }

    /// The ticket's entry, made by `start` if this is the first time that the ticket is seen.
    pub fn admit(&self, ticket: Ticket, start: impl FnOnce() -> Result<Entry, Fault>) -> Result<Entry, Fault> {
        if let Some(entry) = self.recall(ticket)? {
            return Ok(entry);
        }
        // The daemon's tasks share one thread, so no duplicate can come between the look-up and the insert.
        let mut state = self.state.lock().unwrap();
        if state.entries.len() >= MAX_ENTRIES {
            return Err(Fault::failed(format!("the agent already holds {MAX_ENTRIES} jobs; see `mework jobs`")));
        }
        let entry = start()?;
        state.entries.insert(ticket.id, entry.clone());
        Ok(entry)
    }

    /// `None` means for certain that the ticket was never used.
    pub fn recall(&self, ticket: Ticket) -> Result<Option<Entry>, Fault> {
        let state = self.state.lock().unwrap();
        if ticket.epoch != self.epoch {
            Err(Fault::outcome_unknown())
        } else if state.released.contains(&ticket.id) {
            Err(Fault::no_such_request(ticket.id))
        } else {
            Ok(state.entries.get(&ticket.id).cloned())
        }
    }

    /// As [`Self::recall`], and a ticket that was never used can't be from then on. Asking again gives the same answer.
    pub fn recall_or_bar(&self, ticket: Ticket) -> Result<Option<Entry>, Fault> {
        if self.state.lock().unwrap().barred.contains(&ticket.id) {
            return Ok(None);
        }
        let entry = self.recall(ticket)?;
        if entry.is_none() {
            self.release(ticket.id);
            let barred = &mut self.state.lock().unwrap().barred;
            barred.truncate(REMEMBERED_RELEASES - 1);
            barred.push_front(ticket.id);
        }
        Ok(entry)
    }

    pub fn knows(&self, id: RequestId) -> bool {
        self.state.lock().unwrap().entries.contains_key(&id)
    }

    pub fn job(&self, id: RequestId) -> Result<Arc<Job>, Fault> {
        self.state.lock().unwrap().entries.get(&id).cloned().ok_or(Fault::no_such_request(id))?.into_job()
    }

    /// Also bars an id that was never admitted, so that a cancelled request can't start late.
    pub fn release(&self, id: RequestId) {
        let mut state = self.state.lock().unwrap();
        if state.released.len() == REMEMBERED_RELEASES {
            state.released.pop_front();
        }
        state.released.push_back(id);
        state.owners.remove(&id);
        if let Some(Entry::Job(job)) = state.entries.remove(&id) {
            job.discard();
        }
    }

    pub fn release_earlier(&self, owner: &str, but: RequestId) {
        let is_earlier = |(id, entry): &(&RequestId, &Entry)| {
            **id != but && matches!(entry, Entry::Job(job) if job.is_owned_by(owner))
        };
        let earlier: Vec<_> = self.state.lock().unwrap().entries.iter().filter(is_earlier).map(|(id, _)| *id).collect();
        earlier.into_iter().for_each(|id| self.release(id));
    }

    pub fn summaries(&self) -> Vec<JobSummary> {
        self.expire();
        let state = self.state.lock().unwrap();
        state.entries.values().filter_map(|entry| entry.clone().into_job().ok()?.summary()).collect()
    }

    /// Before the request is admitted, which it may never be.
    pub fn note_owner(&self, id: RequestId, owner: Id) {
        let State { entries, owners, .. } = &mut *self.state.lock().unwrap();
        if owners.len() >= 2 * MAX_ENTRIES {
            owners.retain(|id, _| entries.contains_key(id));
        }
        owners.insert(id, owner);
    }

    /// Of writes, hooks and commands that have ended, and are not known to be `owner`'s.
    pub fn count_results_of_others(&self, owner: Id) -> usize {
        let is_result = |entry: &Entry| match entry {
            Entry::Change { .. } => true,
            Entry::Job(job) => job.summary().is_some_and(|summary| summary.exit.is_some()),
        };
        let state = self.state.lock().unwrap();
        state.entries.iter().filter(|(id, entry)| state.owners.get(id) != Some(&owner) && is_result(entry)).count()
    }

    pub fn is_empty(&self) -> bool {
        self.state.lock().unwrap().entries.is_empty()
    }

    pub fn expire(&self) {
        let is_expired = |entry: &Entry| match entry {
            Entry::Change { started, .. } => started.elapsed() > KEEP_RESULTS,
            Entry::Job(job) => job.is_abandoned(),
        };
        let state = self.state.lock().unwrap();
        let expired: Vec<_> = state.entries.iter().filter(|(_, entry)| is_expired(entry)).map(|(id, _)| *id).collect();
        drop(state);
        expired.into_iter().for_each(|id| self.release(id));
    }
}

impl Entry {
    pub fn into_job(self) -> Result<Arc<Job>, Fault> {
        match self {
            Self::Job(job) => Ok(job),
            Self::Change { .. } => Err(Fault::failed("that id belongs to a file change, not to a job")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ticket_that_was_never_used_is_recalled_so_each_time_and_starts_nothing() {
        let ledger = Ledger::new(Epoch::random());
        let ticket = Ticket { id: RequestId::random(), epoch: ledger.epoch };
        for _ in 0..2 {
            assert!(matches!(ledger.recall_or_bar(ticket), Ok(None)));
        }
        assert!(ledger.admit(ticket, || panic!("it has started late")).is_err());
    }
}
