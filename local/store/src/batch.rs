//! Changes that are stored together or not at all.

use std::{cell::Cell, ops::Range, sync::Arc};

use mework_models::Image;
use mework_protocol::{ids::ConversationId, timeline::Entry};
use rusqlite::{Params, Result, Transaction, params};

use crate::{
    images::{self, Owner},
    json,
    part::Part,
    record::Record,
};

pub struct Batch<'a> {
    pub(super) transaction: Transaction<'a>,
    conversation: Cell<Option<ConversationId>>,
    pub(super) bills: Cell<bool>,
    pub(super) concerns_tasks: Cell<bool>,
}

impl<'a> Batch<'a> {
    pub(super) fn new(transaction: Transaction<'a>, conversation: Option<ConversationId>) -> Self {
        Self { transaction, conversation: conversation.into(), bills: false.into(), concerns_tasks: false.into() }
    }

    /// The changes that follow are for this one.
    pub fn turn_to(&self, conversation: ConversationId) {
        self.conversation.set(Some(conversation));
    }

    fn conversation_id(&self) -> Option<String> {
        self.conversation.get().map(|id| id.to_string())
    }

    pub(super) fn execute(&self, sql: &str, parameters: impl Params) -> Result<()> {
        self.transaction.prepare_cached(sql)?.execute(parameters).map(drop)
    }

    pub fn record(&self, record: &Record) -> Result<()> {
        self.execute(
            "INSERT INTO conversations VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET updated = ?2, body = ?3",
            params![self.conversation_id(), record.updated.as_microsecond(), json(record)],
        )
    }

    /// A new one.
    pub fn conversation(&self, record: &Record, timeline: &[Arc<Entry>]) -> Result<()> {
        self.record(record)?;
        self.splice(0..0, timeline).map(drop)
    }

    /// What the user allowed or denied in a conversation holds in its copy too.
    pub fn copy_rules(&self, original: ConversationId) -> Result<()> {
        let sql = "WITH copies AS MATERIALIZED (SELECT lower(hex(randomblob(6))) AS id, body FROM rules WHERE conversation = ?2)
                   INSERT INTO rules SELECT id, ?1, NULL,
                   iif(json_valid(body), json_set(body, '$.id', id, '$.conversation', ?1), body) FROM copies";
        self.execute(sql, params![self.conversation_id(), original.to_string()])
    }

    pub fn copy_parts(&self, original: ConversationId, kind: &str) -> Result<()> {
        let sql =
            "INSERT INTO parts SELECT ?, kind, id, body FROM parts WHERE conversation = ? AND kind = ? ORDER BY rowid";
        self.execute(sql, params![self.conversation_id(), original.to_string(), kind])
    }

    /// Stores them, and leaves references in their place.
    pub fn keep_images(&self, images: &mut [Image]) -> Result<()> {
        if images.is_empty() {
            return Ok(());
        }
        images::keep(&self.transaction, Owner::Conversation(&self.conversation_id().unwrap_or_default()), images)
    }

    /// As [`Vec::splice`]. Returns the entries as they are stored, with references for images.
    pub fn splice(&self, range: Range<usize>, entries: &[Arc<Entry>]) -> Result<Vec<Arc<Entry>>> {
        let (start, end, id) = (range.start as i64, range.end as i64, self.conversation_id());
        if start < end {
            let sql = "DELETE FROM entries WHERE conversation = ? AND position >= ? AND position < ?";
            self.execute(sql, params![id, start, end])?;
        }
        if entries.len() != range.len() {
            let sql = "UPDATE entries SET position = position + ? WHERE conversation = ? AND position >= ?";
            self.execute(sql, params![entries.len() as i64 - (end - start), id, end])?;
        }
        let mut entries = entries.to_vec();
        for (at, entry) in (start..).zip(&mut entries) {
            if !entry.item.images().is_empty() {
                self.keep_images(Arc::make_mut(entry).item.images_mut())?;
            }
            self.execute("INSERT INTO entries VALUES (?, ?, ?)", params![id, at, json(entry)])?;
        }
        Ok(entries)
    }

    /// A part that exists keeps its place in the order.
    pub fn put<P: Part>(&self, part: &P) -> Result<()> {
        self.keep_images(&mut part.images().to_vec())?;
        self.execute(
            "INSERT INTO parts VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET body = ?4",
            params![self.conversation_id(), P::KIND, part.key(), json(part)],
        )
    }

    pub fn put_all<'p, P: Part + 'p>(&self, parts: impl IntoIterator<Item = &'p P>) -> Result<()> {
        parts.into_iter().try_for_each(|part| self.put(part))
    }

    pub fn remove<P: Part>(&self, part: &P) -> Result<()> {
        let sql = "DELETE FROM parts WHERE conversation = ? AND kind = ? AND id = ?";
        self.execute(sql, params![self.conversation_id(), P::KIND, part.key()])
    }
}
