//! A file per running process group and unfinished copy, so that a daemon's successor can clear what a crash left behind.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use mework_shared::{Id, archive::STAGING_PREFIX};

use crate::{disk, sys::Group};

/// A full disk costs the clean-up, not the job.
pub struct Record(PathBuf);

impl Record {
    pub fn of_group(journal: &Path, group: &Group) -> Option<Self> {
        Self::write(journal, &group.identity()?)
    }

    pub fn of_staging(journal: &Path, folder: &Path) -> Option<Self> {
        Self::write(journal, folder.to_str()?)
    }

    fn write(journal: &Path, text: &str) -> Option<Self> {
        let record = Self(journal.join(Id::random().to_string()));
        fs::write(&record.0, text).ok().map(|()| record)
    }
}

impl Drop for Record {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.0);
    }
}

/// Nobody can read these jobs' output or learn their exit status any more.
pub fn end_leftovers(journal: &Path) -> io::Result<()> {
    fs::create_dir_all(journal)?;
    for record in disk::children(journal).map(Record) {
        let text = fs::read_to_string(&record.0).unwrap_or_default();
        if let Some(group) = Group::recognise(&text) {
            group.kill();
        } else if Path::new(&text).file_name().is_some_and(|name| name.to_string_lossy().starts_with(STAGING_PREFIX)) {
            let _ = fs::remove_dir_all(&text);
        }
    }
    Ok(())
}
