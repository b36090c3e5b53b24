//! A dialog in the rows that there is room for. Its frame is on the left, so no text can pass for a line outside it.

use anstyle::Effects;

use super::{Dialog, PAGE, question::Typing};
use crate::{
    terminal::screen::Frame,
    text::{
        line::{Line, hang, listed},
        style::{ACCENT, BOLD, CAUTION, DIM, PLAIN},
        wrap,
    },
};

const POINTER: usize = 2;
const TYPED_ROWS: usize = 3;
/// With fewer rows, a title or a remark gets one, and there are no gaps.
const ROOMY_HEIGHT: usize = 14;
/// The choices give way until the body has these.
const FEWEST_BODY_ROWS: usize = 5;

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
        let is_roomy = height >= ROOMY_HEIGHT;
        let fitted = |line: &Line| if is_roomy { wrap::at_words(line, room) } else { vec![line.clone().cut(room)] };
        let title = fitted(&self.question.title);
        let remark = self.question.remark.as_ref().map(fitted).unwrap_or_default();
        if self.body.1 != room {
            self.body = (self.question.body.iter().flat_map(|block| block.rows(room)).collect(), room);
        }
        let gap = Vec::from_iter((is_roomy && !self.body.0.is_empty()).then(Line::default));

        let left = height.saturating_sub(title.len() + remark.len() + 2 * gap.len() + 1);
        let for_answers = left.saturating_sub(self.body.0.len().min(FEWEST_BODY_ROWS)).max(1);
        let (mut answers, hides_choices) = match self.question.typing {
            Typing::Filter => (self.list(room, for_answers), false),
            _ => self.choices(room, for_answers),
        };
        let body = self.body_rows(left.saturating_sub(answers.rows.len()));
        let mut inside = [gap.clone(), body, gap, remark].concat();
        if focus != Focus::Here {
            answers = Frame { rows: answers.rows.iter().map(|row| Line::dim(&row.text())).collect(), cursor: None };
        }
        let cursor = answers.cursor.map(|(row, column)| (title.len() + inside.len() + row, column + 2));
        inside.extend(answers.rows);

        let mut rows = Vec::new();
        for (at, row) in title.into_iter().chain(inside).enumerate() {
            rows.push(Line::of(if at == 0 { "╭ " } else { "│ " }, self.question.colour).then(row));
        }
        rows.push(Line::of("╰ ", self.question.colour).then(self.hint(focus, hides_choices)));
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

    /// And whether some are out of view.
    fn choices(&self, width: usize, height: usize) -> (Frame, bool) {
        let mut rows = Vec::new();
        let mut selected_rows = 0..0;
        for (at, choice) in self.question.choices.iter().enumerate() {
            let is_selected = at == self.selected;
            let mut margin = choice.key.map(|key| Line::of(&format!("{key} "), ACCENT.bold())).unwrap_or_default();
            if self.question.takes_several {
                margin.push(if self.ticked.contains(&at) { "[x] " } else { "[ ] " }, PLAIN);
            }
            let room = width.saturating_sub(margin.width() + POINTER);
            let label = Line::of(&choice.label, if is_selected { BOLD } else { PLAIN });
            let mut own = wrap::at_words(&label.with("  ", PLAIN).with(&choice.detail, DIM), room);
            if is_selected {
                own.extend(choice.preview.lines().flat_map(|line| wrap::anywhere(&Line::dim(line), room)));
                selected_rows = rows.len()..rows.len() + own.len();
            }
            rows.extend(hang(margin, own).into_iter().enumerate().map(|(at, row)| listed(row, is_selected && at == 0)));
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
        let hides_some = rows.len() > height && self.question.has_choices();
        let rows: Vec<Line> = rows.into_iter().skip(first).take(height).collect();
        let cursor = cursor.map(|(row, column)| (row - first, column)).filter(|(row, _)| *row < rows.len());
        (Frame { rows, cursor }, hides_some)
    }

    fn words(&self, width: usize) -> Frame {
        let mut margin = Line::default();
        let (label, opening) = match self.question.typing {
            Typing::Words { label, opening } => (label, opening),
            _ => ("", ""),
        };
        if self.question.has_choices() {
            margin.push("… ", ACCENT.bold());
        }
        if !self.editor.is_empty() && self.is_at_words() {
            margin.push(opening, ACCENT.bold());
        }
        let indent = margin.width() + POINTER;
        let layout = self.editor.layout(width.saturating_sub(indent), TYPED_ROWS);
        let rows = if self.editor.is_empty() { vec![margin.with(label, DIM)] } else { hang(margin, layout.rows) };
        let rows = rows.into_iter().enumerate().map(|(at, row)| listed(row, self.is_at_words() && at == 0)).collect();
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
        let labels = widest.min(if has_details { width * 2 / 5 } else { width.saturating_sub(2 * POINTER) });
        for (at, choice) in (first..).zip(shown) {
            let label = label_of(&choice.label).cut(labels).padded(labels + 2);
            let row = if at == self.selected {
                label.with_effects(Effects::BOLD).with(&choice.detail, PLAIN)
            } else {
                label.with(&choice.detail, DIM)
            };
            rows.push(listed(row, at == self.selected));
        }
        if self.matching.is_empty() {
            rows.push(Line::dim("  Nothing matches."));
        }
        Frame { rows, cursor: Some((0, typed.cursor.1 + 8)) }
    }

    fn hint(&self, focus: Focus, hides_choices: bool) -> Line {
        let escape = self.question.escape;
        match (focus, self.question.typing) {
            (Focus::Soon, _) => Line::default(),
            (Focus::Composer, _) => Line::of("Tab comes here to answer", CAUTION),
            (_, Typing::Filter) => Line::dim(&format!("Enter chooses · Esc {escape} · {} in all", self.matching.len())),
            (_, Typing::Words { .. }) if !self.editor.is_empty() => Line::dim("Enter sends · Esc clears"),
            _ if hides_choices => {
                let has_no = self.question.choices.iter().any(|choice| choice.key == Some('n'));
                Line::dim(&format!("{}↑↓ more · Esc {escape}", if has_no { "n No · " } else { "" }))
            }
            _ if self.is_at_words() => Line::dim(&format!("Enter sends · Esc {escape}")),
            _ if self.question.takes_several => Line::dim(&format!("Space ticks · Enter sends · Esc {escape}")),
            _ => Line::dim(&format!("Enter chooses · Esc {escape}")),
        }
    }
}
