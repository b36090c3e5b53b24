//! Undo destroys nothing that it can't give back, and claims nothing that it did not do.

use mework_testkit::{HostOptions, assert_has, assert_lacks, say};

use super::{COMMIT, files, working_files};
use crate::scene::*;

const LARGE: &str = "large() { echo $1 >$1; truncate -s 17M $1; }";

/// Undo asks nothing and gives back the files as they were, and so does redo. Twice.
#[track_caller]
fn assert_there_and_back(scene: &Scene, commands: &[&str]) {
    let before = working_files(&scene.host);
    for command in commands {
        scene.model.then(bash(command));
    }
    let talk = scene.talk(FULL);
    let after = working_files(&scene.host);
    assert_ne!(before, after, "{commands:?}");
    for _ in 0..2 {
        assert_has!(talk.cli("undo", &[]).exits(0).stderr, "Undid turn 1", "mework conversation redo");
        assert_eq!(working_files(&scene.host), before, "{commands:?}");
        assert_has!(talk.cli("redo", &[]).exits(0).stderr, "Took back the undo of turn 1.");
        assert_eq!(working_files(&scene.host), after, "{commands:?}");
    }
}

/// Gives the question.
#[track_caller]
fn assert_undo_asks(scene: &Scene, talk: &Talk) -> String {
    let before = files(&scene.host, ".");
    let question = talk.cli("undo", &[]).fails(1);
    assert_has!(question, "Nothing was changed");
    assert_eq!(files(&scene.host, "."), before);
    question
}

#[test]
fn what_was_moved_within_the_workspace_goes_back_whatever_it_is() {
    let scene = Scene::new();
    scene.host.sh(&format!(
        "{LARGE}; git init -q; mkdir -p app/uploads/2024 app/node_modules; echo 1 >app/main; printf '.env\\n/app/uploads/\\nnode_modules\\n' >.gitignore; \
         {COMMIT}; echo secret >.env; chmod 600 .env; echo photo >app/uploads/2024/a; large app/uploads/video; echo x >app/node_modules/x; \
         large data.csv; large other.csv; echo latin >$(printf 'caf\\351'); echo hidden >unreadable; chmod 0 unreadable"
    ));
    assert_there_and_back(&scene, &["mv .env .env.bak"]);
    assert_there_and_back(&scene, &["git mv app server"]);
    assert_there_and_back(
        &scene,
        &["mkdir old; mv data.csv old", "chmod 400 old/data.csv; mv old older; chmod 500 older"],
    );
    assert_there_and_back(
        &scene,
        &["chmod 700 older; mv other.csv swap; mv older/data.csv other.csv; mv swap older/data.csv"],
    );
    assert_there_and_back(&scene, &["mv caf* cafe"]);
    assert_there_and_back(&scene, &["chmod 644 unreadable"]);
}

#[test]
fn a_path_may_become_another_kind_of_thing_and_modes_come_back_exactly() {
    let scene = Scene::new();
    scene
        .host
        .sh("git init -q; echo .env >.gitignore; mkdir data empty; echo 1 >data/a; echo 1 >file; echo secret >.env; \
         chmod 600 .env; chmod 2750 data; chmod 664 data/a; chmod 711 empty");
    assert_there_and_back(&scene, &["mv data store && ln -s store data"]);
    assert_there_and_back(&scene, &["echo 2 >data/a"]);
    assert_there_and_back(&scene, &["rm file; mkdir file"]);
    assert_there_and_back(&scene, &["rm .env; rmdir empty; rm -r store; echo now a file >store"]);
    assert_there_and_back(&scene, &["mkdir -p read/only; echo 1 >read/only/a; chmod -R a-w read"]);
}

#[test]
fn what_undo_removes_is_kept_whatever_its_size_also_on_another_file_system() {
    let on_its_own_disk = "mount -t tmpfs -o uid=4242 disk project";
    for late_setup in ["", on_its_own_disk] {
        let scene = Scene::on(HostOptions { late_setup, ..HostOptions::USUAL });
        scene.results_of(
            FULL,
            [bash(&format!("{LARGE}; large made; mkdir -p app/node_modules/a; echo 1 >app/node_modules/a/b"))],
        );
        let talk = scene.latest();
        scene.host.sh("echo the user\\'s >>made");
        let before = files(&scene.host, ".");
        assert_has!(assert_undo_asks(&scene, &talk), "made was changed since");
        talk.cli("undo", &["--yes"]).ok();
        assert_eq!(scene.host.sh("ls"), "");
        scene.host.sh("pkill -9 -x mework-agent");
        scene.laptop.kill_controller();
        talk.cli("redo", &[]).ok();
        assert_eq!(files(&scene.host, "."), before);
    }
}

