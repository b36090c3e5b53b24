//! `chat` at a terminal: typing and the turn go on side by side.

use std::time::{Duration, Instant};

use anyhow::Result;
use console::Style;
use futures_util::future::OptionFuture;
use mework_client::exchange::ControllerGone;
use mework_protocol::{
    api::{Update, command},
    cards::{Asks, Card},
    events::Event,
    timeline::Item,
    view::Overview,
    words,
};

use super::{
    Chat,
    editor::{Editor, Typed},
    slash,
};
use crate::{
    commands::{conversation, turn},
    controller::Exchange,
    terminal::{self, Interrupted, dim, note, overhead, signals::Signals, styled},
    view::{self, card::Dialog, settings, timeline, turn::TurnView},
};

const SPINNER: [char; 10] = ['⠋', '⠙', '⠹', '⠸', '⠼', '⠴', '⠦', '⠧', '⠇', '⠏'];
const FRAME: Duration = Duration::from_millis(125);

struct Live<'a, 'b> {
    chat: &'a mut Chat<'b>,
    editor: Editor,
    /// `None` while there is no controller. The next line that is typed starts one.
    watch: Option<Exchange>,
    turn: TurnView,
    turn_began: Instant,
    dialog: Option<Dialog>,
    /// The running call that has a terminal.
    call_with_terminal: Option<u32>,
}

pub async fn run(chat: &mut Chat<'_>) -> Result<()> {
    note("Type /help for commands. Ctrl-C stops a turn, and Ctrl-D leaves.");
    let turn = TurnView::without_spinner();
    let mut live = Live {
        chat,
        editor: Editor::new(),
        watch: None,
        turn,
        turn_began: Instant::now(),
        dialog: None,
        call_with_terminal: None,
    };
    live.join().await?;
    while !live.chat.is_over {
        if let Some(card) = live.input_card() {
            live.take_input(card).await?;
        }
        live.editor.start();
        live.draw();
        let is_animated = live.chat.view.running || !live.chat.view.cards.is_empty();
        tokio::select! {
            typed = live.editor.line() => live.take(typed?).await?,
            Some(update) = OptionFuture::from(live.watch.as_mut().map(Exchange::next)) => live.follow(update)?,
            () = tokio::time::sleep(FRAME), if is_animated => {}
        }
    }
    Ok(())
}

impl Live<'_, '_> {
    /// Watches from the moment of the chat's view.
    async fn join(&mut self) -> Result<()> {
        let view = &self.chat.view;
        let watch = command::Watch { conversation: self.chat.id(), after: Some(view.event) };
        self.watch = Some(self.chat.controller.begin(watch).await?);
        if !view.cards.is_empty() {
            terminal::ring();
        }
        self.editor.prefill(&view.composer.text);
        self.dialog.take_if(|dialog| view.cards.iter().all(|card| card.id != dialog.card.id));
        overhead::set_editing(true);
        self.turn = TurnView::without_spinner();
        self.turn.show(&Event::Text { delta: view.partial_text.clone() })?;
        overhead::set_editing(false);
        terminal::show(overhead::take_lines());
        Ok(())
    }

