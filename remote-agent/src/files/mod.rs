//! The file tools. All of this blocks, and runs off the daemon's thread.

mod bounds;
pub mod browse;
mod change;
mod diff;
mod find;
pub mod find_text;
mod grep;
mod list;
mod notebook;
mod read;
mod search_file;
pub mod sources;
mod stamp;
mod walk;

use std::{
    io,
    path::{Path, PathBuf},
};

pub use mework_shared::io_cause as cause;
use mework_shared::{
    HostPath,
    wire::{Fault, Folder, Look, LookKind, Outcome},
};
use tokio_util::sync::CancellationToken;

pub use self::{
    bounds::{Bounds, OwnPlaces, Purpose},
    change::{change, replace::replace},
    diff::unified_diff,
    read::open,
    stamp::{changed_since, stamp},
    walk::{git_top, in_git},
};
use crate::{
    paths::{absolute, home},
    sys,
};

/// Only a read heeds `abandoned`. The others are for a [`crate::search`], which is killed.
pub fn look(bounds: &Bounds, look: Look, abandoned: &CancellationToken) -> Result<Outcome, Fault> {
    let target = bounds.resolve(&look.path)?;
    if !target.allowed {
        return Ok(Outcome::NeedsApproval(bounds::request_for(&[&target], None)));
    }
    let path = &target.path;
    std::fs::metadata(path).map_err(|error| bounds.fault(path, error))?;
    match look.kind {
        LookKind::List { depth } => list::list(bounds, path, depth).map(Outcome::Listing),
        LookKind::Find { pattern } => find::find(bounds, path, &pattern).map(Outcome::Found),
        LookKind::Grep(wanted) => grep::grep(bounds, path, &wanted).map(Outcome::Matches),
        LookKind::Read { first_line, last_line } => {
            read::read(path, first_line..=last_line, abandoned).map_err(|error| bounds.fault(path, error))
        }
    }
}

pub fn open_folder(path: &HostPath) -> Result<Folder, Fault> {
    let path = real_folder(path)?;
    Ok(Folder { in_git: in_git(&path), path: host_path(&path) })
}

/// The real path of an existing folder. A relative one starts at home.
pub fn real_folder(path: &HostPath) -> Result<PathBuf, Fault> {
    let full = absolute(path, &home());
    match sys::canonicalize(&full) {
        Ok(real) if real.is_dir() => Ok(real),
        Ok(_) => Err(Fault::failed(format!("{} is not a folder", full.display()))),
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            Err(Fault::failed(format!("the folder {} does not exist", full.display())))
        }
        Err(error) => Err(Fault::failed(format!("can't open the folder {}: {}", full.display(), cause(&error)))),
    }
}

/// As [`real_folder`], for a process to start in.
pub fn working_folder(path: &HostPath) -> Result<PathBuf, Fault> {
    let folder = real_folder(path)?;
    sys::check_enterable(&folder).map_err(failed_at(&folder))?;
    Ok(folder)
}

pub fn failed_at(path: &Path) -> impl Fn(std::io::Error) -> Fault {
    move |error| Fault::failed(format!("{}: {}", path.display(), cause(&error)))
}

pub fn host_path(path: &Path) -> HostPath {
    path.to_string_lossy().into()
}
