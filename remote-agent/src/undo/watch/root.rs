//! One workspace, and the commands that are watched in it. What a look finds changed goes to their turns' records.

use std::{
    collections::BTreeSet,
    fs, io,
    path::{Path, PathBuf},
    time::Duration,
};

use mework_shared::{
    Id, mux,
    wire::{CheckpointId, Reason},
};
use serde::{Deserialize, Serialize};

use super::{
    activity,
    ignored::{ChangedFolder, IgnoredFolders},
};
use crate::any_path::AnyPath;
use crate::{
    disk, files, folders,
    locks::{self, Held},
    sys::{self, Time},
    undo::{
        Keeper, losses, notices,
        pack::Packed,
        record::{Change, Record, gap_at},
        snapshot::{Look, Seen, Snapshot},
        state::{RecordId, State},
    },
};

/// Where a look costs more than this, a turn's commands share one before the first and one after the last.
const SLOW_LOOK: Duration = Duration::from_secs(2);

pub struct Root {
    keeper: Keeper,
    /// The snapshot's folder.
    held: Held,
    /// Outlasts the daemon, so that what a command did before a crash is still found.
    list: WatcherList,
    snapshot: Option<Snapshot>,
}

#[derive(Default, Serialize, Deserialize)]
struct WatcherList {
    root: AnyPath,
    hidden: Vec<AnyPath>,
    is_slow: bool,
    ignored: IgnoredFolders,
    watchers: Vec<Watcher>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Watcher {
    command: Id,
    turn: CheckpointId,
    began: Time,
}

/// Changes that are known not to be a watched command's.
pub type IsOwn<'a> = &'a dyn Fn(&Path, &State) -> bool;

/// Machines that share a home don't share their files' identities.
fn name_of(root: &Path) -> String {
    folders::short_hash(Path::new(&sys::machine_name())) + "-" + &folders::short_hash(root)
}

fn read_list(file: &Path) -> Option<WatcherList> {
    mux::decode(&fs::read(file).ok()?).ok()
}

impl Root {
    /// Those of this machine that have a watcher.
    pub fn all_watched(keeper: &Keeper) -> impl Iterator<Item = PathBuf> {
        let lists = disk::children(&keeper.watchers()).filter_map(|file| Some((read_list(&file)?.root, file)));
        lists.filter(|(root, file)| file.ends_with(name_of(root))).map(|(root, _)| root.to_path_buf())
    }

    pub fn hold(keeper: &Keeper, root: &Path) -> io::Result<Self> {
        Ok(Self::new(keeper, root, locks::hold_unless_stuck(&keeper.snapshots().join(name_of(root)))?))
    }

    pub fn hold_unless_busy(keeper: &Keeper, root: &Path) -> io::Result<Self> {
        Ok(Self::new(keeper, root, locks::hold_unless_busy(&keeper.snapshots().join(name_of(root)))?))
    }

    fn new(keeper: &Keeper, root: &Path, held: Held) -> Self {
        let list = read_list(&keeper.watchers().join(name_of(root)));
        let list = list.unwrap_or_else(|| WatcherList { root: AnyPath::new(root), ..WatcherList::default() });
        Self { keeper: keeper.clone(), held, list, snapshot: None }
    }

    /// From now on, what changes here is this turn's.
    pub fn watch(&mut self, command: Id, turn: CheckpointId, hidden: &[AnyPath]) -> io::Result<()> {
        let is_watched_already = self.list.watchers.iter().any(|watcher| watcher.turn == turn);
        if !(self.list.is_slow && is_watched_already) {
            self.list.hidden = hidden.into();
            // A failure throws the snapshot away, and a new one may do better.
            self.look(None, &|_, _| false).or_else(|_| self.look(None, &|_, _| false))?;
        }
        let mut record = self.keeper.records.require(RecordId::Turn(turn))?;
        let nested = self.snapshot.iter().flat_map(Snapshot::repositories);
        for repository in files::git_top(&self.list.root).into_iter().chain(nested) {
            record.note_head(repository);
        }
        record.await_command(command, &self.list.root);
        record.save()?;
        self.list.watchers.push(Watcher { command, turn, began: sys::now() });
        self.save_list()
    }

