//! Reads and sets what a file has apart from its content.

use std::{
    ffi::OsStr,
    fs::{self, File},
    io,
    os::{
        fd::{AsFd, BorrowedFd, OwnedFd},
        unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt},
    },
    path::Path,
};

use rustix::{
    fs::{AtFlags, CWD, FileType, Mode, OFlags, XattrFlags},
    io::Errno,
};

use crate::sys::{Attributes, DRAFT_PREFIX, Facts, Identity, Shape, Time};

/// For one file's extended attributes. A file with more is only ever written in place.
const MAX_ATTRIBUTE_BYTES: usize = 1024 * 1024;

/// Looking at names in an open folder saves the kernel the walk down to it.
pub struct OpenFolder(OwnedFd);

impl OpenFolder {
    pub fn at(path: &Path) -> io::Result<Self> {
        let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        Ok(Self(rustix::fs::open(path, flags, Mode::empty())?))
    }

    pub fn facts_of(&self, name: &OsStr) -> io::Result<Facts> {
        facts_at(self.0.as_fd(), Path::new(name))
    }
}

/// A link is not followed.
pub fn facts_of(path: &Path) -> io::Result<Facts> {
    facts_at(CWD, path)
}

#[cfg(target_os = "linux")]
fn facts_at(folder: BorrowedFd, path: &Path) -> io::Result<Facts> {
    use rustix::fs::{StatxFlags, StatxTimestamp};

    let wanted = StatxFlags::BASIC_STATS | StatxFlags::BTIME;
    let found = match rustix::fs::statx(folder, path, AtFlags::SYMLINK_NOFOLLOW | AtFlags::NO_AUTOMOUNT, wanted) {
        // Before Linux 4.11, and in some containers.
        Err(Errno::NOSYS) => return plain_facts_at(folder, path),
        found => found?,
    };
    let time = |stamp: StatxTimestamp| nanoseconds(stamp.tv_sec, stamp.tv_nsec.into());
    let has_birth = found.stx_mask & StatxFlags::BTIME.bits() != 0;
    let shape = shape_of(FileType::from_raw_mode(found.stx_mode.into()));
    Ok(Facts {
        shape,
        identity: Identity {
            device: rustix::fs::makedev(found.stx_dev_major, found.stx_dev_minor),
            number: found.stx_ino,
            born: has_birth.then(|| time(found.stx_btime)).filter(|born| *born != 0),
        },
        mode: u32::from(found.stx_mode) & 0o7777,
        size: found.stx_size,
        modified: time(found.stx_mtime),
        touched: time(found.stx_ctime),
        is_linked: shape == Shape::File && found.stx_nlink > 1,
    })
}

#[cfg(not(target_os = "linux"))]
use plain_facts_at as facts_at;

#[allow(clippy::unnecessary_cast, reason = "the fields' types differ between systems")]
fn plain_facts_at(folder: BorrowedFd, path: &Path) -> io::Result<Facts> {
    let found = rustix::fs::statat(folder, path, AtFlags::SYMLINK_NOFOLLOW)?;
    #[cfg(target_os = "macos")]
    let born = Some(nanoseconds(found.st_birthtime, found.st_birthtime_nsec));
    #[cfg(not(target_os = "macos"))]
    let born = None;
    let shape = shape_of(FileType::from_raw_mode(found.st_mode));
    Ok(Facts {
        shape,
        identity: Identity { device: found.st_dev as u64, number: found.st_ino as u64, born },
        mode: found.st_mode as u32 & 0o7777,
        size: found.st_size as u64,
        modified: nanoseconds(found.st_mtime as i64, found.st_mtime_nsec as i64),
        touched: nanoseconds(found.st_ctime as i64, found.st_ctime_nsec as i64),
        is_linked: shape == Shape::File && found.st_nlink > 1,
    })
}

fn nanoseconds(seconds: i64, fraction: i64) -> Time {
    seconds.saturating_mul(1_000_000_000).saturating_add(fraction)
}

fn shape_of(kind: FileType) -> Shape {
    match kind {
        FileType::RegularFile => Shape::File,
        FileType::Directory => Shape::Folder,
        FileType::Symlink => Shape::Link,
        _ => Shape::Special,
    }
}

