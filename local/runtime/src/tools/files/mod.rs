//! The tools that list, search, read and change files.

mod run;

use futures_util::{FutureExt, future::BoxFuture};
use mework_conversation::prompts;
use mework_protocol::timeline::CallResult;
use mework_shared::{
    HostPath, Ticket,
    wire::{ChangeKind, Look, LookKind, MAX_EDITED_BYTES},
};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::turn::call::{
    Halt, Running,
    tool::{
        Arguments, Group, Tool,
        action::{Action, Direct},
    },
};

const MAX_PATH_BYTES: usize = 4096;
const MAX_PATTERN_BYTES: usize = 16 * 1024;

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::of::<Ls>("ls", Group::Reading),
        Tool::of::<Find>("find", Group::Reading).known_to_hooks_as("Glob"),
        Tool::of::<Grep>("grep", Group::Reading).known_to_hooks_as("Grep"),
        Tool::of::<Read>("read", Group::Reading).known_to_hooks_as("Read"),
        Tool::of::<Write>("write", Group::Writing).known_to_hooks_as("Write"),
        Tool::of::<Edit>("edit", Group::Writing).known_to_hooks_as("Edit"),
    ]
}

fn path(text: Option<String>) -> Result<HostPath, String> {
    match text.filter(|text| !text.is_empty()).unwrap_or_else(|| ".".into()) {
        text if text.len() > MAX_PATH_BYTES || text.contains('\0') => {
            Err(format!("path is over {MAX_PATH_BYTES} bytes, or holds a NUL"))
        }
        text => Ok(text.into()),
    }
}

fn pattern(text: String) -> Result<String, String> {
    if text.len() > MAX_PATTERN_BYTES { Err(format!("pattern is over {MAX_PATTERN_BYTES} bytes")) } else { Ok(text) }
}

fn fits(name: &str, bytes: usize) -> Result<(), String> {
    if bytes > MAX_EDITED_BYTES {
        Err(format!("{name} is over the limit of {} MiB", MAX_EDITED_BYTES >> 20))
    } else {
        Ok(())
    }
}

/// Lists a folder, level by level. Folders end in `/`. Ignored folders, such as build output and dependencies, are
/// marked and not entered; name one to see inside it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Ls {
    /// The folder. Default: the workspace.
    path: Option<String>,
    /// How many levels to list. Default: 2.
    depth: Option<u32>,
}

impl Arguments for Ls {
    fn into_action(self) -> Result<impl Action, String> {
        Ok(Look { path: path(self.path)?, kind: LookKind::List { depth: self.depth.unwrap_or(2).max(1) } })
    }
}

/// Finds files and folders by name. Returns up to 100 paths, with ignored ones last. To search contents, use grep.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Find {
    /// A case-sensitive glob, tried on the base name and on the path below `path`. `*` also crosses `/`. Examples:
    /// `*.rs`, `src/*_test.go`, `*.{ts,tsx}`.
    pattern: String,
    /// The folder to search. Default: the workspace.
    path: Option<String>,
}

impl Arguments for Find {
    fn into_action(self) -> Result<impl Action, String> {
        Ok(Look { path: path(self.path)?, kind: LookKind::Find { pattern: pattern(self.pattern)? } })
    }
}

/// Searches file contents, and returns `path:line:text` for each matching line, ordered by path. Skips binary files,
/// and ignored ones unless `path` names them.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Grep {
    /// A Rust regex, matched within one line. Escape literal brackets (`parse\(`). Start with `(?i)` to ignore case.
    pattern: String,
    /// The file or folder to search. Default: the workspace.
    path: Option<String>,
    /// The most lines to return, up to 1000. Default: 250.
    limit: Option<u32>,
    /// How many matching lines to skip, for the next page.
    offset: Option<u32>,
}

impl Arguments for Grep {
    fn into_action(self) -> Result<impl Action, String> {
        let limit = self.limit.unwrap_or(250).clamp(1, 1_000);
        let offset = self.offset.unwrap_or(0);
        if offset > 100_000 {
            return Err("offset is at most 100000; narrow the pattern or the path".into());
        }
        Ok(Look { path: path(self.path)?, kind: LookKind::Grep { pattern: pattern(self.pattern)?, limit, offset } })
    }
}

