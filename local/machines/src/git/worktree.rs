//! Makes, describes and finishes the worktree of a conversation or a task. `original` is always the project's folder.

use anyhow::{Result, bail, ensure};
use mework_hosts::calls;
use mework_protocol::{
    confirmation::Concern,
    problem::{Problem, Thing},
    words::{self, WrongCall},
    worktree::{Finish, Finished, NewWorktree, Worktree, WorktreeWork},
};
use mework_shared::{
    HostPath, Id,
    wire::{FileBody, UserWork, WORKTREE_BRANCHES, WhySetAside},
};

use super::repository::{Repository, items};
use crate::files;

const INCLUDE_FILE: &str = ".worktreeinclude";
const MAX_NAME_CHARS: usize = 64;
const MAX_COPIED_FILES: usize = 10_000;
const MAX_LEFT_BEHIND: usize = 20;

pub fn check_name(name: &str) -> Result<(), WrongCall> {
    let has_plain_characters = name.chars().all(|c| c.is_alphanumeric() || "._-/".contains(c));
    let is_plain_part =
        |part: &str| part.starts_with(char::is_alphanumeric) && !part.ends_with('.') && !part.ends_with(".lock");
    if has_plain_characters
        && name.split('/').all(is_plain_part)
        && !name.contains("..")
        && name.chars().count() <= MAX_NAME_CHARS
    {
        return Ok(());
    }
    Err(WrongCall(format!(
        "{:?} won't do as a worktree's name: it has 1 to {MAX_NAME_CHARS} letters, digits and . _ - /",
        words::headline(name, 80)
    )))
}

/// Of the last commit. Returns the workspace's own folder in it too.
pub async fn create(original: &Repository, wanted: &NewWorktree) -> Result<(Worktree, HostPath)> {
    original.context().surroundings.require_user("make a worktree")?;
    let name = wanted.name.clone().unwrap_or_else(|| Id::random().to_string()[..6].into());
    check_name(&name)?;
    let host = original.host();
    let branch = format!("{WORKTREE_BRANCHES}{name}");
    let reference = format!("refs/heads/{branch}");
    let (prefix, base, target, taken) = tokio::try_join!(
        original.prefix(),
        original.commit_of("HEAD"),
        original.branch(),
        original.commit_of(&reference)
    )?;
    let Some((prefix, base)) = prefix.zip(base) else {
        bail!(Problem::NoRepository { machine: host.label().into(), folder: original.folder().to_string() });
    };
    ensure!(taken.is_none(), Problem::NameInUse { kind: Thing::Branch, name: branch });

    // Outside the agent's own folder, so that an uninstall takes nobody's work.
    let own_name =
        format!("{}-{}-{}", original.folder().file_name(), name.replace('/', "-"), &Id::random().to_string()[..4]);
    let named = host.connect().await?.home.join(".mework/worktrees").join(&own_name);
    original.change(&["worktree", "add", "--quiet", "-b", &branch, named.as_str(), &base], "").await?;
    let folder = host.work(calls::open_folder(named)).await?.path;
    let worktree = Worktree { branch, folder, original: original.folder().clone(), target, base };
    let furnishing = async {
        // The folder may hold nothing that is committed.
        host.work(calls::make_folder(worktree.folder.join(&prefix))).await?;
        let path = host.work(calls::open_folder(worktree.folder.join(&prefix))).await?.path;
        let patterns = [included(original).await, wanted.copies.clone()].concat();
        copy_ignored(original, &path, &patterns).await?;
        anyhow::Ok(path)
    };
    match furnishing.await {
        Ok(path) => Ok((worktree, path)),
        Err(error) => {
            remove(original, &worktree).await;
            Err(error)
        }
    }
}

async fn included(original: &Repository) -> Vec<String> {
    let file = original.host().work(calls::read_file(original.folder().join(INCLUDE_FILE))).await;
    let Ok(FileBody::Text(text)) = file.map(|file| file.body) else { return Vec::new() };
    text.lines().filter(|line| !line.trim().is_empty() && !line.starts_with('#')).map(str::to_owned).collect()
}

