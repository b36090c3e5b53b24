//! A conversation at a terminal. Finished output goes into the terminal's own scrollback, once, and only a small live
//! area below it is redrawn.
//!
//! `app` has the one loop, which takes keys and events and draws. Whatever must wait, for the controller or for an
//! answer, is one of the `flows`: a plain async function that talks to the user through a [`Console`].

mod app;
mod composer;
mod console;
mod dialog;
mod editor;
mod flows;
mod pager;
mod session;
mod terminal;
mod text;
mod transcript;

use std::rc::Rc;

use anyhow::Result;
use futures_util::future::LocalBoxFuture;
use mework_client::client::Client;
use mework_protocol::{
    api::Sender,
    requests::{Attachment, Message, OpenOptions, TurnOptions},
    view::{Overview, View},
};

pub use self::{
    console::Console,
    session::{Declined, Interrupted},
};

pub struct Options {
    pub open: OpenOptions,
    pub turn: TurnOptions,
    /// For the first message.
    pub attachments: Vec<Attachment>,
    /// The user chooses the conversation from a list.
    pub resumes: bool,
    /// A command that would ask first goes ahead.
    pub agrees_to_all: bool,
}

/// The program around `chat`. It lends the slash commands that it also has as commands of its own.
pub trait CommandLine {
    fn commands(&self) -> Vec<CommandSummary>;

    /// `line` starts with one of the names or aliases of [`Self::commands`].
    fn perform(&self, line: String, occasion: Occasion) -> LocalBoxFuture<'_, Result<Outcome>>;

    /// The program that gives the user a shell in a workspace.
    fn shell(&self, sender: &Sender, workspace: &str) -> Result<std::process::Command>;
}

#[derive(Clone, Default)]
pub struct CommandSummary {
    pub name: String,
    pub aliases: Vec<String>,
    pub about: String,
    /// Its flags, and the values that it takes, each with what it means.
    pub words: Vec<(String, String)>,
}

impl CommandSummary {
    fn is_called(&self, name: &str) -> bool {
        self.name == name || self.aliases.iter().any(|alias| alias == name)
    }
}

pub struct Occasion {
    pub console: Console,
    pub sender: Sender,
    /// As the user saw it.
    pub overview: Overview,
}

/// What a slash command leaves for its chat to do.
pub enum Outcome {
    Done,
    Send(Message),
    /// With none, those that wait are forgotten.
    Attach(Vec<Attachment>),
    MoveTo(Box<View>),
    Stop,
    Help,
    Leave,
}

/// Returns the conversation as the user has left it. `None` if they left before there was one.
pub async fn run(
    client: Client,
    sender: Sender,
    options: Options,
    command_line: Rc<dyn CommandLine>,
) -> Result<Option<Overview>> {
    let (console, requests) = Console::new();
    let session = session::Session::new(client, sender, console, options, command_line);
    app::App::new(terminal::Terminal::open()?, Rc::new(session), requests).run().await
}
