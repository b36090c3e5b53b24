use mework_testkit::{assert_has, call, eventually, say};
use serde_json::json;

use super::*;

const LOG: &str = "cat >>../inputs";

fn on(matcher: &str, command: &str) -> Value {
    json!([{"matcher": matcher, "hooks": [{"type": "command", "command": command}]}])
}

fn declare(scene: &Scene, hooks: Value) {
    settings(scene, json!({"hooks": hooks}));
    accept(scene);
}

/// Each input's event, and those of these fields that it has.
fn logged(scene: &Scene, fields: &[&str]) -> Vec<String> {
    let describe = |line: &str| {
        let input: Value = serde_json::from_str(line).unwrap();
        ["hook_event_name"].iter().chain(fields).filter_map(|field| input[field].as_str()).collect::<Vec<_>>().join(" ")
    };
    scene.host.sh("touch ../inputs; cat ../inputs").lines().map(describe).collect()
}

#[test]
fn failures_subagents_cards_and_the_end_each_have_their_event() {
    let scene = Scene::new();
    let events = ["PostToolUseFailure", "SubagentStart", "SubagentStop", "Notification", "SessionEnd", "Stop"];
    let mut hooks = Value::from_iter(events.map(|event| (event, on("", LOG))));
    hooks["PostToolUse"] = on("Read", LOG);
    declare(&scene, hooks);
    scene.model.cast([("do it", vec![read("missing"), agents::spawn("explorer"), say("One."), bash("touch a")])]);
    scene.start_run(&["--allow", "agent_spawn"]).finish().ok();
    let logged = || logged(&scene, &["tool_name", "agent_type", "notification_type", "reason"]);
    assert_eq!(logged()[..4], ["PostToolUseFailure Read", "SubagentStart explorer", "SubagentStop explorer", "Stop"]);

    let talk = scene.latest();
    scene.host.sh("rm ../inputs");
    talk.send("more");
    eventually(logged, ["Notification permission_prompt"]);
    talk.answer(json!({"decision": "once"}));
    talk.wait_until_idle();
    talk.api("leave", json!({}));
    eventually(logged, ["Notification permission_prompt", "Stop", "SessionEnd prompt_input_exit"]);
}

#[test]
fn a_handoff_is_a_compaction() {
    let scene = Scene::new();
    scene.laptop.append(".mework/config.toml", "context_window = 10000\n");
    declare(&scene, json!({"PreCompact": on("auto", LOG), "SessionStart": on("", LOG)}));
    let note = call("create_handoff_note", json!({"name": "state", "content": "Half", "description": "State"}));
    scene.results_of(&[], [call("ls", json!({})).counting(8_000), note.and("handoff", json!({}))]);
    assert_eq!(
        logged(&scene, &["source", "trigger"]),
        ["SessionStart startup", "PreCompact auto", "SessionStart compact"]
    );
}

#[test]
fn a_plain_matcher_is_exact_skill_is_a_tool_and_if_narrows_a_hook() {
    let scene = Scene::new();
    scene.host.write(".claude/skills/pdf/SKILL.md", skill("Reads PDFs", "Body"));
    let guard = json!({"command": "echo Not that >&2; exit 2", "if": "Bash(git push *)", "timeout": 3_600});
    let groups = json!([on("Write", LOG)[0], on("Skill", LOG)[0], {"matcher": "Bash", "hooks": [guard]}]);
    declare(&scene, json!({"PreToolUse": groups}));
    let todo = call("todo", json!({"todos": []}));
    let calls = [bash("echo ran"), bash("cd . && git push origin"), todo, call("skill", json!({"name": "pdf"}))];
    let results = scene.results_of(FULL, [together(calls)]);
    assert_eq!(results[0], "ran");
    assert_has!(results[1], "Not that");
    assert_eq!(logged(&scene, &["tool_name"]), ["PreToolUse Skill"]);
}

#[test]
fn nothing_waits_for_an_async_hook_and_the_model_hears_of_it_later() {
    let scene = Scene::new();
    scene.host.sh("mkfifo ../gate");
    let late = json!({"command": "cat ../gate >&2; exit 2", "async": true});
    declare(&scene, json!({"PostToolUse": [{"matcher": "Write", "hooks": [late]}]}));
    scene.results_of(FULL, [write("a", "")]);
    scene.host.sh("echo word-late >../gate");
    let talk = scene.latest();
    eventually(|| talk.view().to_string().contains("word-late"), true);
    assert!(talk.turn("more", []).holds("word-late"));
}

#[test]
fn the_transcript_is_a_file_on_the_hooks_machine_and_the_env_file_reaches_commands() {
    let scene = Scene::new();
    let copy =
        r#"python3 -c 'import json, shutil, sys; shutil.copy(json.load(sys.stdin)["transcript_path"], "../copy")'"#;
    let export = r#"echo 'export STAGE="on $USER"' >>"$CLAUDE_ENV_FILE""#;
    declare(&scene, json!({"Stop": on("", copy), "SessionStart": on("startup", export)}));
    assert_eq!(scene.results_of(FULL, [bash("echo $STAGE")]), ["on tester"]);
    let roles = || {
        let role = |line| serde_json::from_str::<Value>(line).unwrap()["message"]["role"].as_str().unwrap().to_owned();
        scene.host.sh("cat ../copy").lines().map(role).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(roles(), "user assistant user assistant");
    assert_has!(scene.host.sh("cat ../copy"), "do it", r#""name":"Bash""#, "on tester");

    scene.host.sh("find ~ -name '*.jsonl' -delete");
    let talk = scene.latest();
    talk.turn("more", []);
    assert_eq!(roles(), "user assistant user assistant user assistant");
    talk.cli("delete", &["--yes"]).ok();
    eventually(|| scene.host.sh("find ~ -name '*.jsonl'"), "");
}

#[test]
fn an_env_file_that_the_shell_cannot_read_is_named() {
    let scene = Scene::new();
    declare(&scene, json!({"SessionStart": on("", r#"echo 'export X="unclosed' >>"$CLAUDE_ENV_FILE""#)}));
    scene.model.then(say("Done."));
    assert_has!(scene.start_run(&[]).finish().exits(0).stderr, "CLAUDE_ENV_FILE");
}

#[test]
fn a_phased_task_has_the_hooks_that_were_accepted() {
    let scene = Scene::new();
    declare(&scene, json!({"PreToolUse": on("LS", "echo word-guard >&2; exit 2")}));
    scene.model.then(call("ls", json!({})));
    scene.model.improvise(|_| say("Done.").into());
    scene.laptop.mework(&["task", "dispatch", "--to", "api", "-w", PROJECT, "--task", "look"]).ok();
    assert_has!(scene.model.wait_for_request(2).last_result(), "word-guard");
}
