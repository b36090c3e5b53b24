//! Reads `git status`.

use std::collections::BTreeMap;

use anyhow::Result;
use mework_protocol::git::{GitFile, GitStatus};
use mework_shared::HostPath;

use super::repository::{Repository, items};

/// `None` outside a repository.
pub async fn status(repository: &Repository) -> Result<Option<GitStatus>> {
    // Looking into a submodule would run that one's filters.
    let arguments = [
        "status",
        "--porcelain=v2",
        "--branch",
        "-z",
        "--no-renames",
        "--untracked-files=all",
        "--ignore-submodules=dirty",
    ];
    let (prefix, output) = tokio::join!(repository.prefix(), repository.read(&arguments));
    let Some(prefix) = prefix? else { return Ok(None) };
    Ok(Some(parse(&output?, repository.folder(), &prefix)))
}

fn parse(output: &str, folder: &HostPath, prefix: &str) -> GitStatus {
    let mut status = GitStatus::default();
    let mut files = BTreeMap::new();
    let mut to_commit = String::new();
    for item in items(output) {
        if let Some((name, value)) = item.strip_prefix("# branch.").and_then(|header| header.split_once(' ')) {
            take_header(&mut status, name, value);
            continue;
        }
        // The path comes last, and may hold spaces.
        let fields: Vec<&str> = match item.split(' ').next() {
            Some("1") => item.splitn(9, ' ').collect(),
            Some("u") => item.splitn(11, ' ').collect(),
            Some("?") => item.splitn(2, ' ').collect(),
            _ => continue,
        };
        let [kind, .., path] = fields[..] else { continue };
        let is_staged = kind == "1" && !fields[1].starts_with('.');
        let is_unstaged = kind != "1" || !fields[1].ends_with('.');
        if let Some(staged_blob) = fields.get(7).filter(|_| is_staged) {
            to_commit += &format!("{staged_blob} {path}\0");
        }
        match path.strip_prefix(prefix) {
            Some(below) => {
                // A file that was taken out of the index and is still on disk comes twice.
                let file = GitFile {
                    path: folder.join(below.trim_end_matches('/')),
                    is_staged,
                    is_unstaged,
                    has_conflict: kind == "u",
                };
                files.entry(below).or_insert(file).is_unstaged |= is_unstaged;
            }
            None if is_staged => status.staged_elsewhere.push(path.into()),
            None => {}
        }
    }
    status.files = files.into_values().collect();
    status.digest = blake3::hash(format!("{:?} {to_commit}", status.branch).as_bytes()).to_hex()[..16].into();
    status
}

fn take_header(status: &mut GitStatus, name: &str, value: &str) {
    let unless = |absent: &str| (value != absent).then(|| value.to_owned());
    match name {
        "oid" => status.commit = unless("(initial)"),
        "head" => status.branch = unless("(detached)"),
        "upstream" => status.upstream = Some(value.into()),
        "ab" => {
            let mut counts = value.split(' ').map(|count| count.trim_start_matches(['+', '-']).parse().unwrap_or(0));
            status.ahead = counts.next().unwrap_or(0);
            status.behind = counts.next().unwrap_or(0);
        }
        _ => {}
    }
}
