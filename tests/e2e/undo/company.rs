//! Two conversations, or two computers, in one folder.

use mework_testkit::{assert_has, assert_lacks, call, eventually, say};
use serde_json::json;

use crate::scene::*;

/// The first conversation's command makes `early` and `late`, and `meanwhile` happens in between.
/// Gives that conversation, and what its user was told.
fn during_a_command<'a>(scene: &'a Scene, meanwhile: impl FnOnce()) -> (Talk<'a>, String) {
    scene.host.sh("rm -f ../gate early late; mkfifo ../gate");
    scene.model.then(bash("touch early; cat ../gate; touch late"));
    let run = scene.start_run(FULL);
    scene.host.wait_for_file("early");
    let first = scene.latest();
    meanwhile();
    scene.model.then(say("Done."));
    scene.host.sh(": >../gate");
    (first, run.finish().exits(0).stderr)
}

#[test]
fn another_conversations_write_during_a_command_is_its_own_and_both_are_told() {
    let scene = Scene::new();
    let mut second = None;
    let (first, told) = during_a_command(&scene, || {
        scene.model.then(write("new/theirs", "1")).then(say("Done."));
        assert_has!(
            scene.start_run(FULL).finish().exits(0).stderr,
            "another conversation is changing /home/tester/project"
        );
        second = Some(scene.latest());
        scene.tool("write", json!({"path": "by-hand", "content": ""})).ok();
    });
    assert_has!(told, "another conversation is changing /home/tester/project", "2 files changed");

    first.cli("undo", &[]).ok();
    assert_eq!(scene.host.sh("find * -type f"), "by-hand\nnew/theirs");
    second.unwrap().cli("undo", &[]).ok();
    assert_eq!(scene.host.sh("ls"), "by-hand");
}

#[test]
fn another_conversations_undo_during_a_command_is_not_the_commands_work() {
    let scene = Scene::new();
    scene.results_of(FULL, [bash("touch theirs")]);
    let second = scene.latest();
    let (first, told) = during_a_command(&scene, || drop(second.cli("undo", &[]).ok()));
    assert_lacks!(told, "another conversation");
    first.cli("undo", &[]).ok();
    assert_eq!(scene.host.sh("ls"), "");
}

#[test]
fn where_two_commands_have_overlapped_undo_asks() {
    let scene = Scene::new();
    let (first, _) = during_a_command(&scene, || drop(scene.results_of(FULL, [bash("touch theirs")])));
    let question = first.cli("undo", &[]).fails(1);
    assert_has!(question, "theirs changed while another command ran there too");
    assert_lacks!(question, "early");
    first.cli("undo", &["--keep-changed"]).ok();
    assert_eq!(scene.host.sh("ls"), "late\ntheirs");

    let (first, _) = during_a_command(&scene, || drop(scene.exec("touch by-exec").ok()));
    assert_has!(first.cli("undo", &[]).fails(1), "by-exec changed while another command");

    let (first, _) = during_a_command(&scene, || drop(scene.results_of(FULL, [bash("ls")])));
    assert_has!(first.cli("undo", &[]).exits(0).stderr, "Undid turn 1.");
}

#[test]
fn what_the_user_changes_between_a_turns_commands_is_theirs_and_beside_a_background_one_is_in_doubt() {
    let scene = Scene::new();
    let talk = scene.talk(FULL);
    let change_between = |first, users: &str| {
        let asked = scene.model.request_count();
        scene.model.then(first);
        talk.send("go");
        scene.model.wait_for_request(asked + 2);
        scene.host.sh(users);
        scene.model.then(bash("touch second")).then(say("Done."));
        eventually(|| scene.model.request_count(), asked + 3);
        talk.wait_until_idle();
    };
    change_between(bash("touch first"), "touch mine");
    talk.cli("undo", &[]).ok();
    assert_eq!(scene.host.sh("ls"), "mine");

    change_between(
        call("bash", json!({"command": "sleep 600 >/tmp/log", "run_in_background": true})),
        "touch mine-too",
    );
    let question = talk.cli("undo", &[]).fails(1);
    assert_has!(question, "mine-too changed while no command was being waited for");
    assert_lacks!(question, "second");
}

#[test]
fn an_uninstall_asks_before_it_destroys_what_another_computer_has_there() {
    let scene = Scene::new();
    let other = laptop();
    other.add_host("devbox", &scene.host, "");
    let uninstall = ["disconnect", "devbox", "--uninstall"];
    scene.results_of(FULL, [bash("touch made")]);
    scene.tool("bash", json!({"command": "sleep 0.1", "run_in_background": true})).ok();
    eventually(|| scene.jobs().iter().all(|job| !job["exit"].is_null()), true);
    scene.laptop.mework(&["disconnect", "devbox"]).ok();

    assert_has!(
        other.mework(&uninstall).fails(1),
        "the undo copies of 1 turn",
        "the results of 1 call",
        "Nothing was changed"
    );
    other.mework(&["disconnect", "devbox"]).ok();
    scene.host.sh("echo later >made");
    scene.latest().cli("undo", &["--yes"]).ok();
    let question = scene.laptop.mework(&uninstall).fails(1);
    assert_has!(question, "the files that were replaced by 1 undo");
    assert_lacks!(question, "another computer");

    scene.laptop.mework(&[&uninstall[..], &["--yes"]].concat()).ok();
    assert_eq!(scene.host.sh("ls -A ~ | xargs"), ".ssh project");
}

#[test]
fn where_a_subagents_command_has_outlasted_its_turn_undo_asks() {
    let scene = Scene::new();
    scene.host.sh("mkfifo ../gate");
    let spawn = call("agent_spawn", json!({"name": "slow", "prompt": "Wait.", "agent_type": "implementer"}));
    scene.model.cast([
        ("Wait.", vec![bash("touch early; cat ../gate")]),
        ("first", vec![spawn, bash("until [ -e early ]; do sleep 0.05; done"), say("Started."), bash("touch second")]),
    ]);
    let opened = scene.laptop.api("open", json!({"workspaces": [PROJECT], "security": "full"}));
    let talk = scene.talk_of(opened["id"].as_str().unwrap());
    talk.send("first");
    eventually(|| talk.timeline().contains(&"reply: Started.".into()), true);
    talk.wait_until_idle();
    talk.send("next");
    scene.host.wait_for_file("second");
    talk.wait_until_idle();
    scene.host.sh(": >../gate");
    let asks = || talk.cli("undo", &["--turn", "1"]).stderr.contains("second changed while another command ran");
    eventually(asks, true);
}
