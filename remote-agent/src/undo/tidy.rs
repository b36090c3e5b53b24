//! Keeps the copies within their limits.

use std::{fs, path::Path, time::Duration};

use crate::{
    disk::{children, size},
    locks,
};

const KEEP: Duration = Duration::from_secs(30 * 24 * 60 * 60);
const GIB: u64 = 1024 * 1024 * 1024;

/// A sealed turn needs no shadow repository, and the next snapshot makes a removed one again.
pub fn tidy(folder: &Path) {
    keep_newest(&folder.join("turns"), 2 * GIB);
    keep_newest(&folder.join("shadows"), 4 * GIB);
}

fn keep_newest(parent: &Path, mut room: u64) {
    let age = |folder: &Path| folder.metadata().ok()?.modified().ok()?.elapsed().ok();
    let mut newest_first: Vec<_> = children(parent).map(|folder| (age(&folder).unwrap_or_default(), folder)).collect();
    newest_first.sort();
    for (age, folder) in newest_first {
        match room.checked_sub(size(&folder)).filter(|_| age < KEEP) {
            Some(left) => room = left,
            None => drop(fs::remove_dir_all(locks::hold(&folder).folder())),
        }
    }
}