/// Copies the ignored files that the patterns match to the folder `to`, unless they are there. Returns them.
pub async fn copy_ignored(original: &Repository, to: &HostPath, patterns: &[String]) -> Result<Vec<String>> {
    if patterns.is_empty() {
        return Ok(Vec::new());
    }
    // A pattern with a slash at its start or in its middle counts from the folder, and Git counts from its top.
    let prefix = original.prefix().await?.unwrap_or_default();
    let option = |pattern: &String| {
        let (negation, rest) = pattern.strip_prefix('!').map_or(("", pattern.as_str()), |rest| ("!", rest));
        match rest.trim_end_matches('/').contains('/') {
            true => format!("--exclude={negation}/{prefix}{}", rest.trim_start_matches("./").trim_start_matches('/')),
            false => format!("--exclude={pattern}"),
        }
    };
    let options: Vec<String> = patterns.iter().map(option).collect();
    let listing = ["ls-files", "--others", "--ignored", "-z"].into_iter().chain(options.iter().map(String::as_str));
    let matching = original.read(&listing.collect::<Vec<_>>()).await?;
    let ignored = original.try_read(&["check-ignore", "--stdin", "-z"], &matching).await?;
    let ignored = String::from_utf8_lossy(&ignored.output);
    let paths: Vec<String> = items(&ignored).filter(|path| !path.ends_with('/')).map(str::to_owned).collect();
    let too_many =
        format!("{} ignored files match, and at most {MAX_COPIED_FILES} are copied into a worktree", paths.len());
    ensure!(paths.len() <= MAX_COPIED_FILES, WrongCall(too_many));
    let copy = UserWork::Copy { from: original.folder().clone(), to: to.clone(), paths: paths.clone() };
    files::change(original.host(), copy).await?;
    Ok(paths)
}

/// `path` is the workspace's own folder in it.
pub async fn describe(original: &Repository, worktree: &Worktree, path: &HostPath) -> Result<WorktreeWork> {
    let host = original.host();
    let own = original.at(&worktree.folder);
    let inside = original.at(path);
    let (checked_out, theirs) = tokio::try_join!(original.branch(), original.commit_of("HEAD"))?;
    let theirs = theirs.unwrap_or(worktree.base.clone());
    let reference = format!("refs/heads/{}", worktree.branch);
    let count = ["rev-list", "--count", "--ignore-missing", "HEAD", &reference, "--not", &theirs];
    let fork = ["merge-base", "HEAD", &theirs];
    let ignored = ["ls-files", "--others", "--ignored", "--exclude-standard", "--directory", "-z"];
    let (commits, since, theirs_ignored, own_ignored) =
        tokio::try_join!(own.read(&count), own.look_up(&fork), original.read(&ignored), inside.read(&ignored))?;
    let since = since.unwrap_or(worktree.base.clone());
    let is_lacking = |name: &&str| !name.ends_with('/') && items(&own_ignored).all(|own| own != *name);
    Ok(WorktreeWork {
        machine: host.label().into(),
        worktree: worktree.clone(),
        checked_out,
        commits: commits.trim().parse()?,
        changes: host.work(calls::uncommitted(worktree.folder.clone(), Some(since))).await?,
        left_behind: items(&theirs_ignored).filter(is_lacking).take(MAX_LEFT_BEHIND).map(str::to_owned).collect(),
    })
}

/// `message` is for what is not committed yet. Its checkout is set aside, since it may hold ignored files too.
pub async fn finish(original: &Repository, worktree: &Worktree, how: Finish, message: &str) -> Result<Finished> {
    let context = original.context();
    context.surroundings.require_user("finish a worktree")?;
    let branch = worktree.branch.clone();
    let own = original.at(&worktree.folder);
    let mut merged_into = None;
    match how {
        Finish::Merge => merged_into = Some(merge(original, &own, worktree, message).await?),
        Finish::Discard => confirm_discarding(original, worktree).await?,
    }
    let commit = original.commit_of(&format!("refs/heads/{branch}")).await?.unwrap_or(worktree.base.clone());
    Ok(Finished { branch, commit, merged_into, warnings: remove(original, worktree).await })
}

async fn confirm_discarding(original: &Repository, worktree: &Worktree) -> Result<()> {
    let branch = worktree.branch.clone();
    let (files, commits) = match original.host().work(calls::open_folder(worktree.folder.clone())).await {
        Ok(_) => {
            let work = describe(original, worktree, &worktree.folder).await?;
            if work.is_empty() {
                return Ok(());
            }
            (work.changes.files.len(), work.commits)
        }
        Err(error) if error.is_about_the_link() => return Err(error.into()),
        // Someone has removed its checkout.
        Err(_) => {
            let count = ["rev-list", "--count", "--ignore-missing", &format!("refs/heads/{branch}"), "--not", "HEAD"];
            (0, original.read(&count).await?.trim().parse()?)
        }
    };
    let question = format!(
        "This discards {branch}, with {} and {}. Its checkout is kept for 30 days.",
        words::count(files as u64, "changed file"),
        words::count(commits.into(), "commit")
    );
    original.context().confirm(question, Concern::DiscardWorktree { branch, files, commits })
}

