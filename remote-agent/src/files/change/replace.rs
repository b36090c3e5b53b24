//! The text side of `edit`. A model writes LF, so LF matches CRLF, and new lines end as their neighbours do.

use mework_shared::wire::MAX_EDITED_BYTES;

use super::nearest;

/// The new text, and how many matches were replaced.
pub fn replace(text: &str, old: &str, new: &str, all: bool) -> Result<(String, u64), String> {
    let (plain, old, new) = (text.replace("\r\n", "\n"), old.replace("\r\n", "\n"), new.replace("\r\n", "\n"));
    let Some(first_char) = old.chars().next() else {
        return Err("old_text is empty; to create or replace a whole file, use write".into());
    };
    if old == new {
        return Err("old_text and new_text are the same".into());
    }
    let Some(first) = plain.find(&old) else {
        return Err(format!("old_text was not found. {}", nearest::advice(&plain, &old)));
    };
    let after_first = first + first_char.len_utf8();
    if !all && let Some(second) = plain[after_first..].find(&old) {
        let (count, lines) =
            (plain.matches(&old).count().max(2), [first, after_first + second].map(|at| line_of(&plain, at)));
        return Err(format!(
            "old_text matches {count} times, first {}; add surrounding text or set replace_all",
            if lines[0] == lines[1] {
                format!("twice on line {}", lines[0])
            } else {
                format!("at lines {} and {}", lines[0], lines[1])
            }
        ));
    }

    let mut positions = Positions { original: text.as_bytes(), in_original: 0, in_plain: 0 };
    let mut endings = LineEndings { text, newline: None };
    let new_with_crlf = new.replace('\n', "\r\n");
    let mut result = String::with_capacity(text.len());
    let mut copied = 0;
    let mut replacements = 0;
    for (at, _) in plain.match_indices(&old) {
        let start = positions.in_original(at);
        result += &text[copied..start];
        result += if endings.is_crlf_at(start) { &new_with_crlf } else { &new };
        if result.len() > MAX_EDITED_BYTES {
            return Err(format!("the result would be over the limit of {} MiB", MAX_EDITED_BYTES >> 20));
        }
        copied = positions.in_original(at + old.len());
        replacements += 1;
    }
    Ok((result + &text[copied..], replacements))
}

/// Maps rising offsets in the LF-only text to offsets in the original.
struct Positions<'a> {
    original: &'a [u8],
    in_original: usize,
    in_plain: usize,
}

impl Positions<'_> {
    fn in_original(&mut self, in_plain: usize) -> usize {
        while self.in_plain < in_plain {
            self.in_original += if self.original[self.in_original..].starts_with(b"\r\n") { 2 } else { 1 };
            self.in_plain += 1;
        }
        self.in_original
    }
}

/// Says how the line ends at each of a rising series of offsets, and looks for each line's end once.
struct LineEndings<'a> {
    text: &'a str,
    /// Where the line of the latest offset ends, and whether it does so in CRLF.
    newline: Option<(usize, bool)>,
}

impl LineEndings<'_> {
    fn is_crlf_at(&mut self, at: usize) -> bool {
        if let Some((end, is_crlf)) = self.newline
            && at <= end
        {
            return is_crlf;
        }
        let next = self.text[at..].find('\n').map(|found| at + found);
        // A last line without an ending follows the line before it.
        let deciding = next.or_else(|| self.text[..at].rfind('\n'));
        let is_crlf = deciding.is_some_and(|newline| self.text[..newline].ends_with('\r'));
        self.newline = Some((next.unwrap_or(self.text.len()), is_crlf));
        is_crlf
    }
}

fn line_of(text: &str, at: usize) -> usize {
    text[..at].matches('\n').count() + 1
}

#[cfg(test)]
mod tests {
    use super::*;

    fn once(text: &str, old: &str, new: &str) -> String {
        replace(text, old, new, false).map_or_else(|error| error, |(text, _)| text)
    }

    #[test]
    fn new_lines_end_as_the_line_they_replace() {
        assert_eq!(once("a\r\nb\r\nc\r\n", "a\nb", "x\ny\nz"), "x\r\ny\r\nz\r\nc\r\n");
        assert_eq!(once("a\r\nb\nc", "b", "x\ny"), "a\r\nx\ny\nc");
        assert_eq!(once("a\r\nlast", "last", "x\ny"), "a\r\nx\r\ny");
        assert_eq!(once("a\r\nb\r\n", "\nb", "\nc"), "a\r\nc\r\n");
    }

    #[test]
    fn each_of_several_matches_follows_its_own_line() {
        let (text, _) = replace("a,b,\r\nc,d\ne,\r\nf,g,", ",", ";\n", true).unwrap();
        assert_eq!(text, "a;\r\nb;\r\n\r\nc;\nd\ne;\r\n\r\nf;\r\ng;\r\n");
    }

    #[test]
    fn bytes_outside_the_match_stay() {
        assert_eq!(once("\u{feff}é\r\r\none\ntwo\rthree", "two", "2"), "\u{feff}é\r\r\none\n2\rthree");
    }

    #[test]
    fn overlapping_matches_are_ambiguous() {
        assert!(once("aaa", "aa", "b").starts_with("old_text matches 2 times"));
        assert_eq!(replace("é é é", "é", "e", true), Ok(("e e e".into(), 3)));
    }
}
