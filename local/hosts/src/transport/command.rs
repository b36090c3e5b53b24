//! A program on this machine whose stdio leads to the host: `wsl.exe`, `docker exec`, `ssh`, a `ProxyCommand`.

use std::{io, process::Stdio};

use tokio::process::Command;

use super::{Complaints, Opened, askpass};
use crate::{ErrorKind::Unusable, error::Failure, login::Login};

pub async fn spawn(words: &[String], login: &Login) -> Result<Opened, Failure> {
    let mut command = login.caller.command(&words[0]);
    command.args(&words[1..]).env("WSL_UTF8", "1");
    let prompts = askpass::serve(&mut command, login).await?;
    match start(&mut command) {
        Ok(opened) => Ok(Opened { keep: Box::new((opened.keep, prompts)), ..opened }),
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            Err(Unusable.because(format!("`{}` is not installed on this machine, or is not on PATH", words[0])))
        }
        Err(error) => Err(Unusable.because(format!("can't run `{}`: {error}", words[0]))),
    }
}

pub fn start(command: &mut Command) -> io::Result<Opened> {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let pipes = (child.stdin.take(), child.stdout.take(), child.stderr.take());
    let (Some(stdin), Some(stdout), Some(stderr)) = pipes else { unreachable!("all three are piped") };
    Ok(Opened::new(stdout, stdin, Complaints::collect(stderr), child))
}
