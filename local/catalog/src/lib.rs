//! The catalog: what the Mework home and each workspace hold for a conversation, each read on its own machine. A
//! workspace's `.claude`, `.agents` and `.mcp.json` count beside its `.mework`. Reading runs nothing.

// `eprintln!` panics when the log is on a full disk.
#![deny(clippy::print_stderr)]

pub mod accounts;
pub mod choices;
pub mod deleted;
pub mod entries;
pub mod file_rules;
pub mod guidance;
pub mod import;
pub mod layout;
pub mod level;
pub mod listing;
pub mod manage;
mod others;
pub mod read;
pub mod roles;
pub mod select;
pub mod selected;
pub mod servers;
pub mod set_up;
pub mod watch;

use std::sync::Arc;

use anyhow::Result;
use futures_util::future::join_all;
use mework_config::context::Context;
use mework_conversation::{Conversation, conversations::Conversations, library::Library};
use mework_machines::Machines;
use mework_protocol::{catalog::Among, machines::MachineRef};

use self::{accounts::Accounts, choices::Choices, file_rules::FileRules, level::Level};

/// For commands that say whose levels they mean: a conversation's, a preset's or some folders'.
pub struct Catalog {
    machines: Arc<Machines>,
    conversations: Arc<Conversations>,
    library: Arc<Library>,
    pub choices: Choices,
    pub rules: FileRules,
    pub accounts: Accounts,
}

impl Catalog {
    pub fn new(machines: Arc<Machines>, conversations: Arc<Conversations>, library: Arc<Library>) -> Self {
        let choices = Choices::at(machines.home.choices());
        Self { machines, conversations, library, choices, rules: FileRules::default(), accounts: Accounts::default() }
    }

    /// The global level first. A machine that can't be reached says so in its own.
    pub async fn levels(&self, context: &Context, among: &Among) -> Result<(Vec<Level>, Option<Arc<Conversation>>)> {
        if let Some(id) = &among.conversation {
            let conversation = self.conversations.find(id)?;
            return Ok((
                level::levels_of(&self.machines, context, &conversation.record().workspaces).await,
                Some(conversation),
            ));
        }
        if among.preset.is_some() {
            // Opening a preset must not ask for a login to every machine that was ever used.
            let context = context.unattended();
            return Ok((level::levels_of(&self.machines, &context, &self.library.every_workspace()?).await, None));
        }
        let addresses = among.workspaces.iter().map(|text| context.address(text)).collect::<Result<Vec<_>>>()?;
        let open = addresses.into_iter().enumerate().map(async |(at, address)| Level {
            host: self.machines.connect(context, &address.machine).await.map_err(|error| format!("{error:#}")),
            id: String::new(),
            work_folder: address.path.clone(),
            machine: mework_hosts::label(&address.machine, &context.caller),
            at: MachineRef { host: address.machine, ssh_config: context.caller.ssh_config.clone() },
            root: address.path,
            workspace: Some(at),
        });
        Ok(([vec![level::global_level(&self.machines, context).await], join_all(open).await].concat(), None))
    }
}
