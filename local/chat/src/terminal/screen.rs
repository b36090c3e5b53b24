//! The bytes that print lines once, and redraw the live area below them.
//!
//! Every move is relative, and the live area never wraps. While it changes by itself, the cursor waits at its top. So
//! a terminal that rewraps its lines when it is resized can't make us lose that place, even before we hear of it.

use std::fmt::Write;

use anstyle::Style;

use crate::text::line::Line;

/// The terminal shows a frame only once it is whole.
const BEGIN_FRAME: &str = "\x1b[?2026h\x1b[?25l";
const END_FRAME: &str = "\x1b[?2026l";
const SHOW_CURSOR: &str = "\x1b[?25h";
const WRAP: &str = "\x1b[?7h";
const NO_WRAP: &str = "\x1b[?7l";
const ERASE_REST_OF_ROW: &str = "\x1b[K";
/// From the second column, since tmux takes an erasure from its top left corner for a reason to scroll into history.
const ERASE_FROM_THIS_ROW: &str = "\r\x1b[K\x1b[C\x1b[J\r";

#[derive(Clone, Default, PartialEq)]
pub struct Frame {
    pub rows: Vec<Line>,
    /// A row and a column. Without one, the cursor is hidden.
    pub cursor: Option<(usize, usize)>,
}

pub struct Screen {
    has_colour: bool,
    /// The live area as it is on the screen. `None` if it must be drawn afresh.
    shown: Option<Frame>,
    /// How far the terminal's cursor is below the top of the live area.
    cursor_row: usize,
}

impl Screen {
    pub fn new(has_colour: bool) -> Self {
        Self { has_colour, shown: None, cursor_row: 0 }
    }

    /// Empty if nothing has changed.
    pub fn draw(&mut self, finished: &[Line], frame: Frame) -> String {
        if finished.is_empty() && self.shown.as_ref() == Some(&frame) {
            return String::new();
        }
        let mut out = String::from(BEGIN_FRAME);
        let shown = self.shown.take().filter(|_| finished.is_empty()).unwrap_or_default().rows;
        self.move_to_row(&mut out, 0);
        if shown.is_empty() {
            out += ERASE_FROM_THIS_ROW;
        }
        for line in finished {
            self.write_line(&mut out, line);
            out += "\r\n";
        }

        out += NO_WRAP;
        for (at, row) in frame.rows.iter().enumerate() {
            if at > 0 {
                out += "\r\n";
            }
            if shown.get(at) != Some(row) {
                out += ERASE_REST_OF_ROW;
                self.write_line(&mut out, row);
            }
        }
        self.cursor_row = frame.rows.len().saturating_sub(1);
        if shown.len() > frame.rows.len() {
            out += "\n";
            out += ERASE_FROM_THIS_ROW;
            self.cursor_row += 1;
        }
        out += WRAP;

        let (row, column) = frame.cursor.unwrap_or_default();
        self.move_to_row(&mut out, row);
        if column > 0 {
            let _ = write!(out, "\x1b[{column}C");
        }
        if frame.cursor.is_some() {
            out += SHOW_CURSOR;
        }
        self.shown = Some(frame);
        out + END_FRAME
    }

    /// For the second screen, where nothing scrolls.
    pub fn draw_whole(&mut self, rows: Vec<Line>) -> String {
        let shown = self.shown.take().unwrap_or_default().rows;
        let mut out = String::new();
        for (at, row) in rows.iter().enumerate().filter(|(at, row)| shown.get(*at) != Some(row)) {
            let _ = write!(out, "\x1b[{};1H{ERASE_REST_OF_ROW}", at + 1);
            self.write_line(&mut out, row);
        }
        self.shown = Some(Frame { rows, cursor: None });
        if out.is_empty() { out } else { [BEGIN_FRAME, NO_WRAP, &out, WRAP, END_FRAME].concat() }
    }

    /// Takes the live area off the screen, and leaves the cursor where it began.
    pub fn erase(&mut self) -> String {
        let mut out = String::new();
        self.move_to_row(&mut out, 0);
        self.shown = None;
        out + ERASE_FROM_THIS_ROW
    }

    /// What is on the screen is no longer known, but the cursor's place is.
    pub fn forget(&mut self) {
        self.shown = None;
    }

    /// Nearly every terminal rewraps the rows above the cursor.
    pub fn note_resize(&mut self, columns: usize) {
        if let Some(Frame { rows, cursor: Some((row, column)) }) = self.shown.take() {
            let above: usize = rows[..row].iter().map(|line| line.width().div_ceil(columns).max(1)).sum();
            self.cursor_row = above + column.saturating_sub(1) / columns;
        }
    }

    /// Only upwards.
    fn move_to_row(&mut self, out: &mut String, row: usize) {
        if self.cursor_row > row {
            let _ = write!(out, "\x1b[{}A", self.cursor_row - row);
        }
        *out += "\r";
        self.cursor_row = row;
    }

    fn write_line(&self, out: &mut String, line: &Line) {
        let fill = line.fill().filter(|_| self.has_colour);
        for (text, style) in line.spans() {
            let style = if self.has_colour { *style } else { Style::new() | style.get_effects() };
            let _ = write!(out, "{style}{text}{style:#}");
        }
        if fill.is_some() {
            let style = Style::new().bg_color(fill);
            let _ = write!(out, "{style}{ERASE_REST_OF_ROW}{style:#}");
        }
    }
}
