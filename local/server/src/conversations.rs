//! The commands about conversations, projects and presets, as calls into the engine.

use std::sync::Arc;

use anyhow::Result;
use mework_engine::{Context, Engine, Event, Sent, Subscription, Surroundings};

use crate::{
    api::{Branched, Opened, TalkCommand as Command, Update},
    client::Socket,
    commands::{Answer, answer, needs_socket},
};

pub async fn perform(
    engine: &Arc<Engine>,
    command: Command,
    client: &Surroundings,
    context: impl Fn() -> Result<Context>,
    socket: Option<Socket>,
) -> Result<Answer> {
    let current = |id: &str| {
        let conversation = engine.conversation(id)?;
        context().iter().for_each(|context| conversation.refresh_model(context));
        anyhow::Ok(conversation)
    };
    match command {
        Command::Projects => answer(engine.projects()?),
        Command::OpenProject { workspaces } => answer(engine.open_project(&context()?, &workspaces).await?),
        Command::RenameProject { project, name } => answer(engine.rename_project(&project, &name)?),
        Command::SetDefaultPreset { project, preset } => {
            answer(engine.set_default_preset(client, &project, preset.as_deref())?)
        }
        Command::RemoveProject { project } => answer(engine.remove_project(&project)?),

        Command::Presets => answer(engine.presets()?),
        Command::Preset { preset } => answer(engine.preset(&preset)?),
        Command::PresetView { preset } => answer(engine.preset_view(&preset)?),
        Command::AddPreset { source, change, replace } => {
            answer(engine.add_preset(&context()?, source, change, replace).await?)
        }
        Command::ChangePreset { preset, change } => answer(engine.change_preset(&context()?, &preset, change).await?),
        Command::RemovePreset { preset } => answer(engine.remove_preset(client, &preset)?),
        Command::ExportPreset { preset } => answer(engine.export_preset(&preset)?),

        Command::Conversations => answer(engine.conversations()?),
        Command::WatchDirectory => {
            let (socket, mut watch) = (socket.ok_or_else(needs_socket)?, engine.watch_directory());
            loop {
                socket.client.send(&Update::Directory(watch.next().await?)).await?;
            }
        }
        Command::Search { text } => {
            let engine = engine.clone();
            answer(tokio::task::spawn_blocking(move || engine.search_conversations(&text)).await??)
        }
        Command::Conversation { conversation, tail } => answer(current(&conversation)?.view(tail)),
        Command::Image { reference } => answer(engine.image(&reference)?),
        Command::Draft { project, from } => answer(engine.draft(&project, from)?.view(None)),
        Command::Open { options, tail } => {
            let (conversation, changed) = engine.open(&context()?, options).await?;
            answer(Opened { changed, view: conversation.view(tail) })
        }
        Command::Change { conversation, change } => {
            let conversation = engine.conversation(&conversation)?;
            answer(Opened {
                changed: engine.change(&context()?, &conversation, change).await?,
                view: conversation.view(Some(0)),
            })
        }
        Command::RemoveWorkspace { conversation, number } => {
            answer(engine.conversation(&conversation)?.remove_workspace(number)?)
        }
        Command::Rename { conversation, title } => answer(engine.conversation(&conversation)?.rename(&title)?),
        Command::Edit { conversation, edit } => answer(engine.conversation(&conversation)?.edit(edit)?),
        Command::Fork { conversation, entry } => answer(engine.fork(&conversation, entry)?.view(Some(0))),
        Command::Branch { conversation, entry, rewind } => {
            let (branch, rewound) = engine.branch(&context()?, &conversation, entry, rewind).await?;
            answer(Branched { rewound, view: branch.view(Some(0)) })
        }
        Command::Delete { conversation } => {
            engine.confirm_deleting(&context()?, &conversation)?;
            answer(engine.delete(&conversation)?)
        }

        Command::Compose { conversation, content } => {
            answer(engine.conversation(&conversation)?.set_composer(content)?)
        }
        Command::Send { conversation, message, options, detach } => {
            let sent = engine.send(&context()?, &conversation, message, options).await?;
            if detach { answer(sent.queued) } else { follow(sent, socket).await }
        }
        Command::Steer { conversation, message } => answer(engine.conversation(&conversation)?.steer(message)?),
        Command::Unqueue { conversation, message } => answer(engine.conversation(&conversation)?.unqueue(message)?),
        Command::Watch { conversation, after } => {
            forward(current(&conversation)?.subscribe(after), Some(socket.ok_or_else(needs_socket)?), |_| false).await
        }
        Command::WatchOutput { conversation, of } => {
            let client = &socket.ok_or_else(needs_socket)?.client;
            let report = |text| async move { client.send(&Update::Output(text)).await };
            answer(engine.watch_output(&context()?, &conversation, of, report).await?)
        }
        Command::Answer { conversation, card, answer: given } => {
            answer(engine.answer(client, &context, &conversation, card, given).await?)
        }
        Command::Stop { conversation } => {
            let was_running = engine.conversation(&conversation)?.stop().await?;
            answer(was_running || engine.latest_successor(&conversation)?.stop().await?)
        }

        Command::StopTask { conversation, task } => answer(engine.stop_task(&context()?, &conversation, &task).await?),
        Command::OpenPreview { conversation, task } => {
            answer(engine.open_preview(&context()?, &conversation, &task).await?)
        }

        Command::Changes { conversation } => answer(engine.conversation(&conversation)?.changes()),
        Command::Diff { conversation, which } => answer(engine.diff(&context()?, &conversation, &which).await?),
        Command::Undo { conversation, which, on_conflict } => {
            answer(engine.undo(context()?, &conversation, which, on_conflict).await?)
        }
        Command::Redo { conversation, which, on_conflict } => {
            answer(engine.redo(context()?, &conversation, which, on_conflict).await?)
        }
        Command::Rules => answer(engine.rules()?),
        Command::Revoke { rule } => answer(engine.revoke(client, &rule)?),
    }
}

/// Sends the events of the turn that takes the message.
async fn follow(Sent { mut events, queued }: Sent, socket: Option<Socket>) -> Result<Answer> {
    if let Some(message) = queued {
        if let Some(socket) = &socket {
            socket.client.send(&Update::Queued(message)).await?;
        }
        events.skip_until_taken(message).await?;
    }
    forward(events, socket, |event| matches!(event, Event::TurnEnded(summary) if summary.successor.is_none())).await
}

/// Answers with the last event.
async fn forward(mut events: Subscription, socket: Option<Socket>, is_last: impl Fn(&Event) -> bool) -> Result<Answer> {
    loop {
        let event = events.next().await;
        let last = is_last(&event.event).then(|| answer(&event));
        if let Some(socket) = &socket {
            socket.client.send(&Update::Event(event.into())).await?;
        }
        if let Some(last) = last {
            return last;
        }
    }
}
