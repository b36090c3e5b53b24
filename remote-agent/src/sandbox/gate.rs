//! Decides a command's connections. One that no rule settles waits here, until the controller has asked the user.

use std::{
    collections::HashMap,
    net::ToSocketAddrs,
    sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, Weak},
};

use mework_shared::{
    RequestId,
    network::Destination,
    wire::{Confined, NetworkRules, Reach, Refusal},
};
use tokio::sync::watch;

/// Past this, a command's new destinations are refused unasked.
const MAX_DESTINATIONS: usize = 256;
const MAX_REFUSALS: usize = 8;

pub struct Gate {
    reach: Reach,
    rules: NetworkRules,
    state: Mutex<State>,
    answered: Condvar,
    asked: watch::Sender<()>,
}

#[derive(Default)]
struct State {
    waiting: Vec<Destination>,
    answers: HashMap<Destination, bool>,
    refusals: Vec<Refusal>,
    is_closed: bool,
}

/// Those of the commands that are running.
#[derive(Default)]
pub struct Gates {
    open: Mutex<HashMap<RequestId, Weak<Gate>>>,
    asked: watch::Sender<()>,
}

impl Gates {
    pub fn open(&self, job: RequestId, reach: Reach, rules: NetworkRules) -> Arc<Gate> {
        let asked = self.asked.clone();
        let gate = Arc::new(Gate { reach, rules, state: Mutex::default(), answered: Condvar::new(), asked });
        let mut open = self.open.lock().unwrap();
        open.retain(|_, gate| gate.strong_count() > 0);
        open.insert(job, Arc::downgrade(&gate));
        gate
    }

    fn of(&self, job: RequestId) -> Option<Arc<Gate>> {
        self.open.lock().unwrap().get(&job)?.upgrade()
    }

    /// The oldest that waits. It stays so until it is answered, so a cut link loses no question.
    pub async fn next_question(&self, job: RequestId) -> Destination {
        let mut changes = self.asked.subscribe();
        loop {
            if let Some(destination) = self.of(job).and_then(|gate| gate.state().waiting.first().cloned()) {
                return destination;
            }
            let _ = changes.changed().await;
        }
    }

    pub fn answer(&self, job: RequestId, destination: Destination, is_allowed: bool) {
        let Some(gate) = self.of(job) else { return };
        let mut state = gate.state();
        state.waiting.retain(|waiting| *waiting != destination);
        state.answers.insert(destination, is_allowed);
        gate.answered.notify_all();
    }
}

impl Gate {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A name may lead to an address that a rule denies, as the machine's own name does to its loopback.
    pub fn denies_where_it_leads(&self, destination: &Destination) -> bool {
        if self.rules.denied.is_empty() {
            return false;
        }
        let addresses = (destination.host(), destination.port()).to_socket_addrs().into_iter().flatten();
        let mut places = addresses.filter_map(|address| Destination::new(&address.ip().to_string(), address.port()));
        let denied = places.find(|place| self.rules.denied.iter().any(|pattern| pattern.denies(place)));
        denied.inspect(|place| self.note(Refusal::Connection(place.to_string()))).is_some()
    }

    /// Blocks for as long as the user takes. An answer holds for the rest of the command.
    pub fn admit(&self, destination: &Destination) -> bool {
        let is_denied = self.rules.denied.iter().any(|pattern| pattern.denies(destination));
        let is_allowed = self.rules.allowed.iter().any(|pattern| pattern.allows(destination));
        let is_admitted = !is_denied && (is_allowed || self.ask(destination));
        if !is_admitted {
            self.note(Refusal::Connection(destination.to_string()));
        }
        is_admitted
    }

    fn ask(&self, destination: &Destination) -> bool {
        let mut state = self.state();
        let is_new = !state.answers.contains_key(destination) && !state.waiting.contains(destination);
        if is_new && !state.is_closed && state.answers.len() + state.waiting.len() < MAX_DESTINATIONS {
            state.waiting.push(destination.clone());
            self.asked.send_replace(());
        }
        let state = self.answered.wait_while(state, |state| state.waiting.contains(destination));
        state.unwrap_or_else(PoisonError::into_inner).answers.get(destination) == Some(&true)
    }

    pub fn note(&self, refusal: Refusal) {
        let mut state = self.state();
        if state.is_closed || state.refusals.contains(&refusal) {
            return;
        }
        // What came last is the likeliest cause of a failure.
        if state.refusals.len() == MAX_REFUSALS {
            state.refusals.remove(0);
        }
        state.refusals.push(refusal);
    }

    /// For when the command has ended. Nobody is asked on behalf of what it left running.
    pub fn close(&self) {
        let mut state = self.state();
        state.is_closed = true;
        let unanswered = std::mem::take(&mut state.waiting).into_iter().take(MAX_REFUSALS);
        state.refusals.extend(unanswered.map(|destination| Refusal::Unanswered(destination.to_string())));
        self.answered.notify_all();
    }

    #[cfg(not(target_os = "linux"))]
    pub fn is_open(&self) -> bool {
        !self.state().is_closed
    }

    pub fn report(&self) -> Confined {
        Confined { reach: self.reach, refusals: self.state().refusals.clone() }
    }
}
