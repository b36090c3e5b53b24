//! Decides how each path gets back to its old state, and what stands in the way. It changes nothing.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    path::{Path, PathBuf},
};

use mework_shared::HostPath;

use super::item::{Item, Keeping, Way};
use crate::{
    disk,
    sys::{self, Identity, Time},
    undo::{
        diff::is_among,
        path_set::PathSet,
        record::Records,
        span::{Span, Spans},
        state::{FolderKind, Node, State},
    },
};

/// Left free for the record itself, and for the files that come back.
const SPARE_BYTES: u64 = 1024 * 1024;

pub struct Plan {
    items: BTreeMap<PathBuf, Item>,
}

/// Where a file or folder waits between two renames. The name lets a later restore find it after a crash.
pub fn parking_name(identity: Identity) -> String {
    format!(".mework-moving-{}", identity.number)
}

impl Plan {
    /// `wanted` is a selection's paths.
    pub fn new(spans: Spans, wanted: &[HostPath], records: &Records, began: Time) -> Self {
        let items = spans.into_iter().map(|(path, span)| (path.clone(), Item::new(&path, span, began))).collect();
        let mut plan = Self { items };
        plan.find_moves();
        for item in plan.items.values_mut() {
            item.choose_way(records);
        }
        plan.select(wanted);
        plan.add_missing_folders();
        plan.find_strangers();
        plan.choose_keeping(records);
        plan
    }

    pub fn selected(&self) -> impl DoubleEndedIterator<Item = (&Path, &Item)> {
        self.items.iter().filter(|(_, item)| item.is_selected).map(|(path, item)| (path.as_path(), item))
    }

    /// What is not selected, and is not as it was.
    pub fn passed_over(&self) -> impl Iterator<Item = &Path> {
        self.items.iter().filter(|(_, item)| !item.is_selected && item.has_work()).map(|(path, _)| path.as_path())
    }

    pub fn closed_folders(&self) -> impl Iterator<Item = Identity> {
        self.selected().filter(|(_, item)| item.now.is_closed_folder()).filter_map(|(_, item)| item.now.identity())
    }

    /// A redo knows a closed folder only by its identity, so one that a later round removes must not be made anew.
    pub fn set_aside_among(&mut self, originals: &HashSet<Identity>) {
        for item in self.items.values_mut().filter(|item| item.clears() && item.moves_to.is_none()) {
            if item.now.is_open_folder() && item.now.identity().is_some_and(|identity| originals.contains(&identity)) {
                item.keeping = Keeping::Aside;
            }
        }
    }

    /// Where the steps left the original that belongs at this item's path.
    pub fn last_place_of(&self, item: &Item) -> Option<&Path> {
        let identity = item.span.before.identity()?;
        let found = self.items.iter().find(|(_, other)| other.span.after.identity() == Some(identity));
        found.map(|(path, _)| path.as_path())
    }

    /// Takes out of the selection the paths that `is_left`, and all that can't be done without them. Gives those.
    pub fn leave(&mut self, is_left: impl Fn(&Path, &Item) -> bool) -> Vec<PathBuf> {
        let mut left: PathSet =
            self.selected().filter(|(path, item)| is_left(path, item)).map(|(path, _)| path).collect();
        let mut dependents = Vec::new();
        loop {
            for path in left.iter() {
                self.items.get_mut(path).expect("it was found there").is_selected = false;
            }
            let depends = |(path, item): &(&Path, &Item)| {
                let is_unbuilt = |folder: &Path| left.contains(folder) && !self.items[folder].has_its_folder();
                item.has_work()
                    && (item.partners().any(|partner| left.contains(partner))
                        || (item.clears() && item.now.is_folder() && left.has_one_below(path))
                        || (!item.span.before.is_absent() && path.ancestors().skip(1).any(is_unbuilt)))
            };
            let more: Vec<PathBuf> = self.selected().filter(depends).map(|(path, _)| path.into()).collect();
            if more.is_empty() {
                return dependents;
            }
            for path in more {
                left.insert(&path);
                // That a folder stays with its files needs no words.
                let item = &self.items[&path];
                if !(item.now.is_open_folder() && item.span.before.is_absent()) {
                    dependents.push(path);
                }
            }
        }
    }

    /// What has no copy can only be moved back. So is a file with other names, which a copy would part from them.
    fn find_moves(&mut self) {
        let mut sources: HashMap<Identity, Vec<PathBuf>> = HashMap::new();
        let mut last_seen: HashMap<Identity, PathBuf> = HashMap::new();
        for (path, item) in self.items.iter().filter(|(_, item)| !item.has_its_content()) {
            if let Some(identity) = item.now.identity() {
                sources.entry(identity).or_default().push(path.clone());
            }
        }
        for (path, item) in &self.items {
            last_seen.extend(item.span.after.identity().map(|identity| (identity, path.clone())));
        }
        let wanting = self.items.iter().filter(|(_, item)| item.wants_the_original());
        for path in wanting.map(|(path, _)| path.clone()).collect::<Vec<_>>() {
            let wanted = self.items[&path].span.before.clone();
            let Some(identity) = wanted.identity() else { continue };
            let candidates = sources.entry(identity).or_default();
            let way = if let Some(at) = candidates.iter().position(|at| wanted.has_moved_to(&self.items[at].now)) {
                let source = candidates.remove(at);
                self.items.get_mut(&source).expect("it was found there").moves_to = Some(path.clone());
                Way::Move(source)
            } else if let Some(parked) = last_seen.get(&identity).and_then(|last| find_parked(last, &wanted)) {
                Way::Unpark(parked)
            } else {
                continue;
            };
            self.items.get_mut(&path).expect("it was found there").way = way;
        }
    }

