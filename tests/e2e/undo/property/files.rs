//! What is in a folder of the host, read without Mework.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::{self, File},
    hash::{DefaultHasher, Hash, Hasher},
    os::unix::fs::{FileExt, MetadataExt},
    path::{Path, PathBuf},
};

#[derive(Clone, Debug, PartialEq)]
pub enum Thing {
    File { mode: u32, content: u64 },
    Folder { mode: u32 },
    Link(PathBuf),
}

impl Thing {
    pub fn content(&self) -> Option<u64> {
        match self {
            Self::File { content, .. } => Some(*content),
            _ => None,
        }
    }
}

/// By paths that start at the folder. Git's own files are left out.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Files(pub BTreeMap<PathBuf, Thing>);

impl Files {
    pub fn read(top: &Path) -> Self {
        let mut files = Self::default();
        let mut due = vec![PathBuf::new()];
        while let Some(folder) = due.pop() {
            for entry in fs::read_dir(top.join(&folder)).unwrap().map(Result::unwrap) {
                let name = folder.join(entry.file_name());
                let metadata = entry.metadata().unwrap();
                let mode = metadata.mode() & 0o7777;
                let thing = if metadata.is_symlink() {
                    Thing::Link(fs::read_link(entry.path()).unwrap())
                } else if metadata.is_file() {
                    Thing::File { mode, content: content_of(&entry.path(), metadata.len()) }
                } else if entry.file_name() == ".git" {
                    continue;
                } else {
                    due.push(name.clone());
                    Thing::Folder { mode }
                };
                files.0.insert(name, thing);
            }
        }
        files
    }

    pub fn contents(&self) -> BTreeSet<u64> {
        self.0.values().filter_map(Thing::content).collect()
    }

    pub fn differences(&self, other: &Self) -> BTreeSet<PathBuf> {
        let all = self.0.keys().chain(other.0.keys());
        all.filter(|path| self.0.get(*path) != other.0.get(*path)).cloned().collect()
    }
}

/// A large file is zeros, apart from its ends.
fn content_of(path: &Path, size: u64) -> u64 {
    let file = File::open(path).unwrap();
    let mut hasher = DefaultHasher::new();
    size.hash(&mut hasher);
    let mut end = vec![0; size.min(64 * 1024) as usize];
    for offset in [0, size - end.len() as u64] {
        file.read_exact_at(&mut end, offset).unwrap();
        end.hash(&mut hasher);
    }
    hasher.finish()
}
