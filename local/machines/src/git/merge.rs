//! Merges a worktree's branch into that of the project's folder.

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};
use mework_protocol::{confirmation::Concern, problem::Problem, worktree::Worktree};

use super::repository::{Repository, items};
use crate::files;

const SUBMODULE_MODE: &str = "160000";

/// Returns the branch that it went into. If it fails, the original is as it was.
pub(super) async fn merge(original: &Repository, worktree: &Worktree, message: &str) -> Result<String> {
    let own = &original.at(&worktree.folder);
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

    let names = inner_repositories_with_work(own, &target).await?;
    ensure!(names.is_empty(), Problem::InnerRepositories { names });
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
    let top = original.top().await?;
    let range = format!("HEAD...refs/heads/{branch}");
    let added = top.read(&["diff", "--name-only", "--no-renames", "--diff-filter=A", "-z", &range]).await?;
    let ignored = top.try_read(&["check-ignore", "--stdin", "-z"], &added).await?;
    for name in items(&String::from_utf8_lossy(&ignored.output)) {
        let is_free = files::refuse_if_there(top.host(), &top.folder().join(name)).await.is_ok();
        ensure!(is_free, Problem::IgnoredFileInTheWay { name: name.into() });
    }
    Ok(())
}

/// Of a repository inside, a merge carries only the name of a commit. So that commit must be on a remote.
async fn inner_repositories_with_work(own: &Repository, target: &str) -> Result<Vec<String>> {
    let mut names = BTreeSet::new();
    let status =
        ["status", "--porcelain=v2", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=none"];
    for item in items(&own.change(&status, "").await?) {
        match item.splitn(9, ' ').collect::<Vec<_>>()[..] {
            ["1", _, inside, .., name] if inside.contains(['M', 'U']) => names.insert(name.to_owned()),
            ["?", ..] if item.ends_with('/') => names.insert(item[2..].trim_end_matches('/').to_owned()),
            _ => continue,
        };
    }
    let since = own.read(&["merge-base", "HEAD", &format!("refs/heads/{target}")]).await?;
    let changes = own.read(&["diff", "--raw", "-z", "--no-renames", "--ignore-submodules=dirty", since.trim()]).await?;
    for change in items(&changes).collect::<Vec<_>>().chunks(2) {
        if let [modes, name] = *change
            && modes.split(' ').nth(1) == Some(SUBMODULE_MODE)
        {
            let inner = own.at(&own.folder().join(name));
            let is_checked_out = inner.prefix().await?.is_some_and(|prefix| prefix.is_empty());
            if is_checked_out && !inner.read(&["rev-list", "-1", "HEAD", "--not", "--remotes"]).await?.is_empty() {
                names.insert(name.into());
            }
        }
    }
    Ok(names.into_iter().collect())
}
