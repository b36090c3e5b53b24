//! What a confined command may do at each path.

use std::{
    collections::BTreeMap,
    ffi::OsStr,
    path::{Path, PathBuf},
};

use mework_shared::{
    HostPath, Id,
    wire::{Fault, Reach, Sandbox},
};
use serde::{Deserialize, Serialize};

use super::{caches, denied, keys, protected};
use crate::{
    any_path::AnyPath,
    environment::Variables,
    folders::Folders,
    paths::{absolute, home, real_path},
    sys,
};

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize, Deserialize)]
pub enum Access {
    Hidden,
    Read,
    Write,
}

/// Real paths, each of which decides for all below it, down to the next. The rest can be read.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Layout(BTreeMap<AnyPath, Access>);

/// Keys, Mework's own data and what the user has added. They need not exist.
pub fn hidden_paths(folders: &Folders, variables: &Variables, added: &[HostPath]) -> Vec<PathBuf> {
    let mut paths = keys::paths(&home(), variables);
    paths.extend([folders.base().into(), folders.undo(), folders.rescues()]);
    paths.extend(added.iter().map(|path| absolute(path, &home())));
    paths
}

impl Layout {
    pub fn of(sandbox: &Sandbox, conversation: Id, folders: &Folders, variables: &Variables) -> Result<Self, Fault> {
        let Sandbox { reach, paths: limits, .. } = sandbox;
        let home = home();
        let from_home = |paths: &[HostPath]| paths.iter().map(|path| absolute(path, &home)).collect::<Vec<_>>();
        let workspaces = from_home(&sandbox.workspaces);

        let mut layout = Self::default();
        layout.grant(&folders.temporary(conversation), Access::Write);
        layout.grant(&folders.spills_of(conversation), Access::Read);
        if *reach == Reach::Workspaces {
            let others = [caches::writable(&home, variables), from_home(&limits.writable), vec!["/dev/shm".into()]];
            for path in workspaces.iter().chain(others.iter().flatten()) {
                layout.grant(path, Access::Write);
            }
            let search_path = variables.get(OsStr::new("PATH")).into_iter().flat_map(std::env::split_paths);
            let is_outside = |folder: &PathBuf| !workspaces.iter().any(|workspace| folder.starts_with(workspace));
            let programs = search_path.filter(|folder| folder.is_absolute()).flat_map(|folder| real_path(&folder));
            let scripts = from_home(&limits.scripts).into_iter().filter(|script| !script.is_dir());
            let own = [folders.installs().into(), home.join(".mework")];
            let protected = workspaces.iter().flat_map(|workspace| protected::paths(workspace));
            for path in programs.filter(is_outside).chain(scripts).chain(own).chain(protected) {
                layout.limit(&path, Access::Read);
            }
            for path in denied::matching_paths(&denied::globs(&limits.unwritable, &workspaces)?)? {
                layout.deny(&path, Access::Read);
            }
        }
        for path in hidden_paths(folders, variables, &limits.hidden).into_iter().chain(sys::open_disks()) {
            layout.limit(&path, Access::Hidden);
        }
        for path in denied::matching_paths(&denied::globs(&limits.unreadable, &workspaces)?)? {
            layout.deny(&path, Access::Hidden);
        }
        Ok(layout)
    }

    pub fn grant(&mut self, path: &Path, access: Access) {
        if let Ok(real) = sys::canonicalize(path) {
            self.0.insert(AnyPath::new(real), access);
        }
    }

    /// What was granted further down stays so.
    pub fn limit(&mut self, path: &Path, access: Access) {
        let exists = path.symlink_metadata().is_ok();
        if !exists && self.access(path) != Access::Write {
            return;
        }
        // A link must not be replaced, nor what it leads to changed.
        let name = path.parent().and_then(|folder| Some(real_path(folder).ok()?.join(path.file_name()?)));
        for real in name.into_iter().chain(real_path(path)) {
            if self.access(&real) > access {
                self.0.insert(AnyPath::new(real), access);
            }
        }
    }

    /// A rule wins over what was granted further down.
    fn deny(&mut self, path: &Path, access: Access) {
        let real = real_path(path).unwrap_or(path.into());
        self.0.retain(|other, granted| !other.starts_with(&real) || *granted <= access);
        self.limit(path, access);
    }

    /// A folder comes before what is in it.
    pub fn entries(&self) -> impl Iterator<Item = (&Path, Access)> {
        self.0.iter().map(|(path, access)| (&**path, *access))
    }

    pub fn access(&self, path: &Path) -> Access {
        path.ancestors().find_map(|folder| self.0.get(folder)).copied().unwrap_or(Access::Read)
    }
}

#[cfg(target_os = "linux")]
impl Layout {
    pub fn at_or_below<'a>(&'a self, path: &'a Path) -> impl Iterator<Item = (&'a Path, Access)> {
        use std::ops::Bound::{Included, Unbounded};
        let from_it = self.0.range::<Path, _>((Included(path), Unbounded)).map(|(path, access)| (&**path, *access));
        from_it.take_while(move |(other, _)| other.starts_with(path))
    }

    /// Whether moving or replacing it would take a path out from under its entry.
    pub fn is_fixed(&self, path: &Path) -> bool {
        self.at_or_below(path).next().is_some()
    }

    /// A file system that ignores case takes `.GIT` for `.git`.
    pub fn may_write(&self, path: &Path) -> bool {
        let is_spelled_like = |barred: &Path| {
            let mut parts = path.iter();
            barred.iter().all(|part| parts.next().is_some_and(|own| own.eq_ignore_ascii_case(part)))
        };
        let deciding = self.entries().filter(|(entry, _)| is_spelled_like(entry));
        let deciding = deciding.max_by_key(|(entry, access)| (entry.iter().count(), *access != Access::Write));
        self.access(path) == Access::Write && deciding.is_some_and(|(_, access)| access == Access::Write)
    }

    pub fn hides_within_writable(&self) -> bool {
        let is_in_writable = |path: &Path| path.ancestors().any(|folder| self.access(folder) == Access::Write);
        self.entries().any(|(path, access)| access == Access::Hidden && path.exists() && is_in_writable(path))
    }
}
