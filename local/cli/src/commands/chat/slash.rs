//! The commands of `chat`.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use clap::{CommandFactory, Parser};
use mework_protocol::{
    api::command,
    presets::{PresetChange, PresetSource},
    requests::Message,
    settings::{Change, Key, Row},
    view::View,
    words,
};

use super::Chat;
use crate::{
    args::{self, Conflicts, Json, TasksArgs, WhichArgs, WhichUndoArgs},
    commands::{background, catalog, conversation, preset, provider, turn, undo},
    terminal::{note, print_line},
    view::settings,
};

const KEYS: &str = "Enter sends, or queues while the model works. Alt+Enter starts a new line. Tab describes the commands.\n\
                    Ctrl-C stops the turn. Ctrl-D leaves, and stops nothing. Add --help to a command for more.\n\
                    /NAME runs a skill.";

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
    /// List the models, or pick one
    Model { name: Option<String> },
    /// Show or set the security level: manual, accept-edits, sandboxed or full
    #[command(alias = "security")]
    Level { level: Option<String> },
    /// Show or set the reasoning effort
    Effort { level: Option<String> },
    /// Switch Plan mode; `show` prints the plan
    Plan {
        #[arg(value_parser = ["on", "off", "show"])]
        state: Option<String>,
    },
    /// List the tools with their locks, or switch some: +zsh -write
    #[command(alias = "tool")]
    Tools {
        #[arg(allow_hyphen_values = true)]
        switches: Vec<String>,
    },
    /// List all settings, or change some: KEY=VALUE
    #[command(alias = "settings")]
    Set {
        #[arg(value_name = "KEY=VALUE", value_parser = args::assignment)]
        settings: Vec<(String, String)>,
    },
    /// List the skills, MCP servers and hooks, or select some: skill:NAME
    #[command(alias = "catalog", alias = "skills", alias = "mcp", alias = "hooks")]
    Use { entries: Vec<String> },
    /// List the presets, or apply one
    #[command(alias = "presets")]
    Preset { name: Option<String> },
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
    /// Show how much context and money is used
    #[command(alias = "cost")]
    Context,
    /// List these commands
    Help,
    /// Leave. A running turn goes on
    #[command(alias = "quit")]
    Exit,
}

/// Each with what it does.
pub fn names() -> impl Iterator<Item = (String, String)> {
    let about = |command: &clap::Command| command.get_about().map(ToString::to_string).unwrap_or_default();
    let all = Slash::command();
    all.get_subcommands().map(|command| (command.get_name().to_owned(), about(command))).collect::<Vec<_>>().into_iter()
}

/// `None` for a message. One that starts with a path, such as `/etc/hosts`, is a message.
pub fn parse(line: &str) -> Option<Result<Slash>> {
    let typed = line.trim_end().strip_prefix('/')?;
    let (name, rest) = typed.split_once(char::is_whitespace).unwrap_or((typed, ""));
    if name.contains(['/', '.']) {
        return None;
    }
    if Slash::command().find_subcommand(name).is_none() {
        let known: Vec<String> = names().map(|(name, _)| format!("/{name}")).collect();
        let unknown = words::unknown("command", &format!("/{name}"), known.iter().map(String::as_str));
        return Some(Err(anyhow!("{unknown} (start with a space to send it as a message)")));
    }
    if name == "steer" {
        return Some(Ok(Slash::Steer { message: Some(rest.trim().to_owned()).filter(|text| !text.is_empty()) }));
    }
    // On Windows a backslash is part of a path.
    let words = shlex::split(&if cfg!(windows) { typed.replace('\\', r"\\") } else { typed.into() });
    let parse = |words| {
        Slash::try_parse_from(words)
            .map_err(|error| anyhow!("{}", error.to_string().trim_start_matches("error: ").trim_end()))
    };
    Some(words.context("a quote is not closed").and_then(parse))
}

