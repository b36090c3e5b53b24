//! Merges or discards a worktree.

use anyhow::{Result, ensure};
use mework_hosts::calls;
use mework_protocol::{
    confirmation::Concern,
    problem::Problem,
    words,
    worktree::{Finish, Finished, Finishing, Worktree, WorktreeWork},
};

use super::{merge::merge, removal::remove, repository::Repository, worktree::describe};

/// `title` is the commit's message, unless the user has written one.
pub async fn finish(original: &Repository, worktree: &Worktree, asked: &Finishing, title: &str) -> Result<Finished> {
    original.context().surroundings.require_user("finish a worktree")?;
    let work = match original.host().work(calls::open_folder(worktree.folder.clone())).await {
        Ok(_) => Some(describe(original, worktree).await?),
        Err(error) if error.is_about_the_link() => return Err(error.into()),
        // Someone has removed its checkout.
        Err(_) => None,
    };
    if let Some(digest) = &asked.digest {
        ensure!(work.as_ref().is_some_and(|work| work.digest == *digest), Problem::GitHasMoved);
    }
    let mut merged_into = None;
    match asked.finish {
        Finish::Merge => {
            merged_into = Some(merge(original, worktree, asked.message.as_deref().unwrap_or(title)).await?)
        }
        Finish::Discard => confirm_discarding(original, worktree, work.as_ref()).await?,
    }
    let branch = worktree.branch.clone();
    let commit = original.commit_of(&format!("refs/heads/{branch}")).await?.unwrap_or(worktree.base.clone());
    let left_out = work.map(|work| work.left_out).unwrap_or_default();
    Ok(Finished { branch, commit, merged_into, left_out, warnings: remove(original, worktree).await })
}

async fn confirm_discarding(original: &Repository, worktree: &Worktree, work: Option<&WorktreeWork>) -> Result<()> {
    let branch = worktree.branch.clone();
    let (files, commits) = match work {
        Some(work) if work.is_empty() => return Ok(()),
        Some(work) => (work.changes.files.len() + work.left_out.len(), work.commits),
        None => {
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
