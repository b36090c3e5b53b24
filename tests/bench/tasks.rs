//! Many phased tasks at once.

use std::time::Duration;

use mework_testkit::{Recorded, Step, call, worker::*};
use serde_json::json;

use crate::{Bench, report::Target};

const TASKS: usize = 50;
const ROUNDS: usize = 5;

/// In each phase it reads a file of 40 KB and runs a command, five times over, and its replies stream.
fn work(request: &Recorded) -> Step {
    let mut reply = call("read", json!({"path": "source.rs"}));
    reply.text = "I will look at this next. ".repeat(20);
    match request.results.len() / 2 {
        ROUNDS => diligent(request),
        _ if request.offers("bash") => {
            Step::Paced(reply.and("bash", json!({"command": "wc -l source.rs"})), Duration::from_millis(2))
        }
        _ => Step::Paced(reply.and("ls", json!({})), Duration::from_millis(2)),
    }
}

impl Bench<'_> {
    pub fn tasks(&self) {
        self.host.sh(&format!(
            "for n in $(seq {TASKS}); do git init -q $n; seq -f 'let the_number = %g; // and a comment' 1000 >$n/source.rs; done"
        ));
        self.model.improvise(work);
        let workspaces: Vec<String> = (1..=TASKS).map(|number| format!("devbox:project/{number}")).collect();
        let dispatched =
            self.laptop.api("dispatch", json!({"worker": "w", "task": "Go", "each": true, "workspaces": workspaces}));
        let tasks = dispatched["tasks"].as_array().unwrap().iter();
        let ended: Vec<_> = tasks.map(|task| self.laptop.api("wait_for_task", json!({"id": task["id"]}))).collect();
        assert!(ended.iter().all(|task| task["state"] == "passed"), "{ended:?}");

        let spans: Vec<_> =
            ended.iter().map(|task| (task["runs"][0]["started"].as_str(), task["runs"][3]["ended"].as_str())).collect();
        let at_once =
            |(moment, _): &(_, _)| spans.iter().filter(|(started, ended)| started <= moment && moment < ended).count();
        let most = spans.iter().map(at_once).max().unwrap();
        self.report.row("Tasks that ran at once", Default::default(), most as f64, "", Target::AtLeast(TASKS as f64));
        self.report.size("The controller's peak memory", self.controller_memory("VmHWM"), 200.0);
    }
}
