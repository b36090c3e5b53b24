//! Keeps what a person has deleted, discarded or replaced, so that it can be brought back.
//!
//! Each set has a folder. Its note is written first, and each path is then moved in under its position in the note.

use std::{
    cmp::Reverse,
    fs, io,
    path::{Path, PathBuf},
    time::SystemTime,
};

use mework_shared::{
    HostPath, Id,
    wire::{Fault, SetAside, WhySetAside},
};

use super::entry_at;
use crate::{
    disk,
    files::{self, failed_at},
    folders::Folders,
    locks,
    undo::{self, Keeper, KnownWrite, transfer},
};

const NOTE: &str = "set.json";
/// The note of a set that holds only what Git has too.
const UNLISTED_NOTE: &str = "unlisted.json";

pub struct Shelf {
    folder: PathBuf,
}

impl Shelf {
    pub fn of(folders: &Folders) -> Self {
        Self { folder: folders.undo().join(undo::SET_ASIDE) }
    }

    pub fn all(&self) -> impl Iterator<Item = SetAside> {
        disk::children(&self.folder).filter_map(|folder| read_note(&folder).ok())
    }

    /// The latest first.
    pub fn list(&self, workspace: &HostPath) -> Vec<SetAside> {
        let mut own: Vec<SetAside> = self.all().filter(|set| set.folder == *workspace).collect();
        own.sort_by_cached_key(|set| Reverse(self.place_of(set.id).metadata().and_then(|found| found.modified()).ok()));
        own
    }

    /// All of its paths, or none.
    pub fn set_aside(&self, keeper: &Keeper, set: SetAside) -> Result<(), Fault> {
        if set.why == WhySetAside::Discarded {
            refuse_if_a_folder_is_displaced(&set)?;
        }
        let paths = entries_of(&set)?;
        for path in paths.iter().filter(|_| set.why == WhySetAside::Deleted) {
            path.symlink_metadata().map_err(failed_at(path))?;
        }
        let _known = KnownWrite::at_all(keeper, paths.iter().map(PathBuf::as_path).collect());
        self.keep(set, NOTE)
    }

    pub fn relist(&self, from: &HostPath, to: &HostPath) -> Result<(), Fault> {
        let moved = |path: &HostPath| path.below(from).map_or_else(|| path.clone(), |name| to.join(name));
        for set in self.list(from) {
            let note = self.place_of(set.id).join(NOTE);
            let paths = set.paths.iter().map(moved).collect();
            let set = SetAside { folder: to.clone(), paths, staged: String::new(), ..set };
            let write = || disk::write_durably(&note, &serde_json::to_vec(&set)?);
            write().map_err(failed_at(&note))?;
        }
        Ok(())
    }

    pub fn bring_back(&self, keeper: &Keeper, id: Id, in_git: &[HostPath]) -> Result<(), Fault> {
        let place = self.place_of(id);
        let gone = |_| Fault::failed("that has been brought back already, or is no longer kept");
        let paths = entries_of(&read_note(&place).map_err(gone)?)?;
        let _known = KnownWrite::at_all(keeper, paths.iter().map(PathBuf::as_path).collect());
        let _alone = locks::hold(&place);
        let set = read_note(&place).map_err(gone)?;

        // An attempt that failed half-way has left a mark for each path that is back.
        let is_back = |at: usize| place.join(format!("{at}.back")).exists();
        let due: Vec<usize> = (0..paths.len()).filter(|at| !is_back(*at)).collect();
        let in_the_way = due.iter().filter(|at| paths[**at].symlink_metadata().is_ok());
        let (known_to_git, others): (Vec<_>, Vec<_>) =
            in_the_way.map(|at| set.paths[*at].clone()).partition(|path| in_git.contains(path));
        for (paths, note) in [(known_to_git, UNLISTED_NOTE), (others, NOTE)] {
            if !paths.is_empty() {
                self.keep(SetAside::new(set.folder.clone(), WhySetAside::Replaced, paths), note)?;
            }
        }
        for at in due {
            let put_back = || {
                let kept = place.join(at.to_string());
                if kept.symlink_metadata().is_ok() {
                    super::make_room_for(&paths[at])?;
                    transfer(&kept, &paths[at])?;
                }
                fs::write(place.join(format!("{at}.back")), [])
            };
            put_back().map_err(failed_at(&paths[at]))?;
        }
        undo::remove(&place).map_err(failed_at(&place))
    }

    fn place_of(&self, id: Id) -> PathBuf {
        self.folder.join(id.to_string())
    }

    fn keep(&self, mut set: SetAside, note: &str) -> Result<(), Fault> {
        let place = self.place_of(set.id);
        let paths = entries_of(&set)?;
        if let Some(above) = paths.iter().find(|path| place.starts_with(path)) {
            return Err(Fault::failed(format!("{} holds the agent's own folder, so it stays", above.display())));
        }
        set.seconds = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        let write_note = || {
            fs::create_dir_all(&place)?;
            disk::write_durably(&place.join(note), &serde_json::to_vec(&set)?)
        };
        write_note().map_err(failed_at(&place))?;
        for (at, path) in paths.iter().enumerate().filter(|(_, path)| path.symlink_metadata().is_ok()) {
            if let Err(error) = transfer(path, &place.join(at.to_string())) {
                let outcome = match give_up(&place, &paths[..=at]) {
                    Ok(()) => "Nothing was changed".into(),
                    Err(_) => format!("What was moved before that is in {}", place.display()),
                };
                let cause = files::cause(&error);
                return Err(Fault::failed(format!("{} can't be set aside: {cause}. {outcome}", path.display())));
            }
        }
        Ok(())
    }
}

/// To restore a file, Git removes any file or link that stands where a folder above it was.
fn refuse_if_a_folder_is_displaced(set: &SetAside) -> Result<(), Fault> {
    let top = files::real_folder(&set.folder)?;
    for name in set.paths.iter().filter_map(|path| path.below(&set.folder)) {
        let mut above = Path::new(name).ancestors().skip(1).map(|folder| top.join(folder));
        if let Some(obstacle) = above.find(|folder| folder.symlink_metadata().is_ok_and(|found| !found.is_dir())) {
            let obstacle = obstacle.display();
            return Err(Fault::failed(format!(
                "{obstacle} is no folder now, so {name} can't come back; move it away first"
            )));
        }
    }
    Ok(())
}

fn give_up(place: &Path, paths: &[PathBuf]) -> io::Result<()> {
    // Without its note, nobody takes the part for the whole.
    let _ = fs::remove_file(place.join(NOTE));
    for (at, path) in paths.iter().enumerate() {
        let kept = place.join(at.to_string());
        if kept.symlink_metadata().is_ok() {
            transfer(&kept, path)?;
        }
    }
    undo::remove(place)
}

fn entries_of(set: &SetAside) -> Result<Vec<PathBuf>, Fault> {
    set.paths.iter().map(entry_at).collect()
}

fn read_note(place: &Path) -> io::Result<SetAside> {
    Ok(serde_json::from_slice(&fs::read(place.join(NOTE))?)?)
}
