//! Control codes, a tiny window, no colour, and no terminal.

use mework_testkit::{Protocol, Running, assert_has, assert_lacks, say};

use super::*;

/// It would set the title, fill the clipboard and clear the screen, the last also by an 8-bit code.
const CODES: &str = "\x1b]0;owned\x07\x1b]52;c;b3duZWQ=\x07\x1b[2J\u{9b}2J";

#[test]
fn control_codes_stay_inert_wherever_they_come_from() {
    let scene = Scene::new();
    let name = format!("odd{CODES}.txt");
    scene.host.write("codes", format!("printed{CODES}end\n"));
    scene.host.write("name", name.as_str());
    // Git refuses ASCII's control codes in a branch's name, and takes the 8-bit ones.
    scene.host.sh(&format!("{REPOSITORY}; mkfifo gate; touch \"$(cat name)\"; git checkout -qb 'twig\u{9b}2J'"));
    let chat = chat_in(&scene, &[], (100, 200), DARK);
    chat.answer(" · twig", "@odd");
    chat.answer("▸ @", "\x03");

    scene.model.then(read("codes")).then(read(&name)).then(edit("codes", "end", "edited"));
    scene.model.then(bash(&format!("cat codes gate; touch made # {CODES}")));
    let reply = format!("Said{CODES} &#27;[2J\n\n```\n{CODES}\n```\n\n| a |\n|---|\n| {CODES} |\n\n[b](<{CODES}>)");
    scene.model.then(say(&reply).thinking(&format!("Thought{CODES}")));
    chat.answer(EMPTY_COMPOSER, &format!("\x1b[200~pasted{CODES}\x1b[201~\r"));
    assert_has!(wait_for_card(&chat), "1 + printed");
    chat.press("y");
    chat.wait_for("cat codes gate");
    wait_for_card(&chat);
    chat.press("y");
    chat.wait_for("└ printed");
    scene.host.sh("echo >gate");
    assert_has!(chat.wait_for(TURN_END), "Mework 0.", "› pasted", "odd", "Said", "Thought");

    scene.latest().cli("rename", &[&format!("Named{CODES}")]).ok();
    chat.wait_for_raw("\x1b]2;Ready · Named");
    chat.press("\x0f");
    assert_has!(chat.answer("q closes", "q"), "printed", "Said");
    chat.wait_for(EMPTY_COMPOSER);
    assert_lacks!(chat.raw(), "\x1b]0;", "\x1b]52;", "\x1b[2J", "\u{9b}", "owned\x07");
}

#[test]
fn in_40_columns_and_10_rows_a_card_can_be_read_and_answered() {
    let scene = Scene::new();
    let lines = String::from_iter((1..=30).map(|number| format!("row-{number:02}\n")));
    scene.model.then(write("notes.txt", &lines)).then(say("Written."));
    let chat = chat_in(&scene, &[], (10, 40), DARK);
    chat.press("write\r");
    assert_has!(wait_for_card(&chat), "devbox?", "notes.txt", "+ row-01", "more lines", " No");
    chat.press("\x0f");
    assert_has!(chat.answer("q closes", "G"), "row-01");
    chat.answer("row-30", "q");
    wait_for_card(&chat);
    chat.press("y");
    chat.wait_for("Written.");
    assert_has!(chat.wait_for(EMPTY_COMPOSER), READY, "manual");
    assert_eq!(scene.host.read("notes.txt"), lines.as_bytes());
}

#[test]
fn no_color_writes_no_colour() {
    let mut scene = Scene::appending(Protocol::Chat);
    scene.laptop.variables.insert("NO_COLOR".into(), "1".into());
    scene.model.then(write("a.rs", "fn main() {}\n")).then(say("# Done\n\n```rust\nreturn \"a\";\n```"));
    let mut chat = chat(&scene, &[]);
    chat.press("write\r");
    assert_has!(wait_for_card(&chat), "1 + fn main() {}");
    chat.press("y");
    chat.answer(TURN_END, "/diff\r");
    chat.wait_for_nth(2, "fn main() {}");
    chat.press("/tools -grep\r");
    chat.answer("Go ahead?", "\x03");
    chat.answer(EMPTY_COMPOSER, "\x04");
    chat.exits(0);

    let raw = chat.raw();
    let styles = raw.split("\x1b[").skip(1).filter_map(|sequence| {
        let end = sequence.find(|letter: char| letter.is_ascii_alphabetic())?;
        sequence[..=end].strip_suffix('m')
    });
    let numbers: Vec<u8> = styles.flat_map(|style| style.split(';')).map(|part| part.parse().unwrap_or(0)).collect();
    assert!(numbers.contains(&1), "bold is no colour, and stays");
    assert_eq!(numbers.iter().find(|number| **number >= 30), None);
}

#[test]
fn without_a_terminal_chat_and_run_write_the_reply_as_it_came() {
    let scene = Scene::new();
    let reply = "Some **strong** words\n\n| a |\n|---|\n| b |";
    scene.model.then(write("a", "new\n")).then(say(reply));
    let chat = Running::start(&mut chat_command(&scene, FULL)).with_input("hello\n").finish().exits(0);
    scene.model.then(bash("echo hi")).then(say(reply));
    let run = scene.start_run(FULL).finish().exits(0);
    assert_has!(chat.stdout, reply);
    assert_eq!(run.stdout, format!("{reply}\n"));
    assert_lacks!([chat.stdout, chat.stderr, run.stderr].concat(), "\x1b", "\x07");
}
