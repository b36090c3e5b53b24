//! Keeps the copies within their limits.

use std::path::Path;

use mework_shared::wire::UNDO_IS_KEPT_FOR;

use super::{Records, restore};
use crate::{
    disk::{children, size},
    locks,
};

pub const SNAPSHOTS: &str = "shadows";
pub const WATCHERS: &str = "watchers";
pub const SET_ASIDE: &str = "set-aside";

const GIB: u64 = 1024 * 1024 * 1024;

pub fn tidy(folder: &Path) {
    let records = Records::new(folder.into());
    keep_newest(&records.turns(), 2 * GIB);
    // What an undo took away may be the only copy, so it never has to make room.
    keep_newest(&records.restores(), u64::MAX);
    keep_newest(&folder.join(SET_ASIDE), u64::MAX);
    // The next command makes a removed snapshot again.
    keep_newest(&folder.join(SNAPSHOTS), 4 * GIB);
    keep_newest(&folder.join(WATCHERS), u64::MAX);
}

fn keep_newest(parent: &Path, mut room: u64) {
    let age = |folder: &Path| folder.metadata().ok()?.modified().ok()?.elapsed().ok();
    let mut newest_first: Vec<_> = children(parent).map(|folder| (age(&folder).unwrap_or_default(), folder)).collect();
    newest_first.sort_unstable();
    for (age, folder) in newest_first {
        let needed = if room == u64::MAX { 0 } else { size(&folder) };
        match room.checked_sub(needed).filter(|_| age < UNDO_IS_KEPT_FOR) {
            Some(left) => room = left,
            None => drop(locks::hold_unless_stuck(&folder).and_then(|held| restore::remove(held.folder()))),
        }
    }
}
