//! A git repository of our own over a workspace's files. It shares nothing with the user's, which is only read.

use std::{
    collections::BTreeSet,
    fs,
    io::{self, Read},
    path::{Path, PathBuf},
    time::Duration,
};

use serde::{Deserialize, Serialize};

use super::{
    git::{self, Git, too_much},
    version::{Kind, MAX_FILE_BYTES, Version},
};
use crate::{
    disk, files, folders,
    locks::{self, Held},
    sys,
};

/// What one snapshot may add.
const MAX_FILES: usize = 200_000;
const MAX_BYTES: u64 = 1024 * 1024 * 1024;
const RETRY_TOO_MUCH_AFTER: Duration = Duration::from_secs(60 * 60);

const CONFIG: &str = "[core]\n\tautocrlf = false\n\tcompression = 1\n\tfsync = none\n\tsplitIndex = false\n\
                      \tuntrackedCache = false\n\tsparseCheckout = false\n\thooksPath = no-hooks\n\
                      \tlogAllRefUpdates = false\n[index]\n\tskipHash = true\n\
                      [user]\n\tname = Mework\n\temail = mework@localhost\n";
/// Files are kept byte for byte, whatever the workspace's `.gitattributes` say.
const ATTRIBUTES: &str = "* -text -filter -ident -working-tree-encoding\n";
const EMPTY_BLOB: &str = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391";

pub struct Shadow {
    held: Held,
    git: Git,
    /// For asking the user's repository.
    plain_git: Git,
    /// The top of the user's repository, so that its ignore rules apply. Without one, the workspace.
    top: PathBuf,
    root: PathBuf,
    hidden: Vec<PathBuf>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Snapshot {
    commit: String,
    /// Files and folders that were there, but ignored or too large. They are not new, should they show up later.
    unseen: Vec<PathBuf>,
}

pub struct Difference {
    pub path: PathBuf,
    old_mode: String,
    old_blob: String,
}

#[derive(Default)]
struct Status {
    changed: Vec<Vec<u8>>,
    ignored: Vec<Vec<u8>>,
    /// The index differs from `HEAD`, as after a snapshot that was cut short.
    is_staged: bool,
}

impl Shadow {
    pub fn open(git: Git, shadows: &Path, root: &Path, hidden: Vec<PathBuf>) -> io::Result<Self> {
        let top = crate::files::git_top(root).unwrap_or(root).to_owned();
        let held = locks::hold(&shadows.join(folders::short_hash(&top) + &folders::short_hash(root)));
        let folder = held.folder();
        let own = git.clone().with_variable("GIT_DIR", folder).with_variable("GIT_WORK_TREE", &top);
        // It is written last, so without it, making the repository was cut short.
        if !fs::read(folder.join("info/attributes")).is_ok_and(|text| text == ATTRIBUTES.as_bytes()) {
            let _ = fs::remove_dir_all(folder);
            fs::create_dir_all(folder.join("info"))?;
            own.output(root, &["-c", "init.defaultObjectFormat=sha1", "init", "--quiet", "--template="], &[])?;
            fs::write(folder.join("config"), fs::read_to_string(folder.join("config"))? + CONFIG)?;
            fs::write(folder.join("info/attributes"), ATTRIBUTES)?;
        }
        // This daemon holds the folder, so a lock is left over from a crash, unless another daemon has the same workspace.
        let _ = fs::remove_file(folder.join("index.lock"));
        let shadow = Self { held, git: own, plain_git: git, top, root: root.into(), hidden };
        fs::write(shadow.file("info/exclude"), shadow.exclusions())?;
        Ok(shadow)
    }

    fn file(&self, name: &str) -> PathBuf {
        self.held.folder().join(name)
    }

    fn exclusions(&self) -> String {
        let dot_git = self.top.join(".git");
        // In a linked worktree, `.git` is a file that points into `worktrees/NAME` of the main one.
        let linked = fs::read_to_string(&dot_git).ok();
        let linked = linked.as_deref().and_then(|text| text.trim().strip_prefix("gitdir: "));
        let repository = linked.map_or(dot_git.clone(), |folder| self.top.join(folder).join("../.."));
        let mut lines = vec![fs::read_to_string(repository.join("info/exclude")).unwrap_or_default()];
        lines.extend(files::GENERATED.iter().filter(|_| !dot_git.exists()).map(|name| format!("{name}/")));
        let inside = self.hidden.iter().filter_map(|folder| folder.strip_prefix(&self.top).ok());
        lines.extend(inside.map(|folder| format!("/{}/", folder.to_string_lossy().replace('\\', "/"))));
        lines.join("\n")
    }

