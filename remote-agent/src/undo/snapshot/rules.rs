//! Which folders a snapshot stays out of, and which files count as ignored.

use std::{
    cell::OnceCell,
    collections::BTreeSet,
    path::{Path, PathBuf},
    rc::Rc,
};

use ignore::{
    Match,
    gitignore::{Gitignore, GitignoreBuilder, gitconfig_excludes_path},
};
use serde::{Deserialize, Serialize};

use crate::any_path::AnyPath;
use crate::{
    files, paths,
    sys::{self, Facts},
    undo::{Git, git, heads, state::FolderKind},
};

pub const IGNORE_FILE: &str = ".gitignore";
/// A folder that has one of these is a cache or a Python environment.
const MARKS: [&str; 2] = ["CACHEDIR.TAG", "pyvenv.cfg"];
/// Tools make folders with these names, but so do people.
const COMMON_NAMES: [&str; 4] = ["build", "dist", "target", "venv"];
/// Beside those of [`paths::is_generated`].
const CACHES: [&str; 9] =
    [".cache", ".turbo", ".parcel-cache", ".nuxt", ".svelte-kit", ".terraform", "coverage", "htmlcov", ".hypothesis"];

/// The rules for the entries of one folder. They are read only if an entry there has changed.
pub struct Rules {
    folder: PathBuf,
    above: Option<Rc<Rules>>,
    own: OnceCell<Own>,
}

struct Own {
    patterns: Gitignore,
    is_repository: bool,
    /// The folder is entered only because Git tracks something in it.
    is_ignored: bool,
}

impl Rules {
    pub fn at_root(root: &Path) -> Rc<Self> {
        let is_below_the_top = files::git_top(root).is_some_and(|top| top != root);
        let above = root.parent().filter(|_| is_below_the_top).map(Self::at_root);
        Rc::new(Self { folder: root.into(), above, own: OnceCell::new() })
    }

    pub fn below(self: &Rc<Self>, folder: &Path) -> Rc<Self> {
        Rc::new(Self { folder: folder.into(), above: Some(self.clone()), own: OnceCell::new() })
    }

    pub fn kind_of(&self, folder: &Path, tracked: &Tracked) -> FolderKind {
        let name = folder.file_name().unwrap_or_default();
        if paths::is_version_control(name) {
            return FolderKind::History;
        }
        if tracked.has(folder) {
            return FolderKind::Open;
        }
        let is_marked = || MARKS.iter().any(|mark| folder.join(mark).exists());
        // These ignore themselves, with a `.gitignore` of their own.
        if is_marked() && folder.join(IGNORE_FILE).exists() {
            return FolderKind::Generated;
        }
        let is_cache = || CACHES.iter().any(|cache| name == *cache) || is_marked();
        let is_surely_generated =
            || paths::is_generated(name) && (!COMMON_NAMES.iter().any(|common| name == *common) || is_marked());
        let is_ignored = self.is_ignored(folder, true) || (is_surely_generated() && !self.is_in_git());
        if !is_ignored {
            FolderKind::Open
        } else if paths::is_generated(name) || is_cache() {
            FolderKind::Generated
        } else {
            FolderKind::Ignored
        }
    }

    pub fn is_ignored(&self, path: &Path, is_folder: bool) -> bool {
        if self.own().is_ignored {
            return true;
        }
        let mut level = Some(self);
        while let Some(rules) = level {
            match rules.own().patterns.matched(path, is_folder) {
                Match::Ignore(_) => return true,
                Match::Whitelist(_) => return false,
                Match::None => level = rules.above.as_deref().filter(|_| !rules.own().is_repository),
            }
        }
        false
    }

    fn is_in_git(&self) -> bool {
        self.own().is_repository || self.above.as_ref().is_some_and(|above| above.is_in_git())
    }

    fn own(&self) -> &Own {
        self.own.get_or_init(|| {
            let git_folder = heads::git_folder(&self.folder);
            let mut sources = Vec::new();
            if let Some(git_folder) = &git_folder {
                sources.extend(gitconfig_excludes_path());
                sources.push(heads::common_folder(git_folder).join("info/exclude"));
            }
            sources.push(self.folder.join(IGNORE_FILE));
            let mut builder = GitignoreBuilder::new(&self.folder);
            // Opening a pipe would wait for ever. A rule that can't be read only makes the snapshot keep more.
            for source in sources.into_iter().filter(|source| source.is_file()) {
                builder.add(source);
            }
            let is_repository = git_folder.is_some();
            let is_ignored = self.above.as_ref().is_some_and(|above| above.is_ignored(&self.folder, true));
            Own {
                patterns: builder.build().unwrap_or_else(|_| Gitignore::empty()),
                is_repository,
                is_ignored: is_ignored && !is_repository,
            }
        })
    }
}

/// The files that the workspace's repository tracks although its rules ignore them.
#[derive(Default, Serialize, Deserialize)]
pub struct Tracked {
    files: BTreeSet<AnyPath>,
    /// Of Git's index, when it was asked.
    index: Option<Facts>,
}

impl Tracked {
    /// Whether it is one, or a folder that has one.
    pub fn has(&self, path: &Path) -> bool {
        self.files.range(AnyPath::new(path)..).next().is_some_and(|file| file.starts_with(path))
    }

    pub fn is_current(&self, root: &Path) -> bool {
        self.index == index_of(root)
    }

    pub fn has_same_files(&self, other: &Self) -> bool {
        self.files == other.files
    }

    /// Without git, there are none.
    pub fn ask(git: Option<&Git>, root: &Path) -> Self {
        let index = index_of(root);
        let arguments = ["ls-files", "-z", "--cached", "--ignored", "--exclude-standard"];
        let git = git.filter(|_| index.is_some());
        let listed = git.and_then(|git| git.output(root, &arguments, &[]).ok()).unwrap_or_default();
        let files = git::items(&listed).map(|name| AnyPath::new(root.join(sys::path_from_bytes(name)))).collect();
        Self { files, index }
    }
}

fn index_of(root: &Path) -> Option<Facts> {
    sys::facts_of(&heads::git_folder(files::git_top(root)?)?.join("index")).ok()
}
