//! Finds where a path really leads, and whether the request may go there.

use std::{
    fs, io,
    path::{Component, Path, PathBuf},
};

use mework_shared::{
    HostPath,
    wire::{Fault, Outcome, Place, Request, Scope},
};

use super::{absolute, cause, host_path, real_folder};
use crate::sys;

const MAX_LINKS: u32 = 40;
const PROTECTED: [&str; 2] = [".git", ".mework"];

pub struct Bounds {
    root: PathBuf,
    pub spill: PathBuf,
    forbidden: Option<PathBuf>,
    scope: Scope,
}

pub struct Target {
    pub path: PathBuf,
    pub place: Place,
    pub allowed: bool,
}

impl Target {
    pub fn needs_approval(&self, diff: Option<String>) -> Outcome {
        Outcome::NeedsApproval(Request { path: host_path(&self.path), place: self.place, diff })
    }
}

impl Bounds {
    pub fn new(scope: Scope, spills: &Path) -> Result<Self, Fault> {
        let forbidden = scope.forbidden.as_ref().and_then(|path| real_path(Path::new(path.as_str())).ok());
        Ok(Self { root: real_folder(&scope.root)?, spill: spills.join(scope.spill.to_string()), forbidden, scope })
    }

    pub fn resolve(&self, path: &HostPath) -> Result<Target, Fault> {
        let named = absolute(path, &self.root);
        let real = real_path(&named).map_err(|error| self.fault(&named, error))?;
        if self.is_forbidden(&real) {
            return Err(Fault::failed(format!("{} is Mework's own data, which no tool may open", real.display())));
        }
        let roots =
            self.scope.other_roots.iter().map(|root| Path::new(root.as_str())).chain([&*self.root, &self.spill]);
        let within: Vec<&Path> = roots.filter_map(|root| real.strip_prefix(root).ok()).collect();
        // The name counts as well as the target: `.git` may itself be a link to a plain folder.
        let mut spellings = within.iter().copied().chain(named.strip_prefix(&self.root).ok());
        let place = match () {
            () if within.is_empty() && self.scope.skill_roots.iter().any(|root| real.starts_with(root.as_str())) => {
                Place::Protected
            }
            () if within.is_empty() => Place::Outside,
            () if spellings.any(is_protected) => Place::Protected,
            () => Place::Inside,
        };
        let allowed = self.scope.allowed.contains(&place) || self.scope.granted == Some(host_path(&real));
        Ok(Target { path: real, place, allowed })
    }

    pub fn is_forbidden(&self, path: &Path) -> bool {
        self.forbidden.as_ref().is_some_and(|forbidden| path.starts_with(forbidden))
    }

    pub fn forbidden(&self) -> Option<PathBuf> {
        self.forbidden.clone()
    }

    /// Relative inside the workspace, so that a model can pass it straight to the next tool.
    pub fn shown(&self, path: &Path) -> String {
        match path.strip_prefix(&self.root) {
            Ok(relative) if relative.as_os_str().is_empty() => ".".into(),
            Ok(relative) => relative.to_string_lossy().into_owned(),
            Err(_) => path.to_string_lossy().into_owned(),
        }
    }

    pub fn fault(&self, path: &Path, error: io::Error) -> Fault {
        Fault::failed(format!("{}: {}", self.shown(path), cause(&error)))
    }
}

fn is_protected(relative: &Path) -> bool {
    relative.iter().any(|part| PROTECTED.iter().any(|name| part.eq_ignore_ascii_case(name)))
}

/// Like `canonicalize`, but the path, or the target of a link on it, need not exist yet.
pub fn real_path(path: &Path) -> io::Result<PathBuf> {
    sys::canonicalize(path).or_else(|_| follow(PathBuf::new(), path, &mut 0))
}

fn follow(mut real: PathBuf, rest: &Path, links: &mut u32) -> io::Result<PathBuf> {
    for component in rest.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => drop(real.pop()),
            Component::Prefix(_) | Component::RootDir => real.push(component),
            Component::Normal(name) => match fs::read_link(real.join(name)) {
                Ok(_) if *links == MAX_LINKS => return Err(io::Error::other("too many levels of symbolic links")),
                Ok(target) => {
                    *links += 1;
                    real = follow(real, &target, links)?;
                }
                Err(_) => {
                    real.push(name);
                    // Gives the stored spelling on a file system that ignores case.
                    real = sys::canonicalize(&real).unwrap_or(real);
                }
            },
        }
    }
    Ok(real)
}
