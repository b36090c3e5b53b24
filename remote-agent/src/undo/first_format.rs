//! Reads the records that are named `index.1`.
//!
//! They have each file once, with no folders. A command's changes were found with a Git repository of the agent's own,
//! when the turn was sealed, so a turn that was never sealed still needs that repository.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs, io,
    path::{Path, PathBuf},
};

use mework_shared::{mux, wire::Reason};
use serde::Deserialize;

use super::{
    Git, Keeper, git,
    pack::{self, Digest, Packed},
    record::{Change, Record, Step, gap_at},
    state::{FolderKind, Kept, Node, RecordId, State},
};
use crate::any_path::AnyPath;
use crate::{files, folders, sys};

const INDEX: &str = "index.1";

#[derive(Deserialize)]
struct Index {
    roots: Vec<PathBuf>,
    forbidden: Option<PathBuf>,
    /// By `write` and `edit`.
    touched: Vec<Touched>,
    trees: Option<Vec<Tree>>,
    /// Filled in by the seal.
    changed: BTreeMap<PathBuf, Changed>,
    gaps: Vec<String>,
}

#[derive(Deserialize)]
struct Touched {
    path: PathBuf,
    before: Version,
    after: Option<Version>,
    after_a_command: bool,
}

#[derive(Deserialize)]
struct Tree {
    root: PathBuf,
    commit: String,
    /// They were there, but ignored or too large.
    unseen: Vec<PathBuf>,
}

#[derive(Deserialize)]
struct Changed {
    before: Version,
    after: Version,
    is_doubtful: bool,
}

#[derive(Clone, Copy, Deserialize)]
struct Version {
    kind: Kind,
    digest: Digest,
    offset: u64,
    length: u64,
}

#[derive(Clone, Copy, Deserialize)]
enum Kind {
    Absent,
    File { is_executable: bool, mode: Option<u32> },
    Link,
    Unkept,
}

pub struct Converted {
    pub roots: Vec<AnyPath>,
    pub step: Step,
    pub gaps: Vec<String>,
}

fn read_index(folder: &Path) -> io::Result<Option<Index>> {
    match fs::read(folder.join(INDEX)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        bytes => mux::decode(&bytes?).map(Some).map_err(io::Error::other),
    }
}

pub fn read(folder: &Path, id: RecordId) -> io::Result<Option<Converted>> {
    let Some(index) = read_index(folder)? else { return Ok(None) };
    let mut step = Vec::new();
    for (path, changed) in &index.changed {
        let after = state_of(changed.after, None, folder, id)?;
        let before = state_of(changed.before, after.mode(), folder, id)?;
        step.push(Change {
            doubt: changed.is_doubtful.then_some(Reason::Unattended),
            ..Change::new(path, before, after)
        });
    }
    add_folders(&mut step, &index.roots);
    Ok(Some(Converted { roots: index.roots.into_iter().map(AnyPath::new).collect(), step, gaps: index.gaps }))
}

fn state_of(version: Version, later_mode: Option<u32>, folder: &Path, id: RecordId) -> io::Result<State> {
    let packed = Packed { digest: version.digest, offset: version.offset, length: version.length };
    Ok(match version.kind {
        Kind::Absent => State::Absent,
        Kind::Unkept => State::Unknown,
        Kind::Link => {
            let target = pack::read(&fs::File::open(folder.join("bytes"))?, &packed)?;
            State::Link(AnyPath::new(sys::path_from_bytes(&target)))
        }
        Kind::File { is_executable, mode } => {
            file_state(mode.unwrap_or(likely_mode(is_executable, later_mode)), Kept::Packed(id, packed), packed.digest)
        }
    })
}

fn file_state(mode: u32, kept: Kept, digest: Digest) -> State {
    State::File(Node { mode, digest: Some(digest), kept: Some(kept), ..Node::default() })
}

/// Git knew only whether a file was executable.
fn likely_mode(is_executable: bool, later_mode: Option<u32>) -> u32 {
    let mode = later_mode.unwrap_or(0o644);
    if is_executable { mode | (mode & 0o444) >> 2 } else { mode & !0o111 }
}

