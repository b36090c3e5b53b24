//! A sandboxed command may signal the sandboxed processes of its conversation, and no others.
//!
//! They are told by a mark: their limit on file locks, which Linux no longer enforces. Every child inherits it, and
//! neither `setsid` nor `env -i` sheds it.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    io,
};

use mework_shared::{Id, wire::Refusal};
use rustix::{
    io::{Errno, Result},
    process::{Resource, Rlimit},
};

use super::caller::{Reply, checked};
use crate::{sandbox::gate::Gate, sys};

fn mark_of(conversation: Id) -> u64 {
    let mut hasher = DefaultHasher::new();
    conversation.hash(&mut hasher);
    (hasher.finish() >> 2) | (1 << 61)
}

pub fn mark_this_process(conversation: Id) -> io::Result<()> {
    let mark = Some(mark_of(conversation));
    Ok(rustix::process::setrlimit(Resource::Locks, Rlimit { current: mark, maximum: mark })?)
}

fn is_marked(process: i32, conversation: Id) -> Result<bool> {
    let mut limits = [0u64; 2];
    // SAFETY: with no new limit given, it only writes the two numbers of the old one.
    checked(unsafe { libc::syscall(libc::SYS_prlimit64, process, libc::RLIMIT_LOCKS, 0usize, &mut limits) })?;
    Ok(limits[1] == mark_of(conversation))
}

/// `target` is as for `kill`. It is passed by value, so the kernel can make the call.
pub fn judge(target: i32, conversation: Id, gate: &Gate) -> Result<Reply> {
    let is_own = match target {
        // Its own group, which lies in the command's own session.
        0 => Ok(true),
        -1 | i32::MIN => Ok(false),
        1.. => is_marked(target, conversation),
        // A group lies in one session, so any member tells.
        _ => is_marked(sys::member_of_group(-target).ok_or(Errno::SRCH)?, conversation),
    };
    match is_own {
        Ok(true) => Ok(Reply::Proceed),
        Err(Errno::SRCH) => Err(Errno::SRCH),
        _ => {
            gate.note(Refusal::Signal(target));
            Err(Errno::PERM)
        }
    }
}
