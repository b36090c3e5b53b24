//! Models that are not listed, and local servers.

use std::time::Duration;

use mework_testkit::{Model, Protocol, Step, Vendor, assert_has, assert_lacks, say};
use serde_json::json;

use super::{lab, run, set_variables};
use crate::scene::*;

/// The shape is `ModelInfo` in `anthropic` 2.25.0.
#[test]
fn an_unlisted_claude_has_the_limits_that_its_provider_tells_or_else_its_familys() {
    let (mut laptop, model) = (laptop(), Model::strict(Vendor::Anthropic));
    set_variables(&mut laptop, &[("ANTHROPIC_BASE_URL", &model.url), ("ANTHROPIC_API_KEY", "key")]);
    let (yes, no) = (json!({"supported": true}), json!({"supported": false}));
    let capabilities = json!({"effort": {"supported": true, "low": yes, "medium": yes, "high": yes, "max": no}});
    let told = json!({"id": "claude-sonnet-5-6", "max_input_tokens": 2_000_000, "max_tokens": 96_000, "capabilities": capabilities});
    model.answer_at("/v1/models", json!({"data": [told]}));

    for (id, output, window, effort) in
        [("claude-opus-5-6", 128_000, 1_000_000, "max"), ("claude-sonnet-5-6", 96_000, 2_000_000, "high")]
    {
        let name = format!("anthropic/{id}");
        for _ in 0..2 {
            model.then(say("Done."));
            let events = run(&laptop, &["--json", "--model", &name, "--effort", "max"]).exits(0).json_lines();
            assert_eq!(events.last().unwrap()["usd"], json!(null));
            assert_eq!(json!(events).to_string().contains("has no effort max, so high is used"), effort == "high");
        }
        let body = model.last_request().body;
        assert_eq!((&body["max_tokens"], &body["output_config"]["effort"]), (&json!(output), &json!(effort)));
        assert!(body["thinking"]["block_binding"].is_object());
        assert_eq!(laptop.api("model", json!({"model": name}))["context_window"], window);
    }
    assert_eq!(model.visits().len(), 2);
}

/// The shapes are `ProcessResponse` and `ShowResponse` in `ollama` 0.6.5.
#[test]
fn ollama_is_never_sent_what_it_would_cut() {
    let (mut laptop, model) = (laptop(), Model::start(Protocol::Chat));
    set_variables(&mut laptop, &[("OLLAMA_HOST", model.url.trim_start_matches("http://").trim_end_matches("/v1"))]);
    let load =
        |tokens: u64| model.answer_at("/api/ps", json!({"models": [{"name": "m:latest", "context_length": tokens}]}));
    model.answer_at("/api/show", json!({"capabilities": ["completion", "tools"]}));
    model.answer_at("/api/generate", json!({"done": true}));
    load(2_048);
    assert_has!(laptop.mework(&["provider", "add", "ollama"]).exits(0).stderr, "--model ollama/m");
    assert_has!(run(&laptop, &[]).fails(1), "context of 2048 tokens", "OLLAMA_CONTEXT_LENGTH=32768");
    assert_eq!(model.request_count(), 0);

    load(32_768);
    model.then(say("Done."));
    run(&laptop, &["--continue"]).ok();
    assert!(!model.last_request().offers("preview_screenshot") && !model.last_request().offers("handoff"));
    assert!(!model.visits().contains(&"/api/generate".into()));

    model.answer_at("/api/ps", json!({"models": []}));
    model.then(say("Done."));
    run(&laptop, &[]).ok();
    assert!(model.visits().contains(&"/api/generate".into()));
}

#[test]
fn ollama_is_known_under_another_name_and_port() {
    let (laptop, model) = lab(Model::start(Protocol::Chat), "");
    model.answer_at("/v1/models", json!({"data": [{"id": "m:latest", "owned_by": "library"}]}));
    model.answer_at("/api/show", json!({"capabilities": ["completion", "tools"]}));
    model.answer_at("/api/ps", json!({"models": [{"name": "m:latest", "context_length": 1_024}]}));
    assert_has!(run(&laptop, &[]).fails(1), "context of 1024 tokens");
    assert_eq!(model.request_count(), 0);
}

#[test]
fn a_first_token_may_take_longer_than_any_other_and_the_user_sees_the_wait() {
    let settings = "idle_timeout_seconds = 3\nfirst_token_timeout_seconds = 170";
    let (laptop, model) = lab(Model::start(Protocol::Anthropic), settings);
    model.then(Step::Late(say("At last."), Duration::from_secs(12)));
    let finished = run(&laptop, &[]).exits(0);
    assert_has!(finished.stderr, "waiting for the model's first token, for up to 3 min");

    laptop.api("set_provider", json!({"name": "lab", "settings": {"first_token_timeout_seconds": 1}}));
    model.then(Step::Late(say("Too late."), Duration::from_secs(600)));
    assert_has!(run(&laptop, &[]).fails(1), "did not begin in 1 s", "first_token_timeout_seconds");
}

#[test]
fn a_local_server_gets_half_an_hour() {
    let (laptop, model) = lab(Model::start(Protocol::Responses), "");
    model.then(Step::Late(say("Never."), Duration::from_secs(3_600)));
    let waiting = laptop.start(&["run", "hi"]);
    assert_lacks!(waiting.stderr.wait_for("for up to 30 min"), "trying again");
    waiting.interrupt();
    waiting.finish().fails(130);
}
