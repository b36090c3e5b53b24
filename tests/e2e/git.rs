//! What the user does to files and to Git through the API.

use mework_testkit::{assert_has, say};
use serde_json::{Value, json};

use crate::scene::*;

const FOLDER: &str = "/home/tester/project";

fn in_folder(scene: &Scene, folder: &str, command: &str, mut fields: Value) -> Result<Value, Value> {
    fields["host"] = "devbox".into();
    fields["folder"] = folder.into();
    scene.laptop.try_api(command, fields)
}

fn git(scene: &Scene, command: &str, fields: Value) -> Result<Value, Value> {
    in_folder(scene, FOLDER, command, fields)
}

#[test]
fn discarding_and_bringing_back_restore_every_byte_and_all_that_was_staged() {
    let scene = Scene::new();
    scene.host.sh(&format!(
        "mkdir app; cd app; for name in both gone 'a*' ab untracked-again; do echo old >\"$name\"; done; cd ..; {OWN_REPOSITORY}"
    ));
    scene.host.sh("echo outside >tracked; git add tracked; cd app; echo staged >both; echo added >added; git add both added; echo more >>both
        rm gone; echo new >'a*'; echo new >ab; git rm -q --cached untracked-again; mkdir new; head -c 20000000 /dev/urandom >new/large
        ln -s both link; chmod +x added");
    let state = || {
        scene.host.sh("git status --porcelain -uall; git ls-files -s; find app -type f | sort | xargs -d '\n' md5sum; readlink app/link || :",
        )
    };
    let before = state();
    let app = format!("{FOLDER}/app");
    let status = in_folder(&scene, &app, "git_status", json!({})).unwrap();
    assert_eq!(status["staged_elsewhere"], json!(["tracked"]));
    let paths = status["files"].as_array().unwrap().iter().map(|file| file["path"].as_str().unwrap());
    let paths: Vec<&str> = paths.filter(|path| !path.ends_with("/ab")).collect();

    let id = in_folder(&scene, &app, "git_discard", json!({"paths": paths})).unwrap();
    assert_eq!(scene.host.sh("git status --porcelain"), " M app/ab\nM  tracked");
    in_folder(&scene, &app, "bring_back", json!({"id": id})).unwrap();
    assert_eq!(state(), before);
    assert_eq!(in_folder(&scene, &app, "set_aside", json!({})).unwrap(), json!([]));

    // What has been written since is set aside in turn.
    let id = in_folder(&scene, &app, "git_discard", json!({"paths": [format!("{app}/ab")]})).unwrap();
    scene.host.sh("echo later >app/ab");
    in_folder(&scene, &app, "bring_back", json!({"id": id})).unwrap();
    assert_eq!(scene.host.sh("cat app/ab"), "new");
    let replaced = &in_folder(&scene, &app, "set_aside", json!({})).unwrap()[0];
    in_folder(&scene, &app, "bring_back", json!({"id": replaced["id"]})).unwrap();
    assert_eq!(scene.host.sh("cat app/ab"), "later");
}

#[test]
fn looking_runs_none_of_the_repositorys_programs_and_a_refused_commit_or_push_says_why() {
    let scene = Scene::new();
    assert_eq!(git(&scene, "git_status", json!({})), Ok(Value::Null));
    scene.host.sh(&format!(
        "{OWN_REPOSITORY}; echo 'tracked filter=f' >.git/info/attributes; git config filter.f.clean 'touch ~/ran; cat'; echo new >tracked"
    ));
    assert_eq!(git(&scene, "git_status", json!({})).unwrap()["files"][0]["is_unstaged"], true);
    assert_eq!(scene.host.sh("ls ~/ran 2>/dev/null || :"), "");

    scene
        .host
        .sh("printf '#!/bin/sh\necho lint failed; exit 1' >.git/hooks/pre-commit; chmod +x .git/hooks/pre-commit");
    git(&scene, "git_stage", json!({"paths": [format!("{FOLDER}/tracked")], "staged": true})).unwrap();
    let refusal = git(&scene, "git_commit", json!({"message": "# 1 fixed"})).unwrap_err();
    assert_eq!(refusal["problem"]["said"], "lint failed");
    scene.host.sh("rm .git/hooks/pre-commit");
    git(&scene, "git_commit", json!({"message": "# 1 fixed"})).unwrap();
    assert_eq!(scene.host.sh("git log -1 --format=%s"), "# 1 fixed");

    let push = |branch: &str| git(&scene, "git_push", json!({"branch": branch}));
    assert_eq!(push("main").unwrap_err()["problem"]["code"], "no_remote");
    assert_eq!(push("other").unwrap_err()["problem"]["code"], "git_has_moved");
    scene.host.sh("git init -q --bare ../remote; git remote add mine ../remote");
    assert_eq!(push("main"), Ok("mine/main".into()));
    scene.host.sh("git commit -q --amend -m rewritten");
    assert_has!(push("main").unwrap_err()["message"].as_str().unwrap(), "rejected");
    assert_eq!(scene.host.sh("git -C ../remote log -1 --format=%s main"), "# 1 fixed");
}

#[test]
fn a_suggested_message_is_billed_and_shows_the_model_no_denied_file() {
    let scene = Scene::new();
    scene.host.sh(&format!("{OWN_REPOSITORY}; echo visible >tracked; echo hidden >keys.pem; git add -A"));
    let talk = scene.talk(&["--deny", "read:*.pem"]);
    let before = talk.view();
    scene.model.then(say("Add the keys"));
    assert_eq!(talk.api("suggest_commit_message", json!({"workspace": 1})), "Add the keys");
    let sent = scene.model.last_request().body.to_string();
    assert_has!(sent, "+visible", "keys.pem");
    assert!(!sent.contains("hidden"), "{sent}");
    assert_eq!(talk.view()["timeline"], before["timeline"]);
    assert!(talk.view()["usd"].as_f64() > before["usd"].as_f64());
}

#[test]
fn no_change_to_files_replaces_anything_and_a_deleted_link_leaves_its_target() {
    let scene = Scene::new();
    scene.host.sh("mkdir data; echo kept >data/file; ln -s data link; echo a >a; echo b >b");
    let at = |name: &str| format!("{FOLDER}/{name}");
    let refused = [
        ("move_file", json!({"from": at("a"), "to": at("b")})),
        ("move_file", json!({"from": at("data"), "to": at("data/inner/data")})),
        ("move_file", json!({"from": at("absent"), "to": at("new/absent")})),
        ("make_folder", json!({"path": at("a")})),
        ("upload_file", json!({"path": at("b"), "base64": "eA=="})),
        ("delete_file", json!({"path": at("absent")})),
        ("delete_file", json!({"path": "/home/tester"})),
    ];
    for (command, fields) in refused {
        assert_has!(git(&scene, command, fields).unwrap_err()["message"].as_str().unwrap(), "SSH: devbox");
    }
    git(&scene, "delete_file", json!({"path": at("link")})).unwrap();
    assert_eq!(
        scene.host.sh("find . -mindepth 1 | sort; cat a b data/file"),
        "./a\n./b\n./data\n./data/file\na\nb\nkept"
    );
}

#[test]
fn a_discard_that_git_would_do_at_another_files_cost_is_refused() {
    let scene = Scene::new();
    scene.host.sh(&format!("mkdir conf assets; echo old | tee conf/a assets/logo; {OWN_REPOSITORY}"));
    scene
        .host
        .sh("rm -r conf; echo work >conf; mv assets ~/shared; ln -s ~/shared assets; printf odd >$(printf 'caf\\351')");
    for (name, cause) in [("conf/a", "is no folder"), ("assets/logo", "is no folder"), ("caf\u{fffd}", "not UTF-8")] {
        let refusal = git(&scene, "git_discard", json!({"paths": [format!("{FOLDER}/{name}")]})).unwrap_err();
        assert_has!(refusal["message"].as_str().unwrap(), cause);
    }
    assert_eq!(
        scene.host.sh("cat conf ~/shared/logo; readlink assets; cat caf*"),
        "work\nold\n/home/tester/shared\nodd"
    );
    git(&scene, "delete_file", json!({"path": format!("{FOLDER}/caf\u{fffd}")})).unwrap_err();
    assert!(!git(&scene, "uncommitted", json!({})).unwrap().to_string().contains("Binary"));
}

#[test]
fn staging_passes_over_a_staged_deletion_and_an_upload_keeps_the_mode() {
    let scene = Scene::new();
    scene.host.sh(&format!("{OWN_REPOSITORY}; git mv tracked moved; echo KEY=1 >keys; chmod 600 keys; mkdir folder"));
    let at = |name: &str| format!("{FOLDER}/{name}");
    git(&scene, "git_stage", json!({"paths": [at("tracked"), at("moved"), at("keys")], "staged": true})).unwrap();
    assert_eq!(scene.host.sh("git status --porcelain"), "A  keys\nR  tracked -> moved");

    let upload = |name| git(&scene, "upload_file", json!({"path": at(name), "base64": "eA==", "replace_in": FOLDER}));
    upload("keys").unwrap();
    upload("folder").unwrap_err();
    assert_eq!(scene.host.sh("stat -c '%a %F' keys; cat keys; test -d folder"), "600 regular file\nx");
}
