//! Slash commands.

use std::{
    io::{Read, Write},
    net::{TcpListener, TcpStream},
};

use mework_testkit::{Protocol, assert_has, assert_lacks, say};

use super::*;

#[test]
fn slash_commands_change_settings_show_the_locks_and_undo() {
    let scene = Scene::appending(Protocol::Chat);
    scene.laptop.write("my notes.txt", "attached words");
    scene.model.then(write("a", "made\n")).then(say("Wrote it."));
    let mut chat = chat(&scene, &[]);
    chat.press("/level accept-edits\r");
    chat.answer("· accept-edits ·", "/attach 'my notes.txt'\r");
    chat.answer("1 attachment", "write it\r");
    chat.answer("1 file changed", "/diff\r");
    assert_has!(scene.model.last_request().body, "attached words");
    chat.wait_for_nth(2, "made");
    chat.press("/undo\r");
    chat.answer("`/redo` brings it back", "/redo\r");
    chat.answer("Took back the undo of turn 1", "/undo\r");
    chat.wait_for_nth(2, "Undid turn 1");
    chat.press("/tools -grep +zsh\r");
    answer_card(&chat, "Go ahead?", "y\r");
    assert_has!(
        chat.answer("cache is warm", "/modle\r"),
        "orange: changing it invalidates",
        "changed: the cache holds only if"
    );
    assert_has!(chat.raw(), "\x1b[38;5;208mtool.ls");
    chat.answer("did you mean /model or /move?", "/model lab/other\r");
    chat.answer("· lab/other · ", "/plan\r");
    chat.answer("· plan ·", "/save mine\r");
    chat.answer("Saved the preset mine", "/branch 2\r");
    chat.wait_for_nth(2, "› write it");
    chat.press(&format!("{CTRL_U}{CTRL_D}"));
    assert_eq!(chat.exits(0).matches("Mework ").count(), 2, "the branch has a heading of its own");

    assert_eq!(scene.host.sh("ls"), "");
    let saved = scene.laptop.mework(&["preset", "export", "mine"]).ok();
    assert_has!(saved, r#""edit", "find", "fork", "ls""#, r#""read", "shell", "todo", "workflow", "write", "zsh"]"#);
}

#[test]
fn init_and_review_ask_the_model_and_new_clear_and_resume_move_between_conversations() {
    let scene = Scene::new();
    scene.model.then(say("Instructions written.")).then(say("Nothing found.")).then(say("By the skill."));
    let chat = chat(&scene, &[]);
    chat.press("/init\r");
    wait_for_turns(&chat, 1);
    assert_has!(scene.model.last_request().first_from("user"), "AGENTS.md");
    chat.press("/rename The first one\r");
    chat.answer("Renamed.", "/new\r/review\r");
    assert_has!(wait_for_turns(&chat, 2), "Instructions written.", "Nothing found.");
    assert_has!(scene.model.last_request().first_from("user"), "Review the changes that are not committed");

    scene.host.write(".mework/skills/review/SKILL.md", skill("Reviews", "Review $ARGUMENTS our way."));
    scene.laptop.mework(&["catalog", "use", "--none", "-w", PROJECT]).ok();
    chat.press("/clear\r/review src\r");
    assert_lacks!(chat.wait_for("By the skill."), "Instructions written.", "Nothing found.");
    assert_has!(scene.model.last_request().last_result(), "Review src our way.");
    assert_lacks!(scene.model.last_request().body, "Nothing found.", "Change nothing.");

    wait_for_turns(&chat, 1);
    chat.press("/resume\r");
    answer_card(&chat, "3 in all", "first one\r");
    chat.wait_for("Instructions written.");
}

#[test]
fn rules_open_and_forward_do_what_their_commands_do() {
    let scene = Scene::new();
    scene.model.then(bash("touch a")).then(say("Done."));
    let mut chat = chat(&scene, &[]);
    chat.press("go\r");
    answer_card(&chat, "3 Always allow `touch …` in this project", "3");
    wait_for_turns(&chat, 1);
    chat.press("/rules\r");
    chat.answer("bash:touch", "/open --no-browser\r");
    assert_has!(chat.wait_for("http://"), format!(":{}/", scene.laptop.endpoint().unwrap()["port"]));

    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = server.local_addr().unwrap().port();
    chat.press(&format!("/forward {port}:0\r"));
    let screen = chat.wait_for(&format!(" leads to port {port} on SSH: devbox"));
    let local = screen.split(" leads to port").next().unwrap().split_whitespace().last().unwrap();
    let mut client = TcpStream::connect(local).unwrap();
    server.accept().unwrap().0.write_all(b"from the far end").unwrap();
    let mut heard = String::new();
    client.read_to_string(&mut heard).unwrap();
    assert_eq!(heard, "from the far end");
    chat.press(CTRL_D);
    chat.exits(0);
}
