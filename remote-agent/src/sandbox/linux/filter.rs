//! The seccomp filters: which system calls are refused, and which go to the supervisor.

use std::{
    collections::BTreeMap,
    error::Error,
    io,
    os::fd::{FromRawFd, OwnedFd},
};

use libc::*;
use mework_shared::wire::Mechanism;
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen,
    SeccompCmpOp::{self, Eq, MaskedEq, Ne},
    SeccompCondition, SeccompFilter, SeccompRule,
};

use super::changes::{self, FCHMODAT2};
use crate::sandbox::plan::Plan;

type Failable<T> = Result<T, Box<dyn Error>>;

/// They do their work past the filter, or reach the user's keyring. Programs expect that a kernel may lack them.
const UNSEEN: &[c_long] = &[SYS_io_uring_setup, SYS_add_key, SYS_keyctl, SYS_request_key];
/// The last is `open_tree_attr`.
const MOUNTS: &[c_long] =
    &[SYS_mount, SYS_umount2, SYS_pivot_root, SYS_open_tree, SYS_move_mount, SYS_fsopen, SYS_mount_setattr, 467];
/// The last three are `setxattrat`, `removexattrat` and `file_setattr`.
const ATTRIBUTES: &[c_long] =
    &[SYS_setxattr, SYS_lsetxattr, SYS_fsetxattr, SYS_removexattr, SYS_lremovexattr, SYS_fremovexattr, 463, 466, 469];
/// Each with the position of its signal. The first argument is the process.
const SIGNALS: [(c_long, u8); 5] =
    [(SYS_kill, 1), (SYS_tkill, 1), (SYS_tgkill, 2), (SYS_rt_sigqueueinfo, 1), (SYS_rt_tgsigqueueinfo, 2)];
/// `FS_IOC_SETFLAGS` and `FS_IOC_FSSETXATTR`, as `chattr` uses.
const ATTRIBUTE_IOCTLS: [c_int; 2] = [0x4008_6602, 0x401c_5820];
/// `TIOCSTI` types into a terminal. `FIOSETOWN` and `SIOCSPGRP` choose who gets a signal.
const REACHING_IOCTLS: [c_int; 3] = [0x5412, 0x8901, 0x8902];
const SET_OWNER_BY_POINTER: c_int = 15;
const SOCKET_KIND: SeccompCmpOp = MaskedEq(0xf);
const WRITING_FLAGS: [c_int; 4] = [O_CREAT, O_WRONLY, O_RDWR, O_TRUNC];
const WAIT_KILLABLE_RECV: c_ulong = 1 << 5;
/// seccompiler has no action that notifies, so this one stands in for it.
const STAND_IN: SeccompAction = SeccompAction::Trace(0);
/// From here on, calls are numbered for the x32 ABI.
const X32: u32 = 0x4000_0000;

/// System calls, each with the cases that are meant. No cases means all.
#[derive(Default)]
struct Calls(BTreeMap<c_long, Vec<SeccompRule>>);

impl Calls {
    fn always(&mut self, calls: &[c_long]) {
        self.0.extend(calls.iter().map(|call| (*call, Vec::new())));
    }

    /// Each condition is on the low half of an argument.
    fn when(&mut self, call: c_long, all_of: &[(u8, SeccompCmpOp, c_int)]) -> Failable<()> {
        let mut conditions = Vec::new();
        for (argument, comparison, value) in all_of.iter().cloned() {
            conditions.push(SeccompCondition::new(argument, SeccompCmpArgLen::Dword, comparison, value as u64)?);
        }
        self.0.entry(call).or_default().push(SeccompRule::new(conditions)?);
        Ok(())
    }

    fn when_flag(&mut self, call: c_long, argument: u8, flag: c_int) -> Failable<()> {
        self.when(call, &[(argument, MaskedEq(flag as u64), flag)])
    }

    fn compile(self, action: SeccompAction) -> Failable<BpfProgram> {
        let step = |code: u32, jt, jf, k| seccompiler::sock_filter { code: code as u16, jt, jf, k };
        let mut program = vec![
            step(BPF_LD | BPF_W | BPF_ABS, 0, 0, 0),
            step(BPF_JMP | BPF_JGE | BPF_K, 0, 1, X32),
            step(BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ERRNO | ENOSYS as u32),
        ];
        let filter = SeccompFilter::new(self.0, SeccompAction::Allow, action, std::env::consts::ARCH.try_into()?)?;
        program.extend(BpfProgram::try_from(filter)?);
        Ok(program)
    }

    fn refuse(self, error: c_int) -> Failable<()> {
        Ok(seccompiler::apply_filter(&self.compile(SeccompAction::Errno(error as u32))?)?)
    }

