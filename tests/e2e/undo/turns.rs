//! What a turn changed, and taking it back.

use mework_testkit::{HostOptions, assert_has, assert_lacks, call, eventually, say};
use serde_json::json;

use super::{COMMIT, files};
use crate::scene::*;

#[test]
fn diff_shows_and_undo_takes_back_edits_and_commands_without_touching_the_repository() {
    let scene = Scene::new();
    scene.host.sh(&format!(
        "git init -q; mkdir src; echo one >src/a; printf 'x\\r\\n' >'crlf é'; printf '\\0' >binary; echo gone >old; echo run >tool; \
         chmod +x tool; ln -s src/a link; echo '* text=auto' >.gitattributes; {COMMIT}; echo unstaged >>src/a; echo mine >untracked"
    ));
    let (before, repository) = (files(&scene.host, "."), scene.host.sh("find .git -printf '%p %T@\\n'"));
    let command = "echo more >>src/a; rm old tool 'crlf é' link untracked; mkdir -p link/deep; echo new >link/deep/b; printf '\\0\\1' >binary";
    scene
        .model
        .then(together([read("src/a"), edit("src/a", "one", "two"), bash(command), write("made/c", "c\n")]))
        .then(say("Done."));
    assert_has!(scene.start_run(FULL).finish().exits(0).stderr, "9 files changed");
    let talk = scene.latest();
    scene.host.sh("pkill -9 -x mework-agent");
    scene.laptop.kill_controller();

    let diff = talk.cli("diff", &[]).ok();
    assert_has!(
        diff,
        "--- a/src/a\n+++ b/src/a\n@@ -1,2 +1,3 @@\n-one\n+two\n unstaged\n+more",
        "--- a/old\n+++ /dev/null"
    );
    assert_has!(diff, "+++ b/link/deep/b", "Binary files a/binary and b/binary differ");
    assert_has!(
        talk.cli("undo", &[]).ok(),
        "restored /home/tester/project/old · SSH: devbox",
        "removed  /home/tester/project/made/c"
    );
    assert_eq!((files(&scene.host, "."), scene.host.sh("find .git -printf '%p %T@\\n'")), (before, repository));
    assert_has!(talk.cli("undo", &[]).fails(1), "no turn of this conversation has changes to undo");
    assert_has!(talk.turn("why?", []).results.join("\n"), "The user undid your changes to 9 files");
}

#[test]
fn a_file_that_someone_changed_since_is_never_overwritten_unasked() {
    let scene = Scene::new();
    let talk = scene.talk(FULL);
    let change = || {
        talk.turn("write", [bash("echo model >a; echo model >b")]);
        scene.host.sh("echo user >>a");
    };
    change();
    assert_has!(talk.cli("undo", &[]).fails(1), "SSH: devbox /home/tester/project/a", "Nothing was changed");
    let mut terminal = scene.laptop.in_terminal(&["conversation", "undo", &talk.id]);
    terminal.answer("Go ahead?", "\r");
    terminal.exits(1);
    assert_eq!(scene.host.sh("cat a b"), "model\nuser\nmodel");
    talk.cli("undo", &["--yes"]).ok();
    assert_eq!(scene.host.sh("ls"), "");

    change();
    assert_has!(talk.cli("undo", &["--keep-changed"]).exits(0).stderr, "a was changed since, and is left as it is");
    assert_eq!(scene.host.sh("cat *"), "model\nuser");
    talk.cli("undo", &["--yes"]).ok();
    assert_eq!(scene.host.sh("ls"), "");
}

#[test]
fn what_the_user_changes_during_a_turn_of_edits_is_not_taken_for_the_models() {
    let scene = Scene::new();
    let talk = scene.talk(FULL);
    scene.model.then(together([write("a", "model"), write("b", "model")]));
    talk.send("write");
    scene.model.wait_for_request(3);
    scene.host.sh("echo user >b; echo user >c");
    scene.model.then(say("Done."));
    talk.wait_until_idle();
    talk.cli("undo", &["--keep-changed"]).ok();
    assert_eq!(scene.host.sh("grep . *"), "b:user\nc:user");
}

