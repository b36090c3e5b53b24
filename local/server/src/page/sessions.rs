//! A page trades the single-use code in its URL for a token. The token stands for the surroundings of the
//! `mework open` that made the code, so a page uses that shell's keys and ssh-agent without ever seeing them.
//!
//! All of this is in memory only, and ends with the controller.

use std::{
    cell::LazyCell,
    collections::{BTreeMap, VecDeque},
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use mework_config::Config;
use mework_protocol::{address::Machine, home::Home, surroundings::Surroundings};
use mework_shared::Id;

use crate::secret::is_same_secret;

const CODE_LIFETIME: Duration = Duration::from_secs(10 * 60);
/// For codes and for tokens. Past it, the oldest ends.
const MAX_KEPT: usize = 256;

#[derive(Default)]
pub struct Sessions(Mutex<State>);

#[derive(Default)]
struct State {
    codes: VecDeque<(String, (Instant, Session))>,
    tokens: VecDeque<(String, Session)>,
    /// Variables that hold the keys which were pasted into a page.
    held_keys: BTreeMap<String, String>,
}

#[derive(Clone)]
pub struct Session {
    surroundings: Arc<Surroundings>,
    on: Option<Machine>,
}

impl Session {
    /// The host that `mework open` was given with `--on`.
    pub fn on(&self) -> Option<&Machine> {
        self.on.as_ref()
    }
}

fn keep<T>(kept: &mut VecDeque<(String, T)>, value: T) -> String {
    let secret = Id::secret();
    kept.push_front((secret.clone(), value));
    kept.truncate(MAX_KEPT);
    secret
}

impl Sessions {
    pub fn new_code(&self, surroundings: Surroundings, on: Option<Machine>) -> String {
        let session = Session { surroundings: Arc::new(surroundings), on };
        keep(&mut self.0.lock().unwrap().codes, (Instant::now(), session))
    }

    pub fn trade(&self, code: &str) -> Option<String> {
        let mut state = self.0.lock().unwrap();
        let at = state.codes.iter().position(|(known, _)| is_same_secret(known, code))?;
        let (_, (made, session)) = state.codes.remove(at)?;
        (made.elapsed() < CODE_LIFETIME).then(|| keep(&mut state.tokens, session))
    }

    pub fn find(&self, token: &str) -> Option<Session> {
        let state = self.0.lock().unwrap();
        state.tokens.iter().find(|(known, _)| is_same_secret(known, token)).map(|(_, session)| session.clone())
    }

    pub fn hold_key(&self, variable: String, key: String) {
        self.0.lock().unwrap().held_keys.insert(variable, key);
    }

    /// Of what a page sends, only its `ssh_config` counts: the one with which a workspace was first reached.
    pub fn surroundings(&self, session: &Session, sent: Surroundings, home: &Home) -> Surroundings {
        let mut surroundings = Surroundings::clone(&session.surroundings);
        let mut held = self.0.lock().unwrap().held_keys.clone();
        // A variable that no provider names any more would not be withheld from commands.
        let named = LazyCell::new(|| Config::load(&home.config_file()).unwrap_or_default().key_variables());
        held.retain(|variable, _| named.contains(variable));
        surroundings.variables.extend(held);
        Surroundings { ssh_config: surroundings.ssh_config.or(sent.ssh_config), ..surroundings }
    }
}
