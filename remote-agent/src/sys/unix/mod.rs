#[cfg(target_env = "musl")]
mod allocator;
mod login;
mod metadata;
mod nudge;
mod process;
mod socket;
mod table;
mod terminal;

#[cfg(not(target_env = "musl"))]
pub use std::alloc::System as Allocator;
pub use std::{fs::canonicalize, os::unix::fs::symlink as make_link};
use std::{
    fs::{self, DirBuilder, File, Metadata},
    io,
    os::unix::fs::{DirBuilderExt, FileTypeExt, MetadataExt, OpenOptionsExt, PermissionsExt},
    path::{Path, PathBuf},
};

use rustix::fs::Access;

#[cfg(target_env = "musl")]
pub use self::allocator::BySize as Allocator;
pub use self::{login::*, metadata::*, nudge::*, process::*, socket::*, terminal::*};
use crate::environment::Environment;

/// Tool names and the programs behind them, the usual shell first.
pub const TOOL_SHELLS: &[(&str, &str)] = if cfg!(target_os = "macos") {
    &[("zsh", "zsh"), ("bash", "bash"), ("sh", "sh"), ("powershell", "pwsh")]
} else {
    &[("bash", "bash"), ("sh", "sh"), ("zsh", "zsh"), ("powershell", "pwsh")]
};

/// Searched after `PATH`, which a broken profile may have emptied.
pub const PROGRAM_FOLDERS: [&str; 2] = ["/usr/bin", "/bin"];

pub const PROGRAM_ENDINGS: &[&str] = &[""];

pub fn find_shell(environment: &Environment, program: &str) -> Option<PathBuf> {
    environment.which(program)
}

pub fn prepare_process() {
    #[cfg(target_env = "musl")]
    allocator::prepare_for_forks();
    #[cfg(target_env = "gnu")]
    {
        unsafe extern "C" {
            fn __nss_configure_lookup(database: *const libc::c_char, services: *const libc::c_char) -> libc::c_int;
        }
        // SAFETY: the strings are static, and no other thread exists yet.
        unsafe {
            // A static glibc crashes when it loads the host's NSS modules, as it would for a user from LDAP.
            __nss_configure_lookup(c"passwd".as_ptr(), c"files".as_ptr());
            __nss_configure_lookup(c"hosts".as_ptr(), c"files dns".as_ptr());
            // A fixed threshold makes large buffers go back to the system when they are freed.
            libc::mallopt(libc::M_MMAP_THRESHOLD, 256 * 1024);
        }
    }
}

/// When a Linux host runs out of memory, this process is a smaller loss than a job.
pub fn be_killed_first_for_memory() {
    let _ = fs::write("/proc/self/oom_score_adj", "1000");
}

pub fn run_folders() -> Vec<PathBuf> {
    let name = format!("mework-{}", rustix::process::getuid().as_raw());
    ["/tmp", "/var/tmp", "/dev/shm"].iter().map(|base| Path::new(base).join(&name)).collect()
}

/// Makes a folder that only this user can enter, or checks that the existing one is theirs.
pub fn make_private(folder: &Path) -> io::Result<()> {
    DirBuilder::new().mode(0o700).recursive(true).create(folder)?;
    if !is_own_folder(folder)? {
        return Err(io::Error::other("it belongs to another user, or is a link"));
    }
    fs::set_permissions(folder, PermissionsExt::from_mode(0o700))
}

pub fn is_own_folder(path: &Path) -> io::Result<bool> {
    let metadata = fs::symlink_metadata(path)?;
    Ok(metadata.is_dir() && metadata.uid() == rustix::process::getuid().as_raw())
}

pub fn is_executable(path: &Path) -> bool {
    path.is_file() && rustix::fs::access(path, Access::EXEC_OK).is_ok()
}

pub fn check_enterable(folder: &Path) -> io::Result<()> {
    Ok(rustix::fs::access(folder, Access::EXEC_OK)?)
}

pub fn check_writable(path: &Path) -> io::Result<()> {
    Ok(rustix::fs::access(path, Access::WRITE_OK)?)
}

/// Opens a path that was just resolved. A link put there since is refused, and a FIFO doesn't block.
pub fn open_resolved(path: &Path) -> io::Result<File> {
    File::options().read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(path)
}

pub fn mode_of(metadata: &Metadata) -> u32 {
    metadata.mode() & 0o7777
}

pub fn path_from_bytes(bytes: &[u8]) -> PathBuf {
    <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into()
}

pub fn offer_ssh_agent(link: &Path) {
    let Some(socket) = std::env::var_os("SSH_AUTH_SOCK").filter(|socket| Path::new(socket) != link) else { return };
    let fresh = link.with_extension(std::process::id().to_string());
    let _ = std::os::unix::fs::symlink(socket, &fresh).and_then(|()| fs::rename(&fresh, link));
}

/// The block devices that this user may open, as root may. They hold every file.
pub fn open_disks() -> Vec<PathBuf> {
    let devices = fs::read_dir("/dev").into_iter().flatten().flatten();
    let disks = devices.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_block_device()));
    disks.map(|entry| entry.path()).filter(|path| rustix::fs::access(path, Access::READ_OK).is_ok()).collect()
}

pub fn file_of(pipe: io::PipeReader) -> File {
    std::os::fd::OwnedFd::from(pipe).into()
}
