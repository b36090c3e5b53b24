//! What the file tools do to spare a model another round.

use mework_testkit::{Reply, assert_has, assert_lacks, call, say};
use serde_json::{Value, json};

use crate::scene::*;

#[test]
fn an_exact_edit_needs_no_read_and_echoes_nothing_but_a_write_still_needs_one() {
    let scene = Scene::new();
    scene.host.write("f", "one\ntwo two\n");
    let everywhere = call("edit", json!({"path": "f", "old_text": "two", "new_text": "2", "replace_all": true}));
    let results = scene.results_of(FULL, [edit("f", "one", "1"), write("f", "mine"), everywhere]);
    assert_eq!(results[0], "Edited f (1 replacement).");
    assert_has!(results[1], "read it first");
    assert_has!(results[2], "read it first");
    assert_has!(scene.tool("edit", json!({"path": "f", "old_text": "1", "new_text": "I"})).ok(), "-1\n+I");
}

#[test]
fn a_failed_edit_quotes_the_nearest_lines_and_names_a_no_break_space() {
    let scene = Scene::new();
    scene.host.write("f", "start\nlet far = 10\u{a0}km;\ncount(first, second);\n");
    let results = scene.results_of(FULL, [edit("f", "far = 10 km", ""), edit("f", "count(first, third);", "")]);
    assert_has!(results[0], "2\tlet far", "U+00A0 (no-break space) where you have a space");
    assert_has!(results[1], "The nearest lines are:\n3\tcount(first, second);");
}

#[test]
fn grep_filters_counts_and_shows_context() {
    let scene = Scene::new();
    scene.host.write("src/a.rs", "1\nNeedle\n3\n4\n5\nneedle\nthread\n");
    scene.host.write("b.md", "needle\n");
    let grep = |arguments: Value| scene.tool("grep", arguments).ok();
    assert_eq!(grep(json!({"pattern": "needle", "glob": "*.rs"})), "src/a.rs:6:needle");
    assert_eq!(grep(json!({"pattern": "needle", "output": "files"})), "b.md\nsrc/a.rs");
    assert_eq!(grep(json!({"pattern": "needle", "output": "count", "ignore_case": true})), "b.md:1\nsrc/a.rs:2");
    assert_eq!(grep(json!({"pattern": "dle\\nthr", "multiline": true})), "src/a.rs:6:needle\nsrc/a.rs:7:thread");
    assert_eq!(
        grep(json!({"pattern": "eedle", "path": "src", "context": 1})).replace("src/a.rs", ""),
        "-1-1\n:2:Needle\n-3-3\n--\n-5-5\n:6:needle\n-7-thread"
    );
    // The last match of a page has its context too.
    assert_has!(grep(json!({"pattern": "eedle", "path": "src", "context": 1, "limit": 1})), "src/a.rs-3-3");
}

#[test]
fn grep_shows_the_part_of_a_long_line_that_matches() {
    let scene = Scene::new();
    scene.host.write("min.js", format!("{0}needle{0}\n", "中".repeat(5_000)));
    let found = scene.tool("grep", json!({"pattern": "needle"})).ok();
    assert_has!(found, "min.js:1:…中", "中needle中", "中…");
    assert!(found.chars().count() < 600, "{found}");
}

#[test]
fn a_commands_output_is_cut_no_shorter_than_the_limit_demands() {
    let output = Scene::new().shell("echo first; yes 123456789 | head -c 31000; echo last").ok();
    assert_has!(output, "first", "last");
    assert!((25_000..31_000).contains(&output.len()), "{} bytes", output.len());
}

#[test]
fn names_and_types_that_can_mean_only_one_thing_are_taken() {
    let scene = Scene::new();
    scene.host.write("f", "one\ntwo\nthree\n");
    let as_a_string = Value::from(json!({"command": "echo quoted"}).to_string()).to_string();
    let calls = [
        call("Read", json!({"file_path": "f", "offset": "2", "limit": 1.0})),
        call("Grep", json!({"pattern": "TWO", "-i": "true", "output_mode": "files_with_matches", "glob": null})),
        call("bash", json!({"command": "echo hi", "description": "Greets", "timeout": "5000"})),
        Reply::default().and_raw("bash", &as_a_string),
        call("edit", json!({"file_path": "f", "edits": r#"[{"old_string": "one", "new_string": 1}]"#})),
    ];
    let results = scene.results_of(FULL, calls);
    assert_has!(results[0], "2\ttwo");
    assert_lacks!(results[0], "three");
    assert_eq!(results[1..], ["f", "hi", "quoted", "Edited f (1 replacement)."]);
    assert_eq!(scene.host.read("f"), b"1\ntwo\nthree\n");
}

#[test]
fn what_is_ambiguous_or_cut_off_never_runs() {
    let scene = Scene::new();
    let calls = [
        call("write", json!({"path": "a", "file_path": "b", "content": ""})),
        call("bash", json!({"command": "touch a", "cmd": "touch b"})),
        call("bash", json!({"command": "touch a", "run_in_background": "perhaps"})),
        call("bash", json!({"command": "touch a", "cwd": "elsewhere"})),
        Reply::default().and_raw("write", r#"{"path": "a", "content": "half"#),
    ];
    let results = scene.results_of(FULL, calls);
    assert_has!(results[0], "file_path and path differ");
    assert_has!(results[1], "cmd and command differ");
    assert_has!(results[2], "perhaps");
    assert_has!(results[3], "cwd");
    assert_eq!((results.len(), &*scene.host.sh("ls")), (5, ""));
}

#[test]
fn cards_rules_and_hooks_see_the_call_as_it_will_run() {
    let scene = Scene::new();
    let hook = json!({"type": "command", "name": "log", "command": "cat >>../inputs"});
    scene.host.write(
        ".mework/hooks.json",
        json!({"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [hook]}]}}).to_string(),
    );
    scene.laptop.mework(&["preset", "add", "hooked", "-w", PROJECT, "hook.log=on"]).ok();
    let talk = scene.talk(&["--preset", "hooked", "--deny", "bash:rm"]);
    let loosely = |command: &str| call("BASH", json!({"cmd": command, "timeout": "5000"}));
    scene.model.then(loosely("rm a")).then(loosely("touch a")).then(say("Done."));
    talk.send("go on");
    let card = talk.wait_for_card();
    assert_has!(card, r#""tool":"bash""#, r#""command":"touch a""#, r#""timeout":5000"#);
    talk.answer(json!({"decision": "once"}));
    talk.wait_until_idle();
    assert_has!(scene.model.last_request().results[0], "Denied by the user's rule `bash:rm`");
    assert_has!(scene.host.sh("cat a ../inputs"), r#""command":"touch a""#, r#""timeout":5000"#);
}
