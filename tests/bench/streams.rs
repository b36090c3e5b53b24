//! What one long event from a provider costs.

use mework_testkit::say;

use crate::{
    Bench,
    measure::{medians, time},
};

impl Bench<'_> {
    pub fn streams(&self) {
        self.model.stop_reading();
        self.laptop.write("project/file", "");
        let turn = |mebibytes: usize| {
            self.model.then(say(&"x".repeat(mebibytes << 20)));
            time(self.mework(&["run", "-w", "./project", "go"]))
        };
        turn(1);
        self.report.ratio("A reply in one event of 16 MiB, against 1 MiB", medians(5, || turn(16), || turn(1)), 20.0);
    }
}
