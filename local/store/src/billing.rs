//! The billing table, which is the record, and the log that follows it.

use std::{
    fs::{self, File},
    io::{Read, Seek, SeekFrom, Write},
    path::Path,
    sync::PoisonError,
};

use anyhow::Result;
use mework_protocol::ids::PhasedTaskId;
use rusqlite::params;

use crate::{
    Store,
    batch::Batch,
    bill::{Bill, BillKind},
    damage::Subject,
    json,
};

/// Room for many lines.
const TAIL_BYTES: u64 = 8 * 1024;
const LINES_AT_ONCE: u32 = 1_000;

impl Batch<'_> {
    pub fn bill(&self, bill: &Bill) -> rusqlite::Result<()> {
        self.bills.set(true);
        self.concerns_tasks.update(|already| already || bill.task.is_some());
        let [task, payer] = [bill.task, bill.payer].map(|id| id.map(|id| id.to_string()));
        let usd = bill.usd.filter(|_| bill.kind == BillKind::Reply);
        self.execute("INSERT INTO billing VALUES (NULL, ?, ?, ?, ?)", params![task, payer, usd, json(bill)])
    }
}

impl Store {
    pub fn last_bill(&self) -> Result<i64> {
        let sql = "SELECT coalesce(max(number), 0) FROM billing";
        self.file.read(|connection| connection.prepare_cached(sql)?.query_row([], |row| row.get(0)))
    }

    pub fn bills_of(&self, task: PhasedTaskId, after: i64) -> Result<Vec<Bill>> {
        let sql = "SELECT number, body FROM billing WHERE task = ? AND number > ? ORDER BY number";
        self.list(Subject::Bill, sql, params![task.to_string(), after])
    }

    /// With those of the tasks that it pays for.
    pub fn bills_under(&self, task: PhasedTaskId) -> Result<Vec<Bill>> {
        let sql = "SELECT number, body FROM billing WHERE task = ?1 OR payer = ?1 ORDER BY number";
        self.list(Subject::Bill, sql, [task.to_string()])
    }

    pub fn bills_of_all_tasks(&self) -> Result<Vec<Bill>> {
        self.scan(Subject::Bill, "SELECT number, body FROM billing WHERE task IS NOT NULL ORDER BY number", [])
    }

    /// On one task's replies, or else on those of ordinary conversations. `None` if none had a known price.
    pub fn spent_on(&self, task: Option<PhasedTaskId>) -> Result<Option<f64>> {
        self.sum("SELECT sum(usd) FROM billing WHERE task IS ?", task)
    }

    /// On a task and on all that it dispatched.
    pub fn paid_by(&self, payer: PhasedTaskId) -> Result<f64> {
        Ok(self.sum("SELECT sum(usd) FROM billing WHERE payer = ?", Some(payer))?.unwrap_or(0.0))
    }

    fn sum(&self, sql: &str, task: Option<PhasedTaskId>) -> Result<Option<f64>> {
        let task = task.map(|id| id.to_string());
        self.file.read(|connection| connection.prepare_cached(sql)?.query_row([task], |row| row.get(0)))
    }

    /// A log that can't be written stops no work. It catches up when it can.
    pub(super) fn update_billing_log(&self) {
        let path = self.billing_log.lock().unwrap_or_else(PoisonError::into_inner);
        if let Err(error) = self.append_missing_lines(&path) {
            tracing::warn!(file = %path.display(), cause = format!("{error:#}"), "can't write the billing log");
        }
    }

    fn append_missing_lines(&self, path: &Path) -> Result<()> {
        let last = self.last_bill()?;
        if last == 0 {
            return Ok(());
        }
        path.parent().into_iter().try_for_each(fs::create_dir_all)?;
        let mut log = File::options().create(true).truncate(false).read(true).write(true).open(path)?;
        for after in (go_to_last_line(&mut log)?..last).step_by(LINES_AT_ONCE as usize) {
            let sql = "SELECT number, iif(json_valid(body), json_insert(body, '$.number', number), body) FROM billing
                       WHERE number > ?1 AND number <= ?1 + ?2 ORDER BY number";
            let lines: Vec<Box<serde_json::value::RawValue>> =
                self.list(Subject::Bill, sql, params![after, LINES_AT_ONCE])?;
            log.write_all(lines.iter().flat_map(|line| [line.get(), "\n"]).collect::<String>().as_bytes())?;
        }
        Ok(())
    }
}

/// Cuts off a line that a crash left unfinished, and returns the number of the last whole one.
fn go_to_last_line(log: &mut File) -> Result<i64> {
    let (start, mut tail) = (log.metadata()?.len().saturating_sub(TAIL_BYTES), Vec::new());
    log.seek(SeekFrom::Start(start))?;
    log.read_to_end(&mut tail)?;
    let whole = tail.iter().rposition(|byte| *byte == b'\n').map_or(0, |at| at + 1);
    if whole < tail.len() {
        let end = log.seek(SeekFrom::Start(start + whole as u64))?;
        log.set_len(end)?;
    }
    let number = |line: &[u8]| serde_json::from_slice::<serde_json::Value>(line).ok()?["number"].as_i64();
    Ok(tail[..whole].rsplit(|byte| *byte == b'\n').find_map(number).unwrap_or(0))
}