/// Returns the branch that it went into. If it fails, the original is as it was.
async fn merge(original: &Repository, own: &Repository, worktree: &Worktree, message: &str) -> Result<String> {
    let branch = &worktree.branch;
    let machine = original.host().label();
    tokio::try_join!(refuse_if_busy(original), refuse_if_busy(own))?;
    let Some(target) = original.branch().await? else {
        bail!("{machine}: no branch is checked out in {}, so there is none to merge into", original.folder());
    };
    if own.branch().await?.as_ref() != Some(branch) {
        bail!("{machine}: {branch} is no longer checked out in {}; switch back to it first", worktree.folder);
    }
    if worktree.target.as_ref() != Some(&target) {
        let question =
            format!("{branch} was not made from {target}, which is checked out now, and into which it would go.");
        original
            .context()
            .confirm(question, Concern::MergeTarget { branch: branch.clone(), target: target.clone() })?;
    }

    own.change(&["add", "--all"], "").await?;
    if own.try_read(&["diff", "--cached", "--quiet"], "").await?.code != 0 {
        super::changes::commit(own, message, None).await?;
    }
    refuse_to_overwrite_ignored(original, branch).await?;
    let title = format!("Merge branch '{branch}'");
    let reference = format!("refs/heads/{branch}");
    let merging =
        ["merge", "--quiet", "--no-edit", "--no-autostash", "--no-squash", "--commit", "-m", &title, &reference];
    let Err(error) = original.change(&merging, "").await else { return Ok(target) };
    if original.commit_of("MERGE_HEAD").await?.is_none() {
        return Err(error);
    }
    let conflicts = original.read(&["diff", "--name-only", "--diff-filter=U", "-z"]).await;
    original.change(&["merge", "--abort"], "").await?;
    let files: Vec<String> = items(&conflicts?).map(str::to_owned).collect();
    ensure!(files.is_empty(), Problem::MergeConflict { branch: branch.clone(), target, files });
    Err(error)
}

async fn refuse_if_busy(repository: &Repository) -> Result<()> {
    for mark in ["MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD"] {
        if repository.commit_of(mark).await?.is_some() {
            let machine = repository.host().label().into();
            bail!(Problem::GitIsBusy { machine, folder: repository.folder().to_string() });
        }
    }
    Ok(())
}

/// Git takes an ignored file to be worthless, and would replace it with the branch's without a word.
async fn refuse_to_overwrite_ignored(original: &Repository, branch: &str) -> Result<()> {
    let top = original.at(&original.read(&["rev-parse", "--show-toplevel"]).await?.trim_end_matches('\n').into());
    let range = format!("HEAD...refs/heads/{branch}");
    let added = top.read(&["diff", "--name-only", "--no-renames", "--diff-filter=A", "-z", &range]).await?;
    let ignored = top.try_read(&["check-ignore", "--stdin", "-z"], &added).await?;
    for name in items(&String::from_utf8_lossy(&ignored.output)) {
        files::refuse_if_there(top.host(), &top.folder().join(name)).await?;
    }
    Ok(())
}

/// Returns what went wrong. By now its work is merged or given up, so nothing here is a failure of the whole.
pub async fn remove(original: &Repository, worktree: &Worktree) -> Vec<String> {
    let removing = async {
        let host = original.host();
        let folder = &worktree.folder;
        let status = original.at(folder).look_up(&["status", "--porcelain", "--ignored"]).await;
        let is_on_its_branch =
            original.at(folder).branch().await.is_ok_and(|now| now.as_ref() == Some(&worktree.branch));
        let has_own_commits = original.read(&["branch", "--no-merged", "HEAD", "--list", &worktree.branch]).await?;
        let is_all_in_git =
            matches!(status, Ok(Some(listed)) if listed.is_empty()) && is_on_its_branch && has_own_commits.is_empty();
        let has_submodules = original.commit_of(&format!("{}:.gitmodules", worktree.branch)).await?.is_some();
        if !is_all_in_git || has_submodules {
            let (under, paths) = (original.folder().clone(), vec![folder.clone()]);
            files::set_aside(host, under, paths, WhySetAside::Worktree, String::new()).await?;
        }
        original.change(&["worktree", "remove", folder.as_str()], "").await?;
        original.change(&["branch", "-D", &worktree.branch], "").await
    };
    let failure = removing.await.err();
    Vec::from_iter(failure.map(|error| format!("{} could not be cleared away: {error:#}", worktree.branch)))
}
