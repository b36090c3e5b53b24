//! Tells a model that it was the sandbox. Left to guess, it invents a cause, and works around that.

use mework_protocol::words::shorten;
use mework_shared::wire::{Confined, Reach, Refusal};

/// What programs print when the kernel refuses them, in lower case.
const SIGNS: [&str; 11] = [
    "read-only file system",
    "permission denied",
    "operation not permitted",
    "erofs",
    "eacces",
    "eperm",
    "resource busy",
    "could not resolve",
    "name resolution",
    "eai_again",
    "enotfound",
];
const MAX_SHOWN: usize = 16;
const MAX_NAME_BYTES: usize = 300;

const READING: &str = "This command was confined to reading: it could write only to $TMPDIR, had no network, and saw no \
                       keys. If it must do more and Plan mode is off, call again with outside_sandbox.";
const SANDBOX: &str = "Sandboxed commands write only to the workspaces (not .git), $TMPDIR and download caches, see no \
                       keys, and reach other machines only over TCP, by name only through $HTTPS_PROXY. If the task \
                       needs more, call again with outside_sandbox.";

pub struct Note {
    pub for_user: String,
    pub for_model: String,
}

/// `None` if nothing suggests that the sandbox mattered.
pub fn note(Confined { reach, refusals }: &Confined, output: &str, has_failed: bool) -> Option<Note> {
    let output = output.to_lowercase();
    let has_no_socket = *reach == Reach::Reading && output.contains("connect");
    let has_a_sign = has_no_socket || SIGNS.iter().any(|sign| output.contains(sign));
    // Programs try all sorts of files and sockets, and do without.
    let matters = |refusal: &&Refusal| {
        has_failed || has_a_sign || matches!(refusal, Refusal::Connection(_) | Refusal::Unanswered(_))
    };
    let refused: Vec<String> = refusals.iter().filter(matters).take(MAX_SHOWN).map(describe).collect();
    let (for_user, advice) = match (reach, refused.is_empty()) {
        (_, true) if !has_a_sign => return None,
        // The words may be in a file that it printed.
        (Reach::Reading, _) if !has_failed => return None,
        (Reach::Reading, _) => {
            return Some(Note { for_user: "This command was confined to reading.".into(), for_model: READING.into() });
        }
        (Reach::Workspaces, true) => ("The sandbox may be what refused this.".into(), SANDBOX),
        (Reach::Workspaces, false) => (format!("The sandbox refused {}.", refused.join(", ")), SANDBOX),
    };
    Some(Note { for_model: format!("{for_user} {advice}"), for_user })
}

fn describe(refusal: &Refusal) -> String {
    let name = |text: &str| shorten(text, MAX_NAME_BYTES);
    match refusal {
        Refusal::Write(path) => format!("changing {}", name(path)),
        Refusal::Read(path) => format!("reading {}", name(path)),
        Refusal::Connection(destination) => format!("a connection to {}", name(destination)),
        Refusal::Unanswered(destination) => {
            format!("a connection to {}, since the command ended before the user had answered", name(destination))
        }
        Refusal::Socket(path) => format!("the socket {}", name(path)),
        Refusal::Signal(process) => format!("a signal to process {process}"),
    }
}
