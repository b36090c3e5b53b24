//! Finds what commands change, and whose change each is.
//!
//! A workspace is looked at before and after each command, and what differs is that command's. The host's own writes
//! are known, so they are set apart. Where two commands have overlapped, each gets the changes, with a doubt.

mod activity;
mod ignored;
mod root;

use std::{
    collections::{BTreeSet, HashSet},
    io,
    path::{Path, PathBuf},
};

use mework_shared::wire::{Checkpoint, CheckpointId};

pub use self::activity::Running;
use self::{
    activity::Writing,
    root::{Root, commands_gap},
};
use super::{
    Keeper, losses, notices,
    path_set::PathSet,
    state::{RecordId, State},
};
use crate::any_path::AnyPath;
use crate::{
    files,
    sys::{self, Shape},
};

/// One command of a turn. If this is dropped early, the next look takes its changes as doubtful.
pub struct Watch {
    keeper: Keeper,
    turn: CheckpointId,
    running: Running,
    roots: Vec<PathBuf>,
}

impl Watch {
    /// A command whose changes can't be kept still runs: a full disk must not stop the work that would free it.
    pub fn begin(keeper: Keeper, checkpoint: &Checkpoint) -> Self {
        let is_recorded = keeper.begin_change(checkpoint).is_some();
        let mut roots = Vec::new();
        for root in &checkpoint.roots {
            match sys::canonicalize(Path::new(root.as_str())) {
                Ok(real) => roots.push(real),
                Err(error) => keeper.note_gap(checkpoint.id, commands_gap(Path::new(root.as_str()), &error)),
            }
        }
        // A workspace inside another is seen with that one, unless that one ignores it. Each gets its own look.
        roots.sort_unstable();
        roots.dedup();
        let running = Running::announce(Some(checkpoint.conversation), roots.clone());
        running.wait_for_earlier_writes(&roots);
        let forbidden = checkpoint.forbidden.as_ref().and_then(|path| files::real_folder(path).ok());
        // The agent's own folder holds these very copies.
        let own = keeper.records.folder().parent().map(Path::to_owned);
        let mut hidden: Vec<AnyPath> = forbidden.into_iter().chain(own).map(AnyPath::new).collect();
        hidden.sort_unstable();
        for root in roots.iter().filter(|_| is_recorded) {
            let watched =
                Root::hold(&keeper, root).and_then(|mut root| root.watch(running.id(), checkpoint.id, &hidden));
            if let Err(error) = watched {
                keeper.note_gap(checkpoint.id, commands_gap(root, &error));
            }
        }
        running.start();
        Self { keeper, turn: checkpoint.id, running, roots }
    }

    /// The turn has stopped waiting for the command, which goes on.
    pub fn leave_unattended(&self) {
        self.for_each_root(|root| root.catch_up(None, &|_, _| false));
        self.running.leave_unattended();
        self.warn_of_losses();
    }

    pub fn end(self) {
        self.for_each_root(|root| {
            root.catch_up(None, &|_, _| false);
            root.stop_watching(self.running.id());
        });
        self.warn_of_losses();
    }

    /// The sooner the user hears of it, the better their chance of getting it back from elsewhere. It comes after all
    /// workspaces have been looked at, since a file may have moved from one to another.
    fn warn_of_losses(&self) {
        let Ok(Some(record)) = self.keeper.records.open(RecordId::Turn(self.turn)) else { return };
        for path in losses::lost_paths(&record) {
            notices::warn(self.turn, format!("what was at {} is gone, and undo has no copy of it", path.display()));
        }
    }

    /// What is left out here is the seal's to finish, or to report.
    fn for_each_root(&self, act: impl Fn(&mut Root)) {
        for mut root in self.roots.iter().filter_map(|root| Root::hold(&self.keeper, root).ok()) {
            if root.is_watching(self.running.id()) && !root.is_slow() {
                act(&mut root);
            }
        }
    }
}

/// Adds what the turn's commands have changed since the last look. A subagent may still be waiting for a command when
/// its parent's turn is over, and that one stays watched.
pub fn catch_up(keeper: &Keeper, turn: CheckpointId, is_over: bool) -> io::Result<()> {
    let id = RecordId::Turn(turn);
    let Some(awaited) = keeper.records.open(id)?.map(|record| record.awaited().to_vec()) else { return Ok(()) };
    let roots: BTreeSet<&AnyPath> = awaited.iter().map(|(_, root)| root).collect();
    for path in roots {
        let mut root = Root::hold(keeper, path)?;
        root.catch_up(None, &|_, _| false);
        for (command, _) in awaited.iter().filter(|(_, other)| other == path) {
            if !root.is_watching(*command) {
                let mut record = keeper.records.require(id)?;
                if record.stop_awaiting(*command, path) {
                    record.add_gap(commands_gap(path, &io::Error::other("the note of that command is gone")));
                    record.save()?;
                }
            } else if is_over && !activity::standing_of(*command).is_some_and(|standing| standing.is_attended) {
                root.stop_watching(*command);
            }
        }
    }
    Ok(())
}

/// While this lives, changes at some paths are the holder's, and not those of a command that is running there.
///
/// It is taken before any other lock.
pub struct KnownWrite {
    paths: PathSet,
    roots: Vec<Root>,
    /// Then a look at the folders above it is enough.
    only: Option<PathBuf>,
    _writing: Writing,
}

impl KnownWrite {
    pub fn at(keeper: &Keeper, path: &Path) -> Self {
        let is_alone = !sys::facts_of(path).is_ok_and(|facts| facts.is_linked || facts.shape == Shape::Folder);
        Self::begin(keeper, [path].into_iter().collect(), is_alone.then(|| path.into()))
    }

    pub fn at_each(keeper: &Keeper, paths: &[&Path]) -> Self {
        match paths {
            [only] => Self::at(keeper, only),
            several => Self::at_all(keeper, several.iter().copied().collect()),
        }
    }

    pub fn at_all(keeper: &Keeper, paths: PathSet) -> Self {
        Self::begin(keeper, paths, None)
    }

    fn begin(keeper: &Keeper, paths: PathSet, only: Option<PathBuf>) -> Self {
        let (writing, busy) = Writing::announce(&paths);
        let watched: BTreeSet<PathBuf> = busy.into_iter().chain(Root::all_watched(keeper)).collect();
        let mut roots = Vec::new();
        for path in watched.iter().filter(|root| paths.touches(root)) {
            match Root::hold_unless_busy(keeper, path) {
                Ok(mut root) => {
                    root.catch_up(only.as_deref(), &|_, _| false);
                    roots.push(root);
                }
                Err(_) => activity::note_company_in(path),
            }
        }
        Self { paths, roots, only, _writing: writing }
    }
}

impl Drop for KnownWrite {
    fn drop(&mut self) {
        if self.roots.is_empty() {
            return;
        }
        // A file's other names change with it.
        let facts = self.paths.iter().filter_map(|path| sys::facts_of(path).ok());
        let linked: HashSet<_> = facts.filter(|facts| facts.is_linked).map(|facts| facts.identity).collect();
        let is_own = |path: &Path, after: &State| {
            self.paths.touches(path) || after.identity().is_some_and(|identity| linked.contains(&identity))
        };
        for root in &mut self.roots {
            root.catch_up(self.only.as_deref(), &is_own);
        }
    }
}
