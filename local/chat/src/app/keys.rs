//! Who gets a key, and the keys that are nobody else's.

use anyhow::Result;
use crossterm::event::{KeyCode, KeyEvent};
use mework_protocol::{api::command, requests::OutputOf};

use super::{App, Errand, joined::Joined, work::Job};
use crate::{
    composer::menu::Reaction,
    dialog::{
        question::{Choice, Origin, Question},
        stack::Routed,
    },
    editor::{Chip, control_of, letter_of},
    flows::{clipboard, external_editor, id_of, mode::Mode, whole_transcript},
    pager::Pager,
    session::Interrupted,
    text::line::Line,
    transcript::{block::Block, call},
};

/// A key whose second press does what its first did not.
#[derive(Clone, Copy, PartialEq)]
pub enum Primed {
    Rewind,
    Leave,
}

impl App {
    pub(super) async fn press(&mut self, key: KeyEvent) -> Result<()> {
        let primed = self.primed.take();
        if control_of(key) == Some('z') {
            self.dialogs.note_hidden();
            return Ok(self.terminal.suspend()?);
        }
        if let Some(pager) = &mut self.pager {
            if !pager.press(key) {
                self.pager = None;
            }
            return Ok(());
        }
        if control_of(key) == Some('c') {
            return self.interrupt(primed);
        }
        // Windows' terminal keeps Ctrl-V for itself, so Alt-V does the same.
        if key.code == KeyCode::Char('v') && letter_of(key).is_none() {
            self.run_errand(async |_| Ok(Errand::Pasted(clipboard::read().await?)));
            return Ok(());
        }
        let completes = key.code == KeyCode::Tab && self.composer.has_a_menu();
        let routed =
            if completes { Routed::ToComposer(None) } else { self.dialogs.press(key, self.composer.has_text()) };
        let Routed::ToComposer(held) = routed else { return Ok(()) };
        self.dialogs.note_typing_elsewhere();
        if let Some(letter) = held {
            self.composer.insert(&letter.to_string());
        }
        if control_of(key) == Some('d') && !self.composer.has_text() {
            self.leave();
            return Ok(());
        }
        if key.code == KeyCode::Up && !self.composer.has_text() && self.take_back_queued() {
            return Ok(());
        }
        match self.composer.press(key, self.terminal.width()) {
            Reaction::Taken => {}
            Reaction::Enter => self.enter(),
            Reaction::Passed => self.press_own(key, primed).await?,
        }
        Ok(())
    }

    pub(super) fn paste(&mut self, text: String) {
        if let Some(pager) = &mut self.pager {
            pager.paste(&text);
        } else if let Routed::ToComposer(_) = self.dialogs.paste(&text, self.composer.has_text()) {
            self.dialogs.note_typing_elsewhere();
            self.composer.paste(Chip::Text(text));
        }
    }

    /// Ends the turn, or else the user's own command, or else the wait for what was entered.
    pub(super) fn stop(&mut self) {
        let Some(joined) = &self.joined else { return };
        let conversation = id_of(joined.overview());
        if let Some(own) = joined.foreground_command().filter(|_| !joined.is_running()) {
            let stop = command::StopTask { conversation, task: own.address.clone(), for_all: false };
            return self.run_errand(async move |session| session.call(stop).await.map(|()| Errand::Delivered));
        }
        let work_began = self.work.current().map(|current| current.since);
        self.run_errand(async move |session| {
            let was_running = session.call(command::Stop { conversation }).await?;
            Ok(if was_running { Errand::Delivered } else { Errand::NothingToStop { work_began } })
        });
    }

    async fn press_own(&mut self, key: KeyEvent, primed: Option<Primed>) -> Result<()> {
        match (key.code, control_of(key)) {
            (KeyCode::Esc, _) if self.has_something_to_stop() => self.stop(),
            (KeyCode::Esc, _) if primed == Some(Primed::Rewind) => self.work.add(Job::Rewind),
            (KeyCode::Esc, _) if self.joined.as_ref().is_some_and(|joined| joined.overview().record.turns > 0) => {
                self.primed = Some(Primed::Rewind);
            }
            (KeyCode::BackTab, _) => {
                if let Some(joined) = &self.joined {
                    self.mode_switch.step(Mode::of(joined.overview()));
                }
            }
            (_, Some('o')) => self.open_pager(),
            (_, Some('r')) => self.search_history(),
            (_, Some('l')) => self.terminal.clear()?,
            (_, Some('g')) => {
                match external_editor::edit(&mut self.terminal, &self.composer.editor().text()).await {
                    Ok(text) => self.composer.replace_text(&text),
                    Err(error) => self.session.console.error(&error),
                }
                self.dialogs.note_hidden();
            }
            _ => {}
        }
        Ok(())
    }

