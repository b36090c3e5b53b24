//! A workspace as it was last seen, folder by folder.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    sync::{
        Mutex,
        atomic::{AtomicUsize, Ordering},
    },
    thread,
};

use serde::{Deserialize, Serialize};

use crate::any_path::AnyPath;
use crate::{
    sys::{self, Attributes, Facts, Identity, OpenFolder},
    undo::{
        pack::Packed,
        state::{FolderKind, Node, State},
    },
};

/// More than the cores, since a network file system mostly keeps them waiting.
const MAX_THREADS: usize = 8;
const ENTRIES_PER_THREAD: usize = 1_000;

/// Has a listing for each open folder, by its whole path.
#[derive(Default, Serialize, Deserialize)]
pub struct Tree {
    listings: BTreeMap<AnyPath, Listing>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Listing {
    /// The folder's own. `None` if it must be listed again whatever they are.
    pub facts: Option<Facts>,
    /// In the order of their names.
    pub entries: Vec<Entry>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub name: AnyPath,
    pub facts: Facts,
    pub attributes: Attributes,
    pub body: Body,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum Body {
    File {
        copy: Option<Packed>,
        is_ignored: bool,
        /// It had only just been written, so another write might leave its times as they are.
        is_racy: bool,
    },
    Link(AnyPath),
    Folder(FolderKind),
    Special,
}

impl Tree {
    pub fn listing(&self, folder: &Path) -> Option<&Listing> {
        self.listings.get(folder)
    }

    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.listings.values().flat_map(|listing| &listing.entries)
    }

    pub fn copies_mut(&mut self) -> impl Iterator<Item = &mut Packed> {
        let entries = self.listings.values_mut().flat_map(|listing| &mut listing.entries);
        entries.filter_map(|entry| match &mut entry.body {
            Body::File { copy, .. } => copy.as_mut(),
            _ => None,
        })
    }

    /// The folders that have a `.git`.
    pub fn repositories(&self) -> impl Iterator<Item = &Path> {
        let tops = self.listings.iter().filter(|(_, listing)| listing.entry(Path::new(".git")).is_some());
        tops.map(|(folder, _)| &**folder)
    }

    pub fn ignored_folders(&self) -> Vec<(PathBuf, Identity)> {
        let mut found = Vec::new();
        for (folder, listing) in &self.listings {
            let ignored =
                listing.entries.iter().filter(|entry| matches!(entry.body, Body::Folder(FolderKind::Ignored)));
            found.extend(ignored.map(|entry| (folder.join(&entry.name), entry.facts.identity)));
        }
        found
    }

    /// `None` removes a listing.
    pub fn update(&mut self, listings: Vec<(PathBuf, Option<Listing>)>) {
        for (folder, listing) in listings {
            match listing {
                Some(listing) => self.listings.insert(AnyPath::new(folder), listing),
                None => self.listings.remove(folder.as_path()),
            };
        }
    }

    /// The folders that are no longer as they are listed. This is nearly all that an unchanged workspace costs.
    pub fn stale_folders(&self, note_progress: &(impl Fn() + Sync)) -> BTreeSet<PathBuf> {
        let listings: Vec<_> = self.listings.iter().collect();
        let next = AtomicUsize::new(0);
        let stale = Mutex::new(BTreeSet::new());
        let check = || {
            while let Some((folder, listing)) = listings.get(next.fetch_add(1, Ordering::Relaxed)) {
                note_progress();
                if !listing.is_current(folder) {
                    stale.lock().unwrap().insert(folder.to_path_buf());
                }
            }
        };
        let threads = (self.entries().count() / ENTRIES_PER_THREAD).min(MAX_THREADS);
        thread::scope(|scope| {
            for _ in 1..threads {
                // If the host refuses a thread, the others do its share.
                let _ = thread::Builder::new().spawn_scoped(scope, check);
            }
            check();
        });
        stale.into_inner().unwrap()
    }
}

impl Listing {
    pub fn entry(&self, name: &Path) -> Option<&Entry> {
        let found = self.entries.binary_search_by(|entry| entry.name.as_os_str().cmp(name.as_os_str()));
        found.ok().map(|at| &self.entries[at])
    }

    fn is_current(&self, folder: &Path) -> bool {
        if self.facts.is_none() || sys::facts_of(folder).ok() != self.facts {
            return false;
        }
        let Ok(open) = OpenFolder::at(folder) else { return false };
        self.entries.iter().all(|entry| open.facts_of(entry.name.as_os_str()).is_ok_and(|facts| facts == entry.facts))
    }
}

impl Entry {
    pub fn copy(&self) -> Option<Packed> {
        match self.body {
            Body::File { copy, .. } => copy,
            _ => None,
        }
    }

    pub fn is_open_folder(&self) -> bool {
        self.body == Body::Folder(FolderKind::Open)
    }

    pub fn state(&self) -> State {
        let digest = self.copy().map(|copy| copy.digest);
        let node = Node { digest, ..Node::new(&self.facts, self.attributes.clone()) };
        match &self.body {
            Body::File { .. } => State::File(node),
            Body::Link(target) => State::Link(target.clone()),
            Body::Folder(kind) => State::Folder(node, *kind),
            Body::Special => State::Special(node),
        }
    }
}
