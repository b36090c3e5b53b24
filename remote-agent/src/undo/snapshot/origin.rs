//! Tells a file that a command made from one that it brought in, which may be the only copy of something.

use std::{cell::OnceCell, collections::HashSet};

use super::{
    scan::Difference,
    tree::{Entry, Tree},
};
use crate::{
    sys::{Identity, Shape, Time, lag_of},
    undo::pack::Digest,
};

pub struct Origins<'a> {
    /// The workspace before the differences.
    earlier: &'a Tree,
    /// When the command began.
    since: Time,
    /// What left its place in the workspace.
    moved: HashSet<Identity>,
    /// When the removed files were written. `gzip` gives that time to the file that it makes.
    removed: HashSet<Time>,
    copied: OnceCell<HashSet<(Time, Digest)>>,
}

impl<'a> Origins<'a> {
    pub fn new(earlier: &'a Tree, differences: &[Difference], since: Time) -> Self {
        let mut moved = HashSet::new();
        let mut removed = HashSet::new();
        for difference in differences {
            let Some(before) = &difference.before else { continue };
            moved.insert(before.facts.identity);
            if difference.after.is_none() && before.facts.shape == Shape::File {
                removed.insert(before.facts.modified);
            }
        }
        Self { earlier, since, moved, removed, copied: OnceCell::new() }
    }

    /// Whether it was nowhere in the workspace before.
    pub fn is_new(&self, entry: &Entry) -> bool {
        !self.moved.contains(&entry.facts.identity)
    }

    pub fn is_from_elsewhere(&self, entry: &Entry) -> bool {
        let facts = &entry.facts;
        // With another name, it is not the only copy. An open folder's entries speak for themselves.
        if facts.is_linked || entry.is_open_folder() || !self.is_new(entry) {
            return false;
        }
        if facts.identity.born.is_some_and(|born| self.is_old(born)) {
            return true;
        }
        // From another file system, `mv` makes a new file and gives it the old one's time. So do `cp -p` and `tar`.
        self.is_old(facts.modified) && !self.removed.contains(&facts.modified) && !self.is_copy_from_here(entry)
    }

    fn is_old(&self, time: Time) -> bool {
        time < self.since - lag_of(time)
    }

    fn is_copy_from_here(&self, entry: &Entry) -> bool {
        let mark = |entry: &Entry| entry.copy().map(|copy| (entry.facts.modified, copy.digest));
        let known = self.copied.get_or_init(|| self.earlier.entries().filter_map(mark).collect());
        mark(entry).is_some_and(|mark| known.contains(&mark))
    }
}
