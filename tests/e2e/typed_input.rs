//! Commands that ask for a terminal, so that the user can type into them.

use mework_testkit::{Reply, assert_has, assert_lacks, call, eventually, say};
use serde_json::json;

use crate::{
    chat::{CTRL_U, answer_card},
    scene::*,
};

const SECRET: &str = "open sesame é";

fn on_a_terminal(command: &str) -> Reply {
    call("bash", json!({"command": command, "terminal": true}))
}

/// Its key `key` has [`SECRET`] for a passphrase.
fn with_locked_key() -> Scene {
    let scene = Scene::new();
    scene.host.sh(&format!("ssh-keygen -q -t ed25519 -C unlocked -N '{SECRET}' -f key"));
    scene
}

#[track_caller]
fn assert_secret_is_kept(scene: &Scene) {
    let request = scene.model.last_request();
    assert_has!(request.results.join("\n"), "ssh-ed25519");
    assert_lacks!(request.body, "sesame");
    assert_eq!(files_holding(&scene.laptop, "sesame"), "");
    assert_eq!(scene.host.sh("grep -rls sesame ~ /tmp /var/tmp || true"), "");
}

#[test]
fn a_passphrase_typed_in_chat_reaches_the_command_and_nothing_else() {
    let scene = with_locked_key();
    scene.model.then(on_a_terminal("ssh-keygen -y -f key")).then(say("It is unlocked."));
    let mut chat = scene.laptop.in_terminal(&[&["chat", "-w", PROJECT], FULL].concat());
    chat.answer("· context ", "unlock it\r");
    assert_has!(chat.answer("hidden, also from the model", &format!("{SECRET}\r")), "Enter passphrase");
    chat.wait_for("It is unlocked.");
    chat.answer("20 out", "\x04");
    chat.exits(0);
    assert_lacks!(chat.raw(), "sesame");
    assert_secret_is_kept(&scene);
}

#[test]
fn a_passphrase_that_is_begun_too_early_does_not_become_a_message() {
    let scene = with_locked_key();
    scene.model.then(on_a_terminal("touch began; until [ -e go ]; do sleep 0.1; done; ssh-keygen -y -f key"));
    scene.model.then(say("It is unlocked."));
    let chat = scene.laptop.in_terminal(&[&["chat", "-w", PROJECT], FULL].concat());
    chat.answer("· context ", "unlock it\r");
    scene.host.wait_for_file("began");
    chat.answer("Running touch began", &format!("{SECRET}\r"));
    chat.answer("That was not sent", CTRL_U);
    chat.wait_until_gone("sesame");
    chat.press("open sesa");
    chat.wait_for("› open sesa");
    scene.host.sh("touch go");
    chat.answer("Tab comes here to answer", "me é\r");
    chat.wait_for_nth(2, "That was not sent");
    chat.press(CTRL_U);
    answer_card(&chat, "hidden, also from the model", &format!("{SECRET}\r"));
    chat.wait_for("It is unlocked.");
    assert_secret_is_kept(&scene);
}

#[test]
fn a_card_takes_a_passphrase_in_the_sandbox_and_across_a_cut_link() {
    let scene = with_locked_key();
    let talk = scene.talk(&["--security", "sandboxed"]);
    scene.model.then(on_a_terminal("ssh-keygen -y -f key")).then(say("Done."));
    talk.send("unlock it");
    assert_has!(talk.wait_for_card(), r#""is_secret":true"#);
    scene.host.network.cut();
    talk.answer(json!({"decision": "typed", "line": SECRET}));
    talk.wait_until_idle();
    assert_secret_is_kept(&scene);
}

#[test]
fn a_plain_answer_is_shown_to_the_model_and_declining_ends_the_command() {
    let scene = Scene::new();
    let command = "read -p 'Colour? ' colour; echo \"chose $colour\"; read -p 'Sure? '; touch done";
    scene.model.then(on_a_terminal(command)).then(say("Done."));
    let mut terminal = scene.run_in_terminal(FULL);
    terminal.answer("the model sees it", "green\r");
    terminal.wait_for_nth(2, "the model sees it");
    terminal.press("\x04");
    terminal.exits(0);
    assert_has!(scene.model.last_request().last_result(), "Colour? green\nchose green", "The user ended it");
    eventually(|| scene.host.processes("Colour").len(), 0);
    assert_eq!(scene.host.sh("ls"), "");
}

#[test]
fn with_nobody_to_type_it_does_not_run() {
    let scene = Scene::new();
    assert_has!(scene.results_of(FULL, [on_a_terminal("touch ran; read")])[0], "nobody is there to type");
    assert_eq!(scene.host.sh("ls"), "");
}