    pub fn snapshot(&self) -> io::Result<Snapshot> {
        let refusal = self.file("too-much");
        if !disk::is_older(&refusal, RETRY_TOO_MUCH_AFTER) {
            return Err(too_much(&fs::read_to_string(refusal)?));
        }
        self.take_snapshot().inspect_err(|error| {
            if error.kind() == io::ErrorKind::QuotaExceeded {
                let _ = fs::write(refusal, error.to_string());
            }
        })
    }

    fn take_snapshot(&self) -> io::Result<Snapshot> {
        let Status { mut changed, mut ignored, mut is_staged } = self.status()?;
        let head = fs::read_to_string(self.file("HEAD"))?.trim().to_owned();
        let is_first = head.starts_with("ref:");
        if is_first || changed.iter().any(|path| path.ends_with(b".gitignore")) {
            let ignored_but_listed = ["ls-files", "-z", "--full-name", "--cached", "--ignored", "--exclude-standard"];
            let now_ignored = self.git.output(&self.root, &ignored_but_listed, &[])?;
            self.update_index(&["--force-remove"], git::items(&now_ignored))?;
            changed.retain(|path| !git::items(&now_ignored).any(|ignored| ignored == path));
            ignored.extend(git::items(&now_ignored).map(Vec::from));
            // What the user's repository tracks counts, whatever its rules say.
            let tracked = self.plain_git.output(&self.root, &ignored_but_listed, &[]).unwrap_or_default();
            changed.extend(git::items(&tracked).map(Vec::from));
            is_staged = true;
        }

        let (mut present, mut absent, mut bytes) = (Vec::new(), Vec::new(), 0);
        for name in &changed {
            let path = self.absolute(name);
            match path.symlink_metadata() {
                Ok(found) if found.len() > MAX_FILE_BYTES || self.hidden.iter().any(|at| path.starts_with(at)) => {
                    ignored.push(name.clone());
                    absent.push(name);
                }
                Ok(found) if found.is_symlink() || (found.is_file() && sys::open_resolved(&path).is_ok()) => {
                    bytes += found.len();
                    present.push(name);
                }
                _ => absent.push(name),
            }
        }
        if present.len() > MAX_FILES || bytes > MAX_BYTES {
            return Err(too_much(&format!("it has over {MAX_FILES} files or 1 GiB that are not ignored")));
        }
        let commit = if is_staged || !changed.is_empty() {
            self.update_index(&["--force-remove"], absent)?;
            self.update_index(&["--add", "--remove", "--replace"], present)?;
            self.commit()?
        } else {
            head
        };
        let unseen = ignored.iter().map(|name| self.absolute(name)).filter(|path| path.to_str().is_some());
        Ok(Snapshot { commit, unseen: unseen.collect() })
    }

    fn status(&self) -> io::Result<Status> {
        let arguments =
            ["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignored=matching", "--", "."];
        let mut entered = BTreeSet::new();
        loop {
            let (output, mut status) = (self.git.output(&self.root, &arguments, &[])?, Status::default());
            let mut nested = Vec::new();
            for line in git::items(&output) {
                match line.split_at_checked(3).ok_or(io::ErrorKind::InvalidData)? {
                    (b"!! ", path) => status.ignored.push(path.into()),
                    (b"?? ", path) if path.ends_with(b"/") => {
                        nested.extend(entered.insert(path.to_vec()).then_some(path));
                    }
                    ([_, b' ', _], _) => status.is_staged = true,
                    (_, path) => status.changed.push(path.into()),
                }
            }
            if nested.is_empty() {
                return Ok(status);
            }
            // Git enters a nested repository only if the index has a file in it. This one then shows as deleted.
            let line = |folder| [format!("100644 {EMPTY_BLOB}\t").as_bytes(), folder, b".mework-enter"].concat();
            let lines = git::input(nested.into_iter().map(line));
            self.git.output(&self.top, &["update-index", "-z", "--index-info"], &lines)?;
        }
    }

