//! Commands that the kernel lets read and nothing more. The bounds are set up in a process of their own, which then
//! becomes the shell.

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "seatbelt.rs")]
mod kernel;

use std::{
    io,
    path::{Path, PathBuf},
};

use mework_shared::HostPath;

pub use self::kernel::is_possible;
use crate::{files, folders::Folders, sys};

pub struct Cell {
    /// The conversation's spilled output, which can be read although the folder around it is hidden.
    own: PathBuf,
    /// The one folder that can be written.
    scratch: PathBuf,
    hidden: Vec<PathBuf>,
}

/// The words that go before a shell's, for [`run`] to read.
pub fn wrapper(folders: &Folders, own: &Path, scratch: &Path, forbidden: Option<&HostPath>) -> Vec<PathBuf> {
    let start = [&folders.program, Path::new("confined"), own, scratch].map(PathBuf::from);
    // A host may have a controller of its own.
    let hidden = [folders.undo(), folders.family().into(), files::home().join(".mework/data")];
    start.into_iter().chain(hidden).chain(forbidden.map(|folder| folder.as_str().into())).chain(["--".into()]).collect()
}

/// Returns only if it fails.
pub fn run(words: &[&str]) -> io::Result<()> {
    let folders = words.iter().position(|word| *word == "--").unwrap_or(0);
    let ([own, scratch, hidden @ ..], [_, program, arguments @ ..]) = words.split_at(folders) else {
        return Err(io::ErrorKind::InvalidInput.into());
    };
    let hidden = hidden.iter().filter_map(|folder| sys::canonicalize(folder).ok()).collect();
    let cell = Cell { own: own.into(), scratch: scratch.into(), hidden };
    Err(sys::replace_process(kernel::enter(&cell, program)?.args(arguments)))
}
