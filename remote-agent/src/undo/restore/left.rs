//! Names what a restore leaves as it is on purpose.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use mework_shared::wire::FileChange;

use crate::{
    sys,
    undo::{Git, git, path_set::PathSet},
};

const MAX_NAMED: usize = 5;

/// Caches go without saying.
pub fn of_generated(paths: &PathSet) -> Option<String> {
    let is_cache = |path: &Path| path.file_name().is_some_and(|name| name.to_string_lossy().contains("cache"));
    let left: Vec<&Path> = paths.iter().filter(|path| !is_cache(path)).collect();
    Some(format!("what tools generate is not undone, so the changes to these stay: {}", name_some(&left)?))
}

pub fn of_index(git: &Git, repository: &Path, restored: &[FileChange]) -> Option<String> {
    let restored: HashSet<&Path> = restored.iter().map(|file| Path::new(file.path.as_str())).collect();
    if !restored.iter().any(|path| path.starts_with(repository)) {
        return None;
    }
    let arguments = ["diff", "--cached", "--name-only", "--no-renames", "--ignore-submodules", "-z"];
    let listed = git.output(repository, &arguments, &[]).ok()?;
    let staged: Vec<PathBuf> = git::items(&listed).map(|name| repository.join(sys::path_from_bytes(name))).collect();
    let both: Vec<&Path> = staged.iter().map(PathBuf::as_path).filter(|path| restored.contains(path)).collect();
    Some(format!("Git's index is left as it is, with staged changes to {}", name_some(&both)?))
}

/// `None` if there are none.
fn name_some(paths: &[&Path]) -> Option<String> {
    let named: Vec<String> = paths.iter().take(MAX_NAMED).map(|path| path.display().to_string()).collect();
    match paths.len() {
        0 => None,
        1..=MAX_NAMED => Some(named.join(", ")),
        count => Some(format!("{} and {} more", named.join(", "), count - MAX_NAMED)),
    }
}
