use anyhow::{Context, Result, ensure};
use mework_protocol::{
    api::command::{self, Opened},
    conversation::ListedRecord,
    ids::QueueId,
    requests::Edit,
    settings::Change,
    view::{Overview, View},
    words::WrongCall,
    written::Written,
};

use super::worktree::{self, Owner};
use super::{background, moving, undo};
use crate::{
    args::{ConversationCommand, EntryKind},
    controller::Controller,
    terminal::{note, print, print_json, print_line, print_table, stdin},
    view::{self, export, settings, timeline},
};

const RESULT_LINES: usize = 12;

pub async fn conversation(controller: &Controller, command: ConversationCommand) -> Result<()> {
    let edit = async |conversation, edit| controller.call(command::Edit { conversation, edit }).await;
    match command {
        ConversationCommand::List(json) => list(controller.call(command::Conversations {}).await?, json.wanted)?,
        ConversationCommand::Show { id, json, .. } | ConversationCommand::Export { id, json } if json.wanted => {
            controller.print(command::Conversation { conversation: id, tail: None }).await?;
        }
        ConversationCommand::Show { id, entries: true, .. } => list_entries(&fetch(controller, &id, None).await?)?,
        ConversationCommand::Show { id, .. } => show(&fetch(controller, &id, None).await?)?,
        ConversationCommand::Export { id, .. } => print(&export::markdown(&fetch(controller, &id, None).await?))?,
        ConversationCommand::Set { id, settings, preset: None, .. } if settings.is_empty() => {
            settings::print(&fetch(controller, &id, Some(0)).await?.overview, |_| true)?;
        }
        ConversationCommand::Set { id, settings, preset, yes } => {
            change(controller, &id, Change { set: settings, preset, roles: None }, yes.is_given).await?;
        }
        ConversationCommand::Fork { id, at } => {
            let fork: View = controller.call(command::Fork { conversation: id, entry: at }).await?;
            print_line(fork.overview.record.id)?;
        }
        ConversationCommand::Branch { id, entry, rewind, conflicts } => {
            let branch = undo::branch(controller, &id, entry, rewind, conflicts).await?;
            print_line(branch.overview.record.id)?;
            note(format!("Its message waits in: mework chat -c {}", branch.overview.record.id));
        }
        ConversationCommand::Insert { id, kind, text, before, tool, arguments } => {
            let message = written(kind, stdin::unless_dash(text)?, tool.unwrap_or_default(), arguments);
            print_line(edit(id, Edit::Insert { before, message }).await?)?;
        }
        ConversationCommand::Edit { id, entry, text } => {
            edit(id, Edit::Reword { entry, text: stdin::unless_dash(text)? }).await?;
        }
        ConversationCommand::Remove { id, entry } => {
            edit(id, Edit::Delete { entry }).await?;
        }
        ConversationCommand::Rename { id, title } => {
            controller.call(command::Rename { conversation: id, title }).await?
        }
        ConversationCommand::Queue { id, steer, delete } => {
            queue(controller, &fetch(controller, &id, Some(0)).await?.overview, steer, delete).await?
        }
        ConversationCommand::Stop { id } => {
            let was_running: bool = controller.call(command::Stop { conversation: id }).await?;
            note(if was_running { "Stopped." } else { "No turn was running." });
        }
        ConversationCommand::Tasks { id, action, json } => {
            background::tasks(controller, &id, action, json.wanted).await?
        }
        ConversationCommand::Finish { id, how } => worktree::finish(controller, &Owner::Conversation(id), &how).await?,
        ConversationCommand::Changes { id, json } => undo::list(controller, &id, json.wanted).await?,
        ConversationCommand::Diff { id, which, json } => undo::diff(controller, &id, which, json.wanted).await?,
        ConversationCommand::Undo { id, which, conflicts } => {
            undo::undo(controller, &id, which, conflicts, &undo::redo_command(&id)).await?
        }
        ConversationCommand::Redo { id, which, conflicts } => undo::redo(controller, &id, which, conflicts).await?,
        ConversationCommand::Move { id, to, json } => {
            let command = command::MoveConversation { conversation: id, to: to.clone() };
            moving::perform(controller, command, &to, json.wanted).await?
        }
        ConversationCommand::Delete { id, yes } => {
            controller.call_confirmed(command::Delete { conversation: id.clone() }, yes.is_given).await?;
            note(format!("Deleted {id}."));
        }
    }
    Ok(())
}

