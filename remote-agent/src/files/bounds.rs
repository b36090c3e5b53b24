//! Finds where a path really leads, and whether the request may go there.

use std::{
    io,
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
};

use mework_shared::{
    HostPath, PathGlob,
    wire::{DeniedPath, Fault, Place, Request, Scope},
};
use serde::{Deserialize, Serialize};

use super::{cause, host_path, real_folder};
use crate::{
    any_path::AnyPath,
    environment::Environment,
    folders::Folders,
    paths::{absolute, home, real_path},
    places,
};

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Reading,
    Writing,
}

/// What only the daemon knows, for a search's process.
#[derive(Serialize, Deserialize)]
pub struct OwnPlaces {
    spill: AnyPath,
    temporary: AnyPath,
    hidden: Vec<AnyPath>,
}

pub struct Bounds {
    root: PathBuf,
    pub spill: PathBuf,
    /// With the root.
    inside: Vec<PathBuf>,
    scripts: Vec<PathBuf>,
    unwritable: Vec<PathGlob>,
    allowed: Vec<PathGlob>,
    screen: Arc<Screen>,
    scope: Scope,
}

/// What a walk passes over.
#[derive(Default)]
pub struct Screen {
    forbidden: Option<PathBuf>,
    hidden: Vec<PathBuf>,
    unreadable: Vec<PathGlob>,
    withheld: AtomicU32,
}

pub struct Target {
    pub path: PathBuf,
    pub place: Place,
    pub allowed: bool,
    denied_by: Option<DeniedPath>,
}

impl OwnPlaces {
    pub fn of(scope: &Scope, folders: &Folders, environment: &Environment) -> Self {
        let mut hidden = Vec::new();
        if scope.is_sandboxed {
            let paths = places::hidden_paths(folders, &environment.for_job(), &scope.limits.hidden);
            hidden.extend(paths.iter().flat_map(|path| real_path(path)).map(AnyPath::new));
        }
        let spill = AnyPath::new(folders.spills_of(scope.spill));
        Self { spill, temporary: AnyPath::new(folders.temporary(scope.spill)), hidden }
    }
}

/// One card for all of them.
pub fn request_for(targets: &[&Target], diff: Option<String>) -> Request {
    Request {
        paths: targets.iter().map(|target| host_path(&target.path)).collect(),
        place: targets.iter().map(|target| target.place).max().unwrap_or(Place::Inside),
        diff,
        denied_by: targets.iter().find_map(|target| target.denied_by.clone()),
    }
}

impl Target {
    /// Then not even a card may show what is in it.
    pub fn is_secret(&self) -> bool {
        self.denied_by.is_some() || (self.place == Place::Hidden && !self.allowed)
    }
}

impl Screen {
    /// It counts what a rule or the sandbox keeps back, so that the model can be told.
    pub fn passes_over(&self, path: &Path) -> bool {
        let is_withheld =
            self.hidden.iter().any(|hidden| hidden == path) || self.unreadable.iter().any(|glob| glob.covers(path));
        if is_withheld {
            self.withheld.fetch_add(1, Relaxed);
        }
        is_withheld || self.forbidden.as_deref() == Some(path)
    }

    pub fn withheld(&self) -> u32 {
        self.withheld.load(Relaxed)
    }
}

impl Bounds {
    pub fn new(scope: Scope, own: OwnPlaces, purpose: Purpose) -> Result<Self, Fault> {
        let real = |paths: &[HostPath]| -> Vec<PathBuf> {
            paths.iter().flat_map(|path| real_path(&absolute(path, &home()))).collect()
        };
        let root = real_folder(&scope.root)?;
        let mut workspaces: Vec<PathBuf> = scope.other_roots.iter().map(|root| root.as_str().into()).collect();
        if !workspaces.contains(&root) {
            workspaces.push(root.clone());
        }
        let mut inside = [workspaces.clone(), vec![own.spill.to_path_buf(), own.temporary.to_path_buf()]].concat();
        if scope.is_sandboxed {
            inside.extend(real(&scope.limits.writable));
        }
        let unwritable = if purpose == Purpose::Writing { &scope.limits.unwritable[..] } else { &[] };
        let screen = Screen {
            forbidden: real(scope.forbidden.as_slice()).pop(),
            hidden: own.hidden.iter().map(|path| path.to_path_buf()).collect(),
            unreadable: places::globs(&scope.limits.unreadable, &workspaces)?,
            withheld: AtomicU32::new(0),
        };
        Ok(Self {
            root,
            spill: own.spill.to_path_buf(),
            inside,
            scripts: real(&scope.limits.scripts),
            unwritable: places::globs(unwritable, &workspaces)?,
            allowed: places::globs(&scope.allowed_globs, &workspaces)?,
            screen: Arc::new(screen),
            scope,
        })
    }

    pub fn resolve(&self, path: &HostPath) -> Result<Target, Fault> {
        let named = absolute(path, &self.root);
        let real = real_path(&named).map_err(|error| self.fault(&named, error))?;
        if self.is_forbidden(&real) {
            return Err(Fault::failed(format!("{} is Mework's own data, which no tool may open", real.display())));
        }
        let place = self.place_of(&named, &real);
        let denying = |globs: &[PathGlob]| {
            globs.iter().find(|glob| glob.covers(&real) || glob.covers(&named)).map(|glob| glob.text().to_owned())
        };
        let denied_by = denying(&self.screen.unreadable).map(DeniedPath::Unreadable);
        let denied_by = denied_by.or(denying(&self.unwritable).map(DeniedPath::Unwritable));
        // A wide glob must not open what can run code, or the keys.
        let is_allowed_by_rule =
            matches!(place, Place::Inside | Place::Outside) && self.allowed.iter().any(|glob| glob.covers(&real));
        let has_leave =
            self.scope.allowed.contains(&place) || is_allowed_by_rule || self.scope.granted.contains(&host_path(&real));
        Ok(Target { path: real, place, allowed: has_leave && denied_by.is_none(), denied_by })
    }

    pub fn is_in_a_workspace(&self, real: &Path) -> bool {
        self.inside.iter().any(|root| real.starts_with(root))
    }

    /// Whether the name itself is one, wherever it leads.
    pub fn is_a_link(&self, path: &HostPath) -> bool {
        absolute(path, &self.root).is_symlink()
    }

    fn place_of(&self, named: &Path, real: &Path) -> Place {
        let roots: Vec<&PathBuf> = self.inside.iter().filter(|root| real.starts_with(root)).collect();
        // A workspace, or the conversation's own folder, may lie in a hidden one.
        let hides = |hidden: &PathBuf| real.starts_with(hidden) && !roots.iter().any(|root| root.starts_with(hidden));
        if self.screen.hidden.iter().any(hides) {
            return Place::Hidden;
        }
        if roots.is_empty() {
            let is_in_a_skill = self.scope.skill_roots.iter().any(|root| real.starts_with(root.as_str()));
            return if is_in_a_skill { Place::Protected } else { Place::Outside };
        }
        // The name counts as well as the target: `.git` may itself be a link to a plain folder.
        let spellings = roots.iter().flat_map(|root| real.strip_prefix(root)).chain(named.strip_prefix(&self.root));
        if spellings.flatten().any(places::is_protected_name) || self.scripts.iter().any(|script| script == real) {
            Place::Protected
        } else {
            Place::Inside
        }
    }

    pub fn is_forbidden(&self, path: &Path) -> bool {
        self.screen.forbidden.as_ref().is_some_and(|forbidden| path.starts_with(forbidden))
    }

    pub fn screen(&self) -> &Arc<Screen> {
        &self.screen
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
