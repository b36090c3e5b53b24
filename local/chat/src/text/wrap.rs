//! Breaks a line into rows.

use std::ops::Range;

use anstyle::Style;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::line::Line;

/// At spaces, and between the characters of scripts that have none. A word is cut only if it is longer than a row.
pub fn at_words(line: &Line, width: usize) -> Vec<Line> {
    let text = line.text();
    let without_last_spaces = |row: Range<usize>| row.start..row.start + text[row].trim_end_matches(' ').len();
    rows(&text, width, str::width).into_iter().map(|row| line.slice(without_last_spaces(row))).collect()
}

/// For code, in which every space counts.
pub fn anywhere(line: &Line, width: usize) -> Vec<Line> {
    if line.width() <= width {
        return vec![line.clone()];
    }
    let text = line.text();
    let mut rows = Vec::new();
    let mut start = 0;
    let mut used = 0;
    for (at, letter) in text.grapheme_indices(true) {
        if used + letter.width() > width && at > start {
            rows.push(line.slice(start..at));
            start = at;
            used = 0;
        }
        used += letter.width();
    }
    rows.push(line.slice(start..text.len()));
    rows
}

/// Each line of a text, at words.
pub fn text(text: &str, style: Style, width: usize) -> Vec<Line> {
    text.lines().flat_map(|line| at_words(&Line::of(line, style), width)).collect()
}

/// The bytes of each row. The spaces after its last word are a part of it, and may be beyond `width`.
pub fn rows(text: &str, width: usize, width_of: impl Fn(&str) -> usize) -> Vec<Range<usize>> {
    let mut breaks = breaks(text).peekable();
    let mut rows = Vec::new();
    let mut start = 0;
    let mut used = 0;
    // Where the row could end, and how wide it is up to there.
    let mut last_break = None;
    for (at, letter) in text.grapheme_indices(true) {
        while let Some(next) = breaks.next_if(|next| *next <= at) {
            if next == at {
                last_break = Some((at, used));
            }
        }
        while used + width_of(letter) > width && letter != " " && at > start {
            let (end, row_width) = last_break.take().unwrap_or((at, used));
            rows.push(start..end);
            start = end;
            used -= row_width;
        }
        used += width_of(letter);
    }
    rows.push(start..text.len());
    rows
}

/// Unicode's rules are only for what is not ASCII. They would break a path at its slashes and a flag after its dashes, and
/// never before `/path` or `.name`.
fn breaks(text: &str) -> impl Iterator<Item = usize> {
    let indentation = text.len() - text.trim_start().len();
    let by_unicode: Vec<usize> = unicode_linebreak::linebreaks(text).map(|(at, _)| at).collect();
    let is_a_break = move |&(at, letter): &(usize, char)| match text[..at].chars().next_back() {
        _ if at <= indentation => false,
        Some(before) if before.is_ascii() && letter.is_ascii() => before == ' ' && letter != ' ',
        _ => by_unicode.binary_search(&at).is_ok(),
    };
    text.char_indices().filter(is_a_break).map(|(at, _)| at)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_end_at_words_and_count_wide_characters_twice() {
        for (text, width, rows) in [
            ("one two three", 7, &["one two", "three"][..]),
            ("see src/a/b.rs --dry-run", 12, &["see", "src/a/b.rs", "--dry-run"]),
            ("/queue /steer .env !ls", 9, &["/queue", "/steer", ".env !ls"]),
            ("abcdefgh i", 3, &["abc", "def", "gh", "i"]),
            ("你好，世界。", 6, &["你好，", "世界。"]),
            ("你好世，界", 6, &["你好", "世，界"]),
            ("👨‍👩‍👧👍🏽 ok", 4, &["👨‍👩‍👧👍🏽", "ok"]),
            ("", 5, &[""]),
        ] {
            assert_eq!(Vec::from_iter(at_words(&Line::plain(text), width).iter().map(Line::text)), rows);
        }
    }
}
