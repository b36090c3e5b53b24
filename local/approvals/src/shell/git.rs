//! Git has many commands in one, some of which read or destroy by a single option.

use std::borrow::Cow;

use super::{
    programs::{has_letter, has_long, has_word, is_option, is_subcommand, program},
    word::Word,
};
use crate::level::Risk;

const HARMLESS_OPTIONS: [&str; 3] = ["--no-pager", "-P", "--no-optional-locks"];
const OPTIONS_WITH_A_VALUE: [&str; 6] = ["-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env"];
const READERS: [&str; 16] = [
    "blame",
    "cat-file",
    "check-ignore",
    "describe",
    "diff",
    "for-each-ref",
    "grep",
    "log",
    "ls-files",
    "ls-tree",
    "merge-base",
    "rev-list",
    "rev-parse",
    "shortlog",
    "show",
    "status",
];
const WRITERS: [&str; 24] = [
    "add",
    "am",
    "branch",
    "checkout",
    "cherry-pick",
    "commit",
    "config",
    "fetch",
    "gc",
    "merge",
    "mv",
    "pull",
    "push",
    "rebase",
    "remote",
    "reset",
    "restore",
    "revert",
    "rm",
    "stash",
    "submodule",
    "switch",
    "tag",
    "worktree",
];
/// Their next word says what they do.
const NESTING: [&str; 7] = ["bisect", "notes", "reflog", "remote", "stash", "submodule", "worktree"];
/// Their options and operands say what they do.
const WITH_MODES: [&str; 7] = ["branch", "checkout", "config", "rebase", "reset", "tag", "update-ref"];
const LISTING_OPTIONS: [&str; 11] =
    ["-a", "-r", "-v", "-vv", "-av", "-avv", "--all", "--remotes", "--verbose", "--show-current", "--no-color"];
/// After these, operands only choose what is listed.
const LISTING_FILTERS: [&str; 6] = ["-l", "--list", "--contains", "--merged", "--no-merged", "--points-at"];
const CONFIG_SCOPES: [&str; 6] = ["--global", "--local", "--system", "--show-origin", "--show-scope", "--bool"];
const REPORTS: [&str; 4] = ["branch", "log", "rev-parse", "status"];
const REPORT_WORDS: [&str; 13] = [
    "HEAD",
    "-b",
    "-n",
    "-s",
    "-sb",
    "--branch",
    "--decorate",
    "--graph",
    "--oneline",
    "--porcelain",
    "--short",
    "--show-current",
    "--stat",
];

pub fn is_git(words: &[Word]) -> bool {
    words.first().is_some_and(|first| program(first) == "git")
}

pub fn subcommand_at(words: &[Word]) -> Option<usize> {
    let mut at = 1;
    while is_git(words) && is_option(words.get(at)?) {
        at += if OPTIONS_WITH_A_VALUE.contains(&words[at].text.as_str()) { 2 } else { 1 };
    }
    is_git(words).then_some(at)
}

fn split(words: &[Word]) -> Option<(&str, &[Word])> {
    let at = subcommand_at(words)?;
    Some((&words[at].text, &words[at + 1..]))
}

pub fn without_harmless_options(words: &[Word]) -> Cow<'_, [Word]> {
    let harmless = words.iter().skip(1).take_while(|word| HARMLESS_OPTIONS.contains(&word.text.as_str())).count();
    if is_git(words) && harmless > 0 { [&words[..1], &words[1 + harmless..]].concat().into() } else { words.into() }
}

pub fn defines_an_alias(words: &[Word]) -> bool {
    let options = &words[..subcommand_at(words).unwrap_or(0)];
    options.iter().any(|word| word.text.to_lowercase().contains("alias."))
}

/// Whether it has the effect of a long option that it doesn't name.
pub fn implies(words: &[Word], option: &str) -> bool {
    let has_refspec = |arguments: &[Word], sign| arguments.iter().any(|word| word.text.starts_with(sign));
    match (split(words), option) {
        (Some(("push", arguments)), "force") => has_refspec(arguments, '+') || has_word(arguments, &["--mirror"]),
        (Some(("push", arguments)), "delete") => has_refspec(arguments, ':'),
        (Some(("branch", arguments)), "force" | "delete") => has_letter(arguments, "D"),
        _ => false,
    }
}

