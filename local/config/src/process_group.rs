//! A command that is given up on ends with all that it has started.

use std::{io, process::Output};

use tokio::process::{Child, Command};

/// What a command that has ended leaves running is its own affair: it may be a password manager's daemon.
pub async fn output(mut command: Command) -> io::Result<Output> {
    #[cfg(unix)]
    command.process_group(0);
    let child = command.kill_on_drop(true).spawn()?;
    let group = KilledOnDrop::led_by(&child);
    let output = child.wait_with_output().await;
    std::mem::forget(group);
    output
}

/// On Windows, only the command itself is killed.
struct KilledOnDrop {
    #[cfg_attr(windows, expect(dead_code, reason = "Windows has no process groups"))]
    leader: Option<u32>,
}

impl KilledOnDrop {
    fn led_by(child: &Child) -> Self {
        Self { leader: child.id() }
    }
}

impl Drop for KilledOnDrop {
    fn drop(&mut self) {
        #[cfg(unix)]
        if let Some(leader) = self.leader.and_then(|id| rustix::process::Pid::from_raw(id.cast_signed())) {
            let _ = rustix::process::kill_process_group(leader, rustix::process::Signal::KILL);
        }
    }
}
