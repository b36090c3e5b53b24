//! The calls of the reply that is being carried out, and what a card for one of them has settled for the others.

use std::collections::HashMap;

use mework_conversation::prompts;
use mework_shared::HostPath;

use super::PendingCall;

#[derive(Default)]
pub struct Siblings {
    calls: Vec<PendingCall>,
    /// By entry, the files that a card has shown.
    allowed: HashMap<u32, Vec<HostPath>>,
    declined: Vec<u32>,
    /// The entry of a call that the user declined with a reason.
    held_back_after: Option<u32>,
}

/// The later edits that a card covers.
#[derive(Default)]
pub struct Covered {
    pub entries: Vec<u32>,
    pub paths: Vec<HostPath>,
}

impl Siblings {
    pub fn new(calls: &[PendingCall]) -> Self {
        Self { calls: calls.into(), ..Self::default() }
    }

    /// Those that no card has settled.
    pub fn open_after(&self, entry: u32) -> Vec<PendingCall> {
        let is_open =
            |call: &&PendingCall| !self.allowed.contains_key(&call.entry) && self.refusal(call.entry).is_none();
        self.calls.iter().filter(|call| call.entry > entry).filter(is_open).cloned().collect()
    }

    pub fn allow(&mut self, covered: &Covered) {
        self.allowed.extend(covered.entries.iter().map(|entry| (*entry, covered.paths.clone())));
    }

    /// A reason may well hold for all that the model meant to do next.
    pub fn decline(&mut self, entry: u32, covered: &Covered, reason: Option<&str>) {
        self.declined.extend(&covered.entries);
        if reason.is_some_and(|reason| !reason.trim().is_empty()) {
            self.held_back_after.get_or_insert(entry);
        }
    }

    pub fn allowed_paths(&self, entry: u32) -> Vec<HostPath> {
        self.allowed.get(&entry).cloned().unwrap_or_default()
    }

    /// What the model is told, if this call is not to run.
    pub fn refusal(&self, entry: u32) -> Option<String> {
        if self.held_back_after.is_some_and(|declined| entry > declined) {
            return Some(prompts::NOT_RUN_HELD_BACK.into());
        }
        self.declined.contains(&entry).then(|| prompts::denied_by_user(None))
    }
}
