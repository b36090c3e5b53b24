use std::path::Path;

use globset::Glob;
use mework_shared::wire::{Fault, Found};
use tokio_util::sync::CancellationToken;

use super::{
    Bounds,
    walk::{self, Ignored},
};

const MAX_RESULTS: usize = 100;
const MAX_VISITED: usize = 200_000;

/// Walks twice: what the ignore rules keep, and then, if there is room for more results, everything.
pub fn find(bounds: &Bounds, top: &Path, pattern: &str, abandoned: &CancellationToken) -> Result<Found, Fault> {
    let glob = Glob::new(pattern.trim_start_matches("./")).map_err(Fault::failed)?.compile_matcher();
    let mut found = Found { paths: Vec::new(), ignored_paths: Vec::new(), more: false, gave_up: false };
    let mut visited = 0;
    for ignored in [Ignored::Skip, Ignored::Enter] {
        let walk = walk::walker(bounds, top, ignored).sort_by_file_name(Ord::cmp).build();
        for entry in walk.flatten().filter(|entry| entry.depth() > 0 && !entry.path_is_symlink()) {
            visited += 1;
            if visited > MAX_VISITED || abandoned.is_cancelled() {
                return Ok(Found { gave_up: true, ..found });
            }
            let path = entry.path();
            if !glob.is_match(entry.file_name()) && !glob.is_match(path.strip_prefix(top).unwrap_or(path)) {
                continue;
            }
            let shown = bounds.shown(path) + if entry.file_type().is_some_and(|kind| kind.is_dir()) { "/" } else { "" };
            if found.paths.contains(&shown) {
                continue;
            }
            if found.paths.len() + found.ignored_paths.len() == MAX_RESULTS {
                return Ok(Found { more: true, ..found });
            }
            if ignored == Ignored::Skip { &mut found.paths } else { &mut found.ignored_paths }.push(shown);
        }
    }
    Ok(found)
}
