//! A text that is being typed, with the keys of a shell's line editor.

use std::ops::Range;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use mework_protocol::requests::Attachment;
use unicode_segmentation::UnicodeSegmentation;

use crate::text::{line::Line, style::ACCENT, wrap};

/// A longer paste becomes a chip.
const MAX_PASTED_LINES: usize = 8;
const MAX_PASTED_BYTES: usize = 1_000;
const MAX_RECALLED_BYTES: usize = 4_000;
/// In the text, a chip is one character for private use, so that it is passed and deleted whole.
const CHIP_CODES: Range<u32> = 0x10_8000..0x10_FFFE;

#[derive(Clone)]
pub enum Chip {
    Text(String),
    File(Attachment),
}

#[derive(Clone, Default)]
pub struct Editor {
    text: String,
    /// In bytes.
    cursor: usize,
    /// Each with its label.
    chips: Vec<(Chip, String)>,
    /// What Ctrl-Y brings back.
    cut: String,
    is_secret: bool,
}

pub struct Layout {
    pub rows: Vec<Line>,
    /// A row and a column.
    pub cursor: (usize, usize),
}

impl Editor {
    pub fn for_a_secret() -> Self {
        Self { is_secret: true, ..Self::default() }
    }

    /// For what the user wrote before, and may want to change.
    pub fn with_text(text: &str) -> Self {
        let mut editor = Self::default();
        editor.insert_or_collapse(text, text.len() > MAX_RECALLED_BYTES);
        editor
    }

    pub fn is_empty(&self) -> bool {
        self.text.is_empty()
    }

    /// With one character for each chip.
    pub fn typed(&self) -> &str {
        &self.text
    }

    pub fn cursor(&self) -> usize {
        self.cursor
    }

    /// With what was pasted, and without files.
    pub fn text(&self) -> String {
        let mut whole = String::new();
        for letter in self.text.chars() {
            match self.chip(letter) {
                Some((Chip::Text(text), _)) => whole += text,
                Some((Chip::File(_), _)) => {}
                None => whole.push(letter),
            }
        }
        whole
    }

    pub fn files(&self) -> Vec<Attachment> {
        let file = |letter| if let (Chip::File(file), _) = self.chip(letter)? { Some(file.clone()) } else { None };
        self.text.chars().filter_map(file).collect()
    }

    pub fn insert(&mut self, text: &str) {
        self.replace(self.cursor..self.cursor, text);
    }

    /// The cursor goes after the new text.
    pub fn replace(&mut self, range: Range<usize>, text: &str) {
        self.cursor = range.start + text.len();
        self.text.replace_range(range, text);
    }

    pub fn paste(&mut self, text: &str) {
        let is_long = text.len() > MAX_PASTED_BYTES || text.lines().count() > MAX_PASTED_LINES;
        self.insert_or_collapse(text, is_long);
    }

    fn insert_or_collapse(&mut self, text: &str, is_long: bool) {
        if is_long || text.contains(|letter| CHIP_CODES.contains(&u32::from(letter))) {
            self.add_chip(Chip::Text(text.into()));
        } else {
            self.insert(text);
        }
    }

    pub fn add_chip(&mut self, chip: Chip) {
        let label = match &chip {
            Chip::File(file) => format!("[{}]", file.name),
            Chip::Text(text) if let lines @ 2.. = text.lines().count() => format!("[Pasted: {lines} lines]"),
            Chip::Text(text) => format!("[Pasted: {} characters]", text.chars().count()),
        };
        let code = CHIP_CODES.clone().nth(self.chips.len()).and_then(char::from_u32);
        self.insert(code.unwrap_or(char::REPLACEMENT_CHARACTER).encode_utf8(&mut [0; 4]));
        self.chips.push((chip, label));
    }

    /// Puts another's text and chips before its own.
    pub fn prepend(&mut self, other: &Self) {
        let from_the_end = self.text.len() - self.cursor;
        let has_its_own = !self.is_empty();
        self.cursor = 0;
        for letter in other.text.chars() {
            match other.chip(letter) {
                Some((chip, _)) => self.add_chip(chip.clone()),
                None => self.insert(letter.encode_utf8(&mut [0; 4])),
            }
        }
        if has_its_own && !other.is_empty() {
            self.insert("\n");
        }
        self.cursor = self.text.len() - from_the_end;
    }