#[test]
fn where_there_is_no_room_to_keep_a_file_undo_asks() {
    let late_setup = "mkdir -p .mework/agent/undo; mount -t tmpfs -o uid=4242,size=4m small .mework/agent/undo; chown -R 4242 .mework";
    let scene = Scene::on(HostOptions { late_setup, ..HostOptions::USUAL });
    scene.results_of(FULL, [bash("head -c 17M /dev/urandom >made")]);
    assert_has!(assert_undo_asks(&scene, &scene.latest()), "made can't be kept", "destroys it for good");
    assert_has!(scene.latest().cli("undo", &["--yes"]).exits(0).stderr, "made could not be kept");
    assert_eq!(scene.host.sh("ls"), "");
}

#[test]
fn what_redo_replaces_comes_back_with_the_next_undo() {
    let scene = Scene::new();
    scene.host.sh("echo original >a");
    scene.results_of(FULL, [bash("echo model >a")]);
    let talk = scene.latest();
    talk.cli("undo", &[]).ok();
    scene.host.sh("echo user >>a");
    assert_has!(talk.cli("redo", &[]).fails(1), "a was changed since", "Nothing was changed");
    talk.cli("redo", &["--yes"]).ok();
    assert_eq!(scene.host.sh("cat a"), "model");
    assert_has!(talk.cli("delete", &[]).fails(1), "project/a", "may be the only copy");
    assert_has!(talk.turn("why?", []).results.join("\n"), "The user took back an undo");
    talk.cli("undo", &[]).ok();
    assert_eq!(scene.host.sh("cat a"), "original\nuser");
    talk.cli("redo", &[]).ok();
    assert_has!(talk.cli("delete", &[]).fails(1), "project/a", "may be the only copy");
    talk.cli("undo", &[]).ok();
    assert_eq!(scene.host.sh("cat a"), "original\nuser");
    talk.cli("delete", &[]).ok();
}

#[test]
fn a_file_from_elsewhere_is_not_removed_unasked() {
    let scene = Scene::new();
    scene.host.sh("mkdir ~/Downloads; for n in 1 2 3; do echo $n >~/Downloads/$n.csv; done; echo 4 >/tmp/4.csv");
    let cases = [
        (vec!["mv ~/Downloads/1.csv ."], "1.csv is older"),
        (vec!["mv ~/Downloads/2.csv .", "mkdir in; mv 2.csv in"], "in/2.csv is older"),
        (vec!["mv ~/Downloads/3.csv .", "gzip 3.csv"], "3.csv.gz"),
        (vec!["mv /tmp/4.csv ."], "4.csv is older"),
    ];
    for (commands, doubt) in cases {
        for command in commands {
            scene.model.then(bash(command));
        }
        let talk = scene.talk(FULL);
        assert_has!(assert_undo_asks(&scene, &talk), doubt);
        let before = files(&scene.host, ".");
        assert_has!(talk.cli("undo", &["--yes"]).exits(0).stderr, "not put back where it came from", "except as noted");
        assert_has!(talk.cli("delete", &[]).fails(1), "may be the only copy", "Nothing was changed");
        talk.cli("redo", &[]).ok();
        assert_eq!(files(&scene.host, "."), before);
        talk.cli("delete", &[]).ok();
    }
    assert_there_and_back(&scene, &["cp -p 1.csv copy.csv; gzip 4.csv"]);
}

