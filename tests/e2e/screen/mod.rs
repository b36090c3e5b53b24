//! What `mework chat` shows and how it is typed into, in a pseudo-terminal and in tmux.

mod bad_input;
mod completion;
mod leaving;
mod progress;
mod reading;
mod resizing;
mod typing;

use std::process::Command;

use mework_testkit::{Terminal, eventually};

use crate::scene::*;

const DARK: &str = "00/00/00";
const LIGHT: &str = "ff/ff/ff";
/// The status line has it once the conversation is open and its link is up.
const READY: &str = "● SSH: devbox";
const EMPTY_COMPOSER: &str = "› Type a message";
/// The line that follows each turn has it.
const TURN_END: &str = " tokens in";

fn chat_command(scene: &Scene, options: &[&str]) -> Command {
    scene.laptop.mework_command(&[&["chat", "-w", PROJECT], options].concat())
}

fn chat(scene: &Scene, options: &[&str]) -> Terminal {
    chat_in(scene, options, (100, 120), DARK)
}

fn chat_in(scene: &Scene, options: &[&str], size: (u16, u16), background: &'static str) -> Terminal {
    let terminal = Terminal::start_with(&chat_command(scene, options), size, background);
    terminal.wait_for(READY);
    terminal
}

/// Waits until the card takes keys, which it shows by lighting up its keys.
#[track_caller]
fn wait_for_card(chat: &Terminal) -> String {
    chat.wait_for("y Yes");
    eventually(|| chat.look_of("y Yes").is_bold, true);
    chat.screen()
}

/// The last message of the user in a request, which is counted from 1.
#[track_caller]
fn sent(scene: &Scene, request: usize) -> String {
    let body = scene.model.wait_for_request(request).body;
    let last = body["messages"].as_array().unwrap().iter().rfind(|message| message["role"] == "user").unwrap();
    last["content"].as_str().map_or_else(|| last["content"].to_string(), String::from)
}

#[track_caller]
fn row_with<'a>(screen: &'a str, phrase: &str) -> &'a str {
    screen.lines().find(|row| row.contains(phrase)).unwrap_or_else(|| panic!("{phrase:?} is not on:\n{screen}"))
}
