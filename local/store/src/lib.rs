//! SQLite. A write is on disk when it returns.

// `eprintln!` panics when the log is on a full disk.
#![deny(clippy::print_stderr)]

mod audit;
pub mod batch;
pub mod bill;
mod billing;
pub mod damage;
mod file;
mod images;
mod migration;
pub mod moves;
pub mod panel;
pub mod parcel;
pub mod part;
mod phased;
pub mod phased_task;
pub mod record;
pub mod repair;
pub mod report;
pub mod rows;
mod salvage;
mod schema;
mod search;
mod tables;

use std::{
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
};

use anyhow::{Context, Result};
use mework_protocol::{
    ids::{ConversationId, ProjectId},
    machines::MachineRef,
    presets::Preset,
    problem::Problem,
    projects::Project,
    rules::StoredRule,
    search::SearchResults,
    timeline::Entry,
};
use rayon::prelude::*;
use rusqlite::{Connection, Params, params, types::ValueRef};
use serde::{Serialize, de::DeserializeOwned};
use tokio::sync::watch;

use self::{
    batch::Batch,
    damage::{BadRow, Subject},
    file::{DatabaseFile, off_the_async_threads},
    images::Owner,
    part::{Part, PartKind},
    record::Record,
    rows::{MachineRow, PresetRow, ProjectRow, RuleRow, shown},
};

const GAP_IN_TIMELINE: &str = "an entry of it is missing";
/// In entries. Reading as many takes less time than leaving the async threads would.
const SHORT_TIMELINE: u32 = 100;

/// SQLite fails a whole statement at one `body` that is not JSON. So each query that looks into bodies asks
/// `json_valid` first, and a list then selects such a row in order to name it.
pub struct Store {
    file: DatabaseFile,
    index: search::Index,
    /// Ticks whenever the list of projects and conversations may have changed.
    pub changed: watch::Sender<()>,
    /// The same for phased tasks, their cost, and what they wait for.
    pub tasks_changed: watch::Sender<()>,
    /// Held while the log is written.
    billing_log: Mutex<PathBuf>,
}

impl Store {
    /// If the file can't be opened, each use of the store says why.
    pub fn open(file: &Path) -> Self {
        let store = Self {
            file: DatabaseFile::at(file.into()),
            index: search::Index::beside(file),
            changed: watch::Sender::default(),
            tasks_changed: watch::Sender::default(),
            billing_log: Mutex::new(file.with_file_name("logs").join("billing.log")),
        };
        store.update_billing_log();
        store
    }

    pub fn check_open(&self) -> Result<()> {
        self.file.read(|_| Ok(()))
    }

    /// A message for each fault. It reads the whole file.
    pub fn faults(&self, kinds: &[PartKind]) -> Vec<String> {
        match self.check_open() {
            Ok(()) => audit::faults_in(self.file.path(), kinds),
            Err(error) => vec![format!("{error:#}")],
        }
    }

    /// Leaves the database as one file, which is what people back up.
    pub fn checkpoint(&self) {
        let _ = self.file.write_much(|connection| file::checkpoint(connection));
    }

    /// What was deleted stays deleted if this fails, and the next deletion makes up for it.
    fn give_space_back(&self) {
        let _ = self.file.write_much(|connection| {
            images::delete_unused(connection)?;
            file::shrink(connection)
        });
    }

    /// `sql` selects a key that names the row, and then its JSON.
    fn rows<T: DeserializeOwned>(
        &self,
        reader: &Connection,
        subject: Subject,
        sql: &str,
        parameters: impl Params,
    ) -> rusqlite::Result<Vec<Result<T, BadRow>>> {
        let parse = |row: &rusqlite::Row| {
            let key = row.get_ref(0)?;
            let bad = |cause| BadRow::new(self.file.path(), subject, damage::text_of(key), cause);
            Ok(damage::parse(row.get_ref(1)?).map_err(bad))
        };
        reader.prepare_cached(sql)?.query_map(parameters, parse)?.collect()
    }

    /// For the rows of one key. Fails at one that can't be read.
    fn all<T: DeserializeOwned>(&self, subject: Subject, sql: &str, parameters: impl Params) -> Result<Vec<T>> {
        let rows = self.file.read(|reader| self.rows(reader, subject, sql, parameters))?;
        Ok(rows.into_iter().collect::<Result<_, _>>()?)
    }

