//! What the tools cost a model: the size of a first request, the wait before it, and a language server beside an edit.

use std::time::{Duration, Instant};

use mework_testkit::{call, say};
use serde_json::json;

use crate::{
    Bench, ROUND_TRIP,
    measure::{median, milliseconds, time},
    report::{Target, duration},
};

const EDITS: usize = 10;

impl Bench<'_> {
    pub fn first_request(&self) {
        self.laptop.append(".mework/config.toml", "mid_conversation_tools = true\n");
        self.host
            .sh("git init -q; echo a >a; git add a; git -c user.name=A -c user.email=a@example.com commit -qm Begin");
        for (name, options, most) in [("the built-in preset", &[][..], 15.0), ("`lean`", &["--preset", "lean"], 7.0)] {
            self.wait_for_first_request(options);
            let kilobytes = self.model.last_request().bytes.len() as f64 / 1e3;
            let name = format!("The first request of {name}");
            self.report.row(&name, Default::default(), kilobytes, " KB", Target::AtMost(most));
        }

        let [near, far] = [Duration::ZERO, ROUND_TRIP].map(|delay| {
            self.host.network.shape(delay, None);
            median(9, |_| self.wait_for_first_request(&[]))
        });
        let trips = ((far - near) / (ROUND_TRIP.as_secs_f64() * 1e3)).round();
        let sides = [duration(far), format!("{} with no delay", duration(near))];
        let name = "A new `run` until its first request, whole trips";
        self.report.row(name, sides, trips, " round trips", Target::AtMost(1.0));
    }

    fn wait_for_first_request(&self, options: &[&str]) -> f64 {
        self.model.then(say("Done."));
        let started = Instant::now();
        time(self.mework(&[&["run", "-w", "devbox:project", "go"], options].concat()));
        milliseconds(started, self.model.last_request().arrived)
    }

    pub fn language_server(&self) {
        let functions = (0..200).map(|number| format!("int twice_{number}(int n) {{ return n * 2; }}\n"));
        let source = format!("#include <stdio.h>\n{}int step = 0;\n", functions.collect::<String>());
        self.host.write("a.c", source.as_str());
        self.host.network.shape(ROUND_TRIP, None);
        let without = self.edit_round(&source);

        self.model.then(call("lsp", json!({"action": "symbols", "path": "a.c"}))).then(say("Done."));
        time(self.mework(&["run", "-w", "devbox:project", "--security", "full", "go"]));
        assert!(self.model.last_request().last_result().contains("twice_7"));
        let with = self.edit_round(&source);
        let name = "An edit at 50 ms with a warm clangd, over one without";
        self.report.row(name, [duration(with), duration(without)], with - without, " ms", Target::AtMost(300.0));
    }

    /// The median time between the requests of a turn of edits.
    fn edit_round(&self, source: &str) -> f64 {
        self.host.write("a.c", source);
        self.model.forget_requests();
        for step in 0..EDITS {
            let [old, new] = [step, step + 1].map(|step| format!("int step = {step};"));
            self.model.then(call("edit", json!({"path": "a.c", "old_text": old, "new_text": new})));
        }
        self.model.then(say("Done."));
        time(self.mework(&["run", "-w", "devbox:project", "--security", "full", "go"]));
        assert!(self.host.sh("tail -1 a.c").contains(&format!("step = {EDITS};")));
        let requests = self.model.requests();
        median(EDITS, |at| milliseconds(requests[at].arrived, requests[at + 1].arrived))
    }
}
