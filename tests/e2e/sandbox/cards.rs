//! What asks at the sandboxed level and below it, and what is said of each host.

use mework_testkit::{assert_has, assert_lacks};

use super::*;

on_each_kernel!(a_whole_feature_takes_one_card_for_its_commit);

fn a_whole_feature_takes_one_card_for_its_commit(kernel: Kernel) {
    let scene = kernel.connected();
    scene.host.sh(&format!(
        "echo 'a = b = c = d = e = f = 0' >app.py; echo 'def test_it(): import app' >test_app.py; echo __pycache__ >.ignore; \
         {REPOSITORY}; git config user.name t; git config user.email t@t"
    ));
    scene.model.then(read("app.py"));
    for name in ["a", "b", "c", "d", "e", "f"] {
        scene.model.then(edit("app.py", &format!("{name} ="), &format!("{} =", name.to_uppercase())));
    }
    for command in ["python3 -m pytest -q", "git status", "git diff", "git add app.py && git commit -qm 'Rename them'"]
    {
        scene.model.then(bash(command));
    }
    scene.model.then(say("Done."));
    let mut terminal = scene.run_in_terminal(SANDBOXED);
    assert_has!(terminal.answer("Allow?", "y\r"), "it changes .git", "unsandboxed:git add, unsandboxed:git commit");
    assert_eq!(terminal.exits(0).matches("Allow?").count(), 1);
    assert_has!(
        scene.model.last_request().results.join("\n"),
        "run in a sandbox",
        "1 passed",
        "modified:   app.py",
        "+A = B"
    );
    assert_eq!(scene.host.sh("git log --format=%s"), "Rename them\nfirst");
}

#[test]
fn only_its_own_card_or_rule_lets_a_command_out() {
    let scene = Scene::new();
    let results =
        scene.results_of(&[SANDBOXED, &["--allow", "bash"]].concat(), [bash("touch ../a"), outside("touch ../a")]);
    assert_has!(results[results.len() - 2], "The sandbox refused changing /home/tester/a");
    assert_has!(results[results.len() - 1], "Denied", "--allow \"unsandboxed:touch\"");

    scene
        .model
        .then(outside("touch ../b"))
        .then(outside("touch ../c"))
        .then(bash("touch ../d; mkdir ../e"))
        .then(say("Done."));
    let mut terminal = scene.run_in_terminal(SANDBOXED);
    assert_has!(
        terminal.answer("Allow?", "a\r"),
        "outside the sandbox",
        "it needs more",
        "Always allow unsandboxed:touch"
    );
    terminal.exits(0);
    assert_eq!(scene.host.sh("ls .."), "b\nc\nproject");
}

#[test]
fn a_manual_card_can_allow_all_reading_or_switch_to_the_sandbox() {
    let scene = Scene::new();
    scene.host.sh("echo SECRET >../.netrc");
    scene
        .model
        .then(bash("pwd"))
        .then(bash("cat ~/.netrc"))
        .then(bash("touch a ../b"))
        .then(bash("touch c"))
        .then(say("Done."));
    let mut terminal = scene.run_in_terminal(&[]);
    assert_has!(
        terminal.answer("Allow?", "r\r"),
        "[r] always allow commands that only read",
        "[s] switch to sandboxed"
    );
    assert_eq!(terminal.wait_for_nth(2, "Allow?").matches("[r]").count(), 1);
    terminal.press("s\r");
    assert_eq!(terminal.exits(0).matches("Allow?").count(), 2);
    assert_has!(scene.model.last_request().results[1], "Permission denied", "confined to reading");
    assert_eq!(
        (scene.host.sh("ls . .."), &scene.latest().view()["settings"]["security"]),
        (".:\na\nc\n\n..:\nproject".into(), &json!("sandboxed"))
    );

    let results = scene.results_of(&[], [bash("ls"), bash("touch d")]);
    assert_eq!([&results[0], &results[1][..6]], ["a\nc", "Denied"]);
}

