//! Keeps the file that `write` or `edit` is about to change.

use std::{io, path::Path};

use mework_shared::wire::{Checkpoint, Reason};

use super::{
    Keeper,
    record::{Change, Record, Step, gap_at},
    state::{MAX_COPIED_BYTES, State},
};
use crate::files;

/// A change that can't be kept for lack of room is still made: a full disk must not stop the work that would free it.
pub fn keep_around<T>(
    keeper: &Keeper,
    checkpoint: &Checkpoint,
    path: &Path,
    write: impl FnOnce() -> io::Result<T>,
) -> io::Result<T> {
    let (before, old_bytes) = State::read(path);
    if matches!(before, State::File(_)) && old_bytes.is_none() {
        return Err(io::Error::other(format!(
            "the file is over the {} MiB that undo keeps, so it is not replaced. Write to another name",
            MAX_COPIED_BYTES >> 20
        )));
    }
    let Some(mut record) = keeper.begin_change(checkpoint) else { return write() };
    let mut problem = None;
    let mut step = new_folders(path);
    step.push(Change::new(path, before, State::Unknown));
    if let Err(error) = keep_old(&mut record, path, &mut step, old_bytes) {
        problem = Some(error);
    }

    let result = write();

    for change in &mut step {
        let (after, bytes) = State::read(&change.path);
        change.after = after;
        change.doubt = None;
        // Only the diff needs this copy.
        change.after.set_kept(bytes.and_then(|bytes| record.keep(&bytes).ok()));
    }
    // If the write was refused, what differs in the file is someone else's doing.
    step.retain(|change| !change.before.is_same(&change.after) && (result.is_ok() || *change.path != *path));
    let has_changed = !step.is_empty();
    record.correct_last_step(step);
    let saved = record.save();
    drop(record);
    if let Some(error) = problem.or(saved.err()).filter(|_| has_changed) {
        keeper.note_gap(checkpoint.id, gap_at(path, &error));
    }
    result
}

fn new_folders(path: &Path) -> Step {
    let missing = path.ancestors().skip(1).take_while(|folder| folder.symlink_metadata().is_err());
    missing.map(|folder| Change::new(folder, State::Absent, State::Unknown)).collect()
}

/// Stores the step as a crash would leave it, with the outcome unknown.
fn keep_old(record: &mut Record, path: &Path, step: &mut Step, old_bytes: Option<Vec<u8>>) -> io::Result<()> {
    if let Some(repository) = path.parent().and_then(files::git_top) {
        record.note_head(repository);
    }
    let kept = old_bytes.map(|bytes| record.keep(&bytes)).transpose();
    for change in step.iter_mut() {
        change.doubt = Some(Reason::Unattended);
        change.before.set_kept(kept.as_ref().ok().copied().flatten());
    }
    record.add_step(step.clone());
    match kept? {
        Some(_) => record.save_durably(),
        None => record.save(),
    }
}
