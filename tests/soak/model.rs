//! A model whose every reply has effects of its own, so that one that happens twice can be told.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use mework_testkit::{Recorded, Reply, Step, call, say, worker};
use serde_json::json;

pub const LINES_OF_A_FILE: usize = 2_000;

#[derive(Default)]
pub struct Provider {
    pub failures_due: AtomicUsize,
    replies: AtomicUsize,
}

impl Provider {
    pub fn answer(&self, request: &Recorded) -> Step {
        let number = self.replies.fetch_add(1, SeqCst);
        let reply = reply(request, &format!("effect-{number}"));
        let error =
            |status| Step::Error { status, retry_after: None, body: json!({"error": {"message": "out of order"}}) };
        match self.failures_due.fetch_update(SeqCst, SeqCst, |due| due.checked_sub(1)).map(|_| number % 4) {
            Ok(0) => error(500),
            Ok(1) => error(429),
            Ok(2) => Step::BreaksAfter(reply, "Well"),
            Ok(_) => Step::OverloadsAfter(reply, "Well"),
            Err(_) => reply.into(),
        }
    }
}

fn reply(request: &Recorded, effect: &str) -> Reply {
    let is_asked = request.body["messages"].as_array().unwrap().last().unwrap()["role"] == "user";
    let command =
        || call("bash", json!({"command": format!("echo {effect} >>/tmp/effects; sleep 0.05; touch touched")}));
    let reply = match request.phase() {
        "" if is_asked => command()
            .and("read", json!({"path": "whole", "end_line": 1}))
            .and("write", json!({"path": "whole", "content": format!("{effect}\n").repeat(LINES_OF_A_FILE)})),
        "" => say(""),
        "execute" if is_asked => command(),
        phase => worker::finish(phase, "Done."),
    };
    Reply { text: "Well.".into(), ..reply }
}
