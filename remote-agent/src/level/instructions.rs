//! Finds a project's files of instructions, and what they include.

use std::path::{Path, PathBuf};

use mework_shared::wire::{Instructions, InstructionsOf, MAX_DOCUMENT_BYTES, TextFile};

use super::{
    documents,
    text::{self, Links},
};
use crate::{files, paths, sys};

const NAMES: [&str; 6] =
    ["MEWORK.md", "AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md", "MEWORK.local.md", "CLAUDE.local.md"];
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
        finder.rules(&root.join("rules"));
        return finder.found;
    }
    let top = project_top(root);
    let mut finder = Finder::within(Some(top));
    let folders: Vec<&Path> = root.ancestors().take_while(|folder| folder.starts_with(top)).collect();
    folders.into_iter().rev().for_each(|folder| finder.folder(folder));
    finder.file(&root.join(".mework/MEWORK.md"), false, None, 0);
    finder.rules(&root.join(".mework/rules"));
    finder.rules(&root.join(".claude/rules"));
    finder.found
}

/// In the folders below `root` that lead to `file`.
pub fn above(file: &Path, root: &Path) -> Vec<Instructions> {
    let (file, mut finder) = (sys::canonicalize(file).unwrap_or_default(), Finder::within(Some(project_top(root))));
    let folders: Vec<&Path> =
        file.ancestors().skip(1).take_while(|folder| folder.starts_with(root) && *folder != root).collect();
    for folder in folders.into_iter().rev() {
        finder.folder(folder);
        finder.rules(&folder.join(".claude/rules"));
    }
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
        for name in NAMES {
            self.file(&folder.join(name), false, None, 0);
        }
    }

    fn rules(&mut self, folder: &Path) {
        for path in documents::files_below(folder) {
            if documents::is_markdown(&path) {
                self.file(&path, true, None, 0);
            } else {
                self.note_stray(&path, None, "only files that end in .md are rules");
            }
        }
    }

    fn note_stray(&mut self, path: &Path, parent: Option<&Path>, why: &str) {
        if self.found.len() < MAX_FILES {
            let file = TextFile { path: files::host_path(path), text: Err(why.into()), stamp: None };
            self.found.push(Instructions {
                file,
                is_rule: false,
                is_stray: true,
                parent: parent.map(files::host_path),
            });
        }
    }

    fn file(&mut self, path: &Path, is_rule: bool, parent: Option<&Path>, depth: u32) {
        // Other words after an `@` are mostly names of people and packages.
        if parent.is_some() && documents::is_markdown(path) && !path.exists() {
            return self.note_stray(path, parent, "it is included with @, but does not exist");
        }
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
        } else if depth > MAX_DEPTH {
            file.text = Err(format!("includes go at most {MAX_DEPTH} deep"));
        } else if self.found.len() == MAX_FILES || bytes > MAX_TOTAL_BYTES {
            file.text = Err(format!("instructions are limited to {MAX_FILES} files and 1 MiB together"));
        } else {
            self.bytes = bytes;
        }
        let included = file.text.as_deref().map(includes).unwrap_or_default();
        self.found.push(Instructions { file, is_rule, is_stray: false, parent: parent.map(files::host_path) });
        self.seen.push(real.clone());
        for name in included {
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
