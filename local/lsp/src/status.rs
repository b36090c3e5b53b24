//! Whether a server is still at work, from its reports of progress.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use serde_json::Value;

const MAX_TOKENS: usize = 1_000;
/// A token is announced before its work begins, and may never be used.
const TO_BEGIN: Duration = Duration::from_secs(3);
/// Part of the token of each `cargo check` that rust-analyzer runs.
const CHECK: &str = "flycheck";

#[derive(Default)]
pub struct Status {
    /// With the time at which each was announced, until it has begun.
    tokens: HashMap<String, Option<Instant>>,
    /// rust-analyzer says so itself, and answers with nothing until then.
    is_loading: bool,
    /// It is rust-analyzer, which runs a check a moment after it has loaded, and after each save.
    checks_on_save: bool,
}

impl Status {
    pub fn note_name(&mut self, server: &Value) {
        self.checks_on_save = server == "rust-analyzer";
        self.is_loading = self.checks_on_save;
    }

    pub fn set_loading(&mut self, is_loading: bool) {
        if self.is_loading && !is_loading {
            self.expect_a_check();
        }
        self.is_loading = is_loading;
    }

    /// Until that check begins, the server would seem to be done, with the errors of the old text.
    pub fn expect_a_check(&mut self) {
        if self.checks_on_save {
            self.insert(CHECK.into(), Some(Instant::now()));
        }
    }

    pub fn announce(&mut self, token: &Value) {
        self.insert(token.to_string(), Some(Instant::now()));
    }

    pub fn note_progress(&mut self, progress: &Value) {
        let token = progress["token"].to_string();
        match progress["value"]["kind"].as_str() {
            Some("begin") => {
                if token.contains(CHECK) {
                    self.tokens.remove(CHECK);
                }
                self.insert(token, None);
            }
            Some("end") => drop(self.tokens.remove(&token)),
            _ => {}
        }
    }

    fn insert(&mut self, token: String, announced: Option<Instant>) {
        self.tokens.retain(|_, announced| announced.is_none_or(|at| at.elapsed() < TO_BEGIN));
        if self.tokens.len() < MAX_TOKENS {
            self.tokens.insert(token, announced);
        }
    }

    fn active(&self) -> impl Iterator<Item = &String> {
        let is_active = |announced: &Option<Instant>| announced.is_none_or(|at| at.elapsed() < TO_BEGIN);
        self.tokens.iter().filter(move |(_, announced)| is_active(announced)).map(|(token, _)| token)
    }

    /// A run of `cargo check` changes no answer, but for diagnostics.
    pub fn is_indexing(&self) -> bool {
        self.is_loading || self.active().any(|token| !token.contains(CHECK))
    }

    pub fn is_busy(&self) -> bool {
        self.is_loading || self.active().next().is_some()
    }
}