    /// Ctrl-C takes back the nearest thing: a dialog, the text, the turn, and at last `chat` itself.
    fn interrupt(&mut self, primed: Option<Primed>) -> Result<()> {
        let has_keyboard = self.dialogs.has_keyboard(self.composer.has_text());
        let origin = self.dialogs.top().filter(|_| has_keyboard).map(|dialog| dialog.question().origin);
        match origin {
            _ if self.joined.is_none() => return Err(Interrupted.into()),
            Some(Origin::User | Origin::Work) => self.dialogs.cancel(),
            None if self.composer.has_text() => self.composer.clear(),
            _ if self.has_something_to_stop() => {
                self.dialogs.let_go_of_secret();
                self.stop();
            }
            Some(Origin::Card) => self.dialogs.cancel(),
            None if primed == Some(Primed::Leave) => self.is_over = true,
            None => self.primed = Some(Primed::Leave),
        }
        Ok(())
    }

    fn has_something_to_stop(&self) -> bool {
        let is_at_work =
            |joined: &Joined| joined.is_running() || joined.overview().is_busy || joined.foreground_command().is_some();
        !self.work.is_idle()
            || self.joined.as_ref().is_some_and(|joined| joined.has_a_controller() && is_at_work(joined))
    }

    /// What was entered before is sent first.
    fn leave(&mut self) {
        let has_entered = self.work.waiting().next().is_some();
        if self.joined.is_none() && !has_entered {
            self.is_over = true;
        }
        if self.dialogs.top().is_some_and(|dialog| dialog.question().origin != Origin::Card) {
            self.dialogs.cancel();
        }
        self.work.add(Job::Leave);
    }

    fn enter(&mut self) {
        let editor = self.composer.editor();
        if editor.typed().trim().is_empty() {
            if self.joined.as_ref().is_some_and(|joined| !joined.has_a_controller()) {
                self.work.add(Job::Rejoin);
            }
            return;
        }
        if self.composer.command_name(editor).is_none() && self.may_be_meant_as_a_secret() {
            let why = "That was not sent, since it may be a password. Wait for its prompt, or for the command to end.";
            return self.session.console.note(why);
        }
        let draft = self.composer.take();
        // It must not wait behind what it is to stop.
        if draft.typed().trim() == "/stop" && self.has_something_to_stop() {
            return self.stop();
        }
        if self.work.current().is_some_and(|current| matches!(current.job, Job::OfferToGoOn)) {
            self.work.cancel();
        }
        if let Some(mode) = self.mode_switch.take_now() {
            self.work.add(Job::SetMode(mode));
        }
        self.work.add(Job::Enter(draft));
    }

    fn may_be_meant_as_a_secret(&self) -> bool {
        let is_asked_for =
            self.joined.as_ref().is_some_and(Joined::asks_for_a_secret) || self.dialogs.asks_for_a_secret();
        let is_running = self.joined.as_ref().is_some_and(Joined::is_running);
        is_asked_for || (is_running && self.transcript.running_calls().any(|(_, open)| open.has_terminal))
    }

    fn search_history(&mut self) {
        let entries: Vec<String> = self.composer.history().iter().rev().cloned().collect();
        self.run_errand(async move |session| {
            let choices = entries.iter().map(|entry| Choice::new(entry, "")).collect();
            let chosen = session.console.choose(Question::list("What you entered before", choices)).await;
            Ok(chosen.map_or(Errand::Done, |at| Errand::Recalled(entries[at].clone())))
        });
    }

    fn open_pager(&mut self) {
        if let Some(body) = self.dialogs.top().and_then(|dialog| dialog.hidden_body()) {
            self.pager = Some(Pager::at_start(body));
            return;
        }
        let Some(joined) = &self.joined else { return };
        let conversation = id_of(joined.overview());
        let calls = self.transcript.running_calls().map(|(entry, _)| OutputOf::Call(entry));
        let running = calls.chain(joined.running_tasks().map(|task| OutputOf::Task(task.number)));
        let lines_of = |of| call::as_printed(joined.output(of)).iter().map(|line| Line::plain(line)).collect();
        let ended = self.transcript.users_commands().cloned();
        let outputs: Vec<Block> = ended.chain(running.map(|of| Block::Verbatim(lines_of(of)))).collect();
        self.run_errand(async move |session| {
            Ok(Errand::Transcript([whole_transcript::blocks(session, conversation).await?, outputs].concat()))
        });
    }

    /// Up, in an empty composer. A message that is not all in the queue's view can't be taken back whole.
    fn take_back_queued(&mut self) -> bool {
        let Some(overview) = self.joined.as_ref().map(Joined::overview) else { return false };
        let Some(last) = overview.queue.last().filter(|last| last.is_whole && !last.is_steered) else { return false };
        let unqueue = command::Unqueue { conversation: id_of(overview), message: last.id };
        let text = last.text.clone();
        self.run_errand(async move |session| session.call(unqueue).await.map(|()| Errand::Unqueued(text)));
        true
    }
}
