use std::{
    ffi::OsStr,
    io::{self, Read},
    os::unix::{ffi::OsStrExt, process::CommandExt},
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::Duration,
};

use super::{Process, is_executable};
use crate::{
    definitions::{self, Definitions},
    environment::{FENCE, Variables},
    work::blocking,
};

const PATIENCE: Duration = Duration::from_secs(6);
const MAX_OUTPUT: u64 = 4 * 1024 * 1024;

pub fn login_shell() -> Option<PathBuf> {
    // This asks `SHELL`, then the password database.
    Some(PathBuf::from(portable_pty::CommandBuilder::new_default_prog().get_shell())).filter(|path| is_executable(path))
}

/// Version managers usually sit in the interactive rc file. That file may also start tmux or another shell and never
/// run our command, so a plain login is the second try.
pub async fn login(agent: &Path) -> Result<(Variables, Definitions), String> {
    let shell = login_shell().ok_or("there is no login shell")?;
    match ask(&shell, &["-i", "-c"], agent).await {
        Ok(login) => Ok(login),
        Err(_) => ask(&shell, &["-c"], agent).await.map_err(|error| format!("{}: {error}", shell.display())),
    }
}

async fn ask(shell: &Path, flags: &[&str], agent: &Path) -> io::Result<(Variables, Definitions)> {
    let (output, output_end) = io::pipe()?;
    let mut command = Command::new(shell);
    // A leading dash is the one way to ask for a login shell that all shells know.
    let name = shell.file_name().unwrap_or_default().to_string_lossy().into_owned();
    command.arg0(format!("-{name}"));
    let agent = definitions::quoted(&agent.to_string_lossy());
    command.args(flags).arg(format!("{}exec {agent} env", definitions::printer_for(&name)));
    command.stdin(Stdio::null()).stdout(output_end).stderr(Stdio::null());
    let (_, process) = Process::spawn(&mut command)?;
    drop(command);
    let answer = tokio::time::timeout(PATIENCE, blocking(move || read_fenced(output, &name))).await;
    answer.unwrap_or_else(|_| {
        process.group.kill();
        Err(io::Error::other(format!("its start-up files took over {} s", PATIENCE.as_secs())))
    })
}

/// Stops at the closing fence, since the profile may have started something that keeps the pipe open.
fn read_fenced(output: impl Read, shell: &str) -> io::Result<(Variables, Definitions)> {
    let (mut output, mut seen, mut buffer) = (output.take(MAX_OUTPUT), Vec::new(), [0; 16 * 1024]);
    loop {
        let count = output.read(&mut buffer)?;
        if count == 0 {
            return Err(io::Error::other("its start-up files ended the shell, or replaced it"));
        }
        let fresh = seen.len().saturating_sub(FENCE.len());
        seen.extend(&buffer[..count]);
        if !seen[fresh..].windows(FENCE.len()).any(|window| window == FENCE) {
            continue;
        }
        let mut fences = seen.windows(FENCE.len()).enumerate().filter(|(_, window)| *window == FENCE);
        if let Some(((start, _), (end, _))) = fences.next().zip(fences.next()) {
            let pairs = seen[start + FENCE.len()..end].split(|byte| *byte == 0).filter_map(|pair| {
                let (name, value) = pair.split_at(pair.iter().position(|byte| *byte == b'=')?);
                Some((OsStr::from_bytes(name).to_owned(), OsStr::from_bytes(&value[1..]).to_owned()))
            });
            return Ok((pairs.collect(), Definitions::read(shell, &seen[..start])));
        }
    }
}
