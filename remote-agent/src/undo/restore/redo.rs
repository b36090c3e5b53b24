//! After a redo, the turns' changes stand again, and can be undone again.

use std::{collections::BTreeMap, io, path::Path};

use mework_shared::{
    HostPath,
    wire::{CheckpointId, Progress, RestoreId},
};

use crate::undo::{
    diff,
    path_set::PathSet,
    record::{Change, Fate, Record, Records},
    state::{Kept, RecordId},
};

pub struct Redone<'a> {
    pub undo: RestoreId,
    /// The redo's record.
    pub own: &'a Record,
    pub wanted: &'a [HostPath],
    /// Where it replaced what someone had done after the undo.
    pub changed_since: &'a PathSet,
}

impl Redone<'_> {
    pub fn reopen_turns(&self, records: &Records, undo: &Record) -> io::Result<Vec<(CheckpointId, Progress)>> {
        let paths_that = |is_pending: bool| -> PathSet {
            let changes = undo.steps().iter().flatten();
            changes.filter(|change| (change.fate == Fate::Pending) == is_pending).map(|change| &*change.path).collect()
        };
        let still_undone = paths_that(true);
        let redone = paths_that(false);
        let is_back =
            |path: &Path| !still_undone.contains(path) && (redone.contains(path) || diff::is_among(path, self.wanted));

        let mut displaced = self.displaced();
        let mut turns = Vec::new();
        for id in undo.turns() {
            // The oldest turns' copies may have gone, while the undo's have not.
            let Some(mut turn) = records.open(RecordId::Turn(*id))? else { continue };
            for change in turn.changes_mut() {
                if [Fate::Undone(self.undo), Fate::Lost(self.undo)].contains(&change.fate) && is_back(&change.path) {
                    change.fate = Fate::Pending;
                    if let Some(found) = displaced.remove(&*change.path) {
                        change.before = found.before.clone();
                    }
                }
            }
            turns.push((*id, turn));
        }
        if let Some((_, earliest)) = turns.first_mut() {
            earliest.add_first_step(displaced.into_values().cloned().collect());
        }
        let mut progress = Vec::new();
        for (id, turn) in turns {
            turn.save()?;
            progress.push((id, diff::progress(&turn)));
        }
        Ok(progress)
    }

    /// What the redo replaced that the turns have no copy of. The next undo gives it back.
    fn displaced(&self) -> BTreeMap<&Path, &Change> {
        let mut displaced = BTreeMap::new();
        for change in self.own.steps().iter().flatten() {
            if self.changed_since.contains(&change.path) || matches!(change.before.kept(), Some(Kept::Aside(..))) {
                displaced.entry(&*change.path).or_insert(change);
            }
        }
        displaced
    }
}