#[test]
fn turns_are_undone_one_by_one_or_by_number_or_by_file() {
    let scene = Scene::new();
    let talk = scene.talk(FULL);
    talk.turn("first", [bash("echo 1 >a")]);
    talk.turn("second", [bash("echo 2 >a; echo 2 >b")]);
    talk.turn("third", [bash("echo 3 >c; echo 3 >d")]);
    talk.turn("only talk", [bash("ls"), bash("touch e; rm e")]);
    assert_eq!(talk.cli("changes", &[]).ok(), "2  1 file   first\n3  2 files  second\n4  2 files  third");
    assert_has!(talk.cli("diff", &["--all", "a"]).ok(), "--- /dev/null\n+++ b/a\n@@ -0,0 +1,1 @@\n+2");
    assert_has!(talk.cli("diff", &["--turn", "1"]).fails(2), "these did: 2, 3, 4");
    assert_has!(talk.cli("undo", &["--turn", "2"]).fails(1), "project/a");

    let mut left = Vec::new();
    for arguments in [&["./c"][..], &["--turn", "3"], &[], &[]] {
        talk.cli("undo", arguments).ok();
        left.push(scene.host.sh("grep -rH . | sort | xargs"));
    }
    assert_eq!(left, ["a:2 b:2 d:3", "a:1 d:3", "a:1", ""]);
}

#[test]
fn small_ignored_files_come_back_and_ignored_folders_are_neither_kept_nor_harmed() {
    let scene = Scene::new();
    scene.host.sh(&format!(
        "git init -q; mkdir -p app/dist; cd app; echo 1 | tee vendored.log >dist/tracked; {COMMIT}; \
         printf 'build/\\ndist/\\n*.log\\n' >../.gitignore; echo .env >.gitignore; echo private >>../.git/info/exclude; \
         mkdir build; echo 1 | tee .env private build/out build/edited >edited.log"
    ));
    let command = "echo 2 | tee vendored.log dist/tracked private >build/out; rm .gitignore";
    let calls = [bash(command), read("build/edited"), edit("build/edited", "1", "2")];
    scene.model.then(together(calls)).then(say("Done."));
    scene.laptop.mework(&["run", "-w", "devbox:project/app", "--security", "full", "go"]).ok();

    assert_lacks!(scene.latest().cli("diff", &[]).ok(), "build/out", "b/.env");
    scene.latest().cli("undo", &[]).ok();
    let state = scene.host.sh("cd app; grep . .env .gitignore *.log private dist/* build/* | xargs");
    let expected =
        ".env:1 .gitignore:.env edited.log:1 vendored.log:1 private:1 dist/tracked:1 build/edited:1 build/out:2";
    assert_eq!(state, expected);
}

#[test]
fn changes_inside_a_nested_repository_are_undone_too() {
    let scene = Scene::new();
    scene.host.sh(&format!(
        "git init -q empty; git init -q lib; cd lib; echo 1 >a; {COMMIT}; git init -q inner; echo 1 >inner/b"
    ));
    let before = files(&scene.host, ".");
    scene.results_of(FULL, [bash("echo 2 | tee lib/a lib/inner/b >empty/c")]);
    scene.latest().cli("undo", &[]).ok();
    assert_eq!(files(&scene.host, "."), before);
}

#[test]
fn undo_needs_no_git() {
    let scene = Scene::on(HostOptions {
        setup: "for git in /usr/bin/git /usr/local/bin/git; do [ ! -e $git ] || mount --bind /dev/null $git; done",
        ..HostOptions::USUAL
    });
    scene.host.sh("echo old >a; chmod 600 a");
    scene.results_of(
        FULL,
        [together([read("a"), edit("a", "old", "new"), write("b", ""), bash("echo more >>a; touch c")])],
    );
    assert_has!(scene.latest().cli("undo", &[]).exits(0).stderr, "Undid turn 1");
    assert_eq!(scene.host.sh("ls; cat a; stat -c %a a"), "a\nold\n600");
}

#[test]
fn past_the_cap_on_copies_commands_still_run_and_undo_names_what_has_none() {
    let scene = Scene::new();
    scene.host.sh("for n in $(seq 10 49); do truncate -s 4M $n.log; done; git init -q; echo '*.log' >.gitignore");
    assert_eq!(scene.results_of(FULL, [bash("rm 10.log 49.log; echo ran")]), ["ran"]);
    let question = scene.latest().cli("undo", &[]).fails(1);
    assert_has!(question, "49.log can't be put back");
    assert_lacks!(question, "10.log");
    assert!(scene.host.sh("du -sm ~/.mework/agent/undo | cut -f1").parse::<u32>().unwrap() < 140);
}

