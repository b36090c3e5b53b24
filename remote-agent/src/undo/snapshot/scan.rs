//! Lists stale folders again, copies the files that changed, and says how they differ.

use std::{
    cell::OnceCell,
    collections::{BTreeSet, HashMap},
    fs, io,
    path::{Path, PathBuf},
    rc::Rc,
    time::{Duration, Instant},
};

use super::{
    Look,
    rules::{IGNORE_FILE, Rules, Tracked},
    tree::{Body, Entry, Listing, Tree},
};
use crate::any_path::AnyPath;
use crate::{
    sys::{self, Attributes, Facts, Identity, OpenFolder, Shape, Time, lag_of},
    undo::{
        git::too_much,
        pack::{Pack, digest_of},
        state::{self, FolderKind, MAX_COPIED_BYTES},
    },
};

const MIB: u64 = 1024 * 1024;
const MAX_ENTRIES: usize = 500_000;
const MAX_BYTES: u64 = 1024 * MIB;
const MAX_IGNORED_BYTES: u64 = 128 * MIB;
const MAX_IGNORED_FILE_BYTES: u64 = 4 * MIB;
const PATIENCE: Duration = Duration::from_secs(60);

pub struct Difference {
    pub path: PathBuf,
    pub before: Option<Entry>,
    pub after: Option<Entry>,
}

#[derive(Default)]
pub struct Found {
    pub listings: Vec<(PathBuf, Option<Listing>)>,
    pub differences: Vec<Difference>,
}

pub struct Scan<'a> {
    tree: &'a Tree,
    pack: &'a mut Pack,
    tracked: &'a Tracked,
    look: &'a Look<'a>,
    /// While a command is watched, a folder stays open or closed. Else its files would seem to come or go.
    keeps_kinds: bool,
    known: OnceCell<HashMap<Identity, &'a Entry>>,
    entries: usize,
    bytes: u64,
    ignored_bytes: u64,
    began: Time,
    deadline: Instant,
    found: Found,
}

impl<'a> Scan<'a> {
    pub fn new(tree: &'a Tree, pack: &'a mut Pack, tracked: &'a Tracked, look: &'a Look<'a>) -> Self {
        let mut scan = Self {
            tree,
            pack,
            tracked,
            look,
            keeps_kinds: look.watched_since.is_some(),
            known: OnceCell::new(),
            entries: 0,
            bytes: 0,
            ignored_bytes: 0,
            began: sys::now(),
            deadline: Instant::now() + PATIENCE,
            found: Found::default(),
        };
        for entry in tree.entries() {
            scan.count(entry);
        }
        scan
    }

    /// With `has_new_rules`, every folder is stale.
    pub fn run(mut self, root: &Path, stale: &BTreeSet<PathBuf>, has_new_rules: bool) -> io::Result<Found> {
        let mut due = vec![(root.to_path_buf(), Rules::at_root(root), has_new_rules)];
        while let Some((folder, rules, mut has_new_rules)) = due.pop() {
            let old = self.tree.listing(&folder);
            let mut new = None;
            if has_new_rules || old.is_none() || stale.contains(&folder) {
                new = self.list(&folder, &rules, old)?;
            }
            if let Some((old, new)) = old.zip(new.as_ref()) {
                has_new_rules |= rule_facts(old) != rule_facts(new);
            }
            let entries = new.as_ref().or(old).map_or(&[][..], |listing| &listing.entries);
            for entry in entries.iter().filter(|entry| entry.is_open_folder()) {
                let inner = folder.join(&entry.name);
                let inner_rules = rules.below(&inner);
                due.push((inner, inner_rules, has_new_rules));
            }
            if let Some(new) = new.filter(|new| Some(new) != old) {
                self.compare(&folder, old, &new);
                self.found.listings.push((folder, Some(new)));
            }
        }
        Ok(self.found)
    }

