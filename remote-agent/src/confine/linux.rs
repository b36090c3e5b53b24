//! Landlock bars writing, and hides Mework's state. It lets through modes, times, sockets and signals, so seccomp bars
//! those.

use std::{
    error::Error,
    io,
    path::{Path, PathBuf},
    process::Command,
};

use landlock::{
    ABI, AccessFs, CompatLevel, Compatible, PathBeneath, PathFd, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, RulesetError, Scope,
};
use libc::*;
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};

use super::Cell;
use crate::disk::children;

const BARRED: &[c_long] = &[
    SYS_socket,
    SYS_connect,
    SYS_io_uring_setup,
    SYS_fchmod,
    SYS_fchmodat,
    SYS_fchown,
    SYS_fchownat,
    SYS_utimensat,
    SYS_setxattr,
    SYS_lsetxattr,
    SYS_fsetxattr,
    SYS_removexattr,
    SYS_lremovexattr,
    SYS_fremovexattr,
    SYS_msgsnd,
    SYS_shmat,
    SYS_add_key,
    SYS_keyctl,
    // fchmodat2, setxattrat, removexattrat and file_setattr have one number everywhere.
    452,
    463,
    466,
    469,
];
#[cfg(target_arch = "x86_64")]
const BARRED_HERE: &[c_long] = &[SYS_chmod, SYS_chown, SYS_lchown, SYS_utime, SYS_utimes, SYS_futimesat];
#[cfg(not(target_arch = "x86_64"))]
const BARRED_HERE: &[c_long] = &[];
/// Barred altogether where Landlock can't keep them among the command's own processes.
const SIGNALS: &[c_long] =
    &[SYS_kill, SYS_tkill, SYS_tgkill, SYS_rt_sigqueueinfo, SYS_rt_tgsigqueueinfo, SYS_pidfd_send_signal];
/// `FS_IOC_SETFLAGS` and `FS_IOC_FSSETXATTR`, as `chattr` uses.
const BARRED_IOCTLS: [u64; 2] = [0x4008_6602, 0x401c_5820];
/// The same calls, as a program for the x32 ABI numbers them.
const X32: c_long = 0x4000_0000;

/// ABI 3 is the first that can bar truncating a file.
fn ruleset() -> Result<Ruleset, RulesetError> {
    let access = AccessFs::from_write(ABI::V3) | AccessFs::ReadFile;
    Ruleset::default().set_compatibility(CompatLevel::HardRequirement).handle_access(access)
}

pub fn is_possible() -> bool {
    ruleset().is_ok()
}

/// Confines this process, and returns what it is to become.
pub fn enter(cell: &Cell, program: &str) -> io::Result<Command> {
    confine(cell).map_err(|error| io::Error::other(format!("can't confine it: {error}")))?;
    // SAFETY: it only marks descriptors. One that was inherited would be open for what the rules refuse.
    match unsafe { syscall(SYS_close_range, 3, c_uint::MAX, CLOSE_RANGE_CLOEXEC) } {
        0 => Ok(Command::new(program)),
        _ => Err(io::Error::last_os_error()),
    }
}

fn confine(Cell { own, scratch, hidden }: &Cell) -> Result<(), Box<dyn Error>> {
    let scoped = ruleset()?.scope(Scope::Signal);
    let signals = if scoped.is_ok() { &[] } else { SIGNALS };
    let mut rules = scoped.or_else(|_| ruleset())?.create()?;
    allow_reading(&mut rules, Path::new("/"), hidden)?;
    rules
        .add_rule(PathBeneath::new(PathFd::new(own)?, AccessFs::ReadFile))?
        .add_rule(PathBeneath::new(PathFd::new(scratch)?, AccessFs::from_write(ABI::V3) | AccessFs::ReadFile))?
        .add_rule(PathBeneath::new(PathFd::new("/dev/null")?, AccessFs::WriteFile | AccessFs::Truncate))?
        .restrict_self()?;

    let when = |argument, comparison, value| {
        SeccompRule::new(vec![SeccompCondition::new(argument, SeccompCmpArgLen::Dword, comparison, value)?])
    };
    let ioctls = BARRED_IOCTLS.into_iter().map(|request| when(1, SeccompCmpOp::Eq, request));
    // One end of a datagram pair can still be sent from to any address.
    let datagrams = [SOCK_DGRAM, SOCK_RAW].into_iter().map(|kind| when(1, SeccompCmpOp::MaskedEq(0xf), kind as u64));
    let sometimes = [
        (SYS_ioctl, ioctls.collect::<Result<_, _>>()?),
        (SYS_socketpair, datagrams.collect::<Result<_, _>>()?),
        (SYS_prlimit64, vec![when(0, SeccompCmpOp::Ne, 0)?]),
    ];
    let always = [BARRED, BARRED_HERE, signals].concat().into_iter().map(|call| (call, Vec::new()));
    let barred = always.chain(sometimes).flat_map(|(call, rules)| [(call, rules), (call | X32, Vec::new())]);
    let (refuse, processor) = (SeccompAction::Errno(EPERM as u32), std::env::consts::ARCH.try_into()?);
    let filter = SeccompFilter::new(barred.collect(), SeccompAction::Allow, refuse, processor)?;
    Ok(seccompiler::apply_filter(&BpfProgram::try_from(filter)?)?)
}

/// Landlock can only allow, so a folder is hidden by allowing everything beside the way to it.
fn allow_reading(rules: &mut RulesetCreated, path: &Path, hidden: &[PathBuf]) -> Result<(), RulesetError> {
    let mut hidden_below = hidden.iter().filter(|folder| folder.starts_with(path)).peekable();
    if hidden_below.peek().is_none() {
        if let Some(opened) = PathFd::new(path).ok().filter(|_| !path.is_symlink()) {
            rules.add_rule(PathBeneath::new(opened, AccessFs::ReadFile))?;
        }
    } else if hidden_below.all(|folder| folder != path) {
        children(path).try_for_each(|child| allow_reading(rules, &child, hidden))?;
    }
    Ok(())
}
