//! The index's own file. A message's row has its conversation's number above its entry's id.

use std::{collections::HashMap, path::Path};

use rusqlite::{Connection, Result, params};

use super::{query, texts::Message};

const ENTRY_BITS: u32 = 32;
const TABLES: &str = "
    PRAGMA auto_vacuum = FULL;
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    CREATE TABLE IF NOT EXISTS conversations (number INTEGER PRIMARY KEY, id TEXT UNIQUE, updated INTEGER);
    CREATE TABLE IF NOT EXISTS messages (row INTEGER PRIMARY KEY, position INTEGER, digest INTEGER);
    CREATE VIRTUAL TABLE IF NOT EXISTS words
        USING fts5(text, content = '', contentless_delete = 1, tokenize = 'trigram case_sensitive 1');";

pub struct Fts(Connection);

pub struct Indexed {
    pub number: i64,
    pub updated: i64,
}

/// One conversation's rows, as they are brought up to date.
pub struct Revision<'a> {
    index: &'a Connection,
    number: i64,
    /// The position and the digest of each row that has not been met yet.
    unmet: HashMap<i64, (i64, i64)>,
}

impl Fts {
    pub fn open(path: &Path) -> Result<Self> {
        let connection = Connection::open(path)?;
        connection.execute_batch(TABLES)?;
        Ok(Self(connection))
    }

    pub fn conversations(&self) -> Result<HashMap<String, Indexed>> {
        let indexed = |row: &rusqlite::Row| Ok((row.get(0)?, Indexed { number: row.get(1)?, updated: row.get(2)? }));
        self.0.prepare_cached("SELECT id, number, updated FROM conversations")?.query_map([], indexed)?.collect()
    }

    /// Nothing that follows counts until it is committed.
    pub fn begin(&self) -> Result<rusqlite::Transaction<'_>> {
        self.0.unchecked_transaction()
    }

    pub fn revise(&self, id: &str, updated: i64) -> Result<Revision<'_>> {
        let sql = "INSERT INTO conversations (id, updated) VALUES (?1, ?2)
                   ON CONFLICT DO UPDATE SET updated = ?2 RETURNING number";
        let number: i64 = self.0.prepare_cached(sql)?.query_row(params![id, updated], |row| row.get(0))?;
        let sql = "SELECT row, position, digest FROM messages WHERE row >= ? AND row < ?";
        let rows = [number << ENTRY_BITS, (number + 1) << ENTRY_BITS];
        let known = |row: &rusqlite::Row| Ok((row.get(0)?, (row.get(1)?, row.get(2)?)));
        let unmet = self.0.prepare_cached(sql)?.query_map(rows, known)?.collect::<Result<_>>()?;
        Ok(Revision { index: &self.0, number, unmet })
    }

    pub fn remove(&self, id: &str) -> Result<()> {
        self.revise(id, 0)?.remove_the_rest()?;
        self.0.execute("DELETE FROM conversations WHERE id = ?", [id]).map(drop)
    }

    /// By a conversation's number, the row of its latest match. Reading them all is faster than a seek for each.
    pub fn matching_rows(&self, expression: &str) -> Result<HashMap<i64, i64>> {
        let mut statement = self.0.prepare_cached("SELECT rowid FROM words WHERE words MATCH ? ORDER BY rowid")?;
        let rows = statement.query_map([expression], |row| row.get(0))?.collect::<Result<Vec<i64>>>()?;
        let by_conversation = rows.chunk_by(|one, next| one >> ENTRY_BITS == next >> ENTRY_BITS);
        Ok(by_conversation.filter_map(<[i64]>::last).map(|row| (row >> ENTRY_BITS, *row)).collect())
    }

    pub fn position_of(&self, row: i64) -> Result<i64> {
        self.0.prepare_cached("SELECT position FROM messages WHERE row = ?")?.query_row([row], |row| row.get(0))
    }
}

impl Revision<'_> {
    pub fn put(&mut self, message: &Message) -> Result<()> {
        let row = self.number << ENTRY_BITS | i64::from(message.entry);
        let hash = blake3::hash(message.text.as_bytes());
        let digest = i64::from_le_bytes(*hash.as_bytes().first_chunk().expect("a hash has 32 bytes"));
        let known = self.unmet.remove(&row);
        if known.is_none_or(|(_, old)| old != digest) {
            let sql = "INSERT OR REPLACE INTO words (rowid, text) VALUES (?, ?)";
            self.index.prepare_cached(sql)?.execute(params![row, query::fold(&message.text)])?;
        }
        if known != Some((message.position, digest)) {
            let sql = "INSERT OR REPLACE INTO messages VALUES (?, ?, ?)";
            self.index.prepare_cached(sql)?.execute([row, message.position, digest])?;
        }
        Ok(())
    }

    pub fn remove_the_rest(self) -> Result<()> {
        let mut rows: Vec<i64> = self.unmet.into_keys().collect();
        rows.sort_unstable();
        for row in rows {
            self.index.prepare_cached("DELETE FROM words WHERE rowid = ?")?.execute([row])?;
            self.index.prepare_cached("DELETE FROM messages WHERE row = ?")?.execute([row])?;
        }
        Ok(())
    }
}
