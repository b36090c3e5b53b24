//! A file per running process group and unfinished copy, so that a daemon's successor can clear what a crash left behind.

use std::{
    collections::BTreeMap,
    fs::{self, File, TryLockError},
    io,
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

/// While this exists, no other daemon takes the journal's jobs for leftovers.
pub struct InUse {
    _locked: Option<File>,
}

/// Makes this daemon's journal, or makes it again after it was cleaned away.
pub fn open(journal: &Path) -> io::Result<InUse> {
    fs::create_dir_all(journal)?;
    // Shared, since the lock that it replaces may still be held. Windows can't open a folder this way, and records no
    // groups.
    let locked = File::open(journal).ok().filter(|folder| folder.try_lock_shared().is_ok());
    for (file, text) in RECORDS.lock().unwrap().iter().filter(|(file, _)| !file.exists()) {
        let _ = fs::write(file, text);
    }
    Ok(InUse { _locked: locked })
}

/// Clears up after each daemon that has ended. Nobody can read its jobs' output or learn their exit status any more.
pub fn end_leftovers(journals: &Path) {
    for journal in disk::children(journals).filter(|journal| !is_in_use(journal)) {
        for record in disk::children(&journal) {
            end_leftover(&fs::read_to_string(record).unwrap_or_default());
        }
        let _ = fs::remove_dir_all(journal);
    }
}

fn is_in_use(journal: &Path) -> bool {
    File::open(journal).is_ok_and(|folder| matches!(folder.try_lock(), Err(TryLockError::WouldBlock)))
}

fn end_leftover(record: &str) {
    if let Some(group) = Group::recognise(record) {
        group.kill();
    } else if Path::new(record).file_name().is_some_and(|name| name.to_string_lossy().starts_with(STAGING_PREFIX)) {
        let _ = fs::remove_dir_all(record);
    }
}