/// Reads a text file, or shows you a PNG, JPEG, GIF or WebP image. Each line comes after its number and a tab, which
/// are not part of the file. Returns 2000 lines by default, and at most 5000 lines or 60 KiB; a result that was cut
/// says where to go on. Read whole files when they are small, and several files in one reply.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Read {
    /// The file, relative to the workspace or absolute.
    path: String,
    /// The first line to read, counted from 1.
    start_line: Option<u32>,
    /// The last line to read.
    end_line: Option<u32>,
}

impl Arguments for Read {
    fn into_action(self) -> Result<impl Action, String> {
        let first_line = u64::from(self.start_line.unwrap_or(1).max(1));
        let last_line = self.end_line.map_or(first_line + 1_999, u64::from).min(first_line + 4_999);
        if last_line < first_line {
            return Err("end_line is before start_line".into());
        }
        Ok(Look { path: path(Some(self.path))?, kind: LookKind::Read { first_line, last_line } })
    }
}

/// Creates a file, with any missing folders, or replaces all of one that you have read. To change part of a file, use
/// edit.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Write {
    /// The file, relative to the workspace or absolute.
    path: String,
    /// The whole content.
    content: String,
}

impl Arguments for Write {
    fn into_action(self) -> Result<impl Action, String> {
        fits("content", self.content.len())?;
        Ok(FileChange { path: path(Some(self.path))?, kind: ChangeKind::Write { content: self.content } })
    }
}

/// Replaces text in a file that you have read, and returns the diff, so there is no need to read the file again.
/// Several edits in one reply are applied in order. Line endings are handled for you.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Edit {
    /// The file, relative to the workspace or absolute.
    path: String,
    /// The exact text to replace, indentation included, without read's line numbers. It must occur once: include
    /// just enough around it to make it unique.
    old_text: String,
    /// What to put in its place. Empty deletes it.
    new_text: String,
    /// Replace every occurrence, as for a rename.
    replace_all: Option<bool>,
}

impl Arguments for Edit {
    fn into_action(self) -> Result<impl Action, String> {
        let Self { old_text, new_text, .. } = self;
        fits("the text", old_text.len().max(new_text.len()))?;
        let kind = ChangeKind::Edit { old_text, new_text, replace_all: self.replace_all.unwrap_or(false) };
        Ok(FileChange { path: path(Some(self.path))?, kind })
    }
}

impl Action for Look {
    fn summary(&self) -> String {
        match &self.kind {
            LookKind::Find { pattern } | LookKind::Grep { pattern, .. } if self.path.as_str() == "." => pattern.clone(),
            LookKind::Find { pattern } | LookKind::Grep { pattern, .. } => format!("{pattern} in {}", self.path),
            _ => self.path.to_string(),
        }
    }

    fn has_effects(&self, _: &Tool) -> bool {
        false
    }

    fn reads_an_image(&self) -> bool {
        mework_images::is_named_like_one(self.path.as_str())
    }

    fn run<'a>(&'a self, running: &'a Running<'_>) -> BoxFuture<'a, Result<CallResult, Halt>> {
        run::look(running, self).boxed()
    }

    fn run_directly<'a>(&'a self, direct: Direct<'a>) -> BoxFuture<'a, Result<CallResult, mework_hosts::Error>> {
        run::look_directly(direct, self).boxed()
    }
}

struct FileChange {
    path: HostPath,
    kind: ChangeKind,
}

impl Action for FileChange {
    fn summary(&self) -> String {
        self.path.to_string()
    }

    fn changed_file(&self) -> Option<&HostPath> {
        Some(&self.path)
    }

    fn run<'a>(&'a self, running: &'a Running<'_>) -> BoxFuture<'a, Result<CallResult, Halt>> {
        run::change(running, &self.path, &self.kind).boxed()
    }

    fn recover<'a>(&'a self, running: &'a Running<'_>, ticket: Ticket) -> BoxFuture<'a, Result<CallResult, Halt>> {
        run::recall(running, &self.path, ticket, prompts::NOT_RUN_INTERRUPTED).boxed()
    }

    fn run_directly<'a>(&'a self, direct: Direct<'a>) -> BoxFuture<'a, Result<CallResult, mework_hosts::Error>> {
        run::change_directly(direct, &self.path, &self.kind).boxed()
    }
}
