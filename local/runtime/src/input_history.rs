//! What was entered in `chat`, as a JSON string on each line of a file.

use std::{
    fs,
    io::{self, Write},
    path::Path,
    sync::Mutex,
};

use anyhow::{Context as _, Result};
use mework_config::redactor::Redactor;

const MAX_ENTRIES: usize = 1_000;
/// A longer text is a paste, and stays in its conversation.
const MAX_ENTRY_BYTES: usize = 16 * 1024;

static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());

/// The latest last.
pub fn read(file: &Path) -> Result<Vec<String>> {
    match fs::read(file) {
        Ok(bytes) => Ok(bytes.split(|byte| *byte == b'\n').flat_map(serde_json::from_slice).collect()),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        Err(error) => Err(error).with_context(|| format!("Local: can't read {}", file.display())),
    }
}

pub fn add(file: &Path, redactor: &Redactor, text: &str) -> Result<()> {
    if text.len() > MAX_ENTRY_BYTES {
        return Ok(());
    }
    let text = redactor.redact(text);
    let _alone = ONE_AT_A_TIME.lock().unwrap();
    let mut entries = read(file)?;
    entries.retain(|entry| *entry != text);
    entries.push(text);
    let kept = &entries[entries.len().saturating_sub(MAX_ENTRIES)..];
    replace(file, kept).with_context(|| format!("Local: can't write {}", file.display()))
}

fn replace(file: &Path, entries: &[String]) -> Result<()> {
    let mut lines = String::new();
    for entry in entries {
        lines += &serde_json::to_string(entry)?;
        lines += "\n";
    }
    let mut new = tempfile::NamedTempFile::new_in(file.parent().context("it has no folder")?)?;
    new.write_all(lines.as_bytes())?;
    new.persist(file)?;
    Ok(())
}
