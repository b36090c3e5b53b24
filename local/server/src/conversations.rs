//! The commands about conversations, projects and presets, as calls into the engine.

use anyhow::Result;
use mework_config::context::Context;
use mework_engine::Engine;
use mework_machines::watch::Watch;
use mework_protocol::{
    api::{
        Update,
        command::{self, Branched, ConversationCommand as Command, Opened, SendAnswer},
    },
    events::{Event, Numbered},
    ids::QueueId,
    machines::Notice,
    problem::Problem,
};
use mework_remote::{following, listings, lists};
use mework_runtime::{
    Runtime, answer, commit_message, deletion, editing, editor, input_history, leaving, open, output, presets,
    preview::forward,
    sandboxes,
    settings::change,
    tasks,
    turn::{
        call::rules,
        send::{self, Sent},
    },
    undo::{self, redo},
    user_command, worktree,
};

use crate::{
    asker::Asker,
    client::Socket,
    commands::{Answer, needs_socket, to_its_end},
};

pub async fn perform(engine: &Engine, asker: &Asker, command: Command, socket: Option<&Socket>) -> Result<Answer> {
    let Engine { runtime, remotes, .. } = engine;
    let client = &asker.surroundings;
    let context = || asker.context();
    let Runtime { conversations, library, .. } = &**runtime;
    let current = |id: &str| {
        // One that is in the middle of a move can still be read.
        let conversation = conversations.by_id(conversations.whole_id(id)?)?;
        context().iter().for_each(|context| conversation.refresh_model(context));
        anyhow::Ok(conversation)
    };
    match command {
        Command::Projects(_, reply) => reply.with(library.projects()?),
        Command::OpenProject(call, reply) => {
            reply.with(open::open_project(runtime, &context()?, &call.workspaces).await?)
        }
        Command::RenameProject(call, reply) => reply.with(library.rename_project(&call.project, &call.name)?),
        Command::SetDefaultPreset(call, reply) => {
            reply.with(library.set_default_preset(client, &call.project, call.preset.as_deref())?)
        }
        Command::RemoveProject(call, reply) => reply.with(deletion::delete_project(runtime, &call.project)?),

        Command::Presets(_, reply) => reply.with(library.presets()?),
        Command::Preset(call, reply) => reply.with(library.preset(&call.preset)?),
        Command::PresetView(call, reply) => reply.with(presets::view(runtime, &call.preset)?),
        Command::AddPreset(call, reply) => {
            reply.with(presets::add(runtime, &context()?, call.source, call.change, call.replace).await?)
        }
        Command::ChangePreset(call, reply) => {
            reply.with(presets::change(runtime, &context()?, &call.preset, call.change).await?)
        }
        Command::RemovePreset(call, reply) => reply.with(presets::remove(runtime, client, &call.preset)?),
        Command::ExportPreset(call, reply) => reply.with(presets::export(runtime, &call.preset)?),

        Command::Conversations(_, reply) => {
            listings::refresh_all(remotes, context).await?;
            reply.with(lists::conversations(remotes)?)
        }
        Command::WatchDirectory(_, _) => {
            let socket = socket.ok_or_else(needs_socket)?;
            let own = remotes.clone();
            let mut watch =
                Watch::new(&runtime.hosts, &runtime.store.changed, Box::new(move || lists::directory(&own)));
            let sending = async {
                loop {
                    socket.client.send(&Update::Directory(watch.next().await?)).await?;
                }
            };
            tokio::select! {
                failed = sending => failed,
                never = following::keep_current(remotes, context().ok()) => match never {},
            }
        }
        Command::Search(call, reply) => reply.with(conversations.search(&call.text)?),
        Command::FindMessages(call, reply) => reply.with(conversations.find_messages(&call.text)?),
        Command::Conversation(call, reply) => reply.with(current(&call.conversation)?.view(call.tail)),
        Command::Sandboxes(call, reply) => {
            reply.with(sandboxes::describe(runtime, &context()?, &call.conversation).await?)
        }
        Command::Image(call, reply) => reply.with(runtime.store.image(&call.reference)?),
        Command::Draft(call, reply) => {
            reply.with(open::draft(runtime, context().ok(), &call.project, call.from).await?.view(None))
        }
        Command::Open(call, reply) => {
            let has_steps = call.options.worktree.is_some();
            let own = runtime.clone();
            let context = context()?;
            let opening = async move { open::open(&own, &context, call.options).await };
            let (conversation, changed) = if has_steps { to_its_end(runtime, opening).await? } else { opening.await? };
            reply.with(Opened { changed, view: conversation.view(call.tail) })
        }
        Command::Change(command::Change { conversation, change }, reply) => {
            let conversation = conversations.find(&conversation)?;
            reply.with(Opened {
                changed: change::change(runtime, &context()?, &conversation, change).await?,
                view: conversation.view(Some(0)),
            })
        }
        Command::RemoveWorkspace(call, reply) => {
            reply.with(conversations.find(&call.conversation)?.remove_workspace(call.number)?)
        }
        Command::Rename(call, reply) => {
            reply.with(editing::rename(context().ok(), &*conversations.find(&call.conversation)?, &call.title).await?)
        }
        Command::Edit(call, reply) => {
            reply.with(editing::edit(context().ok(), &*conversations.find(&call.conversation)?, call.edit).await?)
        }
        Command::Fork(call, reply) => reply.with(conversations.fork(&call.conversation, call.entry)?.view(Some(0))),
        Command::Branch(call, reply) => {
            let (branch, rewound) =
                undo::branch(runtime, &context()?, &call.conversation, call.entry, call.rewind).await?;
            reply.with(Branched { rewound, view: branch.view(Some(0)) })
        }
        Command::Delete(call, reply) => {
            // Only one answer comes with a request, and the only copy of a file matters more.
            if !undo::confirm_deleting(runtime, &context()?, &call.conversation)? {
                worktree::before_deleting(runtime, &context()?, &call.conversation).await?;
            }
            reply.with(deletion::delete_conversation(runtime, &call.conversation)?)
        }

        Command::Compose(call, reply) => {
            reply.with(conversations.find(&call.conversation)?.set_composer(call.content)?)
        }
        Command::Send(call, reply) => {
            let sent = send::send(runtime, &context()?, &call.conversation, call.message, call.options).await?;
            if call.detach {
                return reply.with(SendAnswer::Detached(sent.queued));
            }
            reply.with(SendAnswer::Ended(follow(sent, socket).await?))
        }
        Command::FollowTurn(call, reply) => {
            let joined = send::join(runtime, &call.conversation, call.queued)?;
            if let Some(socket) = socket {
                socket.client.send(&Update::Notice(arrival(&context()?))).await?;
            }
            reply.with(SendAnswer::Ended(follow(joined, socket).await?))
        }
        Command::Steer(call, reply) => reply.with(conversations.find(&call.conversation)?.steer(call.message)?),
        Command::Unqueue(call, reply) => reply.with(conversations.find(&call.conversation)?.unqueue(call.message)?),
        Command::QueuedText(call, reply) => {
            reply.with(conversations.find(&call.conversation)?.queued_text(call.message, call.text)?)
        }
        Command::Watch(call, _) => {
            let mut events = current(&call.conversation)?.subscribe(call.after);
            let socket = socket.ok_or_else(needs_socket)?;
            loop {
                socket.client.send(&Update::Event(events.next().await?.into())).await?;
            }
        }
        Command::WatchOutput(call, reply) => {
            let client = &socket.ok_or_else(needs_socket)?.client;
            let report = |text| async move { client.send(&Update::Output(text)).await };
            reply.with(output::watch(runtime, &context()?, &call.conversation, call.of, report).await?)
        }
        Command::Answer(command::Answer { conversation, card, answer: given }, reply) => {
            reply.with(answer::answer(runtime, client, &context, &conversation, card, given).await?)
        }
        Command::Stop(call, reply) => {
            let was_running = conversations.find(&call.conversation)?.stop().await?;
            reply.with(was_running || conversations.latest_successor(&call.conversation)?.stop().await?)
        }

        Command::Leave(call, reply) => reply.with(leaving::leave(runtime, &call.conversation).await?),
        Command::RunCommand(call, reply) => {
            reply.with(user_command::start(runtime, &context()?, &call.conversation, call.text).await?)
        }
        Command::InputHistory(_, reply) => reply.with(input_history::read(&context()?.home.input_history())?),
        Command::AddToInputHistory(call, reply) => {
            reply.with(input_history::add(&context()?.home.input_history(), &runtime.redactor, &call.text)?)
        }
        Command::StopTask(call, reply) => {
            reply.with(tasks::stop_task(runtime, &context()?, &call.conversation, &call.task, call.for_all).await?)
        }
        Command::OpenPreview(call, reply) => {
            reply.with(forward::open_preview(runtime, &context()?, &call.conversation, &call.task).await?)
        }

        Command::CheckFile(call, reply) => {
            let file = editor::File::find(runtime, &call.conversation, &call.host, call.path)?;
            reply.with(file.check(&context()?, call.start).await?)
        }
        Command::FindDefinition(call, reply) => {
            let file = editor::File::find(runtime, &call.conversation, &call.host, call.path)?;
            reply.with(file.definition_at(call.position).await?)
        }
        Command::Changes(call, reply) => reply.with(conversations.find(&call.conversation)?.changes()),
        Command::Diff(call, reply) => {
            reply.with(undo::diff(runtime, &context()?, &call.conversation, &call.which).await?)
        }
        Command::Undo(call, reply) => {
            reply.with(undo::undo(runtime, context()?, &call.conversation, call.which, call.on_conflict).await?)
        }
        Command::Redo(call, reply) => {
            reply.with(redo::redo(runtime, context()?, &call.conversation, call.which, call.on_conflict).await?)
        }

        Command::SuggestCommitMessage(call, reply) => {
            let conversation = conversations.find(&call.conversation)?;
            reply.with(commit_message::suggest(runtime, &context()?, &conversation, call.workspace).await?)
        }
        Command::DescribeWorktree(call, reply) => {
            reply.with(worktree::describe(runtime, &context()?, &*conversations.find(&call.conversation)?).await?)
        }
        Command::CopyIntoWorktree(call, reply) => {
            let conversation = conversations.find(&call.conversation)?;
            reply.with(worktree::copy_in(runtime, &context()?, &conversation, &call.patterns).await?)
        }
        Command::FinishWorktree(call, reply) => {
            let conversation = conversations.find(&call.conversation)?;
            let own = runtime.clone();
            let context = context()?;
            let finishing = async move { worktree::finish(&own, &context, &conversation, &call.how).await };
            reply.with(to_its_end(runtime, finishing).await?)
        }

        Command::RulesInForce(call, reply) => {
            reply.with(rules::in_force(runtime, &context()?, &conversations.find(&call.conversation)?.record()).await?)
        }
        Command::AddRule(call, reply) => {
            reply.with(rules::add_typed(runtime, client, &conversations.find(&call.conversation)?.record(), &call)?)
        }
        Command::Rules(_, reply) => reply.with(rules::list(&runtime.store)?),
        Command::Revoke(call, reply) => reply.with(rules::revoke(&runtime.store, client, &call.rule)?),
    }
}

