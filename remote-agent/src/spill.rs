//! Output that is too long for a model goes to a file, which `read` and `grep` can then open.

use std::{
    fs,
    path::{Path, PathBuf},
};

use mework_shared::wire::Clipped;

use crate::{files, ledger::KEEP_RESULTS};

const SHOWN_CHARS: usize = 2_000;
/// All spill files together. Past it, the oldest go.
const MAX_TOTAL_BYTES: u64 = 256 * 1024 * 1024;

/// `file` lies two levels below the spill folder: `<spills>/<conversation>/<name>`.
pub fn clip(text: String, max_chars: usize, file: &Path) -> Clipped {
    if text.chars().nth(max_chars).is_none() {
        return Clipped::Whole(text);
    }
    let folder = file.parent().unwrap_or(file);
    folder.parent().into_iter().for_each(trim);
    let saved = fs::create_dir_all(folder).and_then(|()| fs::write(file, &text));
    let end_starts = text.char_indices().rev().nth(SHOWN_CHARS - 1).map_or(0, |(index, _)| index);
    Clipped::Spilled {
        start: text.chars().take(SHOWN_CHARS).collect(),
        end: text[end_starts..].to_owned(),
        bytes: text.len() as u64,
        file: saved.map(|()| files::host_path(file)).map_err(|error| error.to_string()),
    }
}

pub fn trim(spills: &Path) {
    let children = |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let described = |path: PathBuf| {
        let metadata = path.metadata().ok()?;
        Some((metadata.modified().ok()?.elapsed().unwrap_or_default(), metadata.len(), path))
    };
    let mut newest_first: Vec<_> = children(spills.into()).flat_map(children).filter_map(described).collect();
    newest_first.sort();
    let mut total = 0;
    for (age, bytes, path) in newest_first {
        total += bytes;
        if total > MAX_TOTAL_BYTES || age > KEEP_RESULTS {
            let _ = fs::remove_file(&path);
            let _ = path.parent().map(fs::remove_dir);
        }
    }
}