#[test]
fn a_branch_can_rewind_the_files_on_each_machine_with_the_history() {
    let (scene, other) = (Scene::new(), host());
    scene.laptop.add_host("gpu", &other, "");
    let talk = scene.talk(&["--security", "full", "-w", "gpu:project"]);
    talk.turn("keep this", [write("a", "1")]);
    talk.turn("from here", [bash("echo 2 >a").and("bash", json!({"command": "touch there", "workspace": 2}))]);
    talk.turn("and this", [call("write", json!({"path": "b", "content": ""}))]);
    talk.cli("branch", &[&talk.entry("from here")]).ok();
    assert_eq!(other.sh("ls"), "there");

    let branch = scene.talk_of(talk.cli("branch", &[&talk.entry("from here"), "--rewind"]).ok());
    assert_eq!((scene.host.sh("ls; cat a"), other.sh("ls")), ("a\n1".into(), String::new()));
    branch.cli("redo", &[]).ok();
    assert_eq!((scene.host.sh("ls; cat a"), other.sh("ls")), ("a\nb\n2".into(), "there".into()));
    assert_has!(talk.cli("redo", &[]).fails(1), "there is no undo to redo");
    assert_has!(talk.cli("branch", &[&talk.entry("from here"), "--rewind"]).exits(0).stderr, "conversation redo");
    branch.cli("undo", &[]).ok();
    assert_eq!(scene.host.sh("ls"), "");
}

#[test]
fn what_the_user_changes_after_the_controller_has_crashed_is_not_the_turns() {
    let scene = Scene::new();
    scene.model.then(together([write("written", "1"), bash("touch made")]));
    let _run = scene.start_run(FULL);
    scene.model.wait_for_request(2);
    assert_has!(scene.latest().cli("diff", &[]).ok(), "b/made", "b/written");
    assert_has!(scene.latest().cli("undo", &[]).fails(1), "a turn is running");
    scene.laptop.kill_controller();
    scene.host.sh("echo mine >users");

    scene.latest().cli("undo", &[]).ok();
    assert_eq!(scene.host.sh("ls"), "users");
}

#[test]
fn after_the_agent_has_crashed_what_a_command_may_have_changed_is_undone_only_after_asking() {
    let scene = Scene::new();
    scene.model.then(together([write("sure", "1"), bash("touch perhaps; sleep 600")]));
    let _run = scene.start_run(FULL);
    scene.host.wait_for_file("perhaps");
    scene.laptop.kill_controller();
    scene.host.sh("pkill -9 -x mework-agent; echo mine >users");

    assert_has!(scene.latest().cli("undo", &[]).fails(1), "project/perhaps", "project/users");
    scene.latest().cli("undo", &["--keep-changed"]).ok();
    assert_eq!(scene.host.sh("ls"), "perhaps\nusers");
}

#[test]
fn undo_never_writes_through_a_link_that_has_taken_a_folders_place() {
    let scene = Scene::new();
    scene.host.sh("mkdir src ../elsewhere; echo 1 >src/a; echo theirs >../elsewhere/a");
    scene.results_of(FULL, [bash("echo 2 >src/a")]);
    scene.host.sh("rm -r src; ln -s ../elsewhere src");
    assert_has!(scene.latest().cli("undo", &["--yes"]).fails(1), "has become a link");
    assert_eq!(scene.host.sh("cat ../elsewhere/a"), "theirs");
}

#[test]
fn a_home_folder_as_the_workspace_copies_none_of_meworks_own_files() {
    let scene = Scene::new();
    scene.model.then(bash("echo 1 >made")).then(say("Done."));
    scene.laptop.mework(&["run", "--security", "full", "go"]).ok();
    let changed = &scene.latest().cli("diff", &["--json"]).json()["machines"][0]["files"];
    assert_has!(changed, "/made");
    assert_lacks!(changed, ".mework");
}

