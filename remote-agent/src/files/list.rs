use std::{
    fs,
    path::{Path, PathBuf},
};

use mework_shared::wire::{Fault, Listing};

use super::{
    Bounds, cause,
    walk::{self, Ignored},
};
use crate::paths;

const MAX_CHARS: usize = 40_000;

/// Breadth-first, so that a cut listing loses its deepest level and not its last folders.
pub fn list(bounds: &Bounds, top: &Path, depth: u32) -> Result<Listing, Fault> {
    let mut listing = Listing { lines: Vec::new(), complete_depth: 0, cut: false };
    if !top.is_dir() {
        return Ok(Listing { lines: vec![bounds.shown(top)], complete_depth: depth, ..listing });
    }
    let mut rules = walk::walker(bounds, top, Ignored::Skip).build_matchers().remove(0);
    let in_git = walk::in_git(top);
    let mut chars = 0;
    let mut level = vec![top.to_path_buf()];
    while listing.complete_depth < depth && !level.is_empty() {
        let mut next_level: Vec<PathBuf> = Vec::new();
        for folder in level {
            let mut entries: Vec<_> = match fs::read_dir(&folder) {
                Ok(entries) => entries.flatten().collect(),
                Err(error) if folder == top => return Err(bounds.fault(top, error)),
                Err(error) => {
                    listing.lines.push(format!("{}/ (not readable: {})", bounds.shown(&folder), cause(&error)));
                    continue;
                }
            };
            entries.sort_by_cached_key(|entry| entry.file_name());
            for entry in entries {
                let (name, path) = (entry.file_name(), entry.path());
                if paths::is_version_control(&name) || bounds.is_forbidden(&path) {
                    continue;
                }
                let mut line = bounds.shown(&path);
                match entry.file_type() {
                    _ if bounds.screen().passes_over(&path) => line += " (withheld)",
                    Ok(kind) if kind.is_symlink() => {
                        line += &format!(" -> {}", fs::read_link(&path).unwrap_or_default().display());
                    }
                    Ok(kind) if kind.is_dir() => {
                        let by_rule = rules.matched(path.strip_prefix(top).unwrap_or(&path), true).is_ignore();
                        if by_rule || (!in_git && paths::is_generated(&name)) {
                            line += "/ (ignored)";
                        } else {
                            line += "/";
                            next_level.push(path);
                        }
                    }
                    _ => {}
                }
                chars += line.chars().count() + 1;
                // Leaves room for the note that says so.
                if chars > MAX_CHARS - 200 {
                    return Ok(Listing { cut: true, ..listing });
                }
                listing.lines.push(line);
            }
        }
        listing.complete_depth += 1;
        level = next_level;
    }
    Ok(listing)
}
