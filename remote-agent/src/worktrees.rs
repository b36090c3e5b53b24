//! Git worktrees for the steps of a workflow. All of this blocks.

use std::{
    io,
    path::{Path, PathBuf},
};

use mework_shared::{
    HostPath,
    wire::{Fault, Outcome, WORKTREE_BRANCHES},
};

use crate::{files, locks, paths, sys, undo::Git};

pub struct Worktree {
    git: Git,
    root: PathBuf,
    /// Outside the agent's own folder, so that an uninstall takes nobody's work.
    folder: PathBuf,
    branch: String,
}

pub fn perform(
    git: Option<Git>,
    root: &HostPath,
    name: &str,
    work: fn(&Worktree) -> io::Result<Outcome>,
) -> Result<Outcome, Fault> {
    let (git, root) =
        (git.ok_or_else(|| Fault::failed("a worktree needs git, which is not installed"))?, files::real_folder(root)?);
    let worktree = Worktree {
        git,
        root,
        folder: paths::home().join(".mework/worktrees").join(name),
        branch: format!("{WORKTREE_BRANCHES}{name}"),
    };
    let alone_in_its_repository = || {
        let _alone = hold_repository(&worktree.git, &worktree.root)?;
        work(&worktree)
    };
    alone_in_its_repository()
        .map_err(|error| Fault::failed(format!("a worktree of {}: {}", worktree.root.display(), files::cause(&error))))
}

/// Git's own locks fail instead of waiting.
pub fn hold_repository(git: &Git, folder: &Path) -> io::Result<impl Sized + use<>> {
    let repository = folder.join(git.line(folder, &["rev-parse", "--git-common-dir"])?);
    Ok(locks::hold(&sys::canonicalize(repository)?.join("worktrees")))
}

impl Worktree {
    fn git(&self, folder: &Path, arguments: &[&str]) -> io::Result<String> {
        self.git.line(folder, &[&["-c", "core.hooksPath=/dev/null"], arguments].concat())
    }

    fn workspace(&self) -> io::Result<Outcome> {
        let inside = self.folder.join(self.git(&self.root, &["rev-parse", "--show-prefix"])?);
        Ok(Outcome::Saved(files::host_path(&sys::canonicalize(inside)?)))
    }

    pub fn add(&self) -> io::Result<Outcome> {
        if !self.folder.exists() {
            let added =
                self.git(&self.root, &["worktree", "add", "-b", &self.branch, &self.folder.to_string_lossy(), "HEAD"]);
            // Git has made the branch by then. This refuses one that holds work.
            added.inspect_err(|_| drop(self.git(&self.root, &["branch", "-d", &self.branch])))?;
        }
        self.workspace()
    }

    pub fn drop_if_unused(&self) -> io::Result<Outcome> {
        if !self.folder.exists() {
            return Ok(Outcome::Nothing);
        }
        let own_commits = self.git(
            &self.folder,
            &[
                "rev-list",
                "--max-count=1",
                "HEAD",
                &self.branch,
                "--not",
                &self.git(&self.root, &["rev-parse", "HEAD"])?,
            ],
        )?;
        if !own_commits.is_empty() || !self.git(&self.folder, &["status", "--porcelain"])?.is_empty() {
            return self.workspace();
        }
        self.git(&self.root, &["worktree", "remove", &self.folder.to_string_lossy()])?;
        self.git(&self.root, &["branch", "-D", &self.branch]).map(|_| Outcome::Nothing)
    }
}
