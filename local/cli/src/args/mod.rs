//! The commands and their flags. Scripts depend on these names.

mod catalog;
mod conversation;
mod task;
mod worktree;

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};
use mework_approvals::{Level, Rule};
use mework_models::{Effort, Protocol};
use mework_protocol::address::Machine;

pub use self::{catalog::*, conversation::*, task::*, worktree::*};

const WORKSPACES: &str = "\
A WORKSPACE is a folder on a machine:
  PATH                      on this machine
  HOST:PATH                 an ssh_config alias, user@host, or a host in config.toml
  ssh://USER@HOST:PORT/PATH
  wsl://DISTRO/PATH, docker://CONTAINER/PATH, k8s://NAMESPACE/POD/PATH

Example:
  mework run -w devbox:~/project \"make the failing test pass\"";

/// An AI coding agent for code that lives on other machines.
#[derive(Parser)]
#[command(name = "mework", version, after_help = WORKSPACES)]
pub struct Cli {
    /// Use this ssh_config
    #[arg(
        short = 'F',
        long,
        value_name = "FILE",
        env = "MEWORK_SSH_CONFIG",
        global = true,
        hide_env_values = true,
        display_order = 100
    )]
    pub ssh_config: Option<PathBuf>,
    /// Use the controller on this host, which goes on while this machine sleeps
    #[arg(long, value_name = "HOST", global = true, display_order = 101)]
    pub on: Option<Machine>,
    #[command(subcommand)]
    pub command: Option<Command>,
}

