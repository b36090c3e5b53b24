//! From an entry of `launch.json` to a command.

use mework_catalog::level::{Level, MAX_JSON_BYTES};
use mework_formats::launch::{self, Launch};
use mework_protocol::words;
use mework_shared::wire::Scan;

const FILE: &str = ".mework/launch.json";

/// The entry's key, and the entry. A file with only one answers to any name.
pub async fn find(level: &Level, name: &str) -> Result<(String, Launch), String> {
    let scan = Scan { root: level.root.clone(), files: vec![(FILE.into(), MAX_JSON_BYTES)], ..Scan::default() };
    let Some(file) = level.scan(scan).await.map_err(|error| format!("{error:#}"))?.files.pop().flatten() else {
        return Err(format!(
            "{}: there is no {}. Write it first, as this tool's description shows.",
            level.machine,
            level.root.join(FILE)
        ));
    };
    let mut declared = level.parse(&file, launch::parse)?;
    let name = name.trim().to_lowercase();
    let at = declared.iter().position(|entry| entry.key == name).or((declared.len() == 1).then_some(0));
    let Some(entry) = at.map(|at| declared.swap_remove(at)) else {
        let unknown = words::unknown("configuration", &name, declared.iter().map(|entry| entry.key.as_str()));
        return Err(format!("{}: {}: {unknown}", level.machine, file.path));
    };
    Ok((entry.key, entry.item.map_err(|problem| level.locate(&file.path, &problem))?))
}
