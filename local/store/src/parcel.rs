//! The rows of a conversation or a task, on their way from one controller's database to another's.

use std::{collections::BTreeMap, sync::Arc};

use anyhow::{Result, ensure};
use mework_models::Image;
use mework_protocol::{
    board::InboxMessage,
    ids::{ConversationId, MoveId, PhasedTaskId},
    rules::StoredRule,
    timeline::Entry,
};
use rusqlite::{OptionalExtension, params};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::{
    Store,
    batch::Batch,
    damage::Subject,
    json,
    phased_task::{PhasedTask, Workings},
    record::Record,
    rows::{InboxRow, RuleRow, shown},
};

#[derive(Serialize, Deserialize)]
pub struct PackedConversation {
    pub record: Record,
    pub rules: Vec<StoredRule>,
    timeline: Vec<Arc<Entry>>,
    /// Each one's kind, id and body.
    parts: Vec<(String, String, Box<RawValue>)>,
    images: Vec<Image>,
}

#[derive(Serialize, Deserialize)]
pub struct PackedTask {
    pub task: PhasedTask,
    workings: Workings,
    artifacts: BTreeMap<String, String>,
    inbox: Vec<InboxMessage>,
    bills: Vec<PackedBill>,
}

/// Its number, its payer, its dollars and its body.
#[derive(Serialize, Deserialize)]
struct PackedBill(i64, Option<String>, Option<f64>, String);

impl Store {
    pub fn pack_conversation(&self, id: ConversationId) -> Result<PackedConversation> {
        let key = [id.to_string()];
        let rules =
            self.all::<RuleRow>(Subject::Rule, "SELECT id, body FROM rules WHERE conversation = ?", key.clone())?;
        let parts = "SELECT conversation, '[' || json_quote(kind) || ',' || json_quote(id) || ',' || body || ']'
                     FROM parts WHERE conversation = ? ORDER BY rowid";
        let uses = "SELECT image, json_quote(image) FROM image_uses WHERE conversation = ?";
        let references: Vec<String> = self.all(Subject::Image, uses, key.clone())?;
        Ok(PackedConversation {
            record: self.record(id)?,
            rules: shown(rules),
            timeline: self.timeline(id)?,
            parts: self.all(Subject::Part, parts, key)?,
            images: references.iter().map(|reference| self.image(reference)).collect::<Result<_>>()?,
        })
    }

    pub fn pack_task(&self, id: PhasedTaskId) -> Result<PackedTask> {
        let key = [id.to_string()];
        let task = self.task_even_if_leaving(id)?;
        let inbox = "SELECT task, body FROM inbox WHERE task = ? ORDER BY rowid";
        let bills = "SELECT number, json_array(number, payer, usd, body) FROM billing WHERE task = ? ORDER BY number";
        Ok(PackedTask {
            workings: task.workings.clone(),
            task,
            artifacts: self.artifacts(id)?,
            inbox: shown(self.all::<InboxRow>(Subject::InboxMessage, inbox, key.clone())?),
            bills: self.all(Subject::Bill, bills, key)?,
        })
    }

    /// This one transaction makes them this controller's.
    pub fn take(&self, id: MoveId, conversations: Vec<PackedConversation>, task: Option<PackedTask>) -> Result<()> {
        let mut is_here = task.as_ref().is_some_and(|packed| self.task_even_if_leaving(packed.task.id).is_ok());
        for packed in &conversations {
            is_here |= self.has(packed.record.id)?;
        }
        ensure!(
            !is_here,
            "the other side has it already: an earlier move is unfinished, or a backup was restored and one copy must be deleted"
        );
        let is_taken = self.transact(None, |batch| {
            if !batch.set_outcome(id, true)? {
                return Ok(false);
            }
            for packed in conversations {
                batch.unpack_conversation(packed)?;
            }
            if let Some(packed) = task {
                batch.unpack_task(packed)?;
            }
            Ok(true)
        })?;
        ensure!(is_taken, "the move has been called off");
        self.changed.send_replace(());
        Ok(())
    }
}

impl Batch<'_> {
    fn unpack_conversation(&self, mut packed: PackedConversation) -> rusqlite::Result<()> {
        let id = packed.record.id;
        self.turn_to(id);
        self.record(&packed.record)?;
        self.keep_images(&mut packed.images)?;
        self.splice(0..0, &packed.timeline)?;
        for (kind, key, body) in &packed.parts {
            self.execute("INSERT INTO parts VALUES (?, ?, ?, ?)", params![id.to_string(), kind, key, body.get()])?;
        }
        for rule in packed.rules {
            let rule = StoredRule { conversation: Some(id), project: None, ..rule };
            let values = params![rule.id.to_string(), id.to_string(), json(&RuleRow::from(&rule))];
            self.execute("INSERT INTO rules VALUES (?, ?, NULL, ?)", values)?;
        }
        Ok(())
    }

    fn unpack_task(&self, packed: PackedTask) -> rusqlite::Result<()> {
        let mut task = PhasedTask { workings: packed.workings, ..packed.task };
        let before_the_run = std::mem::take(&mut task.workings.last_bill);
        for bill in &packed.bills {
            let number = self.unpack_bill(task.id, bill)?;
            if bill.0 <= before_the_run {
                task.workings.last_bill = number;
            }
        }
        self.task(&task)?;
        for (name, text) in &packed.artifacts {
            self.artifact(task.id, name, Some(text))?;
        }
        packed.inbox.iter().try_for_each(|message| self.inbox_message(message))
    }

    /// Gives its number here. A bill outlasts its task, so it may be left from an earlier stay.
    fn unpack_bill(&self, task: PhasedTaskId, PackedBill(_, payer, usd, body): &PackedBill) -> rusqlite::Result<i64> {
        let mut find = self.transaction.prepare_cached("SELECT number FROM billing WHERE task = ? AND body = ?")?;
        if let Some(number) = find.query_row(params![task.to_string(), body], |row| row.get(0)).optional()? {
            return Ok(number);
        }
        self.bills.set(true);
        self.execute("INSERT INTO billing VALUES (NULL, ?, ?, ?, ?)", params![task.to_string(), payer, usd, body])?;
        Ok(self.transaction.last_insert_rowid())
    }
}
