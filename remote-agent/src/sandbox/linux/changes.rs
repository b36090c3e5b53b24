//! Reads the many system calls that change a file as a few kinds of change.

use std::{os::fd::OwnedFd, path::PathBuf};

use libc::*;
use rustix::{
    fs::{Timespec, Timestamps},
    io::{Errno, Result},
};

use super::{
    caller::Caller,
    names::{self, Name},
};

pub const FCHMODAT2: c_long = 452;

/// Newer processors have only the calls that take a folder.
macro_rules! calls {
    ($($everywhere:expr),+; $($old:expr),+) => {
        &[$($everywhere,)+ $(#[cfg(target_arch = "x86_64")] $old,)+]
    };
}

/// `renameat`, which the C library's list lacks on some processors.
const RENAMEAT: c_long = if cfg!(target_arch = "x86_64") { 264 } else { 38 };
const TRUNCATE: c_long = if cfg!(target_arch = "x86_64") { 76 } else { 45 };

/// Each with the position of its flags.
pub const OPENING: &[(c_long, u8)] = calls![(SYS_openat, 2); (SYS_open, 1)];
pub const NAMING: &[c_long] = calls![
    SYS_mkdirat, SYS_mknodat, SYS_symlinkat, SYS_linkat, RENAMEAT, SYS_renameat2;
    SYS_creat, SYS_mkdir, SYS_mknod, SYS_symlink, SYS_link, SYS_rename
];
pub const REMOVING: &[c_long] = calls![SYS_unlinkat, TRUNCATE; SYS_unlink, SYS_rmdir];
/// Landlock has no say in these.
pub const METADATA: &[c_long] = calls![
    SYS_fchmod, SYS_fchmodat, FCHMODAT2, SYS_fchown, SYS_fchownat, SYS_utimensat;
    SYS_chmod, SYS_chown, SYS_lchown, SYS_utime, SYS_utimes, SYS_futimesat
];

pub enum Change {
    Open { name: Name, flags: c_int, mode: u32 },
    MakeFolder { name: Name, mode: u32 },
    MakeNode { name: Name, mode: u32 },
    Symlink { name: Name, target: PathBuf },
    Link { file: OwnedFd, name: Name },
    Rename { from: Name, to: Name, flags: u32 },
    Remove { name: Name, flags: c_int },
    Set { file: OwnedFd, property: Property },
}

pub enum Property {
    Mode(u32),
    Owner(u32, u32),
    Times(Timestamps),
    Length(u64),
}

/// How a call gives its two times.
#[derive(Clone, Copy)]
enum TimeUnit {
    Nanoseconds,
    #[cfg(target_arch = "x86_64")]
    Microseconds,
    #[cfg(target_arch = "x86_64")]
    Seconds,
}

/// Positions are those of the call's arguments. A path's starting folder is `None` if the call takes none.
struct Arguments<'a>(&'a Caller);

impl Change {
    pub fn of(caller: &Caller) -> Result<Self> {
        let call = Arguments(caller);
        let number = |at| caller.argument(at) as u32;
        let owner = |at| Property::Owner(number(at), number(at + 1));
        let set = |file: Result<OwnedFd>, property| Ok(Self::Set { file: file?, property });
        match caller.call() {
            SYS_openat => call.open(Some(0), 1, caller.int(2), number(3)),
            SYS_mkdirat => Ok(Self::MakeFolder { name: call.name(Some(0), 1)?, mode: number(2) }),
            SYS_mknodat => Ok(Self::MakeNode { name: call.name(Some(0), 1)?, mode: number(2) }),
            SYS_symlinkat => Ok(Self::Symlink { name: call.name(Some(1), 2)?, target: caller.path(0)? }),
            SYS_linkat => {
                let following = if caller.int(4) & AT_SYMLINK_FOLLOW == 0 { AT_SYMLINK_NOFOLLOW } else { 0 };
                let file = call.file(Some(0), 1, following | (caller.int(4) & AT_EMPTY_PATH))?;
                Ok(Self::Link { file, name: call.name(Some(2), 3)? })
            }
            RENAMEAT => Ok(Self::Rename { from: call.name(Some(0), 1)?, to: call.name(Some(2), 3)?, flags: 0 }),
            SYS_renameat2 => {
                Ok(Self::Rename { from: call.name(Some(0), 1)?, to: call.name(Some(2), 3)?, flags: number(4) })
            }
            SYS_unlinkat => Ok(Self::Remove { name: call.name(Some(0), 1)?, flags: caller.int(2) }),
            TRUNCATE => set(call.file(None, 0, 0), Property::Length(caller.argument(1))),
            SYS_fchmod => set(call.descriptor(), Property::Mode(number(1))),
            SYS_fchmodat => set(call.file(Some(0), 1, 0), Property::Mode(number(2))),
            SYS_fchown => set(call.descriptor(), owner(1)),
            SYS_fchownat => set(call.file(Some(0), 1, caller.int(4)), owner(2)),
            SYS_utimensat => set(call.file(Some(0), 1, caller.int(3)), call.times(2, TimeUnit::Nanoseconds)?),
            _ => Self::of_old_call(caller),
        }
    }

    #[cfg(target_arch = "x86_64")]
    fn of_old_call(caller: &Caller) -> Result<Self> {
        let call = Arguments(caller);
        let number = |at| caller.argument(at) as u32;
        let set = |file: Result<OwnedFd>, property| Ok(Self::Set { file: file?, property });
        match caller.call() {
            SYS_open => call.open(None, 0, caller.int(1), number(2)),
            SYS_creat => call.open(None, 0, O_CREAT | O_WRONLY | O_TRUNC, number(1)),
            SYS_mkdir => Ok(Self::MakeFolder { name: call.name(None, 0)?, mode: number(1) }),
            SYS_mknod => Ok(Self::MakeNode { name: call.name(None, 0)?, mode: number(1) }),
            SYS_symlink => Ok(Self::Symlink { name: call.name(None, 1)?, target: caller.path(0)? }),
            SYS_link => Ok(Self::Link { file: call.file(None, 0, AT_SYMLINK_NOFOLLOW)?, name: call.name(None, 1)? }),
            SYS_rename => Ok(Self::Rename { from: call.name(None, 0)?, to: call.name(None, 1)?, flags: 0 }),
            SYS_unlink => Ok(Self::Remove { name: call.name(None, 0)?, flags: 0 }),
            SYS_rmdir => Ok(Self::Remove { name: call.name(None, 0)?, flags: AT_REMOVEDIR }),
            SYS_chmod => set(call.file(None, 0, 0), Property::Mode(number(1))),
            SYS_chown => set(call.file(None, 0, 0), Property::Owner(number(1), number(2))),
            SYS_lchown => set(call.file(None, 0, AT_SYMLINK_NOFOLLOW), Property::Owner(number(1), number(2))),
            SYS_utime => set(call.file(None, 0, 0), call.times(1, TimeUnit::Seconds)?),
            SYS_utimes => set(call.file(None, 0, 0), call.times(1, TimeUnit::Microseconds)?),
            SYS_futimesat => set(call.file(Some(0), 1, 0), call.times(2, TimeUnit::Microseconds)?),
            _ => Err(Errno::NOSYS),
        }
    }

    #[cfg(not(target_arch = "x86_64"))]
    fn of_old_call(_: &Caller) -> Result<Self> {
        Err(Errno::NOSYS)
    }
}

impl Arguments<'_> {
    fn start(&self, at: Option<usize>) -> c_int {
        at.map_or(AT_FDCWD, |at| self.0.int(at))
    }

    fn name(&self, start: Option<usize>, path: usize) -> Result<Name> {
        Name::of(self.0, self.start(start), &self.0.path(path)?, false)
    }

    fn open(&self, start: Option<usize>, path: usize, flags: c_int, mode: u32) -> Result<Change> {
        let is_exclusive = flags & (O_CREAT | O_EXCL) == O_CREAT | O_EXCL;
        let follows_a_link = flags & O_NOFOLLOW == 0 && !is_exclusive;
        let path = self.0.path(path)?;
        let name = Name::of(self.0, self.start(start), &path, follows_a_link)?;
        // `cp a missing/` must not make a file called `missing`.
        if flags & O_CREAT != 0 && path.as_os_str().as_encoded_bytes().ends_with(b"/") {
            return Err(Errno::ISDIR);
        }
        Ok(Change::Open { name, flags, mode })
    }

    fn descriptor(&self) -> Result<OwnedFd> {
        names::pin_descriptor(self.0, self.0.int(0))
    }

    /// `flags` are those of the calls that take a folder.
    fn file(&self, start: Option<usize>, path: usize, flags: c_int) -> Result<OwnedFd> {
        if start.is_some() && self.0.argument(path) == 0 {
            return self.descriptor();
        }
        let path = self.0.path(path)?;
        if path.as_os_str().is_empty() && flags & AT_EMPTY_PATH != 0 {
            return self.descriptor();
        }
        let follows_a_link = flags & AT_SYMLINK_NOFOLLOW == 0;
        // This is how a file that has no name yet, or a link itself, is named.
        let own = path.strip_prefix("/proc/self/fd").ok().and_then(|number| number.to_str()?.parse().ok());
        match own.filter(|_| follows_a_link) {
            Some(descriptor) => names::pin_descriptor(self.0, descriptor),
            None => Name::of(self.0, self.start(start), &path, follows_a_link)?.pin(),
        }
    }

    fn times(&self, at: usize, unit: TimeUnit) -> Result<Property> {
        let now = Timespec { tv_sec: 0, tv_nsec: UTIME_NOW };
        let address = self.0.argument(at);
        if address == 0 {
            return Ok(Property::Times(Timestamps { last_access: now, last_modification: now }));
        }
        let numbers = |count: usize| -> Result<Vec<i64>> {
            Ok(self.0.bytes(address, count * 8)?.as_chunks().0.iter().map(|bytes| i64::from_ne_bytes(*bytes)).collect())
        };
        let (numbers, step, scale) = match unit {
            TimeUnit::Nanoseconds => (numbers(4)?, 2, 1),
            #[cfg(target_arch = "x86_64")]
            TimeUnit::Microseconds => (numbers(4)?, 2, 1_000),
            #[cfg(target_arch = "x86_64")]
            TimeUnit::Seconds => (numbers(2)?, 1, 0),
        };
        let time =
            |from: usize| Timespec { tv_sec: numbers[from], tv_nsec: numbers[from + step - 1].saturating_mul(scale) };
        Ok(Property::Times(Timestamps { last_access: time(0), last_modification: time(step) }))
    }
}
