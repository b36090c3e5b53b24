//! Answering cards.

use mework_testkit::{assert_has, assert_lacks, call, eventually, say};
use serde_json::json;

use super::*;

#[test]
fn one_key_the_arrows_or_esc_answer_a_card_and_a_reason_holds_back_the_rest_of_the_reply() {
    let scene = Scene::new();
    let touch = |name: &str| bash(&format!("touch {name}"));
    let commands = together(["key", "no", "up", "esc", "down", "words", "later"].map(touch));
    scene.model.then(commands.and("ls", json!({}))).then(say("Heard."));
    let chat = chat(&scene, &[]);
    chat.press("go\r");
    assert_has!(answer_card(&chat, "│ $ touch key", "y"), "Run this in bash on SSH: devbox?", "▸ y Yes", "n No");
    answer_card(&chat, "│ $ touch no", "n");
    answer_card(&chat, "│ $ touch up", &format!("{UP}{UP}\r"));
    answer_card(&chat, "│ $ touch esc", ESC);
    answer_card(&chat, "│ $ touch down", &format!("{DOWN}{UP}\r"));
    answer_card(&chat, "│ $ touch words", "you should use make");
    chat.answer("No: you should use make", "\r");
    wait_for_turns(&chat, 1);

    assert_eq!(scene.host.sh("ls"), "down\nkey");
    let results = scene.model.last_request().results;
    for declined in &results[1..4] {
        assert_has!(declined, "Denied by the user.");
    }
    assert_eq!(results[5], "Denied by the user, who said: you should use make");
    for held_back in results.last_chunk::<2>().unwrap() {
        assert_has!(held_back, "Not run: the user declined an earlier call");
    }
    assert_lacks!(chat.raw(), "Don't try another way");
    chat.press(&format!("{UP}!"));
    chat.wait_for("› go!");
    assert_eq!(input_history(&scene), ["go"]);
}

#[test]
fn a_card_rings_takes_no_key_that_was_on_its_way_and_a_task_starts_a_turn_above_the_prompt() {
    let scene = Scene::new();
    scene.host.sh("mkfifo gate");
    let chat = chat(&scene, &[]);
    chat.press("one\r");
    scene.model.wait_for_request(1);
    // Keys that leave the composer empty, and keep the keyboard from coming to rest.
    let is_shown = || {
        chat.press("y\x7f\r");
        chat.screen().contains("│ $ cat gate")
    };
    scene.model.then(call("bash", json!({"command": "cat gate", "run_in_background": true})));
    eventually(is_shown, true);
    chat.press("y");
    assert_has!(chat.wait_for("Tab comes here to answer"), "\n› y");
    assert_has!(chat.raw(), "\x07");
    assert_eq!(scene.latest().view()["cards"].as_array().unwrap().len(), 1);

    scene.model.then(say("Started.")).then(say("It ended.")).then(say("Last words."));
    chat.press("\x7f");
    answer_card(&chat, "│ $ cat gate", "y\r");
    chat.answer("20 out", "half typ");
    chat.wait_for("› half typ");
    scene.host.sh("echo >gate");
    wait_for_turns(&chat, 2);
    chat.press("ed\r");
    assert_has!(chat.wait_for("Last words."), "Started.", "shell:1 completed", "It ended.", "› half typed");
}

#[test]
fn what_ends_while_a_card_waits_prints_above_it() {
    let scene = Scene::new();
    let chat = chat(&scene, &[]);
    scene.model.then(bash("touch asked"));
    chat.press("go\r");
    let card = answer_card(&chat, "│ $ touch asked", "");
    scene.latest().api("run_command", json!({"text": "echo other $((6 * 7))"}));
    let screen = chat.wait_for("other 42");
    assert!(screen.find("other 42") < screen.find('╭'), "{screen}");
    assert_eq!(answer_card(&chat, "│ $ touch asked", ""), card);
}

#[test]
fn chat_joins_a_live_turn_and_answers_its_questions_across_a_restart() {
    let scene = Scene::new();
    let talk = scene.talk(&[]);
    talk.send("from elsewhere");
    scene.model.wait_for_request(2);
    let chat = chat(&scene, &["--continue"]);
    scene.model.then(questions()).then(questions()).then(say("Thank you."));
    assert_has!(chat.wait_for("Question 1 of 2"), "› from elsewhere");
    assert_has!(answer_card(&chat, "Which database?", "2"), "2 Postgres  Use Postgres");
    answer_card(&chat, "Which clients?", "");
    scene.laptop.kill_controller();
    chat.press("12\r");
    assert_eq!(
        scene.model.wait_for_request(3).last_result(),
        "Which database?\n→ Postgres\nWhich clients?\n→ Web, Phone"
    );

    answer_card(&chat, "Question 1 of 2", "2 files will do\r");
    answer_card(&chat, "Question 2 of 2", &format!("{DOWN} \r"));
    chat.wait_for("Thank you.");
    assert_eq!(scene.model.last_request().last_result(), "Which database?\n→ 2 files will do\nWhich clients?\n→ Phone");
    assert!(input_history(&scene).is_empty());
}

#[test]
fn a_plan_goes_back_with_words_and_is_approved_with_a_key() {
    let scene = Scene::new();
    let plan = |content| call("plan", json!({"action": "write", "content": content})).and("exit_plan_mode", json!({}));
    scene.model.then(plan("# Rewrite **all**")).then(plan("# Add one file")).then(write("one", "")).then(say("Done."));
    let chat = chat(&scene, &["--plan", "--security", "accept-edits"]);
    chat.answer("· plan ·", "plan it\r");
    assert_has!(answer_card(&chat, "Approve this plan?", "not so big\r"), "Rewrite all");
    assert_has!(scene.model.wait_for_request(2).last_result(), "not so big");
    answer_card(&chat, "Add one file", "y");
    wait_for_turns(&chat, 1);
    assert_has!(chat.wait_until_gone("· plan ·"), "Sent back: not so big", "Add one file");
    assert_eq!(scene.host.sh("ls"), "one");
}

#[test]
fn always_also_settles_the_card_of_another_subagent_that_waits_for_the_same() {
    let scene = Scene::new();
    let spawn = |name: &str| {
        call("agent_spawn", json!({"name": name, "agent_type": "implementer", "prompt": format!("Job {name}.")}))
    };
    scene.model.cast([
        ("do it", vec![together([spawn("one"), spawn("two")]), say("Begun.")]),
        ("Job one.", vec![bash("touch one")]),
        ("Job two.", vec![bash("touch two")]),
    ]);
    let chat = chat(&scene, &["--allow", "agent_spawn"]);
    chat.press("do it\r");
    chat.wait_for("Begun.");
    eventually(|| scene.latest().view()["cards"].as_array().unwrap().len(), 2);
    answer_card(&chat, "in this conversation", "2\r");
    scene.host.wait_for_file("one");
    scene.host.wait_for_file("two");
}
