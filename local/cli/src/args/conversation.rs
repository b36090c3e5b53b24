//! The commands about conversations, presets and projects.

use std::path::PathBuf;

use clap::{Args, Subcommand, ValueEnum};

use super::Json;

const KEYS: &str = "\
Keys:
  model PROVIDER/MODEL, effort LEVEL|default, plan on|off     (not in a preset)
  security manual|accept-edits|sandboxed|full
  compaction 20..97|off       the share of the context at which the model hands off
  tool.NAME on|off            tool.shell is each machine's usual shell
  tools.GROUP on|off          files, shell, agents, preview or workers (not in a preset)
  skill.NAME, mcp.NAME, lsp.NAME, hook.NAME on|off      see `mework catalog`
  memory.global, memory.project, skills_on_demand, tool_discovery on|off
  tool_descriptions NAME|off
  web on|off, web_search none|native|searxng|tavily|exa, web_fetch none|native|direct
  roleless_subagents on|off

Example:
  security=accept-edits tool.write=off";

#[derive(Subcommand)]
#[command(defer = true)]
pub enum ConversationCommand {
    /// List them, the latest first
    List(Json),
    /// Print one. The start of its id is enough
    Show {
        id: String,
        /// List every entry with the number by which to edit, fork or branch
        #[arg(long)]
        entries: bool,
        #[command(flatten)]
        json: Json,
    },
    /// Change its settings, or without any, list them with their locks
    #[command(after_help = KEYS)]
    Set {
        id: String,
        #[arg(value_name = "KEY=VALUE", value_parser = assignment)]
        settings: Vec<(String, String)>,
        /// Apply this preset first
        #[arg(long, value_name = "NAME")]
        preset: Option<String>,
        #[command(flatten)]
        yes: Yes,
    },
    /// Copy it with its tool lock, and print the copy's id
    Fork {
        id: String,
        /// Copy only up to and including this entry
        #[arg(long, value_name = "ENTRY")]
        at: Option<u32>,
    },
    /// Copy the history before one of your messages, and print the copy's id
    Branch {
        id: String,
        entry: u32,
        /// Also put the files back as they were before that message
        #[arg(long)]
        rewind: bool,
        #[command(flatten)]
        conflicts: Conflicts,
    },
    /// Add an entry to its timeline, and print the entry's number
    Insert {
        id: String,
        kind: EntryKind,
        /// `-` reads it from stdin. For a tool call, its result
        text: String,
        /// [default: at the end]
        #[arg(long, value_name = "ENTRY")]
        before: Option<u32>,
        /// For a tool call, which is never run
        #[arg(long, value_name = "NAME", required_if_eq("kind", "tool-call"))]
        tool: Option<String>,
        #[arg(long, value_name = "JSON", requires = "tool", default_value = "{}")]
        arguments: String,
    },
    /// Change an entry's text, or a tool call's result
    Edit {
        id: String,
        entry: u32,
        /// `-` reads it from stdin
        text: String,
    },
    /// Take an entry out of its timeline
    Remove { id: String, entry: u32 },
    /// Give it another title
    Rename { id: String, title: String },
    /// List the messages that wait for their turn
    Queue {
        id: String,
        /// Hand this one to the running turn
        #[arg(long, value_name = "N")]
        steer: Option<usize>,
        /// Delete this one
        #[arg(long, value_name = "N", conflicts_with = "steer")]
        delete: Option<usize>,
    },
    /// End its running turn, and pause its queue. Its tasks go on
    Stop { id: String },
    /// List its subagents, workflows, dev servers and background commands
    Tasks {
        id: String,
        #[command(flatten)]
        action: TasksArgs,
        #[command(flatten)]
        json: Json,
    },
    /// Merge, keep or discard its worktree. At a terminal, it asks which
    Finish {
        id: String,
        #[command(flatten)]
        how: super::FinishArgs,
    },
    /// List the turns that changed files
    Changes {
        id: String,
        #[command(flatten)]
        json: Json,
    },
    /// Print what a turn changed
    Diff {
        id: String,
        #[command(flatten)]
        which: WhichArgs,
        #[command(flatten)]
        json: Json,
    },
    /// Put back the files that a turn changed
    Undo {
        id: String,
        #[command(flatten)]
        which: WhichArgs,
        #[command(flatten)]
        conflicts: Conflicts,
    },
    /// Take back the latest undo
    Redo {
        id: String,
        #[command(flatten)]
        which: WhichUndoArgs,
        #[command(flatten)]
        conflicts: Conflicts,
    },
    /// Print all of it, as Markdown
    Export {
        id: String,
        #[command(flatten)]
        json: Json,
    },
    /// Hand it to the controller on a host, which goes on while this machine sleeps, or bring it back
    Move {
        id: String,
        /// A host, or `local`
        #[arg(value_name = "HOST")]
        to: mework_protocol::address::Machine,
        #[command(flatten)]
        json: Json,
    },
    /// Delete one
    Delete {
        id: String,
        #[command(flatten)]
        yes: Yes,
    },
}

