//! Stages, discards, commits and pushes.

use std::collections::HashSet;

use anyhow::{Context as _, Result, bail, ensure};
use mework_protocol::{git::GitStatus, problem::Problem, words::WrongCall};
use mework_shared::{
    HostPath, Id,
    wire::{SetAside, UserWork, WhySetAside},
};

use super::{
    repository::{Repository, items},
    status::status,
};
use crate::files;

const MAX_MESSAGE_BYTES: usize = 64 * 1024;

pub async fn stage(repository: &Repository, paths: &[HostPath], is_staged: bool) -> Result<()> {
    repository.context().surroundings.require_user("stage files")?;
    if !is_staged {
        return repository.change_paths(&["reset", "--quiet"], &relative(repository, paths)?).await;
    }
    // Git refuses the name of a file whose deletion is staged already.
    let files = required_status(repository).await?.files;
    let done: HashSet<&HostPath> = files.iter().filter(|file| !file.is_unstaged).map(|file| &file.path).collect();
    let due: Vec<HostPath> = paths.iter().filter(|path| !done.contains(path)).cloned().collect();
    repository.change_paths(&["add", "--all"], &relative(repository, &due)?).await
}

/// What the files held, and what was staged of them, is set aside first.
pub async fn discard(repository: &Repository, paths: Vec<HostPath>) -> Result<Id> {
    repository.context().surroundings.require_user("discard changes")?;
    let now = required_status(repository).await?;
    let changed: HashSet<&HostPath> = now.files.iter().map(|file| &file.path).collect();
    ensure!(!paths.is_empty() && paths.iter().all(|path| changed.contains(path)), Problem::GitHasMoved);
    let names = relative(repository, &paths)?;
    let prefix = repository.prefix().await?.unwrap_or_default();
    let index = repository.read(&["ls-files", "--stage", "-z"]).await?;
    let committed = match now.commit {
        Some(_) => repository.read(&["ls-tree", "-r", "--name-only", "-z", "HEAD"]).await?,
        None => String::new(),
    };

    // Each is first taken out, since the index may have had none of it, or several sides of a conflict.
    let no_blob = "0".repeat(now.commit.as_ref().map_or(40, String::len));
    let mut staged: String = names.iter().map(|name| format!("0 {no_blob}\t{prefix}{name}\0")).collect();
    let wanted: HashSet<&str> = names.iter().copied().collect();
    for (blob, name) in items(&index).filter_map(|item| item.split_once('\t')).filter(|(_, name)| wanted.contains(name))
    {
        staged += &format!("{blob}\t{prefix}{name}\0");
    }
    let set = SetAside::new(repository.folder().clone(), WhySetAside::Discarded, paths.clone());
    let id = files::set_aside(repository.host(), SetAside { staged, ..set }).await?;
    let restored: Vec<&str> = items(&committed).filter(|name| wanted.contains(name)).collect();
    let restoring = async {
        repository.change_paths(&["reset", "--quiet"], &names).await?;
        repository.change_paths(&["checkout", "--quiet"], &restored).await
    };
    if let Err(error) = restoring.await {
        files::change(repository.host(), UserWork::BringBack { id, in_git: paths.clone() }).await?;
        return Err(error);
    }
    Ok(id)
}

/// For whatever was set aside, in a repository or not.
pub async fn bring_back(repository: &Repository, id: Id) -> Result<()> {
    let host = repository.host();
    let all = files::list_set_aside(host, repository.folder().clone()).await?;
    let set = all.into_iter().find(|set| set.id == id);
    let set = set.context("that has been brought back already, or is no longer kept")?;
    let mut in_git = Vec::new();
    let mut is_staged_anew = false;
    if set.why == WhySetAside::Discarded
        && let Some(now) = status(repository).await?
    {
        in_git = set.paths.clone();
        in_git.retain(|path| now.files.iter().all(|file| file.path != *path));
        is_staged_anew = now.files.iter().any(|file| file.is_staged && set.paths.contains(&file.path));
    }
    files::change(host, UserWork::BringBack { id, in_git }).await?;
    if !set.staged.is_empty() && !is_staged_anew {
        let staging = repository.change(&["update-index", "-z", "--index-info"], &set.staged).await;
        staging.context("the files are back, but not what was staged of them")?;
    }
    Ok(())
}

/// Returns the new commit's short name. The repository's hooks run, as they would at a terminal.
pub async fn commit(repository: &Repository, message: &str, digest: Option<&str>) -> Result<String> {
    repository.context().surroundings.require_user("commit")?;
    let is_fit = !message.trim().is_empty() && message.len() <= MAX_MESSAGE_BYTES;
    ensure!(is_fit, WrongCall(format!("a commit needs a message of up to {} KiB", MAX_MESSAGE_BYTES >> 10)));
    if let Some(digest) = digest {
        ensure!(required_status(repository).await?.digest == digest, Problem::GitHasMoved);
    }
    let message = repository.context().redactor.redact(message);
    repository.change(&["commit", "--quiet", "--cleanup=whitespace", "--file=-"], &message).await?;
    Ok(repository.read(&["rev-parse", "--short", "HEAD"]).await?.trim().into())
}

/// To a branch of the same name, which becomes its upstream unless it has one. Returns that, with its remote.
pub async fn push(repository: &Repository, branch: &str) -> Result<String> {
    repository.context().surroundings.require_user("push")?;
    let now = required_status(repository).await?;
    ensure!(now.branch.as_deref() == Some(branch), Problem::GitHasMoved);
    let remote = remote_of(repository, branch).await?;
    let reference = format!("refs/heads/{branch}:refs/heads/{branch}");
    let tracking = if now.upstream.is_none() { "--set-upstream" } else { "--no-set-upstream" };
    repository.change(&["push", tracking, "--", &remote, &reference], "").await?;
    Ok(format!("{remote}/{branch}"))
}

/// As Git chooses it.
async fn remote_of(repository: &Repository, branch: &str) -> Result<String> {
    for key in [format!("branch.{branch}.pushRemote"), "remote.pushDefault".into(), format!("branch.{branch}.remote")] {
        if let Some(remote) = repository.look_up(&["config", "--get", &key]).await?.filter(|remote| remote != ".") {
            return Ok(remote);
        }
    }
    let remotes = repository.read(&["remote"]).await?;
    match remotes.lines().collect::<Vec<_>>()[..] {
        [only] => Ok(only.into()),
        ref several if several.contains(&"origin") => Ok("origin".into()),
        _ => bail!(Problem::NoRemote { branch: branch.into() }),
    }
}

async fn required_status(repository: &Repository) -> Result<GitStatus> {
    let outside = || format!("{}: {} is not in a Git repository", repository.host().label(), repository.folder());
    status(repository).await?.with_context(outside)
}

fn relative<'a>(repository: &Repository, paths: &'a [HostPath]) -> Result<Vec<&'a str>> {
    let folder = repository.folder();
    if let Some(path) = paths.iter().find(|path| path.as_str().contains(char::REPLACEMENT_CHARACTER)) {
        bail!("{}: the name of {path} is not UTF-8, so use git in a terminal for it", repository.host().label());
    }
    let below = |path: &'a HostPath| path.below(folder).ok_or_else(|| WrongCall(format!("{path} is not in {folder}")));
    Ok(paths.iter().map(below).collect::<Result<_, _>>()?)
}
