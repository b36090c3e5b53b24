//! A shell on a pseudo-terminal, with a copy of its screen for whoever attaches later.

use std::{io, num::NonZeroU16, path::Path, sync::Arc, time::Duration};

use mework_shared::{
    RequestId,
    wire::{Channel, Fault, Size},
};
use portable_pty::{CommandBuilder, MasterPty, PtySize};

use super::{
    command, cursor_query,
    job::{About, Job},
    log::Keep,
    pump::{self, Pump},
};
use crate::{daemon::Daemon, sys::Process};

/// The screen's copy costs memory by the cell.
const MAX_SIDE: NonZeroU16 = NonZeroU16::new(1000).unwrap();

pub struct Screen {
    terminal: Box<dyn MasterPty + Send>,
    copy: vt100::Parser,
}

impl Screen {
    fn new(terminal: Box<dyn MasterPty + Send>, size: Size) -> Self {
        Self { terminal, copy: vt100::Parser::new(size.rows.min(MAX_SIDE), size.columns.min(MAX_SIDE), 0) }
    }

    pub fn show(&mut self, bytes: &[u8]) {
        self.copy.process(bytes);
    }

    pub fn resize(&mut self, size: Size) {
        let _ = self.terminal.resize(pty_size(size));
        self.copy.set_size(size.rows.min(MAX_SIDE), size.columns.min(MAX_SIDE));
    }

    pub fn is_full_screen(&self) -> bool {
        self.copy.screen().alternate_screen()
    }

    pub fn redraw(&self) -> String {
        let screen = self.copy.screen();
        let which_screen = if screen.alternate_screen() { "\x1b[?1049h" } else { "\x1b[?1049l" };
        format!("{which_screen}{}", screen.state_formatted())
    }
}

fn pty_size(size: Size) -> PtySize {
    PtySize { rows: size.rows.get(), cols: size.columns.get(), ..PtySize::default() }
}

pub fn start(
    daemon: &Daemon,
    id: RequestId,
    shell: Option<&str>,
    term: &str,
    size: Size,
    folder: &Path,
) -> Result<Arc<Job>, Fault> {
    let login_shell = daemon.platform.login_shell.clone().filter(|_| shell.is_none());
    let shell = login_shell.map_or_else(|| command::find_shell(daemon, shell), Ok)?;
    let mut invocation = CommandBuilder::new(shell.path.as_str());
    if cfg!(unix) {
        invocation.arg("-l");
    }
    invocation.cwd(folder);
    invocation.env_clear();
    daemon.environment.for_job().iter().for_each(|(name, value)| invocation.env(name, value));
    invocation.env("TERM", term);

    let start = || {
        let pair = portable_pty::native_pty_system().openpty(pty_size(size)).map_err(io::Error::other)?;
        let mut output = pair.master.try_clone_reader().map_err(io::Error::other)?;
        let mut keyboard = pair.master.take_writer().map_err(io::Error::other)?;
        if cfg!(windows) {
            output = Box::new(cursor_query::answer(&mut keyboard, output)?);
        }
        let process = Process::spawn_in_terminal(&*pair.slave, invocation)?;
        let job = Job::new(About::listed(id, "terminal", &shell.name, folder, &process.group), Keep::Latest);
        job.state().screen = Some(Screen::new(pair.master, size));
        pump::feed(&job, keyboard);
        let pumps = vec![Pump::start(&job, Channel::Stdout, output)];
        pump::supervise(&job, process, pumps, daemon.folders.journal(), Some(Duration::from_secs(1)), |_| {});
        Ok(job)
    };
    start().map_err(|error| command::not_started(&shell, &error))
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};

    use super::*;

    #[test]
    fn no_output_or_resize_panics_the_screen() {
        let pieces = [
            "a",
            "日",
            "e\u{301}",
            "😀",
            "\n",
            "\r",
            "\t",
            "\x08",
            "\x1b7",
            "\x1b8",
            "\x1bM",
            "\x1b[?1049h",
            "\x1b[?1049l",
            "\x1b[?6h",
        ];
        for seed in 0..400 {
            let mut rng = StdRng::seed_from_u64(seed);
            let size = |rng: &mut StdRng| {
                let [rows, columns] = [(); 2].map(|()| NonZeroU16::new(rng.random_range(1..9)).unwrap());
                Size { rows, columns }
            };
            let terminal = portable_pty::native_pty_system().openpty(PtySize::default()).unwrap().master;
            let mut screen = Screen::new(terminal, size(&mut rng));
            for _ in 0..200 {
                let (one, two) = (rng.random_range(0..10), rng.random_range(0..10));
                match rng.random_range(0..20) {
                    0 => screen.resize(size(&mut rng)),
                    1 => assert!(screen.redraw().starts_with("\x1b[?1049")),
                    2 => screen.show(&rng.random::<[u8; 3]>()),
                    3..8 => screen.show(
                        format!("\x1b[{one};{two}{}", char::from(*b"@ABCDEFGHJKLMPSTXbdmr".choose(&mut rng).unwrap()))
                            .as_bytes(),
                    ),
                    _ => screen.show(pieces.choose(&mut rng).unwrap().as_bytes()),
                }
            }
        }
    }
}
