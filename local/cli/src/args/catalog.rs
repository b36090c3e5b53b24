//! The commands about what `.mework` folders hold.

use clap::{Args, Subcommand};

use super::{Json, Yes};

#[derive(Args)]
pub struct CatalogArgs {
    #[command(subcommand)]
    pub command: Option<CatalogCommand>,
    /// A folder to read, besides the Mework home; repeatable [default: .]
    #[arg(short, long, value_name = "WORKSPACE", global = true)]
    pub workspace: Vec<String>,
    /// Use this conversation's workspaces, and mark what it has selected
    #[arg(short, long, value_name = "ID", global = true, conflicts_with = "workspace")]
    pub conversation: Option<String>,
    /// Print it again whenever it changes
    #[arg(long)]
    pub watch: bool,
    #[command(flatten)]
    pub json: Json,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum CatalogCommand {
    /// Show the skills, servers, hooks and allow rules that there are, and use them in new conversations
    Use {
        /// Use none of them
        #[arg(long)]
        none: bool,
        /// Those of the Mework home, and of no workspace
        #[arg(long, conflicts_with_all = ["workspace", "conversation"])]
        global: bool,
        #[command(flatten)]
        yes: Yes,
    },
    /// Sign in to an MCP server, in this machine's browser
    Login { server: String },
    /// Forget an MCP server's tokens
    Logout { server: String },
    /// Start an MCP server, say what it offers, and end it
    Test { server: String },
    /// Delete a skill, a command, a server or a hook from disk
    #[command(visible_alias = "remove")]
    Delete {
        /// Its id, or skill:NAME, command:NAME, mcp:NAME, hook:NAME or lsp:NAME
        entry: String,
        #[command(flatten)]
        yes: Yes,
    },
    /// Print the first workspace's .mework folder, making it if need be
    Folder {
        /// The global one instead
        #[arg(long)]
        global: bool,
    },
    /// Print all that a model is told, as a tool-description file to start from
    Prompts,
}

#[derive(Args)]
pub struct ImportArgs {
    /// [default: from ~/.claude, ~/.claude.json, ~/.agents and ~/.codex to the global level]
    pub workspace: Option<String>,
    /// Only show what it would copy
    #[arg(short = 'n', long)]
    pub dry_run: bool,
    #[command(flatten)]
    pub yes: Yes,
}
