//! The database's file. One that can't be opened fails only what needs it, and is tried again.
//!
//! One connection writes. Each read takes another, so that neither waits for the other. Every failure is logged here.

use std::{
    fs, io,
    path::{Path, PathBuf},
    sync::{
        Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    },
    time::{Duration, Instant},
};

use anyhow::{Context, Result, anyhow, bail};
use rusqlite::{Connection, OpenFlags};
use tokio::runtime::{Handle, RuntimeFlavor};

use crate::{damage, migration};

/// SQLite takes a file of a byte or none for a new database, and would start afresh without a word.
const SMALLEST_DATABASE_BYTES: u64 = 512;
/// Attempts to open take at most one part in this many of the time. A migration that fails can be slow.
const SHARE_OF_TIME: u32 = 10;
/// The mode of `auto_vacuum` in which a file shrinks when it is asked to.
const INCREMENTAL: u32 = 2;
const READER: OpenFlags = OpenFlags::SQLITE_OPEN_READ_ONLY.union(OpenFlags::SQLITE_OPEN_NO_MUTEX);
/// More are opened when more reads overlap, and closed afterwards.
const KEPT_READERS: usize = 2;
/// Leaving the async threads takes another thread, for which the allocator keeps memory. So a write leaves them only if
/// the one before took longer than this.
const QUICK_WRITE: Duration = Duration::from_millis(50);

pub struct DatabaseFile {
    path: PathBuf,
    writer: Mutex<State>,
    /// The writer has opened the file, and brought it up to date.
    is_ready: AtomicBool,
    idle_readers: Mutex<Vec<Connection>>,
    is_disk_slow: AtomicBool,
    /// How many are under way. Any other write has to wait for them.
    long_writes: AtomicUsize,
}

enum State {
    Open(Connection),
    Closed { why: String, retry_at: Instant },
}

