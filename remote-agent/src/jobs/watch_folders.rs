//! Says which of some folders have changed. It doesn't descend, so a huge tree costs no more than what is shown of it.

use std::{
    collections::BTreeSet,
    io::{self, Write},
    path::PathBuf,
    sync::{Arc, Mutex, mpsc},
    time::Duration,
};

use mework_shared::wire::Channel;
use notify::{Event, EventKind, RecursiveMode, Watcher, event::ModifyKind};

use super::{Job, watch::SETTLE};

/// A build may write without end, and each report makes the reader list a folder.
const REST: Duration = Duration::from_millis(300);

pub fn start(folders: Vec<PathBuf>) -> Arc<Job> {
    Job::in_thread(move |job| {
        let (changed, changes) = mpsc::sync_channel(1);
        let pending = Arc::new(Mutex::new(BTreeSet::from_iter(0..folders.len())));
        let (for_stop, noted, watched) = (changed.clone(), pending.clone(), folders.clone());
        job.on_stop(move || _ = for_stop.try_send(()));
        let note = move |event: notify::Result<Event>| {
            let concerns = |folder: &PathBuf| match &event {
                Ok(event) if event.kind.is_access() => false,
                Ok(event) if !event.need_rescan() => {
                    // What is below a folder that came or went may have changed while nothing watched it.
                    let came_or_went = matches!(
                        event.kind,
                        EventKind::Create(_) | EventKind::Remove(_) | EventKind::Modify(ModifyKind::Name(_))
                    );
                    event.paths.iter().any(|path| {
                        path == folder || path.parent() == Some(folder) || (came_or_went && folder.starts_with(path))
                    })
                }
                _ => true,
            };
            let mut noted = noted.lock().unwrap();
            noted.extend((0..watched.len()).filter(|at| concerns(&watched[*at])));
            if !noted.is_empty() {
                let _ = changed.try_send(());
            }
        };
        let mut watcher = notify::recommended_watcher(note).map_err(io::Error::other)?;
        while !job.is_stopping() {
            let mut due = Vec::from_iter(std::mem::take(&mut *pending.lock().unwrap()));
            // A folder that is made in between is then seen by the watch of the one above it.
            due.sort_unstable_by_key(|at| folders[*at].as_os_str().len());
            for at in due {
                // It may have been removed and made again.
                let _ = watcher.watch(&folders[at], RecursiveMode::NonRecursive);
                job.output(Channel::Stdout).write_all(format!("{at}\n").as_bytes())?;
            }
            std::thread::sleep(REST);
            changes.recv().map_err(io::Error::other)?;
            std::thread::sleep(SETTLE);
        }
        Ok(())
    })
}
