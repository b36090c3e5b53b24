//! What `chat` switches on in the terminal, and must switch off whatever happens.

use std::{
    io::{self, Write},
    sync::{
        Once,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
};

/// Saves the title, brackets pastes, and asks for keys such as Shift+Enter where the terminal can tell them.
const ENTER: &str = "\x1b[22;2t\x1b[?2004h\x1b[>1u";
/// Also puts back the wrapping, the colours and the cursor.
const LEAVE: &str = "\x1b[<u\x1b[?2004l\x1b[23;2t\x1b[?2026l\x1b[?7h\x1b[m\x1b[?25h";
/// On the second screen the wheel sends arrow keys.
const ENTER_SECOND_SCREEN: &str = "\x1b[?1049h\x1b[?1007h";
const LEAVE_SECOND_SCREEN: &str = "\x1b[?1049l";

static IS_ENTERED: AtomicBool = AtomicBool::new(false);
static IS_ON_SECOND_SCREEN: AtomicBool = AtomicBool::new(false);

pub fn enter() -> io::Result<()> {
    static LEAVES_ON_A_PANIC: Once = Once::new();
    LEAVES_ON_A_PANIC.call_once(|| {
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            let _ = leave();
            let _ = write("\n\x1b[J");
            report(panic);
        }));
    });
    // This makes the console take escape sequences.
    #[cfg(windows)]
    crossterm::ansi_support::supports_ansi();
    crossterm::terminal::enable_raw_mode()?;
    IS_ENTERED.store(true, SeqCst);
    write(ENTER)
}

pub fn is_entered() -> bool {
    IS_ENTERED.load(SeqCst)
}

pub fn leave() -> io::Result<()> {
    if !IS_ENTERED.swap(false, SeqCst) {
        return Ok(());
    }
    let written = use_second_screen(false).and_then(|_| write(LEAVE));
    crossterm::terminal::disable_raw_mode().and(written)
}

pub fn is_on_second_screen() -> bool {
    IS_ON_SECOND_SCREEN.load(SeqCst)
}

pub fn use_second_screen(is_wanted: bool) -> io::Result<()> {
    if IS_ON_SECOND_SCREEN.swap(is_wanted, SeqCst) == is_wanted {
        return Ok(());
    }
    write(if is_wanted { ENTER_SECOND_SCREEN } else { LEAVE_SECOND_SCREEN })
}

/// In one piece, so that no half of a frame is seen.
pub fn write(text: &str) -> io::Result<()> {
    // Rust's own stdout splits each write at its last newline. On Windows it is needed, for the console's UTF-16.
    #[cfg(unix)]
    let mut stdout = std::fs::File::from(std::os::fd::AsFd::as_fd(&io::stdout()).try_clone_to_owned()?);
    #[cfg(windows)]
    let mut stdout = io::stdout();
    stdout.write_all(text.as_bytes())?;
    stdout.flush()
}
