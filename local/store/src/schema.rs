//! Mends a damaged database's header, and the definitions of its tables. One wrong letter there hides everything, or a
//! whole table.

use std::{
    fs::{self, File},
    io::Write,
    ops::Range,
    path::Path,
};

use rusqlite::{Connection, Result};

use crate::file;

const HEADER_BYTES: usize = 100;
/// Without it, SQLite goes by the size of the file.
const PAGE_COUNT: Range<usize> = 28..32;

/// Gives it the header of a new database.
pub fn mend_header(damaged: &Path) -> anyhow::Result<()> {
    let empty = file::with_suffix(damaged, ".empty");
    drop(file::make_empty(&empty)?);
    let mut header = fs::read(&empty)?;
    header.truncate(HEADER_BYTES);
    header[PAGE_COUNT].fill(0);
    Ok(File::options().write(true).open(damaged)?.write_all(&header)?)
}

/// Gives each table of `damaged` the definition that it has in `whole`. No table's columns have changed so far.
pub fn mend(damaged: &Connection, whole: &Connection) -> Result<()> {
    let mut tables = whole.prepare("SELECT name, sql FROM sqlite_schema WHERE type = 'table'")?;
    let tables: Vec<(String, String)> = tables.query_map([], |row| row.try_into())?.collect::<Result<_>>()?;
    // The row is known by its name, or else by its definition.
    let update = "UPDATE sqlite_schema SET type = 'table', name = ?1, tbl_name = ?1, sql = ?2
                  WHERE (name = ?1 OR sql = ?2) AND (type, name, tbl_name, sql) IS NOT ('table', ?1, ?1, ?2)";
    // A table that stays hidden is reported when its rows are copied.
    for (name, definition) in tables {
        let _ = damaged.execute(update, [name, definition]);
    }
    let _ = damaged.execute_batch("PRAGMA writable_schema = RESET; PRAGMA writable_schema = ON");
    Ok(())
}
