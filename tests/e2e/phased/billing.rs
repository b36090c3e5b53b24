//! The billing log, cost reports and budgets.

use std::fs;

use mework_testkit::{Protocol, Step, assert_has, say, worker::*};
use serde_json::{Value, json};

use super::words;
use crate::scene::*;

fn sum(bills: &[Value]) -> f64 {
    bills.iter().filter_map(|bill| bill["usd"].as_f64()).sum()
}

#[track_caller]
fn assert_close(found: f64, expected: f64) {
    assert!((found - expected).abs() < 1e-9, "{found} is not {expected}");
}

#[test]
fn the_replies_add_up_to_the_reported_usage_times_the_prices() {
    for protocol in Protocol::ALL {
        let scene = Scene::speaking(protocol, "");
        scene.laptop.append(
            ".mework/config.toml",
            "[providers.lab.models.priced]\nprice = { input = 3.0, output = 15.0, cache_read = 0.3 }\n",
        );
        scene.model.then(read("a").counting(5_000)).improvise(diligent);
        let job = scene.dispatch("Go", &["--model", "lab/priced"]);
        job.wait(0);

        // Of each prompt 40 tokens are cached, and each reply has 10.
        let expected = ((4_960.0 + 4.0 * 60.0) * 3.0 + 5.0 * 40.0 * 0.3 + 5.0 * 10.0 * 15.0) / 1e6;
        let (replies, transitions) = (scene.bills("reply"), scene.bills("transition"));
        assert_close(sum(&replies), expected);
        assert_close(sum(&transitions), expected);
        assert_eq!(
            words(&replies[0], &["task", "worker", "phase", "attempt", "model"]),
            format!("{} w research 1 lab/priced", job.id)
        );
        assert_eq!(transitions[0]["tokens"], json!({"input": 5_020, "output": 20, "cache_read": 80, "cache_write": 0}));
        assert_eq!(
            Vec::from_iter(transitions.iter().map(|bill| words(bill, &["phase", "to"]))),
            ["research plan", "plan execute", "execute verify", "verify passed"]
        );

        let costs = scene.task_cli(&["cost", "--json"]).json();
        for by in ["by_task", "by_phase", "by_worker"] {
            assert_close(sum(costs[by].as_array().unwrap()), expected);
        }
        assert_close(
            costs["total"]["seconds"].as_f64().unwrap(),
            transitions.iter().map(|bill| bill["seconds"].as_f64().unwrap()).sum(),
        );
        assert_has!(job.cli("cost", &[]).ok(), "phase   research", "worker  w", "total");
    }
}

#[test]
fn conversations_are_billed_too_and_what_is_unknown_is_null() {
    let scene = Scene::new();
    scene.model.then(Step::BreaksAfter(say("Half of it"), "Half"));
    let talk = scene.talk(&[]);
    scene.model.then(hold());
    talk.send("more");
    scene.model.wait_for_request(3);
    talk.cli("stop", &[]).ok();
    scene.talk(&["--model", "lab/free"]);
    let known = |bill: &Value| ["task", "tokens", "usd"].map(|field| !bill.get(field).unwrap().is_null());
    let expected = [[false, false, false], [false, true, true], [false, false, false], [false, true, false]];
    assert_eq!(Vec::from_iter(scene.bills("reply").iter().map(known)), expected);
}

#[test]
fn the_log_follows_the_database_after_it_was_torn_or_lost() {
    let scene = Scene::new();
    scene.results_of(&[], [read("a"), read("b")]);
    let log = scene.laptop.path(".mework/data/logs/billing.log");
    let whole = fs::read(&log).unwrap();
    for kept in [whole.len() - 1, whole.len() / 2, 0] {
        scene.laptop.kill_controller();
        fs::write(&log, &whole[..kept]).unwrap();
        scene.task_cli(&["list"]).ok();
        assert_eq!(fs::read(&log).unwrap(), whole);
    }
}

#[test]
fn a_budget_stops_a_task_across_its_phases_and_a_retry_needs_a_larger_one() {
    let scene = Scene::new();
    scene.model.improvise(diligent);
    let job = scene.dispatch("Go", &["--budget", "0.2"]);
    assert_eq!((job.wait(3).as_str(), scene.model.request_count()), ("failed execute 1", 2));
    assert_eq!(job.show()["reason"], "$0.240 has been spent, and the budget is $0.200");
    job.cli("retry", &[]).fails_with("give a --budget above that");
    job.cli("retry", &["--budget", "1"]).ok();
    assert_eq!(job.wait(0), "passed verify 2");
}