#[derive(Args)]
pub struct TasksArgs {
    /// End these, or without any, all that are running
    #[arg(long, value_name = "TASK", num_args = 0..)]
    pub stop: Option<Vec<String>>,
    /// Bring a dev server to this machine, print its URL, and open it in your browser [default: the latest]
    #[arg(long, value_name = "TASK", conflicts_with = "stop")]
    pub open: Option<Option<String>>,
    /// Only print the URL
    #[arg(long, requires = "open")]
    pub no_browser: bool,
}

#[derive(Args, Clone, Copy, Default)]
pub struct Yes {
    /// Don't ask first
    #[arg(short = 'y', long = "yes")]
    pub is_given: bool,
}

#[derive(Args, Clone, Copy)]
pub struct Conflicts {
    /// Don't ask first, even about files that were changed since or may be someone else's
    #[arg(short, long)]
    pub yes: bool,
    /// Leave such files as they are, and do the rest
    #[arg(long, conflicts_with = "yes")]
    pub keep_changed: bool,
}

#[derive(Args)]
pub struct WhichArgs {
    /// [default: the latest that changed files and is not undone]
    #[arg(long, value_name = "N")]
    pub turn: Option<u32>,
    /// Every turn
    #[arg(long, conflicts_with = "turn")]
    pub all: bool,
    /// Only these files or folders, each absolute or below the workspace
    pub paths: Vec<String>,
}

#[derive(Args)]
pub struct WhichUndoArgs {
    /// The latest undo of this turn [default: the latest of any]
    #[arg(long, value_name = "N")]
    pub turn: Option<u32>,
    /// Only these files or folders, each absolute or below the workspace
    pub paths: Vec<String>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum EntryKind {
    System,
    User,
    Reasoning,
    Reply,
    #[value(alias = "tool_call")]
    ToolCall,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum PresetCommand {
    /// List them
    List,
    /// Print one as a file that `import` reads
    #[command(visible_alias = "show")]
    Export { name: String },
    /// Save a new one
    #[command(visible_alias = "save", after_help = KEYS)]
    Add {
        name: String,
        #[arg(value_name = "KEY=VALUE", value_parser = assignment)]
        settings: Vec<(String, String)>,
        /// Where to look for the entries that are named, besides the global level; repeatable
        #[arg(short, long, value_name = "WORKSPACE")]
        workspace: Vec<String>,
        /// Start from this preset and its template
        #[arg(long, value_name = "NAME", default_value = "mework")]
        from: String,
        /// Start from this conversation's settings instead
        #[arg(short, long, value_name = "ID", conflicts_with = "from")]
        conversation: Option<String>,
        /// Use that conversation's timeline as the template
        #[arg(long, requires = "conversation")]
        template: bool,
        /// Replace a preset of the same name
        #[arg(long)]
        replace: bool,
    },
    /// Change one's settings
    #[command(visible_alias = "change", after_help = KEYS)]
    Set {
        name: String,
        #[arg(value_name = "KEY=VALUE", value_parser = assignment, required = true)]
        settings: Vec<(String, String)>,
        /// Where to look for the entries that are named, besides the global level; repeatable
        #[arg(short, long, value_name = "WORKSPACE")]
        workspace: Vec<String>,
    },
    /// Give one another name
    Rename { name: String, new_name: String },
    /// Read one from a file
    Import {
        /// `-` is stdin
        file: PathBuf,
        /// [default: the name in the file, or else the file's own]
        #[arg(long)]
        name: Option<String>,
        /// Replace a preset of the same name
        #[arg(long)]
        replace: bool,
    },
    /// Delete one, with its template
    #[command(visible_alias = "delete")]
    Remove { name: String },
    /// Show or choose the preset of a project's new conversations
    Default {
        name: Option<String>,
        /// Go back to the built-in one
        #[arg(long, conflicts_with = "name")]
        none: bool,
        /// The project's folders; repeatable
        #[arg(short, long, value_name = "WORKSPACE", default_value = ".")]
        workspace: Vec<String>,
    },
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum ProjectCommand {
    /// List them
    List,
    /// Give one another name
    Rename { project: String, name: String },
    /// Forget one that has no conversations. Its folders stay
    Remove { project: String },
}

pub fn assignment(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(key, value)| (key.into(), value.into())).ok_or("write KEY=VALUE, such as plan=on")
}
