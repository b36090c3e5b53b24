//! What all of the agent's parts need of files and folders.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use tempfile::NamedTempFile;

use crate::sys;

pub fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

pub fn is_older(path: &Path, age: Duration) -> bool {
    let modified = fs::metadata(path).and_then(|metadata| metadata.modified()).unwrap_or(SystemTime::UNIX_EPOCH);
    modified.elapsed().is_ok_and(|elapsed| elapsed > age)
}

pub fn size(path: &Path) -> u64 {
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() => children(path).map(|child| size(&child)).sum(),
        found => found.map_or(0, |found| found.len()),
    }
}

/// For a file of the agent's own. It is replaced whole or not at all.
pub fn write_whole(path: &Path, bytes: &[u8]) -> io::Result<()> {
    draft_for(path, bytes)?.persist(path)?;
    Ok(())
}

/// As [`write_whole`], for a file that must outlast a power cut.
pub fn write_durably(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let draft = draft_for(path, bytes)?;
    draft.as_file().sync_data()?;
    draft.persist(path)?;
    sys::sync_folder(path.parent().ok_or(io::ErrorKind::InvalidInput)?)
}

fn draft_for(path: &Path, bytes: &[u8]) -> io::Result<NamedTempFile> {
    let draft = sys::temporary_file_in(path.parent().ok_or(io::ErrorKind::InvalidInput)?, 0o600)?;
    draft.as_file().write_all(bytes)?;
    Ok(draft)
}
