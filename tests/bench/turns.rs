//! Whole turns with a scripted model.

use std::{fs, path::Path, process::Command, time::Instant};

use mework_testkit::{Model, Protocol, Running, call, eventually, run, say};
use serde_json::json;

use crate::{
    Bench, ROUND_TRIP,
    measure::{bytes_of, median, milliseconds, quantile, time},
    report::{Target, duration, megabytes},
};

const ROUNDS: usize = 50;

impl Bench<'_> {
    /// In a folder on the laptop, with neither a controller nor the laptop's own agent running.
    pub fn prompt(&self) {
        let model = Model::start(Protocol::Responses);
        model.improvise(|_| say("Hello.").into());
        self.laptop.write(".mework/config.toml", "");
        self.laptop.add_model(&model, "");
        self.laptop.write(".codex/config.toml", include_str!("codex.toml").replace("URL", &model.url));
        time(self.pipeline("git init -q project"));

        let own_processes = || {
            let pattern = format!("^{}/", self.laptop.path(".mework/agent").display());
            Running::start(Command::new("pgrep").args(["-f", &pattern])).finish().stdout
        };
        let ours = || {
            let (took, client) = self.time_and_peak(self.mework(&["run", "-w", "project", "hi"]));
            let agent: String =
                own_processes().lines().map(|id| fs::read_to_string(format!("/proc/{id}/status")).unwrap()).collect();
            let peak = client + self.controller_memory("VmHWM") + bytes_of("VmHWM", &agent);
            self.laptop.mework(&["disconnect", "local"]).ok();
            self.laptop.mework(&["shutdown"]).ok();
            eventually(own_processes, "");
            (took, peak)
        };
        // Its own binary, without the Node.js program that usually starts that.
        let modules = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/bench/node_modules/@openai");
        let program = run(Command::new("find").arg(modules).args(["-type", "f", "-name", "codex", "-print", "-quit"]));
        let theirs = || {
            let mut codex = self.laptop.command(&program);
            codex.args(["exec", "--cd", "project", "hi"]);
            self.time_and_peak(codex)
        };
        // Linux maps a file that was just written in larger pieces than one that it has read, and counts them all.
        self.laptop.mework(&["shutdown"]).ok();
        for binary in [env!("CARGO_BIN_EXE_mework"), &program] {
            run(Command::new("sync").arg(binary));
            run(Command::new("dd").args([&format!("if={binary}"), "iflag=nocache", "count=0"]));
        }
        let runs: Vec<_> = (0..12).map(|_| [ours(), theirs()]).skip(1).collect();
        assert_eq!(model.request_count(), 24);
        let [ours, theirs] = [0, 1].map(|side| {
            let (times, peaks) = runs.iter().map(|run| run[side]).unzip();
            (quantile(times, 0.5), quantile(peaks, 0.5))
        });
        self.report.against("Codex CLI", "One prompt from a cold start", (ours.0, theirs.0), 0.33);
        let measured = [megabytes(ours.1), format!("Codex CLI: {}", megabytes(theirs.1))];
        self.report.row("Its peak memory", measured, ours.1 / theirs.1, "×", Target::AtMost(0.33));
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
