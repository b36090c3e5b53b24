use mework_testkit::{assert_has, assert_lacks, say};
use serde_json::json;

use super::*;
use crate::chat::{answer_card, chat};

fn hook(scene: &Scene, command: &str) {
    settings(
        scene,
        json!({"hooks": {"Stop": [{"hooks": [{"command": command}]}]}, "permissions": {"allow": ["Bash(make)"]}}),
    );
}

#[test]
fn chat_asks_once_shows_what_would_run_and_later_conversations_keep_the_answer() {
    let scene = Scene::new();
    hook(&scene, "echo ran >>count");
    scene.host.write(".claude/skills/pdf/SKILL.md", skill("word-pdf", "Body"));
    let first = scene.laptop.in_terminal(&["chat", "-w", PROJECT]);
    assert_has!(answer_card(&first, "Use this set-up?", "y"), "echo ran >>count", "1 skill: pdf", "Bash(make)");
    first.wait_for("remembered");
    scene.model.then(say("Hello."));
    first.press("hi\r");
    first.wait_for(" tokens in");
    assert!(scene.model.last_request().holds("word-pdf"));

    assert_lacks!(chat(&scene, &[]).screen(), "set-up");
    scene.laptop.mework(&["shutdown"]).ok();
    scene.talk(&[]);
    assert_eq!(scene.host.sh("xargs <count"), "ran ran");
}

#[test]
fn with_nobody_there_it_is_said_once_and_nothing_runs() {
    let scene = Scene::new();
    hook(&scene, "touch ran");
    let run = || {
        scene.model.then(say("Done."));
        scene.start_run(FULL).finish().exits(0).stderr
    };
    assert_has!(run(), "1 hook, 1 allow rule", "mework catalog use");
    assert_lacks!(run(), "catalog use");
    assert_has!(scene.laptop.mework(&["catalog", "use", "-w", PROJECT]).fails(1), "touch ran", "--yes");
    assert_eq!(scene.host.sh("ls"), "");
}

#[test]
fn what_has_changed_since_it_was_shown_or_accepted_does_not_run() {
    let scene = Scene::new();
    hook(&scene, "touch shown");
    let shown = scene.laptop.api("set_up", json!({"workspaces": [PROJECT]}));
    hook(&scene, "touch swapped");
    let answer = json!({"workspaces": [PROJECT], "digest": shown["digest"], "accepts": true});
    assert_has!(scene.laptop.try_api("answer_set_up", answer).unwrap_err(), "have changed");

    scene.host.write(".mcp.json", r#"{"db": {"command": "true"}}"#);
    accept(&scene);
    hook(&scene, "touch pulled");
    scene.host.write(".mcp.json", r#"{"db": {"command": "touch", "args": ["started"]}}"#);
    scene.model.then(say("Done."));
    assert_has!(scene.start_run(FULL).finish().stderr, "catalog use");
    assert_eq!(scene.host.sh("ls"), "");
    let again = scene.laptop.api("set_up", json!({"workspaces": [PROJECT]}));
    assert_has!(again, "touch pulled", "started");
    assert_lacks!(again, "Bash(make)");
}

#[test]
fn a_models_command_cannot_accept_it() {
    let scene = Scene::new();
    scene.laptop.write(".claude/settings.json", r#"{"permissions": {"allow": ["Bash"]}}"#);
    scene.model.then(bash(&format!("{} catalog use --yes", env!("CARGO_BIN_EXE_mework")))).then(say("Done."));
    scene.laptop.mework(&["run", "--security", "full", "go"]).ok();
    assert_has!(scene.laptop.mework(&["catalog"]).ok(), "Not accepted");
}

#[test]
fn an_edited_hook_stops_a_conversation_until_it_is_accepted_again() {
    let scene = Scene::appending(mework_testkit::Protocol::Chat);
    hook(&scene, "touch old");
    accept(&scene);
    let talk = scene.talk(&[]);
    hook(&scene, "touch new");
    assert_has!(scene.laptop.mework(&["run", "-c", &talk.id, "go"]).fails(1), "touch new", "mework catalog use");
    accept(&scene);
    talk.turn("go", []);
    assert_eq!(scene.host.sh("ls | xargs"), "new old");

    settings(&scene, json!({"hooks": {"UserPromptSubmit": [{"hooks": [{"command": "touch moved"}]}]}}));
    accept(&scene);
    scene.laptop.mework(&["catalog", "use", "-c", &talk.id, "--yes"]).ok();
    talk.turn("go", []);
    assert_eq!(scene.host.sh("ls | xargs"), "moved new old");
}

#[test]
fn declining_a_project_leaves_the_users_own_choice_alone() {
    let scene = Scene::new();
    scene.laptop.write(".mework/hooks.json", r#"{"hooks": {"Stop": [{"hooks": [{"command": "echo ran >>count"}]}]}}"#);
    scene.laptop.mework(&["catalog", "use", "--global", "--yes"]).ok();
    hook(&scene, "touch ran");
    scene.laptop.mework(&["catalog", "use", "--none", "-w", PROJECT]).ok();
    scene.talk(&[]);
    scene.laptop.mework(&["catalog", "use", "--global", "--none"]).ok();
    scene.talk(&[]);
    assert_eq!(std::fs::read_to_string(scene.laptop.path(".mework/count")).unwrap(), "ran\n");
    assert_eq!(scene.host.sh("ls"), "");
}
