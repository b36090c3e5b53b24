//! A file per running process group and unfinished copy, so that a daemon's successor can clear what a crash left behind.

use std::{
    collections::BTreeMap,
    fs, io,
    path::{Path, PathBuf},
    sync::Mutex,
};

use mework_shared::{Id, archive::STAGING_PREFIX};

use crate::{disk, sys::Group};

/// The text of each record that should be on disk.
static RECORDS: Mutex<BTreeMap<PathBuf, String>> = Mutex::new(BTreeMap::new());

/// A full disk costs the clean-up, not the job.
pub struct Record(PathBuf);

impl Record {
    pub fn of_group(journal: &Path, group: &Group) -> Option<Self> {
        Some(Self::write(journal, &group.identity()?))
    }

    pub fn of_staging(journal: &Path, folder: &Path) -> Option<Self> {
        Some(Self::write(journal, folder.to_str()?))
    }

    fn write(journal: &Path, text: &str) -> Self {
        let file = journal.join(Id::random().to_string());
        let _ = fs::write(&file, text);
        RECORDS.lock().unwrap().insert(file.clone(), text.into());
        Self(file)
    }
}

impl Drop for Record {
    fn drop(&mut self) {
        RECORDS.lock().unwrap().remove(&self.0);
        let _ = fs::remove_file(&self.0);
    }
}

/// For when the journal has been cleaned away.
pub fn write_again(journal: &Path) -> io::Result<()> {
    fs::create_dir_all(journal)?;
    for (file, text) in RECORDS.lock().unwrap().iter().filter(|(file, _)| !file.exists()) {
        let _ = fs::write(file, text);
    }
    Ok(())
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
