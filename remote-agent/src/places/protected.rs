//! The parts of a workspace from which code can run outside the sandbox.

use std::{
    ffi::OsStr,
    fs,
    path::{Path, PathBuf},
};

use crate::disk::children;

const NAMES: [&str; 3] = [".git", ".mework", ".claude"];
/// Repositories are looked for among this many of a workspace's own entries.
const MAX_CHILDREN: usize = 1_000;
const MAX_POINTER_BYTES: u64 = 256 * 1024;

pub fn is_protected_name(name: &OsStr) -> bool {
    NAMES.iter().any(|protected| name.eq_ignore_ascii_case(protected))
}

/// Those at the root count even if they don't exist. A command may make a repository further down, as tests do.
pub fn paths(workspace: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> = NAMES.iter().map(|name| workspace.join(name)).collect();
    let submodules = values_in(&workspace.join(".gitmodules"), "path", '=');
    let nested = children(workspace).take(MAX_CHILDREN).chain(submodules.iter().map(|path| workspace.join(path)));
    paths.extend(nested.map(|folder| folder.join(".git")).filter(|git| git.exists()));
    // A worktree's or a submodule's `.git` is a file that names the real one.
    for git in paths.clone().iter().filter(|path| path.ends_with(".git")) {
        paths.extend(values_in(git, "gitdir", ':').iter().map(|folder| git.with_file_name(folder)));
    }
    paths
}

fn values_in(file: &Path, key: &str, separator: char) -> Vec<String> {
    if !file.metadata().is_ok_and(|found| found.is_file() && found.len() <= MAX_POINTER_BYTES) {
        return Vec::new();
    }
    let text = fs::read_to_string(file).unwrap_or_default();
    let pairs = text.lines().filter_map(|line| line.split_once(separator));
    pairs.filter(|(name, _)| name.trim() == key).map(|(_, value)| value.trim().to_owned()).collect()
}
