//! `mework doctor --model`

use mework_testkit::{
    Model, Protocol, Recorded, Running, Step, Vendor, assert_has, call, eventually, free_address, say,
};
use serde_json::{Value, json};

use super::{lab, python_peers, refuse};
use crate::scene::*;

const STEPS: &str = "model,text,call,parallel calls,notice,image,edited history,appended tool,cache,context,cost";

/// Does what the last thing that it was told asks for.
fn obedient(request: &Recorded) -> Step {
    let history = request.body.get("messages").unwrap_or(&request.body["input"]).to_string();
    let look_up = |key: &str| call("lookup", json!({"key": key}));
    let cues = [
        ("word: ready", say("Ready.")),
        ("key apple", look_up("apple").thinking("Look.")),
        ("pear and plum", together([look_up("pear"), look_up("plum")])),
        ("The value is", say("It is 4711.")),
        ("2846 has", say("2846")),
        ("What colour", say("Red.")),
        ("key fig", call("count", json!({"key": "fig"}))),
    ];
    cues.into_iter().max_by_key(|(cue, _)| history.rfind(cue)).unwrap().1.into()
}

fn marks(checks: &Value) -> Vec<String> {
    let is_marked = |check: &&Value| check["ok"] == false || check["is_warning"] == true;
    checks
        .as_array()
        .unwrap()
        .iter()
        .filter(is_marked)
        .map(|check| format!("{}: {}", check["step"], check["detail"]))
        .collect()
}

#[test]
fn it_passes_with_each_vendor_and_says_what_it_cost() {
    for vendor in Vendor::ALL.into_iter().filter(|vendor| *vendor != Vendor::LlamaCpp) {
        let (laptop, model) = lab(Model::strict(vendor), "");
        laptop.append(
            ".mework/config.toml",
            "context_window = 100000\nmid_conversation_tools = true\nreasoning = true\n",
        );
        model.improvise(obedient);
        let checks = laptop.mework(&["doctor", "--model", "lab/m", "--json"]).json();
        let steps: Vec<_> = checks.as_array().unwrap().iter().map(|check| check["step"].as_str().unwrap()).collect();
        assert_eq!((&*steps.join(","), marks(&checks)), (STEPS, Vec::new()), "{vendor:?}");
        assert_eq!(checks[10]["detail"], "10 requests, 1000 tokens in and 100 out, $1.200");
    }
}

#[test]
fn it_names_the_setting_that_fixes_a_failure() {
    let (laptop, model) = lab(Model::start(Protocol::Responses), "");
    laptop.append(".mework/config.toml", "mid_conversation_tools = true\nreasoning = true\n");
    model.improvise(|request| match request {
        _ if request.body["reasoning"]["summary"].is_string() => refuse("Verify to get reasoning summaries."),
        _ if request.holds("input_image") || request.holds("additional_tools") => refuse("No."),
        _ => obedient(request),
    });
    let printed = laptop.mework(&["doctor", "--model", "lab/m"]).exits(1).stdout;
    assert_has!(
        printed,
        "adjustments = [\"no-summaries\"]",
        "✗ image: HTTP 400: No. Set vision = false",
        "✓ edited history",
        "✗ appended tool: HTTP 400: No. Set mid_conversation_tools = false",
        "! context",
    );
}

#[test]
fn it_passes_through_a_real_gateway_in_each_protocol() {
    let (laptop, model) = (laptop(), Model::start(Protocol::Chat));
    model.improvise(obedient);
    let upstream =
        json!({"model": "hosted_vllm/m", "use_chat_completions_api": true, "api_base": model.url, "api_key": "none"});
    let settings = json!({"model_list": [{"model_name": "m", "litellm_params": upstream}], "general_settings": {"master_key": "sk-gate"}});
    let (file, address) = (laptop.write("litellm.yaml", settings.to_string()), free_address());
    let mut command = laptop.command(python_peers().join("litellm"));
    command.args(["--host", &address.ip().to_string(), "--port", &address.port().to_string(), "--config"]).arg(file);
    // Or it would fetch these as it starts.
    command.envs(["MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS"].map(|table| (format!("LITELLM_LOCAL_{table}"), "True")));
    let _gateway = Running::start(&mut command);
    eventually(|| std::net::TcpStream::connect(address).is_ok(), true);

    for protocol in Protocol::ALL.map(Protocol::name) {
        let options = [
            "--protocol",
            protocol,
            "--base-url",
            &format!("http://{address}/v1"),
            "--api-key-command",
            "echo sk-gate",
        ];
        laptop.mework(&[&["provider", "add", protocol], &options[..]].concat()).ok();
        let checks = laptop.mework(&["doctor", "--model", &format!("{protocol}/m"), "--json"]).json();
        assert!(marks(&checks).iter().all(|mark| mark.starts_with("\"context\"")), "{protocol}: {:?}", marks(&checks));
    }
}