// Building the flags of every command would take a tenth of the time of a remote call.
#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Open the web page, and print its address. Bare `mework` is `mework open .`
    #[command(after_help = WORKSPACES)]
    Open {
        /// Together they make the project to show. With none, the page starts where it was, or by asking for a folder
        #[arg(value_name = "WORKSPACE")]
        workspaces: Vec<String>,
        /// Only print the address
        #[arg(long)]
        no_browser: bool,
    },
    /// Give a model one task, and follow it to the end
    #[command(after_help = WORKSPACES)]
    Run {
        #[command(flatten)]
        options: TurnArgs,
        /// If a turn is running, hand the message to it instead of queueing it
        #[arg(long)]
        steer: bool,
        /// The task; `-` reads it from stdin. With -c it may be left out
        prompt: Option<String>,
    },
    /// Talk with a model, turn after turn
    Chat(TurnArgs),
    /// Choose a conversation of any project from a list, and go on with it
    Resume {
        /// Go on with this one. The start of its id is enough
        id: Option<String>,
    },
    /// List, adjust, edit, copy and undo conversations
    #[command(subcommand)]
    Conversation(ConversationCommand),
    /// Have workers take tasks through research, plan, execute and verify, unattended
    Task {
        #[command(subcommand)]
        command: Option<TaskCommand>,
        #[command(flatten)]
        json: Json,
    },
    /// List, make and change the workers that take tasks
    Worker {
        #[command(subcommand)]
        command: Option<WorkerCommand>,
        #[command(flatten)]
        json: Json,
    },
    /// Read the plans that wait for you, and how tasks have ended
    Inbox(InboxArgs),
    /// Save, change and share presets: settings with opening messages
    Preset {
        #[command(subcommand)]
        command: Option<PresetCommand>,
        #[command(flatten)]
        json: Json,
    },
    /// List the projects: the folders that conversations began in
    Project {
        #[command(subcommand)]
        command: Option<ProjectCommand>,
        #[command(flatten)]
        json: Json,
    },
    /// List the skills, commands, agents, MCP servers, hooks, rules and instructions of the Mework home and of workspaces
    Catalog(CatalogArgs),
    /// Copy your set-up from Claude Code and Codex into .mework
    Import(ImportArgs),
    /// Serve the Agent Client Protocol over stdio, for Zed, JetBrains, Neovim and other editors
    Acp {
        /// A folder to work in; repeatable [default: the editor's]
        #[arg(short, long, value_name = "WORKSPACE")]
        workspace: Vec<String>,
    },
    /// Serve the file and shell tools to any MCP client, over stdio
    Mcp {
        #[arg(required = true, value_name = "WORKSPACE")]
        workspaces: Vec<String>,
    },
    /// List and revoke what was allowed or denied
    Rules {
        #[command(subcommand)]
        command: Option<RulesCommand>,
        #[command(flatten)]
        json: Json,
    },
    /// Set up model providers
    Provider {
        #[command(subcommand)]
        command: Option<ProviderCommand>,
        #[command(flatten)]
        json: Json,
    },
    /// List hosts, with the state of their links
    Hosts(Json),
    /// Connect to a host, installing the agent if need be
    Connect {
        host: Machine,
        #[command(flatten)]
        json: Json,
    },
    /// Close the link to a host. Its jobs go on
    Disconnect {
        host: Machine,
        /// Also remove the agent's files from it
        #[arg(long)]
        uninstall: bool,
        /// Don't ask first, even if that destroys another computer's undo copies or results
        #[arg(short, long, requires = "uninstall")]
        yes: bool,
    },
    /// Check each step from the configuration to a running command
    Doctor {
        host: Option<Machine>,
        /// Hold a short conversation with this model instead, which costs a few cents
        #[arg(long, value_name = "PROVIDER/MODEL", conflicts_with = "host")]
        model: Option<String>,
        #[command(flatten)]
        json: Json,
    },
    /// Print the controller's log, or that of a host's agent. MEWORK_LOG=debug adds detail to the controller's
    Logs {
        host: Option<Machine>,
        /// Go on printing new lines
        #[arg(short, long)]
        follow: bool,
    },
    /// Make a new database of all that can be read in a damaged one, which is kept
    Repair(Yes),
    /// Run a command in a workspace, like ssh
    Exec(ExecArgs),
    /// Open a terminal that survives a lost link. Typing `~.` on a new line leaves it running
    Shell(ShellArgs),
    /// List the terminals and commands that run on any host
    Jobs {
        #[command(subcommand)]
        command: Option<JobsCommand>,
        /// Look only on this host, logging in if need be
        #[arg(long, global = true)]
        host: Option<Machine>,
        #[command(flatten)]
        json: Json,
    },
    /// Copy a file or folder between any two machines
    Cp {
        /// Files or folders, as PATH or HOST:PATH. Wildcards on a host are not expanded
        #[arg(required = true, value_name = "SOURCE")]
        sources: Vec<String>,
        /// A folder to copy into, or the copy's name
        target: String,
        /// Folders are always copied whole
        #[arg(short = 'r', short_alias = 'R', hide = true)]
        recursive: bool,
    },
    /// Make a host's port reachable on this machine's loopback
    Forward {
        host: Machine,
        /// A local port of 0 picks a free one
        #[arg(value_name = "PORT[:LOCAL_PORT]", value_parser = ports)]
        ports: (u16, u16),
    },
    /// Print each path that changes in a workspace
    Watch { workspace: String },
    /// Run one file or shell tool as yourself, and print what a model would get
    Tool {
        workspace: String,
        /// ls, find, grep, read, write, edit, bash, zsh, sh or powershell
        name: String,
        /// Its arguments as a JSON object; `-` reads them from stdin
        #[arg(value_name = "JSON", default_value = "{}")]
        arguments: String,
    },
    /// Stop the controller and its turns. Jobs on hosts go on
    Shutdown,
    /// Send a test notification, as [notify] in config.toml says
    Notify,
    /// Print a shell's completions
    Completions { shell: clap_complete::Shell },
    /// The background process. Other commands start it
    #[command(hide = true)]
    Controller,
    /// Starts a controller for a laptop that calls this host NAME, and prints its endpoint. With no name, prints its build
    #[command(hide = true)]
    HostController { name: Option<Machine> },
    /// Prints the text of the PDF on stdin, for the controller
    #[command(hide = true)]
    PdfText,
    /// Prints a cloud's credentials for the controller
    #[command(hide = true)]
    CloudLogin {
        #[arg(value_parser = mework_protocol::words::variant::<mework_models::Cloud>)]
        cloud: mework_models::Cloud,
    },
}

