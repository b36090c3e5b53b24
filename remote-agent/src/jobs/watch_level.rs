//! Writes a line whenever a level's entries may have changed. The level need not exist yet.

use std::{
    io::{self, Write},
    path::{Path, PathBuf},
    sync::{Arc, mpsc},
};

use mework_shared::wire::Channel;
use notify::{Event, RecursiveMode, Watcher};

use super::{Job, watch::SETTLE};
use crate::disk::children;

pub fn start(root: PathBuf, parts: Vec<String>) -> Arc<Job> {
    let parts: Vec<PathBuf> = parts.iter().map(|part| root.join(part)).collect();
    Job::in_thread(move |job| {
        let (changed, changes) = mpsc::sync_channel(1);
        let for_stop = changed.clone();
        job.on_stop(move || _ = for_stop.try_send(()));
        loop {
            // Folders come and go, so the watches are set afresh before each look.
            let changed = changed.clone();
            let watched = parts.clone();
            let note = move |event: notify::Result<Event>| {
                let concerns_a_part =
                    |path: &PathBuf| watched.iter().any(|part| path.starts_with(part) || part.starts_with(path));
                if !event.is_ok_and(|event| event.kind.is_access() || !event.paths.iter().any(concerns_a_part)) {
                    let _ = changed.try_send(());
                }
            };
            let mut watcher = notify::recommended_watcher(note).map_err(io::Error::other)?;
            for part in &parts {
                watch_part(&mut watcher, &root, part);
            }
            job.output(Channel::Stdout).write_all(b".\n")?;
            changes.recv().map_err(io::Error::other)?;
            std::thread::sleep(SETTLE);
            while changes.try_recv().is_ok() {}
            if job.is_stopping() {
                return Ok(());
            }
        }
    })
}

fn watch_part(watcher: &mut impl Watcher, root: &Path, part: &Path) {
    let above = part.ancestors().take_while(|folder| folder.starts_with(root)).map(Path::to_owned);
    for folder in above.chain(children(part)).filter(|folder| folder.is_dir()) {
        // FSEvents starts afresh for each folder that no recursive watch covers, and allows only so many.
        let covers_the_part = cfg!(target_os = "macos") && folder == part;
        let mode = if covers_the_part { RecursiveMode::Recursive } else { RecursiveMode::NonRecursive };
        let _ = watcher.watch(&folder, mode);
    }
}
