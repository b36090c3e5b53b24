use std::collections::VecDeque;

/// The part of a byte stream that is still held, addressed by offset from the stream's start.
#[derive(Debug, Default)]
pub struct Tape {
    start: u64,
    held: VecDeque<u8>,
}

impl Tape {
    pub fn start(&self) -> u64 {
        self.start
    }

    pub fn end(&self) -> u64 {
        self.start + self.held.len() as u64
    }

    pub fn held(&self) -> usize {
        self.held.len()
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.held.extend(bytes);
    }

    /// Forgets everything before `offset`.
    pub fn release(&mut self, offset: u64) {
        let count = self.index(offset);
        self.held.drain(..count);
        self.start += count as u64;
    }

    /// Up to `limit` bytes from `offset`, or from [`Tape::start`] if that is later.
    pub fn read(&self, offset: u64, limit: usize) -> Vec<u8> {
        let from = self.index(offset);
        let to = self.held.len().min(from.saturating_add(limit));
        let (front, back) = self.held.as_slices();
        let split = front.len();
        [&front[from.min(split)..to.min(split)], &back[from.saturating_sub(split)..to.saturating_sub(split)]].concat()
    }

    fn index(&self, offset: u64) -> usize {
        (offset.clamp(self.start, self.end()) - self.start) as usize
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng, rngs::StdRng};

    use super::*;

    #[test]
    fn reads_agree_with_a_plain_copy_of_the_stream() {
        let mut rng = StdRng::seed_from_u64(1);
        let (mut tape, mut whole) = (Tape::default(), Vec::new());
        for _ in 0..2_000 {
            let bytes: Vec<u8> = (0..rng.random_range(0..40)).map(|_| rng.random()).collect();
            tape.push(&bytes);
            whole.extend(bytes);
            tape.release(tape.end().saturating_sub(rng.random_range(0..200)));

            let (offset, limit) = (rng.random_range(tape.start()..=tape.end()), rng.random_range(0..100));
            let expected: Vec<u8> = whole[offset as usize..].iter().take(limit).copied().collect();
            assert_eq!(tape.read(offset, limit), expected);
        }
    }
}