    /// Ctrl-Y brings it back.
    pub fn clear(&mut self) {
        self.cut_out(0..self.text.len());
    }

    /// False if the key means nothing here.
    pub fn press(&mut self, key: KeyEvent) -> bool {
        const NONE: KeyModifiers = KeyModifiers::NONE;
        const CONTROL: KeyModifiers = KeyModifiers::CONTROL;
        const ALT: KeyModifiers = KeyModifiers::ALT;
        if let Some(letter) = letter_of(key) {
            self.insert(letter.encode_utf8(&mut [0; 4]));
            return true;
        }
        let cursor = self.cursor;
        match (key.code, key.modifiers - KeyModifiers::SHIFT) {
            (KeyCode::Left, NONE) | (KeyCode::Char('b'), CONTROL) => self.cursor = self.letter_before(),
            (KeyCode::Right, NONE) | (KeyCode::Char('f'), CONTROL) => self.cursor = self.letter_after(),
            (KeyCode::Left, _) | (KeyCode::Char('b'), ALT) => self.cursor = self.word_before(char::is_alphanumeric),
            (KeyCode::Right, _) | (KeyCode::Char('f'), ALT) => self.cursor = self.word_after(),
            (KeyCode::Home, _) | (KeyCode::Char('a'), CONTROL) => self.cursor = self.line().start,
            (KeyCode::End, _) | (KeyCode::Char('e'), CONTROL) => self.cursor = self.line().end,
            (KeyCode::Backspace, NONE) | (KeyCode::Char('h'), CONTROL) => {
                self.replace(self.letter_before()..cursor, "")
            }
            (KeyCode::Delete, NONE) | (KeyCode::Char('d'), CONTROL) => self.replace(cursor..self.letter_after(), ""),
            (KeyCode::Backspace, _) => self.cut_out(self.word_before(char::is_alphanumeric)..cursor),
            (KeyCode::Delete, _) | (KeyCode::Char('d'), ALT) => self.cut_out(cursor..self.word_after()),
            (KeyCode::Char('w'), CONTROL) => self.cut_out(self.word_before(|letter| !letter.is_whitespace())..cursor),
            (KeyCode::Char('u'), CONTROL) => self.cut_out(self.line().start.min(self.letter_before())..cursor),
            (KeyCode::Char('k'), CONTROL) => self.cut_out(cursor..self.line().end.max(self.letter_after())),
            (KeyCode::Char('y'), CONTROL) => self.insert(&self.cut.clone()),
            _ => return false,
        }
        true
    }

    /// To the row above, for -1, or below. False if there is none.
    pub fn move_by_row(&mut self, step: isize, width: usize) -> bool {
        let rows = self.rows(width);
        let (row, column) = self.place_of_cursor(&rows);
        let Some(at) = row.checked_add_signed(step).filter(|at| *at < rows.len()) else { return false };
        let target = rows[at].clone();
        let is_wrapped = rows.get(at + 1).is_some_and(|next| next.start == target.end);
        let starts = self.text[target.clone()].grapheme_indices(true).map(|(offset, _)| target.start + offset);
        let mut places = starts.chain((!is_wrapped).then_some(target.end));
        self.cursor = places.rfind(|place| self.shown(target.start..*place).width() <= column).unwrap_or(target.start);
        true
    }

    /// Of a longer text, the `most` rows up to the cursor's.
    pub fn layout(&self, width: usize, most: usize) -> Layout {
        let rows = self.rows(width);
        let (row, column) = self.place_of_cursor(&rows);
        let first = (row + 1).saturating_sub(most.max(1));
        let rows = rows.into_iter().skip(first).take(most.max(1)).map(|row| self.shown(row)).collect();
        Layout { rows, cursor: (row - first, column.min(width)) }
    }

    fn rows(&self, width: usize) -> Vec<Range<usize>> {
        let mut rows = Vec::new();
        let mut start = 0;
        for line in self.text.split('\n') {
            let own = wrap::rows(line, width, |letter| self.show(letter).width());
            rows.extend(own.into_iter().map(|row| start + row.start..start + row.end));
            start += line.len() + 1;
        }
        rows
    }

    fn place_of_cursor(&self, rows: &[Range<usize>]) -> (usize, usize) {
        let row = rows.iter().rposition(|row| row.start <= self.cursor).unwrap_or(0);
        (row, self.shown(rows[row].start..self.cursor).width())
    }

