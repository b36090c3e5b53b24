//! After a resize in tmux, the scrollback has each line once, and nothing of the live area.

use std::time::{Duration, Instant};

use mework_testkit::{Step, Tmux, assert_lacks, say};

use super::*;

const LINES: usize = 48;
const DRAFT: &str = "DRAFT-BEGINS and goes on for long enough to be wrapped in a narrow window until DRAFT-ENDS";
/// Narrower, wider, shorter, both at once, and back.
const SIZES: [(u16, u16); 5] = [(24, 50), (24, 120), (12, 120), (10, 40), (24, 100)];

fn start(scene: &Scene) -> Tmux {
    let tmux = Tmux::start(&chat_command(scene, &[]), (24, 100));
    tmux.wait_for(READY);
    tmux
}

/// Under 2,000 bytes, which the model streams word by word. Each item is wrapped in the narrowest window.
fn reply() -> String {
    String::from_iter((1..=LINES).map(|number| format!("- <{number:02}> some filler-words-in-between [{number:02}]\n")))
}

/// Types a mark, so that the frame which is checked was drawn after the last resize.
#[track_caller]
fn assert_all_is_there_once(tmux: &Tmux, mark: &str, others: &[&str]) {
    tmux.press(mark);
    tmux.wait_for(mark);
    let is_whole = |everything: &str| everything.rsplit_once(mark).is_some_and(|(_, rest)| rest.contains("manual"));
    let everything = tmux.wait_until("the status line", is_whole);
    let lines = (1..=LINES).flat_map(|number| [format!("<{number:02}>"), format!("[{number:02}]")]);
    let parts = ["› count", TURN_END, READY, "manual", mark].into_iter().chain(others.iter().copied());
    for part in lines.chain(parts.map(String::from)) {
        assert_eq!(everything.matches(&part).count(), 1, "{part:?} in:\n{everything}");
    }
    assert_lacks!(everything, "Esc stops", "Writing", "Type to queue", "Type a message");
}

fn resize_while_it_streams(scene: &Scene, tmux: &Tmux, typed: &str) {
    scene.model.then(Step::Paced(say(&reply()), Duration::from_millis(20)));
    tmux.press(&format!("count\r{typed}"));
    for (step, (rows, columns)) in SIZES.into_iter().enumerate() {
        tmux.wait_for(&format!("[{:02}]", 3 + step * 8));
        tmux.resize(rows, columns);
    }
    tmux.wait_for(TURN_END);
}

#[test]
fn while_a_reply_streams_and_when_idle() {
    let scene = Scene::new();
    let tmux = start(&scene);
    resize_while_it_streams(&scene, &tmux, "");
    assert_all_is_there_once(&tmux, "MARK", &[]);

    for (rows, columns) in SIZES {
        tmux.press("\x15");
        tmux.wait_for(EMPTY_COMPOSER);
        tmux.resize(rows, columns);
        assert_all_is_there_once(&tmux, "MARK", &[]);
    }
}

#[test]
fn with_text_in_the_composer() {
    let scene = Scene::new();
    let tmux = start(&scene);
    resize_while_it_streams(&scene, &tmux, &format!("{DRAFT} "));
    let draft = ["DRAFT-BEGINS", "DRAFT-ENDS"];
    assert_all_is_there_once(&tmux, "MARK", &draft);

    for (step, (rows, columns)) in SIZES.into_iter().enumerate() {
        tmux.resize(rows, columns);
        tmux.press(" ");
        assert_all_is_there_once(&tmux, &format!("#{step}"), &draft);
    }
}

/// Near the top of the window, each row that tmux rewraps pushes one of the live area into its history.
/// A busy machine can hold the hand still until `chat` takes the drag for over. Only such a pause may leave a row.
#[test]
fn while_the_windows_edge_is_dragged() {
    let scene = Scene::new();
    scene.host.sh("mkfifo gate");
    let tmux = Tmux::start(&chat_command(&scene, &["--security", "full"]), (32, 100));
    tmux.wait_for(READY);
    let command = "seq -f 'a line of output that is as wide as most of the window, with the number %g' 2; cat gate";
    scene.model.then(bash(command)).then(say("Done."));
    tmux.press("go\r");
    tmux.wait_for("number 2");
    let mut pauses = 0;
    for step in 1..=14 {
        let started = Instant::now();
        // This is the hand that drags.
        std::thread::sleep(Duration::from_millis(100));
        tmux.resize(32 - step, 100 - 4 * step);
        pauses += usize::from(started.elapsed() > Duration::from_millis(400));
    }
    scene.host.sh("echo >gate");
    tmux.wait_for(TURN_END);
    let everything = tmux.everything();
    for live in ["Running", "Type to queue"] {
        assert!(everything.matches(live).count() <= pauses, "{live:?} after {pauses} pauses in:\n{everything}");
    }
}
