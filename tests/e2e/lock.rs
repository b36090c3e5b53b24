//! The tool lock, checked against the requests that are really sent.

use mework_testkit::{Protocol, Step, assert_has, assert_lacks, call, say};
use serde_json::json;

use crate::scene::*;

#[test]
fn the_cache_is_warm_for_thirty_minutes_or_for_the_models_own_time() {
    let mut scene = Scene::appending(Protocol::Chat);
    scene.laptop.mework(&["shutdown"]).ok();
    scene.laptop.take_over_the_clock();
    let (usual, brief) = (scene.talk(&[]), scene.talk(&["--model", "lab/other"]));
    for (minutes, are_warm) in [(4, [true, true]), (6, [true, false]), (29, [true, false]), (31, [false, false])] {
        scene.laptop.set_clock_ahead(minutes);
        assert_eq!(
            [&usual, &brief].map(|talk| talk.view()["lock"]["tool.grep"] == "orange"),
            are_warm,
            "after {minutes}"
        );
    }
    usual.set(&["tool.grep=off"]).ok();
}

#[test]
fn what_would_invalidate_the_cache_is_orange_and_turning_a_tool_on_never_is() {
    let scene = Scene::appending(Protocol::Anthropic);
    let talk = scene.talk(&[]);
    let lock = talk.cli("show", &["--json"]).json()["lock"].take();
    let others = "web web_fetch memory.global memory.project skills_on_demand tool_discovery tool_descriptions";
    let orange = USUAL_TOOLS.split(' ').map(|tool| format!("tool.{tool}")).chain(others.split(' ').map(str::to_owned));
    assert_eq!(lock, orange.map(|key| (key, "orange")).collect::<serde_json::Value>());
    assert_has!(talk.set(&[]).ok(), "tool.write", "needs review  orange: changing it invalidates the cache");
    talk.set(&["tool.zsh=on", "web_search=exa"]).ok();

    let other = scene.talk(&[]);
    other.set(&["web=off", "memory.global=off", "--yes"]).ok();
    other.turn("again", []);
    assert_eq!((other.view()["lock"].get("web"), &other.view()["lock"]["memory.global"]), (None, &json!("orange")));
}

#[test]
fn the_first_orange_change_asks_with_its_cost_and_changing_it_back_keeps_the_cache() {
    for protocol in Protocol::ALL {
        let scene = Scene::appending(protocol);
        let config = std::fs::read_to_string(scene.laptop.path(".mework/config.toml")).unwrap();
        scene
            .laptop
            .write(".mework/config.toml", config.replace("output = 2000.0", "output = 2000.0, cache_read = 100.0"));
        let (talk, first) = (scene.talk(&[]), scene.model.last_request());
        assert_has!(
            talk.set(&["tool.grep=off"]).fails(1),
            "This change invalidates the cache",
            "110 tokens",
            "$0.099",
            "--yes"
        );
        assert_has!(talk.view()["settings"]["tools"], "grep");

        let mut terminal = scene.laptop.in_terminal(&["conversation", "set", &talk.id, "tool.grep=off"]);
        terminal.answer("Go ahead?", "y\r");
        terminal.exits(0);
        talk.set(&["tool.ls=off"]).ok();
        assert_eq!(talk.view()["cache"]["invalidated_by"], json!(["tool.grep", "tool.ls"]));
        talk.set(&["tool.ls=on", "tool.grep=on"]).ok();
        let second = talk.turn("back", []);
        assert!(extends(protocol, &first, &second));
        talk.set(&["tool.grep=off"]).ok();
        assert!(!extends(protocol, &second, &talk.turn("without", [])));
    }
}

#[test]
fn for_a_model_that_cannot_append_the_tools_are_gray_from_the_first_request() {
    let scene = Scene::new();
    let (talk, first) = (scene.talk(&[]), scene.model.last_request());
    let lock = talk.view()["lock"].take();
    assert_eq!([&lock["tool.grep"], &lock["tool.zsh"], &lock["web"], &lock["memory.project"]], ["gray"; 4]);
    for change in ["tool.grep=off", "tool.zsh=on", "tool_discovery=off"] {
        assert_has!(talk.set(&[change, "--yes"]).fails(1), "lab/m can't take tool changes");
    }
    talk.set(&["plan=on", "security=full"]).ok();
    assert!(first.offers("exit_plan_mode") && extends(Protocol::Chat, &first, &talk.turn("plan it", [])));

    scene.laptop.append(".mework/config.toml", "mid_conversation_tools = true\n");
    assert_eq!(talk.view()["lock"]["tool.grep"], "orange");
}

