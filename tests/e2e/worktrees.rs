//! A conversation's own branch and checkout.

use mework_testkit::{assert_has, say};
use serde_json::json;

use crate::scene::*;

fn scene_with_a_repository() -> Scene {
    let scene = Scene::new();
    scene.host.sh(&format!("{OWN_REPOSITORY}; echo KEY=1 >.env"));
    scene
}

#[test]
fn a_worktree_keeps_its_projects_rules_hooks_and_undo_and_is_merged_with_its_fork() {
    let scene = scene_with_a_repository();
    let hooks =
        json!({"hooks": {"Stop": [{"hooks": [{"type": "command", "name": "mark", "command": "pwd >~/hook-ran-in"}]}]}});
    scene.host.write(".mework/hooks.json", hooks.to_string());
    let first = scene.talk(&[]);
    first.api("add_rule", json!({"rule": "bash:rm", "denies": true, "in_project": true}));

    let options = ["--worktree", "fix/one", "--copy", ".env", "--security", "sandboxed", "--use", "hook:mark"];
    let results = scene
        .results_of(&options, [bash("cat .env; git branch --show-current; echo new >tracked"), bash("rm tracked")]);
    assert_has!(results[1], "KEY=1", "mework/fix/one");
    assert_has!(results[2], "bash:rm");
    assert_has!(scene.host.sh("cat tracked ~/hook-ran-in"), "old\n/home/tester/.mework/worktrees/project-fix-one");
    let talk = scene.latest();
    assert_eq!(talk.view()["project"], first.view()["project"]);
    talk.cli("undo", &["--yes"]).ok();
    assert_eq!(talk.api("worktree", json!({}))["changes"]["files"], json!([]));
    talk.cli("redo", &["--yes"]).ok();

    let fork = scene.talk_of(talk.cli("fork", &[]).ok().trim());
    talk.cli("finish", &[]).fails_with("--merge");
    talk.cli("finish", &["--merge", "-m", "Renew it"]).ok();
    assert_eq!(
        scene.host.sh("cat tracked; git log -1 --format=%s; git branch; ls ~/.mework/worktrees"),
        "new\nRenew it\n* main"
    );
    assert_eq!(fork.turn("where?", [bash("pwd")]).results.last().unwrap().lines().next(), Some("/home/tester/project"));
}

#[test]
fn a_merge_that_would_cost_anything_changes_nothing_and_a_discard_asks_and_keeps_the_files() {
    let scene = scene_with_a_repository();
    let work = "echo theirs >tracked; echo KEY=2 >.env; git add -f .env; git commit -qam work; echo unsaved >extra";
    scene.results_of(&["--worktree", "one", "--security", "full"], [bash(work)]);
    let talk = scene.latest();
    let merge = || talk.try_api("finish_worktree", json!({"finish": "merge"})).unwrap_err();
    assert_eq!(merge()["problem"]["code"], "ignored_file_in_the_way");
    scene.host.sh("mv .env ~; echo mine >tracked");
    assert_eq!(merge()["problem"]["code"], "git_failed");
    scene.host.sh("git commit -qam mine; echo '# dirty' >>.gitignore");
    assert_eq!(merge()["problem"]["files"], json!(["tracked"]));
    assert_eq!(scene.host.sh("git status --porcelain; cat tracked"), " M .gitignore\nmine");
    scene.host.sh("git switch -qc other");
    assert_eq!(merge()["unconfirmed"]["concern"], "merge_target");

    talk.cli("delete", &[]).fails_with("neither merged nor discarded");
    talk.cli("finish", &["--discard"]).fails_with("3 changed files");
    talk.cli("finish", &["--discard", "--yes"]).ok();
    assert_eq!(scene.host.sh("git branch; git worktree list | wc -l"), "  main\n* other\n1");
    let place = json!({"host": "devbox", "folder": "/home/tester/project"});
    let mut asked = place.clone();
    asked["id"] = scene.laptop.api("set_aside", place)[0]["id"].clone();
    scene.laptop.api("bring_back", asked);
    assert_eq!(scene.host.sh("cd ~/.mework/worktrees/*; cat extra; git status --porcelain"), "unsaved");
}

