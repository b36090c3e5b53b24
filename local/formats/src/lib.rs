//! The files that users write in a `.mework` folder, most of them in Claude Code's formats.
//!
//! Everything here is a pure function of a file's text. A fault in one entry makes that entry unusable and leaves the
//! others be. This crate knows nothing of machines or conversations.

pub mod descriptions;
mod front_matter;
pub mod hook_output;
pub mod hooks;
mod json;
pub mod launch;
pub mod lsp;
pub mod mcp;
pub mod rule;
pub mod skill;
mod unknown;
pub mod variables;

use std::fmt;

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
}

/// A short name for a text, the same in every version.
pub fn digest(text: &str) -> String {
    blake3::hash(text.as_bytes()).to_hex()[..12].into()
}

fn first_chars(text: &str, count: usize) -> String {
    text.trim().chars().take(count).collect()
}