    /// `None` if the folder can't be read. What was known of it then stays.
    fn list(&mut self, folder: &Path, rules: &Rc<Rules>, old: Option<&'a Listing>) -> io::Result<Option<Listing>> {
        let facts = match sys::facts_of(folder) {
            Ok(facts) if facts.shape == Shape::Folder => facts,
            Err(error) if !state::is_absent(&error) => return unless_denied(error),
            _ => return Ok(Some(Listing::default())),
        };
        let found = match facts_in(folder) {
            Ok(found) => found,
            Err(error) if state::is_absent(&error) => return Ok(Some(Listing::default())),
            Err(error) => return unless_denied(error),
        };
        for entry in old.iter().flat_map(|old| &old.entries) {
            self.discount(entry);
        }
        let mut is_settled = !self.is_racy(&facts);
        let mut entries = Vec::with_capacity(found.len());
        for (name, facts) in found {
            let path = folder.join(&name);
            if self.look.hidden.iter().any(|hidden| **hidden == path) {
                continue;
            }
            self.check_limits()?;
            self.look.held.note_progress();
            let earlier = old.and_then(|old| old.entry(&name));
            let (attributes, body) = match facts.shape {
                Shape::File => self.file(&path, &facts, earlier, rules)?,
                Shape::Folder => {
                    let wanted = self.wanted_kind(&path, rules);
                    let kind = self.kind_so_far(&facts, earlier).filter(|_| self.keeps_kinds).unwrap_or(wanted);
                    is_settled &= kind == wanted;
                    let unchanged = earlier.filter(|earlier| earlier.facts == facts);
                    let attributes =
                        unchanged.map_or_else(|| state::folder_attributes(&path), |e| e.attributes.clone());
                    (attributes, Body::Folder(kind))
                }
                Shape::Link => {
                    let Ok(target) = fs::read_link(&path) else { continue };
                    (Attributes::default(), Body::Link(AnyPath::new(target)))
                }
                Shape::Special => (Attributes::default(), Body::Special),
            };
            is_settled &= !matches!(body, Body::File { is_racy: true, .. });
            let entry = Entry { name, facts, attributes, body };
            self.count(&entry);
            entries.push(entry);
        }
        Ok(Some(Listing { facts: is_settled.then_some(facts), entries }))
    }

    fn wanted_kind(&self, folder: &Path, rules: &Rules) -> FolderKind {
        match rules.kind_of(folder, self.tracked) {
            // The `.` can't be reached in a folder that may be listed, but not entered.
            FolderKind::Open if fs::read_dir(folder.join(".")).is_err() => FolderKind::Ignored,
            kind => kind,
        }
    }

    fn kind_so_far(&self, facts: &Facts, earlier: Option<&'a Entry>) -> Option<FolderKind> {
        match self.same_as(facts, earlier)?.body {
            Body::Folder(kind) => Some(kind),
            _ => None,
        }
    }

