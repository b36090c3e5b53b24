//! Makes a change that has been allowed, on behalf of a command that Landlock keeps from writing.

use libc::c_int;
use rustix::{
    fs::{AtFlags, CWD, FileType, Gid, Mode, OFlags, RenameFlags, Uid},
    io::{Errno, Result},
};

use super::{
    caller::{Caller, Reply},
    changes::{Change, Property},
    names::{self, Name},
};

/// Opening a named pipe waits for its other end.
pub fn may_block(change: &Change) -> bool {
    matches!(change, Change::Open { name, .. } if name.kind() == Some(FileType::Fifo))
}

pub fn make(caller: &Caller, change: Change) -> Result<Reply> {
    match change {
        Change::Open { name, flags, mode } => return open(caller, &name, flags, mode),
        Change::MakeFolder { name, mode } => rustix::fs::mkdirat(name.folder, name.name, masked(caller, mode)?)?,
        Change::MakeNode { name, mode } => {
            let kind = match mode & libc::S_IFMT {
                0 | libc::S_IFREG => FileType::RegularFile,
                libc::S_IFIFO => FileType::Fifo,
                _ => return Err(Errno::PERM),
            };
            rustix::fs::mknodat(name.folder, name.name, kind, masked(caller, mode)?, 0)?;
        }
        Change::Symlink { name, target } => rustix::fs::symlinkat(target, name.folder, name.name)?,
        Change::Link { file, name } => {
            rustix::fs::linkat(CWD, names::path_to(&file), name.folder, name.name, AtFlags::SYMLINK_FOLLOW)?;
        }
        Change::Rename { from, to, flags } => {
            let flags = RenameFlags::from_bits_retain(flags);
            rustix::fs::renameat_with(from.folder, from.name, to.folder, to.name, flags)?;
        }
        Change::Remove { name, flags } => {
            rustix::fs::unlinkat(name.folder, name.name, AtFlags::from_bits_retain(flags as u32))?;
        }
        Change::Set { file, property } => {
            let path = names::path_to(&file);
            match property {
                Property::Mode(mode) => rustix::fs::chmod(path, Mode::from_raw_mode(mode))?,
                Property::Owner(user, group) => {
                    let user = (user != u32::MAX).then(|| Uid::from_raw(user));
                    let group = (group != u32::MAX).then(|| Gid::from_raw(group));
                    rustix::fs::chown(path, user, group)?;
                }
                Property::Times(times) => rustix::fs::utimensat(CWD, path, &times, AtFlags::empty())?,
                Property::Length(length) => {
                    let flags = OFlags::WRONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
                    rustix::fs::ftruncate(rustix::fs::open(path, flags, Mode::empty())?, length)?;
                }
            }
        }
    }
    Ok(Reply::Done(0))
}

fn open(caller: &Caller, name: &Name, flags: c_int, mode: u32) -> Result<Reply> {
    let asked = OFlags::from_bits_retain(flags as u32);
    let creates = asked.contains(OFlags::CREATE) || asked.contains(OFlags::TMPFILE);
    let mode = if creates { masked(caller, mode)? } else { Mode::empty() };
    let own = asked | OFlags::NOFOLLOW | OFlags::NOCTTY | OFlags::CLOEXEC;
    let file = rustix::fs::openat(&name.folder, &name.name, own, mode)?;
    caller.give(file, flags, None).map(Reply::Done)
}

/// The daemon's own mask applies too, so a command can make its files more private but not less.
fn masked(caller: &Caller, mode: u32) -> Result<Mode> {
    Ok(Mode::from_raw_mode(mode & !caller.field("status", "Umask", 8)?))
}
