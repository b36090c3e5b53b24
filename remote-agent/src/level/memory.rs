//! A level's `memory` folder: documents, and an index with a line for each.

use std::{
    collections::BTreeSet,
    fs, io,
    path::{Path, PathBuf},
};

use mework_shared::wire::{Fault, MAX_DOCUMENT_BYTES, MAX_INDEX_BYTES, MEMORY_INDEX, MemoryWrite, Outcome};
use tokio_util::sync::CancellationToken;

use super::text::{self, Links};
use crate::{
    files, locks, offload, paths, save, sys,
    undo::{Keeper, KnownWrite},
};

pub fn read(level: &Path, name: &str) -> Result<String, Fault> {
    let path = document(level, name)?;
    load(&path, MAX_DOCUMENT_BYTES)?.ok_or_else(|| fault(&path, "there is no such document"))
}

pub fn write(
    keeper: &Keeper,
    MemoryWrite { level, name, old_text, new_text, index_line }: MemoryWrite,
    abandoned: &CancellationToken,
) -> Result<Outcome, Fault> {
    let level = paths::absolute(&level, &paths::home());
    let (path, index_path) = (document(&level, &name)?, document(&level, MEMORY_INDEX)?);
    // `edit` may reach either file, and holds it by its real path.
    let both = BTreeSet::from([&path, &index_path].map(|path| paths::real_path(path).unwrap_or_else(|_| path.clone())));
    let _known = KnownWrite::at_all(keeper, both.iter().map(PathBuf::as_path).collect());
    let _alone: Vec<_> = both.iter().map(|path| locks::hold(path)).collect();
    let before = load(&path, MAX_DOCUMENT_BYTES)?;
    let content = match (&before, old_text) {
        (None, None) => new_text,
        (Some(_), None) => return Err(fault(&path, "it exists; edit it, or choose another name")),
        (None, Some(_)) => return Err(fault(&path, "there is no such document")),
        (Some(text), Some(old_text)) => {
            files::replace(text, &old_text, &new_text, false).map_err(|why| fault(&path, &why))?.0
        }
    };
    let index = with_line(&load(&index_path, MAX_INDEX_BYTES)?.unwrap_or_default(), &name, &index_line);
    if content.len() > MAX_DOCUMENT_BYTES || content.contains('\0') {
        return Err(fault(&path, "it would be over 256 KiB, or hold a NUL"));
    }
    if index.len() > MAX_INDEX_BYTES {
        return Err(fault(&index_path, "the index would be over 64 KiB"));
    }
    offload::refuse_if_abandoned(abandoned).map_err(Fault::failed)?;
    save(&path, &content).map_err(|error| fault(&path, &files::cause(&error)))?;
    save(&index_path, &index).map_err(|error| {
        let _ = before.map_or_else(|| fs::remove_file(&path), |before| save(&path, &before));
        fault(&index_path, &files::cause(&error))
    })?;
    Ok(Outcome::Text(format!("Saved {}.", path.display())))
}

/// The home may be a link of the user's making. A workspace's `.mework` may have come with a clone.
fn document(level: &Path, name: &str) -> Result<PathBuf, Fault> {
    let folder = level.join("memory");
    let is_home = !level.ends_with(".mework") || level.parent() == Some(&paths::home());
    if folder.is_symlink() || (level.is_symlink() && !is_home) {
        return Err(fault(&folder, "it is behind a link"));
    }
    Ok(folder.join(format!("{name}.md")))
}

fn load(path: &Path, most_bytes: usize) -> Result<Option<String>, Fault> {
    text::read(path, most_bytes, Links::Refuse).map(|file| file.text).transpose().map_err(|why| fault(path, &why))
}

/// Every other line stays as it is.
fn with_line(index: &str, name: &str, line: &str) -> String {
    let (link, mut lines) = (format!("]({name}.md)"), index.lines().collect::<Vec<_>>());
    let is_its = |known: &&mut &str| {
        known.trim_start().starts_with("- [") && known.find("](") == known.find(&link) && known.contains(&link)
    };
    match lines.iter_mut().find(is_its) {
        Some(known) => *known = line,
        None => lines.push(line),
    }
    let ending = if index.contains("\r\n") { "\r\n" } else { "\n" };
    lines.join(ending) + ending
}

fn save(path: &Path, text: &str) -> io::Result<()> {
    if path.exists() {
        sys::check_writable(path)?;
    }
    save::save(path, text.as_bytes()).map(drop)
}

fn fault(path: &Path, why: &str) -> Fault {
    Fault::failed(format!("{}: {why}", path.display()))
}
