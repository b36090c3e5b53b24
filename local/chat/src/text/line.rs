//! One line of styled text. All that is drawn is made of these, and text gets into one only as inert.

use std::ops::Range;

use anstyle::{Color, Effects, Style};
use mework_protocol::words;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::style::{ACCENT, DIM, PLAIN, Tint};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Line {
    spans: Vec<(String, Style)>,
    /// The background after the text, up to the right edge.
    fill: Option<Color>,
}

impl Line {
    pub fn of(text: &str, style: Style) -> Self {
        Self::default().with(text, style)
    }

    pub fn plain(text: &str) -> Self {
        Self::of(text, PLAIN)
    }

    pub fn dim(text: &str) -> Self {
        Self::of(text, DIM)
    }

    pub fn spaces(count: usize) -> Self {
        Self::plain(&" ".repeat(count))
    }

    pub fn push(&mut self, text: &str, style: Style) {
        let text = words::on_one_line(&words::inert(text)).replace('\t', "    ");
        match self.spans.last_mut() {
            _ if text.is_empty() => {}
            Some((last, last_style)) if *last_style == style => *last += &text,
            _ => self.spans.push((text, style)),
        }
    }

    pub fn with(mut self, text: &str, style: Style) -> Self {
        self.push(text, style);
        self
    }

    pub fn then(mut self, other: Self) -> Self {
        self.spans.extend(other.spans);
        Self { spans: self.spans, fill: other.fill.or(self.fill) }
    }

    pub fn filled(mut self, fill: Option<Color>) -> Self {
        for (_, style) in &mut self.spans {
            *style = style.bg_color(fill);
        }
        Self { fill, ..self }
    }

    pub fn with_effects(mut self, effects: Effects) -> Self {
        for (_, style) in &mut self.spans {
            *style |= effects;
        }
        self
    }

    pub fn spans(&self) -> &[(String, Style)] {
        &self.spans
    }

    pub fn fill(&self) -> Option<Color> {
        self.fill
    }

    pub fn text(&self) -> String {
        self.spans.iter().map(|(text, _)| text.as_str()).collect()
    }

    pub fn width(&self) -> usize {
        self.spans.iter().map(|(text, _)| text.width()).sum()
    }

    /// The range is in bytes of [`Self::text`].
    pub fn slice(&self, range: Range<usize>) -> Self {
        let mut spans = Vec::new();
        let mut start = 0;
        for (text, style) in &self.spans {
            let from = range.start.saturating_sub(start).min(text.len());
            let to = range.end.saturating_sub(start).min(text.len());
            if from < to {
                spans.push((text[from..to].to_owned(), *style));
            }
            start += text.len();
        }
        Self { spans, fill: self.fill }
    }

    /// What does not fit gives way to an ellipsis.
    pub fn cut(self, width: usize) -> Self {
        if self.width() <= width {
            return self;
        }
        let text = self.text();
        let mut used = 0;
        let first_left_out = text.grapheme_indices(true).find(|(_, letter)| {
            used += letter.width();
            used >= width
        });
        self.slice(0..first_left_out.map_or(0, |(at, _)| at)).with("…", DIM)
    }

    pub fn padded(self, width: usize) -> Self {
        let missing = width.saturating_sub(self.width());
        self.then(Self::spaces(missing))
    }

    /// Shows a range of bytes in reverse.
    pub fn marked(&self, range: Range<usize>) -> Self {
        let marked = self.slice(range.clone()).with_effects(Effects::INVERT);
        self.slice(0..range.start).then(marked).then(self.slice(range.end..usize::MAX))
    }
}

/// Puts `first` before the first line, and as many spaces before each other.
pub fn hang(first: Line, lines: Vec<Line>) -> Vec<Line> {
    let rest = Line::spaces(first.width());
    let margins = [first].into_iter().chain(std::iter::repeat(rest.clone()));
    let hung =
        |(margin, line): (Line, Line)| if line.spans.is_empty() && margin == rest { line } else { margin.then(line) };
    margins.zip(lines).map(hung).collect()
}

/// A row of a list. The selected one stands out by its mark, also where there are no colours.
pub fn listed(row: Line, is_selected: bool) -> Line {
    match is_selected {
        true => Line::of("▸ ", ACCENT.bold()).then(row).filled(Tint::Selection.colour()),
        false => Line::spaces(2).then(row),
    }
}

/// The lines of a text that has a terminal's codes for colours. Its other codes are dropped.
pub fn of_coloured(text: &str) -> Vec<Line> {
    let mut lines = Vec::new();
    let mut line = Line::default();
    for (style, text) in anstream::adapter::WinconBytes::new().extract_next(text.as_bytes()) {
        for part in text.split_inclusive('\n') {
            line.push(part.trim_end_matches('\n'), style);
            if part.ends_with('\n') {
                lines.push(std::mem::take(&mut line));
            }
        }
    }
    lines.extend(Some(line).filter(|line| line.width() > 0));
    lines
}
