//! The commands that `chat` has with a terminal and without.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use clap::{CommandFactory, Parser, error::ErrorKind};
use mework_chat::Outcome;
use mework_protocol::{
    address::Machine,
    api::command,
    presets::{PresetChange, PresetSource},
    requests::Message,
    view::Overview,
    words,
};

use super::setting::{self, Setting};
use crate::{
    args::{Conflicts, TasksArgs, WhichArgs, WhichUndoArgs},
    commands::{background, conversation, moving, preset, turn, undo},
    controller::Controller,
    terminal::print_line,
    view::settings,
};

/// What `--help` after a command gives in place of it.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Help(String);

#[derive(Parser)]
#[command(multicall = true, disable_help_subcommand = true)]
pub enum Slash {
    /// Hand a message, or a queued one by its number, to the running turn
    Steer { message: Option<String> },
    /// List the queued messages
    Queue,
    /// Delete a queued message, by default the last
    Unqueue { number: Option<usize> },
    /// End the turn, and pause the queue
    Stop,
    /// List the subagents, workflows, dev servers and background commands, or stop or open one
    Tasks(TasksArgs),
    /// Go on without a new message
    Continue,
    /// Send files or images of this machine with the next message; without any, forget them
    Attach { files: Vec<PathBuf> },
    #[command(flatten)]
    Setting(Setting),
    /// Save the settings as a preset
    Save {
        name: String,
        /// With the timeline as its template
        #[arg(long)]
        template: bool,
    },
    /// List the turns that changed files
    Changes,
    /// Show what the latest turn changed
    Diff(WhichArgs),
    /// Put back the files that the latest turn changed
    Undo {
        #[command(flatten)]
        which: WhichArgs,
        #[command(flatten)]
        conflicts: Conflicts,
    },
    /// Take back the latest undo
    Redo {
        #[command(flatten)]
        which: WhichUndoArgs,
        #[command(flatten)]
        conflicts: Conflicts,
    },
    /// List the timeline's entries with their numbers
    Entries,
    /// Go on in a copy, up to an entry or of everything
    Fork { entry: Option<u32> },
    /// Go on in a copy from before one of your messages
    Branch {
        entry: u32,
        /// Also put the files back as they were then
        #[arg(long)]
        rewind: bool,
        #[command(flatten)]
        conflicts: Conflicts,
    },
    /// Have the model write notes and hand off to a fresh conversation
    #[command(alias = "handoff")]
    Compact,
    /// Hand it to the controller on a host, which goes on while this machine sleeps. `local` brings it back
    Move {
        /// By default, the machine of the first workspace
        #[arg(value_name = "HOST")]
        to: Option<Machine>,
    },
    /// Show how much context and money is used
    #[command(alias = "cost")]
    Context,
    /// List these commands
    Help,
    /// Leave. A running turn goes on
    #[command(alias = "quit")]
    Exit,
}

/// With their slashes.
pub fn names() -> Vec<String> {
    Slash::command().get_subcommands().map(|command| format!("/{}", command.get_name())).collect()
}

/// `None` for a message. One that starts with a path, such as `/etc/hosts`, is a message.
pub fn parse(line: &str) -> Option<Result<Slash>> {
    let typed = line.trim_end().strip_prefix('/')?;
    let (name, rest) = typed.split_once(char::is_whitespace).unwrap_or((typed, ""));
    if name.contains(['/', '.']) {
        return None;
    }
    if Slash::command().find_subcommand(name).is_none() {
        let unknown = words::unknown("command", &format!("/{name}"), names().iter().map(String::as_str));
        return Some(Err(anyhow!("{unknown} (start with a space to send it as a message)")));
    }
    if name == "steer" {
        return Some(Ok(Slash::Steer { message: Some(rest.trim().to_owned()).filter(|text| !text.is_empty()) }));
    }
    Some(parse_as(typed))
}

/// `typed` has no slash.
pub fn parse_as<Commands: Parser>(typed: &str) -> Result<Commands> {
    // On Windows a backslash is part of a path.
    let words = shlex::split(&if cfg!(windows) { typed.replace('\\', r"\\") } else { typed.into() });
    Commands::try_parse_from(words.context("a quote is not closed")?).map_err(|error| {
        let text = error.to_string().trim_start_matches("error: ").trim_end().to_owned();
        if error.kind() == ErrorKind::DisplayHelp { Help(text).into() } else { anyhow!(text) }
    })
}

/// `seen` is the conversation as the user last saw it. The numbers of queued messages go by that.
pub async fn perform(controller: &Controller, seen: &Overview, yes: bool, command: Slash) -> Result<Outcome> {
    let id = seen.record.id.to_string();
    let last_queued = seen.queue.len();
    match command {
        Slash::Steer { message: Some(text) } if text.parse::<usize>().is_err() => {
            return Ok(Outcome::Send(Message { text: Some(text), steer: true, ..Message::default() }));
        }
        Slash::Continue => return Ok(Outcome::Send(Message::default())),
        Slash::Compact => return Ok(Outcome::Send(Message { hand_off: true, ..Message::default() })),
        Slash::Attach { files } => return Ok(Outcome::Attach(turn::attachments(&files)?)),
        Slash::Fork { entry } => {
            return Ok(Outcome::MoveTo(controller.call(command::Fork { conversation: id, entry }).await?.into()));
        }
        Slash::Branch { entry, rewind, conflicts } => {
            return Ok(Outcome::MoveTo(undo::branch(controller, &id, entry, rewind, conflicts).await?.into()));
        }
        Slash::Stop => return Ok(Outcome::Stop),
        Slash::Help => return Ok(Outcome::Help),
        Slash::Exit => return Ok(Outcome::Leave),

        Slash::Steer { message } => {
            let number = message.map_or(Ok(last_queued), |text| text.parse())?;
            conversation::queue(controller, seen, Some(number), None).await?;
        }
        Slash::Unqueue { number } => conversation::queue(controller, seen, None, number.or(Some(last_queued))).await?,
        Slash::Queue => {
            conversation::queue(controller, &conversation::fetch(controller, &id, Some(0)).await?.overview, None, None)
                .await?
        }
        Slash::Tasks(arguments) => background::tasks(controller, &id, arguments, false).await?,
        Slash::Save { name, template } => {
            let source = PresetSource::Conversation { conversation: id, with_timeline: template };
            let change = PresetChange { name: Some(name), ..PresetChange::default() };
            preset::note_saved(&controller.call(command::AddPreset { source, change, replace: false }).await?);
        }
        Slash::Move { to } => {
            let to = to.unwrap_or_else(|| seen.record.workspaces[0].host.clone());
            moving::perform(controller, command::MoveConversation { conversation: id, to: to.clone() }, &to, false)
                .await?
        }
        Slash::Changes => undo::list(controller, &id, false).await?,
        Slash::Diff(which) => undo::diff(controller, &id, which, false).await?,
        Slash::Undo { which, conflicts } => undo::undo(controller, &id, which, conflicts, "/redo").await?,
        Slash::Redo { which, conflicts } => undo::redo(controller, &id, which, conflicts).await?,
        Slash::Entries => conversation::list_entries(&conversation::fetch(controller, &id, None).await?)?,
        Slash::Context => {
            print_line(settings::usage_line(&conversation::fetch(controller, &id, Some(0)).await?.overview))?
        }
        Slash::Setting(command) => setting::perform(controller, &id, yes, command).await?,
    }
    Ok(Outcome::Done)
}
