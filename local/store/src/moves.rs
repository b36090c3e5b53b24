//! What makes a move safe: each side's rows say whose a conversation or a task is, whenever either side ends.

use anyhow::{Result, bail, ensure};
use mework_protocol::{
    address::Machine,
    ids::{ConversationId, MoveId},
    machines::MachineRef,
    moves::{Listing, Movable},
    problem::Problem,
};
use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};

use crate::{Store, batch::Batch, damage::Subject, json};

/// One that this controller has begun. This is a storage format.
#[derive(Clone, Serialize, Deserialize)]
pub struct Move {
    pub id: MoveId,
    pub subject: Movable,
    /// The other side.
    pub host: MachineRef,
    pub direction: Direction,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    Out,
    Back,
}

/// This is a storage format.
#[derive(Clone, Serialize, Deserialize)]
pub struct HostListing {
    pub at: MachineRef,
    /// The host can give it again, so one that a later version can't read counts as empty.
    #[serde(deserialize_with = "or_empty")]
    pub listing: Listing,
}

fn or_empty<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Listing, D::Error> {
    Ok(serde_json::from_value(Deserialize::deserialize(deserializer)?).unwrap_or_default())
}

pub(super) fn is_leaving(connection: &Connection, id: &str) -> rusqlite::Result<bool> {
    connection.prepare_cached("SELECT 1 FROM leaving WHERE id = ?")?.exists([id])
}

impl Batch<'_> {
    /// False if the move has one already.
    pub(super) fn set_outcome(&self, id: MoveId, was_taken: bool) -> rusqlite::Result<bool> {
        let sql = "INSERT OR IGNORE INTO outcomes VALUES (?, ?)";
        Ok(self.transaction.execute(sql, [id.to_string(), json(&was_taken)])? > 0)
    }
}

impl Store {
    pub fn moves(&self) -> Result<Vec<Move>> {
        self.all(Subject::Move, "SELECT id, body FROM moves ORDER BY rowid", [])
    }

    pub fn begin_move(&self, begun: &Move) -> Result<()> {
        self.execute("INSERT INTO moves VALUES (?, ?)", [begun.id.to_string(), json(begun)]).map(drop)
    }

    pub fn end_move(&self, id: MoveId) -> Result<()> {
        self.execute("DELETE FROM moves WHERE id = ?", [id.to_string()]).map(drop)
    }

    /// For a conversation or a task.
    pub fn is_leaving(&self, id: impl ToString) -> Result<bool> {
        self.file.read(|connection| is_leaving(connection, &id.to_string()))
    }

    pub fn require_staying(&self, id: impl ToString) -> Result<()> {
        let id = id.to_string();
        ensure!(!self.is_leaving(&id)?, Problem::Moving { id });
        Ok(())
    }

    /// The ids of conversations and tasks.
    pub fn leaving_with(&self, id: MoveId) -> Result<Vec<String>> {
        self.all(Subject::Move, "SELECT id, json_quote(id) FROM leaving WHERE body = ?", [json(&id)])
    }

    /// From now until [`Self::settle`], every write to these fails.
    pub fn mark_leaving(&self, id: MoveId, ids: &[String]) -> Result<()> {
        let is_open = self.transact(None, |batch| {
            let is_settled =
                batch.transaction.prepare("SELECT 1 FROM outcomes WHERE id = ?")?.exists([id.to_string()])?;
            for leaving in ids.iter().filter(|_| !is_settled) {
                batch.execute("INSERT INTO leaving VALUES (?, ?)", params![leaving, json(&id)])?;
            }
            Ok(!is_settled)
        })?;
        ensure!(is_open, "the move has been called off");
        Ok(())
    }

    /// Whether this controller has taken the move. If not, it never will.
    pub fn decide(&self, id: MoveId) -> Result<bool> {
        self.transact(None, |batch| batch.set_outcome(id, false))?;
        let outcome = self.all(Subject::Move, "SELECT id, body FROM outcomes WHERE id = ?", [id.to_string()])?.pop();
        let Some(was_taken) = outcome else { bail!("the outcome of the move {id} was not stored") };
        Ok(was_taken)
    }

    /// Deletes what was leaving if the other side has taken it, and else lets it be changed again.
    pub fn settle(&self, id: MoveId, was_taken: bool) -> Result<()> {
        self.transact(None, |batch| {
            batch.concerns_tasks.set(true);
            batch.set_outcome(id, was_taken)?;
            for table in ["conversations", "phased_tasks"].iter().filter(|_| was_taken) {
                let sql = format!("DELETE FROM {table} WHERE id IN (SELECT id FROM leaving WHERE body = ?)");
                batch.execute(&sql, [json(&id)])?;
            }
            batch.execute("DELETE FROM leaving WHERE body = ?", [json(&id)])
        })?;
        self.changed.send_replace(());
        if was_taken {
            self.index.forget_deleted(&self.file);
            self.give_space_back();
        }
        Ok(())
    }

    /// A conversation goes with those before and after its handoffs, and with all of their subagents, which come last.
    pub fn going_with(&self, subject: &Movable) -> Result<Vec<ConversationId>> {
        let sql = "WITH RECURSIVE
            links AS MATERIALIZED (
                SELECT id, body ->> 'successor' AS successor, body ->> '$.parent.conversation' AS parent,
                       body ->> '$.duty.task' AS task
                FROM conversations WHERE json_valid(body)),
            found(id) AS (
                SELECT id FROM links WHERE ?1 IN (id, task)
                UNION SELECT links.id FROM links, found WHERE found.id IN (successor, parent)
                UNION SELECT successor FROM links JOIN found USING (id) WHERE successor IS NOT NULL)
            SELECT id, json_quote(id) FROM links JOIN found USING (id) ORDER BY parent IS NOT NULL";
        self.all(Subject::Conversation, sql, [subject.id()])
    }

    pub fn listings(&self) -> Result<Vec<HostListing>> {
        self.list(Subject::Listing, "SELECT host, body FROM listings ORDER BY host", [])
    }

    pub fn save_listing(&self, listing: &HostListing) -> Result<()> {
        let sql = "INSERT INTO listings VALUES (?1, ?2) ON CONFLICT DO UPDATE SET body = ?2";
        self.execute(sql, [listing.at.host.to_string(), json(listing)])?;
        self.tasks_changed.send_replace(());
        Ok(())
    }

    pub fn remove_listing(&self, host: &Machine) -> Result<()> {
        self.execute("DELETE FROM listings WHERE host = ?", [host.to_string()])?;
        self.tasks_changed.send_replace(());
        Ok(())
    }
}
