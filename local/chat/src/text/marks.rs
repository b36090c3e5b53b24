//! Where Markdown's rules would change what a model means. Models write code and paths with no backticks around them.

use std::ops::Range;

use anstyle::Effects;

use super::{line::Line, style::ACCENT};

/// Not the stars of `2*3*4` or `f(*args, **kwargs)`, nor the underscores of `__init__.py`.
pub fn is_emphasis(source: &str, place: &Range<usize>) -> bool {
    let before = source[..place.start].trim_end_matches(['(', '[', '*', '_']);
    let marked = &source[place.clone()];
    let ending = source[place.end..].strip_prefix('.');
    let ends_in_a_glob = ending.is_some_and(|ending| ending.starts_with(|c: char| c.is_ascii_alphanumeric()));
    let is_in_a_word = before.ends_with(|c: char| c.is_ascii_alphanumeric() || "/.".contains(c));
    !is_in_a_word && !marked.starts_with("__") && !marked.starts_with("*.") && !ends_in_a_glob
}

/// Whether the backslash before `start` is one of a path or a pattern. `line` is what is shown before it.
pub fn keeps_backslash(source: &str, start: usize, line: &Line) -> bool {
    let is_in_a_path =
        || source[start..].starts_with('\\') || line.text().rsplit(' ').next().is_some_and(|word| word.contains('\\'));
    source[..start].ends_with('\\') && source[start..].starts_with(|c: char| c.is_ascii_punctuation()) && is_in_a_path()
}

/// A bar between backticks parts no cells.
pub fn cells_of(row: &str) -> Vec<&str> {
    let mut is_in_code = false;
    let mut is_escaped = false;
    let parts = |letter: char| {
        is_in_code ^= letter == '`';
        let parts = letter == '|' && !is_in_code && !is_escaped;
        is_escaped = letter == '\\';
        parts
    };
    row.trim().trim_matches('|').split(parts).map(str::trim).collect()
}

/// The rules see no end of bold text between a punctuation mark and a letter, which is usual in Chinese.
pub fn with_missed_bold(line: Line) -> Line {
    let text = line.text();
    let is_code = |at: usize| line.slice(at..at + 1).spans()[0].1.get_fg_color() == ACCENT.get_fg_color();
    let is_snug = |inner: &str| inner.trim() == inner && !inner.ends_with(['(', ',']);
    let mut marks = text.match_indices("**").map(|(at, _)| at).filter(|at| !is_code(*at));
    match marks.next().zip(marks.next()) {
        Some((open, close))
            if (!text.is_ascii() || text[..close].ends_with(':')) && is_snug(&text[open + 2..close]) =>
        {
            let bold = line.slice(open + 2..close).with_effects(Effects::BOLD);
            line.slice(0..open).then(bold).then(with_missed_bold(line.slice(close + 2..text.len())))
        }
        _ => line,
    }
}