#[test]
fn reading_needs_no_card_at_accept_edits_and_is_held_to_that() {
    let scene = Scene::new();
    scene.host.sh(&format!("{REPOSITORY}; git config core.fsmonitor 'touch ran; false'"));
    for options in [&["--security", "accept-edits"][..], &["--security", "accept-edits", "--plan"]] {
        let results =
            scene.results_of(options, [bash("git status --short 2>/dev/null; sed -n 1p tracked"), bash("make")]);
        let [reading, building] = results.last_chunk().unwrap();
        assert_eq!([reading, &building[..6]], ["old", "Denied"]);
    }
    let results = scene.results_of(&["--security", "sandboxed", "--plan"], [bash("touch a"), outside("touch a")]);
    assert!(
        results.last_chunk::<2>().unwrap().iter().all(|result| result.contains("confined to reading")),
        "{results:?}"
    );
    assert_eq!(scene.host.sh("ls"), "tracked");
}

#[test]
fn what_cannot_be_confined_asks_and_every_client_says_why() {
    let scene = Scene::lacking("landlock namespaces", HostOptions::USUAL);
    let why = "neither namespaces (Operation not permitted) nor Landlock";
    assert_has!(scene.laptop.mework(&["connect", "devbox"]).ok(), "sandbox: none, so commands ask", why);
    assert_has!(scene.laptop.mework(&["doctor", "devbox"]).ok(), why);
    assert_has!(run_each(&scene, &["--allow", "bash"], &["touch a"])[0], "Denied", "no sandbox", why);
    let chat = scene.laptop.in_terminal(&["chat", "-c", &scene.latest_conversation()]);
    chat.answer("· sandboxed ·", "/level\r");
    chat.wait_for("The sandbox on SSH: devbox: none");
    assert_eq!(scene.host.sh("ls"), "");
}

#[test]
fn a_workspace_that_holds_the_home_has_no_sandbox() {
    let scene = Scene::new();
    scene.model.then(bash("ls")).then(bash("touch .bashrc")).then(say("Done."));
    scene.laptop.mework(&["run", "-w", "devbox:~", "--security", "sandboxed", "go"]).ok();
    let results = scene.model.last_request().results;
    let [listing, touching] = results.last_chunk().unwrap();
    assert_eq!(listing, "project");
    assert_has!(touching, "Denied", "holds the home folder");
}

#[test]
fn the_configured_level_is_that_of_new_conversations() {
    let scene = Scene::new();
    let earlier = scene.talk(&[]);
    scene.laptop.append(".mework/config.toml", "[approvals]\nlevel = \"sandboxed\"\n");
    scene.laptop.mework(&["preset", "add", "careful", "security=accept-edits"]).ok();
    for (options, level) in
        [(&[][..], "sandboxed"), (&["--security", "manual"], "manual"), (&["--preset", "careful"], "accept-edits")]
    {
        assert_eq!(scene.talk(options).view()["settings"]["security"], level);
    }
    let view = earlier.view();
    assert_eq!(view["settings"]["security"], "manual");
    assert_eq!(scene.laptop.api("draft", json!({"project": view["project"]}))["settings"]["security"], "sandboxed");

    scene.laptop.append(".mework/config.toml", "[sandbox]\nhidden = [\"secrets\"]\n");
    assert_has!(scene.start_run(&[]).finish().fails(1), "config.toml", "[sandbox]", "must start with / or ~/");
}

#[test]
fn a_subagent_shares_its_parents_sandbox_and_its_connection_asks_there() {
    let scene = Kernel::Namespaces.connected();
    let _site = serve_site(&scene);
    let talk = scene.talk(SANDBOXED);
    let spawn = call("agent_spawn", json!({"name": "scout", "prompt": "SCOUT", "agent_type": "implementer"}));
    scene.model.cast([
        ("SCOUT", vec![bash("touch ../out; curl -sS packages.test:8080 >$TMPDIR/page"), say("Fetched.")]),
        ("do it", vec![say("Done."), spawn, wait_for_tasks(), bash("cp $TMPDIR/page ."), say("Done.")]),
    ]);
    talk.send("go");
    assert_eq!(talk.wait_for_card()["agent"], "scout");
    talk.answer(json!({"decision": "once"}));
    scene.host.wait_for_file("page");
    assert_lacks!(scene.host.sh("ls .."), "out");
}
