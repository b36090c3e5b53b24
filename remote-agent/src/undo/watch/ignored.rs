//! Notices that something has changed inside an ignored folder, so that an undo does not claim to have taken it back.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::{
    sys::Identity,
    undo::inside::{Fingerprint, MAX_ENTRIES_IN_A_LOOK},
};

#[derive(Default, Serialize, Deserialize)]
pub struct IgnoredFolders(Vec<Mark>);

#[derive(Serialize, Deserialize)]
struct Mark {
    folder: Identity,
    /// How many entries the fingerprint covers.
    limit: usize,
    fingerprint: Fingerprint,
}

pub struct ChangedFolder {
    pub path: PathBuf,
    pub has_lost_files: bool,
}

impl IgnoredFolders {
    /// Gives those of `folders` that have changed since the last call.
    pub fn update(&mut self, folders: Vec<(PathBuf, Identity)>) -> Vec<ChangedFolder> {
        let share = MAX_ENTRIES_IN_A_LOOK / folders.len().max(1);
        let mut changed = Vec::new();
        let mut marks = Vec::new();
        for (path, folder) in folders {
            let earlier = self.0.iter().find(|mark| mark.folder == folder);
            let limit = earlier.map_or(share, |mark| mark.limit);
            let mark = Mark { folder, limit, fingerprint: Fingerprint::of(&path, limit) };
            if let Some(earlier) = earlier.filter(|earlier| earlier.fingerprint != mark.fingerprint) {
                let has_lost_files = mark.fingerprint.has_fewer_than(&earlier.fingerprint);
                changed.push(ChangedFolder { path, has_lost_files });
            }
            marks.push(mark);
        }
        self.0 = marks;
        changed
    }
}
