//! A *level* is a `.mework` folder, or the Mework home. The agent only reads and writes its files; what they mean is
//! for the controller.

use std::collections::BTreeMap;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::{Alias, Command, Exit, Guard, Stamp};
use crate::{HostPath, Id};

/// For a skill's manifest, a memory document and a file of instructions.
pub const MAX_DOCUMENT_BYTES: usize = 256 * 1024;
pub const MAX_INDEX_BYTES: usize = 64 * 1024;
pub const MEMORY_INDEX: &str = "MEMORY";

/// Repeating any of these does no harm.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum LevelWork {
    Scan(Scan),
    /// The instructions in the folders between a workspace and one of its files.
    InstructionsFor {
        root: HostPath,
        file: HostPath,
    },
    MakeFolder(HostPath),
    /// A skill's folder, or a command's file. Of a link, only the link goes.
    RemoveSkill(HostPath),
    /// A folder or a file. What exists is left as it is.
    CopySkill {
        from: HostPath,
        to: HostPath,
    },
    /// Answered by a tar archive.
    PackSkill(HostPath),
    /// Answered by the folder's place in the agent's cache.
    CacheSkill {
        name: String,
        archive: Bytes,
    },
    ReadMemory {
        level: HostPath,
        name: String,
    },
}

/// Its paths start at `root`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Scan {
    pub root: HostPath,
    pub collections: Vec<Collection>,
    /// The names in these folders are wanted, so that what is not read can be named.
    pub listed: Vec<String>,
    /// Each with its size limit.
    pub files: Vec<(String, usize)>,
    /// To read in each folder above `root`, up to the top of its repository.
    pub files_above: Vec<(String, usize)>,
    /// Read as [`Scan::files`] are, but never through a link.
    pub memory_index: Option<String>,
    /// A folder of `*.json`.
    pub descriptions: Option<String>,
    pub instructions: Option<InstructionsOf>,
    /// To look for on `PATH`, or if they have a slash, in the workspace.
    pub programs: Vec<String>,
    pub wants_aliases: bool,
    pub wants_git_summary: bool,
    /// The summary is of this worktree, in place of `root`.
    pub worktree: Option<HostPath>,
}

/// A folder of skills, commands or agents.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Collection {
    pub folder: String,
    /// Each is a folder with a `SKILL.md`. Otherwise each is a Markdown file, at any depth.
    pub holds_skills: bool,
    /// The names of those that come whole.
    pub whole: Vec<String>,
    /// The others come with their start, or else not at all.
    pub is_listed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum InstructionsOf {
    Home,
    Workspace,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Scanned {
    /// The real path.
    pub root: HostPath,
    /// For each of [`Scan::collections`].
    pub collections: Vec<Vec<Document>>,
    /// What is in [`Scan::listed`], what a collection has besides its documents, and what is above the workspace.
    pub others: Vec<HostPath>,
    /// `None` for one that doesn't exist.
    pub files: Vec<Option<TextFile>>,
    /// Those that exist, each with the folder at which its name starts.
    pub files_above: Vec<(HostPath, TextFile)>,
    pub memory_index: Option<TextFile>,
    pub descriptions: Vec<TextFile>,
    pub instructions: Vec<Instructions>,
    /// Those that [`Scanned::files`] name as `${NAME`, and that are set.
    pub variables: BTreeMap<String, String>,
    /// Those that are there.
    pub programs: Vec<String>,
    pub aliases: Vec<Alias>,
    /// The branch, a short status and the last commits.
    pub git_summary: Option<String>,
    pub problems: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Document {
    /// `web:fix` for `web/fix.md`.
    pub name: String,
    /// Of its folder, after any link.
    pub real_folder: HostPath,
    pub file: TextFile,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TextFile {
    pub path: HostPath,
    /// Without a byte-order mark.
    pub text: Result<String, String>,
    pub stamp: Option<Stamp>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Instructions {
    pub file: TextFile,
    pub is_rule: bool,
    /// It only looks like instructions: an `@path` that leads nowhere, or a file among the rules that is no Markdown.
    pub is_stray: bool,
    /// The file whose `@path` brought it in, which comes before it.
    pub parent: Option<HostPath>,
}

/// The document and its line in the index change together or not at all.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MemoryWrite {
    pub level: HostPath,
    /// Without `.md`.
    pub name: String,
    /// `None` creates the document.
    pub old_text: Option<String>,
    pub new_text: String,
    pub index_line: String,
}

/// The host keeps the time, so that a lost link is not taken for a hook that hangs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HookRun {
    pub command: Command,
    pub variables: Vec<(String, String)>,
    pub input: String,
    pub timeout_ms: u64,
    pub guard: Guard,
    /// Names the folder for the two files below.
    pub spill: Id,
    pub transcript: Transcript,
    /// The hook gets an empty file as `CLAUDE_ENV_FILE`.
    pub has_env_file: bool,
}

/// What has changed in a conversation's transcript since the host last heard of it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Transcript {
    pub conversation: Id,
    /// Stands for the file's path in the hook's input.
    pub placeholder: String,
    pub kept_bytes: u64,
    pub rest: Bytes,
}

/// The fault of a hook that has not started, because the host has less of the transcript than is to be kept.
pub const TRANSCRIPT_IS_SHORT: &str = "the start of the transcript is gone";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HookRan {
    /// `None` if it timed out.
    pub exit: Option<Exit>,
    pub stdout: String,
    pub stderr: String,
    /// It printed more than is kept.
    pub is_cut: bool,
    pub milliseconds: u64,
    /// Its `CLAUDE_ENV_FILE`, if it wrote to that.
    pub env_file: Option<HostPath>,
}

/// A program that is started without a shell.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Program {
    pub program: String,
    pub arguments: Vec<String>,
    pub folder: HostPath,
    /// All that it gets of the login environment.
    pub inherited: Vec<String>,
    pub variables: Vec<(String, String)>,
    /// It takes the place of an earlier one of the same owner, which a controller that crashed left behind.
    pub owner: String,
}