impl Command {
    /// The others are about this machine's own links, files and settings.
    pub fn takes_on(&self) -> bool {
        matches!(
            self,
            Self::Open { .. }
                | Self::Run { .. }
                | Self::Chat(_)
                | Self::Resume { .. }
                | Self::Conversation(_)
                | Self::Task { .. }
                | Self::Worker { .. }
                | Self::Inbox(_)
                | Self::Project { .. }
                | Self::Rules { .. }
                | Self::Acp { .. }
                | Self::Doctor { model: Some(_), .. }
                | Self::Logs { host: None, .. }
                | Self::Notify
                | Self::Shutdown
        )
    }
}

#[derive(Args, Clone, Copy)]
pub struct Json {
    /// Print JSON
    #[arg(long = "json", global = true)]
    pub wanted: bool,
}

#[derive(Args, Default)]
pub struct TurnArgs {
    /// A folder to work in; repeatable [default: .]
    #[arg(short, long, value_name = "WORKSPACE")]
    pub workspace: Vec<String>,
    /// Continue this conversation
    #[arg(short, long, value_name = "ID")]
    pub conversation: Option<String>,
    /// Continue the project's latest conversation
    #[arg(long = "continue", conflicts_with = "conversation")]
    pub latest: bool,
    #[arg(long, value_name = "PROVIDER/MODEL", help = "The model to use")]
    pub model: Option<String>,
    /// Apply this preset [default for a new conversation: its project's, or mework]
    #[arg(long, value_name = "NAME")]
    pub preset: Option<String>,
    /// Select an entry of the catalog: skill:NAME, mcp:NAME, hook:NAME, or its id; repeatable
    #[arg(long = "use", value_name = "ENTRY")]
    pub uses: Vec<String>,
    #[command(flatten)]
    pub worktree: WorktreeArgs,
    /// Turn Plan mode on: nothing is changed until you approve a plan
    #[arg(long)]
    pub plan: bool,
    /// Send a file or image of this machine with the message; repeatable
    #[arg(short, long, value_name = "FILE")]
    pub attach: Vec<PathBuf>,
    /// What runs without asking: manual, accept-edits, sandboxed or full [default: [approvals] level, or manual]
    #[arg(long, value_name = "LEVEL")]
    pub security: Option<Level>,
    /// Run this without asking: a tool (edit) or a command's start ("bash:cargo test"); repeatable
    #[arg(long, value_name = "RULE")]
    pub allow: Vec<Rule>,
    /// Never run this, at any level; repeatable
    #[arg(long, value_name = "RULE")]
    pub deny: Vec<Rule>,
    /// Reasoning effort: none, minimal, low, medium, high, xhigh or max
    #[arg(long, value_name = "LEVEL")]
    pub effort: Option<Effort>,
    /// End a turn after this many requests to the model
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub max_rounds: Option<u32>,
    /// End a turn once it has cost this much
    #[arg(long, value_name = "USD", value_parser = dollars)]
    pub budget: Option<f64>,
    /// Print events as JSON Lines
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub yes: Yes,
}

#[derive(Args)]
pub struct ExecArgs {
    /// A bare HOST: is its home
    pub workspace: String,
    /// [default: the machine's usual one]
    #[arg(long, value_name = "NAME")]
    pub shell: Option<String>,
    /// Don't read stdin
    #[arg(short)]
    pub no_input: bool,
    /// Joined with spaces and given to the shell
    #[arg(required = true, trailing_var_arg = true)]
    pub command: Vec<String>,
}

