//! `/help`

use super::{Effect, commands};
use crate::{
    session::Session,
    text::{
        line::Line,
        style::{ACCENT, PLAIN},
    },
    transcript::block::Block,
};

const KEYS: [(&str, &str); 13] = [
    ("Enter", "Sends, or queues while the model works"),
    ("Shift+Enter", "Starts a new line. So do Alt+Enter, Ctrl-J and \\ before Enter"),
    ("@", "Attaches a file of the workspace"),
    ("!COMMAND", "Runs it in the workspace, for the model to see. ! alone opens a shell"),
    ("/", "Lists the commands and skills"),
    ("Esc", "Stops the turn. Twice, goes back to an earlier message"),
    ("Shift+Tab", "Steps through the levels and Plan mode"),
    ("↑, Ctrl-R", "Bring back what you entered before"),
    ("Ctrl-O", "Opens the whole transcript"),
    ("Ctrl-G", "Edits the message in your editor"),
    ("Ctrl-V", "Pastes an image"),
    ("Ctrl-C", "Clears the message, or stops the turn"),
    ("Ctrl-D", "Leaves, and stops nothing"),
];

pub fn show(session: &Session) -> Effect {
    let mut lines: Vec<Line> =
        KEYS.iter().map(|(key, effect)| Line::of(key, ACCENT).padded(13).with(effect, PLAIN)).collect();
    let names: Vec<String> = commands::all(session).iter().map(|command| format!("/{}", command.name)).collect();
    lines.extend([Line::default(), Line::dim(&names.join(" "))]);
    session.console.show(Block::Prose(lines));
    Effect::Nothing
}
