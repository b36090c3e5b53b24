//! The versions of the database, and the backup that is made before it goes from one to the next.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use rusqlite::Connection;

use crate::{damage, images};

/// Append only. The database's `user_version` counts those that it has had.
const MIGRATIONS: [&str; 4] =
    [include_str!("001.sql"), include_str!("002.sql"), include_str!("003.sql"), include_str!("004.sql")];
pub const LATEST: u32 = MIGRATIONS.len() as u32;
const FIRST_WITH_IMAGES_APART: u32 = 3;

pub fn version_of(connection: &Connection) -> rusqlite::Result<u32> {
    connection.pragma_query_value(None, "user_version", |row| row.get::<_, i32>(0)).map(i32::cast_unsigned)
}

pub fn backups_of(database: &Path) -> PathBuf {
    database.with_file_name("backups")
}

/// For the name of a file. Later ones sort after earlier ones.
pub fn time_now() -> String {
    jiff::Timestamp::now().strftime("%Y-%m-%dT%H%M%SZ").to_string()
}

pub fn back_up_and_migrate(connection: &mut Connection, path: &Path, version: u32) -> Result<()> {
    if version == LATEST {
        return Ok(());
    }
    let backup = if version == 0 { None } else { Some(back_up(connection, path, version)?) };
    // A migration that makes the file larger could be committed to the log, and then find no room to leave it. With a
    // rollback journal it fails as a whole, and gives back the room that it took.
    let journal = connection.execute_batch("PRAGMA journal_mode = DELETE");
    journal.and_then(|()| migrate(connection, version)).map_err(|error| {
        // The database is as it was, and each further attempt would add a copy.
        if let Some(backup) = backup {
            let _ = fs::remove_file(backup);
        }
        damage::explain(path, "upgrade", error)
    })
}

/// All the way or not at all.
pub fn migrate(connection: &mut Connection, from: u32) -> rusqlite::Result<()> {
    let transaction = connection.transaction()?;
    for (version, migration) in (1..).zip(MIGRATIONS).skip(from as usize) {
        transaction.execute_batch(migration)?;
        if version == FIRST_WITH_IMAGES_APART {
            images::keep_all(&transaction)?;
        }
    }
    transaction.pragma_update(None, "user_version", LATEST)?;
    transaction.commit()
}

fn back_up(connection: &Connection, path: &Path, version: u32) -> Result<PathBuf> {
    let folder = backups_of(path);
    let backup = folder.join(format!("{}-version-{version}.db", time_now()));
    let failed = || {
        format!(
            "Local: {} is not upgraded until it can be backed up; make room in {}",
            path.display(),
            folder.display()
        )
    };
    fs::create_dir_all(&folder).with_context(failed)?;

    // A file that has a backup's name is always whole.
    let unfinished = folder.join("unfinished");
    let _ = fs::remove_file(&unfinished);
    if let Err(error) = connection.execute("VACUUM INTO ?", [unfinished.to_string_lossy()]) {
        let _ = fs::remove_file(&unfinished);
        return Err(match damage::is_corruption(&error) {
            true => damage::damaged(path, error),
            false => anyhow::anyhow!("{}: {error}", failed()),
        });
    }
    flush_and_rename(&unfinished, &backup).with_context(failed)?;
    Ok(backup)
}

pub fn flush_and_rename(from: &Path, to: &Path) -> std::io::Result<()> {
    File::options().write(true).open(from)?.sync_all()?;
    fs::rename(from, to)?;
    #[cfg(unix)]
    if let Some(folder) = to.parent() {
        File::open(folder)?.sync_all()?;
    }
    Ok(())
}
