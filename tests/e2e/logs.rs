//! `mework logs`

use mework_testkit::{Protocol, Step, assert_has, assert_lacks, say};
use serde_json::json;

use crate::scene::*;

const KEY: &str = "sk-from-a-command-0123456789";

#[test]
fn the_log_has_links_turns_retries_and_failures_and_never_a_key_a_prompt_or_a_file() {
    let scene = Scene::speaking(Protocol::Chat, &format!("api_key_command = 'echo {KEY}'"));
    assert_has!(scene.laptop.mework(&["logs"]).exits(0).stderr, "Nothing has been logged");
    assert!(scene.laptop.endpoint().is_none());
    scene.host.sh("echo private content >file");
    let refusal = |status| Step::Error {
        status,
        retry_after: Some(0),
        body: json!({"error": {"message": format!("private prompt, {KEY}")}}),
    };
    scene.model.then(refusal(500)).then(read("file")).then(edit("file", "private mismatch", "private"));
    scene.model.then(bash("echo private command; exit 1")).then(refusal(400));
    let mut run = scene.laptop.mework_command(&["run", "-w", PROJECT, "--security", "full", "private prompt"]);
    assert_eq!(run.env("MEWORK_LOG", "debug").output().unwrap().status.code(), Some(1));
    scene.host.network.cut();
    scene.exec("true").ok();
    scene.laptop.mework(&["conversation", "show", "private"]).fails(1);

    let log = scene.laptop.mework(&["logs"]).ok();
    let id = scene.latest_conversation();
    assert_has!(log, "controller started", "connected machine=\"SSH: devbox\"", "reconnected", "retrying a request");
    assert_has!(log, &format!("turn started conversation={id}"), "ending=Failed", "kind=Rejected", "command failed");
    assert_has!(log, &format!("turn{{conversation={id}}}: retrying a request"), "WARN turn ended");
    assert_has!(log, "DEBUG", "tool=\"edit\" is_error=true");
    let agents = scene.laptop.mework(&["logs", "devbox"]).ok();
    assert_has!(agents, "daemon started", "link opened", "link closed", "work failed");
    for text in [log, agents] {
        assert_lacks!(text, "private", KEY);
    }
}

#[test]
fn a_follower_sees_new_lines_and_a_later_command_raises_the_level() {
    let scene = Scene::new();
    let followers = [scene.laptop.start(&["logs", "-f"]), scene.laptop.start(&["logs", "-f", "devbox"])];
    followers[1].stdout.wait_for("daemon started");
    scene.model.then(say("Done."));
    scene.start_run(&[]).finish().ok();
    followers[0].stdout.wait_for("turn ended");
    scene.tool("read", json!({"path": "absent"})).fails(1);
    followers[1].stdout.wait_for("work failed");
    assert_lacks!(scene.laptop.mework(&["logs"]).ok(), "DEBUG");

    let with_level = |level| scene.laptop.mework_command(&["rules"]).env("MEWORK_LOG", level).output().unwrap();
    assert_has!(
        String::from_utf8(with_level("loud").stderr).unwrap(),
        "MEWORK_LOG is \"loud\"; set it to info or debug"
    );
    assert!(with_level("debug").status.success());
    followers[0].stdout.wait_for("DEBUG");
}

#[test]
fn a_failure_that_no_client_waits_for_is_logged() {
    let laptop = laptop();
    laptop.write(DATABASE, "no database");
    laptop.mework(&["hosts"]).ok();
    assert_has!(laptop.mework(&["logs"]).ok(), "is damaged", "phased tasks can't be resumed yet");
}

#[test]
fn following_a_host_undoes_neither_a_disconnect_nor_a_shutdown() {
    let scene = Scene::new();
    for command in [&["disconnect", "devbox"][..], &["shutdown"]] {
        let follower = scene.laptop.start(&["logs", "-f", "devbox"]);
        follower.stdout.wait_for("daemon started");
        scene.laptop.mework(command).ok();
        assert_has!(follower.finish().stderr, "error");
        assert_eq!(scene.laptop.mework(&["logs"]).ok().matches("controller started").count(), 1);
    }
    assert!(scene.laptop.endpoint().is_none());
}

#[test]
fn a_crash_and_a_failed_key_command_are_named() {
    let scene = Scene::speaking(Protocol::Chat, "api_key_command = 'echo private >&2; false'");
    scene.start_run(&[]).finish().fails(1);
    scene.laptop.kill_controller();
    scene.laptop.mework(&["rules"]).ok();
    let log = scene.laptop.mework(&["logs"]).ok();
    assert_has!(log, "api_key_command failed provider=\"lab\"", "crashed or was killed");
    assert_lacks!(log, "private");
}
