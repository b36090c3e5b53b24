//! What a call is once it has been understood. A turn knows no more of any tool than this.

use futures_util::{FutureExt, future::BoxFuture};
use mework_config::context::Context;
use mework_hosts::Host;
use mework_protocol::timeline::CallResult;
use mework_shared::{
    Ticket,
    wire::{FileStep, Scope},
};

use super::Tool;
use crate::turn::call::{Halt, Running};

pub trait Action: Send + Sync + 'static {
    fn run<'a>(&'a self, running: &'a Running<'_>) -> BoxFuture<'a, Result<CallResult, Halt>>;

    /// Gives the true result of a call that had taken a ticket when the controller crashed. It runs nothing again.
    fn recover<'a>(&'a self, _: &'a Running<'_>, _: Ticket) -> BoxFuture<'a, Result<CallResult, Halt>> {
        async { Err(Halt::interrupted()) }.boxed()
    }

    /// For the user or another agent, outside any conversation.
    fn run_directly<'a>(&'a self, direct: Direct<'a>) -> BoxFuture<'a, Result<CallResult, mework_hosts::Error>> {
        async move { Ok(CallResult::error(format!("{} works only in a conversation.", direct.tool.name))) }.boxed()
    }

    /// What it acts on.
    fn summary(&self) -> String {
        String::new()
    }

    /// Whether it could change what a later call sees. Those that can't run side by side.
    fn has_effects(&self, _: &Tool) -> bool {
        true
    }

    /// Whether a pause may drop it half done, for it to be run again.
    fn can_start_over(&self, tool: &Tool) -> bool {
        !self.has_effects(tool)
    }

    fn has_terminal(&self) -> bool {
        false
    }

    /// Such calls take much memory, so few run at once.
    fn reads_a_picture_or_pdf(&self) -> bool {
        false
    }

    /// If all that it does is change files.
    fn file_steps(&self) -> &[FileStep] {
        &[]
    }

    /// For a call that is no plain `write` or `edit` of one file: the tools whose rules hold for its changes. Hooks are
    /// told of each change as if it were such a call.
    fn changes_files_as(&self) -> &'static [&'static str] {
        &[]
    }
}

pub struct Direct<'a> {
    pub host: &'a Host,
    pub scope: Scope,
    pub tool: &'a Tool,
    pub context: &'a Context,
}
