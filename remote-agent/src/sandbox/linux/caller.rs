//! A thread of a command, stopped in a system call until the supervisor replies.

use std::{
    fs,
    os::fd::{AsFd, AsRawFd, OwnedFd},
    path::PathBuf,
    sync::Arc,
};

use libc::{c_int, c_long};
use rustix::{
    event::{PollFd, PollFlags},
    io::{Errno, Result},
    process::{Pid, PidfdFlags, PidfdGetfdFlags},
};

use crate::sys;

const RECEIVE: u32 = 0xc050_2100;
const SEND: u32 = 0xc018_2101;
const CHECK_ID: u32 = 0x4008_2102;
const ADD_DESCRIPTOR: u32 = 0x4018_2103;
const SET_FLAGS: u32 = 0x4008_2104;
/// The caller and the supervisor take turns, so each is best woken on the other's core.
const WAKE_ON_THIS_CORE: usize = 1;
/// A read that stays within one of these stays within a page.
const BLOCK: u64 = 4096;
const MAX_PATH_BYTES: usize = 4096;

pub enum Reply {
    /// The kernel makes the call, with whatever its pointers lead to by then.
    Proceed,
    Done(i64),
}

pub struct Listener(Arc<OwnedFd>);

pub struct Caller {
    listener: Arc<OwnedFd>,
    notice: libc::seccomp_notif,
}

pub fn checked(returned: impl Into<c_long>) -> Result<c_long> {
    match returned.into() {
        -1 => Err(Errno::from_io_error(&std::io::Error::last_os_error()).unwrap_or(Errno::IO)),
        value => Ok(value),
    }
}

/// `argument` must have the type that belongs to `request`, which the constants above decide.
fn control<T>(listener: &OwnedFd, request: u32, argument: *mut T) -> Result<c_long> {
    // SAFETY: the kernel touches no more than the size that is encoded in the request, which is that of `T`.
    checked(unsafe { libc::syscall(libc::SYS_ioctl, listener.as_raw_fd(), request, argument) })
}

impl Listener {
    pub fn new(listener: OwnedFd) -> Self {
        // Kernels before 6.6 don't know it, and are only slower.
        let _ = control(&listener, SET_FLAGS, std::ptr::without_provenance_mut::<u64>(WAKE_ON_THIS_CORE));
        Self(Arc::new(listener))
    }

    /// `None` once the command and all that it started have ended.
    pub fn next(&self) -> Option<Caller> {
        loop {
            let mut waited = [PollFd::new(&*self.0, PollFlags::IN)];
            match rustix::event::poll(&mut waited, None) {
                Err(Errno::INTR) => continue,
                Ok(_) if !waited[0].revents().intersects(PollFlags::HUP | PollFlags::NVAL) => {}
                _ => return None,
            }
            let data = libc::seccomp_data { nr: 0, arch: 0, instruction_pointer: 0, args: [0; 6] };
            let mut notice = libc::seccomp_notif { id: 0, pid: 0, flags: 0, data };
            // It fails if the caller was killed meanwhile.
            if control(&self.0, RECEIVE, &mut notice).is_ok() {
                return Some(Caller { listener: self.0.clone(), notice });
            }
        }
    }
}

impl Caller {
    pub fn call(&self) -> c_long {
        self.notice.data.nr.into()
    }

    pub fn argument(&self, at: usize) -> u64 {
        self.notice.data.args[at]
    }

    pub fn int(&self, at: usize) -> c_int {
        self.argument(at) as c_int
    }

    /// A path below its folder in `/proc`.
    pub fn own(&self, name: &str) -> PathBuf {
        format!("/proc/{}/{name}", self.notice.pid).into()
    }

    /// A number from one of the `Name: value` files there.
    pub fn field(&self, file: &str, name: &str, radix: u32) -> Result<u32> {
        let bytes = fs::read(self.own(file)).map_err(|_| Errno::BADF)?;
        let text = String::from_utf8_lossy(&bytes);
        let value = text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':'));
        value.and_then(|value| u32::from_str_radix(value.trim(), radix).ok()).ok_or(Errno::IO)
    }

    pub fn bytes(&self, address: u64, length: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        let ours = libc::iovec { iov_base: bytes.as_mut_ptr().cast(), iov_len: length };
        let theirs = libc::iovec { iov_base: std::ptr::without_provenance_mut(address as usize), iov_len: length };
        // SAFETY: at most `length` bytes are written, to a buffer of that size.
        let read = unsafe { libc::process_vm_readv(self.notice.pid as i32, &ours, 1, &theirs, 1, 0) };
        if checked(read as c_long)? as usize == length { Ok(bytes) } else { Err(Errno::FAULT) }
    }

    /// The string that an argument points to.
    pub fn path(&self, at: usize) -> Result<PathBuf> {
        let mut text = Vec::new();
        while text.len() < MAX_PATH_BYTES {
            let address = self.argument(at).wrapping_add(text.len() as u64);
            text.extend(self.bytes(address, (BLOCK - address % BLOCK) as usize)?);
            if let Some(end) = text.iter().position(|byte| *byte == 0) {
                return Ok(sys::path_from_bytes(&text[..end]));
            }
        }
        Err(Errno::NAMETOOLONG)
    }

    /// What was read by its number is its own only if it still waits: numbers are used again.
    pub fn check_it_waits(&self) -> Result<()> {
        let mut id = self.notice.id;
        control(&self.listener, CHECK_ID, &mut id).map(drop)
    }

    /// A second descriptor for one of its own. `None` where that is barred, as it is in Docker.
    pub fn borrow(&self, descriptor: c_int) -> Result<Option<OwnedFd>> {
        let process = Pid::from_raw(self.field("status", "Tgid", 10)? as i32).ok_or(Errno::SRCH)?;
        let handle = rustix::process::pidfd_open(process, PidfdFlags::empty());
        self.check_it_waits()?;
        match handle.and_then(|handle| rustix::process::pidfd_getfd(handle, descriptor, PidfdGetfdFlags::empty())) {
            Ok(borrowed) => Ok(Some(borrowed)),
            Err(Errno::PERM | Errno::NOSYS) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Returns the number that it has there. `flags` are those of `open`.
    pub fn give(&self, file: OwnedFd, flags: c_int, in_place_of: Option<c_int>) -> Result<i64> {
        let mut addition = libc::seccomp_notif_addfd {
            id: self.notice.id,
            flags: in_place_of.map_or(0, |_| libc::SECCOMP_ADDFD_FLAG_SETFD as u32),
            srcfd: file.as_fd().as_raw_fd() as u32,
            newfd: in_place_of.unwrap_or(0) as u32,
            newfd_flags: (flags & libc::O_CLOEXEC) as u32,
        };
        control(&self.listener, ADD_DESCRIPTOR, &mut addition)
    }

    pub fn reply(&self, reply: Result<Reply>) {
        let mut response = libc::seccomp_notif_resp { id: self.notice.id, val: 0, error: 0, flags: 0 };
        match reply {
            Ok(Reply::Proceed) => response.flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32,
            Ok(Reply::Done(value)) => response.val = value,
            Err(error) => response.error = -error.raw_os_error(),
        }
        // It fails if the caller was killed meanwhile.
        let _ = control(&self.listener, SEND, &mut response);
    }
}
