//! A dialog in the rows that there is room for. Its frame is on the left, so no text can pass for a line outside it.

use anstyle::Effects;

use super::{Dialog, PAGE, question::Typing};
use crate::{
    terminal::screen::Frame,
    text::{
        line::{Line, hang},
        style::{ACCENT, CAUTION, DIM, PLAIN},
        wrap,
    },
};

const TITLE_ROWS: usize = 2;
const TYPED_ROWS: usize = 3;
/// The choices give way until the body has these.
const FEWEST_BODY_ROWS: usize = 3;

#[derive(Clone, Copy, PartialEq)]
pub enum Focus {
    /// It has just appeared, and takes no key yet.
    Soon,
    Here,
    Composer,
}

impl Dialog {
    pub fn frame(&mut self, width: usize, height: usize, focus: Focus) -> Frame {
        let room = width.saturating_sub(2).max(1);
        let mut title = wrap::at_words(&self.question.title, room);
        title.truncate(TITLE_ROWS);
        let remark = self.question.remark.as_ref().map(|remark| wrap::at_words(remark, room)).unwrap_or_default();
        if self.body.1 != room {
            self.body = (self.question.body.iter().flat_map(|block| block.rows(room)).collect(), room);
        }

        let mut left = height.saturating_sub(title.len() + remark.len() + 1);
        let for_answers = left.saturating_sub(self.body.0.len().min(FEWEST_BODY_ROWS)).max(1);
        let mut answers = match self.question.typing {
            Typing::Filter => self.list(room, for_answers),
            _ => self.choices(room, for_answers),
        };
        left = left.saturating_sub(answers.rows.len());
        let has_a_gap = !self.body.0.is_empty() && left > FEWEST_BODY_ROWS;
        let mut inside = self.body_rows(left - usize::from(has_a_gap));
        inside.extend(remark);
        inside.extend(has_a_gap.then(Line::default));
        if focus != Focus::Here {
            answers = Frame { rows: answers.rows.iter().map(|row| Line::dim(&row.text())).collect(), cursor: None };
        }
        let cursor = answers.cursor.map(|(row, column)| (title.len() + inside.len() + row, column + 2));
        inside.extend(answers.rows);

        let mut rows = Vec::new();
        for (at, row) in title.into_iter().chain(inside).enumerate() {
            rows.push(Line::of(if at == 0 { "╭ " } else { "│ " }, self.question.colour).then(row));
        }
        rows.push(Line::of("╰ ", self.question.colour).then(self.hint(focus)));
        Frame { rows, cursor }
    }

    fn body_rows(&mut self, height: usize) -> Vec<Line> {
        let all = &self.body.0;
        if all.len() <= height {
            self.shown_body_rows = all.len();
            return all.clone();
        }
        self.shown_body_rows = height.saturating_sub(1).max(1);
        self.first_body_row = self.first_body_row.min(all.len().saturating_sub(self.shown_body_rows));
        let end = all.len().min(self.first_body_row + self.shown_body_rows);
        let mut rows = all[self.first_body_row..end].to_vec();
        let place = match all.len() - end {
            0 => format!("… {} lines above", self.first_body_row),
            below => format!("… {below} more lines"),
        };
        rows.push(Line::of(&place, CAUTION).with(" (PgUp, PgDn, Ctrl-O)", DIM));
        rows
    }

