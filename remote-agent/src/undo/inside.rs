//! Looks into closed folders, as far as that is cheap. What is in them has no copies, but a change there can be noticed.

use std::{
    collections::VecDeque,
    hash::{DefaultHasher, Hash, Hasher},
    ops::Range,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use crate::{
    disk,
    sys::{self, Facts, Shape, Time},
};

/// For all of a workspace's ignored folders, in each look. The shallowest entries come first.
pub const MAX_ENTRIES_IN_A_LOOK: usize = 5_000;
/// For one folder that a restore is about to move.
const MAX_ENTRIES_IN_A_RESTORE: usize = 200_000;

/// Of a folder's first entries.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Fingerprint {
    hash: u64,
    count: usize,
}

impl Fingerprint {
    pub fn of(folder: &Path, limit: usize) -> Self {
        let mut hasher = DefaultHasher::new();
        let mut count = 0;
        sys::facts_of(folder).map(|facts| facts.modified).ok().hash(&mut hasher);
        for facts in entries(folder).take(limit) {
            (facts.identity, facts.size, facts.modified, facts.mode).hash(&mut hasher);
            count += 1;
        }
        Self { hash: hasher.finish(), count }
    }

    pub fn has_fewer_than(&self, other: &Self) -> bool {
        self.count < other.count
    }
}

/// Also true if the folder is too large to tell.
pub fn has_changed(folder: &Path, during: Range<Time>) -> bool {
    let has_other_entries = sys::facts_of(folder).is_ok_and(|facts| during.contains(&facts.modified));
    let mut inside = entries(folder).enumerate();
    has_other_entries
        || inside.any(|(count, facts)| during.contains(&facts.touched) || count > MAX_ENTRIES_IN_A_RESTORE)
}

fn entries(folder: &Path) -> impl Iterator<Item = Facts> {
    let mut listing = disk::children(folder);
    let mut due: VecDeque<PathBuf> = VecDeque::new();
    std::iter::from_fn(move || {
        loop {
            let Some(path) = listing.next() else {
                listing = disk::children(&due.pop_front()?);
                continue;
            };
            let Ok(facts) = sys::facts_of(&path) else { continue };
            if facts.shape == Shape::Folder {
                due.push_back(path);
            }
            return Some(facts);
        }
    })
}
