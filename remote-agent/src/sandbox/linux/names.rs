//! Finds what a command means by a path, in a way that it can't change afterwards.

use std::{
    ffi::{OsStr, OsString},
    os::{
        fd::{AsRawFd, OwnedFd},
        unix::ffi::{OsStrExt, OsStringExt},
    },
    path::{Path, PathBuf},
};

use libc::c_int;
use rustix::{
    fs::{AtFlags, FileType, Mode, OFlags},
    io::{Errno, Result},
};

use super::caller::Caller;

const MAX_LINKS: usize = 40;
const ONLY_A_HANDLE: OFlags = OFlags::PATH.union(OFlags::CLOEXEC);

/// One name in a folder that is held open. Whoever acts on it must not follow a link.
pub struct Name {
    pub folder: OwnedFd,
    pub name: OsString,
    pub real: PathBuf,
}

impl Name {
    /// `start` is the caller's descriptor for where a relative path starts.
    pub fn of(caller: &Caller, start: c_int, path: &Path, follows_a_link: bool) -> Result<Self> {
        if path.as_os_str().is_empty() {
            return Err(Errno::NOENT);
        }
        let start = if start == libc::AT_FDCWD { caller.own("cwd") } else { caller.own(&format!("fd/{start}")) };
        let mut name = Self::at(&seen_by(caller, &start, path))?;
        for _ in 0..MAX_LINKS {
            let target = follows_a_link.then(|| rustix::fs::readlinkat(&name.folder, &name.name, Vec::new()));
            let Some(Ok(target)) = target else { return Ok(name) };
            let target = PathBuf::from(OsString::from_vec(target.into_bytes()));
            name = Self::at(&seen_by(caller, &path_to(&name.folder), &target))?;
        }
        Err(Errno::LOOP)
    }

    fn at(path: &Path) -> Result<Self> {
        // `Path` would drop a last `.`, and so mistake a link for the folder that it leads to.
        let bytes = path.as_os_str().as_bytes();
        let (folder, name) = match (path.parent(), path.file_name()) {
            (Some(folder), Some(name)) if !bytes.ends_with(b"/.") && !bytes.ends_with(b"/./") => (folder, name),
            _ => (path, OsStr::new(".")),
        };
        let folder = rustix::fs::open(folder, ONLY_A_HANDLE | OFlags::DIRECTORY, Mode::empty())?;
        let real = real_path_of(&folder)?.join(name).components().collect();
        Ok(Self { folder, name: name.into(), real })
    }

    /// `None` if nothing has this name.
    pub fn kind(&self) -> Option<FileType> {
        let found = rustix::fs::statat(&self.folder, &self.name, AtFlags::SYMLINK_NOFOLLOW).ok()?;
        Some(FileType::from_raw_mode(found.st_mode))
    }

    /// A handle to what has this name now.
    pub fn pin(&self) -> Result<OwnedFd> {
        rustix::fs::openat(&self.folder, &self.name, ONLY_A_HANDLE | OFlags::NOFOLLOW, Mode::empty())
    }
}

/// A handle to what one of the caller's descriptors has open.
pub fn pin_descriptor(caller: &Caller, descriptor: c_int) -> Result<OwnedFd> {
    let link = if descriptor == libc::AT_FDCWD { caller.own("cwd") } else { caller.own(&format!("fd/{descriptor}")) };
    rustix::fs::open(link, ONLY_A_HANDLE, Mode::empty()).map_err(|_| Errno::BADF)
}

/// Some paths mean another thing to each process.
fn seen_by(caller: &Caller, start: &Path, path: &Path) -> PathBuf {
    for (own, below) in [("/proc/self", ""), ("/proc/thread-self", ""), ("/dev/fd", "fd")] {
        if let Ok(rest) = path.strip_prefix(own) {
            return caller.own(below).join(rest);
        }
    }
    start.join(path)
}

/// It leads to that very file, whatever has its name by now.
pub fn path_to(handle: &OwnedFd) -> PathBuf {
    format!("/proc/self/fd/{}", handle.as_raw_fd()).into()
}

pub fn real_path_of(handle: &OwnedFd) -> Result<PathBuf> {
    Ok(OsString::from_vec(rustix::fs::readlink(path_to(handle), Vec::new())?.into_bytes()).into())
}