impl Chat<'_> {
    pub(super) async fn perform(&mut self, command: Slash) -> Result<()> {
        let (controller, id) = (self.controller, self.id());
        let view = conversation::fetch(controller, &id, Some(0)).await?;
        let (overview, queued) = (&view.overview, self.view.overview.queue.len());
        let one = |key: Key, value: Option<String>| (key.clone(), value.map(|value| vec![(key.to_string(), value)]));
        let (shown, set) = match command {
            Slash::Model { name: None } => {
                provider::provider(controller, None, Json { wanted: false }).await?;
                one(Key::Model, None)
            }
            Slash::Model { name } => one(Key::Model, name),
            Slash::Level { level } => {
                if level.as_deref().is_none_or(|level| level == "sandboxed") {
                    for sandbox in controller.call(command::Sandboxes { conversation: id.clone() }).await? {
                        note(format!("The sandbox on {}: {}.", sandbox.machine, sandbox.summary));
                    }
                }
                one(Key::Security, level)
            }
            Slash::Effort { level } => {
                let model = Some(overview.record.settings.model.clone());
                if level.is_none()
                    && let Ok(model) = controller.call(command::DescribeModel { model }).await
                    && let Some(efforts) = model.efforts
                {
                    note(match efforts.is_empty() {
                        true => "This model has no efforts to choose from.".into(),
                        false => format!("This model has: {}.", mework_protocol::words::list(&efforts)),
                    });
                }
                one(Key::Effort, level)
            }
            Slash::Plan { state } if state.as_deref() == Some("show") => {
                return Ok(print_line(view.plan.as_deref().unwrap_or("There is no plan yet.").trim_end())?);
            }
            Slash::Plan { state } => one(Key::Plan, state.or(Some((!overview.record.settings.plan).to_string()))),
            Slash::Tools { switches } => {
                let view = self.set(switches.iter().map(|text| switch(text, &view)).collect(), None).await?;
                return Ok(settings::print(&view.overview, |row| matches!(row.key, Key::Tool(_)))?);
            }
            Slash::Set { settings } => {
                let is_shown =
                    |row: &Row| settings.is_empty() || settings.iter().any(|(key, _)| *key == row.key.to_string());
                return Ok(settings::print(&self.set(settings.clone(), None).await?.overview, is_shown)?);
            }
            Slash::Use { entries } => {
                let assignment = |id: &String| match id.split_once(':') {
                    Some(("tool_descriptions", name)) => ("tool_descriptions".into(), name.into()),
                    _ => (id.replacen(':', ".", 1), "on".into()),
                };
                self.set(entries.iter().map(assignment).collect(), None).await?;
                return catalog::list(controller, self.among()).await;
            }
            Slash::Preset { name: None } => return preset::list(controller, false).await,
            Slash::Preset { name } => {
                return Ok(settings::print(&self.set(Vec::new(), name).await?.overview, |_| true)?);
            }
            Slash::Steer { message: Some(text) } if text.parse::<usize>().is_err() => {
                return self.send(Message { text: Some(text), steer: true, ..Message::default() }).await;
            }
            Slash::Steer { message } => {
                return conversation::queue(
                    controller,
                    &self.view,
                    message.map_or(Ok(queued), |text| text.parse())?.into(),
                    None,
                )
                .await;
            }
            Slash::Unqueue { number } => {
                return conversation::queue(controller, &self.view, None, number.or(Some(queued))).await;
            }
            other => return self.perform_plain(other, &view).await,
        };
        let view = self.set(set.unwrap_or_default(), None).await?;
        Ok(settings::print(&view.overview, |row| row.key == shown)?)
    }

    /// The commands that change no setting.
    async fn perform_plain(&mut self, command: Slash, view: &View) -> Result<()> {
        let (controller, id) = (self.controller, self.id());
        match command {
            Slash::Queue => conversation::queue(controller, view, None, None).await?,
            Slash::Stop => self.stop().await?,
            Slash::Tasks(arguments) => background::tasks(controller, &id, arguments, false).await?,
            Slash::Continue => self.send(Message::default()).await?,
            Slash::Compact => self.send(Message { hand_off: true, ..Message::default() }).await?,
            Slash::Attach { files } if files.is_empty() => self.attachments.clear(),
            Slash::Attach { files } => {
                self.attachments.extend(turn::attachments(&files)?);
                note(format!(
                    "The next message takes {}.",
                    words::list(&Vec::from_iter(self.attachments.iter().map(|file| &file.name)))
                ));
            }
            Slash::Save { name, template } => {
                let source = PresetSource::Conversation { conversation: id, with_timeline: template };
                let change = PresetChange { name: Some(name), ..PresetChange::default() };
                preset::note_saved(&controller.call(command::AddPreset { source, change, replace: false }).await?);
            }
            Slash::Changes => undo::list(controller, &id, false).await?,
            Slash::Diff(which) => undo::diff(controller, &id, which, false).await?,
            Slash::Undo { which, conflicts } => undo::undo(controller, &id, which, conflicts, "/redo").await?,
            Slash::Redo { which, conflicts } => undo::redo(controller, &id, which, conflicts).await?,
            Slash::Entries => conversation::list_entries(&conversation::fetch(controller, &id, None).await?)?,
            Slash::Fork { entry } => self.move_to(controller.call(command::Fork { conversation: id, entry }).await?),
            Slash::Branch { entry, rewind, conflicts } => {
                self.move_to(undo::branch(controller, &id, entry, rewind, conflicts).await?)
            }
            Slash::Context => print_line(settings::usage_line(&view.overview))?,
            Slash::Exit => self.is_over = true,
            _ => {
                print_line(
                    names()
                        .map(|(name, _)| format!("/{name}"))
                        .collect::<Vec<_>>()
                        .chunks(8)
                        .map(|line| line.join("  "))
                        .collect::<Vec<_>>()
                        .join("\n"),
                )?;
                note(KEYS);
            }
        }
        Ok(())
    }

    async fn set(&self, set: Vec<(String, String)>, preset: Option<String>) -> Result<View> {
        conversation::change(
            self.controller,
            &self.id(),
            Change { set, preset, roles: None },
            self.arguments.yes.is_given,
        )
        .await
    }
}

/// `+name` is on, `-name` is off, and a bare name toggles. A group's name stands for its tools.
fn switch(text: &str, view: &View) -> (String, String) {
    let (name, rows) = (text.trim_start_matches(['+', '-']), &view.overview.rows);
    let key = format!("{}.{name}", if rows.iter().any(|row| row.group == name) { "tools" } else { "tool" });
    let is_on = rows.iter().any(|row| (row.key.to_string() == key || row.group == name) && row.value == "on");
    match text.split_once('=') {
        Some((name, value)) => (switch(name, view).0, value.into()),
        None => (key, (text.starts_with('+') || (!text.starts_with('-') && !is_on)).to_string()),
    }
}
