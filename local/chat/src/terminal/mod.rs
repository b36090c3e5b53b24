//! The user's terminal, for as long as `chat` has it.

mod modes;
pub mod screen;
mod signals;

use std::{
    env, io,
    process::ExitStatus,
    time::{Duration, Instant},
};

use crossterm::event::{Event, EventStream, KeyEvent, KeyEventKind};
use futures_util::StreamExt;

use self::{
    screen::{Frame, Screen},
    signals::Signals,
};
use crate::text::{
    line::Line,
    style::{self, Background},
};

const TIME_TO_SETTLE: Duration = Duration::from_millis(600);

pub struct Terminal {
    screen: Screen,
    /// `None` while another program reads the keyboard.
    events: Option<EventStream>,
    signals: Signals,
    columns: usize,
    rows: usize,
    title: String,
    /// When the window last became narrower.
    narrowed: Option<Instant>,
}

pub enum Input {
    Key(KeyEvent),
    Paste(String),
    Resize,
    /// The terminal has gone, or a signal asks us to leave.
    End,
}

impl Terminal {
    pub fn open() -> io::Result<Self> {
        let has_colour = env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        let screen = Screen::new(has_colour);
        let mut terminal = Self {
            screen,
            events: None,
            signals: Signals::listen()?,
            columns: 0,
            rows: 0,
            title: String::new(),
            narrowed: None,
        };
        modes::enter()?;
        // Waiting for the answer would swallow what has been typed ahead.
        if has_colour && !has_unread_keys()? {
            ask_for_background();
        }
        terminal.measure();
        Ok(terminal)
    }

    /// The last column stays empty, since terminals differ on what writing to it does.
    pub fn width(&self) -> usize {
        self.columns.saturating_sub(1).max(1)
    }

    pub fn height(&self) -> usize {
        self.rows
    }

    /// Safe to cancel.
    pub async fn next(&mut self) -> Input {
        loop {
            let event = tokio::select! {
                event = self.events.get_or_insert_with(EventStream::new).next() => event,
                () = self.signals.next() => None,
            };
            return match event {
                Some(Ok(Event::Key(key))) if key.kind != KeyEventKind::Release => Input::Key(key),
                Some(Ok(Event::Paste(text))) => Input::Paste(text.replace("\r\n", "\n").replace('\r', "\n")),
                Some(Ok(Event::Resize(..))) => {
                    self.measure();
                    self.screen.forget();
                    Input::Resize
                }
                Some(Ok(_)) => continue,
                Some(Err(_)) | None => Input::End,
            };
        }
    }

    pub fn measure(&mut self) {
        let size = crossterm::terminal::size().ok().filter(|(columns, rows)| *columns > 0 && *rows > 0);
        let (columns, rows) = size.map_or((80, 24), |(columns, rows)| (columns.into(), rows.into()));
        if (columns, rows) != (self.columns, self.rows) {
            if columns < self.columns {
                self.narrowed = Some(Instant::now());
            }
            self.screen.note_resize(columns);
            self.columns = columns;
            self.rows = rows;
        }
    }

    /// Until then the window's edge may still be dragged, and the live area is drawn narrow.
    pub fn settles(&self) -> Option<Instant> {
        self.narrowed.map(|narrowed| narrowed + TIME_TO_SETTLE)
    }

    /// Prints `finished` for good, and shows `frame` below it.
    pub fn draw(&mut self, finished: &[Line], mut frame: Frame) -> io::Result<()> {
        self.leave_second_screen()?;
        // Each row that tmux rewraps pushes one into its history, from where nothing can be erased.
        self.narrowed.take_if(|narrowed| narrowed.elapsed() >= TIME_TO_SETTLE);
        if self.narrowed.is_some() {
            frame = Frame { rows: frame.rows.into_iter().map(|row| row.cut(self.columns / 2)).collect(), cursor: None };
        }
        write(&self.screen.draw(finished, frame))
    }

    /// Covers the window, until the next [`Self::draw`].
    pub fn draw_whole(&mut self, rows: Vec<Line>) -> io::Result<()> {
        self.narrowed = None;
        if !modes::is_on_second_screen() {
            write(&self.screen.erase())?;
            modes::use_second_screen(true)?;
        }
        write(&self.screen.draw_whole(rows))
    }

