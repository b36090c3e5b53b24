//! `chat` and `resume`: turn after turn in one conversation.

mod lines;
mod live;
mod setting;
mod slash;

use std::io::{self, IsTerminal};

use anyhow::Result;
use mework_protocol::{api::command, conversation::ListedRecord, view::Overview};

use super::conversation;
use crate::{args::TurnArgs, controller::Controller, terminal};

pub async fn chat(controller: &Controller, arguments: &TurnArgs) -> Result<()> {
    let last = match has_a_screen() && !arguments.json {
        true => live::run(controller, arguments, false).await?,
        false => Some(lines::run(controller, arguments).await?),
    };
    last.iter().for_each(tell_the_way_back);
    Ok(())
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
    live::run(controller, &arguments, true).await?.iter().for_each(tell_the_way_back);
    Ok(())
}

fn has_a_screen() -> bool {
    let can_move_its_cursor = std::env::var_os("TERM").is_none_or(|name| name != "dumb");
    can_move_its_cursor && io::stdin().is_terminal() && io::stdout().is_terminal() && io::stderr().is_terminal()
}

fn tell_the_way_back(overview: &Overview) {
    if !overview.record.title.is_empty() {
        let state = if overview.is_busy { "The turn goes on. Join it" } else { "Go on" };
        terminal::note(format!("{state} with: mework chat -c {}", overview.record.id));
    }
}
