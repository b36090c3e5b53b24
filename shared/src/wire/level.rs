//! A *level* is a `.mework` folder, or the Mework home. The agent only reads and writes its files; what they mean is
//! for the controller.

use std::collections::BTreeMap;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::{Alias, Command, Exit, Guard, Stamp};
use crate::HostPath;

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
    /// Of a link, only the link goes.
    RemoveSkill(HostPath),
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
    pub skills: String,
    /// These come with their whole manifest.
    pub whole_skills: Vec<String>,
    /// The others come with its start, or else not at all.
    pub lists_skills: bool,
    /// Each with its size limit.
    pub files: Vec<(String, usize)>,
    /// Read as [`Scan::files`] are, but never through a link.
    pub memory_index: Option<String>,
    /// A folder of `*.json`.
    pub descriptions: Option<String>,
    pub instructions: Option<InstructionsOf>,
    /// To look for on `PATH`, or if they have a slash, in the workspace.
    pub programs: Vec<String>,
    pub wants_aliases: bool,
    pub wants_git_summary: bool,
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
    pub skills: Vec<SkillFolder>,
    /// `None` for one that doesn't exist.
    pub files: Vec<Option<TextFile>>,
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
pub struct SkillFolder {
    pub name: String,
    /// After any link.
    pub real_path: HostPath,
    /// Without a byte-order mark.
    pub manifest: Result<String, String>,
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
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HookRan {
    /// `None` if it timed out.
    pub exit: Option<Exit>,
    pub stdout: String,
    pub stderr: String,
    /// It printed more than is kept.
    pub is_cut: bool,
    pub milliseconds: u64,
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