#[test]
fn the_flag_takes_no_prompt_for_a_name_and_chat_offers_the_finish_when_it_ends() {
    let scene = Scene::new();
    let run = |arguments: &[&str]| scene.laptop.mework(&[&["run", "-w", "devbox:project/app"], arguments].concat());
    scene.host.sh("mkdir app");
    run(&["--worktree", "do it"]).fails_with("not in a Git repository");
    scene.host.sh(&format!("echo /.env >app/.worktreeinclude; {OWN_REPOSITORY}; echo A=1 >app/.env"));
    run(&["--worktree", "../up", "do it"]).fails(2);
    scene.model.then(read(".env")).then(say("Done."));
    run(&["--worktree", "do it"]).ok();
    assert_has!(scene.model.last_request().results[0], "A=1");
    scene.host.sh("cd ~/.mework/worktrees/*; echo above >.env");
    assert_eq!(scene.latest().api("worktree", json!({}))["left_out"], json!([".env"]));

    let mut chat =
        scene.laptop.in_terminal(&["chat", "-w", PROJECT, "--security", "accept-edits", "--worktree", "two"]);
    scene.model.then(write("note", "hello\n")).then(say("Written."));
    chat.answer("· context ", "Add a note\r");
    chat.wait_for("Written.");
    scene.latest().wait_until_idle();
    chat.wait_for("1 file");
    chat.press("/exit\r");
    chat.answer("[m]erge into main", "m\r");
    assert_has!(chat.exits(0), "Merged mework/two into main.");
    assert_eq!(scene.host.sh("cat note"), "hello");
}

#[test]
fn the_draft_leaves_an_empty_worktree_behind_it_and_never_one_with_work() {
    let scene = scene_with_a_repository();
    scene.host.sh("mkdir ../other");
    let [own, other] = [PROJECT, "devbox:other"]
        .map(|folder| scene.laptop.api("open_project", json!({"workspaces": [folder]}))["id"].clone());
    let enter = || {
        let draft = scene.laptop.api("draft", json!({"project": own}));
        scene.laptop.api("open", json!({"conversation": draft["id"], "worktree": {}}));
    };
    enter();
    scene.laptop.api("draft", json!({"project": other}));
    assert_eq!(scene.host.sh("git branch; ls ~/.mework/worktrees"), "* main");
    enter();
    scene.host.sh("cd ~/.mework/worktrees/*; touch work");
    assert_eq!(
        scene.laptop.try_api("draft", json!({"project": other})).unwrap_err()["problem"]["code"],
        "draft_holds_work"
    );
}

#[test]
fn finishing_goes_by_what_was_seen_and_names_or_refuses_what_a_merge_would_not_carry() {
    let scene = scene_with_a_repository();
    scene
        .host
        .sh("git clone -q . ../lib; git -c protocol.file.allow=always submodule -q add ../lib; git commit -qm lib");
    let talk = scene.talk(&["--worktree", "one", "--copy", ".env"]);
    let inside = |script: &str| scene.host.sh(&format!("cd ~/.mework/worktrees/*; {script}"));
    let seen = talk.api("worktree", json!({}));
    assert_eq!(seen["left_out"], json!([]));
    inside("echo KEY=2 >.env");
    talk.cli("finish", &["--discard"]).fails_with("1 changed file");

    inside("touch late");
    let merge = |digest| talk.try_api("finish_worktree", json!({"finish": "merge", "digest": digest})).unwrap_err();
    assert_eq!(merge(seen["digest"].clone())["problem"]["code"], "git_has_moved");
    let late = format!("{}/late", seen["folder"].as_str().unwrap());
    scene.laptop.api("git_discard", json!({"host": "devbox", "folder": seen["folder"], "paths": [late]}));

    inside("git -c protocol.file.allow=always submodule -q update --init; echo fix >lib/tracked; git init -q nested");
    assert_eq!(merge(json!(null))["problem"]["names"], json!(["lib", "nested"]));
    assert_eq!(talk.api("worktree", json!({}))["left_out"], json!(["nested/", "lib/", ".env"]));
    inside("rm -r nested; git -C lib -c user.name=T -c user.email=t@example.com commit -qam fix");
    assert_eq!(merge(json!(null))["problem"]["names"], json!(["lib"]));
    inside("git -C lib push -q origin HEAD:refs/heads/fix");
    assert_has!(talk.cli("finish", &["--merge"]).exits(0).stderr, "Merged", "set aside", ".env");

    let folder = "/home/tester/project";
    for set in scene.laptop.api("set_aside", json!({"host": "devbox", "folder": folder})).as_array().unwrap() {
        scene.laptop.api("bring_back", json!({"host": "devbox", "folder": folder, "id": set["id"]}));
    }
    assert_eq!(scene.host.sh("ls late; cat .env"), "late\nKEY=1");
    assert_eq!(inside("cat .env; git -C lib log -1 --format=%s"), "KEY=2\nfix");
}
