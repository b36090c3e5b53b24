//! A unified diff, with line numbers and the colours of its language.

use mework_protocol::words;

use super::{
    highlight::Highlighter,
    line::Line,
    style::{BAD, BOLD, DIM, GOOD, Tint},
    wrap,
};

pub struct Diff<'a> {
    rows: Vec<Row<'a>>,
}

enum Row<'a> {
    File(&'a str),
    Hunk,
    /// A line that was removed has its old number.
    Code {
        sign: char,
        number: usize,
        text: &'a str,
    },
    Remark(&'a str),
}

/// The next line of one side of a hunk, and how many are left.
#[derive(Clone, Copy, Default)]
struct Side {
    number: usize,
    left: usize,
}

impl Side {
    /// From `-12,3` or `+7`.
    fn parse(range: &str) -> Option<Self> {
        let range = range.get(1..)?;
        let (number, left) = range.split_once(',').unwrap_or((range, "1"));
        Some(Self { number: number.parse().ok()?, left: left.parse().ok()? })
    }

    fn advance(&mut self) -> usize {
        self.left = self.left.saturating_sub(1);
        let next = self.number.saturating_add(1);
        std::mem::replace(&mut self.number, next)
    }
}

impl<'a> Diff<'a> {
    /// What is not understood is kept as a remark.
    pub fn parse(diff: &'a str) -> Self {
        let mut rows = Vec::new();
        let mut old = Side::default();
        let mut new = Side::default();
        let mut old_path = "";
        for line in diff.lines() {
            let is_in_a_hunk = old.left > 0 || new.left > 0;
            match line.split_at_checked(1) {
                Some(("-", text)) if is_in_a_hunk => rows.push(Row::Code { sign: '-', number: old.advance(), text }),
                Some(("+", text)) if is_in_a_hunk => rows.push(Row::Code { sign: '+', number: new.advance(), text }),
                Some((" ", text)) if is_in_a_hunk => {
                    old.advance();
                    rows.push(Row::Code { sign: ' ', number: new.advance(), text });
                }
                _ if let Some(path) = line.strip_prefix("--- ") => old_path = path.strip_prefix("a/").unwrap_or(path),
                _ if line == "+++ /dev/null" => rows.extend([Row::File(old_path), Row::Remark("The file is removed.")]),
                _ if let Some(path) = line.strip_prefix("+++ ") => {
                    rows.push(Row::File(path.strip_prefix("b/").unwrap_or(path)))
                }
                _ if let Some(sides) = sides_of(line) => {
                    (old, new) = sides;
                    rows.push(Row::Hunk);
                }
                _ => rows.push(Row::Remark(line)),
            }
        }
        Self { rows }
    }

    pub fn has_several_files(&self) -> bool {
        self.rows.iter().filter(|row| matches!(row, Row::File(_))).count() > 1
    }

    pub fn first_file(&self) -> Option<&str> {
        self.rows.iter().find_map(|row| if let Row::File(path) = row { Some(*path) } else { None })
    }

    /// `+3 -1`
    pub fn counts(&self) -> Line {
        let count =
            |wanted| self.rows.iter().filter(|row| matches!(row, Row::Code { sign, .. } if *sign == wanted)).count();
        Line::of(&format!("+{}", count('+')), GOOD).with(&format!(" -{}", count('-')), BAD)
    }

    /// Up to about `limit` rows.
    pub fn lines(&self, width: usize, names_files: bool, limit: usize) -> Vec<Line> {
        let numbers = self.rows.iter().map(|row| if let Row::Code { number, .. } = row { *number } else { 0 });
        let digits = numbers.max().unwrap_or(0).to_string().len();
        let mut lines = Vec::new();
        let mut path = "";
        let mut highlighters = None;
        for (at, row) in self.rows.iter().enumerate() {
            if lines.len() >= limit {
                let left = words::count((self.rows.len() - at) as u64, "more line");
                lines.push(Line::dim(&format!("… {left} (Ctrl-O)")));
                break;
            }
            match row {
                Row::File(name) => {
                    path = name;
                    highlighters = None;
                    if names_files {
                        lines.extend(wrap::anywhere(&Line::of(name, BOLD), width));
                    }
                }
                Row::Hunk if highlighters.take().is_some() => lines.push(Line::dim(&format!("{:>digits$}", "⋮"))),
                Row::Hunk => {}
                Row::Remark(text) => lines.extend(wrap::text(text, DIM, width)),
                Row::Code { sign, number, text } => {
                    let [old, new] = highlighters.get_or_insert_with(|| [path; 2].map(Highlighter::new));
                    let code = match sign {
                        '-' => old.line(text),
                        '+' => new.line(text),
                        _ => {
                            old.line(text);
                            new.line(text)
                        }
                    };
                    let room = limit - lines.len();
                    let rows = numbered(&code, *sign, &format!("{number:>digits$}"), width);
                    let is_cut = rows.len() > room;
                    lines.extend(rows.into_iter().take(room));
                    lines.extend(is_cut.then(|| Line::dim("…")));
                }
            }
        }
        lines
    }
}

fn sides_of(line: &str) -> Option<(Side, Side)> {
    let mut ranges = line.strip_prefix("@@ ")?.split(' ');
    Some((Side::parse(ranges.next()?)?, Side::parse(ranges.next()?)?))
}

fn numbered(code: &Line, sign: char, number: &str, width: usize) -> Vec<Line> {
    let (style, fill) = match sign {
        '+' => (GOOD, Tint::Added.colour()),
        '-' => (BAD, Tint::Removed.colour()),
        _ => (DIM, None),
    };
    // With no tint behind it, the colour of the text must tell what is removed.
    let code = if sign == '-' && fill.is_none() { &Line::of(&code.text(), BAD) } else { code };
    let gutter = Line::of(&format!("{number} {sign} "), style);
    let rows = wrap::anywhere(code, width.saturating_sub(gutter.width()));
    let blank = Line::spaces(gutter.width());
    let gutters = [gutter].into_iter().chain(std::iter::repeat(blank));
    gutters.zip(rows).map(|(gutter, row)| gutter.then(row).filled(fill)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_that_looks_like_a_heading_is_a_line() {
        let diff = "--- a/q.sql\n+++ b/q.sql\n@@ -9,2 +9,2 @@\n--- old\n+++ b/new\n same\n@@ -20 +20,0 @@\n-last\n\
                    --- a/gone\n+++ /dev/null\n@@ -1 +0,0 @@\n-x\n\\ No newline at end of file\n";
        let diff = Diff::parse(diff);
        let shown: Vec<String> = diff.lines(40, true, 100).iter().map(Line::text).collect();
        assert_eq!(shown[..6], ["q.sql", " 9 - -- old", " 9 + ++ b/new", "10   same", " ⋮", "20 - last"]);
        assert_eq!(shown[6..], ["gone", "The file is removed.", " 1 - x", "\\ No newline at end of file"]);
        assert_eq!(diff.counts().text(), "+1 -3");
    }
}
