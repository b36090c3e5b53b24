//! What a search reads of the database itself.

use rusqlite::{Connection, OptionalExtension, Result, params};

const IS_A_MESSAGE: &str = "iif(json_valid(body), body ->> 'kind' IN ('user', 'reply'), FALSE)";

pub struct Listed {
    pub id: String,
    /// It changes with the timeline.
    pub updated: i64,
    pub title: String,
    pub is_a_subagent: bool,
}

pub struct Message {
    pub entry: u32,
    pub position: i64,
    pub text: String,
}

/// The latest first.
pub fn conversations(database: &Connection) -> Result<Vec<Listed>> {
    let sql = "SELECT id, updated, coalesce(body ->> 'title', ''), body ->> 'parent' IS NOT NULL FROM conversations
               WHERE json_valid(body)";
    let listed = |row: &rusqlite::Row| {
        // A damaged title must not keep the others from being found.
        let title = row.get(2).unwrap_or_default();
        Ok(Listed { id: row.get(0)?, updated: row.get(1)?, title, is_a_subagent: row.get(3)? })
    };
    let mut all: Vec<Listed> = database.prepare_cached(sql)?.query_map([], listed)?.collect::<Result<_>>()?;
    all.sort_by_key(|listed| std::cmp::Reverse(listed.updated));
    Ok(all)
}

fn select(condition: &str) -> String {
    format!(
        "SELECT body ->> 'id', position, body ->> 'text' FROM entries
         WHERE conversation = ?1 AND {IS_A_MESSAGE} {condition}"
    )
}

/// `None` for a damaged one, which opening its conversation reports.
fn message(row: &rusqlite::Row) -> Result<Option<Message>> {
    let read = || Some(Message { entry: row.get(0).ok()?, position: row.get(1).ok()?, text: row.get(2).ok()? });
    Ok(read())
}

pub fn each_message(database: &Connection, conversation: &str, mut take: impl FnMut(Message) -> bool) -> Result<()> {
    let mut statement = database.prepare_cached(&select("ORDER BY position"))?;
    for message in statement.query_map([conversation], message)? {
        if message?.is_some_and(|message| !take(message)) {
            break;
        }
    }
    Ok(())
}

pub fn message_at(database: &Connection, conversation: &str, position: i64) -> Result<Option<Message>> {
    let mut statement = database.prepare_cached(&select("AND position = ?2"))?;
    Ok(statement.query_row(params![conversation, position], message).optional()?.flatten())
}

/// It reads the conversation from its end. Case counts outside ASCII.
pub fn last_message_with(database: &Connection, conversation: &str, text: &str) -> Result<Option<Message>> {
    let condition = "AND iif(json_valid(body), instr(lower(body ->> 'text'), lower(?2)), FALSE) ORDER BY position DESC";
    let mut statement = database.prepare_cached(&select(condition))?;
    Ok(statement.query_row([conversation, text], message).optional()?.flatten())
}