    fn select(&mut self, wanted: &[HostPath]) {
        let mut due: Vec<PathBuf> = self.items.keys().filter(|path| is_among(path, wanted)).cloned().collect();
        while let Some(path) = due.pop() {
            let item = self.items.get_mut(&path).expect("it was found there");
            if std::mem::replace(&mut item.is_selected, true) {
                continue;
            }
            due.extend(item.partners().map(Path::to_owned));
            let needs_a_folder = !item.span.before.is_absent();
            if item.clears() && item.now.is_folder() && !item.span.before.is_absent() {
                due.extend(self.below(&path).map(|(inner, _)| inner.clone()));
            }
            let Some((folder, above)) = path.parent().and_then(|folder| self.items.get_key_value(folder)) else {
                continue;
            };
            let is_needed = needs_a_folder && !above.has_its_folder();
            let is_emptied = || {
                above.span.before.is_absent()
                    && self.below(folder).all(|(_, item)| item.is_selected || !item.has_work())
            };
            if !above.is_selected && !wanted.is_empty() && (is_needed || is_emptied()) {
                due.push(folder.clone());
            }
        }
    }

    fn below<'a>(&'a self, folder: &'a Path) -> impl Iterator<Item = (&'a PathBuf, &'a Item)> {
        let from_it = self.items.range(folder.to_path_buf()..);
        from_it.take_while(move |(path, _)| path.starts_with(folder)).filter(move |(path, _)| *path != folder)
    }

    /// A file needs its folders, even if someone has removed them since, or the turn had made them.
    fn add_missing_folders(&mut self) {
        let built = self.selected().filter(|(_, item)| item.builds());
        let folders: PathSet = built.flat_map(|(path, _)| path.ancestors().skip(1)).collect();
        let mut mode = 0o755;
        for folder in folders.iter() {
            let now = self.items.get(folder).map_or_else(|| State::at(folder), |item| item.now.clone());
            mode = now.mode().filter(|_| now.is_folder()).unwrap_or(mode);
            let made = State::Folder(Node { mode: mode & 0o777, ..Node::default() }, FolderKind::Open);
            match self.items.get_mut(folder) {
                Some(item) if item.span.before.is_absent() && item.moves_to.is_none() && now.is_open_folder() => {
                    item.way = Way::Done;
                }
                Some(item) if item.span.before.is_absent() => item.aim_at(made),
                Some(item) if item.span.before.is_folder() && !item.now.is_folder() => item.is_selected = true,
                None if now.is_absent() => {
                    let mut item = Item::new(folder, Span::new(State::Absent, State::Absent), 0);
                    item.aim_at(made);
                    self.items.insert(folder.into(), item);
                }
                _ => {}
            }
        }
    }

    /// A folder that must make way for something else goes as a whole, with whatever else has been put in it.
    fn find_strangers(&mut self) {
        let is_in_the_way = |item: &Item| item.clears() && item.now.is_open_folder() && item.builds();
        let folders: Vec<PathBuf> =
            self.selected().filter(|(_, item)| is_in_the_way(item)).map(|(path, _)| path.into()).collect();
        for folder in folders {
            if self.has_strangers(&folder) {
                self.items.get_mut(&folder).expect("it was found there").close_folder();
            }
        }
    }

    fn has_strangers(&self, folder: &Path) -> bool {
        disk::children(folder).any(|child| match self.items.get(&child) {
            Some(item) => {
                !item.clears() || (item.now.is_open_folder() && item.moves_to.is_none() && self.has_strangers(&child))
            }
            None => true,
        })
    }

    fn choose_keeping(&mut self, records: &Records) {
        let home = records.folder();
        let device = sys::facts_of(home).ok().map(|facts| facts.identity.device);
        let mut room = sys::free_bytes(home).unwrap_or(u64::MAX).saturating_sub(SPARE_BYTES);
        for (path, item) in self.items.iter_mut().filter(|(_, item)| item.is_selected && item.destroys()) {
            let Some(node) = item.now.node() else { continue };
            let is_on_the_same_disk = Some(node.identity.device) == device;
            item.keeping = if node.digest.is_some() && take(&mut room, node.size) {
                Keeping::Copy
            } else if item.way == Way::Rewrite {
                Keeping::Impossible
            } else if is_on_the_same_disk || super::transfer::size_to_copy(path).is_ok_and(|size| take(&mut room, size))
            {
                Keeping::Aside
            } else {
                Keeping::Impossible
            };
        }
    }
}

fn take(room: &mut u64, size: u64) -> bool {
    let has_room = size <= *room;
    if has_room {
        *room -= size;
    }
    has_room
}

fn find_parked(last_seen: &Path, wanted: &State) -> Option<PathBuf> {
    let name = parking_name(wanted.identity()?);
    let mut places = last_seen.ancestors().skip(1).map(|folder| folder.join(&name));
    places.find(|place| wanted.has_moved_to(&State::at(place)))
}
