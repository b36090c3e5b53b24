//! One user at a time for each file or folder. File locks would be simpler, but they fail on shared homes.

use std::{
    collections::BTreeMap,
    io,
    path::{Path, PathBuf},
    sync::{Condvar, Mutex, MutexGuard},
    time::{Duration, Instant},
};

/// Above the time that a snapshot may take.
const STUCK_AFTER: Duration = Duration::from_secs(90);
/// For work that says when it gets on.
const STUCK_WITHOUT_PROGRESS: Duration = Duration::from_secs(10);
const MOMENT: Duration = Duration::from_secs(2);

static HELD: Mutex<BTreeMap<PathBuf, Holder>> = Mutex::new(BTreeMap::new());
static CHANGED: Condvar = Condvar::new();

struct Holder {
    since: Instant,
    stuck_at: Instant,
}

pub struct Held(PathBuf);

pub fn hold(path: &Path) -> Held {
    take(CHANGED.wait_while(HELD.lock().unwrap(), |held| held.contains_key(path)).unwrap(), path)
}

/// For a lock that much depends on, whose holder may hang on a file system that does not answer.
pub fn hold_unless_stuck(path: &Path) -> io::Result<Held> {
    wait_for(path, |holder| holder.stuck_at)
}

/// For a caller that can do without the lock.
pub fn hold_unless_busy(path: &Path) -> io::Result<Held> {
    wait_for(path, |holder| holder.since + MOMENT)
}

fn wait_for(path: &Path, give_up_at: impl Fn(&Holder) -> Instant) -> io::Result<Held> {
    let mut held = HELD.lock().unwrap();
    while let Some(holder) = held.get(path) {
        let Some(patience) = give_up_at(holder).checked_duration_since(Instant::now()) else {
            return Err(io::Error::other("an earlier call there is stuck"));
        };
        held = CHANGED.wait_timeout(held, patience).unwrap().0;
    }
    Ok(take(held, path))
}

fn take(mut held: MutexGuard<BTreeMap<PathBuf, Holder>>, path: &Path) -> Held {
    let now = Instant::now();
    held.insert(path.into(), Holder { since: now, stuck_at: now + STUCK_AFTER });
    Held(path.into())
}

impl Held {
    pub fn folder(&self) -> &Path {
        &self.0
    }

    /// From the first call on, the holder soon counts as stuck if it stops calling this.
    pub fn note_progress(&self) {
        self.set_patience(STUCK_WITHOUT_PROGRESS);
    }

    /// The holder will no longer say when it gets on.
    pub fn stop_noting_progress(&self) {
        self.set_patience(STUCK_AFTER);
    }

    fn set_patience(&self, patience: Duration) {
        let stuck_at = Instant::now() + patience;
        if let Some(holder) = HELD.lock().unwrap().get_mut(&self.0) {
            if stuck_at < holder.stuck_at {
                CHANGED.notify_all();
            }
            holder.stuck_at = stuck_at;
        }
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        HELD.lock().unwrap().remove(&self.0);
        CHANGED.notify_all();
    }
}
