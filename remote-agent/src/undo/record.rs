//! One turn's folder: `bytes`, to which versions of files are appended, and `index`, which says what they are.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::{self, Read, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
};

use mework_shared::{
    mux,
    wire::{ChangeSet, Checkpoint, CheckpointId, FileChange, FileStatus},
};
use serde::{Deserialize, Serialize};

use super::{
    shadow::Snapshot,
    version::{Kind, Version},
};
use crate::{
    files,
    locks::{self, Held},
};

const MAX_BYTES: u64 = 512 * 1024 * 1024;
const MAX_GAPS: usize = 20;
/// A record outlives the agent that wrote it. Another format takes another name.
const INDEX: &str = "index.1";

pub struct Record {
    held: Held,
    bytes: File,
    pub index: Index,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Index {
    pub roots: Vec<PathBuf>,
    pub forbidden: Option<PathBuf>,
    pub touched: Vec<Touched>,
    /// `None` until the turn's first command.
    pub trees: Option<Vec<Tree>>,
    /// Filled in by a seal.
    pub changed: BTreeMap<PathBuf, Changed>,
    pub gaps: Vec<String>,
}

/// A file that `write` or `edit` changed.
#[derive(Clone, Serialize, Deserialize)]
pub struct Touched {
    pub path: PathBuf,
    pub before: Kept,
    pub after: Option<Kept>,
    /// Then `before` may already be that command's work.
    pub after_a_command: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Tree {
    pub root: PathBuf,
    pub snapshot: Snapshot,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Changed {
    pub before: Kept,
    pub after: Kept,
    /// It is not certain that the turn made this change.
    pub is_doubtful: bool,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Kept {
    pub kind: Kind,
    digest: [u8; 32],
    offset: u64,
    length: u64,
}

impl Kept {
    /// Describes a version without storing it.
    pub fn of(version: &Version) -> Self {
        let (digest, length) = (blake3::hash(&version.bytes).into(), version.bytes.len() as u64);
        Self { kind: version.kind, digest, offset: 0, length }
    }

    pub fn is_same(&self, other: &Self) -> bool {
        let same_kind = match (self.kind, other.kind) {
            (Kind::File { is_executable: one, .. }, Kind::File { is_executable: other, .. }) => one == other,
            (one, other) => one == other && one != Kind::Unkept,
        };
        same_kind && self.digest == other.digest
    }

    pub fn read(&self, turns: &Path, id: CheckpointId) -> io::Result<Version> {
        let (mut file, mut bytes) = (File::open(turns.join(id.to_string()).join("bytes"))?, Vec::new());
        file.seek(SeekFrom::Start(self.offset))?;
        file.take(self.length).read_to_end(&mut bytes)?;
        let version = Version { kind: self.kind, bytes };
        if Self::of(&version).digest == self.digest {
            Ok(version)
        } else {
            Err(io::Error::other("its copy is damaged"))
        }
    }
}

impl Changed {
    pub fn described(&self, path: &Path) -> FileChange {
        let status = match (self.before.kind, self.after.kind) {
            (Kind::Absent, _) => FileStatus::Created,
            (_, Kind::Absent) => FileStatus::Deleted,
            _ => FileStatus::Changed,
        };
        FileChange { path: files::host_path(path), status, diff: None, changed_since: false }
    }
}

impl Index {
    pub fn summary(&self) -> ChangeSet {
        let files = self.changed.iter().map(|(path, changed)| changed.described(path));
        ChangeSet { files: files.collect(), gaps: self.gaps.clone(), failures: Vec::new() }
    }
}

impl Record {
    pub fn open(turns: &Path, id: CheckpointId) -> io::Result<Option<Self>> {
        let held = locks::hold(&turns.join(id.to_string()));
        read_index(held.folder())?.map(|index| Self::with(held, index)).transpose()
    }

    pub fn open_or_create(turns: &Path, checkpoint: &Checkpoint) -> io::Result<Self> {
        let held = locks::hold(&turns.join(checkpoint.id.to_string()));
        fs::create_dir_all(held.folder())?;
        let index = read_index(held.folder())?.unwrap_or_else(|| Index {
            roots: checkpoint.roots.iter().map(|root| root.as_str().into()).collect(),
            forbidden: checkpoint.forbidden.as_ref().and_then(|path| files::real_folder(path).ok()),
            ..Index::default()
        });
        Self::with(held, index)
    }

    fn with(held: Held, index: Index) -> io::Result<Self> {
        let bytes = File::options().create(true).append(true).open(held.folder().join("bytes"))?;
        Ok(Self { held, bytes, index })
    }

    pub fn keep(&mut self, version: &Version) -> io::Result<Kept> {
        let kept = Kept { offset: self.bytes.metadata()?.len(), ..Kept::of(version) };
        if kept.offset + kept.length > MAX_BYTES {
            return Err(io::Error::other(format!("a turn's copies are limited to {} MiB", MAX_BYTES >> 20)));
        }
        // Half a copy would take the room that the change itself needs.
        self.bytes.write_all(&version.bytes).map(|()| kept).inspect_err(|_| drop(self.bytes.set_len(kept.offset)))
    }

    pub fn note_gap(&mut self, path: &Path, error: &io::Error) {
        let gap = format!("changes to {} were not kept: {}", path.display(), files::cause(error));
        if self.index.gaps.len() < MAX_GAPS && !self.index.gaps.contains(&gap) {
            self.index.gaps.push(gap);
        }
    }

    pub fn save(&self) -> io::Result<()> {
        let draft = self.held.folder().join("draft");
        fs::write(&draft, mux::encode(&self.index))?;
        fs::rename(draft, self.held.folder().join(INDEX))
    }
}

fn read_index(folder: &Path) -> io::Result<Option<Index>> {
    match fs::read(folder.join(INDEX)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        bytes => mux::decode(&bytes?).map(Some).map_err(io::Error::other),
    }
}
