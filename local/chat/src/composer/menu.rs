//! The menu that completes the word at the cursor.

use std::ops::Range;

use anyhow::Result;
use crossterm::event::{KeyCode, KeyEvent};
use futures_util::future::{LocalBoxFuture, OptionFuture};

use super::{
    candidates::{self, Candidate, Source},
    mentions,
};
use crate::{
    CommandSummary,
    editor::{Editor, control_of},
    flows::{
        commands,
        enter::{Kind, kind_of},
    },
    text::{
        line::{Line, listed},
        style::{BOLD, DIM, PLAIN},
    },
};

const ROWS: usize = 10;

pub type Fetch = LocalBoxFuture<'static, Result<Vec<Candidate>>>;

#[derive(Default)]
pub struct Menu {
    word: Option<Word>,
    candidates: Vec<Candidate>,
    fetch: Option<Fetch>,
    selected: usize,
    has_moved: bool,
    is_dismissed: bool,
}

#[derive(PartialEq)]
struct Word {
    source: Source,
    place: Range<usize>,
    typed: String,
}

pub enum Reaction {
    Taken,
    /// A command was completed with Enter.
    Enter,
    Passed,
}

impl Menu {
    /// Follows the editor. `fetch` gives `None` while nothing can be fetched.
    pub fn update(&mut self, editor: &Editor, commands: &[CommandSummary], fetch: impl Fn(Source) -> Option<Fetch>) {
        let word = word_at_cursor(editor, commands);
        if word == self.word {
            return;
        }
        let source = word.as_ref().map(|word| &word.source);
        let before = self.word.as_ref().map(|word| &word.source);
        if source != before {
            // The paths for a letter less stay until the host has answered, so that the menu does not flicker.
            if !matches!((source, before), (Some(Source::Paths(_)), Some(Source::Paths(_)))) {
                self.candidates = source.map(|source| candidates::at_hand(source, commands)).unwrap_or_default();
            }
            self.fetch = source.cloned().and_then(fetch);
        }
        self.word = word;
        self.selected = 0;
        self.has_moved = false;
        self.is_dismissed = false;
    }

    pub fn is_open(&self) -> bool {
        !self.shown().is_empty()
    }

    pub fn dismiss(&mut self) {
        self.is_dismissed = true;
    }

    /// Returns when candidates have come. Safe to cancel.
    pub async fn fetched(&mut self) {
        let Some(fetched) = OptionFuture::from(self.fetch.as_mut()).await else { return std::future::pending().await };
        self.fetch = None;
        if self.is_for_paths() {
            self.candidates.clear();
            self.selected = 0;
        }
        // A menu is a comfort. What can't be completed can be typed, and then says what is wrong.
        let fetched = fetched.unwrap_or_default();
        self.candidates.retain(|known| fetched.iter().all(|new| new.text != known.text));
        self.candidates.extend(fetched);
    }

    pub fn press(&mut self, key: KeyEvent, editor: &mut Editor) -> Reaction {
        let shown = self.shown();
        let count = shown.len();
        let (Some(word), Some(chosen)) = (&self.word, shown.get(self.selected)) else { return Reaction::Passed };
        let completes_on_enter = match word.source {
            _ if self.has_moved => true,
            _ if shown.iter().any(|candidate| candidate.text == word.typed) => false,
            // A skill of this very name may be on its way, and a path for the last letter.
            Source::Commands | Source::Paths(_) => self.fetch.is_none() && word.typed.len() > 1,
            Source::Arguments(_) | Source::Entries { .. } => false,
        };
        let space = if chosen.text.ends_with(['/', '=', ':']) { "" } else { " " };
        let completed = format!("{}{space}", chosen.text);
        match (key.code, control_of(key)) {
            (KeyCode::Tab, _) => editor.replace(word.place.clone(), &completed),
            (KeyCode::Enter, _) if key.modifiers.is_empty() && completes_on_enter => {
                editor.replace(word.place.clone(), &completed);
                if word.source == Source::Commands {
                    return Reaction::Enter;
                }
            }
            (KeyCode::Up, _) | (_, Some('p')) => self.select((self.selected + count - 1) % count),
            (KeyCode::Down, _) | (_, Some('n')) => self.select((self.selected + 1) % count),
            (KeyCode::Esc, _) => self.dismiss(),
            _ => return Reaction::Passed,
        }
        Reaction::Taken
    }

    pub fn rows(&self, width: usize, height: usize) -> Vec<Line> {
        let shown = self.shown();
        let count = height.saturating_sub(usize::from(shown.len() > height)).clamp(1, ROWS);
        let first = (self.selected + 1).saturating_sub(count);
        let in_view = &shown[first.min(shown.len())..shown.len().min(first + count)];
        let widest = in_view.iter().map(|candidate| Line::plain(&candidate.text).width()).max().unwrap_or(0);
        let row = |(at, candidate): (usize, &&Candidate)| {
            let (name, about) = if at == self.selected { (BOLD, PLAIN) } else { (PLAIN, DIM) };
            let name = Line::of(&candidate.text, name).padded(widest.min(width / 2));
            listed(name.with("  ", PLAIN).with(&candidate.about, about), at == self.selected)
        };
        let mut rows: Vec<Line> = (first..).zip(in_view).map(row).collect();
        if in_view.len() < shown.len() {
            rows.push(Line::dim(&format!("  {} of {} · type to narrow them", self.selected + 1, shown.len())));
        }
        rows
    }

    fn select(&mut self, at: usize) {
        self.selected = at;
        self.has_moved = true;
    }

    fn is_for_paths(&self) -> bool {
        self.word.as_ref().is_some_and(|word| matches!(word.source, Source::Paths(_)))
    }

    /// The word itself, then those that start with it, then those that hold it.
    fn shown(&self) -> Vec<&Candidate> {
        let Some(word) = self.word.as_ref().filter(|_| !self.is_dismissed) else { return Vec::new() };
        if self.is_for_paths() {
            return self.candidates.iter().collect();
        }
        let typed = word.typed.to_lowercase();
        let rank = |candidate: &Candidate| {
            let text = candidate.text.to_lowercase();
            let holds_it = text.contains(typed.strip_prefix('/').unwrap_or(&typed));
            [text == typed, text.starts_with(&typed), holds_it].into_iter().position(|fits| fits)
        };
        let mut shown: Vec<&Candidate> = self.candidates.iter().filter(|candidate| rank(candidate).is_some()).collect();
        shown.sort_by_key(|candidate| rank(candidate));
        shown
    }
}

fn word_at_cursor(editor: &Editor, commands: &[CommandSummary]) -> Option<Word> {
    let text = editor.typed();
    let cursor = editor.cursor();
    let kind = kind_of(text);
    if let Some((place, path)) = mentions::at_cursor(text, cursor).filter(|_| kind != Kind::Shell) {
        return Some(Word { source: Source::Paths(path.into()), typed: text[place.clone()].into(), place });
    }
    if kind != Kind::Slash || cursor < text.len() {
        return None;
    }
    let typed = text.rsplit(char::is_whitespace).next()?;
    let (name, _) = commands::split(text);
    let command = commands.iter().find(|command| command.is_called(name));
    let source = match command.map(|command| command.name.as_str()) {
        _ if typed.len() == text.len() => Source::Commands,
        Some(name @ ("add-dir" | "attach")) => {
            let folder = typed.trim_end_matches(|letter| !"/\\:".contains(letter)).into();
            Source::Entries { folder, takes_files: name == "attach" }
        }
        name => Source::Arguments(name?.into()),
    };
    Some(Word { source, place: cursor - typed.len()..cursor, typed: typed.into() })
}
