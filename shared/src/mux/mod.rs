//! Many streams of messages over one byte pipe.
//!
//! The pipe is always drained: a stream that nobody reads runs out of credit and stalls alone. Credits and pings
//! overtake data, and large messages travel in parts, so a download never holds up a keystroke.

mod driver;
mod frame;
mod pacer;
mod stream;
#[cfg(test)]
mod tests;

use std::{sync::Arc, time::Duration};

use serde::{Serialize, de::DeserializeOwned};
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt},
    sync::mpsc,
};
use tokio_util::task::AbortOnDropHandle;

use self::driver::Link;
pub use self::stream::{Receiver, Sender, Stream};

/// Room for the largest image that `read` takes.
pub const MAX_MESSAGE: usize = 33 * 1024 * 1024;
pub const MAX_STREAMS: usize = 2048;
/// A link is dead after this long without a byte.
pub const PATIENCE: Duration = Duration::from_secs(15);
const MAX_GREETING: usize = 64 * 1024;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The pipe broke or went silent. Another one may work.
    #[error("{0}")]
    Lost(String),
    /// The peer broke the protocol. Trying again won't help.
    #[error("the other side broke the protocol with {0}")]
    Violation(String),
    #[error("the other side closed the stream")]
    Closed,
    #[error("more than {MAX_STREAMS} calls are open at once")]
    TooManyStreams,
    #[error("a message of {0} bytes is over the limit of {MAX_MESSAGE}")]
    TooLarge(usize),
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::Lost(error.to_string())
    }
}

/// The side that opens streams. Dropping it ends them all.
pub struct Client {
    link: Arc<Link>,
    _driver: AbortOnDropHandle<()>,
}

impl Client {
    pub fn start(reader: impl AsyncRead + Send + 'static, writer: impl AsyncWrite + Send + 'static) -> Self {
        Self::with_patience(reader, writer, PATIENCE)
    }

    pub fn with_patience(
        reader: impl AsyncRead + Send + 'static,
        writer: impl AsyncWrite + Send + 'static,
        patience: Duration,
    ) -> Self {
        let (link, driver) = Link::start(reader, writer, None, patience);
        Self { link, _driver: driver }
    }

    pub fn open(&self) -> Result<Stream, Error> {
        self.link.open()
    }

    pub fn failure(&self) -> Option<Error> {
        self.link.failure()
    }

    pub async fn failed(&self) -> Error {
        self.link.failed().await
    }

    /// Keeps what carries the pipe, such as an SSH session or a child process, until the link ends.
    pub fn hold_while_up(&self, carrier: impl Send + 'static) {
        let link = self.link.clone();
        tokio::spawn(async move {
            link.failed().await;
            drop(carrier);
        });
    }

    pub fn close(&self, why: &str) {
        self.link.fail(Error::Lost(why.into()));
    }
}

/// The side that answers. Dropping it ends every stream.
pub struct Server {
    incoming: mpsc::UnboundedReceiver<Stream>,
    _driver: AbortOnDropHandle<()>,
}

impl Server {
    pub fn start(reader: impl AsyncRead + Send + 'static, writer: impl AsyncWrite + Send + 'static) -> Self {
        let (accepted, incoming) = mpsc::unbounded_channel();
        // A paused controller may well come back to the same connection.
        let (_, driver) = Link::start(reader, writer, Some(accepted), Duration::from_secs(10 * 60));
        Self { incoming, _driver: driver }
    }

    /// The next stream, or `None` once the link is gone.
    pub async fn accept(&mut self) -> Option<Stream> {
        self.incoming.recv().await
    }
}

pub fn encode(message: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(message).expect("wire messages have a known length")
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Error> {
    postcard::from_bytes(bytes).map_err(|error| Error::Violation(format!("a malformed message ({error})")))
}

/// Sends the one message that comes before any frame.
pub async fn write_greeting(writer: &mut (impl AsyncWrite + Unpin), message: &impl Serialize) -> Result<(), Error> {
    let body = encode(message);
    writer.write_all(&[&(body.len() as u32).to_le_bytes()[..], &body].concat()).await?;
    Ok(writer.flush().await?)
}

pub async fn read_greeting<T: DeserializeOwned>(reader: &mut (impl AsyncRead + Unpin)) -> Result<T, Error> {
    let length = reader.read_u32_le().await? as usize;
    if length > MAX_GREETING {
        return Err(Error::Violation(format!("a greeting of {length} bytes")));
    }
    let mut body = vec![0; length];
    reader.read_exact(&mut body).await?;
    decode(&body)
}