    fn follow(&mut self, update: Result<Update>) -> Result<()> {
        let event = match update {
            Ok(Update::Event(event)) => event.event,
            Ok(_) => return Ok(()),
            Err(error) if error.is::<ControllerGone>() => {
                self.turn.pause()?;
                if std::mem::take(&mut self.chat.view.running) && self.chat.view.cards.is_empty() {
                    terminal::warn(
                        "the controller exited in the middle of the turn. Nothing is lost; /continue goes on",
                    );
                } else if self.chat.view.overview.tasks.iter().any(|task| task.status == "running") {
                    terminal::warn("the controller exited. Nothing is lost; press Enter, and the tasks go on");
                }
                self.watch = None;
                return Ok(());
            }
            Err(error) => return Err(error),
        };
        self.turn.show(&event)?;
        let view = &mut self.chat.view;
        match event {
            Event::Snapshot { conversation } => *view = *conversation,
            Event::Updated { overview } => view.overview = Overview::clone(&overview),
            Event::TurnStarted => (view.running, self.turn_began) = (true, Instant::now()),
            Event::Entry { ref entry }
                if let Item::User(message) = &entry.item
                    && !std::mem::take(&mut self.chat.has_just_sent) =>
            {
                terminal::show(terminal::inert(&timeline::indented(&message.text, "> ", 20)));
            }
            Event::Card { card } if view.cards.iter().all(|known| known.id != card.id) => {
                terminal::ring();
                view.cards.push(card);
            }
            Event::CardClosed { card } => {
                view.cards.retain(|known| known.id != card);
                if self.dialog.take_if(|dialog| dialog.card.id == card).is_some() {
                    note("(the card was settled)");
                }
            }
            Event::CallStarted { id, has_terminal: true, .. } => self.call_with_terminal = Some(id),
            Event::CallEnded { entry } if self.call_with_terminal == Some(entry.id) => self.call_with_terminal = None,
            Event::TurnEnded(summary) => {
                self.call_with_terminal = None;
                view.running = false;
                view::turn::footer(&summary, |command| format!("/{command}"));
            }
            _ => {}
        }
        Ok(())
    }

    fn input_card(&self) -> Option<Card> {
        let card = self.chat.view.cards.iter().find(|card| matches!(card.asks, Asks::Input(_)));
        card.filter(|_| self.dialog.is_none() && !self.editor.is_typing() && self.watch.is_some()).cloned()
    }

    /// A secret is read to its end even if its card closes, so that none of it becomes a message.
    async fn take_input(&mut self, card: Card) -> Result<()> {
        self.editor.give_way().await?;
        self.chat.view.cards.retain(|known| known.id != card.id);
        let (id, is_secret) = (card.id, matches!(&card.asks, Asks::Input(input) if input.is_secret));
        let mut typing = Box::pin(view::card::ask(card));
        let mut held = Vec::new();
        let mut is_open = true;
        let answer = loop {
            let next = OptionFuture::from(self.watch.as_mut().filter(|_| is_open).map(Exchange::next));
            tokio::select! {
                answer = &mut typing => break Some(answer),
                Some(update) = next => {
                    is_open = update.as_ref().is_ok_and(|update| !turn::closes(update, id));
                    held.push(update);
                    if !is_open {
                        note(if is_secret { "\n(it no longer waits; press Enter)" } else { "\n(it no longer waits)" });
                    }
                    if !is_open && !is_secret {
                        break None;
                    }
                }
            }
        };
        drop(typing);
        let sent = match answer {
            Some(Err(error)) if error.is::<Interrupted>() => self.chat.enter("/stop".into()).await,
            Some(answer) if is_open => turn::answer_card(self.chat.controller, self.chat.id(), id, answer?).await,
            _ => Ok(()),
        };
        if let Err(error) = sent {
            terminal::error(format!("{error:#}"));
        }
        held.into_iter().try_for_each(|update| self.follow(update))
    }

    fn draw(&mut self) {
        let view = &self.chat.view;
        // What is half typed was not meant as an answer, so a card waits until the line is free.
        if self.dialog.is_none() && !self.editor.is_typing() {
            self.dialog = view
                .cards
                .iter()
                .filter(|card| !matches!(card.asks, Asks::Input(_)))
                .min_by_key(|card| card.is_offer)
                .cloned()
                .map(Dialog::open);
        }
        let queue = [timeline::open_todo_lines(&view.overview.todos), timeline::queue_lines(view)].concat();
        let (prompt, status) = (self.dialog.as_ref().map(Dialog::prompt), self.status());
        self.editor.redraw(|frame| {
            frame.queue = queue.into_iter().map(|line| dim(line).to_string()).collect();
            (frame.prompt, frame.status) = (prompt, status);
        });
    }

