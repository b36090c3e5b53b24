//! No refusal leaves a conversation stuck.

use mework_testkit::{Laptop, Model, Protocol, Recorded, Step, Vendor, assert_has, assert_lacks, pictures, say};
use serde_json::json;

use super::{error, lab, refuse, run};
use crate::scene::*;

fn latest(laptop: &Laptop) -> String {
    laptop.mework(&["conversation", "list", "--json"]).json()[0]["id"].as_str().unwrap().into()
}

/// The first is quoted in `responses_adapters/handler.py` of `litellm` 1.115.1.
#[test]
fn an_optional_feature_that_is_refused_is_left_out_said_and_remembered() {
    let unverified = "Your organization must be verified to generate reasoning summaries.";
    for (protocol, feature, refusal) in [
        (Protocol::Responses, "\"summary\"", unverified),
        (Protocol::Anthropic, "block_binding", "Unexpected value(s) for the `anthropic-beta` header."),
        (
            Protocol::Anthropic,
            "eager_input_streaming",
            "tools.0.custom.eager_input_streaming: Extra inputs are not permitted",
        ),
        (Protocol::Chat, "\"max_tokens\"", "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."),
        (Protocol::Chat, "reasoning_effort", "Unrecognized request argument supplied: reasoning_effort"),
    ] {
        let (laptop, model) = lab(Model::start(protocol), "");
        laptop.append(".mework/config.toml", "reasoning = true\nmax_output = 4000\n");
        let has_it = move |request: &Recorded| {
            request.body.as_object().unwrap().iter().any(|(name, value)| {
                let field = format!("{name:?}{value}");
                field.contains(feature) && (name != "tools" || feature.starts_with("eager"))
            })
        };
        model.improvise(move |request| if has_it(request) { refuse(refusal) } else { say("Done.").into() });
        assert_has!(run(&laptop, &["--effort", "low"]).exits(0).stderr, refusal, "From now on, Mework");
        laptop.kill_controller();
        assert_lacks!(run(&laptop, &["--effort", "low"]).exits(0).stderr, "refused");
        assert_eq!(model.request_count(), 3, "{feature}");
        assert_eq!(model.last_request().headers.contains_key("anthropic-beta"), feature.starts_with("eager"));
    }
}

#[test]
fn a_refused_effort_leaves_the_others() {
    let (laptop, model) = lab(Model::start(Protocol::Chat), "");
    model.improvise(|request| match request.body["reasoning_effort"].as_str() {
        Some("max") => refuse("Unsupported value: 'reasoning_effort' does not support 'max' with this model."),
        _ => say("Done.").into(),
    });
    for (wanted, sent) in [("max", "high"), ("low", "low")] {
        run(&laptop, &["--effort", wanted]).ok();
        assert_eq!(model.last_request().body["reasoning_effort"], sent);
    }
}

#[test]
fn an_old_server_gets_short_replies_and_no_cache_markers() {
    let (laptop, model) = lab(Model::start(Protocol::Anthropic), "");
    model.improvise(|request| match request.body["max_tokens"].as_u64() {
        Some(8_193..) => refuse("max_tokens: 16384 > 8192, which is the maximum allowed number of output tokens"),
        _ if request.body.to_string().contains("cache_control") => refuse("cache_control: Extra inputs"),
        _ => say("Done.").into(),
    });
    assert_has!(run(&laptop, &[]).exits(0).stderr, "at most 4,096 tokens", "marks nothing for the cache");
}

#[test]
fn what_does_not_help_is_not_remembered() {
    let (laptop, model) = lab(Model::start(Protocol::Chat), "");
    model.then(refuse("stream_options is fine, but")).then(refuse("stream_options is fine, but")).then(say("Done."));
    run(&laptop, &[]).fails(1);
    run(&laptop, &[]).ok();
    assert!(model.last_request().body["stream_options"].is_object());
}

/// As behind a gateway, where its name and its address say nothing.
#[test]
fn a_vendors_ways_are_learned_from_its_refusals() {
    for vendor in [Vendor::Gemini, Vendor::DeepSeek, Vendor::Kimi, Vendor::Mistral, Vendor::LlamaCpp] {
        let (mut plain, first) = (Model::strict(vendor), Model::start(Protocol::Anthropic));
        plain.vendor = None;
        let (laptop, model) = lab(plain, "api_key_command = \"echo key\"");
        laptop.mework(&["provider", "add", "first", "--protocol", "anthropic", "--base-url", &first.url]).ok();
        first.then(read("file")).then(refuse("Stop here."));
        run(&laptop, &["--model", "first/m"]).fails(1);
        model.then(read("file").thinking("Hm.")).then(say("Done."));
        run(&laptop, &["--continue", "--model", "lab/m", "--security", "full"]).ok();
        assert!(!model.take_rejections().is_empty(), "{vendor:?}");
        assert_lacks!(model.last_request().body["messages"], "\"box\"");
        assert_has!(model.last_request().body["messages"], "<mework-notice>");
    }
}

