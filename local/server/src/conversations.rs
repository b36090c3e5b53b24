//! The commands about conversations, projects and presets, as calls into the engine.

use std::sync::Arc;

use anyhow::Result;
use mework_engine::{Context, Engine, Sent};
use mework_protocol::{
    api::{
        Update,
        command::{self, Branched, ConversationCommand as Command, Opened, SendAnswer},
    },
    events::{Event, Numbered},
    surroundings::Surroundings,
};

use crate::{
    client::Socket,
    commands::{Answer, needs_socket},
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
        Command::Projects(_, reply) => reply.with(engine.projects()?),
        Command::OpenProject(call, reply) => reply.with(engine.open_project(&context()?, &call.workspaces).await?),
        Command::RenameProject(call, reply) => reply.with(engine.rename_project(&call.project, &call.name)?),
        Command::SetDefaultPreset(call, reply) => {
            reply.with(engine.set_default_preset(client, &call.project, call.preset.as_deref())?)
        }
        Command::RemoveProject(call, reply) => reply.with(engine.remove_project(&call.project)?),

        Command::Presets(_, reply) => reply.with(engine.presets()?),
        Command::Preset(call, reply) => reply.with(engine.preset(&call.preset)?),
        Command::PresetView(call, reply) => reply.with(engine.preset_view(&call.preset)?),
        Command::AddPreset(call, reply) => {
            reply.with(engine.add_preset(&context()?, call.source, call.change, call.replace).await?)
        }
        Command::ChangePreset(call, reply) => {
            reply.with(engine.change_preset(&context()?, &call.preset, call.change).await?)
        }
        Command::RemovePreset(call, reply) => reply.with(engine.remove_preset(client, &call.preset)?),
        Command::ExportPreset(call, reply) => reply.with(engine.export_preset(&call.preset)?),

        Command::Conversations(_, reply) => reply.with(engine.conversations()?.into_iter().map(Into::into).collect()),
        Command::WatchDirectory(_, _) => {
            let (socket, mut watch) = (socket.ok_or_else(needs_socket)?, engine.watch_directory());
            loop {
                socket.client.send(&Update::Directory(watch.next().await?)).await?;
            }
        }
        Command::Search(call, reply) => reply.with(engine.search_conversations(&call.text)?),
        Command::Conversation(call, reply) => reply.with(current(&call.conversation)?.view(call.tail)),
        Command::Image(call, reply) => reply.with(engine.image(&call.reference)?),
        Command::Draft(call, reply) => reply.with(engine.draft(&call.project, call.from)?.view(None)),
        Command::Open(call, reply) => {
            let (conversation, changed) = engine.open(&context()?, call.options).await?;
            reply.with(Opened { changed, view: conversation.view(call.tail) })
        }
        Command::Change(command::Change { conversation, change }, reply) => {
            let conversation = engine.conversation(&conversation)?;
            reply.with(Opened {
                changed: engine.change(&context()?, &conversation, change).await?,
                view: conversation.view(Some(0)),
            })
        }
        Command::RemoveWorkspace(call, reply) => {
            reply.with(engine.conversation(&call.conversation)?.remove_workspace(call.number)?)
        }
        Command::Rename(call, reply) => reply.with(engine.conversation(&call.conversation)?.rename(&call.title)?),
        Command::Edit(call, reply) => reply.with(engine.conversation(&call.conversation)?.edit(call.edit)?),
        Command::Fork(call, reply) => reply.with(engine.fork(&call.conversation, call.entry)?.view(Some(0))),
        Command::Branch(call, reply) => {
            let (branch, rewound) = engine.branch(&context()?, &call.conversation, call.entry, call.rewind).await?;
            reply.with(Branched { rewound, view: branch.view(Some(0)) })
        }
        Command::Delete(call, reply) => {
            engine.confirm_deleting(&context()?, &call.conversation)?;
            reply.with(engine.delete(&call.conversation)?)
        }

        Command::Compose(call, reply) => {
            reply.with(engine.conversation(&call.conversation)?.set_composer(call.content)?)
        }
        Command::Send(call, reply) => {
            let sent = engine.send(&context()?, &call.conversation, call.message, call.options).await?;
            if call.detach {
                return reply.with(SendAnswer::Detached(sent.queued));
            }
            reply.with(SendAnswer::Ended(follow(sent, socket).await?))
        }
        Command::Steer(call, reply) => reply.with(engine.conversation(&call.conversation)?.steer(call.message)?),
        Command::Unqueue(call, reply) => reply.with(engine.conversation(&call.conversation)?.unqueue(call.message)?),
        Command::Watch(call, _) => {
            let mut events = current(&call.conversation)?.subscribe(call.after);
            let socket = socket.ok_or_else(needs_socket)?;
            loop {
                socket.client.send(&Update::Event(events.next().await.into())).await?;
            }
        }
        Command::WatchOutput(call, reply) => {
            let client = &socket.ok_or_else(needs_socket)?.client;
            let report = |text| async move { client.send(&Update::Output(text)).await };
            reply.with(engine.watch_output(&context()?, &call.conversation, call.of, report).await?)
        }
        Command::Answer(command::Answer { conversation, card, answer: given }, reply) => {
            reply.with(engine.answer(client, &context, &conversation, card, given).await?)
        }
        Command::Stop(call, reply) => {
            let was_running = engine.conversation(&call.conversation)?.stop().await?;
            reply.with(was_running || engine.latest_successor(&call.conversation)?.stop().await?)
        }

        Command::StopTask(call, reply) => {
            reply.with(engine.stop_task(&context()?, &call.conversation, &call.task).await?)
        }
        Command::OpenPreview(call, reply) => {
            reply.with(engine.open_preview(&context()?, &call.conversation, &call.task).await?)
        }

        Command::Changes(call, reply) => reply.with(engine.conversation(&call.conversation)?.changes()),
        Command::Diff(call, reply) => reply.with(engine.diff(&context()?, &call.conversation, &call.which).await?),
        Command::Undo(call, reply) => {
            reply.with(engine.undo(context()?, &call.conversation, call.which, call.on_conflict).await?)
        }
        Command::Redo(call, reply) => {
            reply.with(engine.redo(context()?, &call.conversation, call.which, call.on_conflict).await?)
        }
        Command::Rules(_, reply) => reply.with(engine.rules()?),
        Command::Revoke(call, reply) => reply.with(engine.revoke(client, &call.rule)?),
    }
}

/// Sends the events of the turn that takes the message, and gives the last.
async fn follow(Sent { mut events, queued }: Sent, socket: Option<Socket>) -> Result<Box<Numbered>> {
    if let Some(message) = queued {
        if let Some(socket) = &socket {
            socket.client.send(&Update::Queued(message)).await?;
        }
        events.skip_until_taken(message).await?;
    }
    loop {
        let event = Box::new(events.next().await);
        let is_last = matches!(&event.event, Event::TurnEnded(summary) if summary.successor.is_none());
        let last = is_last.then(|| event.clone());
        if let Some(socket) = &socket {
            socket.client.send(&Update::Event(event)).await?;
        }
        if let Some(last) = last {
            return Ok(last);
        }
    }
}