#[test]
fn what_has_no_copy_is_never_reported_as_undone() {
    let scene = Scene::new();
    scene.host.sh(&format!(
        "{LARGE}; git init -q; printf 'uploads\\nlogs\\n' >.gitignore; mkdir -p uploads logs/old; echo 1 | tee uploads/a logs/old/a >small; \
         large zipped.csv; large removed.csv; large appended.csv; large moved.csv"
    ));
    let cases = [
        ("gzip zipped.csv", "zipped.csv.gz may hold what is left"),
        ("rm removed.csv", "removed.csv can't be put back"),
        ("echo more >>appended.csv", "appended.csv can't be put back"),
        ("mv moved.csv there.csv; echo more >>there.csv", "there.csv may hold what is left"),
        ("rm -r uploads", "uploads can't be put back"),
    ];
    for (command, doubt) in cases {
        scene.results_of(FULL, [bash(&format!("{command}; echo 2 >small"))]);
        let talk = scene.latest();
        assert_has!(assert_undo_asks(&scene, &talk), doubt);
        let said = talk.cli("undo", &["--yes"]).exits(0).stderr;
        assert_has!(said, "can't be put back", "Only a part of turn 1 could be undone");
        assert_lacks!(said, "Undid");
        assert_eq!(scene.host.sh("cat small"), "1");
        assert_has!(talk.cli("undo", &[]).fails(1), "no turn of this conversation has changes to undo");
    }

    scene.results_of(FULL, [bash("echo 2 | tee small >logs/old/a")]);
    assert_has!(scene.latest().cli("undo", &[]).exits(0).stderr, "project/logs was not kept", "Only a part");

    scene.results_of(FULL, [bash("tar cf logs.tar logs/old --remove-files")]);
    assert_has!(assert_undo_asks(&scene, &scene.latest()), "logs.tar may hold what is left");

    let refusal = &scene.results_of(FULL, [read("appended.csv"), write("appended.csv", "")])[1];
    assert_lacks!(refusal, "Overwrote");
    assert_eq!(scene.host.sh("tail -c 5 appended.csv"), "more");
}

#[test]
fn an_ignored_folder_that_the_user_has_filled_since_is_not_taken_unasked() {
    let scene = Scene::new();
    scene.host.sh("git init -q; printf 'uploads\\nnode_modules\\n' >.gitignore");
    scene.results_of(FULL, [bash("mkdir uploads node_modules; touch node_modules/a")]);
    scene.host.sh("echo photo >uploads/a");
    let question = assert_undo_asks(&scene, &scene.latest());
    assert_has!(question, "uploads was changed since");
    assert_lacks!(question, "node_modules");
}

#[test]
fn when_head_has_moved_undo_says_so_and_asks() {
    let scene = Scene::new();
    scene.host.sh(&format!(
        "git init -qb main; echo 1 >a; {COMMIT}; git switch -qc feature; for n in $(seq 30); do echo $n >f$n; done; {COMMIT}; git pack-refs --all"
    ));
    scene.results_of(FULL, [bash("git switch main")]);
    let talk = scene.latest();
    assert_has!(assert_undo_asks(&scene, &talk), "project has had its Git HEAD moved from feature at", "to main at");
    assert_has!(talk.cli("undo", &["--keep-changed"]).exits(0).stderr, "its files are left as they are");
    assert_eq!(scene.host.sh("git status --short"), "");

    // The user's own commit after a turn moves it too.
    talk.turn("edit", [write("b", "new")]);
    scene.host.sh(COMMIT);
    assert_has!(assert_undo_asks(&scene, &talk), "HEAD moved");
    talk.cli("undo", &["--yes"]).ok();
    assert_eq!(scene.host.sh("git status --short"), " D b");
}

#[test]
fn a_damaged_snapshot_heals_and_one_that_fails_warns_at_the_time() {
    let late_setup = "mkdir -p .mework/agent/undo; mount -t tmpfs -o uid=4242,size=4m small .mework/agent/undo; chown -R 4242 .mework";
    let scene = Scene::on(HostOptions { late_setup, ..HostOptions::USUAL });
    scene.host.sh("echo 0 >a");
    assert_there_and_back(&scene, &["echo 1 >a"]);
    for (number, damage) in ["truncate -s 9 $file", "rm $file"].into_iter().enumerate() {
        scene.host.sh(&format!("for file in ~/.mework/agent/undo/shadows/*/*; do {damage}; done"));
        assert_there_and_back(&scene, &[&format!("echo {number} >>a")]);
    }

    scene.host.sh("head -c 5M /dev/urandom >too-much");
    scene.model.then(bash("rm too-much")).then(say("Done."));
    let said = scene.start_run(FULL).finish().exits(0).stderr;
    assert_has!(said, "SSH: devbox: what commands changed in /home/tester/project was not kept", "space");
    assert_has!(scene.latest().cli("undo", &[]).fails(1), "nothing of turn 1 could be undone");
    assert_there_and_back(&scene, &["echo healed >a"]);
}

