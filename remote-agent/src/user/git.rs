//! Runs git with the arguments that the controller has chosen for a person.

use std::{io, path::Path, time::Duration};

use mework_shared::wire::{Fault, GitRan, GitRun, MAX_CARRIED_BYTES, Outcome};

use crate::{
    files,
    undo::{Git, Running, git::read_at_most},
    worktrees,
};

/// A hook may run a project's tests, and a push may be large.
const CHANGE_PATIENCE: Duration = Duration::from_secs(9 * 60);

pub fn read(git: Option<Git>, run: GitRun) -> Result<Outcome, Fault> {
    let folder = files::real_folder(&run.folder)?;
    // Otherwise `status` takes the index's lock, and a command of the user's may fail for it.
    let git = found(git)?.without_filters_of(&folder).with_variable("GIT_OPTIONAL_LOCKS", Path::new("0"));
    perform(git, &folder, &run).map_err(files::failed_at(&folder))
}

pub fn change(git: Option<Git>, run: GitRun) -> Result<Outcome, Fault> {
    let folder = files::real_folder(&run.folder)?;
    let git = found(git)?.with_patience(CHANGE_PATIENCE);
    let change = || {
        let is_about_worktrees = run.arguments.first().is_some_and(|first| first == "worktree");
        let _alone = is_about_worktrees.then(|| worktrees::hold_repository(&git, &folder)).transpose()?;
        // A turn's command that runs meanwhile must not be credited with what git changes.
        let running = Running::announce(None, vec![folder.clone()]);
        running.start();
        perform(git, &folder, &run)
    };
    change().map_err(files::failed_at(&folder))
}

fn found(git: Option<Git>) -> Result<Git, Fault> {
    git.ok_or_else(|| Fault::failed("git is not installed"))
}

fn perform(git: Git, folder: &Path, run: &GitRun) -> io::Result<Outcome> {
    // Nobody could answer a prompt.
    let git = git.without_variables(&run.hidden_variables).with_variable("GIT_TERMINAL_PROMPT", Path::new("0"));
    let arguments: Vec<&str> = run.arguments.iter().map(String::as_str).collect();
    let mut ended = git.run(folder, &arguments, &run.input, |output| read_at_most(output, MAX_CARRIED_BYTES as u64))?;
    let complaint = ended.complaints.make_contiguous().join("\n");
    Ok(Outcome::Git(GitRan { code: ended.code, output: ended.read.into(), complaint }))
}