#[derive(Args)]
pub struct ShellArgs {
    /// A bare HOST: is its home
    #[arg(required_unless_present = "attach")]
    pub workspace: Option<String>,
    /// [default: the login shell]
    #[arg(long, value_name = "NAME", conflicts_with = "attach")]
    pub shell: Option<String>,
    /// Go back to a terminal that `mework jobs` lists
    #[arg(long, value_name = "ID")]
    pub attach: Option<String>,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum JobsCommand {
    /// List them
    List,
    /// Print the output that the host holds for a job
    Logs {
        id: String,
        /// Go on until the job ends
        #[arg(short, long)]
        follow: bool,
    },
    /// End a job and everything that it started, or forget a finished one
    Stop { id: String },
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum RulesCommand {
    /// List them
    List,
    /// Remove one
    Revoke { id: String },
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum ProviderCommand {
    /// List providers and their models
    List,
    /// Add a provider to config.toml
    ///
    /// These need no more than their name: bedrock, vertex, vertex-gemini, azure, gemini, deepseek, moonshot,
    /// openrouter, mistral, xai, groq, ollama and lmstudio. Any other needs --base-url.
    Add(ProviderArgs),
    /// Change a provider's settings
    #[command(visible_alias = "change")]
    Set(ProviderArgs),
    /// Remove a provider, and its key from the keyring
    Remove { name: String },
    /// Put a provider's key in the system's keyring. It is asked for, or read from stdin
    Login { name: String },
    /// Choose the model that is used without --model
    Default {
        #[arg(value_name = "PROVIDER/MODEL")]
        model: String,
    },
}

#[derive(Args)]
pub struct ProviderArgs {
    pub name: String,
    /// The well-known provider that this is, under another name or at another address
    #[arg(long, value_name = "NAME")]
    pub vendor: Option<String>,
    /// vLLM, llama.cpp and most gateways speak openai-chat, which is the default for a provider of your own
    #[arg(long)]
    pub protocol: Option<ProtocolName>,
    /// For example http://127.0.0.1:11434/v1
    #[arg(long, value_name = "URL")]
    pub base_url: Option<String>,
    /// The variable that holds its key
    #[arg(long, value_name = "NAME")]
    pub api_key_env: Option<String>,
    /// A command that prints its key
    #[arg(long, value_name = "COMMAND", conflicts_with = "api_key_env")]
    pub api_key_command: Option<String>,
    /// The header that carries the key: bearer, x-api-key, api-key or none
    #[arg(long, value_parser = mework_protocol::words::variant::<mework_models::AuthScheme>)]
    pub auth: Option<mework_models::AuthScheme>,
    /// For Bedrock and Vertex
    #[arg(long)]
    pub region: Option<String>,
    /// For Vertex
    #[arg(long)]
    pub project: Option<String>,
    /// A model that it serves; repeatable
    #[arg(long, value_name = "ID")]
    pub model: Vec<String>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum ProtocolName {
    Anthropic,
    OpenaiChat,
    OpenaiResponses,
}

impl From<ProtocolName> for Protocol {
    fn from(name: ProtocolName) -> Self {
        match name {
            ProtocolName::Anthropic => Self::Anthropic,
            ProtocolName::OpenaiChat => Self::OpenaiChat,
            ProtocolName::OpenaiResponses => Self::OpenaiResponses,
        }
    }
}

pub fn ports(text: &str) -> Result<(u16, u16), &'static str> {
    let (remote, local) = text.split_once(':').unwrap_or((text, text));
    remote
        .parse()
        .ok()
        .filter(|port| *port > 0)
        .zip(local.parse().ok())
        .ok_or("write the host's port, and then perhaps the local one: 3000, or 3000:8080")
}

fn dollars(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|amount: &f64| amount.is_finite() && *amount > 0.0)
        .ok_or("give an amount above zero, such as 0.50")
}

impl Default for Command {
    fn default() -> Self {
        Self::Open { workspaces: vec![".".into()], no_browser: false }
    }
}
