//! Workers, phased tasks, their artifacts and the inbox.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use mework_protocol::{
    board::{InboxMessage, Worker},
    ids::PhasedTaskId,
};
use rusqlite::{Params, params};

use crate::{
    Store,
    batch::Batch,
    damage::Subject,
    file::off_the_async_threads,
    json,
    phased_task::{PhasedTask, Workings},
    rows::{InboxRow, WorkerRow, shown},
};

const TASKS: &str = "SELECT id, '[' || body || ',' || workings || ']' FROM phased_tasks";

impl Batch<'_> {
    pub fn worker(&self, worker: &Worker) -> rusqlite::Result<()> {
        self.concerns_tasks.set(true);
        self.execute(
            "INSERT INTO workers VALUES (?1, ?2) ON CONFLICT DO UPDATE SET body = ?2",
            [&worker.name, &json(&WorkerRow::from(worker))],
        )
    }

    pub fn remove_worker(&self, name: &str) -> rusqlite::Result<()> {
        self.concerns_tasks.set(true);
        self.execute("DELETE FROM workers WHERE name = ?", [name])
    }

    pub fn task(&self, task: &PhasedTask) -> rusqlite::Result<()> {
        self.concerns_tasks.set(true);
        self.execute(
            "INSERT INTO phased_tasks VALUES (?1, ?2, ?3, ?4)
             ON CONFLICT DO UPDATE SET is_open = ?2, body = ?3, workings = ?4",
            params![task.id.to_string(), task.is_open(), json(task), json(&task.workings)],
        )
    }

    pub fn remove_task(&self, task: PhasedTaskId) -> rusqlite::Result<()> {
        self.concerns_tasks.set(true);
        self.execute("DELETE FROM phased_tasks WHERE id = ?", [task.to_string()])
    }

    /// Without a text, it is removed.
    pub fn artifact(&self, task: PhasedTaskId, name: &str, text: Option<&str>) -> rusqlite::Result<()> {
        self.execute("DELETE FROM artifacts WHERE task = ? AND name = ?", [&task.to_string(), name])?;
        text.into_iter().try_for_each(|text| {
            self.execute("INSERT INTO artifacts VALUES (?, ?, ?)", [&task.to_string(), name, text])
        })
    }

    pub fn inbox_message(&self, message: &InboxMessage) -> rusqlite::Result<()> {
        self.execute("INSERT INTO inbox VALUES (?, ?)", [message.task.to_string(), json(&InboxRow::from(message))])
    }

    pub fn remove_inbox_messages_about(&self, task: PhasedTaskId) -> rusqlite::Result<()> {
        self.execute("DELETE FROM inbox WHERE task = ?", [task.to_string()])
    }

    /// A plan stays until it is decided on.
    pub fn clear_inbox(&self, worker: Option<&str>) -> rusqlite::Result<()> {
        self.concerns_tasks.set(true);
        let sql = "DELETE FROM inbox
                   WHERE iif(json_valid(body), body ->> 'to' IS ? AND body ->> 'state' != 'pending_approval', FALSE)";
        self.execute(sql, [worker])
    }
}

impl Store {
    pub fn workers(&self) -> Result<Vec<Worker>> {
        self.list::<WorkerRow>(Subject::Worker, "SELECT name, body FROM workers ORDER BY name", []).map(shown)
    }

    pub fn worker(&self, name: &str) -> Result<Option<Worker>> {
        Ok(self
            .all::<WorkerRow>(Subject::Worker, "SELECT name, body FROM workers WHERE name = ?", [name])?
            .pop()
            .map(Worker::from))
    }

    fn tasks_where(&self, condition: &str, parameters: impl Params) -> Result<Vec<PhasedTask>> {
        Ok(with_workings(self.list(Subject::Task, &format!("{TASKS} WHERE {condition}"), parameters)?))
    }

    /// Fails for one that is in the middle of a move.
    pub fn task(&self, id: PhasedTaskId) -> Result<PhasedTask> {
        self.require_staying(id)?;
        self.task_even_if_leaving(id)
    }

    pub(super) fn task_even_if_leaving(&self, id: PhasedTaskId) -> Result<PhasedTask> {
        let found = self.all(Subject::Task, &format!("{TASKS} WHERE id = ?"), [id.to_string()])?;
        with_workings(found).pop().with_context(|| format!("the task {id} was deleted"))
    }

    pub fn task_ids_starting_with(&self, start: &str) -> Result<Vec<PhasedTaskId>> {
        let sql = "SELECT id, json_quote(id) FROM phased_tasks WHERE substr(id, 1, length(?1)) = ?1 LIMIT 2";
        self.list(Subject::Task, sql, [start])
    }

    pub fn tasks_starting_with(&self, start: &str) -> Result<Vec<PhasedTask>> {
        let sql = format!("{TASKS} WHERE substr(id, 1, length(?1)) = ?1 LIMIT 2");
        Ok(with_workings(self.all(Subject::Task, &sql, [start])?))
    }

    /// The oldest first.
    pub fn open_tasks(&self) -> Result<Vec<PhasedTask>> {
        self.tasks_where("is_open = 1 ORDER BY rowid", [])
    }

    /// The open ones and the `latest` others, or all. The latest first.
    pub fn tasks(&self, latest: Option<u32>) -> Result<Vec<PhasedTask>> {
        let condition =
            "is_open = 1 OR rowid IN (SELECT rowid FROM phased_tasks WHERE is_open = 0 ORDER BY rowid DESC LIMIT ?)
                         ORDER BY rowid DESC";
        off_the_async_threads(|| self.tasks_where(condition, [latest.map_or(-1, i64::from)]))
    }

    pub fn artifacts(&self, task: PhasedTaskId) -> Result<BTreeMap<String, String>> {
        let sql = "SELECT task, json_array(name, text) FROM artifacts WHERE task = ?";
        Ok(self.list::<(String, String)>(Subject::Artifact, sql, [task.to_string()])?.into_iter().collect())
    }

    pub fn latest_artifacts(&self, count: u32) -> Result<Vec<String>> {
        self.list(
            Subject::Artifact,
            "SELECT task, json_quote(text) FROM artifacts ORDER BY rowid DESC LIMIT ?",
            [count],
        )
    }

    pub fn has_artifact(&self, text: &str) -> Result<bool> {
        self.file.read(|connection| connection.prepare_cached("SELECT 1 FROM artifacts WHERE text = ?")?.exists([text]))
    }

    /// A worker's, or else the user's. The oldest first.
    pub fn inbox(&self, worker: Option<&str>) -> Result<Vec<InboxMessage>> {
        let sql = "SELECT task, body FROM inbox WHERE iif(json_valid(body), body ->> 'to' IS ?, TRUE) ORDER BY rowid";
        self.list::<InboxRow>(Subject::InboxMessage, sql, [worker]).map(shown)
    }
}

fn with_workings(rows: Vec<(PhasedTask, Workings)>) -> Vec<PhasedTask> {
    rows.into_iter().map(|(task, workings)| PhasedTask { workings, ..task }).collect()
}
