//! A table, fitted to a width.

use anstyle::Effects;
use pulldown_cmark::Alignment;

use super::{
    line::{Line, hang},
    style::DIM,
    wrap,
};

const BETWEEN_CELLS: &str = " │ ";
const GAP: usize = 3;
/// A table whose columns would be narrower is shown as a list of its rows.
const NARROWEST_COLUMN: usize = 10;

pub struct Table {
    pub alignments: Vec<Alignment>,
    /// The first is the heading. Each has a cell for each alignment.
    pub rows: Vec<Vec<Line>>,
}

impl Table {
    pub fn lines(&self, width: usize) -> Vec<Line> {
        let Some((heading, body)) = self.rows.split_first() else { return Vec::new() };
        let heading: Vec<Line> = heading.iter().map(|cell| cell.clone().with_effects(Effects::BOLD)).collect();
        let Some(widths) = self.column_widths(width) else { return as_a_list(&heading, body, width) };
        let rule = Line::dim(&Vec::from_iter(widths.iter().map(|width| "─".repeat(*width))).join("─┼─"));
        let body: Vec<Vec<Line>> = body.iter().map(|row| self.row(row, &widths)).collect();
        let has_tall_rows = body.iter().any(|row| row.len() > 1);
        let mut lines = self.row(&heading, &widths);
        for (at, row) in body.into_iter().enumerate() {
            if at == 0 || has_tall_rows {
                lines.push(rule.clone());
            }
            lines.extend(row);
        }
        lines
    }

    /// The widest columns give way first.
    fn column_widths(&self, width: usize) -> Option<Vec<usize>> {
        let widest = |column| self.rows.iter().filter_map(|row| row.get(column)).map(Line::width).max().unwrap_or(0);
        let natural: Vec<usize> = (0..self.alignments.len()).map(widest).collect();
        let room = width.checked_sub(GAP * natural.len().saturating_sub(1))?;
        let capped = |cap: usize| Vec::from_iter(natural.iter().map(|width| cap.min(*width)));
        (NARROWEST_COLUMN..=room).rev().map(capped).find(|widths| widths.iter().sum::<usize>() <= room)
    }

    fn row(&self, cells: &[Line], widths: &[usize]) -> Vec<Line> {
        let cells: Vec<Vec<Line>> =
            cells.iter().zip(widths).map(|(cell, width)| wrap::at_words(cell, *width)).collect();
        let mut lines = Vec::new();
        for at in 0..cells.iter().map(Vec::len).max().unwrap_or(0) {
            let mut line = Line::default();
            for (column, cell) in cells.iter().enumerate() {
                let part = cell.get(at).cloned().unwrap_or_default();
                let spare = widths[column].saturating_sub(part.width());
                let before = match self.alignments[column] {
                    Alignment::Right => spare,
                    Alignment::Center => spare / 2,
                    Alignment::Left | Alignment::None => 0,
                };
                line = line.then(Line::spaces(before)).then(part);
                if column + 1 < cells.len() {
                    line = line.then(Line::spaces(spare - before)).with(BETWEEN_CELLS, DIM);
                }
            }
            lines.push(line);
        }
        lines
    }
}

fn as_a_list(heading: &[Line], body: &[Vec<Line>], width: usize) -> Vec<Line> {
    if body.is_empty() {
        return heading.iter().flat_map(|cell| wrap::at_words(cell, width)).collect();
    }
    let field = |(name, cell): (&Line, &Line)| name.clone().with(": ", DIM).then(cell.clone());
    let record = |row: &Vec<Line>| {
        let fields = heading.iter().zip(row).map(field);
        hang(Line::plain("• "), fields.flat_map(|line| wrap::at_words(&line, width.saturating_sub(2))).collect())
    };
    body.iter().flat_map(record).collect()
}
