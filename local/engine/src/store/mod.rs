//! SQLite. A write is on disk when it returns.

mod batch;
mod billing;
mod phased;

use std::{
    path::{Path, PathBuf},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use rusqlite::{Connection, Params, params};
use serde::{Serialize, de::DeserializeOwned};
use tokio::sync::watch;

pub use self::batch::{Batch, Part};
use crate::{
    ConversationId, Entry, MachineRef, Preset, Project, ProjectId, Record, StoredRule, conversation::tasks::Task,
};

const CANT_READ: &str = "Local: the database holds a row that can't be read";
const CANT_WRITE: &str = "Local: can't write to the database";

/// Append only. The database's `user_version` counts those that it has had.
const MIGRATIONS: [&str; 2] = [include_str!("001.sql"), include_str!("002.sql")];

pub struct Store {
    connection: Mutex<Connection>,
    /// Ticks whenever the list of projects and conversations may have changed.
    pub changed: watch::Sender<()>,
    /// The same for phased tasks, their cost, and what they wait for.
    pub tasks_changed: watch::Sender<()>,
    /// Held while the log is written.
    billing_log: Mutex<PathBuf>,
}

impl Store {
    pub fn open(file: &Path) -> Result<Self> {
        let store = Self::connect(file).with_context(|| format!("Local: can't open {}", file.display()))?;
        store.update_billing_log();
        Ok(store)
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
        let (billing_log, (changed, tasks_changed)) =
            (file.with_file_name("logs").join("billing.log"), Default::default());
        Ok(Self { connection: Mutex::new(connection), changed, tasks_changed, billing_log: Mutex::new(billing_log) })
    }

    /// Leaves the database as one file, which is what people back up.
    pub fn checkpoint(&self) {
        let _ = self.connection().execute_batch("PRAGMA wal_checkpoint(TRUNCATE)");
    }

    fn connection(&self) -> MutexGuard<'_, Connection> {
        self.connection.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn bodies<T: DeserializeOwned>(&self, sql: &str, parameters: impl Params) -> Result<Vec<T>> {
        let connection = self.connection();
        let mut statement = connection.prepare_cached(sql)?;
        let rows = statement.query_and_then(parameters, |row| Ok(serde_json::from_str(row.get_ref(0)?.as_str()?)?));
        rows?.collect::<Result<_>>().context(CANT_READ)
    }

    fn execute(&self, sql: &str, parameters: impl Params) -> Result<usize> {
        let rows = self.connection().prepare_cached(sql)?.execute(parameters).context(CANT_WRITE)?;
        self.changed.send_if_modified(|()| rows > 0);
        Ok(rows)
    }

    /// The latest first, without those of subagents.
    pub fn records(&self) -> Result<Vec<Record>> {
        self.bodies("SELECT body FROM conversations WHERE body ->> 'parent' IS NULL ORDER BY updated DESC", [])
    }

    pub fn ids_starting_with(&self, start: &str) -> Result<Vec<ConversationId>> {
        self.bodies("SELECT json_quote(id) FROM conversations WHERE substr(id, 1, length(?1)) = ?1 LIMIT 5", [start])
    }

    pub fn untitled(&self) -> Result<Vec<Record>> {
        self.bodies("SELECT body FROM conversations WHERE body ->> 'title' = ''", [])
    }

    pub fn record(&self, id: ConversationId) -> Result<Record> {
        self.bodies("SELECT body FROM conversations WHERE id = ?", [id.to_string()])?.pop().context("it was deleted")
    }

    pub fn timeline(&self, id: ConversationId) -> Result<Vec<Arc<Entry>>> {
        let connection = self.connection();
        let mut statement =
            connection.prepare_cached("SELECT body FROM entries WHERE conversation = ? ORDER BY position")?;
        let bodies: Vec<String> = statement.query_map([id.to_string()], |row| row.get(0))?.collect::<Result<_, _>>()?;
        drop(statement);
        drop(connection);
        // Parsing is most of the time that a long conversation takes to open.
        let entries = bodies.into_par_iter().with_min_len(500).map(|body| serde_json::from_str(&body));
        entries.collect::<Result<_, _>>().context(CANT_READ)
    }

    /// The conversations whose turn has not ended, and has left a card open.
    pub fn with_open_cards(&self) -> Result<Vec<ConversationId>> {
        self.bodies(
            "SELECT json_quote(coalesce(body ->> '$.parent.conversation', id)) FROM conversations
             WHERE body ->> 'ending' IS NULL AND EXISTS (
                SELECT 1 FROM (SELECT body FROM entries WHERE conversation = id ORDER BY position DESC LIMIT 200)
                WHERE body ->> 'card' IS NOT NULL AND body ->> 'result' IS NULL)",
            [],
        )
    }

    /// In a title, a user's message or a reply. Case counts only outside ASCII.
    pub fn mentioning(&self, text: &str) -> Result<Vec<ConversationId>> {
        self.bodies(
            "SELECT json_quote(id) FROM conversations WHERE instr(lower(body ->> 'title'), lower(?1)) OR EXISTS (
                SELECT 1 FROM entries WHERE conversation = id AND body ->> 'kind' IN ('user', 'reply')
                AND instr(lower(body ->> 'text'), lower(?1)))",
            [text],
        )
    }

    pub fn parts<P: Part>(&self, id: ConversationId) -> Result<Vec<P>> {
        self.bodies(
            "SELECT body FROM parts WHERE conversation = ? AND kind = ? ORDER BY rowid",
            [&id.to_string(), P::KIND],
        )
    }

    /// Those of every conversation that have no result.
    pub fn running_tasks(&self) -> Result<Vec<(ConversationId, Task)>> {
        let sql = "SELECT json_array(conversation, json(body)) FROM parts WHERE kind = ? AND body ->> 'result' IS NULL";
        self.bodies(sql, [Task::KIND])
    }

    pub fn subagent_names(&self, family: ConversationId) -> Result<Vec<String>> {
        self.bodies(
            "SELECT parts.body -> 'name' FROM conversations CROSS JOIN parts ON conversation = conversations.id
             WHERE coalesce(conversations.body ->> 'family', conversations.id) = ? AND kind = ?
             AND parts.body ->> 'kind' = 'agent'",
            [&family.to_string(), Task::KIND],
        )
    }

    pub fn write(&self, id: ConversationId, changes: impl FnOnce(&Batch) -> rusqlite::Result<()>) -> Result<()> {
        self.transact(Some(id), changes)
    }

    /// `conversation` is the one that the changes to a record, a timeline or parts are for.
    pub fn transact(
        &self,
        conversation: Option<ConversationId>,
        changes: impl FnOnce(&Batch) -> rusqlite::Result<()>,
    ) -> Result<()> {
        let (bills, concerns_tasks) = {
            let mut connection = self.connection();
            let batch = Batch::new(connection.transaction().context(CANT_WRITE)?, conversation);
            changes(&batch).and_then(|()| batch.transaction.commit()).context(CANT_WRITE)?;
            (batch.bills.get(), batch.concerns_tasks.get())
        };
        if bills {
            self.update_billing_log();
        }
        self.changed.send_if_modified(|()| conversation.is_some());
        self.tasks_changed.send_if_modified(|()| concerns_tasks);
        Ok(())
    }

    /// With its subagents.
    pub fn delete(&self, id: ConversationId) -> Result<()> {
        let sql = "DELETE FROM conversations WHERE ? IN (id, body ->> '$.parent.conversation')";
        self.execute(sql, [id.to_string()]).map(drop)
    }

    pub fn projects(&self) -> Result<Vec<Project>> {
        self.bodies("SELECT body FROM projects ORDER BY rowid", [])
    }

    pub fn save_project(&self, project: &Project) -> Result<()> {
        let sql = "INSERT INTO projects VALUES (?1, ?2) ON CONFLICT DO UPDATE SET body = ?2 WHERE body != ?2";
        self.execute(sql, [project.id.to_string(), json(project)]).map(drop)
    }

    pub fn remove_project(&self, id: ProjectId) -> Result<()> {
        self.execute("DELETE FROM projects WHERE id = ?", [id.to_string()]).map(drop)
    }

    pub fn presets(&self) -> Result<Vec<Preset>> {
        self.bodies("SELECT body FROM presets ORDER BY name", [])
    }

    pub fn preset(&self, name: &str) -> Result<Option<Preset>> {
        Ok(self.bodies("SELECT body FROM presets WHERE name = ?", [name])?.pop())
    }

    /// Puts `preset`, or nothing, in the place of the one called `name`, also as a project's default.
    pub fn save_preset(&self, name: &str, preset: Option<&Preset>) -> Result<()> {
        let save = || {
            let mut connection = self.connection();
            let transaction = connection.transaction()?;
            transaction.execute("DELETE FROM presets WHERE name = ?", [name])?;
            if let Some(preset) = preset {
                transaction.execute("INSERT INTO presets VALUES (?, ?)", [&preset.name, &json(preset)])?;
            }
            transaction.execute(
                "UPDATE projects SET body = json_set(body, '$.default_preset', ?)
                 WHERE body ->> 'default_preset' = ? COLLATE NOCASE",
                params![preset.map(|preset| &preset.name), name],
            )?;
            transaction.commit()
        };
        save().context(CANT_WRITE)?;
        self.changed.send_replace(());
        Ok(())
    }

    pub fn rules(&self) -> Result<Vec<StoredRule>> {
        self.bodies("SELECT body FROM rules ORDER BY rowid", [])
    }

    pub fn rules_for(&self, record: &Record) -> Result<Vec<StoredRule>> {
        self.bodies(
            "SELECT body FROM rules WHERE conversation = ? OR project = ?",
            [record.id.to_string(), record.project.to_string()],
        )
    }

    pub fn add_rule(&self, rule: &StoredRule) -> Result<()> {
        let (conversation, project) =
            (rule.conversation.map(|id| id.to_string()), rule.project.map(|id| id.to_string()));
        self.execute(
            "INSERT INTO rules VALUES (?, ?, ?, ?)",
            params![rule.id.to_string(), conversation, project, json(rule)],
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
