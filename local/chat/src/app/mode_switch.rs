//! Shift+Tab. A mode is shown at once, and set only when the user has stopped at it.

use std::time::{Duration, Instant};

use mework_approvals::Level;

use crate::flows::mode::Mode;

const REST: Duration = Duration::from_millis(600);

#[derive(Default)]
pub struct ModeSwitch {
    /// Until the conversation has it.
    wanted: Option<Mode>,
    due: Option<Instant>,
    /// The level before the first step since the user last entered something.
    first_level: Option<Level>,
}

impl ModeSwitch {
    pub fn shown(&self, actual: Mode) -> Mode {
        self.wanted.unwrap_or(actual)
    }

    pub fn step(&mut self, actual: Mode) {
        let first_level = *self.first_level.get_or_insert(actual.level);
        self.wanted = Some(self.shown(actual).next(first_level));
        self.due = Some(Instant::now() + REST);
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.due
    }

    pub fn take_if_due(&mut self) -> Option<Mode> {
        self.due.take_if(|due| *due <= Instant::now()).and(self.wanted)
    }

    /// For when the user enters something, which must meet the mode that they saw.
    pub fn take_now(&mut self) -> Option<Mode> {
        self.first_level = None;
        self.due.take().and(self.wanted)
    }

    /// Setting it has ended, well or not.
    pub fn settle(&mut self, mode: Mode) {
        if self.due.is_none() {
            self.wanted.take_if(|wanted| *wanted == mode);
        }
    }
}
