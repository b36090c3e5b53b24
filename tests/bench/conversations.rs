//! Long conversations, and the snapshot of a large workspace. The network adds no delay.

use std::time::Instant;

use mework_testkit::{call, say};
use serde_json::{Value, json};

use crate::{
    Bench,
    measure::{median, milliseconds, time},
    report::Target,
};

const RUNS: usize = 9;

/// About 500 bytes each, on average.
fn card(number: usize) -> Value {
    let words = |count| format!("card {number} has some \"words\" in it\n").repeat(count);
    match number % 5 {
        0 => json!({"kind": "user", "text": words(4)}),
        4 => json!({"kind": "reply", "text": words(10)}),
        _ => {
            json!({"kind": "tool_call", "tool": "read", "arguments": {"path": format!("src/{number}.rs")}, "result": words(20)})
        }
    }
}

impl Bench<'_> {
    pub fn timeline(&self) {
        let [short, long] = [1_000, 10_000].map(|cards| self.with_cards(cards));
        for (at, what) in
            ["Opening `chat` on", "Opening and printing all of", "Starting the next request of"].into_iter().enumerate()
        {
            let measured = [format!("{:.0} ms", long[at]), String::new()];
            self.report.row(&format!("{what} 10,000 cards"), measured, long[at], " ms", Target::AtMost(100.0));
            self.report.ratio("The same, against 1,000 cards", (long[at], short[at]), 10.0);
        }
    }

    /// In 500 conversations. Every message has the common words, which is the index's worst case.
    pub fn finding_messages(&self) {
        let first = self.conversation_of(200);
        self.laptop.api(
            "edit",
            json!({"conversation": first, "action": "insert", "message": {"kind": "user", "text": "École"}}),
        );
        for _ in 1..500 {
            self.laptop.api("fork", json!({"conversation": first}));
        }
        let search = |text: &str| {
            let started = Instant::now();
            self.laptop.api("find_messages", json!({"text": text}));
            milliseconds(started, Instant::now())
        };
        let indexing = search("");
        for (what, text) in
            [("common words", "some words card"), ("a rare word", "école"), ("an absent word", "wordsmith")]
        {
            let figure = median(RUNS, |_| search(text));
            let measured = [format!("{figure:.0} ms"), format!("indexed in {:.1} s", indexing / 1e3)];
            self.report.row(
                &format!("Searching 100,000 entries for {what}"),
                measured,
                figure,
                " ms",
                Target::AtMost(50.0),
            );
        }
    }

    /// Returns its id.
    pub fn conversation_of(&self, cards: usize) -> String {
        let (name, template) = (
            format!("cards-{cards}"),
            json!({"at": 1, "insert": Vec::from_iter((1..cards).map(|number| card(number - 1)))}),
        );
        self.laptop.api(
            "add_preset",
            json!({"source": {"from": "preset", "preset": "mework"}, "name": name, "template": template}),
        );
        let opened = self.laptop.api("open", json!({"workspaces": ["devbox:project"], "preset": name, "tail": 0}));
        opened["id"].as_str().unwrap().into()
    }

    /// Opening reads it from disk, in a controller that has just started.
    fn with_cards(&self, cards: usize) -> [f64; 3] {
        let id = &self.conversation_of(cards);
        let starting = median(RUNS, |_| {
            self.model.then(say("Done."));
            let started = Instant::now();
            time(self.mework(&["run", "-c", id, "go on"]));
            milliseconds(started, self.model.last_request().arrived)
        });
        let from_disk = |arguments: &[&str]| {
            median(RUNS, |_| {
                self.laptop.mework(&["shutdown"]).ok();
                self.laptop.mework(&["rules"]).ok();
                time(self.mework(arguments))
            })
        };
        [from_disk(&["chat", "-c", id]), from_disk(&["conversation", "show", id, "--json"]), starting]
    }

    /// What a command that changes a file adds to a turn, over one that only reads.
    pub fn snapshot(&self) {
        self.host.sh("git init -q; for d in $(seq 2500); do mkdir -p src/$((d % 50))/$d; for f in $(seq 20); do \
             echo \"file $f of $d\" >src/$((d % 50))/$d/$f.rs; done; done; \
             find src -type f -exec touch -d yesterday {} +; \
             git add -A; git -c gc.auto=0 -c user.name=t -c user.email=t@t commit -qm all");
        let turn = |command: &str| {
            let first = self.model.request_count() + 1;
            self.model.then(call("bash", json!({"command": command}))).then(say("Done."));
            time(self.mework(&["run", "-w", "devbox:project", "--security", "full", "go"]));
            milliseconds(self.model.wait_for_request(first).arrived, Instant::now())
        };
        let first = turn("touch first");
        let timed = "start=$(date +%s%N); git status >/dev/null; echo $(($(date +%s%N) - start))";
        let samples: Vec<[f64; 2]> = (0..RUNS)
            .map(|run| {
                self.host.sh(&format!("echo {run} >>src/1/1/1.rs"));
                let changing = turn(&format!("echo {run} >>src/2/2/2.rs"));
                let reading = turn("ls");
                [changing - reading, self.host.sh(timed).parse::<f64>().unwrap() / 1e6]
            })
            .collect();
        let [both, status] = [0, 1].map(|at| median(RUNS, |run| samples[run][at]));
        self.report.ratio("A snapshot of 50,000 files, against `git status`", (both / 2.0, status), 2.0);
        println!("| The workspace's first snapshot | {first:.0} ms | | | | |");
    }
}
