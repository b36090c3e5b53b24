//! Gives a file new content, and changes nothing else about it.
//!
//! A rename is whole or not at all, so it is the first choice. It puts another file in the old one's place, though.
//! Where that file can't be made the same in every other way, the old one is written in place, after [`rescue`] has
//! saved its bytes.

pub mod rescue;

use std::{
    fs::{self, File, Metadata},
    io::{self, Seek, Write},
    path::Path,
    sync::LazyLock,
};

use tempfile::NamedTempFile;

use self::rescue::Rescue;
use crate::{
    disk,
    sys::{self, Attributes, Facts, Shape, Time},
};

/// A file system's clock is a little behind.
static FIRST_DRAFT: LazyLock<Time> = LazyLock::new(|| sys::now() - sys::lag_of(sys::now()));

type Check<'a> = &'a dyn Fn() -> io::Result<()>;

/// `path` has no links in it. Missing folders above it are made.
pub fn save(path: &Path, bytes: &[u8]) -> io::Result<Metadata> {
    save_if(path, bytes, &|| Ok(()))
}

/// Preparing can take long on a stalled disk. `last_check` comes after that, and its error leaves the file as it is.
pub fn save_if(path: &Path, bytes: &[u8], last_check: Check) -> io::Result<Metadata> {
    let folder = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
    let Some(existing) = sys::facts_of(path).ok().filter(|facts| facts.shape == Shape::File) else {
        fs::create_dir_all(folder)?;
        let draft = draft_in(folder, 0o666, bytes)?;
        last_check()?;
        return draft.persist(path)?.metadata();
    };
    match by_rename(path, folder, &existing, bytes, last_check)? {
        Some(file) => file.metadata(),
        None => in_place(path, bytes, last_check),
    }
}

/// Makes a file where there is none. Nobody else can read it before it has its access rules.
///
/// The inner result says whether it got all of its attributes.
pub fn create(path: &Path, bytes: &[u8], mode: u32, attributes: &Attributes) -> io::Result<io::Result<()>> {
    let folder = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
    let draft = draft_in(folder, 0o600, bytes)?;
    let attributes_set = sys::set_attributes(draft.as_file(), attributes);
    sys::set_mode(draft.path(), mode)?;
    draft.persist_noclobber(path)?;
    Ok(attributes_set)
}

/// Those that a crash left. One that was written after this process began its first may be in use.
pub fn remove_stale_drafts(folder: &Path) {
    for path in disk::children(folder) {
        let name = path.file_name().unwrap_or_default().as_encoded_bytes();
        if name.starts_with(sys::DRAFT_PREFIX.as_bytes())
            && sys::facts_of(&path).is_ok_and(|facts| facts.modified < *FIRST_DRAFT)
        {
            let _ = fs::remove_file(path);
        }
    }
}

fn draft_in(folder: &Path, mode: u32, bytes: &[u8]) -> io::Result<NamedTempFile> {
    LazyLock::force(&FIRST_DRAFT);
    let draft = sys::temporary_file_in(folder, mode)?;
    draft.as_file().write_all(bytes)?;
    draft.as_file().sync_data()?;
    Ok(draft)
}

/// `None` if a rename can't do it, and then nothing has changed.
fn by_rename(
    path: &Path,
    folder: &Path,
    existing: &Facts,
    bytes: &[u8],
    last_check: Check,
) -> io::Result<Option<File>> {
    let old = sys::open_resolved(path)?;
    if existing.is_linked || sys::has_hidden_access_list(&old) {
        return Ok(None);
    }
    let Ok(attributes) = sys::attributes_of(&old) else { return Ok(None) };
    let draft = match draft_in(folder, 0o600, bytes) {
        Err(error) if is_refusal(&error) => return Ok(None),
        draft => draft?,
    };
    if sys::set_attributes(draft.as_file(), &attributes).is_err() || sys::set_mode(draft.path(), existing.mode).is_err()
    {
        return Ok(None);
    }
    last_check()?;
    // The file may be mounted by itself, as Docker does it.
    Ok(draft.persist(path).ok())
}

fn is_refusal(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem)
}

fn in_place(path: &Path, bytes: &[u8], last_check: Check) -> io::Result<Metadata> {
    let mut file = sys::open_to_rewrite(path)?;
    let rescue = Rescue::prepare(path, &mut file, bytes)?;
    if let Err(refusal) = last_check() {
        rescue.discard();
        return Err(refusal);
    }
    match overwrite(&mut file, bytes) {
        Ok(()) => {
            rescue.discard();
            file.metadata()
        }
        Err(error) => {
            rescue.roll_back(&mut file)?;
            Err(error)
        }
    }
}

/// The file is cut to length last, so that its blocks are there for the old bytes if the disk fills up.
fn overwrite(file: &mut File, mut content: impl io::Read) -> io::Result<()> {
    file.rewind()?;
    let length = io::copy(&mut content, file)?;
    file.set_len(length)?;
    file.sync_data()
}
