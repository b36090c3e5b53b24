//! Keeps what a turn changes, so that it can be shown, taken back, and brought back again. All of this blocks.
//!
//! Two rules hold throughout. No bytes are destroyed that can't be given back, unless the user has agreed to that. And
//! nothing is reported as undone that has not been seen to be so.
//!
//! `write` and `edit` say which file they are about to change, and [`written`] copies it. A command may change
//! anything, so [`watch`] compares the workspace with its [`snapshot`] before and after. Both add steps to the turn's
//! [`record`], from which [`restore`] works.
//!
//! Locks are taken in this order: snapshots, by their roots; a restore's own record; other records, oldest first.

mod diff;
mod first_format;
pub mod git;
mod heads;
mod inside;
mod losses;
pub mod notices;
mod pack;
mod path_set;
mod record;
mod restore;
mod snapshot;
mod span;
mod state;
mod tidy;
mod uncommitted;
mod watch;
pub mod written;

use std::{
    io,
    path::{Path, PathBuf},
};

use mework_shared::wire::{ChangeSet, Checkpoint, CheckpointId, Fault, Outcome, UndoWork};

pub use self::{
    git::Git,
    record::Records,
    restore::{remove, transfer},
    tidy::{SET_ASIDE, tidy},
    watch::{KnownWrite, Running, Watch},
};
use self::{record::Record, state::RecordId};
use crate::{daemon::Daemon, files};

#[derive(Clone)]
pub struct Keeper {
    records: Records,
    pub git: Option<Git>,
}

impl Keeper {
    pub fn of(daemon: &Daemon) -> Self {
        Self { records: Records::new(daemon.folders.undo()), git: Git::find(&daemon.environment) }
    }

    pub fn perform(&self, work: UndoWork) -> Result<Outcome, Fault> {
        let result = match work {
            UndoWork::Seal { checkpoint, is_over } => self.seal(checkpoint, is_over).map(Outcome::Changes),
            UndoWork::Diff { turns, paths } => diff::diff(&self.records, &turns, &paths).map(Outcome::Changes),
            UndoWork::Preview(selection) => restore::preview(&self.records, &selection).map(Outcome::Doubts),
            UndoWork::Restore { id, owner, selection, agreed } => {
                restore::restore(self, id, owner, &selection, &agreed).map(Outcome::Restored)
            }
        };
        result.map_err(|error| Fault::failed(files::cause(&error)))
    }

    fn seal(&self, id: CheckpointId, is_over: bool) -> io::Result<ChangeSet> {
        watch::catch_up(self, id, is_over)?;
        if is_over {
            notices::note_end(id);
        }
        let gaps = notices::gaps_of(id);
        // The turn's calls may all have been refused before they changed anything.
        let Some(mut record) = self.records.open(RecordId::Turn(id))? else {
            return Ok(ChangeSet { gaps, ..ChangeSet::default() });
        };
        first_format::finish(self, &mut record)?;
        for gap in gaps {
            record.add_gap(gap);
        }
        Ok(diff::summary(&record))
    }

    /// The turn's record, which is on the disk. `None` if it can't be, and then the turn has been told.
    fn begin_change(&self, checkpoint: &Checkpoint) -> Option<Record> {
        notices::note_activity(checkpoint);
        let prepare = || {
            let mut record = self.records.open_or_create(RecordId::Turn(checkpoint.id), checkpoint.owner)?;
            let known = record.roots().len();
            for root in &checkpoint.roots {
                record.add_root(Path::new(root.as_str()));
            }
            if record.roots().len() > known {
                record.save()?;
            }
            Ok(record)
        };
        let refused = |error: &io::Error| {
            notices::note_gap(checkpoint.id, &format!("some changes were not kept: {}", files::cause(error)));
        };
        prepare().inspect_err(refused).ok()
    }

    /// The caller does not hold the turn's record.
    fn note_gap(&self, turn: CheckpointId, gap: String) {
        notices::note_gap(turn, &gap);
        if let Ok(Some(mut record)) = self.records.open(RecordId::Turn(turn)) {
            record.add_gap(gap);
            let _ = record.save();
        }
    }

    fn snapshots(&self) -> PathBuf {
        self.records.folder().join(tidy::SNAPSHOTS)
    }

    fn watchers(&self) -> PathBuf {
        self.records.folder().join(tidy::WATCHERS)
    }
}
