//! Carries the prompts of the system's `ssh` to the client that asked, since the controller has no terminal.
//!
//! `ssh` runs this same program as its `SSH_ASKPASS`, which passes the prompt on over a loopback port.

use std::{
    io::{self, Read, Write},
    net::{Ipv4Addr, Shutdown},
    process::ExitCode,
    time::Duration,
};

use mework_protocol::machines::PromptKind;
use mework_shared::Id;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
    process::Command,
};
use tokio_util::task::AbortOnDropHandle;

use crate::login::Login;

const VARIABLE: &str = "MEWORK_ASKPASS";
const MAX_PROMPT_BYTES: u64 = 16 * 1024;

/// To be called first thing in `main`. Returns an exit code if this process was started as the helper.
pub fn answer_if_invoked() -> Option<ExitCode> {
    let setting = std::env::var(VARIABLE).ok()?;
    let (address, token) = setting.split_once(' ')?;
    // ssh passes the prompt alone. With more arguments, this is a `mework` that a proxy command runs.
    let [prompt] = &std::env::args().skip(1).collect::<Vec<_>>()[..] else { return None };
    let ask = || {
        let mut controller = std::net::TcpStream::connect(address)?;
        write!(controller, "{token}{prompt}")?;
        controller.shutdown(Shutdown::Write)?;
        let mut answer = String::new();
        controller.read_to_string(&mut answer)?;
        io::stdout().write_all(answer.as_bytes()).map(|()| !answer.is_empty())
    };
    Some(if matches!(ask(), Ok(true)) { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Answers the prompts of `command` until the result is dropped.
pub(crate) async fn serve(command: &mut Command, login: &Login) -> io::Result<Option<AbortOnDropHandle<()>>> {
    if !login.caller.can_ask() {
        command.env("SSH_ASKPASS_REQUIRE", "never");
        return Ok(None);
    }
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let token = Id::secret();
    command.env("SSH_ASKPASS", std::env::current_exe()?).env("SSH_ASKPASS_REQUIRE", "force");
    command.env(VARIABLE, format!("{} {token}", listener.local_addr()?));
    let login = login.clone();
    Ok(Some(AbortOnDropHandle::new(tokio::spawn(async move {
        while let Ok((helper, _)) = listener.accept().await {
            let _ = answer(helper, &token, &login).await;
        }
    }))))
}

async fn answer(mut helper: TcpStream, token: &str, login: &Login) -> io::Result<()> {
    let mut request = String::new();
    tokio::time::timeout(Duration::from_secs(5), (&mut helper).take(MAX_PROMPT_BYTES).read_to_string(&mut request))
        .await??;
    let prompt = request.strip_prefix(token).ok_or(io::ErrorKind::PermissionDenied)?;
    let kind = if prompt.contains("(yes/no") { PromptKind::YesOrNo } else { PromptKind::Secret };
    match login.ask(kind, prompt.into(), "ssh has a question").await {
        Ok(answer) => helper.write_all(format!("{answer}\n").as_bytes()).await,
        Err(_) => Ok(()),
    }
}
