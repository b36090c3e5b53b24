//! `chat`: turn after turn in one conversation.

mod editor;
mod live;
mod slash;

use std::io::{self, IsTerminal};

use anyhow::Result;
use mework_protocol::{
    api::command,
    catalog::{Among, Section},
    requests::{Attachment, Message},
    settings::Kind,
    timeline::Item,
    view::View,
};

use super::{conversation, turn};
use crate::{
    args::TurnArgs,
    controller::Controller,
    terminal::{self, signals::Signals},
    view::timeline,
};

/// How far back to look for the last exchange.
const RECENT_ENTRIES: usize = 200;

struct Chat<'a> {
    controller: &'a Controller,
    arguments: &'a TurnArgs,
    /// Kept up to date from events, all but its timeline.
    view: View,
    /// For the next message.
    attachments: Vec<Attachment>,
    /// To the questions of an open card, which a steered message closes.
    answers: Vec<Vec<String>>,
    /// Without a terminal, each line of stdin waits for the turn before it.
    is_live: bool,
    /// The next message in the timeline is on the screen already.
    has_just_sent: bool,
    has_moved: bool,
    is_over: bool,
}

pub async fn chat(controller: &Controller, arguments: &TurnArgs) -> Result<()> {
    let attachments = turn::attachments(&arguments.attach)?;
    let view = turn::open(controller, arguments, RECENT_ENTRIES).await?;
    if !arguments.json {
        let last_message = view.timeline.iter().rposition(|entry| matches!(entry.item, Item::User(_)));
        let recent = timeline::transcript(&view.timeline[last_message.unwrap_or(0)..], 0);
        terminal::show(terminal::inert(&recent));
    }
    let is_live =
        !arguments.json && io::stdin().is_terminal() && io::stdout().is_terminal() && io::stderr().is_terminal();
    let mut chat = Chat {
        controller,
        arguments,
        view,
        attachments,
        answers: Vec::new(),
        is_live,
        has_just_sent: false,
        has_moved: false,
        is_over: false,
    };
    if is_live { live::run(&mut chat).await } else { chat.read_lines().await }?;

    let view = conversation::fetch(controller, &chat.id(), Some(0)).await?;
    if !view.overview.record.title.is_empty() {
        let state = if view.running { "The turn goes on. Join it" } else { "Go on" };
        terminal::note(format!("{state} with: mework chat -c {}", chat.id()));
    }
    Ok(())
}

impl Chat<'_> {
    fn id(&self) -> String {
        self.view.overview.record.id.to_string()
    }

    async fn read_lines(&mut self) -> Result<()> {
        if self.view.running {
            terminal::show(terminal::inert(&self.view.partial_text));
            let watch = command::Watch { conversation: self.id(), after: Some(self.view.event) };
            let (id, waiting) = (self.view.overview.record.id, self.view.cards.pop());
            self.view.overview.record.id =
                turn::follow(self.controller, id, watch, waiting, self.arguments.json).await?.0;
        }
        while !self.is_over {
            let reading = async { Ok(tokio::task::spawn_blocking(|| io::stdin().lines().next().transpose()).await??) };
            match Signals::listen()?.unless_received(reading).await? {
                Some(line) => self.enter(line).await?,
                None => break,
            }
        }
        Ok(())
    }

    async fn enter(&mut self, line: String) -> Result<()> {
        match slash::parse(&line) {
            Some(Err(_)) if self.names_a_skill(&line).await? => {
                self.send(Message { text: Some(line), ..Message::default() }).await
            }
            Some(command) => self.perform(command?).await,
            None if line.trim().is_empty() => Ok(()),
            None => self.send(Message { text: Some(line), ..Message::default() }).await,
        }
    }

    fn among(&self) -> Among {
        Among { conversation: Some(self.id()), ..Among::default() }
    }

    async fn names_a_skill(&self, line: &str) -> Result<bool> {
        let name = line.split_whitespace().next().unwrap_or_default().trim_start_matches('/');
        let sections: Vec<Section> = self.controller.call(command::Catalog { among: self.among() }).await?;
        Ok(sections
            .iter()
            .flat_map(|section| &section.entries)
            .any(|entry| entry.kind == Kind::Skill && entry.name == name))
    }

    async fn send(&mut self, mut message: Message) -> Result<()> {
        let has_text = message.text.is_some();
        if has_text {
            (message.attachments, message.images) = (self.attachments.clone(), self.view.composer.images.clone());
        }
        if self.is_live {
            message.answers.clone_from(&self.answers);
            let options = turn::options(self.arguments);
            let send = command::Send { conversation: self.id(), message, options, detach: true };
            let answer = self.controller.call_confirmed(send, self.arguments.yes.is_given).await?;
            self.has_just_sent = has_text && matches!(answer, command::SendAnswer::Detached(None));
        } else {
            self.view.overview.record.id =
                turn::send(self.controller, self.arguments, self.view.overview.record.id, message).await?.0;
        }
        if has_text {
            (self.attachments, self.view.composer) = Default::default();
        }
        Ok(())
    }

    async fn stop(&self) -> Result<()> {
        if !self.controller.call(command::Stop { conversation: self.id() }).await? {
            terminal::note("No turn is running. Ctrl-D leaves.");
        }
        Ok(())
    }

    fn move_to(&mut self, view: View) {
        if self.view.running {
            terminal::note(format!("The turn goes on in {}.", self.id()));
        }
        terminal::note(format!("Now in {}", timeline::heading(&view.overview.record)));
        (self.view, self.has_moved) = (view, true);
    }
}
