//! `mework chat` at a terminal: what its keys and commands do.

mod cards;
mod coming_back;
mod commands;
mod edits;
mod own_input;
mod set_up;
mod turns;

use mework_testkit::Terminal;

use crate::scene::*;

const ESC: &str = "\x1b";
const UP: &str = "\x1b[A";
const DOWN: &str = "\x1b[B";
const SHIFT_TAB: &str = "\x1b[Z";
const CTRL_D: &str = "\x04";
const CTRL_O: &str = "\x0f";
pub const CTRL_U: &str = "\x15";

/// Returns once its conversation is open.
#[track_caller]
pub fn chat(scene: &Scene, options: &[&str]) -> Terminal {
    let terminal = scene.laptop.in_terminal(&[&["chat", "-w", PROJECT], options].concat());
    terminal.wait_for("· context ");
    terminal
}

/// Waits until the card that shows `phrase` takes keys, and types `keys`. Returns the card as it was.
#[track_caller]
pub fn answer_card(chat: &Terminal, phrase: &str, keys: &str) -> String {
    chat.wait_for(phrase);
    // Its last row is empty until then. Every hint there begins with one of these.
    let screen = chat.wait_for(if chat.screen().contains("[ ] ") { "╰ Space ticks" } else { "╰ Enter " });
    chat.press(keys);
    let (_, card) = screen.rsplit_once('╭').unwrap();
    card.split('╰').next().unwrap().into()
}

#[track_caller]
fn wait_for_turns(chat: &Terminal, count: usize) -> String {
    chat.wait_for_nth(count, " tokens in")
}

fn input_history(scene: &Scene) -> Vec<String> {
    let lines = std::fs::read_to_string(scene.laptop.path(".mework/data/input-history.jsonl")).unwrap_or_default();
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}
