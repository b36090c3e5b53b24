//! What a conversation's commands carry over: the folder, exported variables, and the user's aliases and functions.

use mework_testkit::{HostOptions, assert_has, call, say};
use serde_json::json;

use crate::scene::*;

/// After it, `git` is a script that leaves the file `ran`.
const SHADOW_GIT: &str = "mkdir bin; printf '#!/bin/sh\\ntouch ran' >bin/git; chmod +x bin/git";

#[test]
fn exported_variables_last_for_one_conversation_and_outlive_the_controller() {
    let scene = Scene::new();
    scene.host.sh("python3 -m venv --without-pip .venv");
    let talk = scene.talk(FULL);
    let set = "source .venv/bin/activate; export ODD=$'it\\'s\\né' GONE=1 API_TOKEN=$(echo hush)hush IFS=x";
    assert_has!(talk.turn("set", [bash(set), bash("unset GONE")]).results[0], "These don't carry over: IFS");
    scene.laptop.kill_controller();
    let show = || bash("echo \"$ODD|$GONE|${#API_TOKEN}\"; command -v python3");
    assert_eq!(talk.turn("show", [show()]).last_result(), "it's\né||8\n/home/tester/project/.venv/bin/python3");
    assert_eq!(scene.results_of(FULL, [show()]), ["||0\n/usr/bin/python3"]);
    assert_eq!(files_holding(&scene.laptop, "hushhush"), "");
}

#[test]
fn a_variable_cannot_turn_an_allowed_command_into_another() {
    let scene = Scene::new();
    scene.host.sh(SHADOW_GIT);
    let talk = scene.talk(&["--allow", "bash:git --version"]);
    scene.model.then(bash("export PATH=$PWD/bin:$PATH")).then(bash("git --version")).then(say("Done."));
    talk.send("go on");
    talk.answer(json!({"decision": "once"}));
    scene.model.wait_for_request(3);
    assert_has!(talk.wait_for_card(), "git --version", "PATH=/home/tester/project/bin:$PATH");
    talk.answer(json!({"decision": "deny"}));
    talk.wait_until_idle();

    // With nobody to ask, the rule holds for the command that it names.
    assert_has!(talk.turn("again", [bash("git --version")]).last_result(), "git version", "without the variables");
    assert_eq!(scene.host.sh("ls"), "bin");
}

#[test]
fn variables_from_inside_the_sandbox_do_not_follow_a_command_out_of_it() {
    let scene = Scene::new();
    scene.host.sh(SHADOW_GIT);
    let talk = scene.talk(&["--security", "sandboxed", "--allow", "unsandboxed:git --version", "--allow", "bash:git"]);
    let outside = call("bash", json!({"command": "git --version", "outside_sandbox": "it needs more"}));
    let request = talk.turn("go on", [bash("export PATH=$PWD/bin:$PATH"), outside, bash("command -v git")]);
    assert_has!(request.results.join("\n"), "git version", "they don't leave the sandbox");
    assert_eq!(request.last_result(), "/home/tester/project/bin/git");

    talk.set(&["security=manual"]).ok();
    assert_has!(talk.turn("again", [bash("git --version")]).last_result(), "git version");
    assert_eq!(scene.host.sh("ls"), "bin");
}

#[test]
fn the_users_aliases_and_functions_exist() {
    let definitions = "alias hi='greet dear' rm='rm -i'\ngreet() { echo 'hello' \"$*\"; }\n";
    for (shell, file) in [("bash", "../.bashrc"), ("zsh", "../.zshrc")] {
        let scene = Scene::on(HostOptions { login_shell: Some(&format!("/bin/{shell}")), ..HostOptions::USUAL });
        scene.host.write(file, definitions);
        scene.host.write("../.bash_profile", ". ~/.bashrc\n");
        scene.laptop.mework(&["preset", "add", "both", "tool.zsh=on"]).ok();
        let greet = call(shell, json!({"command": "hi you; greet me; touch f; rm f; ls"}));
        let results = scene.results_of(&[FULL, &["--preset", "both"]].concat(), [greet]);
        assert_eq!(results, ["hello dear you\nhello me"], "{shell}");
    }
}

#[test]
fn a_deny_rule_sees_through_an_alias() {
    let scene = Scene::new();
    scene.host.write("../.bash_profile", "alias wipe='rm -f'\n");
    scene.host.write("precious", "");
    let results = scene.results_of(&[FULL, &["--deny", "bash:rm"]].concat(), [bash("wipe precious")]);
    assert_has!(results[0], "Denied by the user's rule");
}

#[test]
fn after_cd_results_say_where_the_file_tools_start() {
    let scene = Scene::new();
    scene.host.write("web/index", "");
    let results = scene.results_of(FULL, [bash("cd web"), write("new.txt", "x"), read("index")]);
    assert_has!(results[0], "starts in /home/tester/project/web", "still start at /home/tester/project.");
    for result in &results[1..] {
        assert_has!(result, "starts at /home/tester/project, although the shell is in /home/tester/project/web");
    }
}

#[test]
fn the_model_hears_of_others_changes_to_a_file_but_not_of_its_own_commands() {
    let scene = Scene::new();
    scene.host.write("f", "one\n");
    let talk = scene.talk(FULL);
    talk.turn("change", [read("f"), bash("echo two >>f"), call("ls", json!({}))]);
    assert_eq!(talk.turn("look", [call("ls", json!({}))]).results.len(), 4);
    scene.host.sh("echo three >>f");
    assert_has!(talk.turn("look", [call("ls", json!({}))]).results[4..].join("\n"), "changed");
}
