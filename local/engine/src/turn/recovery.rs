//! Picks up what happened while no turn was running, or no controller was.

use std::collections::HashSet;

use anyhow::Result;
use futures_util::future::join_all;
use mework_hosts::Host;
use mework_shared::{
    Ticket,
    wire::{Outcome, Work},
};

use super::{
    Turn,
    call::{Halt, Running, after_sending},
    reply,
    shell::STOP_PATIENCE,
};
use crate::{CallEntry, CallResult, Item, prompts, tools::Action};

impl Turn {
    pub(super) async fn catch_up(&self) -> Result<()> {
        let unfinished = |entry: &crate::Entry| match &entry.item {
            Item::ToolCall(call) if call.result.is_none() => Some((entry.id, (**call).clone())),
            _ => None,
        };
        let interrupted: Vec<_> = self.conversation.state().timeline.iter().filter_map(unfinished).collect();
        for (entry, call) in interrupted {
            self.recover(entry, &call).await?;
        }
        let tasks: Vec<_> =
            self.conversation.state().running_tasks().map(|task| (task.workspace, task.number)).collect();
        for (workspace, number) in tasks {
            self.setup.host_if_up(workspace).into_iter().for_each(|host| self.watch(host, number));
        }
        self.stop.run_until_cancelled(self.recheck_files()).await;
        Ok(())
    }

    /// Gives a call that a crash left open its true result. Nothing is run again.
    async fn recover(&self, entry: u32, call: &CallEntry) -> Result<()> {
        let parsed = reply::parse(&self.conversation.record(), &call.call).ok();
        let result = match (call.ticket, &parsed) {
            (None, _) => Err(Halt::told(prompts::NOT_RUN_INTERRUPTED)),
            (Some(ticket), Some(parsed)) if let Some(host) = self.setup.host_if_up(parsed.workspace) => {
                self.running(entry, call, parsed).recall(host, ticket, prompts::NOT_RUN_INTERRUPTED).await
            }
            (Some(_), _) => {
                Err(Halt::told(format!("Mework was interrupted during this call. {}", prompts::MAY_HAVE_RUN)))
            }
        };
        self.end_call(entry, parsed.as_ref(), result)
    }

    async fn recheck_files(&self) {
        let (record, mut machines) = (self.conversation.record(), HashSet::new());
        let with_files = record.workspaces.iter().enumerate().filter(|(_, workspace)| {
            machines.insert(&workspace.key) && !self.conversation.state().to_recheck(&workspace.key).is_empty()
        });
        let rechecks: Vec<_> = with_files
            .filter_map(|(at, workspace)| Some(self.send(self.setup.host_if_up(at)?, &workspace.key, Work::Nothing)))
            .collect();
        join_all(rechecks).await;
    }
}

impl Running<'_> {
    /// Asks the host what became of a ticket. If it never arrived, the host makes sure that it never will.
    pub async fn recall(&self, host: &Host, ticket: Ticket, if_not_run: &str) -> Result<CallResult, Halt> {
        let given_up = async {
            self.turn.stop.cancelled().await;
            tokio::time::sleep(STOP_PATIENCE).await;
        };
        let outcome = tokio::select! {
            outcome = host.work(Work::Recall(ticket)) => outcome.map_err(after_sending)?,
            () = given_up => return Err(Halt::told(format!("Stopped by the user. {}", prompts::MAY_HAVE_RUN))),
        };
        match (outcome, &self.parsed.action) {
            (Outcome::Nothing | Outcome::NeedsApproval(_), _) => Err(Halt::told(if_not_run)),
            (Outcome::Changed(changed), Action::Change { path, .. }) => self.changed(path, changed),
            (Outcome::Report(report), Action::Shell(shell)) => self.reported(host, ticket.id, shell, report),
            _ => Err(host.unexpected_answer().into()),
        }
    }
}
