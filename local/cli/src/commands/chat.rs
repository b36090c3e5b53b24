//! `chat`: turn after turn in one conversation.

use std::io::{self, IsTerminal};

use anyhow::Result;
use mework_engine::{Item, View};
use mework_server::api::Command;
use reedline::{DefaultPrompt, DefaultPromptSegment::Empty, Reedline, Signal};

use super::turn;
use crate::{
    args::TurnArgs,
    controller::Controller,
    terminal::{self, Interrupted},
    view::timeline,
};

const HELP: &str = "Enter sends; Alt+Enter starts a new line. Ctrl-C stops a turn. Ctrl-D or /exit leaves.";

pub async fn chat(controller: &Controller, arguments: &TurnArgs) -> Result<()> {
    let view = turn::open(controller, arguments).await?;
    let id = view.record.id;
    let current = async || controller.call::<View>(Command::Conversation { conversation: id.to_string() }).await;
    let last_message = view.timeline.iter().rposition(|entry| matches!(entry.item, Item::User(_)));
    catch_up(controller, arguments, view, last_message.unwrap_or(0)).await?;

    let mut editor = io::stdin().is_terminal().then(|| Reedline::create().use_bracketed_paste(true));
    if editor.is_some() {
        terminal::note(HELP);
    }
    loop {
        let shown = current().await?.timeline.len();
        let Some(line) = read_line(editor.as_mut())? else { break };
        match line.trim() {
            "" => continue,
            "/exit" | "/quit" => break,
            "/help" => terminal::note(HELP),
            _ => {
                // A background command, or another client, may have started a turn meanwhile.
                catch_up(controller, arguments, current().await?, shown).await?;
                match turn::send(controller, arguments, id, Some(line)).await {
                    Err(error) if editor.is_none() => return Err(error),
                    Err(error) if !error.is::<Interrupted>() => {
                        terminal::error(format!("{error:#} (↑ brings your message back)"))
                    }
                    _ => {}
                }
            }
        }
    }
    if !current().await?.record.title.is_empty() {
        terminal::note(format!("Go on with: mework chat -c {id}"));
    }
    Ok(())
}

/// Shows the entries from `from` on, then joins the turn if one is running.
async fn catch_up(controller: &Controller, arguments: &TurnArgs, mut view: View, from: usize) -> Result<()> {
    if !arguments.json {
        let missed = timeline::transcript(view.timeline.get(from..).unwrap_or_default(), 0) + &view.partial_text;
        terminal::show(terminal::inert(&missed));
    }
    if view.running {
        let watch = Command::Watch { conversation: view.record.id.to_string(), after: Some(view.event) };
        turn::follow(controller, view.record.id, watch, view.cards.pop(), arguments.json).await?;
    }
    Ok(())
}

/// Without a terminal, each line of stdin is a message.
fn read_line(editor: Option<&mut Reedline>) -> io::Result<Option<String>> {
    let Some(editor) = editor else { return io::stdin().lines().next().transpose() };
    Ok(match editor.read_line(&DefaultPrompt::new(Empty, Empty))? {
        Signal::Success(line) => Some(line),
        Signal::CtrlD => None,
        _ => Some(String::new()),
    })
}
