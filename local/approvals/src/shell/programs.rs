//! Kinds of program, by what they do with their arguments.

use super::word::Word;

/// Programs that run the command which follows their own options.
pub const WRAPPERS: [&str; 21] = [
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
pub const INTERPRETERS: [&str; 13] =
    ["eval", "source", ".", "ssh", "bun", "deno", "pwsh", "node", "perl", "php", "python", "python3", "ruby"];

pub fn program(word: &Word) -> &str {
    // zsh expands `=rm` to rm's path.
    word.text.rsplit('/').next().unwrap_or_default().trim_start_matches('=')
}

pub fn is_option(word: &Word) -> bool {
    word.text.starts_with('-') && word.text != "-"
}

pub fn is_subcommand(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_lowercase())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_:".contains(c))
}

/// Whether a short option is among them, alone or in a cluster such as `-rf`.
pub fn has_letter(words: &[Word], letters: &str) -> bool {
    let clusters = words.iter().filter_map(|word| word.text.strip_prefix('-')).filter(|rest| !rest.starts_with('-'));
    clusters.flat_map(|cluster| cluster.chars().take_while(char::is_ascii_alphanumeric)).any(|c| letters.contains(c))
}

/// Whether a long option is among them, in full or cut short.
pub fn has_long(words: &[Word], name: &str) -> bool {
    let written = words.iter().filter_map(|word| word.text.strip_prefix("--")?.split('=').next());
    written.filter(|written| !written.is_empty()).any(|written| name.starts_with(written))
}

pub fn has_word(words: &[Word], wanted: &[&str]) -> bool {
    words.iter().any(|word| wanted.contains(&word.text.as_str()))
}
