//! What may stand around an allowed command without a rule of its own.

use super::{
    programs::{has_letter, has_long, is_option},
    word::Word,
};

/// They choose how a program reports, never what it loads or runs.
const VARIABLES: [&str; 23] = [
    "CARGO_TERM_COLOR",
    "CI",
    "CLICOLOR",
    "COLUMNS",
    "CUDA_VISIBLE_DEVICES",
    "DEBUG",
    "FORCE_COLOR",
    "LANG",
    "LC_ALL",
    "NODE_ENV",
    "NO_COLOR",
    "OMP_NUM_THREADS",
    "PYTHONDONTWRITEBYTECODE",
    "PYTHONHASHSEED",
    "PYTHONUNBUFFERED",
    "RUST_BACKTRACE",
    "RUST_LOG",
    "RUST_TEST_THREADS",
    "TERM",
    "TZ",
    "V",
    "VERBOSE",
    "GIT_OPTIONAL_LOCKS",
];
const PAGERS: [&str; 4] = ["PAGER=cat", "GIT_PAGER=cat", "PAGER=", "GIT_PAGER="];

/// How many words at the start are harmless variables and wrappers. The last word never is.
pub fn preamble(words: &[Word]) -> usize {
    let mut at = 0;
    while let Some(length) = leading(&words[at..]).filter(|length| at + length < words.len()) {
        at += length;
    }
    at
}

fn leading(words: &[Word]) -> Option<usize> {
    let texts: Vec<&str> = words.iter().take_while(|word| is_plain(word)).map(|word| word.text.as_str()).collect();
    let is_number = |text: &str| text.trim_end_matches(['s', 'm', 'h']).parse::<f32>().is_ok();
    match texts[..] {
        [assignment, ..] if is_harmless_assignment(assignment) => Some(1),
        ["timeout", "-k" | "--kill-after", grace, time, ..] if is_number(grace) && is_number(time) => Some(4),
        ["timeout", time, ..] if is_number(time) => Some(2),
        ["nice", "-n", amount, ..] if is_number(amount) => Some(3),
        ["stdbuf", "-oL" | "-o0", next, ..] if !next.starts_with('-') => Some(2),
        ["env" | "nice" | "time", next, ..] if !next.starts_with('-') => Some(1),
        _ => None,
    }
}

fn is_plain(word: &Word) -> bool {
    !word.is_dynamic && !word.is_pattern
}

/// `make` takes variables as its own, and would run a `$(shell …)` in one.
pub fn is_harmless_assignment(text: &str) -> bool {
    let is_inert = |value: &str| value.chars().all(|c| c.is_ascii_alphanumeric() || "-_.,:=*".contains(c));
    PAGERS.contains(&text)
        || text.split_once('=').is_some_and(|(name, value)| VARIABLES.contains(&name) && is_inert(value))
}

/// Whether it opens no file and runs nothing: a filter on its input, or a constant.
pub fn is_incidental(words: &[Word]) -> bool {
    let Some((first, arguments)) = words.split_first() else { return false };
    let is_exit_code = |word: &Word| first.text == "echo" && !word.text.replace("$?", "").contains(['$', '`']);
    if !words.iter().all(|word| is_plain(word) || (!word.is_pattern && is_exit_code(word))) {
        return false;
    }
    // Whatever is neither an option nor the value of one of these is taken for a file.
    let operands = |with_a_value: &[&str]| {
        let is_a_value = |at: usize| at > 0 && with_a_value.contains(&arguments[at - 1].text.as_str());
        let first_plain = arguments.iter().position(|word| word.text == "--").unwrap_or(usize::MAX);
        (0..arguments.len()).filter(|at| *at > first_plain || (!is_option(&arguments[*at]) && !is_a_value(*at))).count()
    };
    let has_long_options = || arguments.iter().any(|word| word.text.starts_with("--"));
    match first.text.as_str() {
        "true" | "false" | ":" | "echo" | "tr" => true,
        "set" => {
            arguments.iter().all(|word| ["-e", "-u", "-o", "-eu", "-eo", "-euo", "pipefail"].contains(&&*word.text))
        }
        "head" | "tail" => operands(&["-n", "-c"]) == 0,
        "cut" => operands(&["-d", "-f", "-c"]) == 0,
        "cat" | "nl" | "uniq" | "wc" => operands(&[]) == 0 && !has_long_options(),
        "sort" => operands(&["-k", "-t"]) == 0 && !has_long_options() && !has_letter(arguments, "oT"),
        "grep" => {
            let names_files = ["recursive", "dereference-recursive", "directories", "file", "regexp", "exclude-from"];
            operands(&["-A", "-B", "-C", "-m"]) == 1
                && !has_letter(arguments, "rRdfe")
                && !names_files.iter().any(|name| has_long(arguments, name))
        }
        _ => false,
    }
}
