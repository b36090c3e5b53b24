//! Keeps what a turn changes, so that it can be shown and taken back. All of this blocks.
//!
//! `write` and `edit` say which file they are about to change, and it is copied. A command may change anything, so
//! before a turn's first one the workspace is compared with its [`shadow`] repository. When the turn is sealed, both
//! kinds become one list of files with their old and new bytes, which needs git no more.

pub mod git;
mod record;
mod restore;
mod shadow;
mod tidy;
mod uncommitted;
mod version;

use std::{
    collections::VecDeque,
    io,
    path::{Path, PathBuf},
    sync::Mutex,
};

use mework_shared::wire::{ChangeSet, Checkpoint, CheckpointId, Fault, UndoWork};

pub use self::{git::Git, tidy::tidy};
use self::{
    record::{Changed, Record, Touched, Tree},
    shadow::Shadow,
    version::Version,
};
use crate::{daemon::Daemon, files, sys};

/// The latest turns whose record could not be written, and so can't say so itself.
static UNKEPT: Mutex<VecDeque<(CheckpointId, String)>> = Mutex::new(VecDeque::new());
const MAX_UNKEPT: usize = 256;

fn unkept(checkpoint: &Checkpoint) -> impl FnOnce(&io::Error) {
    |error| {
        let mut turns = UNKEPT.lock().unwrap();
        turns.retain(|(turn, _)| *turn != checkpoint.id);
        turns.truncate(MAX_UNKEPT - 1);
        turns.push_front((checkpoint.id, format!("some changes were not kept: {}", files::cause(error))));
    }
}

#[derive(Clone)]
pub struct Keeper {
    folder: PathBuf,
    pub git: Option<Git>,
}

impl Keeper {
    pub fn of(daemon: &Daemon) -> Self {
        Self { folder: daemon.folders.undo(), git: Git::find(&daemon.environment) }
    }

    pub fn perform(&self, work: UndoWork) -> Result<ChangeSet, Fault> {
        let result = match work {
            UndoWork::Seal { checkpoint, is_late } => self.seal(checkpoint, is_late),
            UndoWork::Diff(selection) => restore::diff(&self.turns(), &selection),
            UndoWork::Preview(selection) => restore::preview(&self.turns(), &selection),
            UndoWork::Restore { selection, overwrite } => restore::restore(&self.turns(), &selection, &overwrite),
        };
        result.map_err(|error| Fault::failed(files::cause(&error)))
    }

    /// A change that can't be kept is still made: a full disk must not stop the work that would free it.
    pub fn around_change<T>(
        &self,
        checkpoint: &Checkpoint,
        path: &Path,
        change: impl FnOnce() -> io::Result<T>,
    ) -> io::Result<T> {
        let Ok(mut record) = self.record(checkpoint).inspect_err(unkept(checkpoint)) else { return change() };
        if !record.index.touched.iter().any(|file| file.path == path) {
            match Version::on_disk(path).and_then(|version| record.keep(&version)) {
                Ok(before) => {
                    let after_a_command = record.index.trees.is_some();
                    record.index.touched.push(Touched { path: path.into(), before, after: None, after_a_command });
                }
                Err(error) => record.note_gap(path, &error),
            }
            let _ = record.save().inspect_err(unkept(checkpoint));
        }
        let result = change();
        let after = Version::on_disk(path).and_then(|version| record.keep(&version)).ok();
        record.index.touched.iter_mut().filter(|file| file.path == path).for_each(|file| file.after = after);
        let _ = record.save().inspect_err(unkept(checkpoint));
        result
    }

