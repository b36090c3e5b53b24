//! The memory tools. Each tier is a folder on its own machine.

use mework_approvals::Access;
use mework_conversation::documents::DocumentAction;
use mework_hosts::{
    Host,
    calls::{self, Recalled},
};
use mework_protocol::timeline::CallResult;
use mework_shared::{
    Ticket,
    wire::{MEMORY_INDEX, MemoryWrite},
};

use crate::turn::call::{Halt, Running, after_sending, approval::Details};

pub async fn use_memory(running: &Running<'_>, action: &DocumentAction, is_global: bool) -> Result<CallResult, Halt> {
    let level = &running.turn.setup().selected.levels[if is_global { 0 } else { running.parsed.workspace + 1 }];
    let host = level.host.as_ref().map_err(Halt::told)?;
    let name = action.name().to_owned();
    if name.eq_ignore_ascii_case(MEMORY_INDEX) {
        return Err(Halt::told("Mework keeps the index itself, and you have been given it."));
    }
    let (old_text, new_text, description) = match action.clone() {
        DocumentAction::Create { content, description, .. } => (None, content, description),
        DocumentAction::Edit { old_text, new_text, description, .. } => (Some(old_text), new_text, description),
        DocumentAction::Read { .. } => {
            let read = host.work(calls::read_memory(level.folder(), name));
            return Ok(CallResult::ok(running.unless_stopped(read).await?));
        }
    };
    if is_global && running.turn.setup().starter.context.surroundings.loan.is_some() {
        return Err(Halt::told("Not saved: global memory is on the user's own machine, and this conversation is not."));
    } else if is_global {
        let lines = |sign, text: &str| text.lines().map(|line| format!("{sign}{line}\n")).collect::<String>();
        let diff = format!(
            "@@ {description} @@\n{}{}",
            lines('-', old_text.as_deref().unwrap_or_default()),
            lines('+', &new_text)
        );
        let subject = level.folder().join(&format!("memory/{name}.md")).to_string();
        let details = Details { folder: level.folder(), subject, diff: Some(diff), ..Details::default() };
        running.approve(None, Access::Confirmed("changes what every conversation is told"), details).await?;
    } else if running.is_planning() {
        return Err(Halt::told("Not run: Plan mode is on, and project memory is a file of the workspace."));
    }
    let index_line = mework_conversation::documents::index_line(&name, &description);
    let ticket = running.take_ticket(host).await?;
    let write =
        host.work(calls::remember(ticket, MemoryWrite { level: level.folder(), name, old_text, new_text, index_line }));
    let result = match running.turn.stop().run_until_cancelled(write).await {
        Some(written) => written.map(CallResult::ok).map_err(after_sending),
        None => recall(running, host, ticket, mework_conversation::prompts::NOT_RUN_STOPPED).await,
    };
    if is_global {
        host.release(ticket.id);
    }
    result
}

pub async fn recall(running: &Running<'_>, host: &Host, ticket: Ticket, if_not_run: &str) -> Result<CallResult, Halt> {
    match running.recall(host, ticket).await? {
        Recalled::Remembered(text) => Ok(CallResult::ok(text)),
        Recalled::NotRun => Err(Halt::told(if_not_run)),
        _ => Err(Halt::interrupted()),
    }
}
