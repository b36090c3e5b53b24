//! Sending, queueing, stopping and going back.

use mework_testkit::{Step, assert_has, assert_lacks, call, eventually, say};
use serde_json::json;

use super::*;

#[test]
fn chat_takes_turn_after_turn_counts_the_context_and_shows_no_escape_sequence_of_the_models() {
    let scene = Scene::new();
    scene.laptop.append(".mework/config.toml", "context_window = 100000\n");
    let mut chat = chat(&scene, &[]);
    assert_has!(chat.answer("context –", "one\r"), "SSH: devbox", "lab/m · manual");

    let request = scene.model.wait_for_request(1);
    let during = chat.wait_for("%)");
    let (thousands, _) = during.rsplit_once("context ").unwrap().1.split_once("k (").expect(&during);
    let bytes_a_token = request.bytes.len() as f64 / (thousands.parse::<f64>().unwrap() * 1e3);
    assert!((2.5..6.0).contains(&bytes_a_token), "the tools are most of {} bytes:\n{during}", request.bytes.len());

    scene.model.then(say("First \x1b]0;owned\x07answer.")).then(say("Second answer.").counting(11_000));
    assert_has!(wait_for_turns(&chat, 1), r"First \u{1b}]0;owned\u{7}answer.");
    chat.answer("lab/m · manual · context 110 (0%) · $0.120", "/etc/hosts is two\r");
    wait_for_turns(&chat, 2);
    chat.answer("context 11.0k (11%)", CTRL_D);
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
    assert_has!(chat.wait_until_gone("queued: never"), "1. steering: turn left");
    scene.model.then(call("ls", json!({}))).then(Step::HangsAfter(say("Turning left now"), "left "));
    assert_has!(scene.model.wait_for_request(2).body, "turn left");
    chat.answer("Turning left", "afterwards\r");
    chat.answer("1. queued: afterwards", "\x03");
    chat.wait_for("Stopped.");
    assert_has!(chat.wait_for("1. paused: afterwards"), "● Turning left", "$0.120");

    scene.model.then(say("New answer.")).then(say("Queued answer."));
    chat.press("new\r");
    assert_has!(chat.wait_for("Queued answer."), "› afterwards");
    assert_lacks!(scene.model.last_request().body, "\"never\"");
    chat.press("/exit\r");
    chat.exits(0);
}

#[test]
fn esc_stops_the_turn_and_twice_goes_back_with_or_without_the_files() {
    let scene = Scene::new();
    scene.model.then(write("a", "1\n")).then(say("Wrote a.")).then(write("b", "2\n")).then(bash("sleep 631"));
    let chat = chat(&scene, FULL);
    chat.press("first words\r");
    wait_for_turns(&chat, 1);
    chat.press("second words\r");
    eventually(|| scene.host.processes("sleep 631").is_empty(), false);
    chat.answer("Running sleep 631", ESC);
    chat.wait_for("Stopped.");
    eventually(|| scene.host.processes("sleep 631").len(), 0);
    let original = scene.latest();
    let timeline = original.timeline();

    let go_back = |message: &str, choice: &str| {
        chat.press(ESC);
        chat.answer("Esc again goes back", ESC);
        answer_card(&chat, "Go back to before which message?", &format!("{message}\r"));
        assert_has!(answer_card(&chat, "Files have been changed since", choice), message);
    };
    go_back("second", "2");
    chat.wait_for(&format!("/resume {}", original.id));
    chat.wait_for_nth(2, "› second words");
    assert_eq!(scene.host.sh("ls"), "a\nb");
    scene.model.then(say("Another way."));
    chat.press(" again\r");
    wait_for_turns(&chat, 3);
    assert_has!(scene.model.last_request().body, "Wrote a.", "second words again");
    assert_lacks!(scene.model.last_request().body, "sleep 631");

    chat.press(&format!("/resume {}\r", original.id));
    chat.wait_for_nth(2, "Wrote a.");
    go_back("second", "1");
    chat.wait_for_nth(2, "What came after it is kept");
    assert_eq!(scene.host.sh("ls"), "a");
    assert_eq!(original.timeline()[..timeline.len()], timeline);
}