    pub fn before_command(&self, checkpoint: &Checkpoint) {
        let Ok(mut record) = self.record(checkpoint).inspect_err(unkept(checkpoint)) else { return };
        if record.index.trees.is_some() {
            return;
        }
        let mut trees = Vec::new();
        for root in record.index.roots.clone() {
            match self.shadow(&root, &record).and_then(|shadow| shadow.snapshot()) {
                Ok(snapshot) => trees.push(Tree { root, snapshot }),
                Err(error) => record.index.gaps.push(format!(
                    "what commands changed in {} was not kept: {}",
                    root.display(),
                    files::cause(&error)
                )),
            }
        }
        record.index.trees = Some(trees);
        let _ = record.save().inspect_err(unkept(checkpoint));
    }

    fn seal(&self, id: CheckpointId, is_late: bool) -> io::Result<ChangeSet> {
        let gaps: Vec<_> =
            UNKEPT.lock().unwrap().iter().filter(|(turn, _)| *turn == id).map(|(_, gap)| gap.clone()).collect();
        // The turn's calls may all have been refused before they changed anything.
        let Some(mut record) = Record::open(&self.turns(), id)? else {
            return Ok(ChangeSet { gaps, ..ChangeSet::default() });
        };
        record.index.gaps.extend(gaps);
        let mut touched = record.index.touched.clone();
        let mut changed = Vec::new();
        for tree in record.index.trees.clone().unwrap_or_default() {
            if let Err(error) = self.compare(&tree, &mut record, &mut touched, &mut changed) {
                record.note_gap(&tree.root, &error);
            }
        }
        let ran_commands = record.index.trees.is_some();
        let as_touched = touched.iter().map(|file| (file.path.clone(), file.before));
        record.index.changed.clear();
        for (path, before) in as_touched.chain(changed) {
            let as_written = record.index.touched.iter().find(|file| file.path == path).and_then(|file| file.after);
            let after = match as_written {
                Some(after) if !ran_commands => Ok(after),
                _ => Version::on_disk(&path).and_then(|version| record.keep(&version)),
            };
            match after {
                Ok(after) if after.is_same(&before) => {}
                Ok(after) => {
                    let is_doubtful = is_late && !as_written.is_some_and(|written| written.is_same(&after));
                    record.index.changed.insert(path, Changed { before, after, is_doubtful });
                }
                Err(error) => record.note_gap(&path, &error),
            }
        }
        record.save()?;
        Ok(record.index.summary())
    }

    /// Adds the old versions of what differs from `tree`. Of a file's two old versions, the earlier one stays.
    fn compare(
        &self,
        tree: &Tree,
        record: &mut Record,
        touched: &mut Vec<Touched>,
        changed: &mut Vec<(PathBuf, record::Kept)>,
    ) -> io::Result<()> {
        let shadow = self.shadow(&tree.root, record)?;
        let differences = shadow.differences(&tree.snapshot)?;
        let late = touched.iter().filter(|file| file.after_a_command && file.path.starts_with(&tree.root));
        let covered = shadow.not_ignored(late.map(|file| file.path.as_path()))?;
        touched.retain(|file| {
            let differs = || differences.iter().any(|difference| difference.path == file.path);
            !file.after_a_command || !(covered.contains(&file.path) || differs())
        });
        shadow.read_old(&differences, |path, old| {
            if !touched.iter().any(|file| file.path == path) {
                match record.keep(&old) {
                    Ok(before) => changed.push((path.into(), before)),
                    Err(error) => record.note_gap(path, &error),
                }
            }
        })
    }

    fn record(&self, checkpoint: &Checkpoint) -> io::Result<Record> {
        sys::make_private(&self.folder)?;
        Record::open_or_create(&self.turns(), checkpoint)
    }

    fn shadow(&self, root: &Path, record: &Record) -> io::Result<Shadow> {
        let git = self.git.clone().ok_or_else(|| io::Error::other("git is not installed"))?;
        // The agent's own folder holds these very copies.
        let hidden = record.index.forbidden.iter().cloned().chain(self.folder.parent().map(Path::to_owned));
        Shadow::open(git, &self.folder.join("shadows"), root, hidden.collect())
    }

    fn turns(&self) -> PathBuf {
        self.folder.join("turns")
    }
}
