//! A question below the transcript: a card, a list to choose from, or a line to type.

mod layout;
pub mod question;
pub mod stack;

use std::time::{Duration, Instant};

use crossterm::event::{KeyCode, KeyEvent};

use self::question::{Choice, Picked, Question, Typing};
use crate::{
    editor::{Editor, control_of, letter_of},
    text::line::Line,
    transcript::block::Block,
};

/// A choice's key acts only if no other follows this soon. So the `y` of "you should…" allows nothing.
const WORD_GAP: Duration = Duration::from_millis(250);
const PAGE: usize = 8;

pub struct Dialog {
    question: Question,
    /// The positions of the choices that fit what is typed.
    matching: Vec<usize>,
    /// Among `matching`. One past them is the row for words.
    selected: usize,
    ticked: Vec<usize>,
    editor: Editor,
    /// A choice's key, and when it was pressed.
    held_key: Option<(char, Instant)>,
    /// The body's rows, and the width that they were made for.
    body: (Vec<Line>, usize),
    first_body_row: usize,
    shown_body_rows: usize,
}

pub enum Reaction {
    Answer(Picked),
    Taken,
    /// The key is for the composer.
    Passed,
}

impl Dialog {
    pub fn new(question: Question) -> Self {
        Self {
            matching: (0..question.choices.len()).collect(),
            selected: question.selected,
            ticked: Vec::new(),
            editor: if question.typing == Typing::Secret { Editor::for_a_secret() } else { Editor::default() },
            held_key: None,
            body: (Vec::new(), 0),
            first_body_row: 0,
            shown_body_rows: 0,
            question,
        }
    }

    pub fn question(&self) -> &Question {
        &self.question
    }

    /// All of its body, if that does not fit.
    pub fn hidden_body(&self) -> Option<Vec<Block>> {
        (self.shown_body_rows < self.body.0.len()).then(|| self.question.body.clone())
    }

    /// What is typed and is no secret.
    pub fn into_words(self) -> Option<Editor> {
        Some(self.editor).filter(|_| matches!(self.question.typing, Typing::Words { .. }))
    }

    /// When [`Self::tick`] has something to do.
    pub fn deadline(&self) -> Option<Instant> {
        self.held_key.map(|(_, pressed)| pressed + WORD_GAP)
    }

    pub fn tick(&mut self) -> Option<Picked> {
        self.held_key.take_if(|(_, pressed)| pressed.elapsed() >= WORD_GAP)?;
        Some(self.picked())
    }

    /// A key that was taken for a choice, and has turned out to begin a word.
    pub fn take_held_key(&mut self) -> Option<char> {
        self.held_key.take().map(|(key, _)| key)
    }

    pub fn paste(&mut self, text: &str) -> Reaction {
        match self.question.typing {
            Typing::Nothing => return Reaction::Passed,
            Typing::Words { .. } => self.editor.paste(text),
            Typing::Filter | Typing::Line | Typing::Secret => self.editor.insert(text.trim_end_matches('\n')),
        }
        self.follow_typing();
        Reaction::Taken
    }