    pub fn is_slow(&self) -> bool {
        self.list.is_slow
    }

    pub fn is_watching(&self, command: Id) -> bool {
        self.list.watchers.iter().any(|watcher| watcher.command == command)
    }

    /// Hands what has changed to the watchers. A failure has been noted in their turns' records.
    pub fn catch_up(&mut self, only: Option<&Path>, is_own: IsOwn) {
        if !self.list.watchers.is_empty() {
            let _ = self.look(only, is_own);
        }
    }

    pub fn stop_watching(&mut self, command: Id) {
        self.close(|watcher| watcher.command == command);
    }

    fn look(&mut self, only: Option<&Path>, is_own: IsOwn) -> io::Result<()> {
        if let Err(error) = self.try_to_look(only, is_own) {
            self.snapshot = None;
            Snapshot::discard(self.held.folder(), &error);
            self.give_up(&error);
            return Err(error);
        }
        if only.is_none() {
            self.close(|watcher| activity::standing_of(watcher.command).is_none());
        }
        Ok(())
    }

    fn try_to_look(&mut self, only: Option<&Path>, is_own: IsOwn) -> io::Result<()> {
        let mut snapshot = match self.snapshot.take() {
            Some(snapshot) => snapshot,
            None => Snapshot::open(self.held.folder(), &self.list.root)?,
        };
        if snapshot.is_new() {
            self.give_up(&io::Error::other("the snapshot from before the command is gone"));
        }
        let watched_since = self.list.watchers.iter().map(|watcher| watcher.began).min();
        let look =
            Look { git: self.keeper.git.as_ref(), hidden: &self.list.hidden, watched_since, only, held: &self.held };
        let seen = snapshot.look(&look);
        self.held.stop_noting_progress();
        let mut seen = seen?;
        if only.is_none() {
            self.list.is_slow = seen.base_cost > SLOW_LOOK;
        }
        seen.changes.retain(|seen| !is_own(&seen.change.path, &seen.change.after));
        let mut unseen = self.list.ignored.update(snapshot.ignored_folders());
        unseen.retain(|folder| !is_own(&folder.path, &State::Unknown));
        seen.regenerated.retain(|folder| !is_own(folder, &State::Unknown));
        let mut is_damaged = false;
        if !seen.changes.is_empty() || !unseen.is_empty() || !seen.regenerated.is_empty() {
            for turn in self.turns() {
                match self.hand_over(turn, &seen, &unseen, &snapshot) {
                    Ok(is_whole) => is_damaged |= !is_whole,
                    Err(error) => self.keeper.note_gap(turn, gap_at(&self.list.root, &error)),
                }
            }
        }
        if is_damaged {
            return Err(io::Error::other("the snapshot was damaged, and will be made again"));
        }
        snapshot.save()?;
        self.snapshot = Some(snapshot);
        if self.list.watchers.is_empty() { Ok(()) } else { self.save_list() }
    }

    fn turns(&self) -> BTreeSet<CheckpointId> {
        self.list.watchers.iter().map(|watcher| watcher.turn).collect()
    }

