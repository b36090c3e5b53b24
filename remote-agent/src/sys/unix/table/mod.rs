//! The system's table of processes. Where that is hidden, it looks empty.

#[cfg_attr(target_os = "macos", path = "macos.rs")]
#[cfg_attr(not(target_os = "macos"), path = "procfs.rs")]
mod source;

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

pub use self::source::{arguments, boot_id, sees_our_files, variables};

pub struct Status {
    pub pid: i32,
    /// The start of its program's file name.
    pub name: String,
    pub parent: i32,
    pub group: i32,
    pub session: i32,
    /// In the system's own unit.
    pub started: u64,
}

impl Status {
    pub fn all() -> impl Iterator<Item = Self> {
        source::ids().into_iter().filter_map(Self::of)
    }

    /// Quicker than [`Self::all`], since it reads nothing of the others.
    pub fn session_leaders() -> impl Iterator<Item = Self> {
        // SAFETY: it takes a number and gives one.
        let is_a_leader = |pid: &i32| unsafe { libc::getsid(*pid) } == *pid;
        source::ids().into_iter().filter(is_a_leader).filter_map(Self::of)
    }

    pub fn of(pid: i32) -> Option<Self> {
        source::status(pid)
    }
}

/// Both systems give arguments and variables as strings that each end with a zero.
fn strings(bytes: &[u8]) -> Vec<OsString> {
    let ended = bytes.split_inclusive(|byte| *byte == 0).filter_map(|string| string.strip_suffix(&[0]));
    ended.map(|string| OsStr::from_bytes(string).into()).collect()
}
