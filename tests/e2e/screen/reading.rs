//! Replies, diffs and calls, and the whole transcript behind Ctrl-O.

use std::time::Duration;

use mework_testkit::{Step, Tmux, assert_has, assert_lacks, call, say};
use serde_json::json;

use super::*;

const MARKDOWN: &str = "# The plan\n\n\
    Some **strong** words, `inline_code` and [the manual](https://example.com/manual).\n\n\
    - first point\n  - nested point\n\n\
    1. first step\n2. second step\n\n\
    | Name | Count |\n|---|--:|\n| 你好 | 1 |\n| apples | 22 |\n\n\
    ```rust\nreturn \"quoted\";\n```\n\n\
    That is all.";

#[test]
fn markdown_is_drawn_while_it_streams() {
    let scene = Scene::new();
    let chat = chat(&scene, &[]);
    scene.model.then(Step::Paced(say(MARKDOWN), Duration::from_millis(5)));
    chat.press("explain\r");
    let screen = chat.wait_for(TURN_END);
    assert_has!(
        screen,
        "● The plan\n",
        "Some strong words, inline_code and the manual (https://example.com/manual).",
        "• first point\n",
        " nested point\n",
        "  1. first step\n  2. second step\n",
        "  Name   │ Count\n  ───────┼──────\n  你好   │     1\n  apples │    22\n",
        "return \"quoted\";",
    );
    assert_lacks!(screen, "**", "|--", "`", "# ", "](");
    assert!(chat.look_of("The plan").is_bold);
    assert!(chat.look_of("strong").is_bold);
    assert!(!chat.look_of("words").is_bold);
    let colours = ["return", "quoted", "words"].map(|word| chat.look_of(word).colour);
    assert_eq!(colours, [Some(5), Some(2), None]);

    scene.model.then(Step::HangsAfter(say("## Half way\n\nA **bold** start and never an end"), "start "));
    chat.press("more\r");
    assert_has!(chat.wait_for("A bold start"), "● Half way\n", "Writing");
    assert_lacks!(chat.raw(), "\x1b[?1049h");
}

#[test]
fn tmux_has_no_line_to_wrap_since_words_chinese_and_emoji_are_measured() {
    let scene = Scene::new();
    let words = "Extraordinary circumstances require wrapping between complete words everywhere without exception";
    let chinese = "终端里的每个汉字占两列".repeat(5);
    let emoji = "🎉🚀 ".repeat(20);
    scene.model.then(say(&format!("{words}\n\n{chinese}\n\n{emoji}")));
    let tmux = Tmux::start(&chat_command(&scene, &[]), (40, 40));
    tmux.wait_for(READY);
    tmux.press("wrap\r");
    let joined = tmux.wait_for(TURN_END);

    let rows: Vec<&str> = joined.lines().map(str::trim_end).collect();
    let first = rows.iter().position(|row| row.starts_with("● Extraordinary")).unwrap();
    let wrapped = [
        "● Extraordinary circumstances require",
        "  wrapping between complete words",
        "  everywhere without exception",
    ];
    assert_eq!(rows[first..first + 3], wrapped);
    let count_in_rows = |is_wanted: &dyn Fn(char) -> bool| {
        let counts = rows.iter().map(|row| row.chars().filter(|letter| is_wanted(*letter)).count());
        Vec::from_iter(counts.filter(|count| *count > 0))
    };
    // Of 40 columns, 37 are for text.
    assert_eq!(count_in_rows(&|letter| chinese.contains(letter)), [18, 18, 18, 1], "\n{joined}");
    assert_eq!(count_in_rows(&|letter| "🎉🚀".contains(letter)), [15, 15, 10], "\n{joined}");
}

#[test]
fn a_diff_has_numbers_colours_and_a_tint_that_suits_the_background() {
    let scene = Scene::new();
    for (background, removed, added) in [(DARK, 52, 22), (LIGHT, 224, 194)] {
        scene.host.write("a.rs", format!("{}return \"before\";\nlast();\n", "// filler\n".repeat(10)));
        scene.model.then(read("a.rs")).then(edit("a.rs", "before", "after")).then(say("Changed."));
        let chat = chat_in(&scene, FULL, (40, 100), background);
        chat.press("change it\r");
        assert_has!(
            chat.wait_for(TURN_END),
            "✓ Edited a.rs +1 -1",
            "10   // filler\n",
            "11 - return \"before\";",
            "11 + return \"after\";",
            "12   last();",
            "1 file changed",
        );
        let looks = ["11 -", "11 +", "after", "12 "].map(|phrase| chat.look_of(phrase));
        let [old, new, string, same] = looks.map(|look| (look.colour, look.background));
        assert_eq!(old, (Some(1), Some(removed)));
        assert_eq!(new, (Some(2), Some(added)));
        assert_eq!(string, (Some(2), Some(added)));
        assert_eq!(same, (None, None));
        assert_eq!(chat.look_of("return \"after").colour, Some(5));
    }
}

#[test]
fn reads_take_one_line_and_ctrl_o_has_all_that_was_left_out() {
    let scene = Scene::new();
    scene.host.sh("echo 'inside alpha' >alpha.txt; echo needle >beta.txt");
    scene.model.then(together([read("alpha.txt"), read("beta.txt")])).then(call("grep", json!({"pattern": "needle"})));
    scene.model.then(bash("seq -f 'row-%03g' 200")).then(say("Looked."));
    let chat = chat_in(&scene, FULL, (30, 100), DARK);
    chat.press("look\r");
    chat.answer(TURN_END, "half typed");
    let before = chat.wait_for("› half typed");
    assert_has!(row_with(&before, "✓ Read"), "alpha.txt", "beta.txt", "Searched", "needle");
    assert_has!(before, "row-001", "more lines (Ctrl-O)", "row-200");
    assert_lacks!(before, "inside alpha", "row-077");

    chat.press("\x0f");
    assert_has!(chat.answer("q closes", "/ROW-077\r"), "Looked.");
    assert_has!(chat.wait_for("n and N find ROW-077"), "row-076", "row-077", "row-078");
    assert!(chat.look_of("row-077").is_inverted);
    assert!(!chat.look_of("row-078").is_inverted);
    chat.press("/absent\r");
    chat.answer("nothing matches absent", "g");
    chat.answer("inside alpha", "q");
    chat.wait_until(&format!("this again:\n{before}\n"), |screen| screen == before);
}