    fn shown(&self, range: Range<usize>) -> Line {
        self.text[range].graphemes(true).fold(Line::default(), |line, letter| line.then(self.show(letter)))
    }

    fn show(&self, letter: &str) -> Line {
        match letter.chars().next().and_then(|first| self.chip(first)) {
            _ if self.is_secret => Line::plain("•"),
            Some((_, label)) => Line::of(label, ACCENT),
            None => Line::plain(letter),
        }
    }

    fn chip(&self, letter: char) -> Option<&(Chip, String)> {
        self.chips.get(u32::from(letter).checked_sub(CHIP_CODES.start)? as usize)
    }

    fn cut_out(&mut self, range: Range<usize>) {
        if !range.is_empty() {
            self.cut = self.text[range.clone()].into();
            self.replace(range, "");
        }
    }

    fn line(&self) -> Range<usize> {
        let start = self.text[..self.cursor].rfind('\n').map_or(0, |newline| newline + 1);
        start..self.text[self.cursor..].find('\n').map_or(self.text.len(), |newline| self.cursor + newline)
    }

    fn letter_before(&self) -> usize {
        self.cursor - self.text[..self.cursor].graphemes(true).next_back().map_or(0, str::len)
    }

    fn letter_after(&self) -> usize {
        self.cursor + self.text[self.cursor..].graphemes(true).next().map_or(0, str::len)
    }

    fn word_before(&self, is_in_a_word: fn(char) -> bool) -> usize {
        self.text[..self.cursor].trim_end_matches(|letter| !is_in_a_word(letter)).trim_end_matches(is_in_a_word).len()
    }

    fn word_after(&self) -> usize {
        let from_the_word = self.text[self.cursor..].trim_start_matches(|letter: char| !letter.is_alphanumeric());
        self.text.len() - from_the_word.trim_start_matches(char::is_alphanumeric).len()
    }
}

/// What a key types, if anything.
pub fn letter_of(key: KeyEvent) -> Option<char> {
    let held = key.modifiers - KeyModifiers::SHIFT;
    // Windows tells of AltGr as Ctrl and Alt.
    let types = held.is_empty() || (cfg!(windows) && held == KeyModifiers::CONTROL | KeyModifiers::ALT);
    key.code.as_char().filter(|_| types)
}

/// The letter of a key that is pressed with Ctrl.
pub fn control_of(key: KeyEvent) -> Option<char> {
    key.code.as_char().filter(|_| key.modifiers == KeyModifiers::CONTROL)
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};

    use super::*;

    #[test]
    fn after_any_keys_the_cursor_is_in_a_row_and_ctrl_y_brings_back_what_was_cleared() {
        let long = "line\n".repeat(20);
        let pastes = ["你好", "👨‍👩‍👧", "a b\n\nc", "\t\x1b[31m", "e\u{301}", "\u{301}", "\u{108000}", "word word ", &long];
        let codes = [KeyCode::Left, KeyCode::Right, KeyCode::Backspace, KeyCode::Delete].into_iter();
        let codes: Vec<KeyCode> = codes.chain("abdefkuwy".chars().map(KeyCode::Char)).collect();
        for seed in 0..100 {
            let random = &mut StdRng::seed_from_u64(seed);
            let mut editor = Editor::default();
            for _ in 0..40 {
                let width = random.random_range(1..30);
                let held = *[KeyModifiers::NONE, KeyModifiers::CONTROL, KeyModifiers::ALT].choose(random).unwrap();
                match random.random_range(0..4) {
                    0 => editor.paste(pastes.choose(random).unwrap()),
                    1 => drop(editor.move_by_row(*[-1, 1].choose(random).unwrap(), width)),
                    _ => drop(editor.press(KeyEvent::new(*codes.choose(random).unwrap(), held))),
                }
                let Layout { rows, cursor } = editor.layout(width, 3);
                assert!(cursor.0 < rows.len() && rows.len() <= 3 && cursor.1 <= width, "seed {seed}");
            }
            editor.insert("x");
            let text = editor.text();
            editor.clear();
            editor.press(KeyEvent::new(KeyCode::Char('y'), KeyModifiers::CONTROL));
            assert_eq!(editor.text(), text, "seed {seed}");
        }
    }
}
