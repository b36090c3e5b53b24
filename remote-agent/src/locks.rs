//! One user at a time for each file or folder. File locks would be simpler, but they fail on shared homes.

use std::{
    collections::BTreeMap,
    io,
    path::{Path, PathBuf},
    sync::{Condvar, Mutex},
    time::{Duration, Instant},
};

/// Above the time that a snapshot may take.
const STUCK_AFTER: Duration = Duration::from_secs(90);

/// Each with the time when it was taken.
static HELD: Mutex<BTreeMap<PathBuf, Instant>> = Mutex::new(BTreeMap::new());
static RELEASED: Condvar = Condvar::new();

pub struct Held(PathBuf);

pub fn hold(path: &Path) -> Held {
    let mut held = RELEASED.wait_while(HELD.lock().unwrap(), |held| held.contains_key(path)).unwrap();
    held.insert(path.into(), Instant::now());
    Held(path.into())
}

/// For a lock that much depends on, whose holder may hang on a file system that does not answer.
pub fn hold_unless_stuck(path: &Path) -> io::Result<Held> {
    let mut held = HELD.lock().unwrap();
    while let Some(since) = held.get(path) {
        let Some(patience) = STUCK_AFTER.checked_sub(since.elapsed()) else {
            return Err(io::Error::other("an earlier call there is stuck"));
        };
        held = RELEASED.wait_timeout(held, patience).unwrap().0;
    }
    held.insert(path.into(), Instant::now());
    Ok(Held(path.into()))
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
