//! What Ctrl-O shows.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use futures_util::future::join_all;
use mework_protocol::{
    api::command,
    files::FileShown,
    timeline::{Entry, Item},
    workspace::Workspace,
};

use crate::{session::Session, transcript::block::Block};

/// Long outputs are fetched from their machines. Any other keeps its start and end, and says where the rest is.
const MAX_FETCHED_OUTPUTS: usize = 5;
const PATIENCE: Duration = Duration::from_secs(3);

pub async fn blocks(session: &Session, conversation: String) -> Result<Vec<Block>> {
    let mut view = session.call(command::Conversation { conversation, tail: None }).await?;
    // Mework wrote that message, to hand off.
    let first_message = view.timeline.iter().position(|entry| matches!(entry.item, Item::User(_)));
    if let Some(at) = first_message.filter(|_| view.overview.record.handoffs > 0) {
        view.timeline.remove(at);
    }
    let workspaces = &view.overview.record.workspaces;
    let long = view.timeline.iter_mut().rev().filter_map(|entry| Some((reading_for(entry, workspaces)?, entry)));
    let fetch = async |(reading, entry): (command::ReadFile, &mut Arc<Entry>)| {
        if let Ok(Ok(file)) = tokio::time::timeout(PATIENCE, session.look_up(reading)).await
            && let FileShown::Text { text } = file.shown
            && let Item::ToolCall(call) = &mut Arc::make_mut(entry).item
        {
            call.result = call.result.take().map(|result| result.shown_as(text));
        }
    };
    join_all(long.take(MAX_FETCHED_OUTPUTS).map(fetch)).await;
    Ok(view.timeline.into_iter().map(Block::Entry).chain([Block::Markdown(view.partial_text)]).collect())
}

fn reading_for(entry: &Entry, workspaces: &[Workspace]) -> Option<command::ReadFile> {
    let Item::ToolCall(call) = &entry.item else { return None };
    let path = call.result.as_ref()?.whole_output.clone()?;
    let workspace = workspaces.iter().find(|workspace| Some(&workspace.machine) == call.machine.as_ref())?;
    Some(command::ReadFile { host: workspace.host.clone(), path })
}
