use std::{
    io::{Read, Write},
    num::NonZeroU16,
    process::Command,
    sync::{Arc, Mutex},
};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize};

use crate::watched::Watched;

const WHERE_IS_THE_CURSOR: &[u8] = b"\x1b[6n";
const WHAT_IS_THE_BACKGROUND: &[u8] = b"\x1b]11;?";
const WHAT_ARE_YOU: &[u8] = b"\x1b[c";

/// A program on a pseudo-terminal, and the screen that a user would see.
pub struct Terminal {
    child: Box<dyn Child + Send + Sync>,
    pty: Box<dyn MasterPty + Send>,
    keyboard: Arc<Mutex<Box<dyn Write + Send>>>,
    display: Arc<Watched<Display>>,
}

/// How a letter is drawn. A colour is one of the 256, and `None` is the terminal's own.
#[derive(Debug, Default, PartialEq)]
pub struct Look {
    pub colour: Option<u8>,
    pub background: Option<u8>,
    pub is_bold: bool,
    pub is_inverted: bool,
}

struct Display {
    parser: vt100::Parser,
    raw: Vec<u8>,
    is_closed: bool,
}

fn cells(count: u16) -> NonZeroU16 {
    count.try_into().unwrap()
}

impl Terminal {
    pub fn start(command: &Command) -> Self {
        Self::start_with(command, (150, 200), "00/00/00")
    }

    /// `background` is its red, green and blue, as `ff/ff/ff`.
    pub fn start_with(command: &Command, (rows, cols): (u16, u16), background: &'static str) -> Self {
        let pair = portable_pty::native_pty_system().openpty(PtySize { rows, cols, ..PtySize::default() }).unwrap();
        let mut builder = CommandBuilder::new(command.get_program());
        builder.args(command.get_args());
        builder.env_clear();
        command.get_envs().for_each(|(name, value)| builder.env(name, value.unwrap()));
        builder.cwd(command.get_current_dir().unwrap());
        let child = pair.slave.spawn_command(builder).unwrap();

        let parser = vt100::Parser::new(cells(rows), cells(cols), 0);
        let display = Arc::new(Watched::new(Display { parser, raw: Vec::new(), is_closed: false }));
        let keyboard = Arc::new(Mutex::new(pair.master.take_writer().unwrap()));
        let (mut output, shown, replies) = (pair.master.try_clone_reader().unwrap(), display.clone(), keyboard.clone());
        std::thread::spawn(move || {
            let mut buffer = [0; 16 * 1024];
            while let Ok(count @ 1..) = output.read(&mut buffer) {
                let (row, column) = shown.update(|display| {
                    display.parser.process(&buffer[..count]);
                    display.raw.extend(&buffer[..count]);
                    display.parser.screen().cursor_position()
                });
                let answers = [
                    (WHERE_IS_THE_CURSOR, format!("\x1b[{};{}R", row + 1, column + 1)),
                    (WHAT_IS_THE_BACKGROUND, format!("\x1b]11;rgb:{background}\x1b\\")),
                    (WHAT_ARE_YOU, "\x1b[?62c".into()),
                ];
                for (question, answer) in answers {
                    for _ in buffer[..count].windows(question.len()).filter(|window| *window == question) {
                        let _ = replies.lock().unwrap().write_all(answer.as_bytes());
                    }
                }
            }
            shown.update(|display| display.is_closed = true);
        });
        Self { child, pty: pair.master, keyboard, display }
    }

    pub fn press(&self, keys: &str) {
        // If the program has ended, whatever waits for it next says so.
        let _ = self.keyboard.lock().unwrap().write_all(keys.as_bytes());
    }

    /// Waits for a prompt, and types `keys`. Returns the screen as it was.
    #[track_caller]
    pub fn answer(&self, prompt: &str, keys: &str) -> String {
        let screen = self.wait_for(prompt);
        self.press(keys);
        screen
    }

    #[track_caller]
    pub fn wait_for(&self, phrase: &str) -> String {
        self.wait_for_nth(1, phrase)
    }

    /// Returns the screen once it shows `phrase` that many times.
    #[track_caller]
    pub fn wait_for_nth(&self, times: usize, phrase: &str) -> String {
        let shows = |display: &Display| display.parser.screen().contents().matches(phrase).count() >= times;
        let describe =
            |display: &Display| format!("for {times} × {phrase:?} on:\n{}", display.parser.screen().contents());
        let display = self.display.wait(|display| display.is_closed || shows(display), describe);
        assert!(shows(&display), "the program ended while waiting {}", describe(&display));
        display.parser.screen().contents()
    }

