//! Finds which of the files that a model has seen have changed since.
//!
//! This rides on every call, so a file on a hung mount must not hold those up. It is waited for once, and then its
//! folder is passed over until it answers. The controller asks again with each call, so a change there is only late.

use std::{
    path::{Path, PathBuf},
    pin::pin,
    sync::{Arc, Mutex},
    time::Duration,
};

use mework_shared::wire::Stamp;
use tokio::time::{Instant, timeout_at};
use tokio_util::sync::CancellationToken;

use crate::{files, work::blocking};

/// For one file.
const PATIENCE: Duration = Duration::from_secs(2);
const MAX_STUCK: usize = 512;

#[derive(Default)]
pub struct Rechecks {
    running: Mutex<Vec<Arc<Mutex<Progress>>>>,
}

struct Progress {
    /// Of the file that is being looked at. `None` once all are done.
    folder: Option<PathBuf>,
    since: Instant,
    changed: Vec<Stamp>,
}

impl Rechecks {
    /// The current stamps of those files whose content differs.
    pub async fn changed(&self, mut seen: Vec<Stamp>) -> Vec<Stamp> {
        let stuck = self.stuck_folders();
        seen.retain(|stamp| !stuck.contains(&folder_of(stamp)));
        let Some(first) = seen.first().filter(|_| stuck.len() < MAX_STUCK) else { return Vec::new() };
        let progress = Progress { folder: Some(folder_of(first)), since: Instant::now(), changed: Vec::new() };
        let progress = Arc::new(Mutex::new(progress));
        self.running.lock().unwrap().push(progress.clone());

        let abandoned = CancellationToken::new();
        let _cancel_on_drop = abandoned.clone().drop_guard();
        let noted = progress.clone();
        let mut finished = pin!(blocking(move || check_each(&seen, &noted, &abandoned)));
        loop {
            let deadline = progress.lock().unwrap().since + PATIENCE;
            if deadline <= Instant::now() || timeout_at(deadline, &mut finished).await.is_ok() {
                return std::mem::take(&mut progress.lock().unwrap().changed);
            }
        }
    }

    fn stuck_folders(&self) -> Vec<PathBuf> {
        let mut stuck = Vec::new();
        self.running.lock().unwrap().retain(|progress| {
            let progress = progress.lock().unwrap();
            if progress.since.elapsed() >= PATIENCE {
                stuck.extend(progress.folder.clone());
            }
            progress.folder.is_some()
        });
        stuck
    }
}

fn check_each(seen: &[Stamp], progress: &Mutex<Progress>, abandoned: &CancellationToken) {
    for stamp in seen.iter().take_while(|_| !abandoned.is_cancelled()) {
        {
            let mut progress = progress.lock().unwrap();
            progress.folder = Some(folder_of(stamp));
            progress.since = Instant::now();
        }
        let changed = files::changed_since(stamp);
        progress.lock().unwrap().changed.extend(changed);
    }
    progress.lock().unwrap().folder = None;
}

fn folder_of(stamp: &Stamp) -> PathBuf {
    Path::new(stamp.path.as_str()).parent().map(Path::to_owned).unwrap_or_default()
}
