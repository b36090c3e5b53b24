//! The ways in which text and images get into the composer.

use base64::prelude::*;
use mework_testkit::{Running, assert_has, assert_lacks, eventually, pictures, say};

use super::*;

const UP: &str = "\x1b[A";
const SHIFT_ENTER: &str = "\x1b[13;2u";
const ALT_ENTER: &str = "\x1b\r";

fn pasted(text: &str) -> String {
    format!("\x1b[200~{text}\x1b[201~")
}

#[test]
fn new_lines_and_a_long_paste_reach_the_model_whole() {
    let scene = Scene::new();
    let chat = chat(&scene, &[]);
    assert_has!(chat.raw(), "\x1b[?2004h", "\x1b[>1u");
    chat.press(&format!("one{SHIFT_ENTER}two{ALT_ENTER}three {}", pasted("four\rfive ")));
    chat.wait_for("› one\n  two\n  three four\n  five");

    let log = Vec::from_iter((1..=300).map(|number| format!("entry {number}\tof the 日志")));
    chat.press(&format!("{} after", pasted(&log.join("\r"))));
    assert_lacks!(chat.answer("five [Pasted: 300 lines] after", "\r"), "entry");
    assert_eq!(sent(&scene, 1), format!("one\ntwo\nthree four\nfive {} after", log.join("\n")));
}

/// As from `tmux send-keys`, or a terminal that does not bracket a paste.
#[test]
fn many_keys_that_come_at_once_are_all_read() {
    let scene = Scene::new();
    let chat = chat(&scene, &[]);
    chat.press(&format!("{}the end", "word ".repeat(300)));
    chat.wait_for("the end");
}

#[test]
fn the_next_chat_recalls_the_history_with_up_and_ctrl_r() {
    let scene = Scene::new();
    scene.model.improvise(|_| say("Noted.").into());
    let mut first = chat(&scene, &[]);
    first.press("feed the otters\r");
    first.answer(TURN_END, "water the ferns\r");
    first.wait_for_nth(2, TURN_END);
    first.press("\x04");
    first.exits(0);

    let second = chat(&scene, &[]);
    // Nothing on the screen says when the history has come.
    let recall = || {
        second.press(UP);
        second.screen().contains("› feed the otters")
    };
    eventually(recall, true);
    second.press("\x1b[B");
    second.answer("› water the ferns", "\x15");
    second.answer(EMPTY_COMPOSER, "\x12");
    assert_has!(second.answer("2 in all", "otter"), "feed the otters", "water the ferns");
    assert_lacks!(second.answer("1 in all", "\r"), "ferns");
    second.wait_until_gone("Filter:");
    second.answer("› feed the otters", " again\r");
    assert_eq!(sent(&scene, 3), "feed the otters again");

    // What is typed in place of an entry is a draft like any other.
    second.answer(TURN_END, &format!("{UP}\x15a new draft{UP}"));
    second.wait_for_nth(2, "› feed the otters again");
    second.press("\x1b[B");
    second.wait_for("› a new draft");
}

#[test]
fn ctrl_v_takes_an_image_from_the_clipboard() {
    let mut scene = Scene::new();
    // It takes a free display, and prints its number once it listens.
    let options = ["-displayfd", "1", "-nolisten", "tcp", "-nolisten", "unix", "-noreset", "-screen", "0", "64x64x24"];
    let server = Running::start(scene.laptop.command("Xvfb").args(options));
    let display = format!(":{}", server.stdout.wait_for("\n").trim());
    scene.laptop.variables.insert("DISPLAY".into(), display);
    let picture = scene.laptop.write("picture.png", pictures::plain(37));
    let xclip = |options: &[&str]| {
        Running::start(scene.laptop.command("xclip").args(["-selection", "clipboard"]).args(options))
    };
    let _owner = xclip(&["-quiet", "-t", "image/png", picture.to_str().unwrap()]);
    eventually(|| xclip(&["-o", "-t", "TARGETS"]).finish().stdout.contains("image/png"), true);

    let chat = chat(&scene, &[]);
    chat.press("what is \x16");
    chat.answer("› what is [clipboard.png]", "\r");
    let message = sent(&scene, 1);
    let (_, rest) = message.split_once("data:image/png;base64,").unwrap_or_else(|| panic!("no image in {message}"));
    let png = BASE64_STANDARD.decode(rest.split('"').next().unwrap()).unwrap();
    assert_eq!(png[16..24], [0, 0, 0, 37, 0, 0, 0, 37], "its width and height");
}

#[test]
fn ctrl_g_lends_the_text_to_the_editor_and_keeps_it_if_that_fails() {
    let mut scene = Scene::new();
    let script = r#"printf 'Add what? '; read -r words; echo " $words" >>"$2"; [ "$1 $words" != '--wait fail' ]"#;
    scene.laptop.install("my-editor", script);
    scene.laptop.variables.insert("EDITOR".into(), "my-editor --wait".into());
    let chat = chat(&scene, &[]);
    chat.press("a draft\x07");
    chat.wait_for("Add what?");
    assert!(chat.has_its_usual_modes());
    chat.press("fail\r");
    chat.wait_for("so the message is as it was");
    assert_eq!(row_with(&chat.wait_for("› a draft"), "› a draft").trim_end(), "› a draft");

    chat.press("\x07");
    chat.wait_for_nth(2, "Add what?");
    chat.press("made better\r");
    chat.answer("› a draft made better", "\r");
    assert_eq!(sent(&scene, 1), "a draft made better");
}

#[test]
fn a_message_that_could_not_be_sent_is_back_in_the_composer() {
    let scene = Scene::new();
    let chat = chat(&scene, &[]);
    let settings = std::fs::read(scene.laptop.path(".mework/config.toml")).unwrap();
    scene.laptop.append(".mework/config.toml", "[broken\n");
    chat.press("precious words\r");
    let screen = chat.wait_for("error: ");
    assert_has!(screen, "config.toml");
    chat.wait_for("› precious words");
    assert_eq!(scene.model.request_count(), 0);

    scene.laptop.write(".mework/config.toml", settings);
    chat.press(" again\r");
    assert_eq!(sent(&scene, 1), "precious words again");
}

#[test]
fn ctrl_y_brings_back_a_draft_that_ctrl_c_cleared() {
    let scene = Scene::new();
    let chat = chat(&scene, &[]);
    chat.press("a draft to keep");
    chat.answer("› a draft to keep", "\x03");
    chat.wait_until_gone("a draft to keep");
    chat.press("\x19 after all");
    chat.wait_for("› a draft to keep after all");
}
