//! Takes API keys out of text, so that none reaches the database, a model or a host.

use std::{
    collections::VecDeque,
    sync::{Mutex, MutexGuard, PoisonError},
};

/// A command may print a new key each time. Past this, the one that was seen longest ago goes.
const MAX_KEYS: usize = 256;

/// Knows each key that a client's variables have held, or that has been fetched, since the controller started.
#[derive(Default)]
pub struct Redactor {
    known: Mutex<VecDeque<Known>>,
}

#[derive(PartialEq)]
struct Known {
    /// The provider, search service or variable.
    owner: String,
    key: String,
}

impl Redactor {
    pub fn learn(&self, owner: &str, key: &str) {
        let new = Known { owner: owner.into(), key: key.into() };
        let mut known = self.known();
        known.retain(|other| *other != new);
        known.push_front(new);
        known.truncate(MAX_KEYS);
    }

    pub fn knows_a_key_of(&self, owner: &str) -> bool {
        self.known().iter().any(|known| known.owner == owner)
    }

    pub fn redact(&self, text: &str) -> String {
        let mut keys: Vec<String> = self.known().iter().map(|known| known.key.clone()).collect();
        // One key may be a part of another, whose rest would then stay.
        keys.sort_by_key(|key| std::cmp::Reverse(key.len()));
        let mut text = text.to_owned();
        for key in keys {
            if text.contains(&key) {
                text = mework_models::without_key(&text, &key);
            }
        }
        text
    }

    fn known(&self) -> MutexGuard<'_, VecDeque<Known>> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_known_key_goes_whole_and_a_placeholder_stays() {
        let redactor = Redactor::default();
        redactor.learn("long", "sk-0123456789-and-more");
        redactor.learn("short", "sk-0123456789");
        redactor.learn("local", "ollama");
        assert_eq!(redactor.redact("sk-0123456789-and-more, sk-0123456789, ollama"), "[API key], [API key], ollama");
    }

    #[test]
    fn a_key_that_is_in_use_outlasts_any_number_of_others() {
        let redactor = Redactor::default();
        for number in 0..MAX_KEYS * 2 {
            redactor.learn("steady", "sk-0123456789");
            redactor.learn("rotating", &format!("token-{number:012}"));
        }
        assert_eq!(redactor.redact("sk-0123456789"), "[API key]");
        assert_eq!(redactor.known().len(), MAX_KEYS);
    }
}
