//! `chat` without a terminal: each line of stdin waits for the turn before it.

use std::io;

use anyhow::Result;
use mework_chat::Outcome;
use mework_protocol::{
    api::command,
    catalog::{Among, SKILL_PREFIX, Section},
    requests::{Attachment, Message},
    settings::Kind,
    timeline::Item,
    view::{Overview, View},
    words,
};

use super::slash;
use crate::{
    args::TurnArgs,
    commands::{conversation, turn},
    controller::Controller,
    terminal::{self, note, signals::Signals},
    view::timeline,
};

/// How far back to look for the last exchange.
const RECENT_ENTRIES: usize = 200;

struct Chat<'a> {
    controller: &'a Controller,
    arguments: &'a TurnArgs,
    view: View,
    /// For the next message.
    attachments: Vec<Attachment>,
    is_over: bool,
}

pub async fn run(controller: &Controller, arguments: &TurnArgs) -> Result<Overview> {
    let attachments = turn::attachments(&arguments.attach)?;
    let view = turn::open(controller, arguments, RECENT_ENTRIES).await?;
    if !arguments.json {
        let last_message = view.timeline.iter().rposition(|entry| matches!(entry.item, Item::User(_)));
        let recent = timeline::transcript(&view.timeline[last_message.unwrap_or(0)..], 0);
        terminal::show(terminal::inert(&recent));
    }
    let mut chat = Chat { controller, arguments, view, attachments, is_over: false };
    chat.read_lines().await?;
    Ok(conversation::fetch(controller, &chat.id(), Some(0)).await?.overview)
}

impl Chat<'_> {
    fn id(&self) -> String {
        self.view.overview.record.id.to_string()
    }

    async fn read_lines(&mut self) -> Result<()> {
        if self.view.running {
            terminal::show(terminal::inert(&self.view.partial_text));
            let watch = command::Watch { conversation: self.id(), after: Some(self.view.event) };
            let waiting = self.view.cards.pop();
            self.view.overview.record.id =
                turn::follow(self.controller, &self.view.overview, watch, waiting, self.arguments.json).await?.0;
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
            Some(command) => {
                let yes = self.arguments.yes.is_given;
                let outcome = slash::perform(self.controller, &self.view.overview, yes, command?).await?;
                self.follow(outcome).await
            }
            None if line.trim().is_empty() => Ok(()),
            None => self.send(Message { text: Some(line), ..Message::default() }).await,
        }
    }

    async fn follow(&mut self, outcome: Outcome) -> Result<()> {
        match outcome {
            Outcome::Done => {}
            Outcome::Send(message) => self.send(message).await?,
            Outcome::Attach(files) if files.is_empty() => self.attachments.clear(),
            Outcome::Attach(files) => {
                self.attachments.extend(files);
                let names: Vec<&String> = self.attachments.iter().map(|file| &file.name).collect();
                note(format!("The next message takes {}.", words::list(&names)));
            }
            Outcome::MoveTo(view) => {
                note(format!("Now in {}", timeline::heading(&view.overview)));
                self.view = *view;
            }
            Outcome::Stop => {
                if !self.controller.call(command::Stop { conversation: self.id() }).await? {
                    note("No turn is running.");
                }
            }
            Outcome::Help => {
                for names in slash::names().chunks(8) {
                    terminal::print_line(names.join("  "))?;
                }
                note("Add --help to a command for more. /NAME runs a skill.");
            }
            Outcome::Leave => self.is_over = true,
        }
        Ok(())
    }

    async fn names_a_skill(&self, line: &str) -> Result<bool> {
        let name = line.split_whitespace().next().unwrap_or_default().trim_start_matches('/');
        if name.starts_with("mcp__") || name.starts_with(SKILL_PREFIX) {
            return Ok(true);
        }
        let among = Among { conversation: Some(self.id()), ..Among::default() };
        let sections: Vec<Section> = self.controller.call(command::Catalog { among }).await?;
        Ok(sections
            .iter()
            .flat_map(|section| &section.entries)
            .any(|entry| entry.kind == Kind::Skill && entry.name == name))
    }

    async fn send(&mut self, mut message: Message) -> Result<()> {
        if message.text.is_some() {
            message.attachments = std::mem::take(&mut self.attachments);
            message.images = std::mem::take(&mut self.view.composer.images);
        }
        self.view.overview.record.id =
            turn::send(self.controller, self.arguments, &self.view.overview, message).await?.0;
        Ok(())
    }
}
