//! Whole turns with a scripted model.

use std::time::Instant;

use mework_testkit::{Model, Protocol, call, say};
use serde_json::json;

use crate::{
    Bench, ROUND_TRIP,
    measure::{median, milliseconds, time},
    report::{Target, duration},
};

const ROUNDS: usize = 50;

impl Bench<'_> {
    /// In a folder on the laptop, with neither a controller nor the laptop's own agent running.
    pub fn prompt(&self) {
        let model = Model::start(Protocol::Responses);
        model.improvise(|_| say("Hello.").into());
        let program = self.prepare_cold_starts(&model.url);

        let ours = || {
            let (took, client) = self.time_and_peak(self.mework(&["run", "-w", "project", "hi"]));
            let peak = client + self.peak_behind_the_client();
            self.stop_controller_and_agent();
            (took, peak)
        };
        let theirs = || {
            let mut codex = self.laptop.command(&program);
            codex.args(["exec", "--cd", "project", "hi"]);
            self.time_and_peak(codex)
        };
        let runs: Vec<_> = (0..12).map(|_| [ours(), theirs()]).skip(1).collect();
        assert_eq!(model.request_count(), 24);
        self.report_cold_starts(["One prompt from a cold start", "Its peak memory"], &runs, 0.33);
    }

    /// The rounds read, edit and run a command in turn.
    pub fn rounds(&self) {
        self.host.network.shape(ROUND_TRIP, None);
        let turn = |size: usize| {
            self.host.sh("git init -q; seq -f 'line %g of a source file' 50 >file; echo 'count = 0;' >>file");
            let round = |round: usize| match round % 3 {
                0 => call("read", json!({"path": "file"})),
                1 => call(
                    "edit",
                    json!({"path": "file", "old_text": format!("count = {};", round / 3), "new_text": format!("count = {};", round / 3 + 1)}),
                ),
                _ => call("bash", json!({"command": "wc -l file"})),
            };
            (0..size * ROUNDS).map(round).chain([say("Done.")]).for_each(|reply| _ = self.model.then(reply));
            self.mework(&["run", "-w", "devbox:project", "--security", "full", "go"])
        };
        time(turn(1));
        self.model.stop_reading();
        let took = median(5, |_| {
            let (command, started) = (turn(1), Instant::now());
            time(command);
            let took = milliseconds(started, Instant::now());
            assert_eq!(self.host.sh("tail -1 file"), format!("count = {};", ROUNDS.div_ceil(3)));
            took
        });
        let floor = ROUNDS as f64 * ROUND_TRIP.as_secs_f64() * 1e3;
        let measured = [duration(took), format!("50 round trips: {}", duration(floor))];
        self.report.row("A turn of 50 tool rounds at 50 ms", measured, took / floor, "×", Target::AtMost(1.25));
        self.growth("tool rounds at 50 ms", turn);
    }
}