#[test]
fn a_file_that_is_undone_by_itself_shows_as_undone_and_can_be_redone_by_itself() {
    let scene = Scene::new();
    scene.results_of(FULL, [bash("echo 1 | tee a b >c")]);
    let talk = scene.latest();
    talk.cli("undo", &["a"]).ok();
    talk.cli("undo", &["b"]).ok();
    let diff = talk.cli("diff", &[]).exits(0);
    assert_has!(diff.stderr, "project/a is undone", "project/b is undone");
    assert_eq!(diff.ok().matches("+++").count(), 1);
    assert_has!(talk.cli("changes", &[]).ok(), "3 files, 2 undone");

    talk.cli("redo", &["a"]).ok();
    assert_eq!(scene.host.sh("ls"), "a\nc");
    let files = talk.cli("diff", &["--json"]).json()["machines"][0]["files"].take();
    assert_eq!([0, 1, 2].map(|at| files[at]["is_undone"] == true), [false, true, false]);
    assert_has!(talk.cli("redo", &["c"]).fails(1), "there is no undo to redo in c");
}

#[test]
fn a_write_inside_an_ignored_folder_that_then_moves_is_undone_where_it_was_made() {
    let scene = Scene::new();
    scene.host.sh("git init -q; echo uploads >.gitignore; mkdir -p app/uploads; echo photo >app/uploads/a");
    scene.results_of(FULL, [write("app/uploads/new", "1"), bash("mv app server")]);
    scene.latest().cli("undo", &[]).ok();
    assert_eq!(scene.host.sh("find * -type f"), "app/uploads/a");
    scene.latest().cli("redo", &[]).ok();
    assert_eq!(scene.host.sh("find * -type f | sort"), "server/uploads/a\nserver/uploads/new");

    scene.host.sh("rm -r server");
    scene.results_of(FULL, [write("app/uploads/new", "1"), bash("mv app server")]);
    scene.latest().cli("undo", &[]).ok();
    assert_eq!(scene.host.sh("ls"), "");
    scene.latest().cli("redo", &[]).ok();
    assert_eq!(scene.host.sh("find * -type f"), "server/uploads/new");
}

#[test]
fn each_name_of_a_file_comes_back_however_that_name_was_kept() {
    let scene = Scene::new();
    scene.host.sh("echo small >a; ln a b");
    assert_there_and_back(&scene, &["truncate -s 17M a"]);
    scene.host.sh("echo small >c");
    assert_there_and_back(&scene, &["chmod 444 c; ln c d"]);
}

#[test]
fn a_hard_link_comes_back_as_one_or_undo_says_that_it_has_not() {
    let scene = Scene::new();
    scene.host.sh("echo 1 | tee a b d >c; ln a a2; ln b b2; ln c ../c2; ln d d2");
    scene.results_of(FULL, [bash("rm a b b2 c; sed -i s/1/2/ d")]);
    let said = scene.latest().cli("undo", &[]).exits(0).stderr;
    assert_has!(said, "project/c is back as a copy");
    assert_eq!(said.matches("as a copy").count(), 1);
    assert_eq!(scene.host.sh("stat -c %n:%h * | xargs"), "a:2 a2:2 b:2 b2:2 c:1 d:2 d2:2");
}

#[test]
fn undo_names_what_it_leaves_on_purpose() {
    let scene = Scene::new();
    scene.host.sh(&format!(
        "git init -q; printf 'node_modules\\n__pycache__\\nlogs\\n' >.gitignore; mkdir node_modules logs; echo 1 >a; {COMMIT}"
    ));
    scene.results_of(FULL, [bash("mkdir node_modules/left-pad __pycache__; git mv a b; touch 'two\nlines'")]);
    let talk = scene.latest();
    talk.turn("log", [bash("touch logs/today")]);
    assert_has!(assert_undo_asks(&scene, &talk), "turn 2, which can't be undone", "project/logs");
    let undone = talk.cli("undo", &["--yes"]).exits(0);
    assert_has!(
        undone.stderr,
        "stay: /home/tester/project/node_modules\n",
        "staged changes to /home/tester/project/a, /home/tester/project/b",
        "Undid turn 1, except as noted."
    );
    assert_has!(undone.ok(), "two\\nlines");
    assert_has!(talk.cli("undo", &[]).fails(1), "no turn of this conversation has changes to undo");
}

#[test]
fn outside_git_a_folder_is_not_generated_just_because_it_is_called_build() {
    let scene = Scene::new();
    scene.host.sh("mkdir build dist; echo by hand | tee build/release.sh >dist/notes");
    assert_there_and_back(&scene, &["echo oops >build/release.sh; rm -r dist"]);
}

