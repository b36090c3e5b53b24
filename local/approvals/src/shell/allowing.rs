//! Allow rules, which must be sure.

use std::borrow::Cow;

use super::{
    git,
    programs::{INTERPRETERS, SHELLS, WRAPPERS, is_subcommand, program},
    word::{Word, fits},
};
use crate::{level::Risk, rule::without_end};

/// The word after these says more than they do: `npm run build`, `python -m pytest`.
const INTRODUCERS: [&str; 6] = ["run", "exec", "x", "dlx", "-m", "compose"];
/// Their first argument is data, not a subcommand.
const WITHOUT_SUBCOMMANDS: [&str; 4] = ["mkdir", "printf", "pytest", "touch"];
/// An option or an argument can turn these from reading to writing, or to running something else.
const WITH_MODES: [&str; 17] = [
    "awk",
    "chmod",
    "cp",
    "curl",
    "ln",
    "mv",
    "mysql",
    "psql",
    "redis-cli",
    "rsync",
    "scp",
    "sed",
    "sort",
    "sqlite3",
    "tar",
    "tee",
    "wget",
];
/// Their subcommands have subcommands: `gh pr view` is not `gh pr merge`.
const NESTING: [&str; 10] = ["aws", "az", "docker", "gcloud", "gh", "glab", "helm", "kubectl", "podman", "terraform"];
const NESTING_SUBCOMMANDS: [&str; 9] =
    ["cache", "config", "env", "mod", "pip", "store", "tool", "toolchain", "workspace"];
const MAX_SUBCOMMANDS: usize = 3;

pub fn starts_with(words: &[Word], prefix: &[String]) -> bool {
    let wanted = without_end(prefix);
    let takes_more = wanted.len() == prefix.len();
    let starts = |words: &[Word]| {
        (wanted.len() == words.len() || (takes_more && wanted.len() < words.len()))
            && wanted.iter().zip(words).all(|(wanted, word)| !word.is_dynamic && fits(wanted, &word.text))
    };
    starts(words) || starts(&git::without_harmless_options(words))
}

/// How many of its words say what kind of command it is.
pub fn natural_length(words: &[Word], risk: Risk) -> usize {
    let words = git::without_harmless_options(words);
    let Some(first) = words.first() else { return 0 };
    let name = program(first);
    let subcommands = words[1..].iter().take_while(|word| is_subcommand(&word.text)).count();
    let second = words.get(1).map_or("", |word| word.text.as_str());
    let runs_anything = WRAPPERS.contains(&name) || SHELLS.contains(&name) || INTERPRETERS.contains(&name);
    let length = match risk {
        Risk::High => words.len(),
        _ if name == "git" => git::natural_length(&words, risk),
        // The rule then holds only for what is rated as low as this.
        Risk::Low => 1,
        // A variable that is not harmless.
        _ if first.text.contains('=') => words.len(),
        _ if INTRODUCERS.contains(&second) && words.get(2).is_some_and(|word| !word.text.starts_with('-')) => 3,
        _ if runs_anything || INTRODUCERS.contains(&second) || WITH_MODES.contains(&name) => words.len(),
        _ if WITHOUT_SUBCOMMANDS.contains(&name) => 1,
        _ if NESTING.contains(&name) && subcommands == 0 => words.len(),
        _ if NESTING.contains(&name) || NESTING_SUBCOMMANDS.contains(&second) => 1 + subcommands.min(MAX_SUBCOMMANDS),
        // `make -j4 deploy` and `npm --silent publish` have their subcommand further on.
        _ if subcommands == 0 => {
            1 + words[1..].iter().position(|word| is_subcommand(&word.text)).map_or(0, |at| at + 1)
        }
        _ => 2,
    };
    length.min(words.len())
}

/// `None` if no rule could name just this.
pub fn natural_prefix(words: &[Word], risk: Risk) -> Option<Vec<String>> {
    let length = natural_length(words, risk);
    let words: Cow<[Word]> = git::without_harmless_options(words);
    let plain = |word: &Word| (!word.is_dynamic && !word.text.contains('*')).then(|| word.text.clone());
    words[..length].iter().map(plain).collect::<Option<Vec<_>>>().filter(|prefix| !prefix.is_empty())
}
