//! Running `mework` itself again.

use std::{io, process::Command};

pub fn command() -> io::Result<Command> {
    // After an upgrade in place, Linux marks the running program's path.
    Ok(Command::new(std::env::current_exe()?.to_string_lossy().trim_end_matches(" (deleted)")))
}