impl DatabaseFile {
    /// It is opened at its first use.
    pub fn at(path: PathBuf) -> Self {
        let writer = Mutex::new(State::Closed { why: String::new(), retry_at: Instant::now() });
        Self {
            path,
            writer,
            is_ready: AtomicBool::new(false),
            idle_readers: Mutex::default(),
            is_disk_slow: AtomicBool::new(false),
            long_writes: AtomicUsize::new(0),
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// For a lookup that takes less time than leaving the async threads would.
    pub fn read<T>(&self, work: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        if !self.is_ready.load(SeqCst) {
            off_the_async_threads(|| self.with_writer(|_| ()))?;
        }
        let read = || {
            let idle = self.idle_readers().pop();
            let reader = idle.map_or_else(|| Connection::open_with_flags(&self.path, READER), Ok)?;
            let found = work(&reader);
            let mut idle = self.idle_readers();
            if idle.len() < KEPT_READERS {
                idle.push(reader);
            }
            found
        };
        read().map_err(|error| self.fail("read", error))
    }

    /// For a read whose time grows with the database.
    pub fn scan<T>(&self, work: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        off_the_async_threads(|| self.read(work))
    }

    /// For a write of a few rows.
    pub fn write<T>(&self, work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>) -> Result<T> {
        let timed = |writer: &mut Connection| {
            let began = Instant::now();
            let written = work(writer);
            self.is_disk_slow.store(began.elapsed() > QUICK_WRITE, SeqCst);
            written
        };
        if self.is_disk_slow.load(SeqCst) || self.long_writes.load(SeqCst) > 0 || !self.is_ready.load(SeqCst) {
            return off_the_async_threads(|| self.write_here(timed));
        }
        self.write_here(timed)
    }

    /// For a write whose time grows with the database.
    pub fn write_much<T>(&self, work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>) -> Result<T> {
        self.long_writes.fetch_add(1, SeqCst);
        let written = off_the_async_threads(|| self.write_here(work));
        self.long_writes.fetch_sub(1, SeqCst);
        written
    }

    fn write_here<T>(&self, work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>) -> Result<T> {
        // SQLite would go on writing to a file that has no name.
        let written = self.with_writer(|writer| self.path.exists().then(|| work(writer)))?;
        let Some(written) = written else {
            bail!(
                "Local: {} has been removed while it was in use, so nothing can be saved. Put it back, or run \
                 `mework shutdown` to start with an empty one",
                self.path.display()
            );
        };
        written.map_err(|error| self.fail("write to", error))
    }

    fn fail(&self, action: &str, error: rusqlite::Error) -> anyhow::Error {
        tracing::error!(cause = ?error.sqlite_error(), "can't {action} the database");
        damage::explain(&self.path, action, error)
    }

    fn idle_readers(&self) -> MutexGuard<'_, Vec<Connection>> {
        self.idle_readers.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn with_writer<T>(&self, work: impl FnOnce(&mut Connection) -> T) -> Result<T> {
        let mut state = self.writer.lock().unwrap_or_else(PoisonError::into_inner);
        if matches!(&*state, State::Closed { retry_at, .. } if *retry_at <= Instant::now()) {
            let started = Instant::now();
            *state = match open(&self.path) {
                Ok(connection) => {
                    self.is_ready.store(true, SeqCst);
                    State::Open(connection)
                }
                Err(error) => {
                    let why = format!("{error:#}");
                    if !matches!(&*state, State::Closed { why: known, .. } if *known == why) {
                        tracing::error!(cause = why, "can't open the database");
                    }
                    State::Closed { why, retry_at: started + started.elapsed() * SHARE_OF_TIME }
                }
            };
        }
        match &mut *state {
            State::Open(connection) => Ok(work(connection)),
            State::Closed { why, .. } => bail!("{why}"),
        }
    }
}

/// Another thread takes over the tasks that were waiting for this one.
pub(super) fn off_the_async_threads<T>(work: impl FnOnce() -> T) -> T {
    match Handle::try_current().map(|runtime| runtime.runtime_flavor()) {
        Ok(RuntimeFlavor::MultiThread) => tokio::task::block_in_place(work),
        // `mework repair` has nothing else to do meanwhile.
        _ => work(),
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
        tracing::warn!(cause = explain(error).to_string(), "can't rewrite the database so that it can shrink");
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

#[cfg(test)]
mod tests {
    use std::sync::{Arc, mpsc};

    use super::*;

    #[test]
    fn a_long_read_holds_up_no_write_no_other_read_and_no_task() {
        let folder = tempfile::tempdir().unwrap();
        let file = Arc::new(DatabaseFile::at(folder.path().join("mework.db")));
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).build().unwrap();
        let (has_begun, begun) = mpsc::channel();
        let (may_end, end) = mpsc::channel();
        let count = "SELECT count(*) FROM machines";

        let searched = file.clone();
        let search = runtime.spawn(async move {
            searched.scan(|reader| {
                reader.query_row(count, [], |row| {
                    has_begun.send(()).unwrap();
                    end.recv().unwrap();
                    row.get::<_, u32>(0)
                })
            })
        });
        begun.recv().unwrap();
        let turn = runtime.spawn(async move {
            file.write(|writer| writer.execute("INSERT INTO machines VALUES ('{}')", []))?;
            file.read(|reader| reader.query_row(count, [], |row| row.get::<_, u32>(0)))
        });
        assert_eq!(runtime.block_on(turn).unwrap().unwrap(), 1);
        may_end.send(()).unwrap();
        assert_eq!(runtime.block_on(search).unwrap().unwrap(), 0);
    }

    #[test]
    fn on_a_slow_disk_a_write_holds_up_no_task() {
        let folder = tempfile::tempdir().unwrap();
        let file = DatabaseFile::at(folder.path().join("mework.db"));
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).build().unwrap();
        let (has_begun, begun) = mpsc::channel();
        let (may_end, end) = mpsc::channel();

        let slow_write = |_: &mut Connection| {
            std::thread::sleep(QUICK_WRITE * 2);
            Ok(())
        };
        file.write(slow_write).unwrap();
        let stuck = runtime.spawn(async move {
            file.write(|_| {
                has_begun.send(()).unwrap();
                end.recv().unwrap();
                Ok(())
            })
        });
        begun.recv().unwrap();
        runtime.block_on(runtime.spawn(async move { may_end.send(()).unwrap() })).unwrap();
        runtime.block_on(stuck).unwrap().unwrap();
    }
}
