//! Finds the skills, commands or agents of a folder.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use mework_shared::wire::{Collection, Document, MAX_DOCUMENT_BYTES, Scanned, TextFile};

use super::text::{self, Links};
use crate::{disk::children, files, sys};

const MANIFEST: &str = "SKILL.md";
const MAX_DOCUMENTS: usize = 2_000;
/// All of one folder, as they are sent.
const MAX_LISTED_BYTES: usize = 16 * 1024 * 1024;
/// Of a body line that stands in for a name or a description.
const MAX_LINE_BYTES: usize = 400;
const MAX_DEPTH: usize = 6;

/// What is no document, and what is past a limit, is noted in `scanned`.
pub fn list(root: &Path, wanted: &Collection, scanned: &mut Scanned) -> Vec<Document> {
    let folder = root.join(&wanted.folder);
    let mut documents = Vec::new();
    if !wanted.is_listed && wanted.whole.is_empty() {
        return documents;
    }
    if let Err(error) = fs::read_dir(&folder) {
        if !matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) {
            scanned.problems.push(format!("{}: {}", folder.display(), files::cause(&error)));
        }
        return documents;
    }
    let mut bytes = 0;
    for path in if wanted.holds_skills { visible_children(&folder) } else { files_below(&folder) } {
        let relative = path.strip_prefix(&folder).unwrap_or(&path).to_string_lossy().replace(['/', '\\'], ":");
        let name = if wanted.holds_skills { &relative } else { relative.trim_end_matches(".md") }.to_owned();
        let is_whole = wanted.whole.contains(&name);
        if !is_whole && !wanted.is_listed {
            continue;
        }
        let file = match wanted.holds_skills {
            true => manifest_in(&path),
            false => is_markdown(&path).then(|| text::read(&path, MAX_DOCUMENT_BYTES, Links::Follow)).flatten(),
        };
        let Some(mut file) = file else {
            scanned.others.push(files::host_path(&path));
            continue;
        };
        if !is_whole {
            file.text = file.text.map(|text| start_of(&text));
        }
        bytes += file.text.as_ref().map_or(0, String::len);
        if bytes > MAX_LISTED_BYTES || documents.len() == MAX_DOCUMENTS {
            scanned.problems.push(format!(
                "{}: only the first {} are read. The limit is {MAX_DOCUMENTS}, of {} MiB together",
                folder.display(),
                documents.len(),
                MAX_LISTED_BYTES >> 20
            ));
            break;
        }
        let own_folder = if wanted.holds_skills { &path } else { path.parent().unwrap_or(&path) };
        let real_folder = files::host_path(&sys::canonicalize(own_folder).unwrap_or(own_folder.into()));
        documents.push(Document { name, real_folder, file });
    }
    documents
}

pub fn is_markdown(path: &Path) -> bool {
    path.extension().is_some_and(|end| end == "md")
}

pub fn visible_children(folder: &Path) -> Vec<PathBuf> {
    let is_visible = |path: &PathBuf| path.file_name().is_some_and(|name| !name.as_encoded_bytes().starts_with(b"."));
    let mut paths: Vec<PathBuf> = children(folder).filter(is_visible).collect();
    paths.sort_unstable();
    paths
}

/// Links are followed, so the search is bounded. A folder that is too deep stands for its files.
pub fn files_below(folder: &Path) -> Vec<PathBuf> {
    fn add(folder: &Path, depth: usize, left: &mut usize, found: &mut Vec<PathBuf>) {
        for path in visible_children(folder) {
            *left = left.saturating_sub(1);
            if depth < MAX_DEPTH && *left > 0 && path.is_dir() {
                add(&path, depth + 1, left, found);
            } else {
                found.push(path);
            }
        }
    }
    let mut found = Vec::new();
    add(folder, 1, &mut (2 * MAX_DOCUMENTS), &mut found);
    found
}

fn manifest_in(skill: &Path) -> Option<TextFile> {
    text::read(&skill.join(MANIFEST), MAX_DOCUMENT_BYTES, Links::Follow).or_else(|| {
        let path =
            children(skill).find(|path| path.file_name().is_some_and(|name| name.eq_ignore_ascii_case(MANIFEST)))?;
        let text = Err(format!("its name must be {MANIFEST}, in those capitals. Rename it"));
        Some(TextFile { path: files::host_path(&path), text, stamp: None })
    })
}

/// All that a listing needs: the front matter, and where that lacks a field, the line that stands in for it.
fn start_of(text: &str) -> String {
    let lines: Vec<&str> = text.trim_start().lines().collect();
    let mut fences = lines.iter().enumerate().filter(|(_, line)| line.trim_end() == "---").map(|(at, _)| at);
    let end = fences.next().filter(|at| *at == 0).map(|_| fences.next().unwrap_or(0) + 1);
    let (front, body) = lines.split_at(end.unwrap_or(0));
    let first = |is_heading| body.iter().find(|line| !line.trim().is_empty() && line.starts_with('#') == is_heading);
    let lacks =
        |key: &str| !front.iter().any(|line| line.strip_prefix(key).is_some_and(|value| value.trim().len() > 2));
    let firsts = [first(true).filter(|_| lacks("name:")), first(false).filter(|_| lacks("description:"))]
        .into_iter()
        .flatten()
        .map(|line| &line[..line.floor_char_boundary(MAX_LINE_BYTES)]);
    front.iter().copied().chain(firsts).collect::<Vec<_>>().join("\n")
}
