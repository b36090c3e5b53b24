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

const PARTS: [&str; 5] = ["skills", "mcp.json", "lsp.json", "hooks.json", "tool-descriptions"];

pub fn start(level: PathBuf) -> Arc<Job> {
    Job::in_thread(move |job| {
        let (changed, changes) = mpsc::sync_channel(1);
        let for_stop = changed.clone();
        job.on_stop(move || _ = for_stop.try_send(()));
        loop {
            // Folders come and go, so the watches are set afresh before each look.
            let (changed, own) = (changed.clone(), level.clone());
            let note = move |event: notify::Result<Event>| {
                if !event
                    .is_ok_and(|event| event.kind.is_access() || event.paths.iter().all(|path| is_beside(path, &own)))
                {
                    let _ = changed.try_send(());
                }
            };
            let mut watcher = notify::recommended_watcher(note).map_err(io::Error::other)?;
            let folders = level.ancestors().take(2).map(Path::to_owned).chain(PARTS.map(|part| level.join(part)));
            for folder in folders.chain(children(&level.join("skills"))).filter(|folder| folder.is_dir()) {
                // FSEvents starts afresh for each folder that no recursive watch covers, and allows only so many.
                let covers_skills = cfg!(target_os = "macos") && folder == level.join("skills");
                let mode = if covers_skills { RecursiveMode::Recursive } else { RecursiveMode::NonRecursive };
                let _ = watcher.watch(&folder, mode);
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

/// Whether it is one of the other files of the workspace or of the level.
fn is_beside(path: &Path, level: &Path) -> bool {
    let is_a_part = PARTS.iter().any(|part| path.ends_with(part));
    (path.parent() == level.parent() && path != level) || (path.parent() == Some(level) && !is_a_part)
}
