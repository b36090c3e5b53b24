//! What tells the user how the work is going: the live rows, the status line, the title and the bell.

use std::{thread::sleep, time::Duration};

use mework_testkit::{Reply, assert_has, assert_lacks, call, say};
use serde_json::json;

use super::*;

const NOTIFICATION: &str = "\x07\x1b]9;Mework: ";

fn todo(dig: &str, plant: &str) -> Reply {
    call("todo", json!({"todos": [{"content": "Dig", "status": dig}, {"content": "Plant", "status": plant}]}))
}

fn title(chat: &Terminal) -> String {
    let raw = chat.raw();
    raw.rsplit_once("\x1b]2;").unwrap().1.split('\x07').next().unwrap().into()
}

#[test]
fn a_long_command_shows_its_last_lines_and_its_turn_calls_the_user_back() {
    let scene = Scene::new();
    scene.host.sh("mkfifo gate");
    let chat = chat(&scene, &[]);
    assert_eq!(title(&chat), "Ready · project · Mework");
    scene.model.then(say("Hello."));
    chat.press("greet\r");
    chat.answer(TURN_END, "test\r");
    scene.model.wait_for_request(2);
    chat.wait_for("Thinking");
    assert_eq!(title(&chat), "Working · greet · Mework");
    assert_lacks!(chat.raw(), NOTIFICATION);

    scene.model.then(bash("seq -f 'row-%02g' 20; cat gate; touch made")).then(say("Passed."));
    wait_for_card(&chat);
    assert_eq!(title(&chat), "Waiting for you · greet · Mework");
    assert_has!(chat.raw(), format!("{NOTIFICATION}bash on SSH: devbox needs approval\x1b\\"));
    chat.press("y");
    let screen = chat.wait_for("row-20");
    assert_has!(row_with(&screen, "Running seq"), "s · SSH: devbox");
    assert_has!(screen, "row-16");
    assert_lacks!(screen, "row-15", "Thinking");

    let seconds = |screen: &str| {
        let row = screen.lines().find(|row| row.contains("Running seq"))?;
        row.split(" · ").nth(1)?.strip_suffix('s')?.parse::<u32>().ok()
    };
    chat.wait_until("the tenth second", |screen| seconds(screen) >= Some(10) || screen.contains(" · 1m "));
    scene.host.sh("echo >gate");
    assert_has!(row_with(&chat.wait_for_nth(2, TURN_END), "✓ Ran seq"), "s · SSH: devbox");
    assert_has!(chat.raw(), format!("{NOTIFICATION}the turn has ended\x1b\\"));
    assert_eq!(chat.raw().matches(NOTIFICATION).count(), 2);
    assert_eq!(title(&chat), "Ready · greet · Mework");
}

#[test]
fn the_list_and_a_background_command_are_shown_as_they_change() {
    let scene = Scene::new();
    scene.host.sh("mkfifo first second");
    let chat = chat(&scene, FULL);
    scene.model.then(todo("in_progress", "pending"));
    chat.press("garden\r");
    chat.wait_for("◐ Dig\n  ○ Plant");
    scene.model.then(todo("completed", "in_progress"));
    assert_lacks!(chat.wait_for("✓ Dig\n  ◐ Plant"), "◐ Dig");

    let command = "echo early | tr a-z A-Z; cat first; cat second";
    scene.model.then(call("bash", json!({"command": command, "run_in_background": true})));
    scene.model.then(todo("completed", "completed")).then(say("It runs."));
    assert_lacks!(chat.wait_for(TURN_END), "Plant", "task_wait");
    assert_has!(row_with(&chat.wait_for("devbox · EARLY"), "◇ shell:1"), "cat first", "SSH: devbox · EARLY");
    scene.host.sh("echo LATER >first");
    assert_lacks!(chat.wait_for("devbox · LATER"), "devbox · EARLY");
    scene.model.then(say("It ended."));
    scene.host.sh("echo >second");
    assert_has!(chat.wait_for("It ended."), "shell:1 completed");
    chat.wait_until_gone("◇ shell:1");
}

#[test]
fn a_subagent_is_shown_with_its_progress() {
    let scene = Scene::new();
    scene.host.sh("mkfifo first second");
    let progress = |text: &str| call("report_progress", json!({"text": text}));
    let spawn = call("agent_spawn", json!({"name": "scout", "agent_type": "implementer", "prompt": "Job scout."}));
    scene.model.cast([
        ("delegate", vec![spawn, wait_for_tasks(), say("The scout is back.")]),
        ("Job scout.", vec![progress("Half way"), bash("cat first"), progress("Nearly there"), bash("cat second")]),
    ]);
    let chat = chat(&scene, FULL);
    chat.press("delegate\r");
    assert_has!(row_with(&chat.wait_for("Half way"), "◇ scout"), "Job scout.", "Half way");
    scene.host.sh("echo >first");
    assert_lacks!(chat.wait_for("Nearly there"), "Half way");
    scene.host.sh("echo >second");
    assert_has!(chat.wait_for("The scout is back."), "✓ Started scout");
    chat.wait_until_gone("◇ scout");
}

#[test]
fn the_status_line_follows_the_branch_the_cost_and_the_link_and_idle_draws_nothing() {
    let scene = Scene::new();
    scene.laptop.append(".mework/config.toml", "context_window = 100000\n");
    scene.host.sh(&format!("{REPOSITORY}; git checkout -qb trunk; mkfifo .git/gate"));
    let chat = chat(&scene, FULL);
    assert_has!(row_with(&chat.wait_for(" · trunk · "), READY), "project · trunk · lab/m · full · context ");

    scene.model.then(bash("git checkout -qb feature")).then(bash("echo waits | tr a-z A-Z; cat .git/gate"));
    chat.press("branch\r");
    chat.wait_for(" · feature · lab/m");
    chat.wait_for("WAITS");
    scene.host.network.go_down();
    assert_has!(row_with(&chat.wait_for("◌ SSH: devbox reconnecting"), "◌ SSH"), "feature");
    scene.host.network.restore();
    chat.wait_for(READY);

    scene.model.then(say("Switched.").counting(6_590));
    scene.host.sh("echo >.git/gate");
    chat.wait_for(TURN_END);
    chat.answer(" · feature · lab/m · full · context 6.6k (6%) · $6.85", "idle");
    chat.wait_for("› idle");

    // The first pause is for the last frames of the turn.
    sleep(Duration::from_millis(500));
    let before = chat.raw().len();
    sleep(Duration::from_millis(1_500));
    assert_eq!(&chat.raw()[before..], "");

    scene.host.network.go_down();
    assert_has!(chat.wait_for("○ SSH: devbox"), "feature");
}
