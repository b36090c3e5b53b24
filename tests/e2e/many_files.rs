//! Calls that change several files: `edit` with `edits` or `glob`, and `apply_patch`.

use mework_testkit::{Reply, assert_has, assert_lacks, call, say};
use serde_json::{Value, json};

use crate::scene::*;

const GPT: &[&str] = &["--model", "lab/gpt-5", "--security", "full"];

/// Each is a path, an old text and a new one.
fn edits(list: &[[&str; 3]]) -> Reply {
    let list: Vec<Value> =
        list.iter().map(|[path, old, new]| json!({"path": path, "old_text": old, "new_text": new})).collect();
    call("edit", json!({"edits": list}))
}

fn replace_word(glob: &str, old: &str, new: &str) -> Reply {
    call("edit", json!({"glob": glob, "old_text": old, "new_text": new}))
}

fn patch(body: &str) -> Reply {
    call("apply_patch", json!({"input": format!("*** Begin Patch\n{body}\n*** End Patch\n")}))
}

fn with_gpt() -> Scene {
    let scene = Scene::new();
    scene.laptop.append(".mework/config.toml", "[providers.lab.models.gpt-5]\n");
    scene
}

#[test]
fn a_name_is_replaced_in_thirty_files_with_one_card_and_one_undo() {
    let scene = Scene::new();
    scene.host.sh(&format!(
        "mkdir src scratch; for n in $(seq 30); do echo \"area($n) + areas\" >src/$n.py; done; \
         echo area | tee notes.md >scratch/ignored.py; {REPOSITORY}"
    ));
    scene.model.then(replace_word("*.py", "area", "size")).then(say("Done."));
    let mut terminal = scene.run_in_terminal(&[]);
    assert_has!(terminal.answer("Allow?", "y\r"), "30 files", "+size(1) + areas");
    assert_eq!(terminal.exits(0).matches("Allow?").count(), 1);
    assert_eq!(scene.host.sh("grep -l '^size(.*) + areas' src/* | wc -l; cat notes.md scratch/*"), "30\narea\narea");
    scene.latest().cli("undo", &[]).ok();
    assert_eq!(scene.host.sh("git status --short"), "");
}

#[test]
fn edits_apply_in_order_and_all_or_none() {
    let scene = Scene::new();
    scene.host.sh("echo one >a; echo two >b; mkdir locked; echo three >locked/c; chmod a-w locked/c locked");
    let calls = [
        edits(&[["a", "one", "1"], ["b", "absent", "2"]]),
        edits(&[["a", "one", "1"], ["locked/c", "three", "3"]]),
        bash("cat a b locked/c"),
        edits(&[["a", "one", "1"], ["b", "two", "2"], ["./a", "1", "I"]]),
    ];
    let results = scene.results_of(FULL, calls);
    assert_has!(results[0], "nothing was changed. Change 2 of 2, b:");
    assert_has!(results[1].to_lowercase(), "locked/c", "nothing was changed");
    assert_eq!(results[2..], ["one\ntwo\nthree", "Edited a (2 replacements).\nEdited b (1 replacement)."]);
    assert_eq!(scene.host.sh("cat a b"), "I\n2");
}

#[test]
fn a_patch_adds_updates_moves_and_deletes_and_one_undo_takes_it_back() {
    let scene = with_gpt();
    scene.host.sh(&format!(
        "printf 'def a():\\r\\n    pass\\r\\ndef b():\\r\\n    pass\\r\\n' >code.py; echo 'echo hi' >run; chmod +x run; \
         echo bye >gone; {REPOSITORY}"
    ));
    let whole = "*** Add File: docs/new.md\n+# New\n*** Update File: code.py\n@@ def b():\n-    pass\n+    return 2\n\
        *** Update File: run\n*** Move to: bin/run\n@@\n-echo hi\n+echo hello\n*** Delete File: gone";
    let results = scene.results_of(GPT, [patch(whole)]);
    assert_has!(results[0], "Created docs/new.md", "Edited code.py", "bin/run", "Removed gone", "Removed run");
    assert_eq!(scene.host.read("code.py"), b"def a():\r\n    pass\r\ndef b():\r\n    return 2\r\n");
    assert_eq!(scene.host.sh("cat docs/new.md; bin/run; ls"), "# New\nhello\nbin\ncode.py\ndocs\ntracked");
    scene.latest().cli("undo", &[]).ok();
    assert_eq!(scene.host.sh("git status --short; ls"), "code.py\ngone\nrun\ntracked");
}

