//! How a folder differs from a commit of its repository, whoever changed it.

use std::{
    io::{self, Read},
    path::Path,
};

use mework_shared::wire::{ChangeSet, Fault, FileChange, FileStatus};

use super::{
    Git, Keeper,
    diff::{MAX_DIFF_BYTES, Side, describe},
    git,
    state::{MAX_COPIED_BYTES, State},
};
use crate::{files, sys};

const MAX_FILES: usize = 2_000;

impl Keeper {
    pub fn uncommitted(&self, folder: &Path, commit: &str) -> Result<ChangeSet, Fault> {
        let git = self.git.as_ref().ok_or_else(|| io::Error::other("git is not installed"));
        let changes = git.and_then(|git| compare(git, folder, commit));
        changes.map_err(files::failed_at(folder))
    }
}

fn compare(git: &Git, folder: &Path, commit: &str) -> io::Result<ChangeSet> {
    let has_commit = !git.output(folder, &["rev-parse", "--quiet", "--verify", commit], &[])?.is_empty();
    let tracked = git.differing(folder, has_commit.then_some(commit))?;
    let untracked = git.output(folder, &["ls-files", "--others", "--exclude-standard", "-z"], &[])?;
    let mut names: Vec<&[u8]> = git::items(&tracked).chain(git::items(&untracked)).collect();
    names.sort_unstable();
    names.dedup();

    let (mut changes, all) = (ChangeSet::default(), names.len());
    // `cat-file` takes one name a line.
    names.retain(|name| !name.contains(&b'\n'));
    names.truncate(MAX_FILES);
    changes.gaps.extend((all > names.len()).then(|| format!("{} more files are not shown", all - names.len())));
    let objects: Vec<u8> = names.iter().flat_map(|name| [commit.as_bytes(), b":./", *name, b"\n"].concat()).collect();
    git.stream(folder, &["cat-file", "--batch=%(objectsize) %(objecttype)"], &objects, |output| {
        let mut room = MAX_DIFF_BYTES;
        for name in names.iter().map(|name| sys::path_from_bytes(name)) {
            let path = folder.join(&name);
            let (state, bytes) = State::read(&path);
            let after = Side::new(&state, bytes);
            let before = next_blob(output, &after)?;
            let status = match (before.mode, after.mode) {
                (None, None) => continue,
                (None, _) => FileStatus::Created,
                (_, None) => FileStatus::Deleted,
                _ => FileStatus::Changed,
            };
            let diff = (room > 0).then(|| describe(&name.to_string_lossy(), &before, &after));
            room = room.saturating_sub(diff.as_ref().map_or(0, String::len));
            changes.files.push(FileChange { diff, ..FileChange::new(files::host_path(&path), status) });
        }
        Ok(())
    })?;
    Ok(changes)
}

/// A blob has no mode, so it is taken to be of the kind that the file now is.
fn next_blob(output: &mut dyn io::BufRead, now: &Side) -> io::Result<Side> {
    let (mut line, mut bytes) = (Vec::new(), Vec::new());
    output.read_until(b'\n', &mut line)?;
    let line = String::from_utf8_lossy(&line);
    let (size, kind) = line.trim().split_once(' ').unwrap_or_default();
    let Ok(size) = size.parse::<u64>() else { return Ok(Side::ABSENT) };
    let kept = (&mut *output).take(size.min(MAX_COPIED_BYTES)).read_to_end(&mut bytes)?;
    io::copy(&mut output.take(size - kept as u64 + 1), &mut io::sink())?;
    if kind != "blob" {
        return Ok(Side::ABSENT);
    }
    Ok(Side { mode: now.mode.or(Some(0o100644)), bytes: (size <= MAX_COPIED_BYTES).then_some(bytes) })
}