    /// For rows that are few, or that an index finds. Reports one that can't be read, and goes on.
    fn list<T: DeserializeOwned>(&self, subject: Subject, sql: &str, parameters: impl Params) -> Result<Vec<T>> {
        let rows = self.file.read(|reader| self.rows(reader, subject, sql, parameters))?;
        Ok(rows.into_iter().filter_map(|row| row.inspect_err(BadRow::report).ok()).collect())
    }

    /// As [`Self::list`], for a query whose time grows with the database.
    fn scan<T: DeserializeOwned>(&self, subject: Subject, sql: &str, parameters: impl Params) -> Result<Vec<T>> {
        off_the_async_threads(|| self.list(subject, sql, parameters))
    }

    fn execute(&self, sql: &str, parameters: impl Params) -> Result<usize> {
        let rows = self.file.write(|connection| connection.prepare_cached(sql)?.execute(parameters))?;
        self.changed.send_if_modified(|()| rows > 0);
        Ok(rows)
    }

    /// The latest first, without those of subagents.
    pub fn records(&self) -> Result<Vec<Record>> {
        let sql = "SELECT id, body FROM conversations WHERE iif(json_valid(body), body ->> 'parent' IS NULL, TRUE)
                   ORDER BY updated DESC";
        self.scan(Subject::Conversation, sql, [])
    }

    pub fn ids_starting_with(&self, start: &str) -> Result<Vec<ConversationId>> {
        let sql = "SELECT id, json_quote(id) FROM conversations WHERE substr(id, 1, length(?1)) = ?1 LIMIT 5";
        self.list(Subject::Conversation, sql, [start])
    }

    pub fn has(&self, id: ConversationId) -> Result<bool> {
        let sql = "SELECT 1 FROM conversations WHERE id = ?";
        self.file.read(|connection| connection.prepare_cached(sql)?.exists([id.to_string()]))
    }

    pub fn untitled(&self) -> Result<Vec<Record>> {
        let sql = "SELECT id, body FROM conversations WHERE iif(json_valid(body), body ->> 'title' = '', FALSE)";
        self.scan(Subject::Conversation, sql, [])
    }

    pub fn record(&self, id: ConversationId) -> Result<Record> {
        let sql = "SELECT id, body FROM conversations WHERE id = ?";
        self.all(Subject::Conversation, sql, [id.to_string()])?.pop().context("it was deleted")
    }

    pub fn timeline(&self, id: ConversationId) -> Result<Vec<Arc<Entry>>> {
        let sql = "SELECT position, CAST(body AS BLOB) FROM entries WHERE conversation = ? ORDER BY position";
        let select = |connection: &Connection| {
            connection.prepare_cached(sql)?.query_map([id.to_string()], |row| row.try_into())?.collect()
        };
        let is_long = self.file.read(|connection| {
            let sql = "SELECT 1 FROM entries WHERE conversation = ? AND position = ?";
            connection.prepare_cached(sql)?.exists(params![id.to_string(), SHORT_TIMELINE])
        })?;
        let rows: Vec<(i64, Vec<u8>)> = if is_long { self.file.scan(select)? } else { self.file.read(select)? };
        let bad = |subject, cause: String| BadRow::new(self.file.path(), subject, id.to_string(), cause);
        // Changes to a timeline go by position, and would hit the wrong entries.
        if (0..).zip(&rows).any(|(expected, (position, _))| *position != expected) {
            return Err(bad(Subject::Conversation, GAP_IN_TIMELINE.into()).into());
        }
        let parse = |(_, body): (i64, Vec<u8>)| damage::parse(ValueRef::Text(&body));
        // Parsing is most of the time that a long conversation takes to open. A short one is not worth starting threads.
        let entries: Result<_, _> = match is_long {
            true => rows.into_par_iter().with_min_len(500).map(parse).collect(),
            false => rows.into_iter().map(parse).collect(),
        };
        Ok(entries.map_err(|cause| bad(Subject::Entry, cause))?)
    }

    /// The conversations whose turn has not ended, and has left a card open.
    pub fn with_open_cards(&self) -> Result<Vec<ConversationId>> {
        self.scan(
            Subject::Conversation,
            "SELECT id, json_quote(coalesce(body ->> '$.parent.conversation', id)) FROM conversations
             WHERE iif(json_valid(body), body ->> 'ending' IS NULL, FALSE) AND EXISTS (
                SELECT 1 FROM (SELECT body FROM entries WHERE conversation = id ORDER BY position DESC LIMIT 200)
                WHERE iif(json_valid(body), body ->> 'card' IS NOT NULL AND body ->> 'result' IS NULL, FALSE))",
            [],
        )
    }

