//! Where a Git repository's HEAD is, and what it has stashed. This is read before every command, so it starts no process.

use std::{
    fs,
    path::{Path, PathBuf},
};

const SHORT_ID: usize = 10;

/// In words, such as `main at 3f2a9c1d07`. `None` if `repository` is not the top of one.
pub fn of(repository: &Path) -> Option<String> {
    let own = git_folder(repository)?;
    let head = read(&own.join("HEAD"))?;
    let Some(reference) = head.strip_prefix("ref: ") else { return Some(short(&head).into()) };
    // A reftable is binary. Its list of tables changes whenever any reference does.
    if let Some(tables) = read(&own.join("reftable/tables.list")) {
        let shared = read(&common_folder(&own).join("reftable/tables.list")).unwrap_or_default();
        return Some(format!("reftable {}", short(&blake3::hash((tables + &shared).as_bytes()).to_hex())));
    }
    let branch = reference.strip_prefix("refs/heads/").unwrap_or(reference);
    Some(match commit_of(&common_folder(&own), reference) {
        Some(commit) => format!("{branch} at {}", short(&commit)),
        None => format!("{branch} with no commit"),
    })
}

/// The commits in its stash, the oldest first.
pub fn stashes(repository: &Path) -> Vec<String> {
    let log = git_folder(repository).and_then(|own| read(&common_folder(&own).join("logs/refs/stash")));
    log.unwrap_or_default().lines().filter_map(|line| line.split(' ').nth(1)).map(|id| short(id).into()).collect()
}

/// In a linked worktree or a submodule, `.git` is a file that names the folder.
pub fn git_folder(repository: &Path) -> Option<PathBuf> {
    let dot_git = repository.join(".git");
    if dot_git.is_dir() {
        return Some(dot_git);
    }
    Some(repository.join(read(&dot_git)?.strip_prefix("gitdir: ")?))
}

/// What a repository's worktrees share.
pub fn common_folder(git_folder: &Path) -> PathBuf {
    match read(&git_folder.join("commondir")) {
        Some(common) => git_folder.join(common),
        None => git_folder.into(),
    }
}

fn commit_of(common: &Path, reference: &str) -> Option<String> {
    if let Some(commit) = read(&common.join(reference)) {
        return Some(commit);
    }
    let packed = read(&common.join("packed-refs"))?;
    let mut lines = packed.lines().filter_map(|line| line.split_once(' '));
    lines.find(|(_, name)| *name == reference).map(|(commit, _)| commit.into())
}

fn read(path: &Path) -> Option<String> {
    // Opening a pipe would wait for ever.
    if !path.is_file() {
        return None;
    }
    Some(String::from_utf8_lossy(&fs::read(path).ok()?).trim().into())
}

fn short(id: &str) -> &str {
    id.get(..SHORT_ID).unwrap_or(id)
}
