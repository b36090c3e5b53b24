//! The one question about a project's skills, servers, hooks and allow rules.

use anyhow::Result;
use mework_protocol::{
    api::command,
    catalog::Among,
    view::{Overview, View},
};

use super::id_of;
use crate::{
    dialog::question::{Choice, Origin, Question},
    session::Session,
};

/// For a new conversation. Returns it as it then is.
pub async fn offer_set_up(session: &Session, view: View) -> Result<View> {
    match ask(session, &view.overview).await {
        Ok(false) => return Ok(view),
        Ok(true) => {}
        Err(error) => session.console.error(&error),
    }
    session.call(command::Conversation { conversation: id_of(&view.overview), tail: Some(view.timeline.len()) }).await
}

/// Returns whether there was an answer.
async fn ask(session: &Session, overview: &Overview) -> Result<bool> {
    let among = Among { conversation: Some(id_of(overview)), ..Among::default() };
    let Some(found) = session.call(command::FindSetUp { among: among.clone(), again: false }).await? else {
        return Ok(false);
    };
    let choices = vec![
        Choice::keyed('y', "Use it, here and in later conversations"),
        Choice::keyed('n', "Don't use it, and don't ask again"),
        Choice::keyed('l', "Later"),
    ];
    let question = Question {
        choices,
        selected: 2,
        escape: "asks later",
        origin: Origin::Work,
        ..Question::new("Use this set-up?")
    };
    let Some(choice @ (0 | 1)) = session.console.choose(question.saying(&found.describe())).await else {
        return Ok(false);
    };
    session.call(command::AnswerSetUp { among, again: false, digest: found.digest, accepts: choice == 0 }).await?;
    session.console.note("That is remembered. `mework catalog use` asks again.");
    Ok(true)
}
