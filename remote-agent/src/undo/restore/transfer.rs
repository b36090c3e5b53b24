//! Moves a file or a folder, also to another file system.

use std::{
    fs::{self, File},
    io,
    path::Path,
};

use crate::{
    sys::{self, Shape},
    undo::state::folder_attributes,
};

/// Nothing that is at `to` is replaced.
pub fn transfer(from: &Path, to: &Path) -> io::Result<()> {
    if to.symlink_metadata().is_ok() {
        return Err(io::ErrorKind::AlreadyExists.into());
    }
    match fs::rename(from, to) {
        Err(error) if error.kind() == io::ErrorKind::CrossesDevices => {}
        result => return result,
    }
    if let Err(error) = copy(from, to).and_then(|()| sys::sync_folder(to.parent().unwrap_or(to))) {
        let _ = remove(to);
        return Err(error);
    }
    remove(from).map_err(|error| io::Error::other(format!("{error}; a whole copy is at {}", to.display())))
}

/// An error if something in it can't be copied.
pub fn size_to_copy(path: &Path) -> io::Result<u64> {
    let facts = sys::facts_of(path)?;
    match facts.shape {
        Shape::File => sys::open_resolved(path).map(|_| facts.size),
        Shape::Link => Ok(facts.size),
        Shape::Folder => fs::read_dir(path)?.map(|entry| size_to_copy(&entry?.path())).sum(),
        Shape::Special => Err(special()),
    }
}

pub fn remove(path: &Path) -> io::Result<()> {
    let facts = sys::facts_of(path)?;
    if facts.shape != Shape::Folder {
        return fs::remove_file(path);
    }
    // Some package managers make their folders read-only.
    let _ = sys::set_mode(path, facts.mode | 0o700);
    for entry in fs::read_dir(path)? {
        remove(&entry?.path())?;
    }
    fs::remove_dir(path)
}

fn copy(from: &Path, to: &Path) -> io::Result<()> {
    let facts = sys::facts_of(from)?;
    match facts.shape {
        Shape::File => {
            let mut source = sys::open_resolved(from)?;
            let mut target = sys::temporary_file_in(to.parent().unwrap_or(to), 0o600)?;
            io::copy(&mut source, target.as_file_mut())?;
            // The other file system may have no place for these.
            let _ = sys::attributes_of(&source).and_then(|found| sys::set_attributes(target.as_file(), &found));
            target.as_file().set_modified(source.metadata()?.modified()?)?;
            target.as_file().sync_all()?;
            target.persist_noclobber(to)?;
        }
        Shape::Link => return sys::make_link(fs::read_link(from)?, to),
        Shape::Folder => {
            fs::create_dir(to)?;
            sys::set_mode(to, 0o700)?;
            for entry in fs::read_dir(from)? {
                let name = entry?.file_name();
                copy(&from.join(&name), &to.join(&name))?;
            }
            sys::sync_folder(to)?;
            let _ = File::open(to).and_then(|folder| sys::set_attributes(&folder, &folder_attributes(from)));
        }
        Shape::Special => return Err(special()),
    }
    sys::set_mode(to, facts.mode)
}

fn special() -> io::Error {
    io::Error::other("a pipe, a socket or a device can't be moved to another file system")
}
