//! The commands about the catalog, and those of `mework mcp`.

use mework_engine::{Among, LevelFolder, Workspace};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

/// An `entry` is an id, or `KIND:NAME`.
#[derive(Clone, Serialize, Deserialize, TS)]
#[serde(tag = "command", rename_all = "snake_case")]
pub enum CatalogCommand {
    Catalog {
        #[serde(flatten)]
        among: Among,
    },
    /// Sends the catalog, and again whenever it changes, for as long as the socket is open.
    WatchCatalog {
        #[serde(flatten)]
        among: Among,
    },
    DeleteEntry {
        #[serde(flatten)]
        among: Among,
        entry: String,
    },
    /// Answers [`ShownFolder`]: a workspace's by its number, or else the global one.
    MakeLevelFolder {
        #[serde(flatten)]
        among: Among,
        workspace: Option<usize>,
        /// If it is on this machine, open it in the file manager.
        #[serde(default)]
        show: bool,
    },
    TestServer {
        #[serde(flatten)]
        among: Among,
        entry: String,
    },
    /// Answers with a tool-description file that has every key, in the built-in wording.
    Prompts,
    Import {
        workspace: Option<String>,
        #[serde(default)]
        apply: bool,
    },
    OfferTools {
        workspaces: Vec<String>,
    },
    RunOfferedTool {
        workspaces: Vec<Workspace>,
        name: String,
        arguments: String,
    },
}

#[derive(Serialize, Deserialize, TS)]
pub struct ShownFolder {
    #[serde(flatten)]
    pub folder: LevelFolder,
    /// A file manager has it. Otherwise showing it is up to the client.
    pub is_shown: bool,
}
