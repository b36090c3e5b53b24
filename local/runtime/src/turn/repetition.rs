//! Notices a model that goes round in circles.
//!
//! A round is stale if each of its calls has been made before in the turn, with the same result. Stale rounds in a row
//! add up, and anything new starts the count again.

use std::{
    borrow::Cow,
    collections::HashSet,
    hash::{BuildHasher, RandomState},
    sync::LazyLock,
    time::Duration,
};

use mework_protocol::timeline::{CallEntry, CallResult};
use regex::Regex;

/// What a stale round adds. A call that works may be made for its effect, and one that takes long may be a wait.
const FAILING: u32 = 10;
const WORKING: u32 = 5;
const WAITING: u32 = 1;
const A_WAIT: Duration = Duration::from_secs(20);
const TELL_AT: u32 = 40;
const END_AT: u32 = 80;
/// Past this many different calls, the earlier ones are forgotten.
const MAX_REMEMBERED: usize = 100_000;

/// What differs between two runs that say the same: how long they took, and Mework's names for saved output and tasks.
const NOISE: &str = r" in [0-9.]+ ?m?s|has [0-9]+ bytes|Use grep or read on [^ ]+|as task [^ ]+";
/// Durations, times of day and addresses in memory. In a result that is no error, they may be progress.
const NOISE_OF_AN_ERROR: &str = r"[0-9.]+ ?(ms|s|secs?|seconds?)(?-u:\b)|[0-9]{2}:[0-9]{2}:[0-9.,]+|0x[0-9a-fA-F]{6,}";

fn without_noise(result: &CallResult) -> Cow<'_, str> {
    static PATTERNS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
        [NOISE.into(), format!("{NOISE}|{NOISE_OF_AN_ERROR}")].map(|pattern| Regex::new(&pattern).expect("it is valid"))
    });
    let [of_any, of_an_error] = &*PATTERNS;
    if result.is_error { of_an_error } else { of_any }.replace_all(&result.content.text, "")
}

#[derive(Default)]
pub struct Repetition {
    hasher: RandomState,
    seen: HashSet<u64>,
    weight: u32,
    stale_rounds: u32,
}

#[derive(Debug, PartialEq)]
pub enum Finding {
    Nothing,
    TellTheModel,
    EndTheTurn { rounds: u32 },
}

impl Repetition {
    /// `took` is how long the calls ran.
    pub fn note_round(&mut self, calls: &[&CallEntry], took: Duration) -> Finding {
        if self.seen.len() >= MAX_REMEMBERED {
            self.seen.clear();
        }
        let mut is_stale = !calls.is_empty();
        for entry in calls {
            // The same arguments may be spaced in another way.
            let mut arguments = entry.call.parsed_arguments().ok();
            if let Some(arguments) = &mut arguments {
                arguments.remove("description");
            }
            let result = entry.result.as_ref().map(without_noise);
            is_stale &= !self.seen.insert(self.hasher.hash_one((&entry.call.name, arguments, result)));
        }
        if !is_stale {
            self.start_again();
            return Finding::Nothing;
        }
        let before = self.weight;
        let all_fail = calls.iter().all(|entry| entry.result.as_ref().is_some_and(|result| result.is_error));
        self.stale_rounds += 1;
        self.weight += match all_fail {
            _ if took >= A_WAIT => WAITING,
            true => FAILING,
            false => WORKING,
        };
        match self.weight {
            END_AT.. => Finding::EndTheTurn { rounds: self.stale_rounds },
            TELL_AT.. if before < TELL_AT => Finding::TellTheModel,
            _ => Finding::Nothing,
        }
    }

    pub fn start_again(&mut self) {
        self.weight = 0;
        self.stale_rounds = 0;
    }
}

#[cfg(test)]
mod tests {
    use mework_models::ToolCall;

    use super::*;

    /// The rounds, from 1, after which it finds something.
    fn findings(took: u64, round: impl Fn(usize) -> (String, CallResult)) -> Vec<usize> {
        let mut repetition = Repetition::default();
        let mut found = Vec::new();
        for number in 1..=200 {
            let (path, result) = round(number);
            let call =
                ToolCall { name: "read".into(), arguments: format!(r#"{{"path": "{path}"}}"#), id: number.to_string() };
            let entry = CallEntry { call, result: Some(result), ..CallEntry::default() };
            match repetition.note_round(&[&entry], Duration::from_secs(took)) {
                Finding::Nothing => {}
                Finding::TellTheModel => found.push(number),
                Finding::EndTheTurn { .. } => return [found, vec![number]].concat(),
            }
        }
        found
    }

    #[test]
    fn a_circle_is_ended_and_anything_new_is_not_one() {
        assert_eq!(findings(0, |_| ("a".into(), CallResult::error("no"))), [5, 9]);
        assert_eq!(findings(0, |round| ((round % 3).to_string(), CallResult::error("no"))), [7, 11]);
        assert_eq!(findings(0, |round| ("a".into(), CallResult::ok(format!("ETA {round}s")))), [0; 0]);
        let noisy = |round| CallResult::error(format!("<Row at 0x7f3a{round:04x}>\n1 failed in 0.{round}s"));
        assert_eq!(findings(0, |round| ("a".into(), noisy(round))), [5, 9]);
        assert_eq!(findings(0, |_| ("a".into(), CallResult::ok("same"))), [9, 17]);
        assert_eq!(findings(60, |_| ("a".into(), CallResult::ok("still running"))), [41, 81]);
        assert_eq!(findings(0, |round| ("a".into(), CallResult::ok(format!("{} done", round / 4)))), [0; 0]);
    }
}
