//! The errors that an edit brings.

use mework_testkit::{assert_has, assert_lacks, eventually};

use super::*;

/// Goes on with turns until the model has heard `phrase`, since a busy machine may take longer than an edit waits.
#[track_caller]
fn hear(talk: &Talk, phrase: &str) {
    eventually(|| talk.turn("anything new?", [call("ls", json!({}))]).holds(phrase), true);
}

#[test]
fn a_real_servers_new_errors_are_told_once_and_old_ones_never() {
    let scene = with_servers();
    allow_late_errors(&scene);
    scene.host.sh("echo 'int a;' >first.c; printf 'int b(void) { return ancient; }\\nint c = 1;\\n' >second.c; \
         echo 'a = 0' >first.py; printf 'b = ancient\\nc = 1\\n' >second.py");
    for (ending, error) in
        [("c", "error: Use of undeclared identifier 'fresh'"), ("py", "error: \"fresh\" is not defined")]
    {
        let talk = scene.talk(FULL);
        let path = format!("second.{ending}");
        talk.turn("edit", [about_file("symbols", &format!("first.{ending}")), edit(&path, "c = 1", "c = fresh")]);
        hear(&talk, &format!("{path}:2: {error}"));
        // This moves the error, which is no news. The next one shows that the server has caught up.
        talk.turn("edit", [edit(&path, "ancient", "ancient "), edit(&path, "c = fresh", "c = later + fresh")]);
        hear(&talk, &error.replace("fresh", "later"));
        let results = scene.model.last_request().results.join("\n");
        assert_eq!(results.matches(error).count(), 1, "{results}");
        assert_lacks!(results, "ancient");
    }
}

#[test]
fn errors_that_are_quick_come_with_the_edits_result() {
    let scene = with_declared(scripted(""));
    allow_late_errors(&scene);
    let talk = scene.talk(TOY);
    talk.turn("start", [about_file("diagnostics", "a.toy")]);
    // On a busy machine, some are not quick.
    let mut attempts = 0..;
    let is_told_at_once = || {
        let path = format!("{}.toy", attempts.next().unwrap());
        let told = format!("Created {path} (2 lines).\nNew errors:\n{path}:2: error: BAD");
        talk.turn("write", [write(&path, "good\nBAD\n")]).results.contains(&told)
    };
    eventually(is_told_at_once, true);
}

#[test]
fn errors_that_are_slow_come_as_a_notice_and_only_to_the_editor() {
    let scene = with_declared(scripted("slow"));
    scene.host.sh("mkfifo ../gate");
    let (editor, other) = (scene.talk(TOY), scene.talk(TOY));
    let request = editor.turn("edit", [about_file("diagnostics", "a.toy"), edit("a.toy", "two", "BAD two")]);
    assert_eq!(request.results, ["No errors or warnings.", "Edited a.toy (1 replacement)."]);
    scene.host.sh("echo >../gate");
    assert_eq!(result(&other, about_file("diagnostics", "a.toy")), "a.toy:2: error: BAD two");
    assert!(!scene.model.last_request().holds("new_errors"));
    assert_has!(editor.turn("and now?", []).body, "new_errors", "a.toy:2: error: BAD two");
    assert_eq!(editor.turn("and now?", []).body.to_string().matches("error: BAD two").count(), 1);
}

#[test]
fn rust_analyzer_checks_a_file_that_an_edit_creates() {
    let scene = with_servers();
    allow_late_errors(&scene);
    scene.host.write("Cargo.toml", "[package]\nname = \"a\"\n");
    scene.host.write("src/lib.rs", "pub mod late;\n");
    let talk = scene.talk(FULL);
    assert_has!(result(&talk, about_file("diagnostics", "src/lib.rs")), "file not found for module `late`");
    talk.turn("write", [write("src/late.rs", "pub fn one() { missing() }\n")]);
    hear(&talk, "src/late.rs:1: error: cannot find function `missing`");
}
