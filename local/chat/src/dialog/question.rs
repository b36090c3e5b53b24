//! What a dialog asks, and what comes of it.

use anstyle::Style;

use crate::{
    text::{
        line::Line,
        style::{ACCENT, BOLD},
    },
    transcript::block::Block,
};

pub struct Question {
    pub title: Line,
    pub colour: Style,
    pub body: Vec<Block>,
    /// It stays in view when the body does not fit.
    pub remark: Option<Line>,
    pub choices: Vec<Choice>,
    pub selected: usize,
    pub takes_several: bool,
    pub typing: Typing,
    /// What Esc does: "declines".
    pub escape: &'static str,
    pub origin: Origin,
}

#[derive(Default)]
pub struct Choice {
    pub key: Option<char>,
    pub label: String,
    pub detail: String,
    /// Shown while it is selected.
    pub preview: String,
}

/// What becomes of letters.
#[derive(Clone, Copy, PartialEq)]
pub enum Typing {
    Nothing,
    Filter,
    /// An answer besides the choices. Its row shows `label` until the words follow `opening`.
    Words {
        label: &'static str,
        opening: &'static str,
    },
    Line,
    Secret,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    /// The user has just asked for it.
    User,
    /// It comes in the course of something that the user has begun, as a login does.
    Work,
    Card,
}

pub enum Picked {
    Choice(usize),
    Several { ticked: Vec<usize>, words: String },
    Words(String),
    Nothing,
}

impl Question {
    pub fn new(title: &str) -> Self {
        Self {
            title: Line::of(title, BOLD),
            colour: ACCENT,
            body: Vec::new(),
            remark: None,
            choices: Vec::new(),
            selected: 0,
            takes_several: false,
            typing: Typing::Nothing,
            escape: "cancels",
            origin: Origin::User,
        }
    }

    /// One that is narrowed by typing.
    pub fn list(title: &str, choices: Vec<Choice>) -> Self {
        Self { choices, typing: Typing::Filter, ..Self::new(title) }
    }

    pub fn saying(mut self, text: &str) -> Self {
        self.body.push(Block::Prose(text.lines().map(Line::plain).collect()));
        self
    }

    pub fn has_choices(&self) -> bool {
        !self.choices.is_empty()
    }

    pub fn takes_words(&self) -> bool {
        matches!(self.typing, Typing::Words { .. } | Typing::Line | Typing::Secret)
    }
}

impl Choice {
    pub fn new(label: impl Into<String>, detail: impl Into<String>) -> Self {
        Self { label: label.into(), detail: detail.into(), ..Self::default() }
    }

    pub fn keyed(key: char, label: impl Into<String>) -> Self {
        Self { key: Some(key), ..Self::new(label, "") }
    }
}
