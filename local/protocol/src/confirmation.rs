//! The question of a command that asks first.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::{settings::Key, undo::FileDoubt};

#[derive(Clone, Debug, Serialize, Deserialize, TS)]
pub struct Unconfirmed {
    pub question: String,
    #[serde(flatten)]
    pub concern: Concern,
}

/// What the question says, for a client that words it itself.
#[derive(Clone, Debug, Serialize, Deserialize, TS)]
#[serde(tag = "concern", rename_all = "snake_case")]
pub enum Concern {
    Cache {
        keys: Vec<Key>,
        tokens: u64,
        usd: Option<f64>,
    },
    Timeline {
        entries: usize,
    },
    Servers {
        servers: Vec<String>,
    },
    Deletion {
        machine: String,
        path: mework_shared::HostPath,
    },
    Files {
        files: Vec<String>,
        #[serde(default)]
        doubts: Vec<FileDoubt>,
        /// Going on destroys something that can't be kept.
        #[serde(default)]
        is_final: bool,
    },
    OnlyCopies {
        files: Vec<String>,
    },
    Uninstall {
        machine: String,
    },
    /// Trusting a host with conversations and keys.
    Controller {
        machine: String,
    },
    Found {
        artifacts: Vec<String>,
    },
    DiscardWorktree {
        branch: String,
        files: usize,
        commits: u32,
    },
    /// Another branch is checked out than the one from which the worktree was made.
    MergeTarget {
        branch: String,
        target: String,
    },
    WorktreeStays {
        branch: String,
        folder: mework_shared::HostPath,
    },
}

impl std::fmt::Display for Unconfirmed {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.question)
    }
}

impl std::error::Error for Unconfirmed {}