    /// False if the program ends first.
    #[track_caller]
    pub fn comes_to_show(&self, phrase: &str) -> bool {
        let screen = |display: &Display| display.parser.screen().contents();
        let is_settled = |display: &Display| display.is_closed || screen(display).contains(phrase);
        !self.display.wait(is_settled, |display| format!("for {phrase:?} on:\n{}", screen(display))).is_closed
    }

    pub fn screen(&self) -> String {
        self.display.get().parser.screen().contents()
    }

    /// Returns the screen once it no longer shows `phrase`.
    #[track_caller]
    pub fn wait_until_gone(&self, phrase: &str) -> String {
        let screen = |display: &Display| display.parser.screen().contents();
        let describe = |display: &Display| format!("for {phrase:?} to go from:\n{}", screen(display));
        screen(&self.display.wait(|display| !screen(display).contains(phrase), describe))
    }

    /// Returns the screen once it is as `what` describes it.
    #[track_caller]
    pub fn wait_until(&self, what: &str, is_ready: impl Fn(&str) -> bool) -> String {
        let screen = |display: &Display| display.parser.screen().contents();
        let describe = |display: &Display| format!("for {what} on:\n{}", screen(display));
        screen(&self.display.wait(|display| is_ready(&screen(display)), describe))
    }

    /// Of the first letter of `phrase`, where it first stands. Its letters must be one column wide.
    #[track_caller]
    pub fn look_of(&self, phrase: &str) -> Look {
        let display = self.display.get();
        let screen = display.parser.screen();
        let (rows, cols) = screen.size();
        let mut places = (0..rows.get()).flat_map(|row| (0..cols.get()).map(move |column| (row, column)));
        let holds = |row, column, letter| {
            screen.cell(row, column).is_some_and(|cell| cell.contents().chars().next().unwrap_or(' ') == letter)
        };
        let place = places.find(|(row, first)| (*first..).zip(phrase.chars()).all(|(at, it)| holds(*row, at, it)));
        let Some((row, column)) = place else { panic!("{phrase:?} is not on:\n{}", screen.contents()) };
        let cell = screen.cell(row, column).unwrap();
        let number = |colour| match colour {
            vt100::Color::Default => None,
            vt100::Color::Idx(number) => Some(number),
            vt100::Color::Rgb(..) => panic!("{phrase:?} has a colour that is not one of the 256"),
        };
        Look {
            colour: number(cell.fgcolor()),
            background: number(cell.bgcolor()),
            is_bold: cell.bold(),
            is_inverted: cell.inverse(),
        }
    }

    /// For what is not text on the screen, such as a title.
    #[track_caller]
    pub fn wait_for_raw(&self, bytes: &str) {
        let has_come = |display: &Display| String::from_utf8_lossy(&display.raw).contains(bytes);
        drop(
            self.display.wait(has_come, |display| format!("for {bytes:?} on:\n{}", display.parser.screen().contents())),
        );
    }

    /// The first screen, a visible cursor and no brackets around pastes.
    pub fn has_its_usual_modes(&self) -> bool {
        let display = self.display.get();
        let screen = display.parser.screen();
        !screen.alternate_screen() && !screen.hide_cursor() && !screen.bracketed_paste()
    }

    pub fn process_id(&self) -> u32 {
        self.child.process_id().unwrap()
    }

    /// Every byte that the terminal was sent.
    pub fn raw(&self) -> String {
        String::from_utf8_lossy(&self.display.get().raw).into()
    }

    #[track_caller]
    pub fn wait_for_bytes(&self, total: usize) {
        drop(self.display.wait(|display| display.raw.len() >= total, |_| format!("for {total} bytes")));
    }

    pub fn resize(&self, rows: u16, cols: u16) {
        self.display.update(|display| display.parser.set_size(cells(rows), cells(cols)));
        self.pty.resize(PtySize { rows, cols, ..PtySize::default() }).unwrap();
    }

    /// Returns the last screen.
    #[track_caller]
    pub fn exits(&mut self, code: u32) -> String {
        let contents = |display: &Display| display.parser.screen().contents();
        let screen = contents(
            &self
                .display
                .wait(|display| display.is_closed, |display| format!("for the exit of:\n{}", contents(display))),
        );
        assert_eq!(self.child.wait().unwrap().exit_code(), code, "\n{screen}");
        screen
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if matches!(self.child.try_wait(), Ok(None)) {
            let _ = self.child.kill();
        }
    }
}
