mod clouds;
mod conduct;
mod limits;
mod reach;
mod refusals;
mod trial;

use mework_testkit::{Finished, Laptop, Model, Protocol, Reply, Step, assert_has, assert_lacks, call, say};
use serde_json::{Value, json};

use crate::scene::*;

fn error(status: u16, retry_after: Option<u32>, kind: &str, message: &str) -> Step {
    Step::Error { status, retry_after, body: json!({"error": {"type": kind, "message": message}}) }
}

fn refuse(message: &str) -> Step {
    error(400, None, "invalid_request_error", message)
}

/// A laptop whose workspace is a folder of its own, and whose only model is `lab/m`.
fn lab(model: Model, settings: &str) -> (Laptop, Model) {
    let laptop = laptop();
    laptop.add_model(&model, settings);
    (laptop, model)
}

#[track_caller]
fn run(laptop: &Laptop, options: &[&str]) -> Finished {
    laptop.write("project/file", "text");
    laptop.mework(&[&["run", "-w", "./project"], options, &["do it"]].concat())
}

fn set_variables(laptop: &mut Laptop, variables: &[(&str, &str)]) {
    laptop.variables.extend(variables.iter().map(|(name, value)| ((*name).to_owned(), (*value).to_owned())));
}

/// The Python that has LiteLLM, and with it botocore.
fn python_peers() -> std::path::PathBuf {
    let folder = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("tools/litellm/bin");
    assert!(folder.join("litellm").exists(), "scripts/test installs LiteLLM");
    folder
}

