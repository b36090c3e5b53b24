use mework_testkit::{assert_has, call, say};
use serde_json::json;

use crate::scene::*;

#[test]
fn an_existing_file_must_have_been_read_in_this_conversation() {
    let scene = Scene::new();
    scene.host.write("f", "mine\n");
    scene.results_of(FULL, [read("f")]);
    let results = scene.results_of(FULL, [write("f", "x"), edit("f", "mine", "x"), write("f", "y"), read("f")]);
    assert_has!(results[0], "read it first");
    assert_has!(results[1], "Edited f");
    assert_has!(results[2], "read it first");

    scene.laptop.mework(&["shutdown"]).ok();
    scene.results_of(&["--continue"], [write("f", "yours\n")]);
    assert_eq!(scene.host.read("f"), b"yours\n");
}

#[test]
fn a_file_that_changed_since_takes_only_an_edit_that_still_matches_once() {
    let scene = Scene::new();
    scene.host.write("f", "a\nb\n");
    let run = scene.start_run(FULL);
    scene.model.then(read("f")).wait_for_request(2);
    scene.host.write("f", "a\nB\nB\n");
    let replace_all = call("edit", json!({"path": "f", "old_text": "B", "new_text": "x", "replace_all": true}));
    scene
        .model
        .then(together([write("f", "x"), edit("f", "b", "x"), replace_all, edit("f", "a", "A")]))
        .then(say("Done."));
    run.finish().ok();

    let results = scene.model.last_request().results;
    results[1..4].iter().for_each(|refused| assert_has!(refused, "has changed since it was read; read it again"));
    assert_has!(results[4], "Edited f", "Warning: the file had changed");
    assert_eq!(scene.host.read("f"), b"A\nB\nB\n");
}

#[test]
fn outside_changes_are_announced_once_and_the_models_own_edits_never() {
    let scene = Scene::new();
    scene.host.sh("echo 1 >formatted; echo 1 >removed; echo 1 >edited; echo 1 >touched");
    let reads = together([read("formatted"), read("removed"), read("edited"), read("touched")]);
    let changes = together([edit("edited", "1", "2"), bash("echo 22 >edited; touch -d yesterday touched")]);
    assert_eq!(scene.results_of(FULL, [reads, changes, call("ls", json!({}))]).len(), 7);

    scene.host.sh("echo 333 >formatted");
    let results = scene.results_of(&["--continue"], []);
    assert_has!(
        results[7],
        "<task-notification>",
        "<result>/home/tester/project/formatted on SSH: devbox was changed</result>"
    );
    assert_eq!(results.len(), 8);

    scene.host.sh("rm removed");
    assert_has!(
        scene.results_of(&["--continue"], [])[8],
        "<result>/home/tester/project/removed on SSH: devbox was deleted</result>"
    );
}

#[test]
fn edits_to_one_file_from_many_places_at_once_are_all_kept() {
    let scene = Scene::new();
    scene.host.sh("seq -f 'line %g.' 20 >f");
    let edit = |line| json!({"path": "f", "old_text": format!("line {line}."), "new_text": "done"}).to_string();
    let editors: Vec<_> = (1..=20).map(|line| scene.laptop.start(&["tool", PROJECT, "edit", &edit(line)])).collect();
    editors.into_iter().for_each(|editor| drop(editor.finish().ok()));
    assert_eq!(scene.host.read("f"), "done\n".repeat(20).as_bytes());
    assert_eq!(scene.host.network.connections(), 1, "twenty first commands share one controller and one login");
}