    /// What is in the window scrolls out of it, so that nothing is lost.
    pub fn clear(&mut self) -> io::Result<()> {
        write(&format!("{}{}\x1b[H", self.screen.erase(), "\n".repeat(self.rows - 1)))
    }

    pub fn set_title(&mut self, title: &str) -> io::Result<()> {
        if title == self.title {
            return Ok(());
        }
        self.title = title.into();
        write(&format!("\x1b]2;{}\x07", Line::plain(title).text()))
    }

    /// Rings, and raises a notification where the terminal has them.
    pub fn notify(&mut self, text: &str) -> io::Result<()> {
        let text = Line::plain(text).cut(200).text().replace(';', ",");
        let name = env::var("TERM").unwrap_or_default();
        let is_like_rxvt = env::var_os("VTE_VERSION").is_some() || name.starts_with("rxvt") || name.starts_with("foot");
        let opening = if is_like_rxvt { "777;notify;Mework;" } else { "9;Mework: " };
        write(&format!("\x07\x1b]{opening}{text}\x1b\\"))
    }

    /// Runs a program that needs the terminal to itself.
    pub async fn lend(&mut self, command: std::process::Command) -> io::Result<ExitStatus> {
        self.give_up()?;
        let status = tokio::process::Command::from(command).status().await;
        self.take_back()?;
        status
    }

    /// Returns when the shell's `fg` goes on.
    pub fn suspend(&mut self) -> io::Result<()> {
        self.give_up()?;
        #[cfg(unix)]
        rustix::process::kill_current_process_group(rustix::process::Signal::TSTP)?;
        self.take_back()
    }

    fn leave_second_screen(&mut self) -> io::Result<()> {
        if modes::is_on_second_screen() {
            self.screen.forget();
        }
        modes::use_second_screen(false)
    }

    fn give_up(&mut self) -> io::Result<()> {
        self.events = None;
        self.title.clear();
        let erased = self.leave_second_screen().and_then(|()| write(&self.screen.erase()));
        modes::leave().and(erased)
    }

    fn take_back(&mut self) -> io::Result<()> {
        // A Ctrl-C meanwhile was meant for the other program.
        self.signals = Signals::listen()?;
        self.measure();
        modes::enter()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        // After a panic, its message is where the live area was.
        if modes::is_entered() {
            let _ = self.give_up();
        }
    }
}

fn write(text: &str) -> io::Result<()> {
    if text.is_empty() { Ok(()) } else { modes::write(text) }
}

fn has_unread_keys() -> io::Result<bool> {
    #[cfg(unix)]
    return Ok(rustix::io::ioctl_fionread(io::stdin())? > 0);
    #[cfg(windows)]
    return crossterm::event::poll(Duration::ZERO);
}

fn ask_for_background() {
    if let Ok(colour) = terminal_colorsaurus::background_color(Default::default()) {
        style::set_background(Background {
            colour: colour.scale_to_8bit(),
            is_light: colour.perceived_lightness() > 0.5,
            has_true_colour: env::var("COLORTERM").is_ok_and(|value| value == "truecolor" || value == "24bit"),
        });
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::process::Command;

    use mework_testkit::assert_has;

    use super::*;

    /// It runs itself on a terminal, to panic there.
    #[tokio::test]
    async fn a_panic_leaves_a_usable_terminal_and_its_message() {
        if env::var_os("PANICS").is_some() {
            let mut terminal = Terminal::open().unwrap();
            terminal.draw_whole(vec![Line::plain("covered")]).unwrap();
            panic!("on purpose");
        }
        let script = r#""$0" --nocapture a_panic_leaves; stty -a"#;
        let mut command = Command::new("sh");
        command.args(["-c", script]).arg(env::current_exe().unwrap()).current_dir("/");
        command.env("PANICS", "1").env("PATH", "/usr/bin:/bin");
        let mut terminal = mework_testkit::Terminal::start(&command);
        assert_has!(terminal.exits(0), "\non purpose\n", " icanon ", " echo ");
        assert!(terminal.has_its_usual_modes());
    }
}
