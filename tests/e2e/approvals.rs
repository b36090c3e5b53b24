//! Cards and rules, end to end. The verdicts themselves are tested in `local/approvals`.

use mework_testkit::{assert_has, assert_lacks, call, say};
use serde_json::json;

use crate::{chat::answer_card, scene::*};

#[test]
fn a_card_shows_the_machine_and_a_coloured_diff_and_each_answer_reaches_the_model() {
    let scene = Scene::new();
    scene.host.write("f", "old\n");
    scene
        .model
        .then(read("f"))
        .then(together([bash("touch no"), edit("f", "old", "new"), bash("touch \x1b[2K\rhidden")]))
        .then(say("Done."));
    let mut terminal = scene.run_in_terminal(&[]);
    assert_has!(
        terminal.answer("Allow?", "n\r"),
        "bash on SSH: devbox in /home/tester/project",
        "touch no",
        "medium risk"
    );
    assert_has!(terminal.wait_for_nth(2, "Allow?"), "edit on SSH: devbox", "/home/tester/project/f");
    assert_has!(terminal.raw(), "\x1b[31m-old", "\x1b[32m+new");
    assert_eq!(scene.host.read("f"), b"old\n");
    terminal.press("y\r");
    assert_has!(terminal.wait_for_nth(3, "Allow?"), r"touch \u{1b}[2K\rhidden");
    terminal.press("wait, use make\r");
    terminal.exits(0);

    let results = scene.model.last_request().results;
    assert_has!(results[1], "Denied by the user");
    assert_has!(results[3], "who said: wait, use make");
    assert_eq!(scene.host.sh("ls; cat f"), "f\nnew");
}

#[test]
fn with_no_terminal_a_call_that_needs_a_card_is_denied_and_the_model_told_why() {
    let scene = Scene::new();
    scene.host.sh("echo secret >../outside; mkdir .git");
    let all = || {
        [together([
            read("../outside"),
            write("in", ""),
            write("../out", ""),
            write(".git/hook", ""),
            write(".mework/x", ""),
            bash("touch ran"),
        ])]
    };
    for (options, denied) in [
        (&[][..], [true; 6]),
        (&["--allow", "write", "--allow", "bash:touch"], [true, false, true, true, true, false]),
        (&["--security", "accept-edits"], [false, false, true, true, true, true]),
        (&["--security", "full", "--deny", "write"], [false, true, true, true, true, false]),
        (FULL, [false; 6]),
    ] {
        scene.host.sh("rm -f in");
        let results = scene.results_of(options, all());
        assert_eq!(
            results.iter().map(|result| result.starts_with("Denied")).collect::<Vec<_>>(),
            denied,
            "{options:?}: {results:?}"
        );
        assert_eq!(
            scene.host.sh("ls ../out .git/hook .mework/x 2>/dev/null | wc -l"),
            if options == FULL { "3" } else { "0" }
        );
    }
    assert_has!(scene.model.requests()[1].results[0], "nobody is at a terminal", "--allow");
}

