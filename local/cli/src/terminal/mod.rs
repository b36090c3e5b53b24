//! The user's terminal. Text from models and hosts goes through [`inert`] before it gets here.

pub mod keyboard;
pub mod redirect;
pub mod signals;
pub mod stdin;
#[cfg(windows)]
pub mod windows;

use std::{
    fmt::Display,
    io::{self, IsTerminal, Write},
};

use console::{Style, StyledObject};
pub use mework_chat::{Declined, Interrupted};
pub use mework_protocol::words::inert;

/// Whether someone can be asked. Stdin may well be a pipe, as in `git diff | mework run -`.
pub fn is_attended() -> bool {
    io::stderr().is_terminal() && (io::stdin().is_terminal() || std::fs::File::open("/dev/tty").is_ok())
}

/// Styled for stderr, and inert.
pub fn styled(style: Style, text: impl Display) -> StyledObject<String> {
    style.for_stderr().apply_to(inert(&text.to_string()))
}

pub fn dim(text: impl Display) -> StyledObject<String> {
    styled(Style::new().dim(), text)
}

/// Writes to stderr, also while it is in raw mode.
pub fn show(text: impl Display) {
    let text = text.to_string();
    if let Some(console) = redirect::console() {
        return console.print(&text);
    }
    let is_raw = crossterm::terminal::is_raw_mode_enabled().unwrap_or(false);
    let text = if is_raw { text.replace('\n', "\r\n") } else { text };
    let _ = io::stderr().write_all(text.as_bytes());
}

pub fn ring() {
    let _ = io::stderr().write_all(b"\x07");
}

pub fn note(text: impl Display) {
    show(format!("{}\n", dim(text)));
}

pub fn warn(text: impl Display) {
    show(format!("{} {}\n", styled(Style::new().yellow().bold(), "warning:"), styled(Style::new(), text)));
}

pub fn error(text: impl Display) {
    show(format!("{} {}\n", styled(Style::new().red().bold(), "error:"), styled(Style::new(), text)));
}

/// Writes a result to stdout: exactly for a program, inert for a person.
pub fn print(text: &str) -> io::Result<()> {
    if io::stdout().is_terminal() { write_out(&inert(text)) } else { write_out(text) }
}

/// Each line in its style, if a person reads it.
pub fn print_styled(text: &str, style: impl Fn(&str) -> Style) -> io::Result<()> {
    match io::stdout().is_terminal() {
        true => {
            write_out(&text.lines().map(|line| format!("{}\n", style(line).apply_to(inert(line)))).collect::<String>())
        }
        false => print_line(text.strip_suffix('\n').unwrap_or(text)),
    }
}

fn write_out(text: &str) -> io::Result<()> {
    if let Some(console) = redirect::console() {
        console.print(text);
        return Ok(());
    }
    let mut stdout = io::stdout().lock();
    stdout.write_all(text.as_bytes())?;
    stdout.flush()
}

/// Rust's own stdout splits each write at its last newline. On Windows it is needed, for the console's UTF-16.
pub fn unbuffered_stdout() -> io::Result<impl Write> {
    #[cfg(unix)]
    return std::os::fd::AsFd::as_fd(&io::stdout()).try_clone_to_owned().map(std::fs::File::from);
    #[cfg(windows)]
    return Ok(io::stdout());
}

pub fn print_line(text: impl Display) -> io::Result<()> {
    print(&format!("{text}\n"))
}

pub fn print_json(value: &impl serde::Serialize) -> io::Result<()> {
    print_line(serde_json::to_string_pretty(value)?)
}

/// Columns, aligned. The heading is only for a person.
pub fn print_table<const N: usize>(heading: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> io::Result<()> {
    let (is_for_a_person, ends_in_text) =
        (io::stdout().is_terminal(), matches!(heading.last(), Some(&("TASK" | "TITLE"))));
    let heading = is_for_a_person.then(|| heading.map(str::to_owned));
    let one_line = |row: [String; N]| row.map(|cell| inert(&cell).replace(['\n', '\t'], " "));
    let rows: Vec<[String; N]> = heading.into_iter().chain(rows.into_iter().map(one_line)).collect();
    let width = |column: usize| rows.iter().map(|row| console::measure_text_width(&row[column])).max().unwrap_or(0);
    let widths: Vec<usize> = (0..N).map(width).collect();
    // Only a last column of free text is cut, and only for a person.
    let is_cut = is_for_a_person && ends_in_text;
    let margins = if redirect::console().is_some() { 3 } else { 0 };
    let room = if is_cut { usize::from(console::Term::stdout().size().1).saturating_sub(margins) } else { usize::MAX };
    rows.iter().try_for_each(|row| {
        let cells =
            row.iter().zip(&widths).map(|(cell, width)| console::pad_str(cell, *width, console::Alignment::Left, None));
        print_line(console::truncate_str(cells.collect::<Vec<_>>().join("  ").trim_end(), room, "…"))
    })
}

/// Raw mode for as long as this lives. It may be nested.
pub struct RawMode {
    was_raw: bool,
}

impl RawMode {
    pub fn enter() -> io::Result<Self> {
        let was_raw = crossterm::terminal::is_raw_mode_enabled()?;
        crossterm::terminal::enable_raw_mode().map(|()| Self { was_raw })
    }
}

impl Drop for RawMode {
    fn drop(&mut self) {
        if !self.was_raw {
            let _ = crossterm::terminal::disable_raw_mode();
        }
    }
}
