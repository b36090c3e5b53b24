//! `chat` and `resume`: turn after turn in one conversation.

mod lines;
mod live;
mod setting;
mod slash;

use std::io::{self, IsTerminal};

use anyhow::Result;
use mework_protocol::{api::command, conversation::ListedRecord, view::Overview};

use super::{
    conversation,
    worktree::{self, Owner},
};
use crate::{
    args::{FinishArgs, TurnArgs},
    controller::Controller,
    terminal,
};

pub async fn chat(controller: &Controller, arguments: &TurnArgs) -> Result<()> {
    let last = match has_a_screen() && !arguments.json {
        true => live::run(controller, arguments, false).await?,
        false => Some(lines::run(controller, arguments).await?),
    };
    leave(controller, last).await
}

pub async fn resume(controller: &Controller, id: Option<String>) -> Result<()> {
    let arguments = TurnArgs { conversation: id, ..TurnArgs::default() };
    if arguments.conversation.is_some() {
        return chat(controller, &arguments).await;
    }
    if !has_a_screen() {
        terminal::note("There is no terminal to choose at. Name one: mework resume ID");
        let mut records = controller.call(command::Conversations {}).await?;
        records.retain(ListedRecord::can_be_resumed);
        return conversation::list(records, false);
    }
    leave(controller, live::run(controller, &arguments, true).await?).await
}

fn has_a_screen() -> bool {
    let can_move_its_cursor = std::env::var_os("TERM").is_none_or(|name| name != "dumb");
    can_move_its_cursor && io::stdin().is_terminal() && io::stdout().is_terminal() && io::stderr().is_terminal()
}

async fn leave(controller: &Controller, last: Option<Overview>) -> Result<()> {
    let Some(Overview { record, is_busy, tasks, .. }) = last else { return Ok(()) };
    if !record.settings.panel.hooks.is_empty() {
        super::turn::leave(controller, record.id).await;
    }
    if !record.title.is_empty() {
        let state = if is_busy { "The turn goes on. Join it" } else { "Go on" };
        terminal::note(format!("{state} with: mework chat -c {}", record.id));
    }
    if record.workspaces[0].worktree.is_none() || record.phase_work.is_some() {
        return Ok(());
    }
    let owner = Owner::Conversation(record.id.to_string());
    let is_at_work = is_busy || tasks.iter().any(|task| task.status == "running");
    if !is_at_work && terminal::is_attended() {
        return worktree::finish(controller, &owner, &FinishArgs::default()).await;
    }
    terminal::note(owner.way_to_finish());
    Ok(())
}
