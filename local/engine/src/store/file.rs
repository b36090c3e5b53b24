//! The database's file. One that can't be opened fails only what needs it, and is tried again.

use std::{
    fs, io,
    path::{Path, PathBuf},
    sync::{Mutex, PoisonError},
    time::Instant,
};

use anyhow::{Context, Result, anyhow, bail};
use rusqlite::Connection;

use super::{damage, migration, report};

/// SQLite takes a file of a byte or none for a new database, and would start afresh without a word.
const SMALLEST_DATABASE_BYTES: u64 = 512;
/// Attempts to open take at most one part in this many of the time. A migration that fails can be slow.
const SHARE_OF_TIME: u32 = 10;
/// The mode of `auto_vacuum` in which a file shrinks when it is asked to.
const INCREMENTAL: u32 = 2;

pub struct DatabaseFile {
    path: PathBuf,
    state: Mutex<State>,
}

enum State {
    Open(Connection),
    Closed { why: String, retry_at: Instant },
}

impl DatabaseFile {
    /// It is opened at its first use.
    pub fn at(path: PathBuf) -> Self {
        Self { path, state: Mutex::new(State::Closed { why: String::new(), retry_at: Instant::now() }) }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn read<T>(&self, work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>) -> Result<T> {
        self.with_connection(work)?.map_err(|error| damage::explain(&self.path, "read", error))
    }

    pub fn write<T>(&self, work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>) -> Result<T> {
        // SQLite would go on writing to a file that has no name.
        let written = self.with_connection(|connection| self.path.exists().then(|| work(connection)))?;
        let Some(written) = written else {
            bail!(
                "Local: {} has been removed while it was in use, so nothing can be saved. Put it back, or run \
                 `mework shutdown` to start with an empty one",
                self.path.display()
            );
        };
        written.map_err(|error| damage::explain(&self.path, "write to", error))
    }

    fn with_connection<T>(&self, work: impl FnOnce(&mut Connection) -> T) -> Result<T> {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        if matches!(&*state, State::Closed { retry_at, .. } if *retry_at <= Instant::now()) {
            let started = Instant::now();
            *state = match open(&self.path) {
                Ok(connection) => State::Open(connection),
                Err(error) => {
                    State::Closed { why: format!("{error:#}"), retry_at: started + started.elapsed() * SHARE_OF_TIME }
                }
            };
        }
        match &mut *state {
            State::Open(connection) => Ok(work(connection)),
            State::Closed { why, .. } => bail!("{why}"),
        }
    }
}

fn open(path: &Path) -> Result<Connection> {
    if fs::symlink_metadata(path).is_err_and(|error| error.kind() == io::ErrorKind::NotFound) {
        create(path)?;
    }
    if let Ok(file) = fs::metadata(path)
        && file.is_file()
        && file.len() < SMALLEST_DATABASE_BYTES
    {
        return Err(damage::damaged(path, format!("it has only {} bytes", file.len())));
    }
    let explain = |error| damage::explain(path, "open", error);
    let mut connection = Connection::open(path).map_err(explain)?;
    let version = migration::version_of(&connection).map_err(explain)?;
    refuse_newer(path, version)?;
    connection.execute_batch("PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON").map_err(explain)?;
    migration::back_up_and_migrate(&mut connection, path, version)?;
    connection.execute_batch("PRAGMA journal_mode = WAL").map_err(explain)?;
    // This takes room for a copy. On a full disk it can wait for the next start.
    if let Err(error) = rewrite_unless_shrinking(&connection) {
        let _ = checkpoint(&connection);
        report::log(explain(error));
    }
    Ok(connection)
}

/// It is made under another name, since what a crash or a full disk left of it would look like damage.
fn create(path: &Path) -> Result<()> {
    let unfinished = with_suffix(path, ".new");
    let _ = fs::remove_file(&unfinished);
    make_empty(&unfinished).map_err(|error| damage::explain(path, "create", error))?;
    put_in_place(&unfinished, path).with_context(|| format!("Local: can't create the database {}", path.display()))
}

/// A new database with the latest tables. Nothing of it is sure to be on disk until [`put_in_place`].
pub(super) fn make_empty(path: &Path) -> rusqlite::Result<Connection> {
    let mut connection = Connection::open(path)?;
    allow_shrinking(&connection)?;
    connection.execute_batch("PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF; PRAGMA foreign_keys = ON")?;
    migration::migrate(&mut connection, 0)?;
    Ok(connection)
}

pub(super) fn put_in_place(new: &Path, path: &Path) -> io::Result<()> {
    // SQLite would apply an old log to the new file.
    for suffix in ["-wal", "-shm", "-journal"] {
        match fs::remove_file(with_suffix(path, suffix)) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
            _ => {}
        }
    }
    migration::flush_and_rename(new, path)
}

pub(super) fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

pub(super) fn refuse_newer(path: &Path, version: u32) -> Result<()> {
    if version <= migration::LATEST {
        return Ok(());
    }
    Err(anyhow!("Local: can't open {}: a newer version of Mework wrote it; upgrade to open it", path.display()))
}

/// Takes effect only in a file that is new, or is then rewritten.
fn allow_shrinking(connection: &Connection) -> rusqlite::Result<()> {
    connection.pragma_update(None, "auto_vacuum", INCREMENTAL)
}

fn rewrite_unless_shrinking(connection: &Connection) -> rusqlite::Result<()> {
    if connection.pragma_query_value(None, "auto_vacuum", |row| row.get::<_, u32>(0))? != INCREMENTAL {
        allow_shrinking(connection)?;
        connection.execute_batch("VACUUM")?;
        checkpoint(connection)?;
    }
    Ok(())
}

/// Cuts the unused pages off the file.
pub(super) fn shrink(connection: &Connection) -> rusqlite::Result<()> {
    if connection.pragma_query_value(None, "freelist_count", |row| row.get::<_, u32>(0))? == 0 {
        return Ok(());
    }
    // Each step frees one page.
    connection.pragma_query(None, "incremental_vacuum", |_| Ok(()))?;
    checkpoint(connection)
}

pub(super) fn checkpoint(connection: &Connection) -> rusqlite::Result<()> {
    connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")
}
