//! A file per running process group, so that a daemon's successor can end what a crash left behind.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use mework_shared::Id;

use crate::sys::Group;

pub struct Record(PathBuf);

impl Record {
    /// A full disk costs the clean-up, not the job.
    pub fn write(journal: &Path, group: &Group) -> Option<Self> {
        let path = journal.join(Id::random().to_string());
        fs::write(&path, group.identity()?).ok().map(|()| Self(path))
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
    for record in fs::read_dir(journal)?.flatten().map(|entry| Record(entry.path())) {
        if let Some(group) = fs::read_to_string(&record.0).ok().and_then(|identity| Group::recognise(&identity)) {
            group.kill();
        }
    }
    Ok(())
}
