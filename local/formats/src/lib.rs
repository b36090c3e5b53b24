//! The files that users write in a `.mework` or `.claude` folder, most of them in Claude Code's formats.
//!
//! Everything here is a pure function of a file's text. A fault in one entry makes that entry unusable and leaves the
//! others be. This crate knows nothing of machines or conversations.

pub mod agent;
pub mod codex;
pub mod descriptions;
mod front_matter;
pub mod hook_output;
pub mod hooks;
mod json;
pub mod launch;
pub mod lsp;
pub mod matcher;
pub mod mcp;
pub mod permissions;
pub mod rule;
pub mod settings;
pub mod skill;
pub mod skill_body;
pub mod tool_names;
mod unknown;
pub mod variables;

use std::fmt;

/// The end of the cause for an entry that its own file turns off.
pub const SWITCHED_OFF: &str = "switches it off";

#[derive(Clone, Debug, PartialEq)]
pub struct Problem {
    pub line: usize,
    pub cause: String,
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}: {}", self.line, self.cause)
    }
}

/// One entry of a file.
#[derive(Clone, Debug)]
pub struct Declared<T> {
    /// The same whatever becomes of the other entries.
    pub key: String,
    pub name: String,
    /// What it is or does, in a line.
    pub detail: String,
    pub item: Result<T, Problem>,
    /// What it has that Mework does not act on.
    pub notes: Vec<String>,
}

/// A short name for a text, the same in every version.
pub fn digest(text: &str) -> String {
    blake3::hash(text.as_bytes()).to_hex()[..12].into()
}

/// For a name that nobody must be able to match with another text.
pub fn long_digest(text: &str) -> String {
    blake3::hash(text.as_bytes()).to_hex()[..32].into()
}

fn first_chars(text: &str, count: usize) -> String {
    text.trim().chars().take(count).collect()
}