fn without_cache_markers(value: &Value) -> String {
    value.to_string().replace(r#","cache_control":{"type":"ephemeral"}"#, "")
}

#[test]
fn each_request_extends_the_last_whatever_happens_in_between() {
    for protocol in Protocol::ALL {
        let scene = Scene::speaking(protocol, "");
        let thought = || Reply { text: "Looking.".into(), ..call("ls", json!({})).thinking("Hmm: \"é\"\n ") };
        scene.results_of(&[], [thought()]);
        scene.laptop.kill_controller();
        scene.results_of(&["--continue", "--security", "full"], [thought()]);
        scene.host.network.cut();
        scene.results_of(&["--continue"], [bash("true")]);

        for pair in scene.model.requests().windows(2) {
            let [before, after] = [&pair[0].body, &pair[1].body];
            for head in ["tools", "system", "instructions", "prompt_cache_key"] {
                assert_eq!(before[head].to_string(), after[head].to_string());
            }
            let [before, after] = [before, after]
                .map(|body| protocol.history(body).iter().map(without_cache_markers).collect::<Vec<_>>());
            assert_eq!(before, after[..before.len()]);
        }
        // The scripted model has checked the signatures. They must also be there.
        let last = scene.model.last_request().body.to_string();
        assert_eq!((last.matches("sealed:").count(), last.matches(r#"Hmm: \"é\"\n "#).count()), (2, 2), "{protocol:?}");
        assert_eq!(last.matches("cache_control").count(), if protocol == Protocol::Anthropic { 3 } else { 0 });
    }
}

#[test]
fn a_conversation_can_move_between_protocols_and_leaves_signatures_behind() {
    let scene = Scene::speaking(Protocol::Anthropic, "");
    scene.results_of(&[], [call("ls", json!({})).thinking("Mine.")]);
    for protocol in [Protocol::Responses, Protocol::Chat, Protocol::Anthropic] {
        let other = Model::start(protocol);
        scene
            .laptop
            .mework(&["provider", "add", "other", "--protocol", protocol.name(), "--base-url", &other.url])
            .ok();
        other.then(call("ls", json!({})).thinking("Theirs.")).then(say("Done."));
        scene.start_run(&["--continue", "--model", "other/x"]).finish().ok();
        assert_lacks!(other.requests()[0].body.to_string(), "sealed:");
    }
}

#[test]
fn a_passing_fault_is_retried_with_nothing_doubled() {
    for protocol in Protocol::ALL {
        let scene = Scene::speaking(protocol, "");
        let reply = || Reply { text: "Counting once now.".into(), ..bash("echo ran >>count") };
        scene.model.then(error(529, Some(0), "overloaded_error", "Overloaded"));
        scene
            .model
            .then(Step::OverloadsAfter(reply(), "once"))
            .then(Step::BreaksAfter(reply(), ">>count"))
            .then(reply())
            .then(say("Done."));
        let run = scene.start_run(FULL).finish().exits(0);
        assert_eq!(run.stdout, "Counting once now.\nDone.\n");
        assert_eq!(run.stderr.matches("trying again").count(), 3);
        assert_eq!(scene.host.sh("cat count"), "ran");
        assert_eq!(scene.model.last_request().body.to_string().matches("Counting").count(), 1);
    }
}

#[test]
fn retries_are_bounded_and_a_failed_turn_keeps_the_message() {
    let scene = Scene::speaking(Protocol::Anthropic, "max_retries = 2");
    for _ in 0..3 {
        scene.model.then(error(503, Some(0), "api_error", "Try later"));
    }
    assert_has!(scene.start_run(&[]).finish().fails(1), "lab/m: HTTP 503: Try later (tried 3 times)");
    scene.model.then(say("Back."));
    assert_eq!(scene.laptop.mework(&["run", "-c", &scene.latest_conversation()]).ok(), "Back.");
    assert_eq!(scene.model.last_request().body, scene.model.requests()[0].body);
}

#[test]
fn a_rate_limit_is_waited_out_and_can_be_cancelled_but_a_spent_quota_stops() {
    let scene = Scene::new();
    scene.model.then(error(429, Some(500), "rate_limit_error", "Slow down"));
    let waiting = scene.start_run(&[]);
    waiting.stderr.wait_for("Slow down; trying again in 500.0 s");
    waiting.interrupt();
    waiting.finish().fails(130);

    for (step, reason) in [
        (error(429, None, "insufficient_quota", "You exceeded your current quota"), "exceeded your current quota"),
        (Step::Error { status: 404, retry_after: None, body: json!("no such page") }, "/v1/chat/completions"),
    ] {
        scene.model.then(step);
        assert_has!(scene.start_run(&[]).finish().fails(1), reason);
    }
    assert_eq!(scene.model.requests().len(), 3);
}

#[test]
fn a_stream_that_only_pings_ends_at_the_idle_limit() {
    for protocol in Protocol::ALL {
        let scene = Scene::speaking(protocol, "idle_timeout_seconds = 2");
        scene.model.then(Step::HangsAfter(say("Well then"), "Well"));
        assert_has!(scene.start_run(&[]).finish().fails(1), "no progress for 2 s", "idle_timeout_seconds");
    }
}

#[test]
fn a_call_cut_off_by_the_token_limit_is_neither_run_nor_repaired() {
    for protocol in Protocol::ALL {
        let scene = Scene::speaking(protocol, "");
        let cut = Reply { hits_token_limit: true, ..write("whole", "1").and_raw("bash", r#"{"command": "touch half"#) };
        let results = scene.results_of(FULL, [cut]);
        assert_has!(results[1], "Not run", "token limit");
        assert_eq!(scene.host.sh("ls"), "whole");
    }
}

#[test]
fn a_stop_in_mid_reply_keeps_the_text_and_drops_unsigned_thinking() {
    for protocol in Protocol::ALL {
        let scene = Scene::speaking(protocol, "");
        for (hangs_after, event) in [("Pondering", "\"reasoning\""), ("Partly", "\"text\",\"delta\"")] {
            scene.model.then(Step::HangsAfter(say("Partly said").thinking("Pondering deeply"), hangs_after));
            let run = scene.start_run(if hangs_after == "Partly" { &["--json", "--continue"] } else { &["--json"] });
            run.stdout.wait_for(event);
            run.interrupt();
            run.finish().fails(130);
        }
        scene.results_of(&["--continue"], []);
        let body = scene.model.last_request().body.to_string();
        assert_has!(body, "Partly");
        assert_lacks!(body, "Pondering");
    }
}

#[test]
fn a_vendors_key_variable_is_all_that_it_takes() {
    for (protocol, vendor, model, header, value) in [
        (Protocol::Anthropic, "ANTHROPIC", "claude-opus-5-5", "x-api-key", "the-key"),
        (Protocol::Responses, "OPENAI", "gpt-6.2-sol", "authorization", "Bearer the-key"),
    ] {
        let (mut laptop, server) = (laptop(), Model::start(protocol));
        assert_has!(laptop.mework(&["run", "hi"]).fails(1), "no model is set up", "ANTHROPIC_API_KEY");
        laptop.variables.extend([
            (format!("{vendor}_API_KEY"), "the-key".into()),
            (format!("{vendor}_BASE_URL"), server.url.clone()),
        ]);
        server.then(say("Hello."));
        let last = laptop.mework(&["run", "--json", "--effort", "high", "hi"]).exits(0).json_lines().pop().unwrap();
        let request = server.last_request();
        assert_eq!((&request.body["model"], request.headers[header].to_str().unwrap()), (&json!(model), value));
        assert_has!(request.body.to_string(), r#""effort":"high""#);
        assert!(last["usd"].as_f64().unwrap() > 0.0);
    }
}

#[test]
fn a_key_can_come_from_a_command() {
    let scene = Scene::speaking(Protocol::Chat, "api_key_command = \"cat ~/key\"");
    assert_has!(scene.start_run(&[]).finish().fails(1), "api_key_command of lab", "No such file");
    scene.laptop.write("key", "from-a-command\r\nlogin: me\r\n");
    scene.results_of(&[], []);
    assert_eq!(scene.model.last_request().headers["authorization"], "Bearer from-a-command");
}

#[test]
fn a_key_can_live_in_the_systems_keyring() {
    let mut scene = Scene::new();
    let login =
        |scene: &Scene| scene.laptop.start(&["provider", "login", "lab"]).with_input("from-the-keyring\n").finish();
    assert_has!(login(&scene).fails(1), "no keyring", "api_key_env");
    scene.laptop.mework(&["shutdown"]).ok();

    let _keyring = start_keyring(&mut scene.laptop);
    login(&scene).ok();
    scene.results_of(&[], []);
    assert_eq!(scene.model.last_request().headers["authorization"], "Bearer from-the-keyring");
    assert_lacks!(std::fs::read_to_string(scene.laptop.path(".mework/config.toml")).unwrap(), "from-the-keyring");
}

#[test]
fn provider_commands_keep_the_rest_of_the_file() {
    let laptop = laptop();
    let file = laptop.write(".mework/config.toml", "# mine\r\n[hosts.corp]\r\ntransport = \"openssh\" # why\r\n");
    let provider = |arguments: &[&str]| laptop.mework(&[&["provider"], arguments].concat());
    provider(&[
        "add",
        "ollama",
        "--base-url",
        "http://127.0.0.1:11434/v1",
        "--model",
        "qwen3:8b",
        "--api-key-env",
        "A",
    ])
    .ok();
    provider(&["set", "ollama", "--api-key-command", "echo k"]).ok();
    provider(&["default", "qwen3:8b"]).ok();
    assert_has!(provider(&["add", "nowhere"]).fails(2), "needs a base_url");
    assert_has!(
        provider(&["set", "ollama", "--base-url", "nonsense"]).fails(2),
        "must start with http",
        "nothing was changed"
    );
    assert_has!(provider(&["list"]).ok(), "api_key_command", "qwen3:8b (default)", "$OPENAI_API_KEY (not set)");
    provider(&["remove", "ollama"]).ok();
    assert_eq!(std::fs::read_to_string(file).unwrap(), "# mine\r\n[hosts.corp]\r\ntransport = \"openssh\" # why\r\n");
}