pub fn only_reads(words: &[Word]) -> bool {
    let words = without_harmless_options(words);
    let Some((subcommand, arguments)) = split(&words) else { return false };
    // Any other option could name a program or a repository's settings.
    let options = &words[1..words.len() - arguments.len() - 1];
    if !options.chunks(2).all(|pair| pair[0].text == "-C") || words.iter().any(|word| word.is_dynamic) {
        return false;
    }
    let next = arguments.first().map_or("", |word| word.text.as_str());
    let is_listing = |word: &Word| {
        [&LISTING_OPTIONS[..], &LISTING_FILTERS].concat().contains(&word.text.as_str())
            || ["--sort=", "--format="].iter().any(|option| word.text.starts_with(option))
            || (!is_option(word) && has_word(arguments, &LISTING_FILTERS))
    };
    let reads = match subcommand {
        "grep" => !has_letter(arguments, "O") && !has_long(arguments, "open-files-in-pager"),
        "branch" => arguments.iter().all(is_listing),
        "tag" => arguments.iter().all(is_listing) && !has_word(arguments, &["-a"]),
        "stash" => ["list", "show"].contains(&next),
        "remote" => (arguments.len() <= 1 && ["", "-v"].contains(&next)) || next == "get-url",
        "worktree" => next == "list",
        "submodule" => next == "status",
        "reflog" => ["", "show"].contains(&next),
        "config" => reads_a_setting(arguments),
        subcommand => READERS.contains(&subcommand),
    };
    reads && !has_long(arguments, "output")
}

fn reads_a_setting(arguments: &[Word]) -> bool {
    let mut rest = arguments.iter().map(|word| word.text.as_str()).skip_while(|word| CONFIG_SCOPES.contains(word));
    match (rest.next(), rest.next()) {
        (Some("--get" | "--get-all" | "--list" | "-l" | "get" | "list"), _) => true,
        (Some(name), None) => !name.starts_with('-') && name.contains('.'),
        _ => false,
    }
}

pub fn only_reports(words: &[Word]) -> bool {
    let words = without_harmless_options(words);
    let is_plain = |word: &Word| {
        REPORT_WORDS.contains(&word.text.as_str()) || word.text.trim_start_matches('-').parse::<u32>().is_ok()
    };
    subcommand_at(&words) == Some(1)
        && split(&words).is_some_and(|(name, arguments)| REPORTS.contains(&name) && arguments.iter().all(is_plain))
}

pub fn changes_the_repository(words: &[Word]) -> bool {
    let is_elsewhere =
        |at| words[..at].iter().any(|word| ["-C", "--git-dir"].iter().any(|it| word.text.starts_with(it)));
    split(words).is_some_and(|(subcommand, _)| WRITERS.contains(&subcommand))
        && !subcommand_at(words).is_some_and(is_elsewhere)
        && !only_reads(words)
}

pub fn harm(words: &[Word]) -> Option<&'static str> {
    let (subcommand, arguments) = split(words)?;
    let has = |letters, name| has_letter(arguments, letters) || has_long(arguments, name) || implies(words, name);
    let next = arguments.first().map_or("", |word| word.text.as_str());
    let operands = arguments.iter().filter(|word| !is_option(word)).count();
    let names_files = has_word(arguments, &["--", "."]) || (operands > 1 && !has_letter(arguments, "bB"));
    match subcommand {
        "push" if has("f", "force") || has("d", "delete") || has("", "force-with-lease") || has("", "prune") => {
            Some("rewrites a remote's history")
        }
        "clean" | "restore" => Some("discards uncommitted work"),
        "reset" if has("", "hard") => Some("discards uncommitted work"),
        "checkout" if names_files || has("f", "force") => Some("discards uncommitted work"),
        "switch" | "rm" if has("f", "force") || has("", "discard-changes") => Some("discards uncommitted work"),
        "stash" if ["clear", "drop"].contains(&next) => Some("discards stashed work"),
        "branch" | "tag" | "update-ref" if has("d", "delete") || has("fM", "force") => Some("deletes or moves a ref"),
        "worktree" | "reflog" if ["remove", "expire", "delete"].contains(&next) => Some("discards history or files"),
        _ => None,
    }
}

/// `words` have no harmless options.
pub fn natural_length(words: &[Word], risk: Risk) -> usize {
    // `git -C x status` must not become all of git.
    let Some((subcommand, arguments)) = split(words).filter(|_| subcommand_at(words) == Some(1)) else {
        return words.len();
    };
    let next = arguments.first().map_or("", |word| word.text.as_str());
    match subcommand {
        _ if NESTING.contains(&subcommand) && is_subcommand(next) => 3,
        _ if risk == Risk::Low => 2,
        "checkout" if next == "-b" => 3,
        "commit" if has_long(arguments, "amend") => words.len(),
        _ if WITH_MODES.contains(&subcommand) => words.len(),
        _ => 2,
    }
}
