//! Clears away a worktree whose work is merged or given up.

use anyhow::Result;
use mework_protocol::worktree::Worktree;
use mework_shared::wire::{SetAside, UserWork, WhySetAside};

use super::repository::Repository;
use crate::files;

/// Returns what went wrong, since nothing here is a failure of the whole.
pub async fn remove(original: &Repository, worktree: &Worktree) -> Vec<String> {
    let failure = try_to_remove(original, worktree).await.err();
    Vec::from_iter(failure.map(|error| format!("{} could not be cleared away: {error:#}", worktree.branch)))
}

async fn try_to_remove(original: &Repository, worktree: &Worktree) -> Result<()> {
    let host = original.host();
    let own = original.at(&worktree.folder);
    let project = original.folder().clone();
    let from =
        worktree.folder.join(&original.prefix().await?.unwrap_or_default()).as_str().trim_end_matches('/').into();
    files::change(host, UserWork::Relist { from, to: project.clone() }).await?;

    match own.look_up(&["rev-parse", "--absolute-git-dir"]).await {
        // Git's own folder for it has its reflog and its submodules' commits. With that, it comes back as a checkout.
        Ok(Some(records)) if records.contains("/worktrees/") && holds_more(original, &own).await? => {
            own.change(&["update-ref", "--no-deref", "HEAD", "HEAD"], "").await?;
            let paths = vec![worktree.folder.clone(), records.as_str().into()];
            files::set_aside(host, SetAside::new(project, WhySetAside::Worktree, paths)).await?;
        }
        _ => _ = original.change(&["worktree", "remove", worktree.folder.as_str()], "").await?,
    }
    original.change(&["branch", "-D", &worktree.branch], "").await.map(drop)
}

/// Whether it has, or once had, anything that the original's last commit does not lead to.
async fn holds_more(original: &Repository, own: &Repository) -> Result<bool> {
    let (files, head, visited, submodules) = tokio::try_join!(
        own.read(&["status", "--porcelain", "--ignored", "--untracked-files=normal"]),
        own.read(&["rev-parse", "HEAD"]),
        own.read(&["rev-list", "--walk-reflogs", "HEAD"]),
        own.commit_of("HEAD:.gitmodules")
    )?;
    let lacking = original.try_read(&["rev-list", "-1", "--stdin", "--not", "HEAD"], &(head + &visited)).await?;
    Ok(!files.is_empty() || submodules.is_some() || lacking.code != 0 || !lacking.output.is_empty())
}
