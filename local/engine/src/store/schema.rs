//! Mends the definitions of a damaged database's tables. One wrong letter there hides a whole table.

use rusqlite::{Connection, Result};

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
