//! Runs turns: the loop, hooks, tools, subagents and undo.
//!
//! [`turn`] is the core, and knows tools only through [`turn::call::tool`]. Everything else is built on it. Phased tasks are
//! above this crate, and give it a [`PhasePolicy`].

// `eprintln!` panics when the log is on a full disk.
#![deny(clippy::print_stderr)]

pub mod answer;
mod attachments;
mod awake;
mod command_line;
pub mod commit_message;
pub mod delegation;
pub mod deletion;
pub mod directory;
pub mod editing;
pub mod editor;
pub mod input_history;
pub mod journal;
pub mod leaving;
mod mentions;
pub mod model_line;
pub mod notify;
pub mod open;
pub mod output;
pub mod past_undo;
pub mod pausing;
mod pdf;
pub mod presets;
pub mod preview;
pub mod problem;
mod read_ahead;
pub mod sandboxes;
pub mod set_up;
pub mod settings;
pub mod slash_commands;
pub mod tasks;
pub mod tools;
pub mod trial;
pub mod turn;
pub mod undo;
pub mod user_command;
pub mod worktree;

use std::sync::{Arc, atomic::AtomicBool};

use mework_catalog::{Catalog, servers::Servers};
use mework_config::{context::Contexts, redactor::Redactor};
use mework_conversation::{conversations::Conversations, library::Library};
use mework_hosts::Hosts;
use mework_machines::Machines;
use mework_protocol::home::Home;
use mework_store::Store;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use self::{
    awake::Awake,
    preview::page::Pages,
    read_ahead::ReadAhead,
    turn::{
        call::{rules, tool::table::Tools},
        hooks::sessions::Sessions,
        phased::PhasePolicy,
    },
};

/// What turns are run with.
pub struct Runtime {
    pub store: Arc<Store>,
    pub hosts: Arc<Hosts>,
    pub machines: Arc<Machines>,
    pub redactor: Arc<Redactor>,
    pub contexts: Contexts,
    pub conversations: Arc<Conversations>,
    pub library: Arc<Library>,
    pub catalog: Arc<Catalog>,
    pub servers: Servers,
    language_servers: mework_lsp::Pool,
    read_ahead: ReadAhead,
    pub models: mework_models::Client,
    pub tools: Arc<Tools>,
    /// Turns and background commands. The controller stays while there are any.
    pub work: TaskTracker,
    /// Cancelled when the controller shuts down. What it ends goes on in the next one.
    pub closing: CancellationToken,
    phases: Box<dyn PhasePolicy>,
    pages: Pages,
    /// For the cards of connections, which a new rule may settle.
    rule_added: tokio::sync::watch::Sender<()>,
    /// Every subagent and workflow that a restart cut off is at work again.
    has_resumed_delegates: AtomicBool,
    /// So is every conversation that is to go on by itself.
    has_resumed_turns: AtomicBool,
    sessions: Sessions,
    awake: Awake,
}

impl Runtime {
    pub fn new(home: &Home, store: Arc<Store>, tools: Arc<Tools>, phases: Box<dyn PhasePolicy>) -> Self {
        let redactor = Arc::new(Redactor::default());
        let machines = Arc::new(Machines::new(home.clone(), store.clone()));
        let conversations =
            Arc::new(Conversations::new(store.clone(), redactor.clone(), tools.clone(), home.host().cloned()));
        let library = Arc::new(Library::new(store.clone()));
        Self {
            hosts: machines.hosts.clone(),
            contexts: Contexts::new(home.clone(), redactor.clone(), rules::check_for_config(tools.clone())),
            catalog: Arc::new(Catalog::new(machines.clone(), conversations.clone(), library.clone())),
            store,
            machines,
            redactor,
            conversations,
            library,
            servers: Servers::default(),
            language_servers: Default::default(),
            read_ahead: ReadAhead::default(),
            models: mework_models::Client::default(),
            tools,
            work: TaskTracker::new(),
            closing: CancellationToken::new(),
            phases,
            pages: Pages::default(),
            rule_added: Default::default(),
            has_resumed_delegates: AtomicBool::new(false),
            has_resumed_turns: AtomicBool::new(false),
            sessions: Sessions::default(),
            awake: Awake::default(),
        }
    }

    /// This controller runs on a host, for laptops.
    pub fn is_on_a_host(&self) -> bool {
        self.machines.home.host().is_some()
    }

    /// Ends every turn as Stop would, so that each call gets its true result before the controller exits. A turn that
    /// waits for the user is left as it is, and goes on when its card is answered.
    pub async fn stop_all(&self) {
        self.closing.cancel();
        let loaded = self.conversations.in_memory();
        let working = loaded.iter().filter(|conversation| conversation.state().own_cards().next().is_none());
        futures_util::future::join_all(working.map(|conversation| conversation.stop())).await;
        self.sessions.end_all().await;
        self.servers.close_all().await;
        self.language_servers.close_all().await;
        self.pages.close_all();
        self.hosts.finish_errands().await;
        self.store.checkpoint();
    }
}
