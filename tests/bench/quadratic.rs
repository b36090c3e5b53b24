//! Jobs that would take quadratic time if they were written plainly. The network adds no delay.

use mework_testkit::{call, say};
use serde_json::json;

use crate::{
    Bench,
    measure::{median, time},
    report::{Target, duration},
};

const RUNS: usize = 3;

impl Bench<'_> {
    pub fn quadratic(&self) {
        self.laptop.mework(&["connect", "devbox"]).ok();
        self.at_both_sizes("a snapshot after `node_modules` becomes ignored, 40,000 files", |size| {
            self.ignore_modules(size)
        });
        self.at_both_sizes("`replace_all` that adds newlines to one line, 2 MB", |size| self.split_a_line(size));
    }

    /// `job` gives its time at that many times the usual size.
    fn at_both_sizes(&self, what: &str, job: impl Fn(usize) -> f64) {
        let [usual, large] = [1, 10].map(|size| median(RUNS, |_| job(size)));
        let what = format!("Ten times as much: {what}");
        self.report.row(&what, [large, usual].map(duration), large / usual, "×", Target::AtMost(12.0));
    }

    fn ignore_modules(&self, size: usize) -> f64 {
        self.host.sh(&format!(
            "rm -rf .git .gitignore node_modules; git init -q; for d in $(seq {}); do mkdir -p node_modules/$d; \
             for f in $(seq 20); do echo $d $f >node_modules/$d/$f.js; done; done",
            200 * size
        ));
        let turn = |commands: &[&str]| {
            for command in commands {
                self.model.then(call("bash", json!({"command": command})));
            }
            self.model.then(say("Done."));
            time(self.mework(&["run", "-w", "devbox:project", "--security", "full", "go"]))
        };
        turn(&["touch first"]);
        turn(&["echo node_modules >.gitignore", "touch second"])
    }

    fn split_a_line(&self, size: usize) -> f64 {
        self.host.write("line.json", "{\"key\":1},".repeat(20_000 * size));
        time(self.tool("edit", json!({"path": "line.json", "old_text": ",", "new_text": ",\n", "replace_all": true})))
    }
}
