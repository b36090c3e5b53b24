//! Folders and whole files, for a person's file tree and editor.

use std::{
    fs,
    io::{self, Read},
};

use bytes::Bytes;
use mework_shared::{
    HostPath,
    wire::{Fault, FileBody, FolderEntries, FolderEntry, MAX_CARRIED_BYTES, MAX_EDITED_BYTES, WholeFile},
};

use super::{change::without_style, failed_at, host_path, read, real_folder, stamp, walk};
use crate::{
    paths::{absolute, home},
    sys,
};

const MAX_ENTRIES: usize = 10_000;
const MAX_COMPLETIONS: usize = 30;
const MAX_VISITED: usize = 200_000;

pub fn list(folder: &HostPath) -> Result<FolderEntries, Fault> {
    let folder = real_folder(folder)?;
    let describe = |entry: fs::DirEntry| FolderEntry {
        name: entry.file_name().to_string_lossy().into(),
        path: host_path(&entry.path()),
        is_folder: entry.file_type().is_ok_and(|kind| kind.is_dir() || (kind.is_symlink() && entry.path().is_dir())),
    };
    let mut all = fs::read_dir(&folder).map_err(failed_at(&folder))?.flatten();
    let mut entries: Vec<_> = all.by_ref().take(MAX_ENTRIES).map(describe).collect();
    entries.sort_by_cached_key(|entry| (!entry.is_folder, entry.name.to_lowercase()));
    Ok(FolderEntries {
        path: host_path(&folder),
        parent: folder.parent().map(host_path),
        entries,
        left_out: all.count(),
    })
}

pub fn read(path: &HostPath) -> Result<WholeFile, Fault> {
    let named = absolute(path, &home());
    let read = || {
        let path = sys::canonicalize(&named)?;
        let ((file, metadata), mut bytes) = (read::open(&path)?, Vec::new());
        if metadata.len() > MAX_EDITED_BYTES as u64 {
            return Err(io::Error::other(format!(
                "it is over the {} MiB that the editor opens",
                MAX_EDITED_BYTES >> 20
            )));
        }
        file.take(MAX_EDITED_BYTES as u64).read_to_end(&mut bytes)?;
        let digest = stamp(&path, &metadata, Some(&bytes)).digest.unwrap_or_default();
        let text = str::from_utf8(&bytes).ok().filter(|text| !text.contains('\0')).map(without_style);
        let body = text.map_or_else(|| FileBody::Other(bytes.into()), FileBody::Text);
        Ok(WholeFile { path: host_path(&path), digest, body })
    };
    read().map_err(failed_at(&named))
}

pub fn download(path: &HostPath) -> Result<Bytes, Fault> {
    let named = absolute(path, &home());
    let read = || {
        let (file, _) = read::open(&sys::canonicalize(&named)?)?;
        let mut bytes = Vec::new();
        if file.take(MAX_CARRIED_BYTES as u64 + 1).read_to_end(&mut bytes)? > MAX_CARRIED_BYTES {
            let limit = MAX_CARRIED_BYTES >> 20;
            return Err(io::Error::other(format!("it is over the {limit} MiB of a download; use `mework cp`")));
        }
        Ok(bytes.into())
    };
    read().map_err(failed_at(&named))
}

/// Paths have forward slashes, and a folder's ends with one.
pub fn complete(folder: &HostPath, typed: &str) -> Result<Vec<String>, Fault> {
    let (folder, typed) = (real_folder(folder)?, typed.to_lowercase());
    let walk = walk::walker_without(Default::default(), &folder, walk::Ignored::Skip).build();
    let mut best = Vec::new();
    for entry in walk.flatten().skip(1).take(MAX_VISITED) {
        let parts = entry.path().strip_prefix(&folder).into_iter().flatten().map(|part| part.to_string_lossy());
        let slash = if entry.file_type().is_some_and(|kind| kind.is_dir()) { "/" } else { "" };
        let path = parts.collect::<Vec<_>>().join("/") + slash;
        if let Some(rank) = rank(&path.to_lowercase(), &typed) {
            let found = (rank, entry.depth(), path);
            best.insert(best.partition_point(|better| *better < found), found);
            best.truncate(MAX_COMPLETIONS);
        }
    }
    Ok(best.into_iter().map(|(_, _, path)| path).collect())
}

/// Lower is better.
fn rank(path: &str, typed: &str) -> Option<usize> {
    let name = path.trim_end_matches('/').rsplit('/').next().unwrap_or(path);
    let mut rest = path.chars();
    let has_its_letters = typed.chars().all(|wanted| rest.any(|letter| letter == wanted));
    let ways = [path.starts_with(typed), name.starts_with(typed), path.contains(typed), has_its_letters];
    ways.into_iter().position(|matches| matches).filter(|_| path != typed || !path.ends_with('/'))
}
