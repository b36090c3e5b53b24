use std::{
    fs::File,
    io::{self, Read, Write},
    os::{fd::AsFd, unix::net},
    path::Path,
};

use tokio::net::{UnixListener, UnixStream};

pub type Connection = UnixStream;

pub struct Listener(UnixListener);

impl Listener {
    /// Only the elected daemon may call this: it replaces a dead one's socket.
    pub fn bind(socket: &Path) -> io::Result<Self> {
        let _ = std::fs::remove_file(socket);
        UnixListener::bind(socket).map(Self)
    }

    pub async fn accept(&mut self) -> io::Result<Connection> {
        Ok(self.0.accept().await?.0)
    }
}

pub async fn connect(socket: &Path) -> io::Result<UnixStream> {
    UnixStream::connect(socket).await
}

pub struct RelayEnd(net::UnixStream);

impl RelayEnd {
    pub fn connect(socket: &Path) -> io::Result<Self> {
        net::UnixStream::connect(socket).map(Self)
    }

    /// Ends the process when either direction ends.
    pub fn relay_stdio(mut self, introduction: &[u8]) -> io::Result<()> {
        self.0.write_all(introduction)?;
        let stdin = File::from(io::stdin().as_fd().try_clone_to_owned()?);
        let stdout = File::from(io::stdout().as_fd().try_clone_to_owned()?);
        let to_daemon = self.0.try_clone()?;
        std::thread::spawn(move || pump(stdin, to_daemon));
        pump(self.0, stdout)
    }
}

/// Not `io::copy`: that splices, and a splice that waits for a socket locks the pipe against its reader.
fn pump(mut from: impl Read, mut to: impl Write) -> ! {
    let mut buffer = vec![0; 128 * 1024];
    while let Ok(count @ 1..) = from.read(&mut buffer)
        && to.write_all(&buffer[..count]).is_ok()
    {}
    std::process::exit(0)
}
