//! Windows, where the agent serves the laptop's own folders.

mod metadata;
mod nudge;
mod pipe;
mod process;
mod terminal;

pub use std::{alloc::System as Allocator, os::windows::fs::symlink_file as make_link};
use std::{
    fs::{self, File, Metadata},
    io,
    path::{Path, PathBuf},
};

pub use dunce::canonicalize;

pub use self::{metadata::*, nudge::*, pipe::*, process::*, terminal::*};
use crate::{
    definitions::Definitions,
    environment::{Environment, Variables},
};

/// Tool names and the programs behind them, the usual shell first.
pub const TOOL_SHELLS: &[(&str, &str)] = &[("powershell", "pwsh"), ("powershell", "powershell"), ("bash", "bash")];

pub const PROGRAM_FOLDERS: [&str; 1] = [r"C:\Windows\System32\WindowsPowerShell\v1.0"];

pub const PROGRAM_ENDINGS: &[&str] = &[".com", ".exe", ".bat", ".cmd"];

/// The `bash` on `PATH` is usually WSL's launcher, which would run the command on another machine. Git's is beside git.
pub fn find_shell(environment: &Environment, program: &str) -> Option<PathBuf> {
    match program {
        "bash" => {
            environment.which("git")?.ancestors().map(|folder| folder.join(r"bin\bash.exe")).find(|bash| bash.is_file())
        }
        _ => environment.which(program),
    }
}

pub fn login_shell() -> Option<PathBuf> {
    None
}

/// Windows gives every process the user's whole environment.
pub async fn login(_agent: &Path) -> Result<(Variables, Definitions), String> {
    Ok((std::env::vars_os().collect(), Definitions::default()))
}

/// Windows refuses an allocation instead of killing a process.
pub fn be_killed_first_for_memory() {}

/// The temporary folder is the user's own.
pub fn run_folders() -> Vec<PathBuf> {
    vec![std::env::temp_dir().join("mework")]
}

pub fn make_private(folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)
}

/// No other user can write in the temporary folder, so any folder there is this one's.
pub fn is_own_folder(path: &Path) -> io::Result<bool> {
    Ok(fs::metadata(path)?.is_dir())
}

/// Programs from the Store are links that can't be followed, only run.
pub fn is_executable(path: &Path) -> bool {
    fs::symlink_metadata(path).is_ok_and(|metadata| !metadata.is_dir())
}

pub fn check_enterable(folder: &Path) -> io::Result<()> {
    fs::metadata(folder).map(drop)
}

pub fn check_writable(path: &Path) -> io::Result<()> {
    if fs::metadata(path)?.permissions().readonly() { Err(io::ErrorKind::PermissionDenied.into()) } else { Ok(()) }
}

pub fn open_resolved(path: &Path) -> io::Result<File> {
    File::open(path)
}

pub fn mode_of(_metadata: &Metadata) -> u32 {
    0o644
}

/// Git for Windows writes paths as UTF-8.
pub fn path_from_bytes(bytes: &[u8]) -> PathBuf {
    String::from_utf8_lossy(bytes).into_owned().into()
}

/// Nothing is forwarded to the laptop itself.
pub fn offer_ssh_agent(_link: &Path) {}

pub fn open_disks() -> Vec<PathBuf> {
    Vec::new()
}

pub fn file_of(pipe: io::PipeReader) -> File {
    std::os::windows::io::OwnedHandle::from(pipe).into()
}
