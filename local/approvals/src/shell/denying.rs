//! Deny rules, which match a command however it is spelled.

use super::{
    git,
    programs::{has_letter, has_long, is_option, is_subcommand, program},
    word::{Word, fits},
};
use crate::rule::without_end;

/// Their first operand says what they do, so the same word further on is only data: `cargo test publish`.
const WITH_SUBCOMMANDS: [&str; 13] =
    ["apt", "apt-get", "brew", "cargo", "gh", "go", "helm", "kubectl", "npm", "pip", "pip3", "systemctl", "terraform"];
/// `-delete` is one option of theirs, not six.
const WITH_ONE_DASH: [&str; 8] = ["clang", "ffmpeg", "find", "gcc", "go", "java", "openssl", "terraform"];
/// The programs, their letters for an option, and its long name.
const SPELLINGS: &[(&[&str], &str, &str)] = &[
    (&["rm", "cp"], "rR", "recursive"),
    (&["chmod", "chown", "chgrp"], "R", "recursive"),
    (&["rm", "cp", "mv", "ln", "git", "npm", "docker"], "f", "force"),
    (&["git"], "d", "delete"),
    (&["git commit"], "n", "no-verify"),
    (&["git commit", "docker"], "a", "all"),
    (&["git add", "kubectl"], "A", "all"),
    (&["npm"], "g", "global"),
    (&["sed"], "i", "in-place"),
    (&["curl"], "X", "request"),
    (&["curl"], "k", "insecure"),
    (&["apt", "apt-get"], "y", "yes"),
];

pub fn matches(words: &[Word], prefix: &[String]) -> bool {
    let Some((name, wanted)) = without_variables(prefix).split_first() else { return false };
    if !is_named(&words[0], name) {
        return false;
    }
    let has_all = |arguments: &[Word], wanted: &[String]| wanted.iter().all(|wanted| has(words, arguments, wanted));
    match subcommand_of(&words[0], wanted) {
        None => has_all(&words[1..], wanted),
        Some(subcommand) => subcommand_places(words)
            .into_iter()
            .any(|at| fits(subcommand, &words[at].text) && has_all(&words[at + 1..], &wanted[1..])),
    }
}

/// `is_fed` says that more arguments come from its input.
pub fn may_match(words: &[Word], prefix: &[String], is_fed: bool) -> bool {
    let Some((name, wanted)) = without_variables(prefix).split_first() else { return false };
    let is_unknown = |word: &Word| word.is_dynamic || word.is_pattern;
    if is_unknown(&words[0]) {
        return true;
    }
    if !is_named(&words[0], name) {
        return false;
    }
    // A wildcard gives names of files, which are seldom options.
    let may_have = |arguments: &[Word], wanted: &String| {
        let could_be_it = |word: &Word| word.is_dynamic || (word.is_pattern && !wanted.starts_with('-'));
        is_fed || has(words, arguments, wanted) || arguments.iter().any(could_be_it)
    };
    let Some(subcommand) = subcommand_of(&words[0], wanted) else {
        return wanted.iter().all(|wanted| may_have(&words[1..], wanted));
    };
    let places = subcommand_places(words);
    let may_be_it = |at: &usize| {
        let rest = &words[at + 1..];
        is_unknown(&words[*at])
            || (fits(subcommand, &words[*at].text) && wanted[1..].iter().all(|wanted| may_have(rest, wanted)))
    };
    git::defines_an_alias(words) || (places.is_empty() && is_fed) || places.iter().any(may_be_it)
}

fn without_variables(prefix: &[String]) -> &[String] {
    // A further argument must not get a command past a deny rule.
    let prefix = without_end(prefix);
    &prefix[prefix.iter().take_while(|word| word.contains('=')).count()..]
}

fn is_named(word: &Word, name: &str) -> bool {
    fits(name, &word.text) || fits(name.rsplit('/').next().unwrap_or(name), program(word))
}

/// The rule's first word after the program, if that must be in the subcommand's place.
fn subcommand_of<'a>(first: &Word, wanted: &'a [String]) -> Option<&'a str> {
    let has_them = program(first) == "git" || WITH_SUBCOMMANDS.contains(&program(first));
    wanted.first().map(String::as_str).filter(|word| has_them && is_subcommand(word.trim_end_matches('*')))
}

/// Only Git's options are known. For the others, an operand after an option may be its value or the subcommand.
fn subcommand_places(words: &[Word]) -> Vec<usize> {
    if git::is_git(words) {
        return git::subcommand_at(words).into_iter().collect();
    }
    let mut places = Vec::new();
    for at in (1..words.len()).filter(|at| !is_option(&words[*at]) && !words[*at].text.starts_with('+')) {
        places.push(at);
        if !is_option(&words[at - 1]) || words[at - 1].text.contains('=') {
            break;
        }
    }
    places
}

/// Whether `arguments`, which are some of `words`, have this word of a rule.
fn has(words: &[Word], arguments: &[Word], wanted: &str) -> bool {
    let values = arguments.iter().filter(|word| is_option(word)).filter_map(|word| word.text.split_once('='));
    if arguments.iter().any(|word| fits(wanted, &word.text)) || values.clone().any(|(_, value)| fits(wanted, value)) {
        return true;
    }
    let options = &arguments[..arguments.iter().position(|word| word.text == "--").unwrap_or(arguments.len())];
    if WITH_ONE_DASH.contains(&program(&words[0])) {
        let bare = |text: &str| text.trim_start_matches('-').split('=').next().map(str::to_owned);
        return wanted.starts_with('-')
            && options.iter().any(|word| is_option(word) && bare(&word.text) == bare(wanted));
    }
    let subcommand = git::subcommand_at(words).map(|at| format!("git {}", words[at].text)).unwrap_or_default();
    let is_for_it = |programs: &[&str]| programs.contains(&program(&words[0])) || programs.contains(&&*subcommand);
    let spellings = || SPELLINGS.iter().filter(|(programs, ..)| is_for_it(programs));
    let has_name = |name: &str| {
        has_long(options, name)
            || spellings().any(|(_, letters, long)| *long == name && has_letter(options, letters))
            || git::implies(words, name)
    };
    let has_short = |letter: char| match spellings().find(|(_, letters, _)| letters.contains(letter)) {
        Some((.., long)) => has_name(long),
        None if letter == 'D' && subcommand == "git branch" => has_name("delete") && has_name("force"),
        None => has_letter(options, &letter.to_string()),
    };
    let wanted = wanted.trim_end_matches('*');
    match (wanted.strip_prefix("--"), wanted.strip_prefix('-')) {
        (Some(long), _) => match long.split_once('=') {
            Some((name, value)) => has_name(name) && arguments.iter().any(|word| fits(value, &word.text)),
            None => has_name(long),
        },
        (None, Some(letters)) => !letters.is_empty() && letters.chars().all(has_short),
        (None, None) => false,
    }
}
