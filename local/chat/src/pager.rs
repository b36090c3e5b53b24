//! The whole transcript, or the whole of a card, on the second screen. A block is laid out when it is first needed.

use std::ops::Range;

use anstyle::Effects;
use crossterm::event::{KeyCode, KeyEvent};

use crate::{
    editor::{Editor, control_of, letter_of},
    text::{
        line::Line,
        style::{CAUTION, PLAIN},
    },
    transcript::block::Block,
};

/// A block, and one of its rows.
type Place = (usize, usize);

pub struct Pager {
    blocks: Vec<Block>,
    /// Of each block, with a gap after them.
    rows: Vec<Option<Vec<Line>>>,
    width: usize,
    height: usize,
    top: Place,
    /// While the user types what to look for.
    typing: Option<Editor>,
    sought: String,
    found: Option<Place>,
}

impl Pager {
    pub fn at_start(blocks: Vec<Block>) -> Self {
        let rows = vec![None; blocks.len()];
        Self { blocks, rows, width: 0, height: 1, top: (0, 0), typing: None, sought: String::new(), found: None }
    }

    pub fn at_end(blocks: Vec<Block>) -> Self {
        Self { top: (blocks.len(), 0), ..Self::at_start(blocks) }
    }

    pub fn paste(&mut self, text: &str) {
        if let Some(typing) = &mut self.typing {
            typing.insert(text.trim());
        }
    }

    /// False if it closes the pager.
    pub fn press(&mut self, key: KeyEvent) -> bool {
        if let Some(typing) = &mut self.typing {
            match (key.code, control_of(key)) {
                (KeyCode::Esc, _) | (_, Some('c')) => self.typing = None,
                (KeyCode::Enter, _) => {
                    self.sought = typing.text();
                    self.typing = None;
                    self.found = None;
                    self.find(Self::after);
                }
                _ => drop(typing.press(key)),
            }
            return true;
        }
        match (key.code, letter_of(key), control_of(key)) {
            (KeyCode::Esc, ..) | (_, Some('q'), _) | (.., Some('c' | 'o')) => return false,
            (KeyCode::Up, ..) | (_, Some('k'), _) => self.scroll(Self::before, 1),
            (KeyCode::Down | KeyCode::Enter, ..) | (_, Some('j'), _) => self.scroll(Self::after, 1),
            (KeyCode::PageUp, ..) | (_, Some('b'), _) | (.., Some('b')) => self.scroll(Self::before, self.height),
            (KeyCode::PageDown, ..) | (_, Some(' '), _) | (.., Some('f')) => self.scroll(Self::after, self.height),
            (.., Some('u')) => self.scroll(Self::before, self.height / 2),
            (.., Some('d')) => self.scroll(Self::after, self.height / 2),
            (KeyCode::Home, ..) | (_, Some('g'), _) => self.top = (0, 0),
            (KeyCode::End, ..) | (_, Some('G'), _) => self.top = (self.blocks.len(), 0),
            (_, Some('/'), _) => self.typing = Some(Editor::default()),
            (_, Some('n'), _) => self.find(Self::after),
            (_, Some('N'), _) => self.find(Self::before),
            _ => {}
        }
        true
    }

    /// Exactly `height` of them.
    pub fn rows(&mut self, width: usize, height: usize, is_a_card_waiting: bool) -> Vec<Line> {
        if width != self.width {
            self.rows.fill(None);
            self.width = width;
            self.top.1 = 0;
            self.found = None;
        }
        self.height = height.saturating_sub(1).max(1);
        let top = self.top;
        self.top = (self.blocks.len(), 0);
        self.scroll(Self::before, self.height);
        self.top = self.top.min(top);

        let mut rows = Vec::new();
        let mut place = self.at_or_after(self.top);
        while let Some((block, row)) = place.filter(|_| rows.len() < self.height) {
            let line = self.rows_of(block)[row].clone();
            rows.push(matches(&line, &self.sought).into_iter().fold(line, |line, range| line.marked(range)));
            place = self.after((block, row));
        }
        rows.resize(self.height, Line::default());
        rows.push(self.last_row(place.is_none(), is_a_card_waiting).cut(width));
        rows
    }

    fn last_row(&self, is_at_the_end: bool, is_a_card_waiting: bool) -> Line {
        if let Some(typing) = &self.typing {
            return Line::plain("/").with(&typing.text(), PLAIN).with(" ", PLAIN.invert());
        }
        let keys = match (self.sought.as_str(), self.found) {
            ("", _) => " q closes · / searches · ↑ ↓ PgUp PgDn g G scroll ".into(),
            (sought, None) => format!(" q closes · nothing matches {sought} "),
            (sought, Some(_)) => format!(" q closes · n and N find {sought} again "),
        };
        let waits = Line::of(if is_a_card_waiting { " A card waits " } else { "" }, CAUTION);
        let place =
            if is_at_the_end { " End ·".into() } else { format!(" {}% ·", self.top.0 * 100 / self.blocks.len()) };
        waits.with(&place, PLAIN).with(&keys, PLAIN).with_effects(Effects::INVERT)
    }

    fn rows_of(&mut self, block: usize) -> &[Line] {
        self.rows[block].get_or_insert_with(|| {
            let mut rows = self.blocks[block].rows(self.width);
            if !rows.is_empty() {
                rows.push(Line::default());
            }
            rows
        })
    }

    fn at_or_after(&mut self, (block, row): Place) -> Option<Place> {
        if block < self.blocks.len() && row < self.rows_of(block).len() {
            return Some((block, row));
        }
        (block + 1..self.blocks.len()).find(|next| !self.rows_of(*next).is_empty()).map(|next| (next, 0))
    }

    fn after(&mut self, (block, row): Place) -> Option<Place> {
        self.at_or_after((block, row + 1))
    }

    fn before(&mut self, (block, row): Place) -> Option<Place> {
        if row > 0 {
            return Some((block, row - 1));
        }
        (0..block).rev().find_map(|earlier| Some((earlier, self.rows_of(earlier).len().checked_sub(1)?)))
    }

    fn scroll(&mut self, step: fn(&mut Self, Place) -> Option<Place>, count: usize) {
        for _ in 0..count {
            self.top = step(self, self.top).unwrap_or(self.top);
        }
    }

    /// It goes round at either end.
    fn find(&mut self, step: fn(&mut Self, Place) -> Option<Place>) {
        let last = self.before((self.blocks.len(), 0));
        let ends = [self.at_or_after((0, 0)), last];
        let Some(start) = self.found.or_else(|| self.before(self.top)).or(last) else { return };
        let mut place = start;
        loop {
            let other_end = if Some(place) == last { ends[0] } else { ends[1] };
            place = step(self, place).or(other_end).unwrap_or(start);
            let line = self.rows_of(place.0)[place.1].clone();
            if !matches(&line, &self.sought).is_empty() {
                self.found = Some(place);
                self.top = place;
                return self.scroll(Self::before, self.height / 3);
            }
            if place == start {
                return;
            }
        }
    }
}

/// The case of ASCII letters does not count.
fn matches(line: &Line, sought: &str) -> Vec<Range<usize>> {
    if sought.is_empty() {
        return Vec::new();
    }
    let text = line.text().to_ascii_lowercase();
    text.match_indices(&sought.to_ascii_lowercase()).map(|(at, found)| at..at + found.len()).collect()
}
