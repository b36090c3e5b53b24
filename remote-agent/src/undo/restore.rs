//! Shows sealed turns, and takes them back.

use std::{
    collections::BTreeMap,
    fs, io,
    path::{Path, PathBuf},
};

use mework_shared::{
    HostPath,
    wire::{ChangeSet, CheckpointId, FileChange, Selection},
};

use super::{
    record::{Changed, Kept, Record},
    version::{Kind, Version},
};
use crate::{files, locks};

/// All the diffs of one answer together.
pub const MAX_DIFF_BYTES: usize = 8 * 1024 * 1024;

/// Several turns as one.
#[derive(Default)]
struct Merged {
    files: BTreeMap<PathBuf, Span>,
    roots: Vec<PathBuf>,
    gaps: Vec<String>,
}

struct Span {
    changed: Changed,
    /// Which turns hold `before` and `after`.
    first: CheckpointId,
    last: CheckpointId,
}

fn merge(turns: &Path, selection: &Selection) -> io::Result<Merged> {
    let mut merged = Merged::default();
    for &id in &selection.checkpoints {
        let gone = || io::Error::other("that turn's copies are gone: they are kept for 30 days, and up to 2 GiB");
        let index = Record::open(turns, id)?.ok_or_else(gone)?.index;
        let is_wanted = |path: &Path| {
            selection.paths.is_empty() || selection.paths.iter().any(|wanted| path.starts_with(wanted.as_str()))
        };
        for (path, changed) in index.changed.into_iter().filter(|(path, _)| is_wanted(path)) {
            let span = merged.files.entry(path).or_insert(Span { changed, first: id, last: id });
            if span.last != id {
                // Someone else may have changed it between the turns.
                span.changed.is_doubtful |= changed.is_doubtful || !span.changed.after.is_same(&changed.before);
                (span.changed.after, span.last) = (changed.after, id);
            }
        }
        merged.roots.extend(index.roots);
        merged.gaps.extend(index.gaps);
    }
    merged.files.retain(|_, span| !span.changed.before.is_same(&span.changed.after));
    Ok(merged)
}

pub fn diff(turns: &Path, selection: &Selection) -> io::Result<ChangeSet> {
    let Merged { files, roots, gaps } = merge(turns, selection)?;
    let (mut room, mut shown) = (MAX_DIFF_BYTES, Vec::new());
    for (path, Span { changed, first, last }) in &files {
        let name = roots.iter().find_map(|root| path.strip_prefix(root).ok()).unwrap_or(path).to_string_lossy();
        let diff = match room {
            0 => None,
            _ => Some(describe(&name, &changed.before.read(turns, *first)?, &changed.after.read(turns, *last)?)),
        };
        room = room.saturating_sub(diff.as_ref().map_or(0, String::len));
        shown.push(FileChange { diff, ..changed.described(path) });
    }
    Ok(ChangeSet { files: shown, gaps, failures: Vec::new() })
}

pub fn describe(name: &str, before: &Version, after: &Version) -> String {
    let label = |side: &str, version: &Version| match version.kind {
        Kind::Absent => "/dev/null".into(),
        _ => format!("{side}/{name}"),
    };
    let (old, new) = (label("a", before), label("b", after));
    fn text(version: &Version) -> Option<&str> {
        str::from_utf8(&version.bytes).ok().filter(|text| version.kind != Kind::Unkept && !text.contains('\0'))
    }
    let mode = |version: &Version| match version.kind {
        Kind::Link => Some("120000"),
        Kind::File { is_executable, .. } => Some(if is_executable { "100755" } else { "100644" }),
        Kind::Absent | Kind::Unkept => None,
    };
    let modes = match (mode(before), mode(after)) {
        (Some(old), Some(new)) if old != new => format!("old mode {old}\nnew mode {new}\n"),
        (None, Some(new)) if new != "100644" => format!("new file mode {new}\n"),
        (Some(old), None) if old != "100644" => format!("deleted file mode {old}\n"),
        _ => String::new(),
    };
    let header = if modes.is_empty() { modes } else { format!("diff --git a/{name} b/{name}\n{modes}") };
    match text(before).zip(text(after)) {
        Some((before, after)) if before == after && !header.is_empty() => header,
        Some((before, after)) => header + &files::unified_diff([&old, &new], [before, after]),
        None => format!("{header}Binary files {old} and {new} differ\n"),
    }
}

pub fn preview(turns: &Path, selection: &Selection) -> io::Result<ChangeSet> {
    let Merged { files, gaps, .. } = merge(turns, selection)?;
    let files = files.iter().filter_map(|(path, span)| pending(path, &span.changed)).collect();
    Ok(ChangeSet { files, gaps, failures: Vec::new() })
}

/// `None` if the file is as it was before already.
fn pending(path: &Path, changed: &Changed) -> Option<FileChange> {
    let now = Version::on_disk(path).ok().map(|now| Kept::of(&now));
    let is = |version: &Kept| now.is_some_and(|now| now.is_same(version));
    let changed_since = changed.is_doubtful || !is(&changed.after);
    (!is(&changed.before)).then(|| FileChange { changed_since, ..changed.described(path) })
}

pub fn restore(turns: &Path, selection: &Selection, overwrite: &[HostPath]) -> io::Result<ChangeSet> {
    let Merged { files, roots, mut gaps } = merge(turns, selection)?;
    // What the turn made goes first, since it may stand where a folder or a file is to come back.
    let (made, others): (Vec<_>, Vec<_>) = files.iter().partition(|(_, span)| span.changed.before.kind == Kind::Absent);
    let (mut restored, mut failures) = (Vec::new(), Vec::new());
    for (path, span) in made.into_iter().chain(others) {
        let _alone = locks::hold(path);
        let Some(file) = pending(path, &span.changed) else { continue };
        if file.changed_since && !overwrite.contains(&file.path) {
            gaps.push(format!("{} was changed since, and is left as it is", file.path));
            continue;
        }
        match span.changed.before.read(turns, span.first).and_then(|before| before.put_at(path)) {
            Ok(()) => restored.push(file),
            Err(error) => failures.push(format!("{} can't be put back: {}", file.path, files::cause(&error))),
        }
        let is_below_a_root = |folder: &&Path| roots.iter().any(|root| folder.starts_with(root) && folder != root);
        let _ = path.ancestors().skip(1).take_while(is_below_a_root).try_for_each(fs::remove_dir);
    }
    Ok(ChangeSet { files: restored, gaps, failures })
}
