//! Joins stdio to the daemon, for as long as one connection lasts.

use std::{
    io::{self, Read, Write},
    process::{Command, Stdio},
    time::Duration,
};

use mework_shared::{Id, marker};

use crate::{folders::Folders, sys};

pub fn run(link: Id) -> io::Result<()> {
    let folders = Folders::find()?;
    let daemon = connect(&folders)?;
    sys::offer_ssh_agent(&folders.ssh_agent());
    let mut stdout = io::stdout();
    writeln!(stdout, "\n{}ready", marker(link))?;
    stdout.flush()?;
    daemon.relay_stdio(link.to_string().as_bytes())
}

fn connect(folders: &Folders) -> io::Result<sys::RelayEnd> {
    // A new daemon loses the election while an old one is on its way out, so there may be a few rounds.
    for round in 0..12 {
        if let Ok(daemon) = sys::RelayEnd::connect(&folders.socket()) {
            return Ok(daemon);
        }
        std::thread::sleep(Duration::from_millis(20) * round * round);
        start_daemon(folders)?;
    }
    sys::RelayEnd::connect(&folders.socket())
        .map_err(|error| io::Error::other(format!("can't reach the daemon at {}: {error}", folders.socket().display())))
}

/// Returns once the daemon listens, or has found that another one does.
fn start_daemon(folders: &Folders) -> io::Result<()> {
    let mut command = Command::new(&folders.program);
    command.arg("daemon").stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped());
    let mut daemon = sys::detached(&mut command).spawn()?;
    let mut complaint = String::new();
    daemon.stderr.take().expect("stderr is piped").read_to_string(&mut complaint)?;
    std::thread::spawn(move || daemon.wait());
    if complaint.is_empty() {
        Ok(())
    } else {
        Err(io::Error::other(format!("the daemon failed: {}", complaint.trim())))
    }
}
