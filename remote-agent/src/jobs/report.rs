//! A captured command's output as text.

use mework_shared::wire::{Excerpt, Report};

use super::{Job, log::Log};
use crate::spill;

const SPILL_CHARS: usize = 30_000;

impl Job {
    pub fn report(&self) -> Report {
        let state = self.state();
        let exit = state.exit;
        let folder = state.final_folder.clone();
        let exported = state.exported.clone();
        let text = whole_text(&state.logs[0]);
        drop(state);
        let confined = self.about.gate.as_ref().map(|gate| gate.report());
        Report { exit, folder, confined, exported, output: spill::clip(text, SPILL_CHARS, &self.about.spill_file) }
    }

    pub fn excerpt(&self, offset: Option<u64>) -> Excerpt {
        let state = self.state();
        let (log, exit) = (&state.logs[0], state.exit);
        let (from, bytes) = log.read(offset.unwrap_or(log.end().saturating_sub(SPILL_CHARS as u64)), SPILL_CHARS);
        let rest = after_partial_character(&bytes);
        let is_last = exit.is_some() && from + bytes.len() as u64 == log.end();
        let whole = if is_last { rest } else { before_partial_character(rest) };
        let from = from + (bytes.len() - rest.len()) as u64;
        Excerpt {
            exit,
            text: String::from_utf8_lossy(whole).into(),
            from,
            to: from + whole.len() as u64,
            total: log.end(),
        }
    }
}

fn whole_text(log: &Log) -> String {
    let (_, mut head) = log.read(0, usize::MAX);
    let (tail_starts, tail) = log.read(head.len() as u64, usize::MAX);
    let dropped = tail_starts - head.len() as u64;
    if dropped == 0 {
        head.extend(tail);
        return String::from_utf8_lossy(&head).into();
    }
    let [head, tail] = [before_partial_character(&head), after_partial_character(&tail)].map(String::from_utf8_lossy);
    format!("{head}\n[… {dropped} bytes were dropped here …]\n{tail}")
}

fn after_partial_character(bytes: &[u8]) -> &[u8] {
    &bytes[bytes.iter().take(3).take_while(|byte| *byte & 0xc0 == 0x80).count()..]
}

fn before_partial_character(bytes: &[u8]) -> &[u8] {
    let unfinished = bytes.utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len());
    &bytes[..bytes.len() - unfinished]
}
