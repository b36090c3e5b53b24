//! Copies every row that can still be read from a damaged database to a new one.

use std::{collections::BTreeMap, fs::File, io::Write};

use anyhow::Result;
use mework_protocol::projects::Project;
use rusqlite::{Connection, ErrorCode, Row, params, params_from_iter, types::ValueRef};

use crate::{
    damage, images, json,
    part::PartKind,
    record::Record,
    rows::ProjectRow,
    tables::{TABLES, Table},
};

/// No table has had this many rows, so the search for readable ones ends here.
const LAST_ROWID: i64 = 1 << 40;
/// In a damaged stretch, each probe goes further by one part in this many of the way so far.
const PROBE_GROWTH: i64 = 256;

pub struct Salvage<'a> {
    new: &'a Connection,
    kinds: &'a [PartKind],
    /// What was left out, and how many times.
    losses: BTreeMap<String, usize>,
    /// It gets a line for each row that is found and not copied.
    left_out: File,
}

impl<'a> Salvage<'a> {
    /// `new` has the latest tables and no rows. Its foreign keys keep out each row that belongs to a lost one.
    pub fn new(new: &'a Connection, kinds: &'a [PartKind], left_out: File) -> Self {
        Self { new, kinds, losses: BTreeMap::new(), left_out }
    }

    /// `old` may be of an earlier version. Damage to it is a loss, and not an error.
    pub fn copy_from(&mut self, old: &Connection, version: u32) -> Result<()> {
        for table in &TABLES {
            match old.table_exists(None, table.name) {
                Ok(true) => self.copy_table(old, table)?,
                Ok(false) if (1..table.since).contains(&version) => {}
                Ok(false) => self.lose(format!("the whole table {}", table.name)),
                Err(error) => self.lose(format!("the whole table {} ({error})", table.name)),
            }
            // This comes before the rules, so that those of a lost project are kept.
            if table.name == "conversations" {
                self.remake_projects()?;
            }
        }
        Ok(())
    }

    /// Makes the rows that were copied fit together again. Returns a line for each loss.
    pub fn finish(mut self) -> Result<Vec<String>> {
        for loss in images::keep_all(self.new)? {
            self.lose(loss);
        }
        images::delete_unused(self.new)?;
        self.close_gaps()?;
        let line = |(what, times)| if times == 1 { what } else { format!("{what} ({times} times)") };
        Ok(self.losses.into_iter().map(line).collect())
    }

    fn lose(&mut self, what: String) {
        *self.losses.entry(what).or_default() += 1;
    }

    /// A damaged page ends a scan, but a search by rowid gets past it.
    fn copy_table(&mut self, old: &Connection, table: &Table) -> Result<()> {
        let mut from = 0;
        let mut last_read = 0;
        let mut cause = None;
        while from < LAST_ROWID {
            let Some(error) = self.copy_rows(old, table, from, &mut last_read)? else { break };
            cause.get_or_insert(error);
            from = from.max(last_read);
            from += 1 + (from - last_read) / PROBE_GROWTH;
        }
        if let Some(cause) = cause {
            self.lose(format!("an unknown number of rows of the table {} ({cause})", table.name));
        }
        Ok(())
    }

    /// Returns the error of `old` that ended the scan, if one did.
    fn copy_rows(
        &mut self,
        old: &Connection,
        table: &Table,
        from: i64,
        last_read: &mut i64,
    ) -> Result<Option<rusqlite::Error>> {
        let mut select = match old.prepare_cached(&format!("SELECT *, rowid FROM {} WHERE rowid >= ?", table.name)) {
            Ok(select) => select,
            Err(error) => return Ok(Some(error)),
        };
        let columns = select.column_count() - 1;
        let places = vec!["?"; columns].join(", ");
        let mut insert = self.new.prepare_cached(&format!("INSERT INTO {} VALUES ({places})", table.name))?;
        let mut rows = select.query([from])?;
        loop {
            let row = match rows.next() {
                Ok(Some(row)) => row,
                Ok(None) => return Ok(None),
                Err(error) => return Ok(Some(error)),
            };
            let rowid: i64 = row.get(columns)?;
            // A damaged page can lead back to rows that have been copied.
            if rowid <= *last_read || rowid >= LAST_ROWID {
                continue;
            }
            *last_read = rowid;
            let values = (0..columns).map(|at| row.get_ref_unwrap(at));
            let is_copied = table.check(row, self.kinds).is_ok()
                && match insert.execute(params_from_iter(values)) {
                    Ok(_) => true,
                    // What it belongs to is lost.
                    Err(error) if is_about_the_row(&error) => false,
                    Err(error) => return Err(error.into()),
                };
            if !is_copied {
                self.leave_out(table, row, columns)?;
            }
        }
    }

    fn leave_out(&mut self, table: &Table, row: &Row, columns: usize) -> Result<()> {
        self.lose(table.subject.name(&damage::text_of(row.get_ref(0)?)));
        let mut fields = vec![table.name.to_owned()];
        for at in 0..columns {
            fields.push(match row.get_ref(at)? {
                ValueRef::Blob(bytes) => format!("({} bytes)", bytes.len()),
                ValueRef::Null => String::new(),
                ValueRef::Real(number) => number.to_string(),
                value => damage::text_of(value),
            });
        }
        Ok(writeln!(self.left_out, "{}", fields.join("\t"))?)
    }

    fn close_gaps(&mut self) -> Result<()> {
        let sql = "UPDATE entries SET position = place FROM (
                       SELECT rowid AS entry, row_number() OVER (PARTITION BY conversation ORDER BY position) - 1 AS place
                       FROM entries)
                   WHERE entries.rowid = entry AND position != place RETURNING conversation";
        let mut statement = self.new.prepare(sql)?;
        for conversation in statement.query_map([], |row| row.get::<_, String>(0))? {
            self.losses.entry(damage::Subject::Entry.name(&conversation?)).or_insert(1);
        }
        Ok(())
    }

    /// The page shows a conversation only under its project.
    fn remake_projects(&self) -> Result<()> {
        let sql = "SELECT body FROM conversations WHERE body ->> 'project' NOT IN (SELECT id FROM projects)
                   GROUP BY body ->> 'project'";
        let bodies: Vec<String> = self.new.prepare(sql)?.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?;
        for record in bodies.iter().filter_map(|body| serde_json::from_str::<Record>(body).ok()) {
            let Some(first) = record.workspaces.first() else { continue };
            let project = Project {
                id: record.project,
                name: first.path.file_name().to_owned(),
                workspaces: record.workspaces,
                default_preset: None,
                last_settings: None,
                is_only_a_workers: false,
            };
            self.new.execute(
                "INSERT INTO projects VALUES (?, ?)",
                params![project.id.to_string(), json(&ProjectRow::from(&project))],
            )?;
        }
        Ok(())
    }
}

fn is_about_the_row(error: &rusqlite::Error) -> bool {
    matches!(error.sqlite_error_code(), Some(ErrorCode::ConstraintViolation | ErrorCode::TypeMismatch))
}
