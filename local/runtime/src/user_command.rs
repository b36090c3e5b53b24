//! A command that the user runs in a conversation. It is a background task, so it is watched, stopped and told to the
//! model as one.

use std::sync::Arc;

use anyhow::{Context as _, Result, anyhow, ensure};
use mework_config::{context::Context, providers};
use mework_conversation::tasks::BackgroundTask;
use mework_hosts::calls;
use mework_protocol::{view::BackgroundKind, words::WrongCall};
use mework_shared::wire::{Command, Run};

use crate::{Runtime, turn::jobs};

/// No card, rule or sandbox applies. Returns the number of its task.
pub async fn start(runtime: &Arc<Runtime>, context: &Context, id: &str, text: String) -> Result<u32> {
    context.surroundings.require_user("run a command as the user")?;
    ensure!(!text.trim().is_empty(), WrongCall("the command is empty".into()));
    let conversation = runtime.conversations.find(id)?;
    conversation.state().require_room_for_a_task().map_err(|why| anyhow!(why))?;
    let record = conversation.record();
    let workspace = record.workspaces.first().context("the conversation has no workspace")?;
    providers::learn_key(context, &record.settings.model).await;

    let host = runtime.machines.reach(context, workspace).await?;
    let ticket = host.ticket().await?;
    let task =
        BackgroundTask::new(BackgroundKind::Shell, ticket.id, 0, &workspace.machine, &runtime.redactor.redact(&text));
    let folder = workspace.current_folder.clone();
    let command = Command { shell: None, text, folder, hidden_variables: context.config.key_variables() };
    host.work(calls::run(Run::plain(ticket, command, conversation.id.0, 0))).await?;

    let added = conversation.state().add_task(BackgroundTask { is_by_user: true, ..task });
    let number = added.inspect_err(|_| host.release(ticket.id))?.number;
    jobs::watch_job(runtime, &conversation, &host, number, None);
    Ok(number)
}
