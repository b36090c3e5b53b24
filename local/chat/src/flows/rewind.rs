//! Going back to an earlier message. The conversation stays as it is, and a branch of it goes on.

use anyhow::{Result, ensure};
use mework_protocol::{api::command, attached, timeline::Item, view::Overview, words};

use super::{Effect, commands, id_of};
use crate::{
    dialog::question::{Choice, Origin, Question},
    session::Session,
};

pub async fn rewind(session: &Session, overview: &Overview) -> Result<Effect> {
    let conversation = id_of(overview);
    let view = session.call(command::Conversation { conversation: conversation.clone(), tail: None }).await?;
    let mut messages = Vec::new();
    for entry in view.timeline.iter().rev() {
        if let Item::User(content) = &entry.item {
            messages.push((entry.id, words::headline(&attached::split(&content.text).0, 200)));
        }
    }
    // Mework wrote the first one, to hand off.
    if view.overview.record.handoffs > 0 {
        messages.pop();
    }
    ensure!(!messages.is_empty(), "there is no earlier message to go back to");
    let choices = messages.iter().map(|(_, text)| Choice::new(text, "")).collect();
    let Some(at) = session.console.choose(Question::list("Go back to before which message?", choices)).await else {
        return Ok(Effect::Nothing);
    };
    let (entry, text) = &messages[at];

    let mut line = format!("/branch {entry}");
    let changes = session.call(command::Changes { conversation }).await?;
    let has_changes = changes.iter().any(|turn| turn.first_entry >= *entry && !turn.is_spent());
    if has_changes {
        let choices = vec![
            Choice::keyed('1', "Put the files back as they were then"),
            Choice::keyed('2', "Leave the files as they are"),
        ];
        let question = Question { choices, origin: Origin::Work, ..Question::new("Files have been changed since") };
        match session.console.choose(question.saying(text)).await {
            Some(0) => line += " --rewind",
            Some(_) => {}
            None => return Ok(Effect::Nothing),
        }
    }
    let effect = Box::pin(commands::perform(session, overview, &line, Default::default())).await?;
    session.console.note(&format!("What came after it is kept: /resume {}", overview.record.id));
    Ok(effect)
}