    pub fn press(&mut self, key: KeyEvent) -> Reaction {
        if let Some(letter) = letter_of(key) {
            return self.type_letter(letter);
        }
        self.held_key = None;
        let is_a_list = self.question.typing == Typing::Filter;
        match (key.code, control_of(key)) {
            (KeyCode::Enter, _) if self.row_count() == 0 => {}
            (KeyCode::Enter, _) if self.is_at_words() && self.question.has_choices() && self.editor.is_empty() => {}
            (KeyCode::Enter, _) => return Reaction::Answer(self.picked()),
            (KeyCode::Esc, _) if matches!(self.question.typing, Typing::Words { .. }) && !self.editor.is_empty() => {
                self.editor.clear();
            }
            (KeyCode::Esc, _) => return Reaction::Answer(Picked::Nothing),
            (_, Some('d')) if self.editor.is_empty() && !self.question.has_choices() => {
                return Reaction::Answer(Picked::Nothing);
            }
            (KeyCode::Up, _) | (_, Some('p')) => self.step(-1),
            (KeyCode::Down, _) | (_, Some('n' | 'r')) => self.step(1),
            (KeyCode::PageUp, _) if is_a_list => self.selected = self.selected.saturating_sub(PAGE),
            (KeyCode::PageDown, _) if is_a_list => {
                self.selected = (self.selected + PAGE).min(self.row_count().saturating_sub(1))
            }
            (KeyCode::PageUp, _) => self.first_body_row = self.first_body_row.saturating_sub(self.shown_body_rows),
            (KeyCode::PageDown, _) => self.first_body_row += self.shown_body_rows,
            (_, Some('d')) if self.editor.is_empty() => return Reaction::Passed,
            _ if self.question.typing != Typing::Nothing && self.editor.press(key) => {
                if !self.editor.is_empty() || is_a_list {
                    self.follow_typing();
                }
            }
            _ => return Reaction::Passed,
        }
        Reaction::Taken
    }

    fn type_letter(&mut self, letter: char) -> Reaction {
        let is_in_a_word = self.is_at_words() || self.held_key.is_some() || !self.editor.is_empty();
        let is_among_choices = !is_in_a_word && self.question.typing != Typing::Filter;
        let keyed = self.question.choices.iter().position(|choice| choice.key == Some(letter.to_ascii_lowercase()));
        // Among numbered choices, the first is looked for under 1.
        let keyed = keyed.or(Some(0).filter(|_| letter == '1' && self.question.has_choices()));
        match keyed.filter(|_| is_among_choices) {
            Some(at) if self.question.takes_several => self.toggle(at),
            None if self.question.takes_several && is_among_choices && letter == ' ' => self.toggle(self.selected),
            Some(at) => {
                self.selected = at;
                self.held_key = Some((letter, Instant::now()));
            }
            None if self.question.typing == Typing::Nothing || (is_among_choices && letter == '/') => {
                return Reaction::Passed;
            }
            None => {
                let typed: String = self.take_held_key().into_iter().chain([letter]).collect();
                self.editor.insert(&typed);
                self.follow_typing();
            }
        }
        Reaction::Taken
    }

    fn toggle(&mut self, at: usize) {
        self.selected = at;
        match self.ticked.binary_search(&at) {
            Ok(place) => drop(self.ticked.remove(place)),
            Err(place) => self.ticked.insert(place, at),
        }
    }

    fn follow_typing(&mut self) {
        let typed = self.editor.text().to_lowercase();
        if self.question.typing != Typing::Filter {
            // Whoever types "yes" means that choice, and no reason to decline.
            let is_named = |choice: &Choice| choice.label.to_lowercase().split(',').next() == Some(typed.trim());
            self.selected = self.question.choices.iter().position(is_named).unwrap_or(self.matching.len());
            return;
        }
        let fits = |at: &usize| {
            let choice = &self.question.choices[*at];
            let text = format!("{} {}", choice.label, choice.detail).to_lowercase();
            typed.split_whitespace().all(|word| text.contains(word))
        };
        self.matching = (0..self.question.choices.len()).filter(fits).collect();
        self.selected = 0;
    }

    fn row_count(&self) -> usize {
        self.matching.len() + usize::from(self.question.takes_words())
    }

    fn is_at_words(&self) -> bool {
        self.question.takes_words() && self.selected == self.matching.len()
    }

    fn step(&mut self, step: isize) {
        if let count @ 1.. = self.row_count() {
            self.selected = (self.selected + count).saturating_add_signed(step) % count;
        }
    }

    fn picked(&self) -> Picked {
        match self.matching.get(self.selected) {
            _ if !self.ticked.is_empty() => Picked::Several { ticked: self.ticked.clone(), words: self.editor.text() },
            Some(at) => Picked::Choice(*at),
            None => Picked::Words(self.editor.text()),
        }
    }
}
