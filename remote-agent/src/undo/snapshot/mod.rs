//! A copy of one workspace as it was last seen, which shows what a command has changed.
//!
//! It is only a cache: records copy what they need from it. So one that is damaged is thrown away and made again.

mod origin;
mod rules;
mod scan;
mod tree;

use std::{
    collections::{BTreeSet, HashMap},
    fs, io,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use mework_shared::{Id, mux, wire::Reason};
use serde::{Deserialize, Serialize};

use self::{
    origin::Origins,
    rules::{IGNORE_FILE, Tracked},
    scan::{Difference, Found, Scan},
    tree::{Body, Entry, Tree},
};
use super::{
    Git,
    git::too_much,
    pack::{Pack, Packed},
    record::Change,
    state::{FolderKind, State},
};
use crate::any_path::AnyPath;
use crate::{
    disk,
    locks::Held,
    sys::{self, Identity, Time},
};

const TREE: &str = "tree.1";
const REFUSAL: &str = "too-much";
const RETRY_TOO_MUCH_AFTER: Duration = Duration::from_secs(60 * 60);
/// The pack is written anew when it has this much more than twice what is needed.
const SPARE_BYTES: u64 = 64 * 1024 * 1024;

pub struct Snapshot {
    folder: PathBuf,
    root: PathBuf,
    stored: Stored,
    pack: Pack,
    is_new: bool,
    has_changed: bool,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    /// The name of its file.
    pack: Id,
    pack_length: u64,
    tracked: Tracked,
    tree: Tree,
}

pub struct Look<'a> {
    pub git: Option<&'a Git>,
    pub hidden: &'a [AnyPath],
    /// When the first of the watched commands began. Without any, nobody needs the changes.
    pub watched_since: Option<Time>,
    /// Only the folders above this path.
    pub only: Option<&'a Path>,
    /// The snapshot's lock. Others stop waiting for it if the look hangs.
    pub held: &'a Held,
}

#[derive(Default)]
pub struct Seen {
    pub changes: Vec<SeenChange>,
    /// Generated folders that have gained or lost an entry.
    pub regenerated: Vec<PathBuf>,
    /// What the look would have cost if nothing had changed.
    pub base_cost: Duration,
}

/// With the places of both versions in the snapshot.
pub struct SeenChange {
    pub change: Change,
    pub before: Option<Packed>,
    pub after: Option<Packed>,
}

impl Snapshot {
    /// The caller holds `folder`.
    pub fn open(folder: &Path, root: &Path) -> io::Result<Self> {
        let refusal = folder.join(REFUSAL);
        if !disk::is_older(&refusal, RETRY_TOO_MUCH_AFTER) {
            return Err(too_much(&fs::read_to_string(refusal)?));
        }
        if let Some((stored, pack)) = load(folder) {
            return Ok(Self {
                folder: folder.into(),
                root: root.into(),
                stored,
                pack,
                is_new: false,
                has_changed: false,
            });
        }
        let _ = fs::remove_dir_all(folder);
        fs::create_dir_all(folder)?;
        let stored = Stored { pack: Id::random(), pack_length: 0, tracked: Tracked::default(), tree: Tree::default() };
        let pack = Pack::open_or_create(&folder.join(stored.pack.to_string()))?;
        Ok(Self { folder: folder.into(), root: root.into(), stored, pack, is_new: true, has_changed: true })
    }

    /// After a failure. The next one starts afresh, unless that would only cost as much again.
    pub fn discard(folder: &Path, error: &io::Error) {
        let refusal = folder.join(REFUSAL);
        if !disk::is_older(&refusal, RETRY_TOO_MUCH_AFTER) {
            return;
        }
        let _ = fs::remove_dir_all(folder);
        if error.kind() == io::ErrorKind::QuotaExceeded && error.raw_os_error().is_none() {
            let _ = fs::create_dir_all(folder).and_then(|()| fs::write(refusal, error.to_string()));
        }
    }

    /// It knows nothing of the workspace's past.
    pub fn is_new(&self) -> bool {
        self.is_new
    }

    pub fn repositories(&self) -> impl Iterator<Item = &Path> {
        self.stored.tree.repositories()
    }

    /// Not those that tools generate.
    pub fn ignored_folders(&self) -> Vec<(PathBuf, Identity)> {
        self.stored.tree.ignored_folders()
    }

    pub fn read(&self, packed: &Packed) -> io::Result<Vec<u8>> {
        self.pack.read(packed)
    }

