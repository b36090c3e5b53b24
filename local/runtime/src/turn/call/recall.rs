//! Finds out what became of a call that a crash left open.

use anyhow::Result;
use mework_conversation::prompts;
use mework_hosts::{
    Host,
    calls::{self, Recalled},
};
use mework_protocol::timeline::CallResult;
use mework_shared::Ticket;

use super::{Halt, Running, after_sending};

impl Running<'_> {
    /// Asks the host what became of a ticket. If it never arrived, the host makes sure that it never will.
    pub async fn recall(&self, host: &Host, ticket: Ticket) -> Result<Recalled, Halt> {
        tokio::select! {
            recalled = host.work(calls::recall(ticket)) => recalled.map_err(after_sending),
            () = self.turn.given_up() => Err(Halt::told(format!("Stopped by the user. {}", prompts::MAY_HAVE_RUN))),
        }
    }

    /// For a call whose ticket is the id of the background task that it starts.
    pub fn recall_task(&self, ticket: Ticket) -> Result<CallResult, Halt> {
        match self.turn.conversation.state().task(&ticket.id.to_string()) {
            Ok(task) => Ok(CallResult::ok(format!("It was started as task {}.", task.address()))),
            Err(_) => Err(Halt::told(prompts::NOT_RUN_INTERRUPTED)),
        }
    }
}