#[test]
fn a_folder_can_be_undone_a_mode_is_shown_and_a_waiting_card_hides_no_earlier_turn() {
    let scene = Scene::new();
    scene.host.sh("echo 1 >tool");
    let talk = scene.talk(FULL);
    talk.turn("first", [bash("chmod +x tool; ln -s tool link")]);
    talk.turn("second", [bash("mkdir -p d/e; touch d/e/q")]);
    assert_has!(talk.cli("undo", &["d"]).exits(0).stderr, "Undid turn 3");

    talk.set(&["security=manual"]).ok();
    scene.model.then(write("new", ""));
    talk.send("third");
    talk.wait_for_card();
    assert_has!(
        talk.cli("diff", &[]).ok(),
        "diff --git a/tool b/tool\nold mode 100644\nnew mode 100755",
        "new file mode 120000"
    );
}

#[test]
fn what_is_uncommitted_is_shown_for_a_subfolder_and_before_a_first_commit() {
    let scene = Scene::new();
    let uncommitted = |folder: &str| scene.laptop.try_api("uncommitted", json!({"host": "devbox", "folder": folder}));
    let files = |folder: &str| {
        let describe = |file: &serde_json::Value| format!("{} {}", file["status"], file["path"]).replace('"', "");
        Vec::from_iter(uncommitted(folder).unwrap()["files"].as_array().unwrap().iter().map(describe))
    };
    let refusal = uncommitted("project").unwrap_err()["message"].to_string();
    assert!(refusal.contains("SSH: devbox: /home/tester/project: ") && refusal.contains("git repository"), "{refusal}");

    scene.host.sh("git init -q; mkdir sub; echo 1 >top; echo 1 >'sub/a b'; git add top");
    assert_eq!(files("project"), ["created /home/tester/project/sub/a b", "created /home/tester/project/top"]);
    scene.host.sh("git add .; git -c user.name=t -c user.email=t@t commit -qm all; echo 2 >top; echo 2 >'sub/a b'");
    assert_eq!(files("project/sub"), ["changed /home/tester/project/sub/a b"]);
    assert!(uncommitted("project/sub").unwrap()["files"][0]["diff"].as_str().unwrap().ends_with("-1\n+2\n"));
}

#[test]
fn listing_uncommitted_changes_runs_no_filter_of_the_repositorys() {
    let scene = Scene::on(HostOptions { setup: &format!("cd project; {REPOSITORY}"), ..HostOptions::USUAL });
    scene.host.sh("git config filter.x.clean 'touch ~/ran; cat'; git config filter.x.required true; \
                   echo '* filter=x' >.gitattributes; echo new >tracked");
    assert_has!(scene.laptop.api("uncommitted", json!({"host": "devbox", "folder": "project"})), "tracked", "+new");
    assert_eq!(scene.host.sh("ls ~"), "project");
}

#[test]
fn a_slow_snapshot_holds_up_no_write() {
    let scene = Scene::on(HostOptions {
        setup: r#"touch project/source; git -C project init -q; git -C project add .; cp /usr/bin/git git; mkfifo gate
            printf '#!/bin/sh\ncase "$*" in *--ignored*) touch ~/stalled; cat ~/gate 2>/dev/null;; esac\nexec ~/git "$@"' >slow
            chmod +x slow; for git in /usr/bin/git /usr/local/bin/git; do [ ! -e $git ] || mount --bind slow $git; done"#,
        ..HostOptions::USUAL
    });
    let spawn = call("agent_spawn", json!({"name": "builder", "prompt": "Build.", "agent_type": "implementer"}));
    scene.model.cast([
        ("do it", vec![spawn, questions(), write("own", ""), wait_for_tasks()]),
        ("Build.", vec![bash("touch built")]),
    ]);
    let mut run = scene.run_in_terminal(FULL);
    eventually(|| scene.host.sh("ls ~ | grep -c stalled || :"), "1");
    let talk = scene.latest();
    talk.answer(json!({"decision": "answers", "answers": []}));
    scene.host.wait_for_file("own");
    scene.tool("write", json!({"path": "../other", "content": ""})).ok();
    assert_eq!(scene.host.sh("ls . ../other | xargs"), "../other .: own source");
    scene.host.sh("mv ~/gate ~/open; : >~/open");
    run.exits(0);
    assert_eq!(scene.host.sh("ls"), "built\nown\nsource");
}
