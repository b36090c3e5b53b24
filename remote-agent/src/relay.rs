//! Joins stdio to the daemon, for as long as one connection lasts.

use std::{
    ffi::OsStr,
    io::{self, Read, Write},
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use mework_shared::{Id, marker};

use crate::{
    folders::{self, Folders},
    sys::{self, OtherProcess},
};

/// For a running daemon to make its socket again.
const PATIENCE: Duration = Duration::from_secs(5);
const ASK_EVERY: Duration = Duration::from_millis(20);

pub fn run(link: Id) -> io::Result<()> {
    let mut folders = Folders::find()?;
    let daemon = match sys::RelayEnd::connect(&folders.socket()) {
        Ok(daemon) => daemon,
        Err(_) => {
            if let Some(found) = wake_running_daemon(&folders) {
                folders = found;
            }
            connect(&folders)?
        }
    };
    sys::offer_ssh_agent(&folders.ssh_agent());
    let mut stdout = io::stdout();
    writeln!(stdout, "\n{}ready", marker(link))?;
    stdout.flush()?;
    daemon.relay_stdio(link.to_string().as_bytes())
}

/// A daemon whose folder was cleaned still has its jobs, so no second one must start. Returns its folders once it listens.
fn wake_running_daemon(folders: &Folders) -> Option<Folders> {
    let mut daemons = OtherProcess::named(folders.program.file_name()?.to_str()?);
    // Those of other versions are nudged too, so that their jobs can be reached.
    daemons.retain(|process| process.arguments().get(1).is_some_and(|role| role == "daemon") && process.nudge());
    for base in folders::bases() {
        let arguments = [folders.program.as_os_str(), OsStr::new("daemon"), base.as_os_str()];
        let Some(daemon) = daemons.iter().find(|daemon| daemon.arguments() == arguments) else { continue };
        let found = Folders::at(&base).unwrap_or_else(|_| folders.clone());
        let deadline = Instant::now() + PATIENCE;
        while daemon.nudge() && Instant::now() < deadline {
            if sys::RelayEnd::connect(&found.socket()).is_ok() {
                return Some(found);
            }
            std::thread::sleep(ASK_EVERY);
        }
    }
    None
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
    command.arg("daemon").arg(folders.base()).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped());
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
