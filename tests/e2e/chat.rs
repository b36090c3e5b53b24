//! `mework chat` at a terminal.

use mework_testkit::{Protocol, Step, Terminal, assert_has, assert_lacks, call, say};
use serde_json::json;

use crate::scene::*;

fn chat(scene: &Scene, options: &[&str]) -> Terminal {
    let terminal = scene.laptop.in_terminal(&[&["chat", "-w", PROJECT], options].concat());
    terminal.wait_for("· context ");
    terminal
}

#[test]
fn chat_takes_turn_after_turn_and_shows_no_escape_sequence_of_the_models() {
    let scene = Scene::new();
    scene.laptop.append(".mework/config.toml", "context_window = 1000\n");
    scene.model.then(say("First \x1b]0;owned\x07answer.")).then(say("Second answer."));
    let mut chat = chat(&scene, &[]);
    chat.press("one\r");
    assert_has!(chat.wait_for("10 out"), r"First \u{1b}]0;owned\u{7}answer.");
    chat.answer("\nlab/m · manual · context 110 (11%) · $0.120", "/etc/hosts is two\r");
    chat.wait_for_nth(2, "10 out");
    chat.press("\x04");
    assert_has!(chat.exits(0), "Second answer.", "mework chat -c");
    assert_lacks!(chat.raw(), "\x1b]0;owned");
    assert_eq!(scene.latest().timeline()[3], "user: /etc/hosts is ");
}

#[test]
fn what_is_typed_while_the_model_works_is_queued_steered_or_stops_it() {
    let scene = Scene::new();
    let mut chat = chat(&scene, &[]);
    chat.press("begin\r");
    scene.model.wait_for_request(1);
    chat.press("turn left\r");
    chat.answer("1. queued: turn left", "never\r");
    chat.answer("2. queued: never", "/steer 1\r");
    chat.answer("1. steering: turn left", "/unqueue\r");
    chat.wait_for("1. steering: turn left\n> ");
    scene.model.then(call("ls", json!({}))).then(Step::HangsAfter(say("Turning left now"), "left "));
    assert_has!(scene.model.wait_for_request(2).body, "turn left");
    chat.answer("Turning left", "afterwards\r");
    chat.answer("1. queued: afterwards", "\x03");
    assert_has!(chat.wait_for("$0.120\n1. paused: afterwards"), "> afterwards\nTurning left \nwarning");

    scene.model.then(say("New answer.")).then(say("Queued answer."));
    chat.press("new\r");
    assert_has!(chat.wait_for("Queued answer."), "> afterwards");
    assert_lacks!(scene.model.last_request().body, "\"never\"");
    chat.press("/exit\r");
    chat.exits(0);
}

#[test]
fn a_card_rings_and_waits_for_a_half_typed_line_and_a_task_starts_a_turn_above_the_prompt() {
    let scene = Scene::new();
    scene.host.sh("mkfifo gate");
    let chat = chat(&scene, &[]);
    chat.press("one\r");
    scene.model.wait_for_request(1);
    chat.press("y");
    chat.wait_for("\n> y");
    scene.model.then(call("bash", json!({"command": "cat gate", "run_in_background": true})));
    assert_lacks!(chat.answer("A card waits", "\x7f"), "Allow?");
    assert_has!(chat.raw(), "\x07");
    scene.model.then(say("Started.")).then(say("It ended.")).then(say("Last words."));
    chat.answer("Allow?", "y\r");
    chat.answer("20 out", "half typ");
    chat.wait_for("\n> half typ");
    scene.host.sh("echo >gate");
    chat.answer("It ended.\n100 tokens", "ed\r");
    assert_has!(chat.wait_for("Last words."), "Allow?", "Started.", "shell:1 completed", "It ended.", "> half typed");
}

#[test]
fn slash_commands_change_settings_show_the_locks_and_undo() {
    let scene = Scene::appending(Protocol::Chat);
    scene.laptop.write("my notes.txt", "attached words");
    scene.model.then(write("a", "made\n")).then(say("Wrote it."));
    let mut chat = chat(&scene, &[]);
    chat.press("/level accept-edits\r");
    chat.answer("· accept-edits ·", "/attach 'my notes.txt'\r");
    chat.answer("1 attachment", "write it\r");
    chat.answer("1 file changed", "/diff\r");
    assert_has!(scene.model.last_request().body, "attached words");
    chat.answer("+++ b/a", "/undo\r");
    chat.answer("`/redo` brings it back", "/redo\r");
    chat.answer("Took back the undo of turn 1", "/undo\r");
    chat.wait_for_nth(2, "Undid turn 1");
    chat.press("/tools -grep +zsh\r");
    chat.answer("Go ahead?", "y\r");
    assert_has!(
        chat.answer("cache is warm", "/modle\r"),
        "orange: changing it invalidates",
        "changed: the cache holds only if"
    );
    assert_has!(chat.raw(), "\x1b[38;5;208mtool.ls");
    chat.answer("did you mean /model?", "/model lab/other\r");
    chat.answer("\nlab/other · ", "/plan\r");
    chat.answer("· plan ·", "/save mine\r");
    chat.answer("Saved the preset mine", "/branch 2\r");
    chat.wait_for_nth(2, "> write it");
    chat.press("\x15\x04");
    assert_has!(chat.exits(0), "Now in");

    assert_eq!(scene.host.sh("ls"), "");
    let saved = scene.laptop.mework(&["preset", "export", "mine"]).ok();
    assert_has!(saved, r#""edit", "find", "fork", "ls""#, r#""read", "shell", "todo", "workflow", "write", "zsh"]"#);
}

#[test]
fn chat_joins_a_live_turn_and_answers_its_card_across_a_restart() {
    let scene = Scene::new();
    let talk = scene.talk(&[]);
    talk.send("from elsewhere");
    scene.model.wait_for_request(2);
    let chat = chat(&scene, &["--continue"]);
    scene.model.then(questions()).then(say("Thank you."));
    assert_has!(chat.answer("A number", "2\r"), "> from elsewhere");
    chat.wait_for("Numbers");
    scene.laptop.kill_controller();
    chat.press("1\r");
    chat.wait_for("Thank you.");
    assert_eq!(scene.model.last_request().last_result(), "Which database?\n→ Postgres\nWhich clients?\n→ Web");
}
