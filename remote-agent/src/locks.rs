//! One user at a time for each file or folder. File locks would be simpler, but they fail on shared homes.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    sync::{Condvar, Mutex},
};

static HELD: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());
static RELEASED: Condvar = Condvar::new();

pub struct Held(PathBuf);

pub fn hold(path: &Path) -> Held {
    RELEASED.wait_while(HELD.lock().unwrap(), |held| held.contains(path)).unwrap().insert(path.into());
    Held(path.into())
}

impl Held {
    pub fn folder(&self) -> &Path {
        &self.0
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        HELD.lock().unwrap().remove(&self.0);
        RELEASED.notify_all();
    }
}
