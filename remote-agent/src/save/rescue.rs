//! Holds a file's old bytes while it is written in place, and gives them back after a crash.
//!
//! Each write has a folder with `old`, `new` and, once those are on the disk, `path`.

use std::{
    fs::{self, File, TryLockError},
    io::{self, Read, Seek},
    path::{Path, PathBuf},
    sync::OnceLock,
    time::Duration,
};

use mework_shared::{Id, wire::MAX_EDITED_BYTES};

use super::overwrite;
use crate::{disk, files, locks, sys};

/// Where locks don't work, a write that began this long ago is taken to have crashed.
const LONGEST_WRITE: Duration = Duration::from_secs(10 * 60);

static FOLDER: OnceLock<PathBuf> = OnceLock::new();

pub fn keep_in(folder: PathBuf) {
    FOLDER.get_or_init(|| folder);
}

pub(super) struct Rescue {
    folder: PathBuf,
    /// Its lock tells another agent that the write is still going on.
    old: File,
}

impl Rescue {
    pub fn prepare(path: &Path, file: &mut File, new: &[u8]) -> io::Result<Self> {
        let parent = FOLDER.get().ok_or_else(|| io::Error::other("there is no folder for its old bytes"))?;
        let folder = parent.join(Id::random().to_string());
        Self::fill(folder.clone(), path, file, new).map_err(|error| {
            let _ = fs::remove_dir_all(&folder);
            io::Error::other(format!(
                "it must be written in place, and its old bytes could not first be saved in {}: {}",
                parent.display(),
                files::cause(&error)
            ))
        })
    }

    fn fill(folder: PathBuf, path: &Path, file: &mut File, new: &[u8]) -> io::Result<Self> {
        let parent = folder.parent().ok_or(io::ErrorKind::InvalidInput)?;
        sys::make_private(parent)?;
        fs::create_dir(&folder)?;
        let mut old = File::options().read(true).write(true).create_new(true).open(folder.join("old"))?;
        let _ = old.try_lock();
        io::copy(file, &mut old)?;
        old.sync_data()?;
        disk::write_durably(&folder.join("new"), new)?;
        disk::write_durably(&folder.join("path"), path.as_os_str().as_encoded_bytes())?;
        sys::sync_folder(parent)?;
        Ok(Self { folder, old })
    }

    pub fn discard(self) {
        drop(self.old);
        let _ = fs::remove_file(self.folder.join("path"));
        let _ = fs::remove_dir_all(self.folder);
    }

    pub fn roll_back(mut self, file: &mut File) -> io::Result<()> {
        self.old.rewind()?;
        overwrite(file, &mut self.old).map_err(|error| {
            let copy = self.folder.join("old");
            io::Error::other(format!("{}; its old bytes are in {}", files::cause(&error), copy.display()))
        })?;
        self.discard();
        Ok(())
    }

    /// `None` while the write may still be going on.
    fn abandoned(folder: PathBuf) -> Option<Self> {
        let old = File::open(folder.join("old")).ok()?;
        let is_over = match old.try_lock() {
            Ok(()) if folder.join("path").exists() => true,
            Err(TryLockError::WouldBlock) => false,
            _ => disk::is_older(&folder, LONGEST_WRITE),
        };
        is_over.then_some(Self { folder, old })
    }

    fn recover(mut self) -> io::Result<()> {
        let Ok(path) = fs::read(self.folder.join("path")) else {
            // The file itself had not been touched yet.
            self.discard();
            return Ok(());
        };
        let path = sys::path_from_bytes(&path);
        let _alone = locks::hold(&path);
        let new = fs::read(self.folder.join("new"))?;
        let old = read_small(&mut self.old);
        let now = sys::open_resolved(&path).ok().and_then(|mut file| read_small(&mut file));
        match (now, old) {
            (Some(now), _) if now == new => {}
            (Some(now), Some(old)) if now == old => {}
            (Some(now), Some(old)) if is_mixture(&now, &old, &new) => {
                return self.roll_back(&mut sys::open_to_rewrite(&path)?);
            }
            // Someone has changed it since, so it is for them to choose.
            _ => self.put_beside(&path)?,
        }
        self.discard();
        Ok(())
    }

    fn put_beside(&mut self, path: &Path) -> io::Result<()> {
        let folder = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
        let mut copy = sys::temporary_file_in(folder, 0o600)?;
        self.old.rewind()?;
        overwrite(copy.as_file_mut(), &mut self.old)?;
        copy.persist_noclobber(path.with_added_extension("mework-rescued"))?;
        Ok(())
    }
}

/// Mends the files that a crash left half-written. What can't be mended now stays for the next time.
pub fn recover() {
    for folder in FOLDER.get().into_iter().flat_map(|parent| disk::children(parent)) {
        if let Some(rescue) = Rescue::abandoned(folder) {
            let _ = rescue.recover();
        }
    }
}

/// `None` if it is too large to compare.
fn read_small(file: &mut File) -> Option<Vec<u8>> {
    let limit = 2 * MAX_EDITED_BYTES;
    let mut bytes = Vec::new();
    file.take(limit as u64 + 1).read_to_end(&mut bytes).ok()?;
    (bytes.len() <= limit).then_some(bytes)
}

/// Whether every byte is from one of the two, which is all that a write that was cut short can leave.
fn is_mixture(now: &[u8], old: &[u8], new: &[u8]) -> bool {
    let is_known = |(at, byte): (usize, &u8)| old.get(at) == Some(byte) || new.get(at) == Some(byte);
    now.len() >= old.len().min(new.len()) && now.iter().enumerate().all(is_known)
}
