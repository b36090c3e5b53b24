//! A named pipe stands in for the socket. Its name is random and kept in the socket's place, so that no other user can
//! take it first.

use std::{fs, io, path::Path, time::Duration};

use mework_shared::Id;
use tokio::{
    io::AsyncWriteExt,
    net::windows::named_pipe::{ClientOptions, NamedPipeClient, NamedPipeServer, ServerOptions},
    runtime::Runtime,
};
use windows_sys::Win32::Foundation::ERROR_PIPE_BUSY;

pub type Connection = NamedPipeServer;

pub struct Listener {
    name: String,
    next: NamedPipeServer,
}

impl Listener {
    pub fn bind(socket: &Path) -> io::Result<Self> {
        let name = format!(r"\\.\pipe\mework-{}", Id::secret());
        let next = ServerOptions::new().first_pipe_instance(true).create(&name)?;
        fs::write(socket, &name)?;
        Ok(Self { name, next })
    }

    pub async fn accept(&mut self) -> io::Result<Connection> {
        self.next.connect().await?;
        Ok(std::mem::replace(&mut self.next, ServerOptions::new().create(&self.name)?))
    }
}

pub async fn connect(socket: &Path) -> io::Result<NamedPipeClient> {
    let name = fs::read_to_string(socket)?;
    loop {
        match ClientOptions::new().open(&name) {
            Err(error) if error.raw_os_error() == Some(ERROR_PIPE_BUSY as i32) => {
                tokio::time::sleep(Duration::from_millis(10)).await
            }
            result => return result,
        }
    }
}

/// Asynchronous, because a plain pipe handle can't be written while a read is waiting.
pub struct RelayEnd {
    pipe: NamedPipeClient,
    runtime: Runtime,
}

impl RelayEnd {
    pub fn connect(socket: &Path) -> io::Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        Ok(Self { pipe: runtime.block_on(connect(socket))?, runtime })
    }

    /// Ends the process when either direction ends.
    pub fn relay_stdio(self, introduction: &[u8]) -> io::Result<()> {
        let (mut from_daemon, mut to_daemon) = tokio::io::split(self.pipe);
        let (mut stdin, mut stdout) = (tokio::io::stdin(), tokio::io::stdout());
        self.runtime.block_on(async {
            to_daemon.write_all(introduction).await?;
            tokio::select! {
                _ = tokio::io::copy(&mut stdin, &mut to_daemon) => {}
                _ = tokio::io::copy(&mut from_daemon, &mut stdout) => {}
            }
            std::process::exit(0)
        })
    }
}