#[test]
fn with_another_model_the_marks_go_and_on_return_what_the_lock_covers_is_undone() {
    let scene = Scene::appending(Protocol::Anthropic);
    for (model, keeps_what_was_turned_on) in [("lab/m", true), ("lab/fixed", false)] {
        let (talk, first) = (scene.talk(&["--model", model]), scene.model.last_request());
        talk.set(&["model=lab/other"]).ok();
        assert_eq!(talk.view()["lock"], json!({}));
        talk.set(&["tool.grep=off", "memory.project=off", "tool.zsh=on", "security=full"]).ok();

        assert_has!(talk.set(&[&format!("model={model}")]).exits(0).stderr, "tool.grep", "memory.project");
        let request = talk.turn("again", []);
        assert!(extends(Protocol::Anthropic, &first, &request));
        assert_eq!(
            (request.offers("zsh"), &talk.view()["settings"]["security"]),
            (keeps_what_was_turned_on, &json!("full"))
        );
    }
}

#[test]
fn roles_the_level_and_plan_mode_are_never_locked_and_arrive_as_notices() {
    let scene = Scene::new();
    let (talk, first) = (scene.talk(&[]), scene.model.last_request());
    talk.api("change", json!({"set": [["security", "accept-edits"], ["plan", "on"]], "roles": [{"name": "critic", "description": "Doubts."}]}));
    let request = talk.turn("again", []);
    assert!(extends(Protocol::Chat, &first, &request));
    assert_has!(request.results.join("\n"), "level to accept-edits", "- critic: Doubts.", "Plan mode is on");
    assert_eq!(talk.turn("once more", []).results, request.results);
}

#[test]
fn a_tool_that_is_turned_on_is_appended_in_each_providers_own_way() {
    for protocol in Protocol::ALL {
        let scene = Scene::appending(protocol);
        let (talk, first) = (scene.talk(FULL), scene.model.last_request());
        talk.set(&["tool.zsh=on"]).ok();
        let request = talk.turn("use zsh", [call("zsh", json!({"command": "echo $ZSH_NAME"}))]);
        assert_eq!(request.results, ["zsh"]);
        let (tools, history) = (request.body["tools"].as_array().unwrap(), protocol.history(&request.body));
        match protocol {
            Protocol::Anthropic => {
                let addition = json!({"type": "tool_addition", "tool": {"type": "tool_reference", "name": "zsh"}});
                assert_eq!(history[3], json!({"role": "system", "content": [addition]}));
                assert_eq!(tools.last().unwrap()["defer_loading"], true);
            }
            Protocol::Responses => {
                assert_eq!([&history[3]["type"], &history[3]["tools"][0]["name"]], ["additional_tools", "zsh"])
            }
            Protocol::Chat => assert_eq!(tools.last().unwrap()["function"]["name"], "zsh"),
        }
        assert_eq!(extends(protocol, &first, &request), protocol != Protocol::Chat);
    }
}

#[test]
fn a_tool_moves_into_the_declared_list_if_the_endpoint_rejects_its_addition() {
    for protocol in [Protocol::Anthropic, Protocol::Responses] {
        let scene = Scene::appending(protocol);
        let talk = scene.talk(&[]);
        talk.set(&["tool.zsh=on"]).ok();
        let refusal = json!({"error": {"type": "invalid_request_error", "message": "unknown item"}});
        scene.model.then(Step::Error { status: 400, retry_after: None, body: refusal }).then(say("Done."));
        assert_has!(scene.laptop.mework(&["run", "-c", &talk.id, "more"]).exits(0).stderr, "lab/m refused an addition");
        let declared = scene.model.last_request();
        assert_has!(declared.body["tools"], "\"zsh\"");
        assert_lacks!(declared.body, "defer_loading", "tool_addition", "additional_tools");
        assert!(extends(protocol, &declared, &talk.turn("and more", [])));
    }
}

#[test]
fn neither_the_date_nor_a_reconnect_nor_a_restart_nor_another_workspace_touches_the_head() {
    let (mut scene, other) = (Scene::speaking(Protocol::Anthropic, ""), host());
    scene.laptop.add_host("gpu", &other, "");
    scene.laptop.take_over_the_clock();
    let (talk, first) = (scene.talk(&[]), scene.model.last_request());
    scene.laptop.set_clock_ahead(3 * 24 * 60);
    scene.host.network.cut();
    scene.laptop.kill_controller();
    scene.results_of(&["-c", &talk.id, "-w", "gpu:project"], []);
    assert!(extends(Protocol::Anthropic, &first, &scene.model.last_request()));
    assert_has!(scene.model.last_request().body, "2. /home/tester/project on SSH: gpu");
}

#[test]
fn a_first_request_that_fails_locks_nothing() {
    let scene = Scene::new();
    scene.model.then(Step::Error { status: 401, retry_after: None, body: json!({"error": "no"}) });
    scene.start_run(&[]).finish().fails(1);
    assert_eq!(scene.latest().view()["lock"], json!({}));
}

#[test]
fn a_model_that_reasons_is_asked_to_drop_thinking_whose_history_was_edited() {
    let scene = Scene::speaking(Protocol::Anthropic, "");
    scene.laptop.append(".mework/config.toml", "reasoning = true\n");
    scene.talk(&[]);
    assert_eq!(scene.model.last_request().body["thinking"]["block_binding"]["prefix_mismatch_behavior"], "drop_block");
}
