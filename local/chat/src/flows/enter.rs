//! What Enter does with the composer's text: a message, a command for the shell, or a slash command.

use std::{rc::Rc, time::Duration};

use anyhow::Result;
use futures_util::TryStreamExt;
use mework_protocol::{
    api::command,
    requests::{Message, OutputOf, TurnOptions},
    view::Overview,
};

use super::{Effect, address_of, commands, id_of};
use crate::{composer::mentions, editor::Editor, session::Session};

/// What is entered next waits this long for a command, so that the model gets both together.
const COMMAND_PATIENCE: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Message,
    Shell,
    Slash,
}

/// One that starts with a path, such as `/etc/hosts`, is a message.
pub fn kind_of(typed: &str) -> Kind {
    let first_word = typed.split(char::is_whitespace).next().unwrap_or_default();
    match first_word.strip_prefix('/') {
        Some(name) if !name.contains(['/', '.']) => Kind::Slash,
        _ if typed.starts_with('!') => Kind::Shell,
        _ => Kind::Message,
    }
}

/// `waiting` has what goes with the next message besides its text.
pub async fn enter(session: &Rc<Session>, overview: &Overview, draft: &Editor, mut waiting: Message) -> Result<Effect> {
    let text = draft.text();
    let kind = kind_of(draft.typed());
    waiting.attachments.extend(draft.files());
    waiting.mentions = mentions::all_in(draft.typed());
    let result = match kind {
        Kind::Message => send(session, overview, Message { text: Some(text.clone()), ..waiting }).await,
        Kind::Shell => run_command(session, overview, text[1..].trim()).await,
        Kind::Slash => commands::perform(session, overview, text.trim_end(), waiting).await,
    };
    // Only once a message is sent is its provider's key sure to be known, and so left out. The history is a comfort, and
    // failing to keep it is not worth a word.
    if (result.is_ok() || kind != Kind::Message) && !text.trim().is_empty() && !matches!(result, Ok(Effect::Leave)) {
        let _ = session.look_up(command::AddToInputHistory { text }).await;
    }
    result
}

pub async fn send(session: &Session, overview: &Overview, message: Message) -> Result<Effect> {
    let has_text = message.text.is_some();
    let options = TurnOptions { groups_edits: true, ..session.options.turn };
    session.call(command::Send { conversation: id_of(overview), message, options, detach: true }).await?;
    Ok(if has_text { Effect::Sent } else { Effect::Nothing })
}

async fn run_command(session: &Rc<Session>, overview: &Overview, text: &str) -> Result<Effect> {
    if text.is_empty() {
        let workspace = address_of(&overview.record.workspaces[0]);
        return Ok(Effect::Run(session.command_line.shell(&session.sender(), &workspace)?));
    }
    let conversation = id_of(overview);
    let task = session.call(command::RunCommand { conversation: conversation.clone(), text: text.into() }).await?;
    session.console.progress("");
    let ended =
        session.follow(command::WatchOutput { conversation, of: OutputOf::Task(task) }).try_for_each(async |_| Ok(()));
    let _ = tokio::time::timeout(COMMAND_PATIENCE, ended).await;
    Ok(Effect::Nothing)
}
