//! The dialogs that are open, and whether the top one or the composer has the keyboard.
//!
//! One that the user has not asked for takes no key until it has been on the screen, with the keyboard at rest, for a
//! moment. Until then keys are the composer's, and while that holds text they stay so.

use std::time::{Duration, Instant};

use crossterm::event::{KeyCode, KeyEvent};
use tokio::sync::oneshot;

use super::{
    Dialog, Reaction,
    layout::Focus,
    question::{Origin, Picked, Question, Typing},
};
use crate::{
    editor::{Editor, letter_of},
    terminal::screen::Frame,
    text::{line::Line, style::CAUTION},
};

const TIME_TO_NOTICE: Duration = Duration::from_millis(400);

#[derive(Default)]
pub struct Dialogs {
    /// The last is shown.
    open: Vec<Open>,
}

struct Open {
    dialog: Dialog,
    answer: oneshot::Sender<Picked>,
    /// Since when it has been on the screen with no key pressed.
    quiet_since: Option<Instant>,
    is_noticed: bool,
    /// It has been noticed before, though the user may have typed elsewhere since.
    is_known: bool,
    /// The user came to it although the composer holds text.
    is_visited: bool,
}

pub enum Routed {
    Taken,
    /// With a letter that was held back, and goes first.
    ToComposer(Option<char>),
}

impl Dialogs {
    pub fn add(&mut self, question: Question, answer: oneshot::Sender<Picked>) {
        let is_wanted = question.origin == Origin::User;
        // A card waits behind what the user is doing, and for the cards before it.
        let at = if question.origin == Origin::Card { 0 } else { self.open.len() };
        if at == self.open.len() {
            self.note_hidden();
        }
        let dialog = Dialog::new(question);
        self.open.insert(
            at,
            Open {
                dialog,
                answer,
                quiet_since: None,
                is_noticed: is_wanted,
                is_known: is_wanted,
                is_visited: is_wanted,
            },
        );
    }

    pub fn top(&self) -> Option<&Dialog> {
        self.open.last().map(|open| &open.dialog)
    }

    /// Something has covered it, so it must be noticed anew.
    pub fn note_hidden(&mut self) {
        if let Some(open) = self.open.last_mut().filter(|open| open.dialog.question.origin != Origin::User) {
            open.quiet_since = None;
            open.is_noticed = false;
            open.dialog.held_key = None;
        }
    }

    /// The next key may be for the composer too, even if this one has emptied it.
    pub fn note_typing_elsewhere(&mut self) {
        self.note_hidden();
        if let Some(open) = self.open.last_mut().filter(|open| open.dialog.question.origin != Origin::User) {
            open.is_visited = false;
        }
    }

    /// Closes those whose answer nobody awaits, and gives what was typed in them. A secret is read to its end, or the
    /// rest of it would become a message.
    pub fn close_abandoned(&mut self) -> Vec<Editor> {
        let top = self.open.len().saturating_sub(1);
        if let Some(open) = self.open.get_mut(top).filter(|open| open.answer.is_closed() && open.takes_a_secret()) {
            open.dialog.question.remark = Some(Line::of("It no longer waits. Press Enter.", CAUTION));
        }
        let is_over = |open: &mut Open| open.answer.is_closed() && !open.takes_a_secret();
        self.open.extract_if(.., is_over).filter_map(|open| open.dialog.into_words()).collect()
    }

    pub fn has_keyboard(&self, is_composing: bool) -> bool {
        self.open.last().is_some_and(|open| open.focus(is_composing) == Focus::Here)
    }

    pub fn deadline(&self) -> Option<Instant> {
        let open = self.open.last()?;
        let noticed = open.quiet_since.filter(|_| !open.is_noticed).map(|since| since + TIME_TO_NOTICE);
        noticed.or(open.dialog.deadline())
    }

    pub fn tick(&mut self) {
        let Some(open) = self.open.last_mut() else { return };
        open.is_noticed |= open.quiet_since.is_some_and(|since| since.elapsed() >= TIME_TO_NOTICE);
        open.is_known |= open.is_noticed;
        if let Some(picked) = open.dialog.tick() {
            self.answer(picked);
        }
    }

    pub fn press(&mut self, key: KeyEvent, is_composing: bool) -> Routed {
        let Some(open) = self.open.last_mut() else { return Routed::ToComposer(None) };
        // The first letters of a password must not go to the composer.
        if open.dialog.question.typing == Typing::Secret && !is_composing && letter_of(key).is_some() {
            open.is_noticed = true;
        }
        match open.focus(is_composing) {
            Focus::Composer | Focus::Here if key.code == KeyCode::Tab && is_composing && open.is_known => {
                open.is_visited = !open.is_visited;
                open.is_noticed = true;
                Routed::Taken
            }
            Focus::Soon | Focus::Composer => Routed::ToComposer(None),
            Focus::Here => {
                let reaction = open.dialog.press(key);
                self.follow(reaction)
            }
        }
    }

    pub fn paste(&mut self, text: &str, is_composing: bool) -> Routed {
        let Some(open) = self.open.last_mut() else { return Routed::ToComposer(None) };
        open.is_noticed |= open.dialog.question.typing == Typing::Secret && !is_composing;
        if open.focus(is_composing) != Focus::Here {
            return Routed::ToComposer(None);
        }
        open.dialog.held_key = None;
        let reaction = open.dialog.paste(text);
        self.follow(reaction)
    }

    pub fn asks_for_a_secret(&self) -> bool {
        self.top().is_some_and(|dialog| dialog.question.typing == Typing::Secret)
    }

    /// The user is not typing it, so it may close with its card.
    pub fn let_go_of_secret(&mut self) {
        if let Some(open) = self.open.last_mut().filter(|open| open.takes_a_secret()) {
            open.dialog.question.typing = Typing::Line;
        }
    }

    /// As Esc would.
    pub fn cancel(&mut self) {
        self.answer(Picked::Nothing);
    }

    pub fn frame(&mut self, width: usize, height: usize, is_composing: bool) -> Option<Frame> {
        let open = self.open.last_mut()?;
        open.quiet_since.get_or_insert_with(Instant::now);
        let focus = open.focus(is_composing);
        Some(open.dialog.frame(width, height, focus))
    }

    fn follow(&mut self, reaction: Reaction) -> Routed {
        match (reaction, self.open.last_mut()) {
            (Reaction::Answer(picked), _) => self.answer(picked),
            (Reaction::Passed, Some(open)) => return Routed::ToComposer(open.dialog.take_held_key()),
            (Reaction::Taken | Reaction::Passed, _) => {}
        }
        Routed::Taken
    }

    fn answer(&mut self, picked: Picked) {
        if let Some(open) = self.open.pop() {
            let _ = open.answer.send(picked);
        }
    }
}

impl Open {
    fn focus(&self, is_composing: bool) -> Focus {
        if is_composing && !self.is_visited {
            Focus::Composer
        } else if self.is_noticed {
            Focus::Here
        } else {
            Focus::Soon
        }
    }

    fn takes_a_secret(&self) -> bool {
        self.dialog.question.typing == Typing::Secret && self.is_noticed
    }
}
