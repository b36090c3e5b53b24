//! Makes and describes the worktree of a conversation or a task. `original` is always the project's folder.

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};
use mework_hosts::calls;
use mework_protocol::{
    problem::{Problem, Thing},
    words::{self, WrongCall},
    worktree::{NewWorktree, Worktree, WorktreeWork},
};
use mework_shared::{
    HostPath, Id,
    wire::{FileBody, UserWork, WORKTREE_BRANCHES},
};

use super::{
    removal::remove,
    repository::{Repository, items},
};
use crate::files;

const INCLUDE_FILE: &str = ".worktreeinclude";
const MAX_NAME_CHARS: usize = 64;
const MAX_COPIED_FILES: usize = 10_000;
const MAX_NAMED: usize = 20;
const MAX_COMPARED: usize = 200;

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

pub async fn describe(original: &Repository, worktree: &Worktree) -> Result<WorktreeWork> {
    let host = original.host();
    let own = original.at(&worktree.folder);
    let (checked_out, theirs, prefix, top) =
        tokio::try_join!(original.branch(), original.commit_of("HEAD"), original.prefix(), original.top())?;
    let prefix = prefix.unwrap_or_default();
    let theirs = theirs.unwrap_or(worktree.base.clone());
    let reference = format!("refs/heads/{}", worktree.branch);
    let count = ["rev-list", "--count", "--ignore-missing", "HEAD", &reference, "--not", &theirs];
    let fork = ["merge-base", "HEAD", &theirs];
    let (commits, since, theirs_ignored, own_ignored, inner) = tokio::try_join!(
        own.read(&count),
        own.look_up(&fork),
        ignored_in(&top),
        ignored_in(&own),
        repositories_in(&own)
    )?;
    let changes = host.work(calls::uncommitted(worktree.folder.clone(), since.or(Some(worktree.base.clone())))).await?;

    let is_lacking = |name: &&String| !name.ends_with('/') && !own_ignored.contains(*name);
    let lacking = theirs_ignored.iter().filter(is_lacking).filter_map(|name| name.strip_prefix(&prefix));
    let left_behind = lacking.take(MAX_NAMED).map(str::to_owned).collect();
    let copies = alike(&top, &own, own_ignored.iter().filter(|name| theirs_ignored.contains(*name))).await?;
    let ignored = own_ignored.iter().filter(|name| !copies.contains(name));
    Ok(WorktreeWork {
        machine: host.label().into(),
        worktree: worktree.clone(),
        digest: blake3::hash(format!("{checked_out:?} {commits} {changes:?}").as_bytes()).to_hex()[..16].into(),
        checked_out,
        commits: commits.trim().parse()?,
        changes,
        left_out: inner.iter().chain(ignored).take(MAX_NAMED).cloned().collect(),
        left_behind,
    })
}

/// An ignored folder stands for all that it holds, and ends in a slash.
async fn ignored_in(repository: &Repository) -> Result<BTreeSet<String>> {
    let listing =
        ["ls-files", "--others", "--ignored", "--exclude-standard", "--directory", "--no-empty-directory", "-z"];
    Ok(items(&repository.read(&listing).await?).map(str::to_owned).collect())
}

/// Any of them may hold work. Looking into one would run its filters.
async fn repositories_in(repository: &Repository) -> Result<Vec<String>> {
    let untracked = ["ls-files", "--others", "--exclude-standard", "-z"];
    let declared = ["config", "--file", ".gitmodules", "-z", "--get-regexp", r"\.path$"];
    let (untracked, declared) = tokio::try_join!(repository.read(&untracked), repository.look_up(&declared))?;
    let mut names: Vec<String> = items(&untracked).filter(|name| name.ends_with('/')).map(str::to_owned).collect();
    for (_, name) in items(&declared.unwrap_or_default()).filter_map(|item| item.split_once('\n')) {
        let listed = repository.host().work(calls::list_folder(repository.folder().join(name))).await;
        if listed.is_ok_and(|folder| !folder.entries.is_empty()) {
            names.push(format!("{name}/"));
        }
    }
    Ok(names)
}

/// The files that have the same bytes in both folders.
async fn alike<'a>(
    one: &Repository,
    other: &Repository,
    names: impl Iterator<Item = &'a String>,
) -> Result<BTreeSet<&'a String>> {
    let files: Vec<&String> = names.filter(|name| !name.ends_with('/')).take(MAX_COMPARED).collect();
    if files.is_empty() {
        return Ok(BTreeSet::new());
    }
    let mut hashing = vec!["hash-object", "--no-filters", "--"];
    hashing.extend(files.iter().map(|name| name.as_str()));
    let (first, second) = tokio::try_join!(one.look_up(&hashing), other.look_up(&hashing))?;
    let Some((first, second)) = first.zip(second) else { return Ok(BTreeSet::new()) };
    let are_alike = first.lines().zip(second.lines()).map(|(first, second)| first == second);
    Ok(files.into_iter().zip(are_alike).filter_map(|(name, is_alike)| is_alike.then_some(name)).collect())
}
