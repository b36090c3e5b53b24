//! Finds a project's files of instructions, and what they include.

use std::path::{Path, PathBuf};

use mework_shared::wire::{Instructions, InstructionsOf, MAX_DOCUMENT_BYTES};

use super::text::{self, Links};
use crate::{disk::children, files, paths, sys};

/// A folder's first of these counts.
const NAMES: [&str; 3] = ["MEWORK.md", "AGENTS.md", "CLAUDE.md"];
const LOCAL_NAMES: [&str; 2] = ["MEWORK.local.md", "CLAUDE.local.md"];
const MAX_DEPTH: u32 = 5;
const MAX_FILES: usize = 200;
const MAX_TOTAL_BYTES: usize = 1024 * 1024;

struct Finder {
    /// A cloned repository must not get files from elsewhere sent to a model. The user's own instructions have none.
    boundary: Option<PathBuf>,
    found: Vec<Instructions>,
    seen: Vec<PathBuf>,
    bytes: usize,
}

pub fn at_start(root: &Path, of: InstructionsOf) -> Vec<Instructions> {
    if let InstructionsOf::Home = of {
        let mut finder = Finder::within(None);
        finder.folder(root);
        return finder.found;
    }
    let top = project_top(root);
    let mut finder = Finder::within(Some(top));
    let folders: Vec<&Path> = root.ancestors().take_while(|folder| folder.starts_with(top)).collect();
    folders.into_iter().rev().for_each(|folder| finder.folder(folder));
    finder.file(&root.join(".mework/MEWORK.md"), false, None, 0);
    let mut rules: Vec<_> =
        children(&root.join(".mework/rules")).filter(|path| path.extension().is_some_and(|end| end == "md")).collect();
    rules.sort_unstable();
    rules.iter().for_each(|rule| finder.file(rule, true, None, 0));
    finder.found
}

/// In the folders below `root` that lead to `file`.
pub fn above(file: &Path, root: &Path) -> Vec<Instructions> {
    let (file, mut finder) = (sys::canonicalize(file).unwrap_or_default(), Finder::within(Some(project_top(root))));
    let folders: Vec<&Path> =
        file.ancestors().skip(1).take_while(|folder| folder.starts_with(root) && *folder != root).collect();
    folders.into_iter().rev().for_each(|folder| finder.folder(folder));
    finder.found
}

fn project_top(root: &Path) -> &Path {
    files::git_top(root).unwrap_or(root)
}

impl Finder {
    fn within(boundary: Option<&Path>) -> Self {
        Self { boundary: boundary.map(Path::to_owned), found: Vec::new(), seen: Vec::new(), bytes: 0 }
    }

    fn folder(&mut self, folder: &Path) {
        for names in [&NAMES[..], &LOCAL_NAMES] {
            if let Some(path) = names.iter().map(|name| folder.join(name)).find(|path| path.exists()) {
                self.file(&path, false, None, 0);
            }
        }
    }

    fn file(&mut self, path: &Path, is_rule: bool, parent: Option<&Path>, depth: u32) {
        let Some(real) = sys::canonicalize(path).ok().filter(|real| real.is_file() && !self.seen.contains(real)) else {
            return;
        };
        let Some(mut file) =
            text::read(&real, MAX_DOCUMENT_BYTES, Links::Follow).filter(|_| self.found.len() <= MAX_FILES)
        else {
            return;
        };
        let bytes = self.bytes + file.text.as_ref().map_or(0, String::len);
        if self.boundary.as_ref().is_some_and(|top| !real.starts_with(top)) {
            file.text = Err("it is outside the project".into());
        } else if self.found.len() == MAX_FILES || bytes > MAX_TOTAL_BYTES {
            file.text = Err(format!("instructions are limited to {MAX_FILES} files and 1 MiB together"));
        } else {
            self.bytes = bytes;
        }
        let included = file.text.as_deref().map(includes).unwrap_or_default();
        self.found.push(Instructions { file, is_rule, parent: parent.map(files::host_path) });
        self.seen.push(real.clone());
        for name in included.into_iter().filter(|_| depth < MAX_DEPTH) {
            self.file(&paths::absolute(&name.into(), real.parent().unwrap_or(&real)), false, Some(&real), depth + 1);
        }
    }
}

/// Each `@path` that starts a word, outside code.
fn includes(text: &str) -> Vec<String> {
    let prose = text.split("```").step_by(2).flat_map(str::lines).flat_map(|line| line.split('`').step_by(2));
    let words = prose.flat_map(str::split_whitespace).filter_map(|word| word.strip_prefix('@'));
    words
        .map(|path| path.trim_end_matches(['.', ',', ';', ':', ')']).to_owned())
        .filter(|path| !path.is_empty())
        .collect()
}
