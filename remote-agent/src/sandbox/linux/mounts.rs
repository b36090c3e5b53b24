//! Gives this process a view of the files in which the layout holds.

use std::{
    fs::{self, File},
    io,
    os::fd::{AsFd, AsRawFd, OwnedFd},
    path::Path,
};

use rustix::{
    fs::CWD,
    mount::{MountFlags, MountPropagationFlags, MoveMountFlags, OpenTreeFlags},
    process::{getegid, geteuid},
    thread::UnshareFlags,
};

use crate::places::{Access, Layout};

const READ_ONLY: u64 = libc::MOUNT_ATTR_RDONLY;
const WHOLE_TREE: i32 = libc::AT_RECURSIVE;
const ONE_MOUNT: i32 = 0;

pub fn arrange(layout: &Layout) -> io::Result<()> {
    let folder = std::env::current_dir()?;
    enter_namespaces()?;
    // The copies are taken first, so that they are as writable as the originals, and hidden by nothing.
    let mut steps = Vec::new();
    for (path, access) in layout.entries() {
        if let Some(found) = path.symlink_metadata().ok().filter(|found| !found.is_symlink()) {
            steps.push((path, found.is_dir(), copy_for(path, access, found.is_dir()).map_err(at(path))?));
        }
    }
    change(File::open("/")?, WHOLE_TREE, READ_ONLY, 0)?;
    if !geteuid().is_root() {
        // CUDA names its threads through `/proc`. Root could change the kernel's settings there.
        change(File::open("/proc")?, ONE_MOUNT, 0, READ_ONLY)?;
    }
    hide_other_terminals()?;

    let mut covers = Vec::new();
    for (path, is_folder, copy) in steps {
        make_mount_point(path, is_folder).map_err(at(path))?;
        match copy {
            Some(copy) => {
                let flags = MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH;
                rustix::mount::move_mount(copy, "", CWD, path, flags).map_err(io::Error::from).map_err(at(path))?;
            }
            None => covers.push(cover(path).map_err(at(path))?),
        }
    }
    for cover in covers {
        rustix::fs::fchmod(&cover, 0o111.into())?;
        change(cover, ONE_MOUNT, READ_ONLY, 0)?;
    }
    // The old current folder lies beneath the new mounts.
    std::env::set_current_dir(&folder).map_err(at(&folder))
}

fn at(path: &Path) -> impl Fn(io::Error) -> io::Error {
    move |error| io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}

/// Root needs no user namespace, and in one it could not write other users' files.
fn enter_namespaces() -> io::Result<()> {
    let user = geteuid();
    let group = getegid();
    let kinds = if user.is_root() { UnshareFlags::NEWNS } else { UnshareFlags::NEWNS | UnshareFlags::NEWUSER };
    // SAFETY: the table of descriptors is not among what is unshared, and there is no other thread.
    unsafe { rustix::thread::unshare_unsafe(kinds) }?;
    if !user.is_root() {
        fs::write("/proc/self/setgroups", "deny")?;
        fs::write("/proc/self/uid_map", format!("{0} {0} 1", user.as_raw()))?;
        fs::write("/proc/self/gid_map", format!("{0} {0} 1", group.as_raw()))?;
    }
    // A mount that came in later would be writable.
    Ok(rustix::mount::mount_change("/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)?)
}

/// What to mount at `path`. `None` for a folder that is to be covered.
fn copy_for(path: &Path, access: Access, is_folder: bool) -> io::Result<Option<OwnedFd>> {
    let (source, attributes) = match access {
        Access::Hidden if is_folder => return Ok(None),
        // A device that can't be opened makes a file that can't be read.
        Access::Hidden => (Path::new("/dev/null"), READ_ONLY | libc::MOUNT_ATTR_NODEV),
        Access::Read => (path, READ_ONLY),
        Access::Write => (path, 0),
    };
    let flags = OpenTreeFlags::OPEN_TREE_CLONE | OpenTreeFlags::OPEN_TREE_CLOEXEC | OpenTreeFlags::AT_RECURSIVE;
    let copy = rustix::mount::open_tree(CWD, source, flags)?;
    change(&copy, WHOLE_TREE, attributes, 0)?;
    Ok(Some(copy))
}

/// An empty folder, which stays writable until the mount points in it are made.
fn cover(folder: &Path) -> io::Result<File> {
    rustix::mount::mount("tmpfs", folder, "tmpfs", MountFlags::NOSUID | MountFlags::NODEV, c"mode=700")?;
    File::open(folder)
}

/// It is missing only below a cover.
fn make_mount_point(path: &Path, is_folder: bool) -> io::Result<()> {
    if path.exists() {
        return Ok(());
    }
    if is_folder {
        return fs::create_dir_all(path);
    }
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    File::create_new(path).map(drop)
}

/// A read-only mount doesn't keep a command from a device, such as the terminal where the user types a password.
fn hide_other_terminals() -> io::Result<()> {
    if Path::new("/dev/pts").is_dir() {
        let flags = MountFlags::NOSUID | MountFlags::NOEXEC;
        rustix::mount::mount("devpts", "/dev/pts", "devpts", flags, c"newinstance,ptmxmode=666,mode=600")?;
    }
    Ok(())
}

fn change(mount: impl AsFd, extent: i32, set: u64, clear: u64) -> io::Result<()> {
    let attributes = libc::mount_attr { attr_set: set, attr_clr: clear, propagation: 0, userns_fd: 0 };
    let mount = mount.as_fd().as_raw_fd();
    let flags = libc::AT_EMPTY_PATH | extent;
    // SAFETY: the kernel only reads the empty string, and the structure up to the size that is given.
    match unsafe {
        libc::syscall(libc::SYS_mount_setattr, mount, c"".as_ptr(), flags, &attributes, size_of_val(&attributes))
    } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}