    fn update_index<T: AsRef<[u8]>>(&self, flags: &[&str], paths: impl IntoIterator<Item = T>) -> io::Result<()> {
        match git::input(paths) {
            none if none.is_empty() => Ok(()),
            paths => {
                self.git.output(&self.top, &[&["update-index"], flags, &["-z", "--stdin"]].concat(), &paths).map(drop)
            }
        }
    }

    /// With a `HEAD` that matches the index, `status` lists only what differs on disk.
    fn commit(&self) -> io::Result<String> {
        let id = |arguments: &[&str]| {
            self.git.output(&self.top, arguments, &[]).map(|line| String::from_utf8_lossy(&line).trim().to_owned())
        };
        let commit = id(&["commit-tree", "--no-gpg-sign", "-m", "Snapshot", &id(&["write-tree"])?])?;
        fs::write(self.file("HEAD.new"), format!("{commit}\n"))?;
        fs::rename(self.file("HEAD.new"), self.file("HEAD")).map(|()| commit)
    }

    /// How the workspace now differs from `then`.
    pub fn differences(&self, then: &Snapshot) -> io::Result<Vec<Difference>> {
        let now = self.snapshot()?;
        if now.commit == then.commit {
            return Ok(Vec::new());
        }
        let output =
            self.git.output(&self.top, &["diff-tree", "-r", "-z", "--no-renames", &then.commit, &now.commit], &[])?;
        let (mut items, mut differences) = (git::items(&output), Vec::new());
        let unseen: BTreeSet<&Path> = then.unseen.iter().map(PathBuf::as_path).collect();
        while let Some((about, name)) = items.next().zip(items.next()) {
            let (about, path) = (String::from_utf8_lossy(about), self.absolute(name));
            let [old_mode, _, old_blob, _, letter] = about.split(' ').collect::<Vec<_>>()[..] else { continue };
            let was_unseen = letter == "A" && path.ancestors().any(|folder| unseen.contains(folder));
            // A record holds paths as text.
            if !was_unseen && path.to_str().is_some() {
                differences.push(Difference { path, old_mode: old_mode[1..].into(), old_blob: old_blob.into() });
            }
        }
        Ok(differences)
    }

    /// Hands over each file as it was, one at a time.
    pub fn read_old(&self, differences: &[Difference], mut take: impl FnMut(&Path, Version)) -> io::Result<()> {
        let (made, existed): (Vec<_>, Vec<_>) = differences.iter().partition(|file| file.old_mode == "000000");
        made.into_iter().for_each(|file| take(&file.path, Version::ABSENT));
        if existed.is_empty() {
            return Ok(());
        }
        let blobs: String = existed.iter().map(|file| format!("{}\n", file.old_blob)).collect();
        self.git.stream(&self.top, &["cat-file", "--batch=%(objectsize)"], blobs.as_bytes(), |output| {
            for Difference { path, old_mode, .. } in existed {
                let (mut size, mut bytes) = (String::new(), Vec::new());
                output.read_line(&mut size)?;
                let size: u64 = size.trim().parse().map_err(|_| io::Error::other("the snapshot is damaged"))?;
                (&mut *output).take(size + 1).read_to_end(&mut bytes)?;
                bytes.pop();
                let is_executable = old_mode == "100755";
                let kind = if old_mode == "120000" { Kind::Link } else { Kind::File { is_executable, mode: None } };
                take(path, Version { kind, bytes });
            }
            Ok(())
        })
    }

    /// Those of `paths` that a snapshot would hold.
    pub fn not_ignored<'a>(&self, paths: impl Iterator<Item = &'a Path>) -> io::Result<Vec<PathBuf>> {
        let mut paths: Vec<&Path> = paths.filter(|path| !path.iter().any(|part| part == ".git")).collect();
        if !paths.is_empty() {
            let input = git::input(paths.iter().map(|path| path.as_os_str().as_encoded_bytes()));
            let ignored = self.git.output(&self.top, &["check-ignore", "-z", "--stdin"], &input)?;
            paths.retain(|path| !git::items(&ignored).any(|name| sys::path_from_bytes(name) == *path));
        }
        Ok(paths.into_iter().map(Path::to_owned).collect())
    }

    fn absolute(&self, name: &[u8]) -> PathBuf {
        self.top.join(sys::path_from_bytes(name)).components().collect()
    }
}