/// A folder that has nothing but the turn's new files is taken to be new too.
fn add_folders(step: &mut Step, roots: &[PathBuf]) {
    let created = step.iter().filter(|change| change.before.is_absent());
    let mut new: BTreeSet<PathBuf> = created.map(|change| change.path.to_path_buf()).collect();
    let is_below_a_root = |folder: &&Path| roots.iter().any(|root| folder.starts_with(root) && folder != root);
    let above = new.iter().flat_map(|path| path.ancestors().skip(1).take_while(is_below_a_root));
    let folders: BTreeSet<PathBuf> = above.map(Path::to_owned).collect();
    for folder in folders.into_iter().rev() {
        let State::Folder(node, _) = State::at(&folder) else { continue };
        if !crate::disk::children(&folder).all(|child| new.contains(&child)) {
            continue;
        }
        let now = State::Folder(node, FolderKind::Open);
        match step.iter_mut().find(|change| *change.path == folder) {
            Some(was_a_file) => was_a_file.after = now,
            None => step.push(Change::new(&folder, State::Absent, now)),
        }
        new.insert(folder);
    }
}

/// Does what the seal would have done, for a turn that was never sealed. By now, others may have changed files too.
pub fn finish(keeper: &Keeper, record: &mut Record) -> io::Result<()> {
    if !record.is_in_first_format() {
        return Ok(());
    }
    let folder = record.folder().to_owned();
    let Some(index) = read_index(&folder)? else { return Ok(()) };
    let mut befores = BTreeMap::new();
    for tree in index.trees.iter().flatten() {
        if let Err(error) = read_old_files(keeper, tree, record, &mut befores) {
            record.add_gap(gap_at(&tree.root, &error));
        }
    }
    befores.retain(|path: &PathBuf, _| !index.forbidden.as_ref().is_some_and(|folder| path.starts_with(folder)));
    let mut written = BTreeMap::new();
    for file in &index.touched {
        if !(file.after_a_command && befores.contains_key(&file.path)) {
            befores.insert(file.path.clone(), state_of(file.before, None, &folder, record.id())?);
        }
        if let Some(after) = file.after {
            written.insert(&file.path, state_of(after, None, &folder, record.id())?);
        }
    }
    let mut step = Vec::new();
    for (path, before) in befores {
        let (mut after, bytes) = State::read(&path);
        after.set_kept(bytes.and_then(|bytes| record.keep(&bytes).ok()));
        let is_as_written = written.get(&path).is_some_and(|written| written.is_same(&after));
        if !before.is_same(&after) {
            step.push(Change {
                doubt: (!is_as_written).then_some(Reason::Unattended),
                ..Change::new(&path, before, after)
            });
        }
    }
    add_folders(&mut step, &index.roots);
    record.correct_last_step(step);
    record.save()
}

fn read_old_files(
    keeper: &Keeper,
    tree: &Tree,
    record: &mut Record,
    befores: &mut BTreeMap<PathBuf, State>,
) -> io::Result<()> {
    let top = files::git_top(&tree.root).unwrap_or(&tree.root);
    let scratch = tempfile::tempdir_in(record.folder())?;
    let git: Git = keeper.git.clone().ok_or_else(|| io::Error::other("git is not installed"))?;
    let git = git
        .with_variable("GIT_DIR", &keeper.snapshots().join(folders::short_hash(top) + &folders::short_hash(&tree.root)))
        .with_variable("GIT_WORK_TREE", top)
        .with_variable("GIT_INDEX_FILE", &scratch.path().join("index"));
    git.output(top, &["read-tree", &tree.commit], &[])?;

    for name in git::items(&git.output(&tree.root, &["ls-files", "-z", "--others", "--exclude-standard"], &[])?) {
        let path = tree.root.join(sys::path_from_bytes(name));
        if !name.ends_with(b"/") && !tree.unseen.iter().any(|unseen| path.starts_with(unseen)) {
            befores.insert(path, State::Absent);
        }
    }
    git.output(top, &["update-index", "-q", "--refresh"], &[])?;
    let listed = git.output(&tree.root, &["diff-files", "-z", "--relative"], &[])?;
    let items: Vec<&[u8]> = git::items(&listed).collect();
    for pair in items.chunks_exact(2) {
        let about = String::from_utf8_lossy(pair[0]);
        let [old_mode, _, blob, ..] = about.split(' ').collect::<Vec<_>>()[..] else { continue };
        let path = tree.root.join(sys::path_from_bytes(pair[1]));
        let bytes = git.output(top, &["cat-file", "blob", blob], &[])?;
        let before = if old_mode == ":120000" {
            State::Link(AnyPath::new(sys::path_from_bytes(&bytes)))
        } else {
            let mode = likely_mode(old_mode == ":100755", State::at(&path).mode());
            file_state(mode, record.keep(&bytes)?, pack::digest_of(&bytes))
        };
        befores.insert(path, before);
    }
    Ok(())
}
