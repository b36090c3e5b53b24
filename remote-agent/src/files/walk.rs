//! What `ls`, `find` and `grep` skip.

use std::{path::Path, sync::Arc};

use globset::{Glob, GlobSet};
use ignore::{DirEntry, WalkBuilder, WalkParallel};
use mework_shared::wire::Fault;

use super::bounds::{Bounds, Screen};
use crate::{
    paths::{is_generated, is_version_control},
    threads,
};

#[derive(Clone, Copy, PartialEq)]
pub enum Ignored {
    Skip,
    Enter,
}

/// A glob on the name of an entry, or on its path below the top of the walk. `*` crosses `/`.
pub struct NameGlob {
    /// If it has none, all are wanted.
    wanted: GlobSet,
    unwanted: GlobSet,
}

impl NameGlob {
    pub fn new(pattern: &str) -> Result<Self, Fault> {
        // `*.py,*.md` is a list, though a name may have a comma too.
        Ok(Self { wanted: set_of(parts(pattern).chain([pattern]))?, unwanted: GlobSet::empty() })
    }

    /// What follows a `!` is left out.
    pub fn negatable(pattern: &str) -> Result<Self, Fault> {
        let unwanted = set_of(parts(pattern).filter_map(|part| part.strip_prefix('!')))?;
        if unwanted.is_empty() {
            return Self::new(pattern);
        }
        Ok(Self { wanted: set_of(parts(pattern).filter(|part| !part.starts_with('!')))?, unwanted })
    }

    pub fn matches(&self, entry: &DirEntry, top: &Path) -> bool {
        let below = entry.path().strip_prefix(top).unwrap_or(entry.path());
        let is_in = |set: &GlobSet| set.is_match(entry.file_name()) || set.is_match(below);
        (self.wanted.is_empty() || is_in(&self.wanted)) && !is_in(&self.unwanted)
    }
}

/// Splits at each comma that is not in brackets or braces.
fn parts(pattern: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    let separates = move |c: char| {
        depth += i32::from("{[".contains(c)) - i32::from("}]".contains(c));
        c == ',' && depth == 0
    };
    pattern.split(separates).map(str::trim)
}

fn set_of<'a>(patterns: impl Iterator<Item = &'a str>) -> Result<GlobSet, Fault> {
    let mut set = GlobSet::builder();
    for pattern in patterns {
        set.add(Glob::new(pattern.trim_start_matches("./")).map_err(Fault::failed)?);
    }
    set.build().map_err(Fault::failed)
}

/// Never follows links. `top` itself is entered even if it is ignored, since it was asked for by name.
pub fn walker(bounds: &Bounds, top: &Path, ignored: Ignored) -> WalkBuilder {
    walker_without(bounds.screen().clone(), top, ignored)
}

pub fn walker_without(screen: Arc<Screen>, top: &Path, ignored: Ignored) -> WalkBuilder {
    let skip_generated = ignored == Ignored::Skip && !in_git(top);
    let mut builder = WalkBuilder::new(top);
    builder.standard_filters(ignored == Ignored::Skip).hidden(false).filter_entry(move |entry| {
        let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
        let skipped = is_version_control(entry.file_name())
            || (is_folder && skip_generated && is_generated(entry.file_name()))
            || screen.passes_over(entry.path());
        !skipped
    });
    builder
}

pub fn in_parallel(mut walker: WalkBuilder) -> Result<WalkParallel, Fault> {
    Ok(walker.threads(threads::for_a_search().map_err(Fault::failed)?).build_parallel())
}

/// Whether [`Ignored::Skip`] would leave out an entry below `top`. Asking this of a few costs less than such a walk.
pub fn judge(top: &Path) -> impl FnMut(&DirEntry) -> bool {
    let (mut rules, skips_generated) = (WalkBuilder::new(top).hidden(false).build_matchers().remove(0), !in_git(top));
    move |entry| {
        let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
        (is_folder && skips_generated && is_generated(entry.file_name()))
            || rules.matched(entry.path().strip_prefix(top).unwrap_or(entry.path()), is_folder).is_ignore()
    }
}

pub fn git_top(path: &Path) -> Option<&Path> {
    path.ancestors().find(|folder| folder.join(".git").exists())
}

pub fn in_git(path: &Path) -> bool {
    git_top(path).is_some()
}
