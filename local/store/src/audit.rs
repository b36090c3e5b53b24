//! Looks through the whole database for damage, and changes nothing.

use std::path::Path;

use rusqlite::{Connection, OpenFlags};

use crate::{
    damage::{self, BadRow, Subject},
    part::PartKind,
    tables::TABLES,
};

const MAX_NAMED: usize = 20;

/// Rows that are each good, and don't fit together. Each query gives the id of a conversation.
const MISFITS: [(&str, &str); 3] = [
    (
        "SELECT conversation FROM entries GROUP BY conversation
         HAVING min(position) != 0 OR max(position) + 1 != count(*) OR count(DISTINCT position) != count(*)",
        crate::GAP_IN_TIMELINE,
    ),
    (
        "SELECT DISTINCT conversation FROM image_uses
         WHERE conversation IS NOT NULL AND image NOT IN (SELECT reference FROM images)",
        "an image of it is missing",
    ),
    (
        "SELECT id FROM conversations
         WHERE iif(json_valid(body), body ->> 'project' NOT IN (SELECT id FROM projects), FALSE)",
        "its project is missing",
    ),
];

/// A message for each fault. It has a connection of its own, so that nothing else waits for it.
pub fn faults_in(path: &Path, kinds: &[PartKind]) -> Vec<String> {
    let found = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)
        .and_then(|connection| look_through(&connection, path, kinds));
    found.unwrap_or_else(|error| vec![damage::explain(path, "read", error).to_string()])
}

fn look_through(connection: &Connection, path: &Path, kinds: &[PartKind]) -> rusqlite::Result<Vec<String>> {
    let verdict: String = connection.query_row("PRAGMA integrity_check(1)", [], |row| row.get(0))?;
    if verdict != "ok" {
        return Ok(vec![damage::damaged(path, verdict.lines().last().unwrap_or_default()).to_string()]);
    }
    let mut faults = Vec::new();
    let mut unnamed = 0;
    let mut note = |row: BadRow| match faults.len() {
        ..MAX_NAMED => faults.push(row.to_string()),
        _ => unnamed += 1,
    };
    for table in &TABLES {
        let mut statement = connection.prepare(&format!("SELECT * FROM {}", table.name))?;
        let mut rows = statement.query([])?;
        while let Some(row) = rows.next()? {
            if let Err(cause) = table.check(row, kinds) {
                note(BadRow::new(path, table.subject, damage::text_of(row.get_ref(0)?), cause));
            }
        }
    }
    for (sql, cause) in MISFITS {
        let mut statement = connection.prepare(sql)?;
        let mut rows = statement.query([])?;
        while let Some(row) = rows.next()? {
            note(BadRow::new(path, Subject::Conversation, damage::text_of(row.get_ref(0)?), cause));
        }
    }
    let orphans = "SELECT DISTINCT \"table\" FROM pragma_foreign_key_check WHERE \"table\" != 'image_uses'";
    for table in connection.prepare(orphans)?.query_map([], |row| row.get::<_, String>(0))? {
        faults.push(damage::damaged(path, format!("a row of {} belongs to nothing", table?)).to_string());
    }
    if unnamed > 0 {
        faults.push(format!("Local: {} has more rows that can't be read: {unnamed}", path.display()));
    }
    Ok(faults)
}