    /// In a title, a user's message or a reply. Without a `limit`, subagents count too, and no match has a snippet.
    pub fn search(&self, text: &str, limit: Option<usize>) -> Result<SearchResults> {
        self.index.search(&self.file, text, limit)
    }

    pub fn parts<P: Part>(&self, id: ConversationId) -> Result<Vec<P>> {
        let sql = "SELECT conversation, body FROM parts WHERE conversation = ? AND kind = ? ORDER BY rowid";
        self.all(Subject::Part, sql, [&id.to_string(), P::KIND])
    }

    /// Those of every conversation.
    pub fn parts_without_a_result<P: Part>(&self) -> Result<Vec<(ConversationId, P)>> {
        let sql = "SELECT conversation, '[' || json_quote(conversation) || ',' || body || ']' FROM parts
                   WHERE kind = ? AND iif(json_valid(body), body ->> 'result' IS NULL, TRUE)";
        self.scan(Subject::Part, sql, [P::KIND])
    }

    /// `P` is the kind of part that stands for a subagent.
    pub fn subagent_names<P: Part>(&self, family: ConversationId) -> Result<Vec<String>> {
        self.scan(
            Subject::Part,
            "SELECT conversation, parts.body -> 'name'
             FROM conversations CROSS JOIN parts ON conversation = conversations.id
             WHERE coalesce(iif(json_valid(conversations.body), conversations.body ->> 'family', NULL), conversations.id) = ?
             AND kind = ? AND iif(json_valid(parts.body), parts.body ->> 'kind' = 'agent', FALSE)",
            [&family.to_string(), P::KIND],
        )
    }

    pub fn write<T>(&self, id: ConversationId, changes: impl FnOnce(&Batch) -> rusqlite::Result<T>) -> Result<T> {
        self.transact(Some(id), changes)
    }

    /// `conversation` is the one that the changes to a record, a timeline or parts are for.
    pub fn transact<T>(
        &self,
        conversation: Option<ConversationId>,
        changes: impl FnOnce(&Batch) -> rusqlite::Result<T>,
    ) -> Result<T> {
        let key = conversation.map(|id| id.to_string()).unwrap_or_default();
        let written = self.file.write(|connection| {
            if moves::is_leaving(connection, &key)? {
                return Ok(None);
            }
            let batch = Batch::new(connection.transaction()?, conversation);
            let made = changes(&batch)?;
            batch.transaction.commit()?;
            Ok(Some((made, batch.bills.get(), batch.concerns_tasks.get())))
        })?;
        let (made, bills, concerns_tasks) = written.ok_or(Problem::Moving { id: key })?;
        if bills {
            self.update_billing_log();
        }
        self.changed.send_if_modified(|()| conversation.is_some());
        self.tasks_changed.send_if_modified(|()| concerns_tasks);
        Ok(made)
    }

    /// With its subagents.
    pub fn delete(&self, id: ConversationId) -> Result<()> {
        let sql =
            "DELETE FROM conversations WHERE ? IN (id, iif(json_valid(body), body ->> '$.parent.conversation', NULL))";
        self.file.write_much(|connection| connection.execute(sql, [id.to_string()]))?;
        self.changed.send_replace(());
        self.index.forget_deleted(&self.file);
        self.give_space_back();
        Ok(())
    }

    pub fn projects(&self) -> Result<Vec<Project>> {
        self.list::<ProjectRow>(Subject::Project, "SELECT id, body FROM projects ORDER BY rowid", []).map(shown)
    }

    pub fn save_project(&self, project: &Project) -> Result<()> {
        let sql = "INSERT INTO projects VALUES (?1, ?2) ON CONFLICT DO UPDATE SET body = ?2 WHERE body != ?2";
        self.execute(sql, [project.id.to_string(), json(&ProjectRow::from(project))]).map(drop)
    }

    pub fn remove_project(&self, id: ProjectId) -> Result<()> {
        self.execute("DELETE FROM projects WHERE id = ?", [id.to_string()]).map(drop)
    }