pub fn list(records: Vec<ListedRecord>, json: bool) -> Result<()> {
    if json {
        print_json(&records)?;
    } else if records.is_empty() {
        note("There are no conversations yet. Start one with `mework run` or `mework chat`.");
    } else {
        print_table(["ID", "UPDATED", "LAST TURN", "WORKSPACE", "TITLE"], records.into_iter().map(row))?;
    }
    Ok(())
}

pub async fn fetch(controller: &Controller, id: &str, tail: Option<usize>) -> Result<View> {
    controller.call(command::Conversation { conversation: id.into(), tail }).await
}

pub async fn change(controller: &Controller, id: &str, change: Change, yes: bool) -> Result<View> {
    let Opened { changed, view } =
        controller.call_confirmed(command::Change { conversation: id.into(), change }, yes).await?;
    settings::note_side_effects(&changed, &view.overview);
    Ok(view)
}

fn show(view: &View) -> Result<()> {
    let record = &view.overview.record;
    print_line(timeline::heading(&view.overview))?;
    print_line(timeline::transcript(&view.timeline, RESULT_LINES).trim_end())?;
    if let Some(plan) = view.plan.as_ref().filter(|_| record.settings.plan) {
        print_line(format!("\nThe plan:\n{}", plan.trim_end()))?;
    }
    note(settings::usage_line(&view.overview));
    timeline::queue_lines(&view.overview).into_iter().for_each(note);
    if let Some(failure) = &record.failure {
        note(format!("The last turn failed: {failure}"));
    }
    record.successor.iter().for_each(|successor| note(format!("It was handed off to {successor}.")));
    if view.overview.is_interrupted {
        note(format!("The last turn was interrupted. Go on with: mework chat -c {}", record.id));
    }
    if view.running || !view.cards.is_empty() {
        let state = if view.cards.is_empty() { "A turn is running" } else { "A card is waiting" };
        note(format!("{state}. Join it with: mework chat -c {}", record.id));
    }
    Ok(())
}

pub fn list_entries(view: &View) -> Result<()> {
    Ok(print_table(["ENTRY", "KIND", "TEXT"], view.timeline.iter().map(|entry| timeline::entry_row(entry)))?)
}

/// Numbers are as in `overview`.
pub async fn queue(
    controller: &Controller,
    overview: &Overview,
    steer: Option<usize>,
    delete: Option<usize>,
) -> Result<()> {
    let conversation = overview.record.id.to_string();
    let numbered = |number: usize| -> Result<QueueId> {
        ensure!(!overview.queue.is_empty(), WrongCall("no message is queued".into()));
        let found = overview.queue.get(number.wrapping_sub(1)).map(|queued| queued.id);
        found.context(WrongCall(format!("there is no queued message {number}")))
    };
    match (steer, delete) {
        (Some(number), _) => controller.call(command::Steer { conversation, message: numbered(number)? }).await?,
        (_, Some(number)) => controller.call(command::Unqueue { conversation, message: numbered(number)? }).await?,
        _ if overview.queue.is_empty() => note("The queue is empty."),
        _ => timeline::queue_lines(overview).into_iter().try_for_each(print_line)?,
    }
    Ok(())
}

fn written(kind: EntryKind, text: String, tool: String, arguments: String) -> Written {
    match kind {
        EntryKind::System => Written::System { text },
        EntryKind::User => Written::User { text, images: Vec::new() },
        EntryKind::Reasoning => Written::Reasoning { text },
        EntryKind::Reply => Written::Reply { text },
        EntryKind::ToolCall => Written::ToolCall { tool, arguments, result: text, is_error: false, images: Vec::new() },
    }
}

fn row(listed: ListedRecord) -> [String; 5] {
    let last_turn = listed.state_and_place();
    let record = listed.record;
    let places = timeline::places(&record.workspaces);
    [record.id.to_string(), view::local_time(record.updated), last_turn, places, record.title]
}
