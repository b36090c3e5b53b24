//! Shows what turns changed.

use std::{io, path::Path};

use mework_shared::{
    HostPath,
    wire::{ChangeSet, CheckpointId, FileChange, Progress},
};

use super::{
    record::{Record, Records},
    span::{self, Span, Spans},
    state::{Kept, RecordId, State},
};
use crate::files;

/// All the diffs of one answer together.
pub const MAX_DIFF_BYTES: usize = 8 * 1024 * 1024;

/// One side of a diff.
pub struct Side {
    /// As Git writes it. `None` if no file is there.
    pub mode: Option<u32>,
    /// `None` if they are not known.
    pub bytes: Option<Vec<u8>>,
}

const FILE: u32 = 0o100000;
const LINK: u32 = 0o120000;

impl Side {
    pub const ABSENT: Self = Self { mode: None, bytes: Some(Vec::new()) };

    /// `bytes` are a file's.
    pub fn new(state: &State, bytes: Option<Vec<u8>>) -> Self {
        match state {
            State::Absent | State::Folder(..) => Self::ABSENT,
            State::Link(target) => Self { mode: Some(LINK), bytes: Some(target.as_os_str().as_encoded_bytes().into()) },
            State::File(node) => Self { mode: Some(FILE | node.mode), bytes },
            State::Unknown | State::Special(_) => Self { mode: Some(FILE | 0o644), bytes: None },
        }
    }

    fn text(&self) -> Option<&str> {
        str::from_utf8(self.bytes.as_ref()?).ok().filter(|text| !text.contains('\0'))
    }
}

fn all_spans(records: &[Record]) -> Spans {
    span::merge(&span::steps_of(records, |_| true))
}

fn file_change(path: &Path, span: &Span) -> FileChange {
    FileChange { is_undone: span.is_undone(), ..FileChange::new(files::host_path(path), span.status()) }
}

/// Without the diffs.
pub fn summary(record: &Record) -> ChangeSet {
    let spans = all_spans(std::slice::from_ref(record));
    let files = span::listed(&spans).map(|(path, span)| file_change(path, span)).collect();
    ChangeSet { files, gaps: record.gaps().into(), failures: Vec::new() }
}

pub fn progress(record: &Record) -> Progress {
    let mut progress = Progress::default();
    for (_, span) in span::listed(&all_spans(std::slice::from_ref(record))) {
        progress.files += 1;
        progress.undone += usize::from(span.is_undone());
        progress.lost += usize::from(span.is_lost());
    }
    progress
}

/// An empty list means all.
pub fn is_among(path: &Path, wanted: &[HostPath]) -> bool {
    // A name that is not UTF-8 can be asked for only as it is shown.
    let shown = path.to_string_lossy();
    wanted.is_empty() || wanted.iter().any(|wanted| Path::new(&*shown).starts_with(wanted.as_str()))
}

pub fn diff(records: &Records, turns: &[CheckpointId], paths: &[HostPath]) -> io::Result<ChangeSet> {
    let turns = turns.iter().map(|id| records.require(RecordId::Turn(*id))).collect::<io::Result<Vec<_>>>()?;
    let roots: Vec<_> = turns.iter().flat_map(Record::roots).collect();
    let spans = all_spans(&turns);
    let mut changes =
        ChangeSet { gaps: turns.iter().flat_map(Record::gaps).cloned().collect(), ..ChangeSet::default() };
    let mut room = MAX_DIFF_BYTES;
    for (path, span) in span::listed(&spans).filter(|(path, _)| is_among(path, paths)) {
        let name = roots.iter().find_map(|root| path.strip_prefix(root).ok()).unwrap_or(path).to_string_lossy();
        let diff = (room > 0).then(|| describe_span(records, &name, span));
        room = room.saturating_sub(diff.as_ref().map_or(0, String::len));
        changes.files.push(FileChange { diff, ..file_change(path, span) });
    }
    Ok(changes)
}

fn describe_span(records: &Records, name: &str, span: &Span) -> String {
    let side = |state: &State| match state.kept() {
        Some(Kept::Packed(holder, packed)) => Side::new(state, records.read(holder, &packed).ok()),
        _ => Side::new(state, None),
    };
    let mut before = side(&span.before);
    let mut after = side(&span.after);
    if span.before.has_same_content(&span.after) {
        before.bytes = Some(Vec::new());
        after.bytes = Some(Vec::new());
    }
    let of_folder = match (&span.before, &span.after) {
        (State::Folder(old, _), State::Folder(new, _)) if span.before.has_same_content(&span.after) => {
            format!("Folder {name} changed from mode {:o} to {:o}\n", old.mode, new.mode)
        }
        (State::Folder(..), State::Folder(..)) => format!("Folder {name} was replaced\n"),
        (State::Folder(..), _) => format!("Folder {name} was removed\n"),
        (_, State::Folder(..)) => format!("Folder {name} was added\n"),
        _ => String::new(),
    };
    if before.mode.is_none() && after.mode.is_none() { of_folder } else { of_folder + &describe(name, &before, &after) }
}

pub fn describe(name: &str, before: &Side, after: &Side) -> String {
    let label = |prefix: &str, side: &Side| side.mode.map_or("/dev/null".into(), |_| format!("{prefix}/{name}"));
    let old = label("a", before);
    let new = label("b", after);
    // Of a whole file's mode, a patch can say only this much.
    let unusual = |mode: u32| match mode {
        LINK => Some(LINK),
        _ => (mode & 0o100 != 0).then_some(FILE | 0o755),
    };
    let modes = match (before.mode, after.mode) {
        (Some(old), Some(new)) if old != new => Some(format!("old mode {old:o}\nnew mode {new:o}\n")),
        (None, Some(new)) => unusual(new).map(|mode| format!("new file mode {mode:o}\n")),
        (Some(old), None) => unusual(old).map(|mode| format!("deleted file mode {mode:o}\n")),
        _ => None,
    };
    let header = modes.map(|modes| format!("diff --git a/{name} b/{name}\n{modes}")).unwrap_or_default();
    match before.text().zip(after.text()) {
        Some((before, after)) if before == after && !header.is_empty() => header,
        Some((before, after)) => header + &files::unified_diff([&old, &new], [before, after]),
        None => format!("{header}Binary files {old} and {new} differ\n"),
    }
}
