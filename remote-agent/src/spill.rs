//! Output that is too long for a model goes to a file, which `read` and `grep` can then open.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use mework_shared::{
    HostPath,
    wire::{Clipped, Fault},
};

use crate::{
    disk::{children, size},
    files,
    ledger::KEEP_RESULTS,
    sys,
};

/// All spill files together. Past it, the oldest go.
const MAX_TOTAL_BYTES: u64 = 256 * 1024 * 1024;

/// `file` lies two levels below the spill folder: `<spills>/<conversation>/<name>`.
pub fn clip(text: String, max_chars: usize, file: &Path) -> Clipped {
    if text.chars().nth(max_chars).is_none() {
        return Clipped::Whole(text);
    }
    let saved = store(file, text.as_bytes());
    let half = max_chars / 2;
    let end_starts = text.char_indices().rev().nth(half - 1).map_or(0, |(index, _)| index);
    Clipped::Spilled {
        start: text.chars().take(half).collect(),
        end: text[end_starts..].to_owned(),
        bytes: text.len() as u64,
        file: saved
            .map(|()| files::host_path(file))
            .map_err(|error| format!("{}: {}", file.display(), files::cause(&error))),
    }
}

/// Named by its content too, so that a later file of the same name doesn't replace it.
pub fn save(folder: &Path, name: &str, bytes: &[u8]) -> Result<HostPath, Fault> {
    let file = folder.join(format!("{}-{}", &blake3::hash(bytes).to_hex()[..6], HostPath::from(name).file_name()));
    store(&file, bytes)
        .map_err(|error| Fault::failed(format!("can't save {}: {}", file.display(), files::cause(&error))))?;
    Ok(files::host_path(&file))
}

fn store(file: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = file.parent().unwrap_or(file);
    if let Some(spills) = folder.parent() {
        // The run folder may have been cleaned since the call began.
        sys::make_private(spills)?;
        trim(spills);
    }
    fs::create_dir_all(folder).and_then(|()| fs::write(file, bytes)).inspect_err(|_| drop(fs::remove_file(file)))
}

pub fn trim(spills: &Path) {
    let described =
        |path: PathBuf| Some((path.metadata().ok()?.modified().ok()?.elapsed().unwrap_or_default(), size(&path), path));
    let mut newest_first: Vec<_> =
        children(spills).flat_map(|folder| children(&folder)).filter_map(described).collect();
    newest_first.sort_unstable();
    let mut total = 0;
    for (age, bytes, path) in newest_first {
        total += bytes;
        if total > MAX_TOTAL_BYTES || age > KEEP_RESULTS {
            let _ = fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path));
            let _ = path.parent().map(fs::remove_dir);
        }
    }
}
