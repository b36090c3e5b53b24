//! While `chat` has the terminal, the commands that it borrows print and ask through its console.

use std::sync::Mutex;

use mework_chat::Console;

static CONSOLE: Mutex<Option<Console>> = Mutex::new(None);

pub fn set(console: Option<Console>) {
    *CONSOLE.lock().unwrap() = console;
}

pub fn console() -> Option<Console> {
    CONSOLE.lock().unwrap().clone()
}
