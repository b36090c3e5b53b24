//! SQLite. A write is on disk when it returns.

use std::{
    path::Path,
    sync::{Mutex, MutexGuard, PoisonError},
};

use anyhow::{Context, Result, ensure};
use rusqlite::{Connection, Params, ToSql, params};
use serde::{Serialize, de::DeserializeOwned};

use crate::{
    ConversationId, Entry, MachineRef, Record, StoredRule,
    conversation::{seen::SeenFile, tasks::Task},
};

/// Append only. The database's `user_version` counts those that it has had.
const MIGRATIONS: [&str; 1] = [include_str!("001.sql")];

pub struct Store(Mutex<Connection>);

/// One part of a conversation to save.
pub enum Row<'a> {
    Record(&'a Record),
    Entry(&'a Entry),
    Seen(&'a SeenFile),
    Task(&'a Task),
}

pub struct Loaded {
    pub record: Record,
    pub timeline: Vec<Entry>,
    pub seen: Vec<SeenFile>,
    pub tasks: Vec<Task>,
}

impl Store {
    pub fn open(file: &Path) -> Result<Self> {
        Self::connect(file).with_context(|| format!("Local: can't open {}", file.display()))
    }

    fn connect(file: &Path) -> Result<Self> {
        let mut connection = Connection::open(file)?;
        let version: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
        ensure!(version as usize <= MIGRATIONS.len(), "a newer version of Mework wrote it; upgrade to open it");
        connection.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON")?;
        for (number, migration) in (1u32..).zip(MIGRATIONS).skip(version as usize) {
            let transaction = connection.transaction()?;
            transaction.execute_batch(migration)?;
            transaction.pragma_update(None, "user_version", number)?;
            transaction.commit()?;
        }
        Ok(Self(Mutex::new(connection)))
    }

    /// Leaves the database as one file, which is what people back up.
    pub fn checkpoint(&self) {
        let _ = self.connection().execute_batch("PRAGMA wal_checkpoint(TRUNCATE)");
    }

    fn connection(&self) -> MutexGuard<'_, Connection> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn bodies<T: DeserializeOwned>(&self, sql: &str, parameters: impl Params) -> Result<Vec<T>> {
        let connection = self.connection();
        let mut statement = connection.prepare_cached(sql)?;
        let rows = statement.query_and_then(parameters, |row| Ok(serde_json::from_str(row.get_ref(0)?.as_str()?)?));
        rows?.collect::<Result<_>>().context("Local: the database holds a row that can't be read")
    }

    fn execute(&self, sql: &str, parameters: impl Params) -> Result<usize> {
        self.connection().prepare_cached(sql)?.execute(parameters).context("Local: can't write to the database")
    }

    /// The latest first.
    pub fn records(&self) -> Result<Vec<Record>> {
        self.bodies("SELECT body FROM conversations ORDER BY updated DESC", [])
    }

    pub fn ids_starting_with(&self, start: &str) -> Result<Vec<ConversationId>> {
        self.bodies("SELECT json_quote(id) FROM conversations WHERE substr(id, 1, length(?1)) = ?1 LIMIT 5", [start])
    }

    pub fn load(&self, id: ConversationId) -> Result<Loaded> {
        let id = [id.to_string()];
        Ok(Loaded {
            record: self
                .bodies("SELECT body FROM conversations WHERE id = ?", id.clone())?
                .pop()
                .context("it was deleted")?,
            timeline: self.bodies("SELECT body FROM entries WHERE conversation = ? ORDER BY id", id.clone())?,
            seen: self.bodies("SELECT body FROM seen_files WHERE conversation = ? ORDER BY rowid", id.clone())?,
            tasks: self.bodies("SELECT body FROM tasks WHERE conversation = ? ORDER BY id", id)?,
        })
    }

    /// All of the rows, or none.
    pub fn save<'a>(&self, conversation: ConversationId, rows: impl IntoIterator<Item = Row<'a>>) -> Result<()> {
        let save = || {
            let mut connection = self.connection();
            let transaction = connection.transaction()?;
            for row in rows {
                let (sql, key, body): (_, Box<dyn ToSql>, _) = match row {
                    Row::Record(record) => (
                        "INSERT INTO conversations VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET updated = ?2, body = ?3",
                        Box::new(record.updated.as_microsecond()),
                        json(record),
                    ),
                    Row::Entry(entry) => ("REPLACE INTO entries VALUES (?, ?, ?)", Box::new(entry.id), json(entry)),
                    Row::Seen(file) => ("REPLACE INTO seen_files VALUES (?, ?, ?)", Box::new(file.key()), json(file)),
                    Row::Task(task) => ("REPLACE INTO tasks VALUES (?, ?, ?)", Box::new(task.number), json(task)),
                };
                transaction.prepare_cached(sql)?.execute(params![conversation.to_string(), key, body])?;
            }
            transaction.commit()
        };
        save().context("Local: can't write to the database")
    }

    pub fn delete(&self, id: ConversationId) -> Result<()> {
        self.execute("DELETE FROM conversations WHERE id = ?", [id.to_string()]).map(drop)
    }

    pub fn rules(&self) -> Result<Vec<StoredRule>> {
        self.bodies("SELECT body FROM rules ORDER BY rowid", [])
    }

    pub fn rules_for(&self, record: &Record) -> Result<Vec<StoredRule>> {
        self.bodies(
            "SELECT body FROM rules WHERE conversation = ? OR project = ?",
            [&record.id.to_string(), &record.project],
        )
    }

    pub fn add_rule(&self, rule: &StoredRule) -> Result<()> {
        let conversation = rule.conversation.map(|id| id.to_string());
        self.execute(
            "INSERT INTO rules VALUES (?, ?, ?, ?)",
            params![rule.id.to_string(), conversation, rule.project, json(rule)],
        )
        .map(drop)
    }

    pub fn remove_rule(&self, id: &str) -> Result<bool> {
        Ok(self.execute("DELETE FROM rules WHERE id = ?", [id])? > 0)
    }

    pub fn machines(&self) -> Result<Vec<MachineRef>> {
        self.bodies("SELECT body FROM machines ORDER BY body", [])
    }

    pub fn remember_machine(&self, machine: &MachineRef) -> Result<()> {
        self.execute("INSERT OR IGNORE INTO machines VALUES (?)", [json(machine)]).map(drop)
    }

    pub fn forget_machine(&self, machine: &MachineRef) -> Result<()> {
        self.execute("DELETE FROM machines WHERE body = ?", [json(machine)]).map(drop)
    }
}

fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("stored types have string keys, and paths that arrived as JSON")
}
