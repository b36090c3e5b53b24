//! What all of the agent's parts need of files and folders.

use std::{
    fs::{self, File},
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

/// The next content of a file, which takes its place whole or not at all.
pub struct Draft<'a> {
    path: &'a Path,
    file: NamedTempFile,
}

impl<'a> Draft<'a> {
    pub fn of(path: &'a Path) -> io::Result<Self> {
        let folder = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
        fs::create_dir_all(folder)?;
        let file = sys::temporary_file_in(folder)?;
        if let Some(existing) = path.symlink_metadata().ok().filter(fs::Metadata::is_file) {
            sys::inherit_ownership(file.as_file(), &existing)?;
        }
        Ok(Self { path, file })
    }

    pub fn file(&self) -> &File {
        self.file.as_file()
    }

    pub fn commit(self, bytes: &[u8]) -> io::Result<File> {
        self.file().write_all(bytes)?;
        self.file().sync_data()?;
        Ok(self.file.persist(self.path)?)
    }
}
