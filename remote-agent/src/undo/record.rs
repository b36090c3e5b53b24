//! What one turn, or one undo or redo, changed.
//!
//! Its folder has `bytes`, to which versions of files are appended, `aside`, into which larger things are moved, and
//! an index that says what they are.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use mework_shared::{
    Id, mux,
    wire::{CheckpointId, Reason, RestoreId, Restored},
};
use serde::{Deserialize, Serialize};

use super::{
    first_format, heads,
    pack::{self, Pack, Packed},
    state::{Kept, RecordId, State},
};
use crate::any_path::AnyPath;
use crate::{
    disk, files,
    locks::{self, Held},
    sys,
};

const MAX_TURN_BYTES: u64 = 512 * 1024 * 1024;
const MAX_GAPS: usize = 20;
/// A record outlives the agent that wrote it. Another format takes another name.
const INDEX: &str = "index.2";
const BYTES: &str = "bytes";
const ASIDE: &str = "aside";
const OWNER: &str = "owner";
const PRECIOUS: &str = "precious";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Change {
    pub path: AnyPath,
    pub before: State,
    pub after: State,
    /// Why it may be wrong to take it back, as far as was known when it was made.
    pub doubt: Option<Reason>,
    pub fate: Fate,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Fate {
    Pending,
    Undone(RestoreId),
    /// It can't be taken back, and the user has agreed to go on without it.
    Lost(RestoreId),
}

impl Change {
    pub fn new(path: &Path, before: State, after: State) -> Self {
        Self { path: AnyPath::new(path), before, after, doubt: None, fate: Fate::Pending }
    }
}

/// The changes of one command, one write, or one round of a restore. Each path is in it once.
pub type Step = Vec<Change>;

/// The folder of all records.
#[derive(Clone)]
pub struct Records {
    folder: PathBuf,
}

pub struct Record {
    held: Held,
    id: RecordId,
    pack: Pack,
    index: Index,
}

#[derive(Default, Serialize, Deserialize)]
struct Index {
    roots: Vec<AnyPath>,
    steps: Vec<Step>,
    /// Where each repository's HEAD was before the first change in it.
    heads: BTreeMap<AnyPath, String>,
    /// What each had stashed then.
    stashes: BTreeMap<AnyPath, Vec<String>>,
    gaps: Vec<String>,
    /// Generated folders in which commands have changed something.
    regenerated: BTreeSet<AnyPath>,
    /// A command has removed something from an ignored folder.
    has_lost_ignored_files: bool,
    /// Commands whose changes in a root have yet to be added.
    awaited: Vec<(Id, AnyPath)>,
    /// Of an undo: the turns that it took back.
    turns: Vec<CheckpointId>,
    set_aside: u64,
    /// Of a restore that has ended, for a controller that did not hear it.
    answer: Option<Restored>,
}

impl Records {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn turns(&self) -> PathBuf {
        self.folder.join("turns")
    }

    pub fn restores(&self) -> PathBuf {
        self.folder.join("restores")
    }

    fn folder_of(&self, id: RecordId) -> PathBuf {
        match id {
            RecordId::Turn(id) => self.turns().join(id.to_string()),
            RecordId::Restore(id) => self.restores().join(id.to_string()),
        }
    }

    pub fn open(&self, id: RecordId) -> io::Result<Option<Record>> {
        let held = locks::hold_unless_stuck(&self.folder_of(id))?;
        match read_index(held.folder(), id)? {
            Some(index) => Record::new(held, id, index).map(Some),
            None => Ok(None),
        }
    }

    pub fn require(&self, id: RecordId) -> io::Result<Record> {
        self.open(id)?.ok_or_else(|| {
            io::Error::other(match id {
                RecordId::Turn(_) => {
                    "that turn's copies are gone: they are kept for 30 days, up to 2 GiB, or until an uninstall"
                }
                RecordId::Restore(_) => "what that undo replaced is gone: it is kept for 30 days",
            })
        })
    }

    pub fn open_or_create(&self, id: RecordId, owner: Id) -> io::Result<Record> {
        sys::make_private(&self.folder)?;
        let held = locks::hold_unless_stuck(&self.folder_of(id))?;
        if let Some(index) = read_index(held.folder(), id)? {
            return Record::new(held, id, index);
        }
        fs::create_dir_all(held.folder())?;
        fs::write(held.folder().join(OWNER), owner.to_string())?;
        Record::new(held, id, Index::default())
    }

    pub fn read(&self, holder: RecordId, packed: &Packed) -> io::Result<Vec<u8>> {
        pack::read(&File::open(self.folder_of(holder).join(BYTES))?, packed)
    }

    pub fn aside(&self, holder: RecordId, number: u64) -> PathBuf {
        self.folder_of(holder).join(ASIDE).join(number.to_string())
    }

    /// Those that are not known to be `owner`'s.
    pub fn count_turns_of_others(&self, owner: Id) -> usize {
        disk::children(&self.turns()).filter(|folder| !belongs_to(folder, owner)).count()
    }

    /// Those that are another's, or may hold the only copy of something.
    pub fn count_precious_restores(&self, owner: Id) -> usize {
        let is_precious = |folder: &PathBuf| !belongs_to(folder, owner) || folder.join(PRECIOUS).exists();
        disk::children(&self.restores()).filter(is_precious).count()
    }
}

fn belongs_to(record: &Path, owner: Id) -> bool {
    fs::read_to_string(record.join(OWNER)).is_ok_and(|id| id == owner.to_string())
}

fn read_index(folder: &Path, id: RecordId) -> io::Result<Option<Index>> {
    match fs::read(folder.join(INDEX)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            let Some(old) = first_format::read(folder, id)? else { return Ok(None) };
            Ok(Some(Index { roots: old.roots, steps: vec![old.step], gaps: old.gaps, ..Index::default() }))
        }
        bytes => match mux::decode(&bytes?) {
            Ok(index) => Ok(Some(index)),
            Err(error) => Err(io::Error::other(format!("{} is damaged: {error}", folder.join(INDEX).display()))),
        },
    }
}