#[test]
fn a_patch_that_is_cut_off_or_would_overwrite_an_unread_file_changes_nothing() {
    let scene = with_gpt();
    scene.host.sh("echo one >a; echo two >b");
    let calls = [
        call("apply_patch", json!({"input": "*** Begin Patch\n*** Add File: c\n+half"})),
        patch("*** Add File: c\n+new\n*** Add File: a\n+mine"),
        patch("*** Update File: a\n*** Move to: b"),
        patch("*** Delete File: b\n*** Update File: a\n-once\n+twice"),
    ];
    let results = scene.results_of(GPT, calls);
    assert_has!(results[0], "doesn't end with *** End Patch");
    assert_has!(results[1], "read it first");
    assert_has!(results[2], "b: ", "exists");
    assert_has!(results[3], "nothing was changed");
    assert_eq!(scene.host.sh("cat *"), "one\ntwo");
}

#[test]
fn only_openais_models_are_offered_patches() {
    let scene = with_gpt();
    let offers = |model| {
        scene.results_of(&["--model", model], []);
        scene.model.last_request().offers("apply_patch")
    };
    assert_eq!([offers("lab/gpt-5"), offers("lab/m")], [true, false]);
}

#[test]
fn a_deny_rule_on_one_file_or_on_a_tool_stops_the_whole_call() {
    let scene = with_gpt();
    scene.host.sh("echo one >a; echo one >kept");
    let calls = [
        edits(&[["a", "one", "1"], ["kept", "one", "1"]]),
        replace_word("*", "one", "uno"),
        patch("*** Update File: a\n-one\n+1\n*** Delete File: kept"),
        patch("*** Update File: kept\n*** Move to: free"),
    ];
    let mut results = scene.results_of(&[GPT, &["--deny", "edit:kept"]].concat(), calls);
    results.extend(scene.results_of(&[GPT, &["--deny", "write"]].concat(), [patch("*** Add File: c\n+new")]));
    results.extend(scene.results_of(&[GPT, &["--deny", "edit"]].concat(), [patch("*** Update File: a\n-one\n+1")]));
    assert!(results.iter().all(|result| result.starts_with("Denied by the user's rule")), "{results:#?}");
    assert_eq!(scene.host.sh("grep '' *"), "a:one\nkept:one");
}

#[test]
fn hooks_hear_of_each_file_and_one_refusal_stops_all() {
    let scene = with_gpt();
    let hook = |name, command| json!([{"matcher": "Edit|Write", "hooks": [{"type": "command", "name": name, "command": command}]}]);
    let guard = "tee -a ../inputs | grep -q 'project/kept' && { echo 'Not that one' >&2; exit 2; }; exit 0";
    let hooks = json!({"hooks": {"PreToolUse": hook("guard", guard), "PostToolUse": hook("log", "cat >>../inputs")}});
    scene.host.write(".mework/hooks.json", hooks.to_string());
    scene.laptop.mework(&["preset", "add", "hooked", "-w", PROJECT, "hook.guard=on", "hook.log=on"]).ok();
    scene.host.sh("echo one | tee a.txt b.txt >kept");
    let talk = scene.talk(&[GPT, &["--preset", "hooked"]].concat());
    let heard_of = |reply| {
        talk.turn("change", [reply]);
        let describe = |line: &str| {
            let input: Value = serde_json::from_str(line).unwrap();
            let path = input["tool_input"]["file_path"].as_str().unwrap();
            format!(
                "{} {}",
                input["hook_event_name"].as_str().unwrap(),
                path.trim_start_matches("/home/tester/project/")
            )
        };
        let mut heard: Vec<String> = scene.host.sh("cat ../inputs; rm ../inputs").lines().map(describe).collect();
        heard.sort();
        heard
    };
    let each = ["PostToolUse a.txt", "PostToolUse b.txt", "PreToolUse a.txt", "PreToolUse b.txt"];
    assert_eq!(heard_of(edits(&[["a.txt", "one", "two"], ["b.txt", "one", "two"]])), each);
    assert_eq!(heard_of(replace_word("*.txt", "two", "three")), each);
    assert_eq!(heard_of(patch("*** Update File: a.txt\n-three\n+one\n*** Update File: b.txt\n-three\n+one")), each);

    assert_lacks!(heard_of(replace_word("*", "one", "none")).join(" "), "PostToolUse");
    assert_has!(scene.model.last_request().last_result(), "Not that one");
    assert_eq!(scene.host.sh("cat *"), "one\none\none");
}

#[test]
fn two_hard_links_are_one_file_to_a_rename_and_to_its_undo() {
    let scene = Scene::new();
    scene.host.sh("echo old >a.py; ln a.py b.md; echo old >c.txt");
    let rename = call("edit", json!({"glob": "*.{py,md}, *.txt, !c.*", "old_text": "old", "new_text": "new"}));
    assert_has!(scene.results_of(FULL, [rename])[0], "Edited a.py");
    assert_eq!(scene.host.sh("cat a.py b.md c.txt"), "new\nnew\nold");
    scene.latest().cli("undo", &[]).ok();
    assert_eq!(scene.host.sh("cat a.py b.md"), "old\nold");
}
