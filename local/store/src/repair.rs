//! Puts a new database in the place of a damaged one, which is kept.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use rusqlite::Connection;

use crate::{
    audit, damage,
    file::{self, with_suffix},
    migration,
    part::PartKind,
    salvage::Salvage,
    schema,
};

/// The database, the log that holds its latest writes, and the journal of an upgrade that was cut off.
const SUFFIXES: [&str; 3] = ["", "-wal", "-journal"];
const LEFT_OUT: &str = "left-out.txt";

pub struct Repaired {
    /// The folder that has the damaged files as they were, and the text of each row that is left out.
    pub kept_in: PathBuf,
    pub conversations: u32,
    pub losses: Vec<String>,
    pub has_text_of_losses: bool,
    pub latest_backup: Option<PathBuf>,
}

impl Repaired {
    pub fn has_lost_a_rule(&self) -> bool {
        self.losses.iter().any(|loss| loss.contains(" rule"))
    }
}

/// `None` if nothing is wrong. No controller may be running.
pub fn repair(path: &Path, kinds: &[PartKind]) -> Result<Option<Repaired>> {
    // The link stays, and SQLite keeps its log beside the file that the link leads to.
    let file = if path.is_symlink() { fs::canonicalize(path)? } else { path.into() };
    // Opening a damaged database can change it, so all is done on a copy.
    let folder = file.with_file_name("repairing");
    let _ = fs::remove_dir_all(&folder);
    let repaired = repair_in(&folder, &file, kinds);
    let _ = fs::remove_dir_all(&folder);
    Ok(repaired?.map(|repaired| Repaired { latest_backup: latest_backup(path), ..repaired }))
}

fn repair_in(folder: &Path, path: &Path, kinds: &[PartKind]) -> Result<Option<Repaired>> {
    let failed = || format!("Local: can't repair {}, so it is left as it was", path.display());
    let copy = copy_into(folder, path).with_context(failed)?;
    if is_whole(&copy, kinds) {
        return Ok(None);
    }
    // That check may have upgraded the copy.
    fs::remove_dir_all(folder).with_context(failed)?;
    let copy = copy_into(folder, path).with_context(failed)?;
    let (mut old, mut version) = open_damaged(&copy).with_context(failed)?;
    if version.as_ref().is_err_and(damage::is_corruption) {
        drop(old);
        schema::mend_header(&copy).with_context(failed)?;
        (old, version) = open_damaged(&copy).with_context(failed)?;
    }
    if let Ok(version) = version {
        file::refuse_newer(path, version)?;
    }
    let new = folder.join("new.db");
    let left_out = File::create(folder.join(LEFT_OUT)).with_context(failed)?;
    let (conversations, losses) = rebuild(&old, version, &new, kinds, left_out).with_context(failed)?;

    let kept_in = set_aside(path).with_context(failed)?;
    fs::rename(folder.join(LEFT_OUT), kept_in.join(LEFT_OUT)).with_context(failed)?;
    file::put_in_place(&new, path).with_context(|| {
        format!("Local: can't replace {}; the damaged files are in {}", path.display(), kept_in.display())
    })?;
    let has_text_of_losses = fs::metadata(kept_in.join(LEFT_OUT)).is_ok_and(|file| file.len() > 0);
    Ok(Some(Repaired { kept_in, conversations, losses, has_text_of_losses, latest_backup: None }))
}

/// With its version.
fn open_damaged(copy: &Path) -> rusqlite::Result<(Connection, rusqlite::Result<u32>)> {
    let old = Connection::open(copy)?;
    // With this, SQLite reads a file that is shorter than its header says.
    let version = old.execute_batch("PRAGMA writable_schema = ON").and_then(|()| migration::version_of(&old));
    Ok((old, version))
}

fn is_whole(copy: &Path, kinds: &[PartKind]) -> bool {
    let file = file::DatabaseFile::at(copy.into());
    let try_a_write = |connection: &mut Connection| connection.pragma_update(None, "user_version", migration::LATEST);
    file.write(try_a_write).is_ok() && audit::faults_in(copy, kinds).is_empty()
}

/// Returns how many conversations the new one has, and what was lost.
fn rebuild(
    old: &Connection,
    version: rusqlite::Result<u32>,
    path: &Path,
    kinds: &[PartKind],
    left_out: File,
) -> Result<(u32, Vec<String>)> {
    let mut new = file::make_empty(path)?;
    let new = new.transaction()?;
    let losses = match version {
        Ok(version) => {
            schema::mend(old, &new)?;
            let mut salvage = Salvage::new(&new, kinds, left_out);
            salvage.copy_from(old, version)?;
            salvage.finish()?
        }
        Err(error) if error.sqlite_error_code().is_some_and(damage::is_about_the_machine) => return Err(error.into()),
        Err(error) => vec![format!("everything ({error})")],
    };
    let sql = "SELECT count(*) FROM conversations WHERE body ->> 'title' != '' AND body ->> 'parent' IS NULL";
    let conversations = new.query_row(sql, [], |row| row.get(0))?;
    new.commit()?;
    Ok((conversations, losses))
}

/// Returns the path of the copy.
fn copy_into(folder: &Path, path: &Path) -> io::Result<PathBuf> {
    fs::create_dir(folder)?;
    let copy = folder.join(path.file_name().unwrap_or_default());
    for suffix in SUFFIXES.into_iter().filter(|suffix| with_suffix(path, suffix).exists()) {
        let mut target = File::create(with_suffix(&copy, suffix))?;
        io::copy(&mut File::open(with_suffix(path, suffix))?, &mut target)?;
        target.sync_all()?;
    }
    Ok(copy)
}

/// Copies, so that a crash never leaves the home without a database.
fn set_aside(path: &Path) -> io::Result<PathBuf> {
    let name = format!("damaged-{}", migration::time_now());
    let mut folder = path.with_file_name(&name);
    for number in 2.. {
        if !folder.exists() {
            break;
        }
        folder = path.with_file_name(format!("{name}-{number}"));
    }
    copy_into(&folder, path)?;
    Ok(folder)
}

fn latest_backup(path: &Path) -> Option<PathBuf> {
    let files = fs::read_dir(migration::backups_of(path)).ok()?.flatten().map(|entry| entry.path());
    files.filter(|file| file.extension().is_some_and(|extension| extension == "db")).max()
}
