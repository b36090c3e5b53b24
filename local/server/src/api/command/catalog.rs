//! The commands about the catalog, and those of `mework mcp`.

use mework_engine as engine;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

commands! {
    /// An `entry` is an id, or `KIND:NAME`.
    pub enum CatalogCommand;

    "catalog" => Catalog {
        #[serde(flatten)]
        among: engine::Among,
    } -> Vec<engine::Section>;
    /// Sends the catalog, and again whenever it changes, for as long as the socket is open.
    "watch_catalog" => WatchCatalog {
        #[serde(flatten)]
        among: engine::Among,
    } -> ();
    "delete_entry" => DeleteEntry {
        #[serde(flatten)]
        among: engine::Among,
        entry: String,
    } -> String;
    /// A workspace's by its number, or else the global one.
    "make_level_folder" => MakeLevelFolder {
        #[serde(flatten)]
        among: engine::Among,
        workspace: Option<usize>,
        /// If it is on this machine, open it in the file manager.
        #[serde(default)]
        show: bool,
    } -> ShownFolder;
    "test_server" => TestServer {
        #[serde(flatten)]
        among: engine::Among,
        entry: String,
    } -> engine::Report;
    /// Answers with a tool-description file that has every key, in the built-in wording.
    "prompts" => Prompts {} -> BuiltInWording;
    "import" => Import {
        workspace: Option<String>,
        #[serde(default)]
        apply: bool,
    } -> engine::Import;
    "offer_tools" => OfferTools { workspaces: Vec<String> } -> engine::Offer;
    "run_offered_tool" => RunOfferedTool {
        workspaces: Vec<engine::Workspace>,
        name: String,
        arguments: String,
    } -> engine::CallResult;
}

#[derive(Serialize, Deserialize, TS)]
pub struct ShownFolder {
    #[serde(flatten)]
    pub folder: engine::LevelFolder,
    /// A file manager has it. Otherwise showing it is up to the client.
    pub is_shown: bool,
}

#[derive(Serialize, Deserialize, TS)]
pub struct BuiltInWording(#[ts(type = "unknown")] pub serde_json::Value);
