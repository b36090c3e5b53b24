//! Whether a server is still at work, from its reports of progress.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use serde_json::Value;

const MAX_TOKENS: usize = 1_000;
/// A token is announced before its work begins, and may never be used.
const TO_BEGIN: Duration = Duration::from_secs(3);

#[derive(Default)]
pub struct Status {
    /// With the time at which each was announced, until it has begun.
    tokens: HashMap<String, Option<Instant>>,
    /// rust-analyzer says so itself, and answers with nothing until then.
    is_loading: bool,
}

impl Status {
    pub fn set_loading(&mut self, is_loading: bool) {
        self.is_loading = is_loading;
    }

    pub fn announce(&mut self, token: &Value) {
        self.insert(token, Some(Instant::now()));
    }

    pub fn note_progress(&mut self, progress: &Value) {
        match progress["value"]["kind"].as_str() {
            Some("begin") => self.insert(&progress["token"], None),
            Some("end") => drop(self.tokens.remove(&progress["token"].to_string())),
            _ => {}
        }
    }

    fn insert(&mut self, token: &Value, announced: Option<Instant>) {
        self.tokens.retain(|_, announced| announced.is_none_or(|at| at.elapsed() < TO_BEGIN));
        if self.tokens.len() < MAX_TOKENS {
            self.tokens.insert(token.to_string(), announced);
        }
    }

    fn active(&self) -> impl Iterator<Item = &String> {
        let is_active = |announced: &Option<Instant>| announced.is_none_or(|at| at.elapsed() < TO_BEGIN);
        self.tokens.iter().filter(move |(_, announced)| is_active(announced)).map(|(token, _)| token)
    }

    /// A run of `cargo check` changes no answer, but for diagnostics.
    pub fn is_indexing(&self) -> bool {
        self.is_loading || self.active().any(|token| !token.contains("flycheck"))
    }

    pub fn is_busy(&self) -> bool {
        self.is_loading || self.active().next().is_some()
    }
}
