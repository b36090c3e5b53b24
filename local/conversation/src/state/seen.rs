//! Which version of which file the model has seen. The host enforces the write guards from this.

use anyhow::Result;
use mework_protocol::workspace::Workspace;
use mework_shared::{HostPath, wire::Stamp};
use mework_store::{batch::Batch, part::Part};
use serde::{Deserialize, Serialize};

use super::State;
use crate::Conversation;

/// The files that ride along with each call to be rechecked: the most recently seen.
const RECHECKED: usize = 100;
/// With one change.
const MAX_SENT: usize = 5_000;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SeenFile {
    machine_key: String,
    machine: String,
    /// The path as the model wrote it, which may be a link.
    named: HostPath,
    seen: Stamp,
    /// The latest version that the model has been told about.
    announced: Stamp,
    /// The model's own commands are all that has changed it since it was seen.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_own_doing: bool,
    #[serde(skip)]
    unannounced: Option<Stamp>,
    #[serde(skip)]
    is_unstored: bool,
}

impl Part for SeenFile {
    const KIND: &'static str = "seen_file";

    fn key(&self) -> String {
        format!("{} {}", self.machine_key, self.seen.path)
    }
}

impl State {
    fn seen_on(&self, machine_key: &str) -> impl DoubleEndedIterator<Item = &SeenFile> {
        self.seen.iter().filter(move |file| file.machine_key == machine_key)
    }

    /// It is stored with the call's result, which spares each file call a wait for the disk.
    pub fn saw(&mut self, workspace: &Workspace, named: &HostPath, stamp: &Stamp) {
        self.seen.retain(|known| (&known.machine_key, &known.seen.path) != (&workspace.key, &stamp.path));
        self.seen.push(SeenFile {
            machine_key: workspace.key.clone(),
            machine: workspace.machine.clone(),
            named: named.clone(),
            seen: stamp.clone(),
            announced: stamp.clone(),
            is_own_doing: false,
            unannounced: None,
            is_unstored: true,
        });
    }

    /// Each moves to the end of the order.
    pub(super) fn put_newly_seen(&self, batch: &Batch) -> rusqlite::Result<()> {
        let mut new = self.seen.iter().filter(|file| file.is_unstored);
        new.try_for_each(|file| batch.remove(file).and_then(|()| batch.put(file)))
    }

    pub(super) fn mark_seen_stored(&mut self) {
        self.seen.iter_mut().for_each(|file| file.is_unstored = false);
    }

    /// Only the host knows what a path really is, so it gets every record that might be one of the `names`. Without
    /// those, it gets the latest. For an edit, what the model's own command made of a file counts as seen.
    pub fn seen_as(&self, machine_key: &str, names: Option<&[&str]>, is_for_an_edit: bool) -> Vec<Stamp> {
        let might_be = |file: &&SeenFile| {
            let has = |name: &&str| {
                [&file.named, &file.seen.path].iter().any(|known| known.file_name().eq_ignore_ascii_case(name))
            };
            names.is_none_or(|names| names.iter().any(has))
        };
        let version = |file: &SeenFile| {
            if is_for_an_edit && file.is_own_doing { file.announced.clone() } else { file.seen.clone() }
        };
        self.seen_on(machine_key).rev().filter(might_be).take(MAX_SENT).map(version).collect()
    }

    /// For a file that the model has removed.
    pub fn forget_seen(&mut self, machine_key: &str, path: &HostPath) -> Result<()> {
        for file in self.seen.extract_if(.., |file| file.machine_key == machine_key && file.seen.path == *path) {
            self.store.write(self.id, |batch| batch.remove(&file))?;
        }
        Ok(())
    }

    pub fn to_recheck(&self, machine_key: &str) -> Vec<Stamp> {
        self.seen_on(machine_key).rev().take(RECHECKED).map(|file| file.announced.clone()).collect()
    }

    /// One line for each file that has changed since the model was last told.
    pub fn file_changes(&self) -> Vec<String> {
        let line = |file: &SeenFile| {
            let now = file.unannounced.as_ref().filter(|now| now.digest != file.announced.digest)?;
            let fate = if now.digest.is_some() { "changed" } else { "deleted" };
            Some(format!("{} on {} was {fate}", now.path, file.machine))
        };
        self.seen.iter().filter_map(line).collect()
    }

    /// The model is not told of what its own command changed.
    pub fn note_changes(&mut self, machine_key: &str, changed: Vec<Stamp>, by_its_command: &[HostPath]) {
        for now in changed {
            let is_it = |file: &&mut SeenFile| file.machine_key == machine_key && file.seen.path == now.path;
            let Some(file) = self.seen.iter_mut().find(is_it) else { continue };
            if by_its_command.contains(&now.path) && file.unannounced.is_none() {
                file.is_own_doing |= file.announced.digest == file.seen.digest;
                file.announced = now;
                file.is_unstored = true;
            } else {
                file.unannounced = Some(now);
            }
        }
    }

    /// Called once the notice is stored, so that a crash or a full disk repeats it rather than loses it.
    pub fn mark_file_changes_announced(&mut self) -> Result<()> {
        for file in &mut self.seen {
            if let Some(now) = file.unannounced.take().filter(|now| now.digest != file.announced.digest) {
                file.announced = now;
                file.is_own_doing = false;
                self.store.write(self.id, |batch| batch.put(file))?;
            }
        }
        Ok(())
    }
}

impl Conversation {
    /// Takes a file's unannounced change as seen. False if it has none.
    pub fn accept_change(&self, machine_key: &str, named: &HostPath) -> Result<bool> {
        let mut state = self.state();
        let Some(file) = state.seen.iter_mut().rfind(|file| file.machine_key == machine_key && file.named == *named)
        else {
            return Ok(false);
        };
        let Some(now) = file.unannounced.take_if(|now| now.digest.is_some()) else { return Ok(false) };
        (file.seen, file.announced) = (now.clone(), now);
        self.save(file).map(|()| true)
    }
}