    pub fn presets(&self) -> Result<Vec<Preset>> {
        self.list::<PresetRow>(Subject::Preset, "SELECT name, body FROM presets ORDER BY name", []).map(shown)
    }

    pub fn preset(&self, name: &str) -> Result<Option<Preset>> {
        Ok(self
            .all::<PresetRow>(Subject::Preset, "SELECT name, body FROM presets WHERE name = ?", [name])?
            .pop()
            .map(Preset::from))
    }

    /// Puts `preset`, or nothing, in the place of the one called `name`, also as a project's default. Workers and
    /// tasks follow a new name.
    pub fn save_preset(&self, name: &str, preset: Option<&Preset>) -> Result<()> {
        self.file.write(|connection| {
            let transaction = connection.transaction()?;
            transaction.execute("DELETE FROM presets WHERE name = ?", [name])?;
            if let Some(mut preset) = preset.cloned() {
                // The uses of its images come before its own row.
                transaction.pragma_update(None, "defer_foreign_keys", true)?;
                for message in &mut preset.template {
                    images::keep(&transaction, Owner::Preset(&preset.name), message.images_mut())?;
                }
                transaction
                    .execute("INSERT INTO presets VALUES (?, ?)", [&preset.name, &json(&PresetRow::from(&preset))])?;
            }
            transaction.execute(
                "UPDATE projects SET body = json_set(body, '$.default_preset', ?)
                 WHERE iif(json_valid(body), body ->> 'default_preset', NULL) = ? COLLATE NOCASE",
                params![preset.map(|preset| &preset.name), name],
            )?;
            for table in ["workers", "phased_tasks"].iter().filter(|_| preset.is_some()) {
                let sql = format!(
                    "UPDATE {table} SET body = json_set(body, '$.preset', ?)
                     WHERE iif(json_valid(body), body ->> 'preset', NULL) = ? COLLATE NOCASE"
                );
                transaction.execute(&sql, params![preset.map(|preset| &preset.name), name])?;
            }
            transaction.commit()
        })?;
        self.tasks_changed.send_replace(());
        self.changed.send_replace(());
        self.give_space_back();
        Ok(())
    }

    pub fn rules(&self) -> Result<Vec<StoredRule>> {
        self.list::<RuleRow>(Subject::Rule, "SELECT id, body FROM rules ORDER BY rowid", []).map(shown)
    }

    /// A rule that can't be read may be a denial, so it is never skipped.
    pub fn rules_for(&self, record: &Record) -> Result<Vec<StoredRule>> {
        let sql = "SELECT id, body FROM rules WHERE conversation = ? OR project = ?";
        self.all::<RuleRow>(Subject::Rule, sql, [record.id.to_string(), record.project.to_string()]).map(shown)
    }

    pub fn rules_of_project(&self, id: ProjectId) -> Result<Vec<StoredRule>> {
        self.all::<RuleRow>(Subject::Rule, "SELECT id, body FROM rules WHERE project = ?", [id.to_string()]).map(shown)
    }

    pub fn add_rule(&self, rule: &StoredRule) -> Result<()> {
        rule.conversation.into_iter().try_for_each(|id| self.require_staying(id))?;
        let (conversation, project) =
            (rule.conversation.map(|id| id.to_string()), rule.project.map(|id| id.to_string()));
        self.execute(
            "INSERT INTO rules VALUES (?, ?, ?, ?)",
            params![rule.id.to_string(), conversation, project, json(&RuleRow::from(rule))],
        )
        .map(drop)
    }

    pub fn remove_rule(&self, id: &str) -> Result<bool> {
        Ok(self.execute("DELETE FROM rules WHERE id = ?", [id])? > 0)
    }

    pub fn machines(&self) -> Result<Vec<MachineRef>> {
        self.list::<MachineRow>(Subject::Machine, "SELECT body, body FROM machines ORDER BY body", []).map(shown)
    }

    pub fn remember_machine(&self, machine: &MachineRef) -> Result<()> {
        self.execute("INSERT OR IGNORE INTO machines VALUES (?)", [json(&MachineRow::from(machine))]).map(drop)
    }

    pub fn forget_machine(&self, machine: &MachineRef) -> Result<()> {
        self.execute("DELETE FROM machines WHERE body = ?", [json(&MachineRow::from(machine))]).map(drop)
    }
}

fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("stored types have string keys, and paths that arrived as JSON")
}