    fn notify(self) -> Failable<OwnedFd> {
        let mut program = self.compile(STAND_IN)?;
        let returns = program.iter_mut().filter(|step| u32::from(step.code) == BPF_RET | BPF_K);
        for step in returns.filter(|step| step.k == u32::from(STAND_IN)) {
            step.k = SECCOMP_RET_USER_NOTIF;
        }
        let program = sock_fprog { len: program.len() as u16, filter: program.as_mut_ptr().cast() };
        // Before Linux 5.19, a signal can interrupt a call that the supervisor has begun.
        for flags in [SECCOMP_FILTER_FLAG_NEW_LISTENER | WAIT_KILLABLE_RECV, SECCOMP_FILTER_FLAG_NEW_LISTENER] {
            // SAFETY: the kernel copies the program, whose steps have the layout that it expects.
            let listener = unsafe { syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program) };
            if listener >= 0 {
                // SAFETY: the descriptor is new, and nothing else owns it.
                return Ok(unsafe { OwnedFd::from_raw_fd(listener as c_int) });
            }
        }
        Err(format!("seccomp can't notify: {}", io::Error::last_os_error()).into())
    }
}

/// What no confined command may do.
fn never() -> Failable<Calls> {
    let mut calls = Calls::default();
    calls.always(MOUNTS);
    calls.when(SYS_prlimit64, &[(0, Ne, 0)])?;
    calls.when(SYS_fcntl, &[(1, Eq, SET_OWNER_BY_POINTER)])?;
    for request in REACHING_IOCTLS.into_iter().chain(ATTRIBUTE_IOCTLS) {
        calls.when(SYS_ioctl, &[(1, Eq, request)])?;
    }
    Ok(calls)
}

/// With no supervisor, whatever would need one is refused.
pub fn for_reading(landlock_keeps_signals_in: bool) -> Failable<()> {
    let mut refused = never()?;
    for calls in [UNSEEN, ATTRIBUTES, changes::METADATA, &[SYS_socket, SYS_connect, SYS_msgsnd, SYS_shmat]] {
        refused.always(calls);
    }
    // One end of a datagram pair can still be sent from to any address.
    for kind in [SOCK_DGRAM, SOCK_RAW] {
        refused.when(SYS_socketpair, &[(1, SOCKET_KIND, kind)])?;
    }
    if !landlock_keeps_signals_in {
        refused.always(&SIGNALS.map(|(call, _)| call));
        refused.always(&[SYS_pidfd_send_signal]);
        refused.when(SYS_fcntl, &[(1, Eq, F_SETOWN)])?;
    }
    refused.refuse(EPERM)
}

/// Returns the listener.
pub fn for_a_supervisor(plan: &Plan) -> Failable<OwnedFd> {
    let is_brokered = plan.mechanism == Mechanism::Landlock;

    // Their arguments are out of the filter's sight. Programs fall back to older calls.
    let mut missing = Calls::default();
    missing.always(UNSEEN);
    missing.always(&[SYS_pidfd_send_signal, SYS_openat2, FCHMODAT2]);
    missing.refuse(ENOSYS)?;
    if is_brokered {
        let mut unsupported = Calls::default();
        unsupported.always(ATTRIBUTES);
        unsupported.refuse(EOPNOTSUPP)?;
    }

    let listener = supervised(is_brokered, is_brokered && plan.layout.hides_within_writable())?.notify()?;

    let mut refused = never()?;
    refused.when(SYS_socket, &[(0, Ne, AF_UNIX), (0, Ne, AF_INET), (0, Ne, AF_INET6), (0, Ne, AF_NETLINK)])?;
    for family in [AF_INET, AF_INET6] {
        // A datagram needs no connection, so nothing could be asked about it.
        for kind in [SOCK_DGRAM, SOCK_RAW, SOCK_RDM, SOCK_SEQPACKET, SOCK_DCCP] {
            refused.when(SYS_socket, &[(0, Eq, family), (1, SOCKET_KIND, kind)])?;
        }
        refused.when(SYS_socket, &[(0, Eq, family), (2, Ne, 0), (2, Ne, IPPROTO_TCP)])?;
    }
    for (call, flags) in [(SYS_sendto, 3), (SYS_sendmsg, 2), (SYS_sendmmsg, 3)] {
        refused.when_flag(call, flags, MSG_FASTOPEN)?;
    }
    // If the daemon died, a command could otherwise become its own supervisor.
    refused.when_flag(SYS_seccomp, 1, SECCOMP_FILTER_FLAG_NEW_LISTENER as c_int)?;
    refused.refuse(EPERM)?;
    Ok(listener)
}

fn supervised(is_brokered: bool, sees_reads: bool) -> Failable<Calls> {
    let mut calls = Calls::default();
    calls.always(&[SYS_connect, SYS_listen]);
    for (call, signal) in SIGNALS {
        // Go sends itself SIGURG all the time, and by default it does nothing.
        calls.when(call, &[(signal, Ne, 0), (signal, Ne, SIGURG)])?;
    }
    calls.when(SYS_fcntl, &[(1, Eq, F_SETOWN)])?;
    calls.always(changes::NAMING);
    if is_brokered {
        calls.always(changes::REMOVING);
        calls.always(changes::METADATA);
    }
    let flags = if is_brokered { &WRITING_FLAGS[..] } else { &[O_CREAT] };
    for (call, argument) in changes::OPENING {
        if sees_reads {
            calls.always(&[*call]);
        } else {
            flags.iter().try_for_each(|flag| calls.when_flag(*call, *argument, *flag))?;
        }
    }
    Ok(calls)
}
