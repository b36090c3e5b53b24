//! The catalog: the skills, MCP servers, hooks and tool descriptions of the Mework home and of each workspace's
//! `.mework`, each read on its own machine. Reading runs nothing.

pub mod entries;
pub mod import;
pub mod level;
pub mod listing;
pub mod manage;
pub mod select;
pub mod selected;
pub mod servers;
pub mod watch;

use std::fmt;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

pub use self::{
    entries::{Found, Skill, Thing},
    level::{Among, GLOBAL, Level, Read, Wanted, level_id},
};
use crate::Key;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Skill,
    Mcp,
    Hook,
    ToolDescriptions,
}

impl Kind {
    /// `key` is `NAME@LEVEL`. With the kind and a colon before it, that is an entry's id.
    pub(crate) fn setting(self, key: &str) -> (Key, String) {
        match self {
            Self::Skill => (Key::Skill(key.into()), "on".into()),
            Self::Mcp => (Key::Mcp(key.into()), "on".into()),
            Self::Hook => (Key::Hook(key.into()), "on".into()),
            Self::ToolDescriptions => (Key::ToolDescriptions, key.into()),
        }
    }

    pub(crate) fn noun(self) -> &'static str {
        ["skill", "MCP server", "hook", "tool-description file"][self as usize]
    }

    /// `skill:pdf` is the kind and `pdf`.
    pub(crate) fn split(id: &str) -> Result<(Self, &str), String> {
        let wrong =
            || format!("{id:?} names no entry; write skill:NAME, mcp:NAME, hook:NAME or tool_descriptions:NAME");
        let (kind, name) = id.split_once(':').ok_or_else(wrong)?;
        Ok((serde_json::from_value(kind.into()).map_err(|_| wrong())?, name))
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Available,
    /// It is there, but can't be used.
    Unavailable,
    /// A hook for an event that Mework doesn't have.
    Unsupported,
    /// It is selected, and gone from disk.
    Dangling,
    /// It is selected, and its machine can't be read.
    Unreachable,
}

/// The name and the level of `NAME@LEVEL`.
pub fn parts_of(key: &str) -> (&str, &str) {
    key.rsplit_once('@').unwrap_or((key, GLOBAL))
}
