//! How much harm one simple command could do, judged by its words.

use super::{
    git,
    programs::{has_letter, has_long, has_word, is_option, program},
    word::Word,
};

const READERS: [&str; 41] = [
    "[",
    "basename",
    "cat",
    "cd",
    "cmp",
    "column",
    "comm",
    "cut",
    "df",
    "diff",
    "dirname",
    "du",
    "echo",
    "false",
    "free",
    "grep",
    "head",
    "id",
    "jq",
    "ls",
    "md5sum",
    "nl",
    "nproc",
    "od",
    "ps",
    "pwd",
    "readlink",
    "realpath",
    "seq",
    "sha256sum",
    "sleep",
    "stat",
    "tac",
    "tail",
    "test",
    "tr",
    "true",
    "uname",
    "wc",
    "which",
    "whoami",
];
/// Options by which `find` and `rg` write, or run something else.
const NOT_JUST_READING: [&str; 7] = ["-delete", "-exec", "-ok", "-fprint", "-fls", "--pre", "--hostname-bin"];

pub fn only_reads(words: &[Word]) -> bool {
    let Some((first, arguments)) = words.split_first() else { return false };
    let is_suspect = |word: &Word| NOT_JUST_READING.iter().any(|option| word.text.starts_with(option));
    match first.text.as_str() {
        name if READERS.contains(&name) => true,
        "git" => git::only_reads(words),
        // A variable could hold any option of the rest.
        _ if arguments.iter().any(|word| word.is_dynamic) => false,
        "find" | "rg" => !arguments.iter().any(is_suspect),
        "sort" => {
            !has_letter(arguments, "o") && !has_long(arguments, "output") && !has_long(arguments, "compress-program")
        }
        "tree" => !has_letter(arguments, "oR"),
        "sed" => sed_only_prints(arguments),
        _ => false,
    }
}

/// A script can write and run commands too, so only one that prints lines by their numbers or a pattern passes.
fn sed_only_prints(arguments: &[Word]) -> bool {
    let is_address = |text: &str| {
        let pattern = text.strip_prefix('/').and_then(|rest| rest.strip_suffix('/'));
        pattern.is_some_and(|pattern| !pattern.contains(['/', '\n', '[']) && !pattern.ends_with('\\'))
            || text.chars().all(|c| c.is_ascii_digit() || "$+".contains(c))
    };
    let prints =
        |step: &str| step.trim().strip_suffix(['p', 'q']).is_some_and(|range| range.split(',').all(is_address));
    let script = arguments.iter().find(|word| !is_option(word));
    arguments.iter().filter(|word| is_option(word)).all(|option| ["-n", "-E", "-r"].contains(&&*option.text))
        && script.is_some_and(|script| script.text.split(';').all(prints))
}

pub fn harm(words: &[Word]) -> Option<&'static str> {
    let arguments = &words[1..];
    let has = |wanted: &[&str]| has_word(arguments, wanted);
    Some(match program(&words[0]) {
        "sudo" | "doas" | "su" => "runs as another user",
        "rm" | "shred" | "truncate" | "unlink" => "deletes files",
        "find" | "rsync" if has(&["-delete", "--delete"]) => "deletes files",
        "sed" if has_letter(arguments, "i") || has_long(arguments, "in-place") => "rewrites files in place",
        "dd" | "fdisk" | "parted" | "mount" | "umount" => "can overwrite a disk",
        name if name.starts_with("mkfs") => "can overwrite a disk",
        "kill" | "killall" | "pkill" | "reboot" | "shutdown" | "poweroff" => "ends processes",
        "chmod" | "chown" if has_letter(arguments, "R") || has(&["--recursive"]) => "changes permissions recursively",
        "git" => return git::harm(words),
        "cargo" | "npm" | "pnpm" | "yarn" if has(&["publish"]) => "publishes a package",
        "kubectl" | "terraform" | "helm" if has(&["delete", "destroy", "apply", "uninstall"]) => {
            "changes live infrastructure"
        }
        _ => return None,
    })
}