    /// Brings it up to date, in memory.
    pub fn look(&mut self, look: &Look) -> io::Result<Seen> {
        let began = Instant::now();
        look.held.note_progress();
        let stale: BTreeSet<PathBuf> = match look.only {
            Some(path) => path.ancestors().map(Path::to_owned).collect(),
            None => self.stored.tree.stale_folders(&|| look.held.note_progress()),
        };
        let mut seen = Seen { base_cost: began.elapsed(), ..Seen::default() };
        let mut has_new_rules = false;
        if !self.stored.tracked.is_current(&self.root) || self.has_new_ignore_file(&stale) {
            let tracked = Tracked::ask(look.git, &self.root);
            has_new_rules = !tracked.has_same_files(&self.stored.tracked);
            self.stored.tracked = tracked;
            self.has_changed = true;
        }
        let scan = Scan::new(&self.stored.tree, &mut self.pack, &self.stored.tracked, look);
        let Found { listings, differences } = scan.run(&self.root, &stale, has_new_rules)?;
        if let Some(since) = look.watched_since {
            let origins = Origins::new(&self.stored.tree, &differences, since);
            for difference in &differences {
                seen.add(difference, &origins);
            }
            seen.find_twins(&differences);
        }
        self.has_changed |= !listings.is_empty();
        self.stored.tree.update(listings);
        Ok(seen)
    }

    fn has_new_ignore_file(&self, stale: &BTreeSet<PathBuf>) -> bool {
        stale.iter().any(|folder| {
            let Some(listing) = self.stored.tree.listing(folder) else { return false };
            let known = listing.entry(Path::new(IGNORE_FILE)).map(|entry| entry.facts);
            known != sys::facts_of(&folder.join(IGNORE_FILE)).ok()
        })
    }

    pub fn save(&mut self) -> io::Result<()> {
        if !self.has_changed {
            return Ok(());
        }
        let old_pack = self.stored.pack;
        let needed: u64 = self.stored.tree.copies_mut().map(|copy| copy.length).sum();
        if self.pack.length() > 2 * needed + SPARE_BYTES {
            self.repack()?;
        }
        self.stored.pack_length = self.pack.length();
        disk::write_whole(&self.folder.join(TREE), &mux::encode(&self.stored))?;
        if old_pack != self.stored.pack {
            let _ = fs::remove_file(self.folder.join(old_pack.to_string()));
        }
        self.is_new = false;
        self.has_changed = false;
        Ok(())
    }

    fn repack(&mut self) -> io::Result<()> {
        let name = Id::random();
        let mut pack = Pack::open_or_create(&self.folder.join(name.to_string()))?;
        for copy in self.stored.tree.copies_mut() {
            *copy = pack.add(&self.pack.read(copy)?)?;
        }
        self.stored.pack = name;
        self.pack = pack;
        Ok(())
    }
}

fn load(folder: &Path) -> Option<(Stored, Pack)> {
    let stored: Stored = mux::decode(&fs::read(folder.join(TREE)).ok()?).ok()?;
    let pack = Pack::open_or_create(&folder.join(stored.pack.to_string())).ok()?;
    (pack.length() >= stored.pack_length).then_some((stored, pack))
}

impl Seen {
    fn add(&mut self, difference: &Difference, origins: &Origins) {
        let Difference { path, before, after } = difference;
        let state = |entry: &Option<Entry>| entry.as_ref().map_or(State::Absent, Entry::state);
        let mut change = Change::new(path, state(before), state(after));
        if change.before.is_same(&change.after) {
            if let (State::Folder(old, FolderKind::Generated), State::Folder(new, _)) = (&change.before, &change.after)
                && old.modified != new.modified
            {
                self.regenerated.push(path.clone());
            }
            return;
        }
        if let Some(after) = after {
            let is_unseen = after.body == Body::Folder(FolderKind::Ignored) && origins.is_new(after);
            if origins.is_from_elsewhere(after) {
                change.doubt = Some(Reason::FromElsewhere);
            } else if is_unseen && disk::children(path).next().is_some() {
                change.doubt = Some(Reason::Unseen);
            }
        }
        let copy = |entry: &Option<Entry>| entry.as_ref().and_then(Entry::copy);
        self.changes.push(SeenChange { change, before: copy(before), after: copy(after) });
    }

    /// When a file loses a name, its other names are among the differences, since its count of links has changed.
    fn find_twins(&mut self, differences: &[Difference]) {
        let mut staying = HashMap::new();
        for Difference { path, before, after } in differences {
            if let Some((before, after)) = before.as_ref().zip(after.as_ref())
                && before.facts.is_linked
                && before.facts.identity == after.facts.identity
            {
                staying.insert(before.facts.identity, path);
            }
        }
        for SeenChange { change, .. } in &mut self.changes {
            if change.before.identity() != change.after.identity()
                && let Some(node) = change.before.node_mut()
            {
                node.twin = staying.get(&node.identity).map(AnyPath::new);
            }
        }
    }
}
