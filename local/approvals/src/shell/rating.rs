//! How much harm one simple command could do, judged by its words.

use super::{
    part::{Part, program},
    word::Word,
};
use crate::Risk;

const READERS: [&str; 32] = [
    "[", "basename", "cat", "cd", "cmp", "cut", "df", "diff", "dirname", "du", "echo", "false", "find", "grep", "head",
    "id", "ls", "nl", "ps", "pwd", "readlink", "realpath", "rg", "sleep", "stat", "tail", "test", "tr", "true",
    "uname", "wc", "which",
];
const GIT_READERS: [&str; 8] = ["blame", "describe", "diff", "log", "ls-files", "rev-parse", "show", "status"];
/// Options by which a reader writes, or runs something else.
const NOT_JUST_READING: [&str; 8] =
    ["-delete", "-exec", "-ok", "-fprint", "-fls", "--pre", "--output", "--hostname-bin"];

pub fn rate(part: &Part) -> (Risk, &'static str) {
    if let Some(reason) = part.invocations().find_map(harm) {
        return (Risk::High, reason);
    }
    let reads = match part.command() {
        [first, second, ..] if first.text == "git" => GIT_READERS.contains(&second.text.as_str()),
        [first, ..] => READERS.contains(&first.text.as_str()),
        [] => false,
    };
    let is_suspect = |word: &Word| NOT_JUST_READING.iter().any(|option| word.text.starts_with(option));
    // A variable could hold any option of these three.
    let hides_options =
        part.command().first().is_some_and(|first| ["find", "git", "rg"].contains(&first.text.as_str()))
            && part.words.iter().any(|word| word.is_dynamic);
    match reads && part.assignments == 0 && !hides_options && !part.words.iter().any(is_suspect) {
        true => (Risk::Low, "runs a command that only reads"),
        false => (Risk::Medium, "runs a command"),
    }
}

fn harm(words: &[Word]) -> Option<&'static str> {
    let has = |wanted: &[&str]| words[1..].iter().any(|word| wanted.contains(&word.text.as_str()));
    let is_forced = || {
        words.iter().any(|word| word.text.starts_with("--force") || word.text.starts_with('+'))
            || has(&["-f", "--delete", "--mirror"])
    };
    Some(match program(&words[0]) {
        "sudo" | "doas" | "su" => "runs as another user",
        "rm" | "shred" | "truncate" => "deletes files",
        "find" | "rsync" if has(&["-delete", "--delete"]) => "deletes files",
        "dd" | "fdisk" | "parted" | "mount" | "umount" => "can overwrite a disk",
        name if name.starts_with("mkfs") => "can overwrite a disk",
        "kill" | "killall" | "pkill" | "reboot" | "shutdown" | "poweroff" => "ends processes",
        "chmod" | "chown" if has(&["-R", "--recursive"]) => "changes permissions recursively",
        "git" if has(&["push"]) && is_forced() => "rewrites a remote's history",
        "git" if has(&["clean", "--hard", "restore"]) || (has(&["checkout"]) && has(&["--", ".", "-f"])) => {
            "discards uncommitted work"
        }
        "cargo" | "npm" | "pnpm" | "yarn" if has(&["publish"]) => "publishes a package",
        "kubectl" | "terraform" | "helm" if has(&["delete", "destroy", "apply", "uninstall"]) => {
            "changes live infrastructure"
        }
        _ => return None,
    })
}