impl Record {
    fn new(held: Held, id: RecordId, index: Index) -> io::Result<Self> {
        let pack = Pack::open_or_create(&held.folder().join(BYTES))?;
        Ok(Self { held, id, pack, index })
    }

    pub fn id(&self) -> RecordId {
        self.id
    }

    pub fn folder(&self) -> &Path {
        self.held.folder()
    }

    /// It was read from an older format, and has not been saved since.
    pub fn is_in_first_format(&self) -> bool {
        !self.held.folder().join(INDEX).exists()
    }

    pub fn keep(&mut self, bytes: &[u8]) -> io::Result<Kept> {
        if matches!(self.id, RecordId::Turn(_)) && self.pack.length() + bytes.len() as u64 > MAX_TURN_BYTES {
            return Err(io::Error::other(format!("a turn's copies are limited to {} MiB", MAX_TURN_BYTES >> 20)));
        }
        Ok(Kept::Packed(self.id, self.pack.add(bytes)?))
    }

    /// A place for something that is about to be moved there.
    pub fn reserve_aside(&mut self) -> io::Result<Kept> {
        fs::create_dir_all(self.held.folder().join(ASIDE))?;
        self.index.set_aside += 1;
        Ok(Kept::Aside(self.id, self.index.set_aside))
    }

    pub fn steps(&self) -> &[Step] {
        &self.index.steps
    }

    pub fn changes_mut(&mut self) -> impl Iterator<Item = &mut Change> {
        self.index.steps.iter_mut().flatten()
    }

    pub fn set_fate(&mut self, step: usize, change: usize, fate: Fate) {
        self.index.steps[step][change].fate = fate;
    }