pub fn attributes_of(file: &File) -> io::Result<Attributes> {
    let metadata = file.metadata()?;
    let mut extended = Vec::new();
    let mut total = 0;
    for name in attribute_names(file)? {
        let mut value = vec![0; rustix::fs::fgetxattr_query(file, &name[..])?];
        let length = rustix::fs::fgetxattr(file, &name[..], &mut value[..])?;
        value.truncate(length);
        total += length;
        if total > MAX_ATTRIBUTE_BYTES {
            return Err(io::Error::other("its extended attributes are over 1 MiB"));
        }
        extended.push((name, value));
    }
    extended.sort_unstable();
    Ok(Attributes { owner: Some((metadata.uid(), metadata.gid())), extended })
}

fn attribute_names(file: &File) -> io::Result<Vec<Vec<u8>>> {
    let mut names = match rustix::fs::flistxattr_query(file) {
        Ok(0) | Err(Errno::NOTSUP) => return Ok(Vec::new()),
        length => vec![0u8; length?],
    };
    let length = rustix::fs::flistxattr(file, &mut names[..])?;
    Ok(names[..length].split(|byte| *byte == 0).filter(|name| !name.is_empty()).map(Vec::from).collect())
}

/// Sets all that it can, and fails if there was anything that it could not. Set the mode afterwards, since a change of
/// owner or of access list changes it.
pub fn set_attributes(file: &File, wanted: &Attributes) -> io::Result<()> {
    let present = attributes_of(file)?;
    let mut result = Ok(());
    // A new file may have been given an access list by its folder.
    for (name, _) in &present.extended {
        if wanted.extended.iter().all(|(other, _)| other != name) {
            result = result.and(rustix::fs::fremovexattr(file, &name[..]).map_err(io::Error::from));
        }
    }
    if let Some((user, group)) = wanted.owner.filter(|_| wanted.owner != present.owner) {
        // Only root can give a file away, but anyone may choose a group that they are in.
        result = result.and(std::os::unix::fs::fchown(file, None, Some(group)));
        result = result.and(std::os::unix::fs::fchown(file, Some(user), None));
    }
    for attribute @ (name, value) in &wanted.extended {
        if !present.extended.contains(attribute) {
            let set = rustix::fs::fsetxattr(file, &name[..], value, XattrFlags::empty());
            result = result.and(set.map_err(io::Error::from));
        }
    }
    result
}

/// Whether the system keeps an access list outside the extended attributes, which a new file would lack.
#[cfg(target_os = "macos")]
pub fn has_hidden_access_list(file: &File) -> bool {
    use std::os::fd::AsRawFd;

    const ACL_TYPE_EXTENDED: libc::c_int = 0x100;
    unsafe extern "C" {
        fn acl_get_fd_np(descriptor: libc::c_int, kind: libc::c_int) -> *mut libc::c_void;
        fn acl_free(list: *mut libc::c_void) -> libc::c_int;
    }
    // SAFETY: the descriptor is open, and the list is freed once and not used.
    unsafe {
        let list = acl_get_fd_np(file.as_raw_fd(), ACL_TYPE_EXTENDED);
        if !list.is_null() {
            acl_free(list);
        }
        !list.is_null()
    }
}

#[cfg(not(target_os = "macos"))]
pub fn has_hidden_access_list(_file: &File) -> bool {
    false
}

pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    fs::set_permissions(path, PermissionsExt::from_mode(mode))
}

/// The umask applies to `mode`, as for any new file.
pub fn temporary_file_in(folder: &Path, mode: u32) -> io::Result<tempfile::NamedTempFile> {
    tempfile::Builder::new().prefix(DRAFT_PREFIX).permissions(PermissionsExt::from_mode(mode)).tempfile_in(folder)
}

/// As [`super::open_resolved`], to write too.
pub fn open_to_rewrite(path: &Path) -> io::Result<File> {
    File::options().read(true).write(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(path)
}

/// Puts the folder's names on the disk.
pub fn sync_folder(folder: &Path) -> io::Result<()> {
    match File::open(folder)?.sync_all() {
        // Some network file systems can't, and have no need to.
        Err(error) if matches!(error.kind(), io::ErrorKind::InvalidInput | io::ErrorKind::Unsupported) => Ok(()),
        result => result,
    }
}

pub fn free_bytes(folder: &Path) -> io::Result<u64> {
    let found = rustix::fs::statvfs(folder)?;
    Ok(found.f_bavail.saturating_mul(found.f_frsize))
}

/// Tells apart the machines that share a home.
pub fn machine_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}