    fn status(&self) -> String {
        let (view, elapsed) = (&self.chat.view, self.turn_began.elapsed());
        let settings = &view.overview.record.settings;
        let mut parts = vec![settings.model.clone(), settings.panel.security.to_string()];
        parts.extend(settings.plan.then(|| "plan".into()));
        parts.push(settings::usage_line(&view.overview));
        parts.extend(
            Some(self.chat.attachments.len() as u64)
                .filter(|files| *files > 0)
                .map(|files| words::count(files, "attachment")),
        );
        let tasks = view.overview.tasks.iter().filter(|task| task.status == "running").count();
        parts.extend((tasks > 0).then(|| words::count(tasks as u64, "task")));
        let parts = parts.join(" · ");
        match (&view.cards[..], &self.dialog) {
            ([Card { .. }, ..], None) => {
                let waits = styled(Style::new().yellow().bold(), "A card waits; send or clear this line");
                format!("{waits} {}", dim(format!("· {parts}")))
            }
            ([], _) if view.running => {
                let spinner = SPINNER[(elapsed.as_millis() / FRAME.as_millis()) as usize % SPINNER.len()];
                let doing = words::headline(&self.turn.activity(), 30);
                dim(format!("{spinner} {}s {doing} · {parts}", elapsed.as_secs())).to_string()
            }
            _ => dim(parts).to_string(),
        }
    }

    async fn take(&mut self, typed: Typed) -> Result<()> {
        let line = match typed {
            Typed::Line(line) => line,
            Typed::Interrupt => "/stop".into(),
            Typed::End => "/exit".into(),
        };
        match async { Signals::listen()?.unless_received(self.enter(line)).await }.await {
            Err(error) if error.is::<terminal::Declined>() => note(error),
            Err(error) if !error.is::<Interrupted>() => terminal::error(format!("{error:#}")),
            _ => {}
        }
        if std::mem::take(&mut self.chat.has_moved) {
            self.join().await?;
        }
        Ok(())
    }

    fn may_be_meant_as_a_secret(&self) -> bool {
        let view = &self.chat.view;
        let is_asked_for = view.cards.iter().any(|card| matches!(&card.asks, Asks::Input(input) if input.is_secret));
        let may_be_asked_for = view.running && self.call_with_terminal.is_some();
        self.dialog.is_none() && (is_asked_for || may_be_asked_for)
    }

    async fn enter(&mut self, line: String) -> Result<()> {
        let is_command = matches!(slash::parse(&line), Some(Ok(_)));
        if !is_command && self.may_be_meant_as_a_secret() {
            note("That line was not sent, since it may be a password. Wait for its prompt, or for the command to end.");
            return Ok(());
        }
        if self.watch.is_none() {
            let was_an_answer = !is_command && self.dialog.as_ref().is_some_and(|dialog| dialog.wants(&line));
            self.chat.view = conversation::fetch(self.chat.controller, &self.chat.id(), Some(0)).await?;
            self.join().await?;
            // As a message, a model could take it for consent to something else.
            if was_an_answer && self.dialog.is_none() {
                note(
                    "That answer was not sent, since the controller had exited. A card that still waits is shown again.",
                );
                return Ok(());
            }
        }
        self.chat.answers = self.dialog.as_ref().map(|dialog| dialog.answers.clone()).unwrap_or_default();
        let Some(dialog) = self.dialog.as_mut().filter(|dialog| !is_command && dialog.wants(&line)) else {
            return self.chat.enter(line).await;
        };
        if let Some(answer) = dialog.take(&line) {
            let (conversation, card) = (self.chat.id(), dialog.card.id);
            self.dialog = None;
            turn::answer_card(self.chat.controller, conversation, card, answer).await?;
            self.chat.view.cards.retain(|known| known.id != card);
        }
        Ok(())
    }
}