#[test]
fn shift_tab_sets_the_mode_that_it_shows_and_never_passes_through_full_unasked() {
    let scene = Scene::new();
    scene.model.then(write("written", "")).then(bash("touch ran"));
    let chat = chat(&scene, &[]);
    chat.press(&format!("{SHIFT_TAB}go\r"));
    answer_card(&chat, "│ $ touch ran", &SHIFT_TAB.repeat(2));
    assert_eq!(scene.host.sh("ls"), "written");

    assert_has!(answer_card(&chat, "Go ahead?", "n"), "At the level full");
    chat.wait_for("· accept-edits ·");
    answer_card(&chat, "│ $ touch ran", &SHIFT_TAB.repeat(3));
    chat.wait_for("· plan · accept-edits ·");
    let talk = scene.latest();
    eventually(|| talk.view()["settings"]["plan"].clone(), true);
    assert_eq!(talk.view()["settings"]["security"], "accept-edits");
    assert_eq!(scene.host.sh("ls"), "written");
}

#[test]
fn advice_for_the_model_is_not_shown_and_a_background_command_has_one_name() {
    let scene = Scene::new();
    let in_the_background = call("bash", json!({"command": "echo serving; sleep 632", "run_in_background": true}));
    scene.model.then(together([in_the_background, bash("rm -r src")])).then(say("It is up."));
    let run = scene.start_run(&["--security", "full", "--deny", "bash:rm"]).finish().exits(0);
    let advice = ["take that address", "Don't try another way"];
    assert_has!(scene.model.last_request().results.join("\n"), advice[0], advice[1]);
    let assert_is_for_the_user = |shown: String| {
        assert_has!(shown, "in the background as shell:1", "Denied by the user's rule");
        assert_lacks!(shown, advice[0], advice[1], "task_wait");
    };
    assert_has!(run.stderr, "still running: shell:1");
    assert_is_for_the_user(run.stderr);

    let chat = chat(&scene, &["--continue"]);
    assert_is_for_the_user(chat.answer("◇ shell:1", CTRL_O));
    chat.wait_until_gone("· context ");
    assert_is_for_the_user(chat.wait_for("It is up."));

    assert_has!(scene.laptop.mework(&["jobs"]).ok(), "shell:1");
    assert_has!(scene.laptop.mework(&["jobs", "logs", "shell:1"]).ok(), "serving");
}

#[test]
fn up_takes_a_queued_message_back_and_ctrl_o_has_an_output_that_was_too_long_for_the_model() {
    let scene = Scene::new();
    let chat = chat(&scene, &["--security", "full"]);
    chat.press("count\r");
    scene.model.wait_for_request(1);
    chat.press("fix teh\r");
    chat.answer("1. queued: fix teh", UP);
    chat.answer("› fix teh", "\x7f\x7fhe\r");
    assert_lacks!(chat.wait_for("1. queued: fix the"), "teh");

    scene.model.then(bash("seq 20000")).then(say("Counted.")).then(say("Fixed."));
    assert_has!(wait_for_turns(&chat, 2), "many more lines", "20000");
    assert_lacks!(scene.model.last_request().body, "teh", "10001");
    chat.press(CTRL_O);
    chat.answer("q closes", "/10001\r");
    assert_lacks!(chat.wait_for("10002"), "Use grep");
}

#[test]
fn after_a_handoff_the_next_message_is_shown_and_each_own_command_once() {
    let scene = Scene::new();
    let note = call("create_handoff_note", json!({"name": "state", "content": "Begun.", "description": "The state"}));
    scene.model.then(say("Hello.")).then(note).then(call("handoff", json!({}))).then(say("Taken over."));
    scene.model.then(say("Heard."));
    let chat = chat(&scene, &[]);
    chat.press("hi\r");
    wait_for_turns(&chat, 1);
    chat.press("!true\r");
    chat.answer("You ran true", "!until [ -e go ]; do sleep 0.02; done; echo $((6 * 7))nd\r");
    chat.answer("Running until", "/compact\r");
    wait_for_turns(&chat, 2);
    scene.host.sh("touch go");
    assert_has!(chat.wait_for("✓ You ran until"), "└ 42nd");
    chat.press("one more thing\r");

    let screen = chat.wait_for("Heard.");
    assert_has!(screen, "Taken over.", "› one more thing");
    assert_eq!(screen.matches("You ran true").count(), 1, "{screen}");
}
