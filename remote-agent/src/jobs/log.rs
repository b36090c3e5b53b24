use mework_shared::{Tape, wire::EXACT_WINDOW};

const KEPT_AT_EACH_END: usize = 4 * 1024 * 1024;
const KEPT_OF_A_TERMINAL: usize = 1024 * 1024;

/// What happens when output comes faster than it is collected.
#[derive(Clone, Copy, PartialEq)]
pub enum Keep {
    /// The producer waits.
    Everything,
    /// The middle is dropped.
    BothEnds,
    /// The oldest is dropped.
    Latest,
}

/// One output stream of a job.
pub struct Log {
    keep: Keep,
    head: Vec<u8>,
    tail: Tape,
}

impl Log {
    pub fn new(keep: Keep) -> Self {
        Self { keep, head: Vec::new(), tail: Tape::default() }
    }

    pub fn end(&self) -> u64 {
        self.tail.end()
    }

    pub fn has_room_for(&self, bytes: usize) -> bool {
        self.keep != Keep::Everything || self.tail.held() + bytes <= EXACT_WINDOW
    }

    pub fn push(&mut self, bytes: &[u8]) {
        let kept = match self.keep {
            Keep::Everything => return self.tail.push(bytes),
            Keep::Latest => KEPT_OF_A_TERMINAL,
            Keep::BothEnds => {
                self.head.extend(&bytes[..bytes.len().min(KEPT_AT_EACH_END - self.head.len())]);
                KEPT_AT_EACH_END
            }
        };
        // Released first, so that the buffer never grows past what is kept.
        self.tail.release((self.end() + bytes.len() as u64).saturating_sub(kept as u64));
        self.tail.push(bytes);
    }

    pub fn consumed(&mut self, offset: u64) {
        if self.keep == Keep::Everything {
            self.tail.release(offset);
        }
    }

    /// Up to `limit` bytes, and the offset at which they really start: later than `offset` if there is a gap.
    pub fn read(&self, offset: u64, limit: usize) -> (u64, Vec<u8>) {
        match usize::try_from(offset).ok().and_then(|offset| self.head.get(offset..)) {
            Some(head) if !head.is_empty() && offset < self.tail.start() => {
                (offset, head[..head.len().min(limit)].to_vec())
            }
            _ => (offset.clamp(self.tail.start(), self.end()), self.tail.read(offset, limit)),
        }
    }
}