    /// False if a copy in the snapshot was damaged.
    fn hand_over(
        &self,
        turn: CheckpointId,
        seen: &Seen,
        unseen: &[ChangedFolder],
        snapshot: &Snapshot,
    ) -> io::Result<bool> {
        let mut record = self.keeper.records.require(RecordId::Turn(turn))?;
        let doubt = self.doubt_of(turn);
        let mut step: Vec<Change> = seen.changes.iter().map(|seen| seen.change.clone()).collect();
        // One that is a workspace too has a snapshot of its own.
        let is_workspace = |folder: &&ChangedFolder| record.roots().iter().any(|root| **root == folder.path);
        let unseen: Vec<&ChangedFolder> = unseen.iter().filter(|folder| !is_workspace(folder)).collect();
        let has_regenerated = !seen.regenerated.is_empty();
        let mut copier = Copier { snapshot, record: &mut record, is_whole: true, refusal: None };
        // Undo needs the old versions, and only the diff needs the new. So the old ones go first, if room is short.
        for (change, seen) in step.iter_mut().zip(&seen.changes) {
            let may_hold_lost = has_regenerated && losses::is_new_archive(&change.path, &change.before, &change.after);
            change.doubt = doubt.clone().or(change.doubt.take()).or(may_hold_lost.then_some(Reason::MayHoldLost));
            copier.copy(seen.before, &mut change.before);
        }
        let refusal = copier.refusal.take();
        for (change, seen) in step.iter_mut().zip(&seen.changes) {
            copier.copy(seen.after, &mut change.after);
        }
        let is_whole = copier.is_whole;
        if let Some(error) = refusal {
            let gap =
                format!("some old versions in {} were not kept: {}", self.list.root.display(), files::cause(&error));
            notices::note_gap(turn, &gap);
            record.add_gap(gap);
        }
        for folder in unseen {
            let gap = format!("what commands changed in {} was not kept: it is ignored", folder.path.display());
            if folder.has_lost_files {
                record.note_lost_ignored_files();
                notices::note_gap(turn, &gap);
            }
            record.add_gap(gap);
        }
        for folder in &seen.regenerated {
            record.note_regenerated(folder);
        }
        record.add_step(step);
        record.save()?;
        Ok(is_whole)
    }

    fn doubt_of(&self, turn: CheckpointId) -> Option<Reason> {
        let own = self.list.watchers.iter().filter(|watcher| watcher.turn == turn);
        let Some(standings) = own.map(|watcher| activity::standing_of(watcher.command)).collect::<Option<Vec<_>>>()
        else {
            return Some(Reason::Unattended);
        };
        // A subagent's command may outlast its turn, and run beside one of the next.
        if self.turns().len() > 1 || standings.iter().any(|standing| standing.had_company) {
            Some(Reason::OtherWriter)
        } else if standings.iter().any(|standing| standing.is_attended) {
            None
        } else {
            Some(Reason::Unattended)
        }
    }

    fn give_up(&mut self, error: &io::Error) {
        for turn in self.turns() {
            self.keeper.note_gap(turn, commands_gap(&self.list.root, error));
        }
        self.close(|_| true);
    }

    fn close(&mut self, is_closed: impl Fn(&Watcher) -> bool) {
        let closed: Vec<_> = self.list.watchers.extract_if(.., |watcher| is_closed(watcher)).collect();
        if closed.is_empty() {
            return;
        }
        // If either write fails, the seal finds a command that is awaited and not watched, and says so.
        for watcher in closed {
            if let Ok(Some(mut record)) = self.keeper.records.open(RecordId::Turn(watcher.turn)) {
                record.stop_awaiting(watcher.command, &self.list.root);
                let _ = record.save();
            }
        }
        let _ = self.save_list();
    }

    fn save_list(&self) -> io::Result<()> {
        let file = self.keeper.watchers().join(name_of(&self.list.root));
        if self.list.watchers.is_empty() {
            return fs::remove_file(file);
        }
        fs::create_dir_all(self.keeper.watchers())?;
        disk::write_whole(&file, &mux::encode(&self.list))
    }
}

pub fn commands_gap(root: &Path, error: &io::Error) -> String {
    format!("what commands changed in {} was not kept: {}", root.display(), files::cause(error))
}

/// Copies versions from a snapshot to a record.
struct Copier<'a> {
    snapshot: &'a Snapshot,
    record: &'a mut Record,
    is_whole: bool,
    /// Why the record took no more.
    refusal: Option<io::Error>,
}

impl Copier<'_> {
    fn copy(&mut self, packed: Option<Packed>, state: &mut State) {
        let Some(packed) = packed else { return };
        let Ok(bytes) = self.snapshot.read(&packed) else {
            self.is_whole = false;
            return;
        };
        match self.record.keep(&bytes) {
            Ok(kept) => state.set_kept(Some(kept)),
            Err(error) => self.refusal = Some(error),
        }
    }
}
