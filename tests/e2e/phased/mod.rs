//! Phased tasks.

mod billing;
mod crashes;
mod dispatchers;
mod phases;
mod queueing;
mod refusals;
mod whole;
mod worktrees;

use mework_testkit::{Finished, Laptop, eventually};
use serde_json::Value;

use crate::scene::*;

/// One task.
pub struct Job<'a> {
    laptop: &'a Laptop,
    id: String,
}

impl Scene {
    #[track_caller]
    fn task_cli(&self, arguments: &[&str]) -> Finished {
        self.laptop.mework(&[&["task"], arguments].concat())
    }

    /// To the worker `w`, in the project.
    #[track_caller]
    fn dispatch(&self, text: &str, options: &[&str]) -> Job<'_> {
        self.dispatch_to("w", text, &[&["-w", PROJECT], options].concat())
    }

    #[track_caller]
    fn dispatch_to(&self, worker: &str, text: &str, options: &[&str]) -> Job<'_> {
        self.job(self.task_cli(&[&["dispatch", "--to", worker, "--task", text], options].concat()).ok().trim())
    }

    fn job(&self, id: &str) -> Job<'_> {
        Job { laptop: &self.laptop, id: id.into() }
    }

    fn bills(&self, kind: &str) -> Vec<Value> {
        let log = std::fs::read_to_string(self.laptop.path(".mework/data/logs/billing.log")).unwrap_or_default();
        let lines: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        assert!((1..).zip(&lines).all(|(number, line)| line["number"] == number), "{log}");
        lines.into_iter().filter(|line| line["kind"] == kind).collect()
    }

    fn inbox(&self, options: &[&str]) -> Vec<String> {
        let letters = self.laptop.mework(&[&["inbox", "--json"], options].concat()).json();
        letters.as_array().unwrap().iter().map(|letter| words(letter, &["state", "text"])).collect()
    }
}

fn words(object: &Value, fields: &[&str]) -> String {
    let word = |field: &&str| object[field].as_str().map_or(object[field].to_string(), |text| text.trim().into());
    fields.iter().map(word).collect::<Vec<_>>().join(" ")
}

impl Job<'_> {
    #[track_caller]
    fn cli(&self, verb: &str, arguments: &[&str]) -> Finished {
        self.laptop.mework(&[&["task", verb, &self.id], arguments].concat())
    }

    #[track_caller]
    fn show(&self) -> Value {
        self.cli("show", &["--json"]).json()
    }

    /// `running plan 1`
    #[track_caller]
    fn position(&self) -> String {
        words(&self.show(), &["state", "phase", "attempt"])
    }

    /// The position in which `task wait` leaves it.
    #[track_caller]
    fn wait(&self, status: i32) -> String {
        let printed = self.cli("wait", &["--json"]).exits(status).bytes;
        words(&serde_json::from_slice(&printed).unwrap(), &["state", "phase", "attempt"])
    }

    #[track_caller]
    fn waits_for(&self, what: &str) -> String {
        eventually(|| self.show()["waiting"]["for"].clone(), what);
        self.show()["waiting"]["text"].as_str().unwrap().into()
    }

    fn phases(&self) -> Vec<String> {
        self.show()["runs"].as_array().unwrap().iter().map(|run| words(run, &["phase"])).collect()
    }
}
