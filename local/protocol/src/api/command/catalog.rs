//! The commands about the catalog, and those of `mework mcp`.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

commands! {
    /// An `entry` is an id, or `KIND:NAME`.
    pub enum CatalogCommand;

    "catalog" => Catalog {
        #[serde(flatten)]
        among: crate::catalog::Among,
    } -> Vec<crate::catalog::Section>;
    /// Sends the catalog, and again whenever it changes, for as long as the socket is open.
    "watch_catalog" => WatchCatalog {
        #[serde(flatten)]
        among: crate::catalog::Among,
    } -> ();
    "delete_entry" => DeleteEntry {
        #[serde(flatten)]
        among: crate::catalog::Among,
        entry: String,
    } -> String;
    /// A workspace's by its number, or else the global one.
    "make_level_folder" => MakeLevelFolder {
        #[serde(flatten)]
        among: crate::catalog::Among,
        workspace: Option<usize>,
        /// If it is on this machine, open it in the file manager.
        #[serde(default)]
        show: bool,
    } -> ShownFolder;
    "test_server" => TestServer {
        #[serde(flatten)]
        among: crate::catalog::Among,
        entry: String,
        /// If it asks for that, sign in with this machine's browser. A notice has the address.
        #[serde(default)]
        signs_in: bool,
    } -> crate::catalog::Report;
    /// Forgets an MCP server's tokens. Answers with whether there were any.
    "sign_out" => SignOut {
        #[serde(flatten)]
        among: crate::catalog::Among,
        entry: String,
    } -> bool;
    /// Answers with the skills, servers, hooks and allow rules of each level that has some that the user has not answered
    /// for. With null if there is nothing to ask.
    "set_up" => FindSetUp {
        #[serde(flatten)]
        among: crate::catalog::Among,
        /// Also those that have been answered for: the workspaces', or with none, the global level's.
        #[serde(default)]
        again: bool,
    } -> Option<crate::set_up::SetUp>;
    /// The answer holds for later conversations, and for the one that is named. It fails if the files have changed.
    "answer_set_up" => AnswerSetUp {
        #[serde(flatten)]
        among: crate::catalog::Among,
        #[serde(default)]
        again: bool,
        digest: String,
        accepts: bool,
    } -> ();
    /// Answers with the skills, the commands and the selected servers' prompts.
    "slash_commands" => SlashCommands { conversation: String } -> Vec<crate::catalog::SlashCommand>;
    /// Answers with a tool-description file that has every key, in the built-in wording.
    "prompts" => Prompts {} -> BuiltInWording;
    "import" => Import {
        workspace: Option<String>,
        #[serde(default)]
        apply: bool,
    } -> crate::catalog::Import;
    "offer_tools" => OfferTools { workspaces: Vec<String> } -> crate::catalog::Offer;
    "run_offered_tool" => RunOfferedTool {
        workspaces: Vec<crate::workspace::Workspace>,
        name: String,
        arguments: String,
    } -> crate::timeline::CallResult;
}

#[derive(Serialize, Deserialize, TS)]
pub struct ShownFolder {
    #[serde(flatten)]
    pub folder: crate::catalog::LevelFolder,
    /// A file manager has it. Otherwise showing it is up to the client.
    pub is_shown: bool,
}

#[derive(Serialize, Deserialize, TS)]
pub struct BuiltInWording(#[ts(type = "unknown")] pub serde_json::Value);
