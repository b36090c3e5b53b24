//! Paths, and what lies above and below them.

use std::{
    collections::BTreeSet,
    ops::Bound,
    path::{Path, PathBuf},
};

#[derive(Clone, Default)]
pub struct PathSet(BTreeSet<PathBuf>);

impl PathSet {
    pub fn insert(&mut self, path: &Path) {
        self.0.insert(path.into());
    }

    pub fn iter(&self) -> impl Iterator<Item = &Path> {
        self.0.iter().map(PathBuf::as_path)
    }

    pub fn contains(&self, path: &Path) -> bool {
        self.0.contains(path)
    }

    pub fn has_one_above(&self, path: &Path) -> bool {
        !self.0.is_empty() && path.ancestors().skip(1).any(|folder| self.0.contains(folder))
    }

    pub fn has_one_below(&self, path: &Path) -> bool {
        // Paths are ordered by their parts, so what is in a folder comes straight after it.
        let mut later = self.0.range::<Path, _>((Bound::Excluded(path), Bound::Unbounded));
        later.next().is_some_and(|next| next.starts_with(path))
    }

    /// Whether it has the path, or one above or below it.
    pub fn touches(&self, path: &Path) -> bool {
        self.contains(path) || self.has_one_below(path) || self.has_one_above(path)
    }
}

impl<'a> FromIterator<&'a Path> for PathSet {
    fn from_iter<I: IntoIterator<Item = &'a Path>>(paths: I) -> Self {
        Self(paths.into_iter().map(Path::to_owned).collect())
    }
}
