//! The web page in Chromium, with a long conversation.

use std::{path::Path, process::Command, time::Duration};

use mework_testkit::{Step, run, say};
use serde_json::Value;

use crate::{Bench, measure::quantile, report::Target};

const RUNS: usize = 5;

impl Bench<'_> {
    pub fn page(&self) {
        let [short, long] = [500, 5_000].map(|cards| self.conversation_of(cards));
        let [short, long, starting] =
            [(&short, "idle"), (&long, "idle"), (&long, "starting")].map(|(id, browser)| self.runs_on(id, browser));
        let of = |runs: &[Value], name: &str, fraction| {
            quantile(runs.iter().map(|run| run[name].as_f64().unwrap()).collect(), fraction)
        };
        let row = |what, figure: f64, unit, most| {
            self.report.row(what, Default::default(), figure, unit, Target::AtMost(most))
        };
        row("Opening 5,000 cards", of(&long, "open", 0.5), " ms", 500.0);
        row("The same, while the browser is still starting", of(&starting, "open", 0.5), " ms", 500.0);
        row("The longest task while a reply streams", of(&long, "longestTask", 1.0), " ms", 50.0);
        row("The first load, compressed", of(&long, "firstLoad", 1.0) / 1e3, " KB", 400.0);
        self.report.ratio("Opening 5,000 cards, against 500", (of(&long, "open", 0.5), of(&short, "open", 0.5)), 10.0);
    }

    /// Each run has a new browser, and a controller that must read the conversation from disk.
    fn runs_on(&self, id: &str, browser: &str) -> Vec<Value> {
        let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/web/measure.js");
        let section = "## A step\n\nSome **words** and `code`.\n\n- one\n- two\n\n```rust\nfn add(a: u32, b: u32) -> u32 {\n    a + b\n}\n```\n\n";
        let measure = |_| {
            self.laptop.mework(&["shutdown"]).ok();
            let url = self.laptop.mework(&["open", "--no-browser"]).ok();
            let ending = format!("That was reply {}.", self.model.request_count());
            self.model.then(Step::Paced(say(&(section.repeat(15) + &ending)), Duration::from_millis(5)));
            serde_json::from_str(&run(Command::new("node").arg(&script).args([url.trim(), id, &ending, browser])))
                .unwrap()
        };
        (0..RUNS).map(measure).collect()
    }
}