    fn choices(&self, width: usize, height: usize) -> Frame {
        let mut rows = Vec::new();
        let mut selected_rows = 0..0;
        for (at, choice) in self.question.choices.iter().enumerate() {
            let is_selected = at == self.selected;
            let mut margin = pointer(is_selected);
            if let Some(key) = choice.key {
                margin.push(&format!("{key} "), ACCENT.bold());
            }
            if self.question.takes_several {
                margin.push(if self.ticked.contains(&at) { "[x] " } else { "[ ] " }, PLAIN);
            }
            let room = width.saturating_sub(margin.width());
            let label = Line::of(&choice.label, if is_selected { ACCENT.bold() } else { PLAIN });
            let mut own = wrap::at_words(&label.with("  ", PLAIN).with(&choice.detail, DIM), room);
            if is_selected {
                own.extend(choice.preview.lines().flat_map(|line| wrap::anywhere(&Line::dim(line), room)));
                selected_rows = rows.len()..rows.len() + own.len();
            }
            rows.extend(hang(margin, own));
        }
        let mut cursor = None;
        if self.question.takes_words() {
            let words = self.words(width);
            if self.is_at_words() {
                selected_rows = rows.len()..rows.len() + words.rows.len();
                cursor = words.cursor.map(|(row, column)| (rows.len() + row, column));
            }
            rows.extend(words.rows);
        }
        let first = selected_rows.end.saturating_sub(height).min(selected_rows.start);
        let rows: Vec<Line> = rows.into_iter().skip(first).take(height).collect();
        let cursor = cursor.map(|(row, column)| (row - first, column)).filter(|(row, _)| *row < rows.len());
        Frame { rows, cursor }
    }

    fn words(&self, width: usize) -> Frame {
        let mut margin = pointer(self.is_at_words());
        let (label, opening) = match self.question.typing {
            Typing::Words { label, opening } => (label, opening),
            _ => ("", ""),
        };
        if self.question.has_choices() {
            margin.push("  ", PLAIN);
        }
        if !self.editor.is_empty() && self.is_at_words() {
            margin.push(opening, ACCENT.bold());
        }
        let indent = margin.width();
        let layout = self.editor.layout(width.saturating_sub(indent), TYPED_ROWS);
        let rows = if self.editor.is_empty() { vec![margin.with(label, DIM)] } else { hang(margin, layout.rows) };
        Frame { rows, cursor: Some((layout.cursor.0, layout.cursor.1 + indent)) }
    }

    fn list(&self, width: usize, height: usize) -> Frame {
        let typed = self.editor.layout(width.saturating_sub(8), 1);
        let mut rows = vec![Line::dim("Filter: ").then(typed.rows[0].clone())];
        let count = height.saturating_sub(1).clamp(1, PAGE + 2);
        let first = (self.selected + 1).saturating_sub(count);
        let shown: Vec<_> =
            self.matching.iter().skip(first).take(count).map(|at| &self.question.choices[*at]).collect();
        let label_of = |label: &str| Line::plain(&label.replace('\n', " "));
        let has_details = shown.iter().any(|choice| !choice.detail.is_empty());
        let widest = shown.iter().map(|choice| label_of(&choice.label).width()).max().unwrap_or(0);
        let labels = widest.min(if has_details { width * 2 / 5 } else { width });
        for (at, choice) in (first..).zip(shown) {
            let mut label = label_of(&choice.label).cut(labels).padded(labels);
            if at == self.selected {
                label = Line::of(&label.text(), ACCENT).with_effects(Effects::BOLD);
            }
            rows.push(pointer(at == self.selected).then(label).with("  ", PLAIN).with(&choice.detail, DIM));
        }
        if self.matching.is_empty() {
            rows.push(Line::dim("  Nothing matches."));
        }
        Frame { rows, cursor: Some((0, typed.cursor.1 + 8)) }
    }

    fn hint(&self, focus: Focus) -> Line {
        let escape = self.question.escape;
        match (focus, self.question.typing) {
            (Focus::Soon, _) => Line::default(),
            (Focus::Composer, _) => Line::of("Tab comes here to answer", CAUTION),
            (_, Typing::Filter) => Line::dim(&format!("Enter chooses · Esc {escape} · {} in all", self.matching.len())),
            _ if self.is_at_words() => Line::dim(&format!("Enter sends · Esc {escape}")),
            _ if self.question.takes_several => Line::dim(&format!("Space ticks · Enter sends · Esc {escape}")),
            _ => Line::dim(&format!("Enter chooses · Esc {escape}")),
        }
    }
}

fn pointer(is_selected: bool) -> Line {
    Line::of(if is_selected { "› " } else { "  " }, ACCENT.bold())
}