/// Sends the events of the turn that takes the message, and gives the last.
async fn follow(Sent { mut events, queued }: Sent, socket: Option<&Socket>) -> Result<Box<Numbered>> {
    if let Some(message) = queued {
        if let Some(socket) = socket {
            socket.client.send(&Update::Queued(message)).await?;
        }
        let taken = events.skip_until_taken(message).await;
        taken.map_err(|error| as_moved(error, queued))?;
    }
    loop {
        let event = Box::new(events.next().await.map_err(|error| as_moved(error, None))?);
        let is_last = matches!(&event.event, Event::TurnEnded(summary) if summary.successor.is_none());
        let last = is_last.then(|| event.clone());
        if let Some(socket) = socket {
            socket.client.send(&Update::Event(event)).await?;
        }
        if let Some(last) = last {
            return Ok(last);
        }
    }
}

fn arrival(context: &Context) -> Notice {
    let (machine, text) = match &context.surroundings.loan {
        Some(loan) => (mework_hosts::label(&loan.host, &context.caller), "and goes on if your machine sleeps"),
        None => ("Local".into(), "and pauses if this machine sleeps"),
    };
    Notice::Message { machine, text: format!("the turn has moved here, {text}") }
}

/// The message is stored, so it must be followed, and not sent again.
fn as_moved(error: anyhow::Error, queued: Option<QueueId>) -> anyhow::Error {
    let Some(Problem::Moving { id }) = error.downcast_ref() else { return error };
    id.parse().map_or(error, |conversation| Problem::TurnHasMoved { conversation, queued }.into())
}
