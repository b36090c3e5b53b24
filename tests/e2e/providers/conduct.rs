//! Models that misbehave.

use std::time::Duration;

use mework_testkit::{Model, Protocol, Step, assert_has, assert_lacks, say};
use serde_json::json;

use super::{lab, run};
use crate::scene::*;

#[test]
fn a_model_that_repeats_itself_is_told_once_and_then_stopped() {
    let (laptop, model) = lab(Model::start(Protocol::Chat), "");
    model.improvise(|_| read("missing").into());
    assert_has!(run(&laptop, &[]).fails(1), "repeated the same calls", "read missing");
    assert_eq!(model.request_count(), 9);
    assert_eq!(model.last_request().body.to_string().matches("the same calls several times").count(), 1);
}

#[test]
fn polling_that_gets_new_results_goes_on() {
    let (laptop, model) = lab(Model::start(Protocol::Chat), "");
    for _ in 0..20 {
        model.then(bash("echo x >>count; wc -l <count"));
    }
    model.then(say("Done."));
    run(&laptop, FULL).ok();
    assert_lacks!(model.last_request().body, "the same calls");
}

#[test]
fn a_handoff_that_is_ignored_is_made_for_the_model() {
    let (laptop, model) = lab(Model::start(Protocol::Chat), "");
    laptop.append(".mework/config.toml", "context_window = 10000\n");
    let mut round = 0;
    model.improvise(move |request| {
        round += 1;
        match request.first_from("user") {
            "do it" => read(&format!("file-{round}")).counting(round * 2_000).into(),
            _ if request.results.is_empty() => {
                mework_testkit::call("read_handoff_note", json!({"name": "where-it-stopped"})).into()
            }
            _ => say("Done.").into(),
        }
    });
    assert_has!(run(&laptop, &[]).exits(0).stderr, "did not hand off", "handed off to");
    assert_eq!(model.requests_of("do it").len(), 6);
    assert_has!(model.last_request().last_result(), "\ndo it\n", "read file-6");
}

#[test]
fn a_line_that_never_ends_meets_stop_or_the_limit() {
    let (laptop, model) = lab(Model::start(Protocol::Chat), "");
    model.then(Step::EndlessLine(Duration::from_millis(50)));
    let running = laptop.start(&["run", "hi"]);
    model.wait_for_request(1);
    running.interrupt();
    running.finish().fails(130);
    model.then(Step::EndlessLine(Duration::ZERO));
    assert_has!(run(&laptop, &[]).fails(1), "the reply is over 128 MiB");
}
