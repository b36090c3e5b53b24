//! Cuts what `read` shows out of a text.

use std::{
    io::{self, BufRead, Read},
    ops::RangeInclusive,
};

use crate::wire::Lines;

const MAX_BYTES: usize = 60 * 1024;
/// The line number and tab that the controller puts in front of each line.
const NUMBERING_BYTES: usize = 8;
/// What is shown of a line that doesn't fit in a result by itself.
const CUT_LINE_CHARS: usize = 2_000;

impl Lines {
    /// With `count_all`, it reads on to the end for the total.
    pub fn read(mut text: impl BufRead, wanted: RangeInclusive<u64>, count_all: bool) -> io::Result<Self> {
        let mut result =
            Self { first: *wanted.start(), lines: Vec::new(), last_is_cut: false, more: false, total: None };
        let mut consumed = 0;
        while consumed + 1 < result.first && text.skip_until(b'\n')? > 0 {
            consumed += 1;
        }
        let mut room = MAX_BYTES;
        while consumed < *wanted.end() && !result.more && !result.last_is_cut {
            let mut bytes = Vec::new();
            if (&mut text).take(MAX_BYTES as u64).read_until(b'\n', &mut bytes)? == 0 {
                break;
            }
            if !bytes.ends_with(b"\n") {
                text.skip_until(b'\n')?;
            }
            consumed += 1;
            let line = String::from_utf8_lossy(&bytes);
            let line = line.strip_suffix("\r\n").or(line.strip_suffix('\n')).unwrap_or(&line);
            match room.checked_sub(line.len() + NUMBERING_BYTES) {
                Some(left) => {
                    room = left;
                    result.lines.push(line.to_owned());
                }
                None if result.lines.is_empty() => {
                    result.last_is_cut = true;
                    result.lines.push(line.chars().take(CUT_LINE_CHARS).collect());
                }
                None => result.more = true,
            }
        }
        let at_end = text.fill_buf()?.is_empty();
        result.more |= !at_end;
        if count_all || at_end {
            while text.skip_until(b'\n')? > 0 {
                consumed += 1;
            }
            result.total = Some(consumed);
        }
        Ok(result)
    }
}
