//! A terminal for a command whose output is captured.

use std::{fs::File, io, os::unix::process::CommandExt, process::Command};

use rustix::{
    fs::{Mode, OFlags},
    io::FdFlags,
    pty::{self, OpenptFlags},
    termios::{self, LocalModes, OptionalActions, OutputModes, Winsize},
};

use crate::sys::Echo;

const SIZE: Winsize = Winsize { ws_row: 50, ws_col: 120, ws_xpixel: 0, ws_ypixel: 0 };

/// Returns our end and the command's. The command's stdout must be made the latter.
pub fn give_terminal(command: &mut Command) -> io::Result<(File, File)> {
    let ours = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)?;
    rustix::io::fcntl_setfd(&ours, FdFlags::CLOEXEC)?;
    pty::grantpt(&ours)?;
    pty::unlockpt(&ours)?;
    let name = pty::ptsname(&ours, Vec::new())?;
    let theirs = rustix::fs::open(&*name, OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC, Mode::empty())?;
    let mut settings = termios::tcgetattr(&theirs)?;
    // Lines end as they would on a pipe.
    settings.output_modes.remove(OutputModes::ONLCR);
    termios::tcsetattr(&theirs, OptionalActions::Now, &settings)?;
    termios::tcsetwinsize(&theirs, SIZE)?;
    let take_control = || {
        rustix::process::setsid()?;
        Ok(rustix::process::ioctl_tiocsctty(rustix::stdio::stdout())?)
    };
    // SAFETY: both are plain system calls, which are safe between fork and exec.
    unsafe { command.pre_exec(take_control) };
    Ok((ours.into(), theirs.into()))
}

/// If it can't be told, what is typed counts as secret.
pub fn echo_of(terminal: &File) -> Echo {
    let modes = termios::tcgetattr(terminal).map_or(LocalModes::empty(), |settings| settings.local_modes);
    Echo { is_on: modes.contains(LocalModes::ECHO), waits_for_a_line: modes.contains(LocalModes::ICANON) }
}
