use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};
use ts_rs::TS;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, TS)]
#[serde(rename_all = "kebab-case")]
pub enum Level {
    #[default]
    Manual,
    AcceptEdits,
    Sandboxed,
    Full,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, TS)]
#[serde(rename_all = "lowercase")]
pub enum Risk {
    Low,
    Medium,
    High,
}

impl Level {
    pub const ALL: [Self; 4] = [Self::Manual, Self::AcceptEdits, Self::Sandboxed, Self::Full];

    /// For a menu.
    pub fn summary(self) -> &'static str {
        match self {
            Self::Manual => "Edits and commands ask",
            Self::AcceptEdits => "Edits in the workspaces don't ask, nor do commands that only read",
            Self::Sandboxed => "Edits and commands don't ask, and are confined",
            Self::Full => "Nothing asks",
        }
    }
}

impl FromStr for Level {
    type Err = serde::de::value::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::deserialize(serde::de::value::StrDeserializer::new(text))
    }
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Risk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