#[test]
fn a_draft_that_a_crash_left_goes_when_the_undo_is_repeated() {
    let scene = Scene::new();
    scene.host.sh("echo 1 >a");
    scene.results_of(FULL, [bash("rm a")]);
    scene.host.sh("touch -d '1 minute ago' .mework-draft-x7Gq2b");
    scene.latest().cli("undo", &[]).ok();
    assert_eq!(scene.host.sh("ls -A"), "a");
}

#[test]
fn what_came_out_of_a_stash_or_a_generated_folder_is_not_removed_unasked() {
    let scene = Scene::new();
    scene.host.sh(&format!(
        "git init -q; echo build >.gitignore; echo 1 >a; {COMMIT}; mkdir build; echo photo >build/a; \
         echo work >a; git -c user.name=t -c user.email=t@t stash -q"
    ));
    scene.results_of(FULL, [bash("git stash pop")]);
    assert_has!(assert_undo_asks(&scene, &scene.latest()), "stash popped or dropped");
    for commands in [
        vec!["tar czf build.tgz build --remove-files"],
        vec!["tar czf build.tgz build", "rm -r build"],
        vec!["tar czf build.tgz build/a --remove-files"],
    ] {
        scene.host.sh("rm -f build.tgz; mkdir -p build; echo photo >build/a");
        for command in commands {
            scene.model.then(bash(command));
        }
        assert_has!(assert_undo_asks(&scene, &scene.talk(FULL)), "build.tgz may hold what is left");
    }
}

#[test]
fn a_copy_is_not_removed_unasked_once_any_later_command_has_destroyed_the_original() {
    let scene = Scene::new();
    scene.host.sh("git init -q; printf 'build\\nuploads\\n' >.gitignore");
    let cases = [
        ("tar czf copy.tgz uploads", "rm uploads/*"),
        ("tar czf copy.tgz build", "rm -r build"),
        ("cp big copy.bin", "rm big"),
        ("cp big copy.bin", ": >big"),
    ];
    for (copy, destroy) in cases {
        for is_one_turn in [true, false] {
            scene.host.sh(&format!(
                "{LARGE}; rm -f copy.*; mkdir -p build uploads; echo 1 | tee build/a >uploads/a; large big"
            ));
            scene.model.then(bash(copy));
            if is_one_turn {
                scene.model.then(bash(destroy));
            }
            let talk = scene.talk(FULL);
            if !is_one_turn {
                talk.turn("go on", [bash(destroy)]);
            }
            assert_has!(talk.cli("undo", &["--turn", "1"]).fails(1), "project/copy.", "may hold what is left");
            talk.cli("undo", &["--turn", "1", "--yes"]).ok();
            assert_has!(talk.cli("delete", &[]).fails(1), "project/copy.", "may be the only copy");
        }
    }
    scene.host.sh("mkdir -p build; echo 1 >build/a");
    scene.results_of(FULL, [bash("rm -r build"), bash("mkdir build; echo 2 >build/a"), bash("tar czf new.tgz build")]);
    scene.latest().cli("undo", &[]).ok();
}

#[test]
fn a_turn_warns_at_once_when_it_removes_what_has_no_copy() {
    let scene = Scene::new();
    scene.host.sh(&format!(
        "{LARGE}; git init -q; echo uploads >.gitignore; mkdir uploads; echo photo >uploads/a; large gone; large moved; \
         large moved-out; large emptied; mkdir ~/second"
    ));
    scene.model.then(bash("rm gone uploads/a; : >emptied; mv moved there; mv moved-out ~/second")).then(say("Done."));
    let said = scene.start_run(&["-w", "devbox:~/second", "--security", "full"]).finish().exits(0).stderr;
    assert_has!(said, "project/gone is gone", "project/emptied is gone", "project/uploads was not kept");
    assert_lacks!(said, "project/moved");
}

#[test]
fn a_move_into_a_workspace_that_another_ignores_is_undone_without_a_word() {
    let scene = Scene::new();
    scene.host.sh("git init -q; echo inner >.gitignore; git init -q inner; echo 1 >a; touch -d yesterday a");
    scene.results_of(&["-w", "devbox:~/project/inner", "--security", "full"], [bash("mv a inner")]);
    assert_has!(scene.latest().cli("undo", &[]).exits(0).stderr, "Undid turn 1.");
    assert_eq!(scene.host.sh("find * -name .git -prune -o -type f -print"), "a");
}
