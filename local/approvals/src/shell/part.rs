use super::{
    allowing, denying, git, harmless,
    programs::{WRAPPERS, program},
    rating, scripts,
    word::Word,
};
use crate::level::Risk;

/// One simple command.
#[derive(Debug)]
pub struct Part {
    /// With any `NAME=value` in front, since `LD_PRELOAD=x cargo test` is not `cargo test`.
    words: Vec<Word>,
    assignments: usize,
    /// How many words at the start are harmless variables and wrappers, as in `CI=1 timeout 60 make`.
    preamble: usize,
    is_incidental: bool,
    risk: Risk,
    reason: &'static str,
}

impl Part {
    pub(super) fn new(words: Vec<Word>, assignments: usize) -> Self {
        let preamble = harmless::preamble(&words);
        let is_incidental = harmless::is_incidental(&words[preamble..]);
        let mut part = Self { words, assignments, preamble, is_incidental, risk: Risk::Medium, reason: "" };
        let harm = part.invocations().find_map(rating::harm);
        (part.risk, part.reason) = match harm {
            Some(reason) => (Risk::High, reason),
            None if is_incidental || (part.preamble >= assignments && rating::only_reads(part.core())) => {
                (Risk::Low, "runs a command that only reads")
            }
            None => (Risk::Medium, "runs a command"),
        };
        part
    }

    pub fn risk(&self) -> Risk {
        self.risk
    }

    pub fn reason(&self) -> &'static str {
        self.reason
    }

    /// It touches no file, and only shapes another part's input or output.
    pub fn is_incidental(&self) -> bool {
        self.is_incidental
    }

    /// It shows the state of the repository, and no file's text.
    pub fn reports_on_git(&self) -> bool {
        self.risk == Risk::Low && git::only_reports(self.core())
    }

    /// Where it looks for scripts and modules, apart from the current folder.
    pub(super) fn search_folders(&self) -> Vec<&str> {
        scripts::search_folders(&self.words)
    }

    /// For a `cd` that stays in the workspaces.
    pub(super) fn count_as_incidental(&mut self) {
        self.is_incidental = true;
    }

    /// Without the harmless variables and wrappers.
    pub(super) fn core(&self) -> &[Word] {
        &self.words[self.preamble..]
    }

    /// The command, and if it is a wrapper, everything that it might be wrapping. Guessing wide spares us from knowing
    /// each wrapper's options.
    pub(super) fn invocations(&self) -> impl Iterator<Item = &[Word]> {
        let command = &self.words[self.assignments..];
        let is_wrapper = command.first().is_some_and(|first| WRAPPERS.contains(&program(first)));
        let can_start = move |at: &usize| match command.first().map(program) {
            Some("find") => ["-exec", "-execdir", "-ok", "-okdir"].contains(&command[at - 1].text.as_str()),
            _ => is_wrapper,
        };
        let starts = (0..command.len().min(1)).chain((1..command.len()).filter(can_start));
        starts.map(|at| &command[at..])
    }

    /// Whether more arguments come from its input.
    pub(super) fn is_fed(&self) -> bool {
        self.invocations().any(|words| program(&words[0]) == "xargs")
    }

    /// For an allow rule that the user wrote.
    pub fn starts_with(&self, prefix: &[String]) -> bool {
        allowing::starts_with(&self.words, prefix) || allowing::starts_with(self.core(), prefix)
    }

    /// For an allow rule that a card granted. It covers a command only if that command's own card would have offered
    /// no more: `git stash` from one that stashes does not cover `git stash clear`.
    pub fn is_of_the_kind(&self, prefix: &[String]) -> bool {
        let needed = allowing::natural_length(self.core(), self.risk);
        (allowing::starts_with(self.core(), prefix) && prefix.len() >= needed)
            || (allowing::starts_with(&self.words, prefix) && prefix.len() >= self.preamble + needed)
    }

    /// What "Always allow" offers for it.
    pub fn natural_prefix(&self) -> Option<Vec<String>> {
        allowing::natural_prefix(self.core(), self.risk)
    }

    /// For deny rules, which must not be sidestepped by a path, a wrapper or another spelling of an option.
    pub fn runs(&self, prefix: &[String]) -> bool {
        self.invocations().any(|words| denying::matches(words, prefix))
    }

    /// Whether a variable, a wildcard or its input could turn it into such a command.
    pub fn may_run(&self, prefix: &[String]) -> bool {
        self.invocations().any(|words| denying::may_match(words, prefix, self.is_fed()))
    }
}