    /// The entry that it was, here or elsewhere.
    fn same_as(&self, facts: &Facts, earlier: Option<&'a Entry>) -> Option<&'a Entry> {
        if let Some(earlier) = earlier.filter(|earlier| earlier.facts.identity == facts.identity) {
            return Some(earlier);
        }
        let known = self.known.get_or_init(|| self.tree.entries().map(|entry| (entry.facts.identity, entry)).collect());
        let moved = known.get(&facts.identity)?;
        (facts.identity.born.is_some() || moved.facts.modified == facts.modified).then_some(moved)
    }

    fn file(
        &mut self,
        path: &Path,
        facts: &Facts,
        earlier: Option<&'a Entry>,
        rules: &Rules,
    ) -> io::Result<(Attributes, Body)> {
        let same = self.same_as(facts, earlier);
        if let Some(same) = same
            && same.facts == *facts
            && matches!(same.body, Body::File { is_racy: false, .. })
        {
            return Ok((same.attributes.clone(), same.body.clone()));
        }
        let is_ignored = rules.is_ignored(path, false) && !self.tracked.has(path);
        let room = if is_ignored {
            MAX_IGNORED_BYTES.saturating_sub(self.ignored_bytes).min(MAX_IGNORED_FILE_BYTES)
        } else {
            MAX_BYTES.saturating_sub(self.bytes).min(MAX_COPIED_BYTES)
        };
        let (attributes, bytes) = state::read_file(path, facts.size <= room);
        let copy = match bytes {
            Some(bytes) => match same.and_then(Entry::copy).filter(|copy| copy.digest == digest_of(&bytes)) {
                Some(copy) => Some(copy),
                None => Some(self.pack.add(&bytes)?),
            },
            None => {
                let is_unwritten =
                    |same: &&Entry| same.facts.size == facts.size && same.facts.modified == facts.modified;
                same.filter(is_unwritten).and_then(Entry::copy)
            }
        };
        Ok((attributes, Body::File { copy, is_ignored, is_racy: self.is_racy(facts) }))
    }

    fn is_racy(&self, facts: &Facts) -> bool {
        facts.touched >= self.began - lag_of(facts.touched)
    }

    fn compare(&mut self, folder: &Path, old: Option<&'a Listing>, new: &Listing) {
        for before in old.iter().flat_map(|old| &old.entries) {
            let path = folder.join(&before.name);
            let after = new.entry(&before.name);
            if before.is_open_folder() && !after.is_some_and(Entry::is_open_folder) {
                self.forget(&path);
            }
            if after != Some(before) {
                self.found.differences.push(Difference { path, before: Some(before.clone()), after: after.cloned() });
            }
        }
        for after in new.entries.iter().filter(|after| old.and_then(|old| old.entry(&after.name)).is_none()) {
            let path = folder.join(&after.name);
            self.found.differences.push(Difference { path, before: None, after: Some(after.clone()) });
        }
    }

    /// For an open folder that is gone, with all that was in it.
    fn forget(&mut self, folder: &Path) {
        let Some(old) = self.tree.listing(folder) else { return };
        for entry in &old.entries {
            self.discount(entry);
        }
        self.compare(folder, Some(old), &Listing::default());
        self.found.listings.push((folder.into(), None));
    }

    fn count(&mut self, entry: &Entry) {
        self.entries += 1;
        match entry.body {
            Body::File { copy: Some(copy), is_ignored: true, .. } => self.ignored_bytes += copy.length,
            Body::File { copy: Some(copy), is_ignored: false, .. } => self.bytes += copy.length,
            _ => {}
        }
    }

    fn discount(&mut self, entry: &Entry) {
        self.entries -= 1;
        match entry.body {
            Body::File { copy: Some(copy), is_ignored: true, .. } => self.ignored_bytes -= copy.length,
            Body::File { copy: Some(copy), is_ignored: false, .. } => self.bytes -= copy.length,
            _ => {}
        }
    }

    fn check_limits(&self) -> io::Result<()> {
        if self.entries >= MAX_ENTRIES {
            return Err(too_many());
        }
        if Instant::now() > self.deadline {
            return Err(too_much(&format!("looking through it took over {} s", PATIENCE.as_secs())));
        }
        Ok(())
    }
}

fn too_many() -> io::Error {
    too_much(&format!("it has over {MAX_ENTRIES} files outside its ignored folders"))
}

fn unless_denied(error: io::Error) -> io::Result<Option<Listing>> {
    if error.kind() == io::ErrorKind::PermissionDenied { Ok(None) } else { Err(error) }
}

/// In the order of their names.
fn facts_in(folder: &Path) -> io::Result<Vec<(AnyPath, Facts)>> {
    let open = OpenFolder::at(folder)?;
    let mut found = Vec::new();
    for entry in fs::read_dir(folder)? {
        let name = entry?.file_name();
        match open.facts_of(&name) {
            Ok(facts) => found.push((AnyPath::new(name), facts)),
            Err(error) if state::is_absent(&error) => {}
            Err(error) => return Err(error),
        }
        if found.len() > MAX_ENTRIES {
            return Err(too_many());
        }
    }
    found.sort_unstable_by(|one, other| one.0.as_os_str().cmp(other.0.as_os_str()));
    Ok(found)
}

/// What decides the rules that a folder adds.
fn rule_facts(listing: &Listing) -> (Option<Facts>, bool) {
    let ignore_file = listing.entry(Path::new(IGNORE_FILE)).map(|entry| entry.facts);
    (ignore_file, listing.entry(Path::new(".git")).is_some())
}