    pub fn add_step(&mut self, step: Step) {
        if !step.is_empty() {
            self.index.steps.push(step);
        }
    }

    pub fn add_first_step(&mut self, step: Step) {
        if !step.is_empty() {
            self.index.steps.insert(0, step);
        }
    }

    /// A step is stored before it is taken, and corrected afterwards.
    pub fn correct_last_step(&mut self, step: Step) {
        self.index.steps.pop();
        self.add_step(step);
    }

    pub fn roots(&self) -> &[AnyPath] {
        &self.index.roots
    }

    pub fn add_root(&mut self, root: &Path) {
        let root = AnyPath::new(root);
        if !self.index.roots.contains(&root) {
            self.index.roots.push(root);
        }
    }

    pub fn heads(&self) -> &BTreeMap<AnyPath, String> {
        &self.index.heads
    }

    pub fn note_head(&mut self, repository: &Path) {
        if !self.index.heads.contains_key(repository)
            && let Some(head) = heads::of(repository)
        {
            self.index.heads.insert(AnyPath::new(repository), head);
            self.index.stashes.insert(AnyPath::new(repository), heads::stashes(repository));
        }
    }

    pub fn stashes(&self) -> &BTreeMap<AnyPath, Vec<String>> {
        &self.index.stashes
    }

    pub fn gaps(&self) -> &[String] {
        &self.index.gaps
    }

    pub fn add_gap(&mut self, gap: String) {
        if self.index.gaps.contains(&gap) {
            return;
        }
        match self.index.gaps.len() {
            ..MAX_GAPS => self.index.gaps.push(gap),
            MAX_GAPS => self.index.gaps.push("more changes than these were not kept".into()),
            _ => {}
        }
    }

    pub fn regenerated(&self) -> impl Iterator<Item = &Path> {
        self.index.regenerated.iter().map(|folder| &**folder)
    }

    pub fn note_regenerated(&mut self, folder: &Path) {
        self.index.regenerated.insert(AnyPath::new(folder));
    }

    pub fn has_lost_ignored_files(&self) -> bool {
        self.index.has_lost_ignored_files
    }

    pub fn note_lost_ignored_files(&mut self) {
        self.index.has_lost_ignored_files = true;
    }

    /// For a restore that replaces what may be the only copy of something.
    pub fn mark_precious(&self) -> io::Result<()> {
        fs::write(self.held.folder().join(PRECIOUS), "")
    }

    pub fn awaited(&self) -> &[(Id, AnyPath)] {
        &self.index.awaited
    }

    pub fn await_command(&mut self, command: Id, root: &Path) {
        self.index.awaited.push((command, AnyPath::new(root)));
    }

    /// False if it was not awaited.
    pub fn stop_awaiting(&mut self, command: Id, root: &Path) -> bool {
        let count = self.index.awaited.len();
        self.index.awaited.retain(|(other, at)| *other != command || **at != *root);
        self.index.awaited.len() < count
    }

    pub fn turns(&self) -> &[CheckpointId] {
        &self.index.turns
    }

    pub fn set_turns(&mut self, turns: Vec<CheckpointId>) {
        self.index.turns = turns;
    }

    pub fn answer(&self) -> Option<&Restored> {
        self.index.answer.as_ref()
    }

    pub fn set_answer(&mut self, answer: Restored) {
        self.index.answer = Some(answer);
    }

    pub fn save(&self) -> io::Result<()> {
        disk::write_whole(&self.held.folder().join(INDEX), &mux::encode(&self.index))
    }

    /// For before the originals are replaced.
    pub fn save_durably(&self) -> io::Result<()> {
        self.pack.sync()?;
        disk::write_durably(&self.held.folder().join(INDEX), &mux::encode(&self.index))
    }
}

pub fn gap_at(path: &Path, error: &io::Error) -> String {
    format!("changes to {} were not kept: {}", path.display(), files::cause(error))
}
