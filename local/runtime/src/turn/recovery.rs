//! Picks up what happened while no turn was running, or no controller was.

use std::collections::HashSet;

use anyhow::Result;
use futures_util::future::join_all;
use mework_conversation::prompts;
use mework_hosts::calls;
use mework_protocol::{
    cards::{Answer, Asks},
    timeline::{CallEntry, CallResult},
};

use super::{
    Turn,
    call::{
        Halt, PendingCall,
        tool::{self, Parsed},
    },
};

impl Turn {
    pub(super) async fn catch_up(&self) -> Result<()> {
        if !self.was_paused {
            self.seal().await;
        }
        self.finish_interrupted_calls().await?;
        let tasks: Vec<_> =
            self.conversation.state().running_tasks().map(|task| (task.workspace, task.number)).collect();
        for (workspace, number) in tasks {
            self.setup.host_if_up(workspace).into_iter().for_each(|host| self.watch(host, number));
        }
        self.stop.run_until_cancelled(self.recheck_files()).await;
        Ok(())
    }

    /// After a pause, or if one of them was waiting for the user, those that had not begun go on from there.
    async fn finish_interrupted_calls(&self) -> Result<()> {
        let (open, goes_on) = {
            let state = self.conversation.state();
            let open = state.timeline().iter().filter_map(|entry| Some((entry.id, entry.open_call()?.clone())));
            (open.collect::<Vec<_>>(), self.was_paused || state.has_own_cards())
        };
        let mut pending = Vec::new();
        let mut is_held_back = false;
        for (entry, mut call) in open {
            let offered = self.tools(&self.conversation.state());
            // A hook may change them again if the call starts over.
            let arguments = call.rewritten.as_ref().filter(|_| call.ticket.is_some()).unwrap_or(&call.call.arguments);
            let mut parsed = tool::parse(&offered, &call.call.name, arguments, self.setup.workspaces.len());
            // An inline command has no place in a batch: its skill takes its result.
            if call.ticket.is_some() || !goes_on || call.is_inline {
                let result = self.recover(entry, &call, parsed.as_ref().ok()).await;
                let never_arrived =
                    matches!(&result, Err(Halt::Told(told)) if told.content.text == prompts::NOT_RUN_INTERRUPTED);
                if !(self.was_paused && never_arrived) || call.is_inline {
                    self.end_call(entry, parsed.as_ref().ok(), result)?;
                    continue;
                }
                // The host has made sure that it never will, so it starts over.
                call.ticket = None;
                self.conversation.state().update_call(entry, |call| call.ticket = None)?;
                parsed = tool::parse(&offered, &call.call.name, &call.call.arguments, self.setup.workspaces.len());
            }
            if is_held_back {
                parsed = Err(prompts::NOT_RUN_HELD_BACK.into());
            }
            // A refusal holds even if the call would no longer ask.
            if let Some(Answer::Deny { reason }) = self.conversation.state().answer_for(entry)
                && call.card.as_ref().is_some_and(|card| matches!(card.asks, Asks::Approval(_)))
            {
                parsed = Err(prompts::denied_by_user(reason.as_deref()));
                is_held_back |= reason.as_ref().is_some_and(|reason| !reason.trim().is_empty());
            }
            pending.push(PendingCall { entry, call: CallEntry { rewritten: None, ..call }, parsed });
        }
        self.run_calls(pending).await
    }

    /// Finds the true result of a call that was left open. Nothing is run again.
    async fn recover(&self, entry: u32, call: &CallEntry, parsed: Option<&Parsed>) -> Result<CallResult, Halt> {
        match (call.ticket, parsed) {
            (None, _) => Err(Halt::told(prompts::NOT_RUN_INTERRUPTED)),
            (Some(ticket), Some(parsed)) => parsed.action.recover(&self.running(entry, call, parsed), ticket).await,
            (Some(_), None) => Err(Halt::interrupted()),
        }
    }

    async fn recheck_files(&self) {
        let mut machines = HashSet::new();
        let with_files = self.setup.workspaces.iter().enumerate().filter(|(_, workspace)| {
            machines.insert(&workspace.key) && !self.conversation.state().to_recheck(&workspace.key).is_empty()
        });
        let rechecks: Vec<_> = with_files
            .filter_map(|(at, workspace)| Some(self.send(self.setup.host_if_up(at)?, &workspace.key, calls::nothing())))
            .collect();
        join_all(rechecks).await;
    }
}