#[test]
fn a_link_is_judged_by_its_real_target_on_the_host() {
    let scene = Scene::new();
    scene.host.sh("mkdir ../vault .git; echo secret >../vault/key; ln -s ../vault folder; ln -s ../vault/key last
         ln -s ../vault/new dangling; ln -s .git innocent; ln -s loop loop");
    let escapes = [
        read("folder/key"),
        read("last"),
        call("grep", json!({"pattern": "s", "path": "folder"})),
        read("folder/../vault/key"),
    ];
    let writes = [
        write("dangling", "x"),
        write("folder/sub/new", "x"),
        write("innocent/config", "x"),
        write("missing/../../out", "x"),
    ];
    let results = scene.results_of(&["--allow", "write"], [together(escapes), together(writes), read("loop")]);
    results[..8].iter().for_each(|result| assert_has!(result, "Denied"));
    assert_has!(results[8], "too many levels");
    assert_eq!(scene.host.sh("ls ../vault .git"), "../vault:\nkey\n\n.git:");

    scene.model.then(write("dangling", "x")).then(say("Done."));
    let mut terminal = scene.run_in_terminal(&["--security", "accept-edits"]);
    assert_has!(terminal.wait_for("Allow?"), "/home/tester/vault/new", "high risk: writes outside the workspace");
    scene.host.sh("ln -sfn ../vault/swapped dangling");
    terminal.press("y\r");
    terminal.exits(0);
    assert_has!(scene.model.last_request().last_result(), "led somewhere else");
    assert_eq!(scene.host.sh("ls ../vault"), "key");
}

#[test]
fn an_allowance_holds_for_its_prefix_on_its_host_only() {
    let (scene, other) = (Scene::new(), host());
    scene.laptop.add_host("gpu", &other, "");
    let on_gpu = call("bash", json!({"command": "touch c", "workspace": 2}));
    scene
        .model
        .then(together([bash("touch a"), bash("touch b"), on_gpu, bash("touch d && mkdir e")]))
        .then(say("Done."));
    let mut terminal = scene.run_in_terminal(&["-w", "gpu:project"]);
    assert_has!(terminal.answer("Allow?", "a\r"), "Always allow bash:touch");
    assert_has!(terminal.wait_for_nth(2, "Allow?"), "bash on SSH: gpu");
    terminal.press("n\r");
    assert_has!(terminal.wait_for_nth(3, "Allow?"), "Always allow bash:mkdir");
    terminal.press("n\r");
    terminal.exits(0);
    assert_eq!((scene.host.sh("ls"), other.sh("ls")), ("a\nb".into(), "".into()));
}

#[test]
fn a_projects_allowance_outlives_the_conversation_and_its_alias_until_it_is_revoked() {
    let scene = Scene::new();
    scene.model.then(bash("touch 1")).then(say("Done."));
    let mut terminal = scene.run_in_terminal(&[]);
    terminal.answer("Allow?", "p\r");
    terminal.exits(0);

    scene.laptop.add_host("same", &scene.host, "");
    scene.model.then(bash("touch 2")).then(say("Done."));
    scene.laptop.mework(&["run", "-w", "same:project", "again"]).ok();
    let rules = scene.laptop.mework(&["rules", "--json"]).json();
    assert_eq!(rules[0]["rule"], "bash:touch");
    scene.laptop.mework(&["rules", "revoke", rules[0]["id"].as_str().unwrap()]).ok();
    scene.results_of(&[], [bash("touch 3")]);
    assert_eq!(scene.host.sh("ls -A"), "1\n2");
}

#[test]
fn nothing_skips_a_mandatory_confirmation_or_a_configured_denial() {
    let scene = Scene::new();
    scene.laptop.append(".mework/config.toml", "[approvals]\nallow = [\"bash\"]\ndeny = [\"bash:git push\"]\n");
    scene.host.sh("mkdir build; touch keep");
    scene
        .model
        .then(together([bash("rm -rf build"), bash("true; git push"), bash("rm -rf ~/project")]))
        .then(say("Done."));
    let mut terminal = scene.run_in_terminal(FULL);
    let card = terminal.answer("Allow?", "a\rn\r");
    assert_has!(card, "may hit the workspace itself (asked at every level)");
    assert_lacks!(card, "Always allow");
    terminal.exits(0);
    assert_has!(scene.model.last_request().results[1], "rule `bash:git push`");
    assert_has!(scene.results_of(FULL, [bash("rm -rf .")])[0], "No flag permits it");
    assert_eq!(scene.host.sh("ls"), "keep");
}

#[test]
fn a_card_outlives_its_terminal_and_another_client_answers_it() {
    let scene = Scene::new();
    scene.model.then(together([bash("touch a"), bash("touch b"), bash("touch c")])).then(say("All done."));
    scene.run_in_terminal(&[]).wait_for("Allow?");
    let id = scene.latest_conversation();
    assert_has!(scene.laptop.mework(&["run", "-c", &id]).fails(1), "a turn is running", "mework chat -c");

    let (first, second) =
        (scene.laptop.in_terminal(&["chat", "-c", &id]), scene.laptop.in_terminal(&["chat", "-c", &id]));
    second.wait_for("│ $ touch a");
    answer_card(&first, "│ $ touch a", "y\r");
    assert_lacks!(second.wait_for("│ $ touch b"), "│ $ touch a");
    answer_card(&second, "│ $ touch b", "n\r");
    first.wait_for("│ $ touch c");
    // A new level applies to a call that waits, in mid-turn too.
    let _third = scene.laptop.in_terminal(&["chat", "-c", &id, "--security", "full"]);
    first.wait_for("All done.");
    assert_eq!(scene.host.sh("ls"), "a\nc");
}

#[test]
fn ctrl_c_at_a_card_stops_the_turn() {
    let scene = Scene::new();
    scene.model.then(together([bash("touch a"), write("b", "")]));
    let mut terminal = scene.run_in_terminal(&[]);
    terminal.answer("Allow?", "\x03");
    terminal.exits(130);
    assert_eq!(scene.results_of(&["--continue"], []), ["Not run: the user stopped the turn first."; 2]);
}

#[test]
fn a_command_that_a_model_started_cannot_widen_its_own_leave() {
    let mut scene = Scene::new();
    scene.laptop.variables.insert("MEWORK_CALLER".into(), "model".into());
    for options in [FULL, &["--allow", "bash"]] {
        assert_has!(scene.start_run(options).finish().fails(1), "only the user can");
    }
    scene.model.then(bash("touch a"));
    let terminal = scene.run_in_terminal(&[]);
    terminal.answer("Allow?", "y\r");
    terminal.wait_for("can't approve a call");
    assert_eq!(scene.host.sh("ls"), "");
}
