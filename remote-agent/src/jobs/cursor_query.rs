//! A Windows pseudo-console first asks where the cursor is, and starts no program until it is told.
//!
//! A terminal may have no viewer, so the agent answers. The question must then reach no viewer, whose second answer
//! would be taken for a key.

use std::io::{self, Read, Write};

const QUERY: &[u8] = b"\x1b[6n";
const AT_THE_TOP_LEFT: &[u8] = b"\x1b[1;1R";

/// Returns the output without the question.
pub fn answer<R: Read>(keyboard: &mut impl Write, output: R) -> io::Result<WithoutQuery<R>> {
    keyboard.write_all(AT_THE_TOP_LEFT)?;
    Ok(WithoutQuery { output, held: Vec::new(), is_done: false })
}

pub struct WithoutQuery<R> {
    output: R,
    /// Read, and not yet passed on.
    held: Vec<u8>,
    is_done: bool,
}

impl<R: Read> Read for WithoutQuery<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let ready = self.ready().min(buffer.len());
            if ready > 0 {
                buffer[..ready].copy_from_slice(&self.held[..ready]);
                self.held.drain(..ready);
                return Ok(ready);
            }
            if self.is_done {
                return self.output.read(buffer);
            }
            let count = self.output.read(buffer)?;
            self.held.extend(&buffer[..count]);
            if let Some(start) = self.held.windows(QUERY.len()).position(|window| window == QUERY) {
                self.held.drain(start..start + QUERY.len());
                self.is_done = true;
            }
            self.is_done |= count == 0;
        }
    }
}

impl<R> WithoutQuery<R> {
    /// How many of the held bytes can't be the start of the question.
    fn ready(&self) -> usize {
        let may_start_it = |start: &usize| !self.is_done && QUERY.starts_with(&self.held[*start..]);
        (0..self.held.len()).find(may_start_it).unwrap_or(self.held.len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_first_question_is_answered_and_hidden_wherever_the_output_is_cut() {
        let output = b"\x1b[?9001h\x1b[6nprompt\x1b[6n\x1b[";
        for cut in 0..output.len() {
            let (first, second) = output.split_at(cut);
            let mut typed = Vec::new();
            let shown = io::read_to_string(answer(&mut typed, first.chain(second)).unwrap()).unwrap();
            assert_eq!(shown, "\x1b[?9001hprompt\x1b[6n\x1b[", "cut at {cut}");
            assert_eq!(typed, AT_THE_TOP_LEFT);
        }
    }
}
