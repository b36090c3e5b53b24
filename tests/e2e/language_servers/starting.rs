//! Starting a server is judged like a command.

use mework_testkit::{assert_has, eventually};

use super::*;

#[test]
fn the_tool_is_offered_only_where_there_is_a_server() {
    let scene = with_declared(scripted(""));
    let offers = |options| {
        scene.results_of(options, []);
        scene.model.last_request().offers("lsp")
    };
    assert_eq!([offers(FULL), offers(TOY)], [false, true]);
}

#[test]
fn starting_takes_one_card_and_then_conversations_share_the_server() {
    let scene = with_servers();
    scene.host.write("a.c", "int one;\n");
    let outline = || about_file("symbols", "a.c");
    assert_has!(scene.results_of(&[], [outline()])[0], "Denied");
    assert_eq!(scene.host.processes("clangd").len(), 0);

    scene.model.then(together([outline(), ask("hover", "a.c", 1, "one")])).then(say("Done."));
    let mut terminal = scene.run_in_terminal(&[]);
    assert_has!(terminal.answer("Allow?", "y\r"), "clangd --log=error", "build scripts");
    assert_eq!(terminal.exits(0).matches("Allow?").count(), 1);

    assert_eq!(scene.results_of(&[], [outline()]), ["a.c:1: int one; [variable one]"]);
    assert_eq!(scene.host.processes("clangd").len(), 1);
    assert_has!(scene.results_of(&["--deny", "bash:clangd"], [outline()])[0], "Denied by the user's rule");
    assert_has!(scene.results_of(&["--deny", "read:a.c"], [outline()])[0], "keeps it back");
}

#[test]
fn at_the_sandboxed_level_a_server_is_confined_and_one_from_outside_is_ended() {
    let scene = with_declared(scripted("writes"));
    let hover = || ask("hover", "a.toy", 1, "one");
    assert_eq!(scene.results_of(TOY, [hover()]), ["inside True, outside True"]);
    scene.host.sh("rm built ../out");
    let results = scene.results_of(&["--preset", "toy", "--security", "sandboxed"], [hover()]);
    assert_eq!(results.last().unwrap(), "inside True, outside False");
    eventually(|| scene.host.processes("scripted.py").iter().filter(|line| !line.contains("mework-agent")).count(), 1);
}

#[test]
fn real_servers_work_in_the_sandbox() {
    let scene = with_servers();
    scene
        .host
        .sh("echo 'int one;' >a.c; echo 'one = 1' >a.py; mkdir src; echo 'pub fn one() { missing() }' >src/lib.rs; \
         printf '[package]\\nname = \"a\"\\n' >Cargo.toml");
    let questions =
        [about_file("symbols", "a.c"), about_file("symbols", "a.py"), about_file("diagnostics", "src/lib.rs")];
    let results = scene.results_of(&["--security", "sandboxed"], questions).join("\n");
    assert_has!(results, "a.c:1: int one;", "a.py:1: one = 1", "src/lib.rs:1: error: cannot find function `missing`");
}

#[test]
fn a_server_ends_with_the_controller_that_started_it() {
    let scene = with_declared(scripted(""));
    let hover = || ask("hover", "a.toy", 1, "one");
    scene.results_of(TOY, [hover()]);
    scene.laptop.kill_controller();
    assert_has!(scene.results_of(TOY, [hover()])[0], "mood None");
    eventually(|| scene.host.processes("scripted.py").len(), 1);
    scene.laptop.mework(&["shutdown"]).ok();
    eventually(|| scene.host.processes("scripted.py").len(), 0);
}
