use super::{rating, word::Word};
use crate::Risk;

/// Programs that run the command which follows their own options.
const WRAPPERS: [&str; 21] = [
    "builtin",
    "busybox",
    "chronic",
    "command",
    "doas",
    "env",
    "exec",
    "find",
    "flock",
    "ionice",
    "nice",
    "nocorrect",
    "noglob",
    "nohup",
    "setsid",
    "stdbuf",
    "sudo",
    "time",
    "timeout",
    "watch",
    "xargs",
];
pub const SHELLS: [&str; 6] = ["bash", "dash", "fish", "ksh", "sh", "zsh"];
/// Allowing one of these by name would allow anything.
const INTERPRETERS: [&str; 10] = ["eval", "source", ".", "ssh", "node", "perl", "php", "python", "python3", "ruby"];
/// The word after these says more than they do: `npm run build`, `python -m pytest`.
const INTRODUCERS: [&str; 5] = ["run", "exec", "x", "-m", "compose"];
/// Their first argument is data, not a subcommand.
const WITHOUT_SUBCOMMANDS: [&str; 12] =
    ["cat", "cd", "echo", "grep", "head", "ls", "mkdir", "printf", "rg", "tail", "touch", "which"];

/// One simple command.
#[derive(Debug)]
pub struct Part {
    /// With any `NAME=value` in front, since `LD_PRELOAD=x cargo test` is not `cargo test`.
    pub(super) words: Vec<Word>,
    pub(super) assignments: usize,
    pub risk: Risk,
    pub reason: &'static str,
}

pub fn program(word: &Word) -> &str {
    // zsh expands `=rm` to rm's path.
    word.text.rsplit('/').next().unwrap_or_default().trim_start_matches('=')
}

impl Part {
    pub(super) fn new(words: Vec<Word>, assignments: usize) -> Self {
        let mut part = Self { words, assignments, risk: Risk::Medium, reason: "" };
        (part.risk, part.reason) = rating::rate(&part);
        part
    }

    pub(super) fn command(&self) -> &[Word] {
        &self.words[self.assignments..]
    }

    /// The command, and if it is a wrapper, everything that it might be wrapping. Guessing wide spares us from knowing
    /// each wrapper's options.
    pub(super) fn invocations(&self) -> impl Iterator<Item = &[Word]> {
        let command = self.command();
        let is_wrapper = command.first().is_some_and(|first| WRAPPERS.contains(&program(first)));
        let can_start = move |at: &usize| match command.first().map(program) {
            Some("find") => ["-exec", "-execdir", "-ok", "-okdir"].contains(&command[at - 1].text.as_str()),
            _ => is_wrapper,
        };
        let starts = (0..command.len().min(1)).chain((1..command.len()).filter(can_start));
        starts.map(|at| &command[at..])
    }

    /// For allow rules, which must be sure.
    pub fn starts_with(&self, prefix: &[String]) -> bool {
        prefix.len() <= self.words.len()
            && prefix.iter().zip(&self.words).all(|(wanted, word)| !word.is_dynamic && *wanted == word.text)
    }

    /// For deny rules, which must not be sidestepped by a path, a wrapper or an option: `/bin/git -C x push`.
    pub fn runs(&self, prefix: &[String]) -> bool {
        self.invocations().any(|words| {
            let has = |wanted: &String| words[1..].iter().any(|word| word.text == *wanted);
            is_named(&words[0], &prefix[0]) && prefix[1..].iter().all(has)
        })
    }

    /// Whether a variable or wildcard could turn it into a command that starts with `prefix`.
    pub fn may_run(&self, prefix: &[String]) -> bool {
        let is_unknown = |word: &Word| word.is_dynamic || word.is_pattern;
        self.invocations().any(|words| {
            is_unknown(&words[0])
                || (is_named(&words[0], &prefix[0]) && words.iter().take(prefix.len()).any(is_unknown))
        })
    }

    /// What "Always allow" offers for it.
    pub fn natural_prefix(&self) -> Option<Vec<String>> {
        let command = self.command();
        let name = program(command.first()?);
        let is_subcommand = |word: &Word| {
            word.text.starts_with(|c: char| c.is_ascii_lowercase())
                && word.text.chars().all(|c| c.is_ascii_alphanumeric() || "-_:".contains(c))
        };
        let runs_anything =
            (WRAPPERS.contains(&name) && name != "find") || SHELLS.contains(&name) || INTERPRETERS.contains(&name);
        let length = match command.get(1) {
            _ if self.risk == Risk::High => command.len(),
            Some(second) if INTRODUCERS.contains(&second.text.as_str()) => 3,
            _ if runs_anything => command.len(),
            Some(second) if is_subcommand(second) && !WITHOUT_SUBCOMMANDS.contains(&name) => 2,
            // `git -C x status` must not become all of git.
            Some(_) if name == "git" => command.len(),
            _ => 1,
        };
        let words = self.words.iter().take(self.assignments + length);
        words.map(|word| (!word.is_dynamic).then(|| word.text.clone())).collect()
    }
}

fn is_named(word: &Word, name: &str) -> bool {
    word.text == name || program(word) == name
}
