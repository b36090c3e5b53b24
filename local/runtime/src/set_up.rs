//! The user's answer about a project's set-up: for the conversation that they are in, and for later ones.

use anyhow::{Context as _, Result};
use mework_catalog::set_up;
use mework_config::context::Context;
use mework_protocol::{api::command::AnswerSetUp, settings::Change};

use crate::{Runtime, settings::change::change};

pub async fn answer(runtime: &Runtime, context: &Context, answer: &AnswerSetUp) -> Result<()> {
    context.surroundings.require_user("choose a project's set-up")?;
    let question = set_up::find(&runtime.catalog, context, &answer.among, answer.again).await?;
    let question = question.context("this has been answered meanwhile; see `mework catalog`")?;
    question.require_digest(&answer.digest)?;
    if let Some(id) = &answer.among.conversation {
        let conversation = runtime.conversations.find(id)?;
        let set = question.assignments(answer.accepts, &conversation.record().settings.panel);
        change(runtime, context, &conversation, Change { set, ..Change::default() }).await?;
    }
    question.remember(&runtime.catalog, answer.accepts)?;
    runtime.rule_added.send_replace(());
    Ok(())
}