#[test]
fn mistrals_thinking_comes_and_goes_as_a_part_of_the_content() {
    let (laptop, model) = lab(Model::strict(Vendor::Mistral), "");
    model.then(read("file").thinking("Let me look.")).then(say("Done.").thinking("Now I know."));
    assert_eq!(run(&laptop, &[]).ok(), "Done.");
    let thinking = json!([{"type": "thinking", "thinking": [{"type": "text", "text": "Let me look."}]}]);
    assert_eq!(model.last_request().body["messages"][2]["content"], thinking);
}

fn images_in(request: &Recorded) -> usize {
    request.body.to_string().matches("image/png").count()
}

/// The words are those of MoonshotAI/kimi-code#2669 and HKUDS/OpenHarness#225.
#[test]
fn a_model_that_takes_no_images_goes_on_without_them() {
    for (status, refusal, is_remembered) in [
        (400, "unknown variant `image_url`, expected `text`", true),
        (404, "No endpoints found that support image input", true),
        (400, "Request contains an invalid argument.", false),
    ] {
        let (laptop, model) = lab(Model::start(Protocol::Chat), "");
        laptop.write("project/a.png", pictures::plain(8));
        model.then(read("a.png"));
        model.improvise(move |request| match images_in(request) {
            0 => say("Done.").into(),
            _ => error(status, None, "invalid_request_error", refusal),
        });
        assert_has!(run(&laptop, &[]).exits(0).stderr, "lab/m refused images", refusal);
        assert_has!(model.last_request().last_result(), "you are not shown 1 image");
        run(&laptop, &["--continue"]).ok();
        assert_eq!(model.request_count(), 4);
        assert_eq!(laptop.api("model", json!({}))["vision"], !is_remembered);
    }
}

#[test]
fn of_too_many_images_the_latest_stay_also_for_a_handoff() {
    let (laptop, model) = lab(Model::start(Protocol::Anthropic), "");
    for number in 0..12 {
        laptop.write(&format!("project/{number}.png"), pictures::plain(8 + number));
    }
    let calls = (0..12).flat_map(|number| read(&format!("{number}.png")).calls).collect();
    model.then(mework_testkit::Reply { calls, ..Default::default() });
    model.improvise(|request| match images_in(request) {
        ..=4 => say("Done.").into(),
        _ => refuse("too many images: at most 4"),
    });
    assert_has!(run(&laptop, &[]).exits(0).stderr, "without 9 images");
    let request = model.last_request();
    assert_eq!(request.results.iter().position(|result| !result.contains("not shown")), Some(9));
    let before = model.request_count();
    laptop.api("send", json!({"conversation": latest(&laptop), "hand_off": true}));
    assert_eq!(images_in(&model.wait_for_request(before + 1)), 3);
}

#[test]
fn reasoning_that_is_no_longer_taken_back_is_left_out() {
    let (laptop, model) = lab(Model::start(Protocol::Responses), "");
    model.then(read("file").thinking("First."));
    model.then(error(400, None, "invalid_encrypted_content", "The encrypted content could not be verified."));
    model.then(read("file").thinking("Second.")).then(say("Done."));
    assert_has!(run(&laptop, &[]).exits(0).stderr, "refused its earlier reasoning");
    assert_has!(model.last_request().body, "Second.");
    assert_lacks!(model.last_request().body, "First.");
}

/// `RefusalStopDetails` in `anthropic` 2.25.0.
#[test]
fn a_refusal_gives_its_reason_keeps_no_text_and_outlasts_a_restart() {
    let (laptop, model) = lab(Model::start(Protocol::Anthropic), "");
    let details = json!({"type": "refusal", "category": "cyber", "explanation": "It could enable harm."});
    model.then(Step::Events(vec![
        json!({"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}}),
        json!({"type": "content_block_delta", "index": 0, "delta": {"text": "Half an answer"}}),
        json!({"type": "message_delta", "delta": {"stop_reason": "refusal", "stop_details": details}}),
    ]));
    assert_has!(run(&laptop, &[]).fails(1), "It could enable harm (cyber)");
    laptop.kill_controller();
    let shown = laptop.mework(&["conversation", "show", &latest(&laptop)]).exits(0);
    assert_has!(shown.stderr, "The last turn failed", "It could enable harm");
    assert_lacks!(shown.stdout, "Half an answer");

    model.then(say("Done."));
    run(&laptop, &["--continue"]).ok();
    assert_eq!(laptop.api("conversation", json!({"conversation": latest(&laptop)}))["failure"], json!(null));
}

#[test]
fn a_reply_that_ends_in_an_error_fails_and_a_policys_refusal_is_not_tried_again() {
    let (laptop, model) = lab(Model::start(Protocol::Chat), "max_retries = 1");
    let broken = || Step::Events(vec![json!({"choices": [{"delta": {"content": "Half"}, "finish_reason": "error"}]})]);
    model.then(broken()).then(broken());
    assert_has!(run(&laptop, &[]).fails(1), "broke off the reply (error)");
    model.then(Step::Events(vec![json!({"error": {"code": "cyber_policy", "message": "It was flagged."}})]));
    assert_has!(run(&laptop, &[]).fails(1), "It was flagged. Change or delete the message");
    assert_eq!(model.request_count(), 3);
}
