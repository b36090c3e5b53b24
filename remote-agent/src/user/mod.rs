//! What a person does to files and repositories. All of this blocks.

pub mod git;
pub mod set_aside;

use std::{
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
};

use mework_shared::{
    HostPath,
    wire::{Fault, Outcome, SetAside, UserWork, WhySetAside},
};

use self::set_aside::Shelf;
use crate::{
    daemon::Daemon,
    files::failed_at,
    paths::{absolute, home, real_path},
    sys,
    undo::{Keeper, KnownWrite, transfer},
};

/// It must answer before the work begins.
pub fn path_of(work: &UserWork) -> HostPath {
    match work {
        UserWork::MakeFolder(path) | UserWork::Create { path, .. } => path.clone(),
        UserWork::Move { from, .. } | UserWork::Copy { from, .. } => from.clone(),
        UserWork::SetAside(set) => set.folder.clone(),
        UserWork::BringBack { .. } | UserWork::Relist { .. } => "~".into(),
        UserWork::Git(run) => run.folder.clone(),
    }
}

pub fn perform(daemon: &Daemon, work: UserWork) -> Result<Outcome, Fault> {
    let keeper = Keeper::of(daemon);
    match work {
        UserWork::Git(run) => return git::change(keeper.git, run),
        UserWork::MakeFolder(path) => {
            let path = entry_at(&path)?;
            let _known = KnownWrite::at(&keeper, &path);
            make_room_for(&path).and_then(|()| fs::create_dir(&path)).map_err(failed_at(&path))?;
        }
        UserWork::Create { path: named, bytes, replace_in } => {
            let path = entry_at(&named)?;
            let old = path.symlink_metadata().ok();
            if old.as_ref().is_some_and(fs::Metadata::is_dir) {
                return Err(Fault::failed(format!("{named} is a folder, and a file does not replace one")));
            }
            if let Some(folder) = replace_in.filter(|_| old.is_some()) {
                let set = SetAside::new(folder, WhySetAside::Replaced, vec![named]);
                Shelf::of(&daemon.folders).set_aside(&keeper, set)?;
            }
            let _known = KnownWrite::at(&keeper, &path);
            let mode = old.filter(fs::Metadata::is_file).map(|old| old.permissions());
            create(&path, &bytes, mode).map_err(failed_at(&path))?;
        }
        UserWork::Move { from, to } => {
            let from = entry_at(&from)?;
            let to = entry_at(&to)?;
            let _known = KnownWrite::at_each(&keeper, &[&from, &to]);
            move_entry(&from, &to)?;
        }
        UserWork::Copy { from, to, paths } => {
            for path in paths {
                let copy = entry_at(&to.join(&path))?;
                let original = entry_at(&from.join(&path))?;
                let _known = KnownWrite::at(&keeper, &copy);
                if copy.symlink_metadata().is_err() {
                    make_room_for(&copy).and_then(|()| fs::copy(&original, &copy)).map_err(failed_at(&original))?;
                }
            }
        }
        UserWork::Relist { from, to } => Shelf::of(&daemon.folders).relist(&from, &to)?,
        UserWork::SetAside(set) => Shelf::of(&daemon.folders).set_aside(&keeper, set)?,
        UserWork::BringBack { id, in_git } => Shelf::of(&daemon.folders).bring_back(&keeper, id, &in_git)?,
    }
    Ok(Outcome::Nothing)
}

/// The links above it are followed. If it is a link itself, the link is meant.
fn entry_at(path: &HostPath) -> Result<PathBuf, Fault> {
    let named = absolute(path, &home());
    let Some((parent, name)) = named.parent().zip(named.file_name()) else {
        return Err(Fault::failed(format!("{path} does not end in a name")));
    };
    Ok(real_path(parent).map_err(failed_at(&named))?.join(name))
}

/// Makes the folders above it, and fails if something is there.
fn make_room_for(path: &Path) -> io::Result<()> {
    if path.symlink_metadata().is_ok() {
        return Err(io::Error::new(io::ErrorKind::AlreadyExists, "it exists already"));
    }
    fs::create_dir_all(path.parent().unwrap_or(path))
}

fn create(path: &Path, bytes: &[u8], mode: Option<fs::Permissions>) -> io::Result<()> {
    make_room_for(path)?;
    let mut file = File::create_new(path)?;
    let mode_is_set = mode.map_or(Ok(()), |mode| file.set_permissions(mode));
    let written = mode_is_set.and_then(|()| file.write_all(bytes)).and_then(|()| file.sync_all());
    if written.is_err() {
        let _ = fs::remove_file(path);
    }
    written
}

fn move_entry(from: &Path, to: &Path) -> Result<(), Fault> {
    let facts = sys::facts_of(from).map_err(failed_at(from))?;
    if to.starts_with(from) {
        return Err(Fault::failed(format!("{} can't be moved into itself", from.display())));
    }
    // Where case does not count, the new name exists already.
    let only_changes_case = from.as_os_str().eq_ignore_ascii_case(to)
        && !facts.is_linked
        && sys::facts_of(to).is_ok_and(|there| there.identity == facts.identity);
    if only_changes_case {
        return fs::rename(from, to).map_err(failed_at(to));
    }
    make_room_for(to).and_then(|()| transfer(from, to)).map_err(failed_at(to))
}
