//! Skills' folders: copying and removing them.

use std::{
    fs, io,
    path::{Path, PathBuf},
    time::Duration,
};

use mework_shared::HostPath;

use crate::{disk, sys};

const MAX_ARCHIVE_BYTES: usize = 30 * 1024 * 1024;
const KEEP_CACHED: Duration = Duration::from_secs(30 * 24 * 60 * 60);

pub fn remove(path: &Path) -> io::Result<()> {
    // Both remove a link without following it.
    let removed = if path.is_file() { fs::remove_file(path) } else { fs::remove_dir_all(path) };
    removed.or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

pub fn copy(from: &Path, to: &Path) -> io::Result<()> {
    if !from.is_file() {
        return unpack(&pack(from)?, to);
    }
    if to.symlink_metadata().is_ok() {
        return Ok(());
    }
    let parent = to.parent().ok_or(io::ErrorKind::InvalidInput)?;
    fs::create_dir_all(parent)?;
    let draft = tempfile::Builder::new().prefix(".mework-").tempfile_in(parent)?.into_temp_path();
    fs::copy(from, &draft)?;
    Ok(draft.persist_noclobber(to)?)
}

struct Capped(Vec<u8>);

impl io::Write for Capped {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.0.len() + bytes.len() > MAX_ARCHIVE_BYTES {
            return Err(io::Error::other(format!("the skill is over {} MiB", MAX_ARCHIVE_BYTES >> 20)));
        }
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The same files always give the same bytes.
pub fn pack(folder: &Path) -> io::Result<Vec<u8>> {
    let (folder, mut archive) = (sys::canonicalize(folder)?, tar::Builder::new(Capped(Vec::new())));
    archive.mode(tar::HeaderMode::Deterministic);
    let mut walker = ignore::WalkBuilder::new(&folder);
    walker.standard_filters(false).sort_by_file_name(Ord::cmp).filter_entry(|entry| entry.file_name() != ".git");
    for entry in walker.build().skip(1) {
        let entry = entry.map_err(io::Error::other)?;
        // A link to a file is followed, since its target may not exist where the copy goes.
        if let Some(name) = entry.path().strip_prefix(&folder).ok().filter(|_| entry.path().is_file()) {
            archive.append_path_with_name(entry.path(), name)?;
        }
    }
    Ok(archive.into_inner()?.0)
}

/// A folder that exists is left as it is.
pub fn unpack(archive: &[u8], folder: &Path) -> io::Result<()> {
    let parent = folder.parent().ok_or(io::ErrorKind::InvalidInput)?;
    if !folder.exists() {
        fs::create_dir_all(parent)?;
        let draft = tempfile::Builder::new().prefix(".mework-").tempdir_in(parent)?;
        let mut archive = tar::Archive::new(archive);
        archive.set_preserve_mtime(false);
        archive.unpack(draft.path().join("skill"))?;
        fs::rename(draft.path().join("skill"), folder)
            .or_else(|error| if folder.exists() { Ok(()) } else { Err(error) })?;
    }
    Ok(())
}

pub fn cache(cache: &Path, name: &str, archive: &[u8]) -> io::Result<PathBuf> {
    let version = cache.join(&blake3::hash(archive).to_hex()[..12]);
    let folder = version.join(HostPath::from(name).file_name());
    unpack(archive, &folder)?;
    fs::write(version.join(".used"), "used")?;
    Ok(folder)
}

pub fn tidy_cache(cache: &Path) {
    let is_unused = |version: &PathBuf| {
        [version.join(".used"), version.clone()].iter().all(|path| disk::is_older(path, KEEP_CACHED))
    };
    disk::children(cache).filter(is_unused).for_each(|version| drop(fs::remove_dir_all(version)));
}
