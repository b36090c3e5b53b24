//! A job on a host, as a stream of bytes.

use std::{
    io,
    net::{Ipv4Addr, Ipv6Addr},
    sync::{Arc, Mutex},
};

use bytes::Bytes;
use futures_util::future::OptionFuture;
use mework_shared::wire::{CHUNK, Channel, Job};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt, DuplexStream},
    net::{TcpListener, TcpStream},
    task::JoinSet,
};

use crate::{
    Error, Host,
    pipe::{Input, Output, Pipe},
};

const MAX_CONNECTIONS: usize = 256;
const PORTS_TRIED: u32 = 20;

/// The end of what programs said on stderr, and of why they ended.
#[derive(Clone, Default)]
pub struct Log(Arc<Mutex<Vec<u8>>>);

impl Log {
    pub(crate) const KEPT_BYTES: usize = 2_000;

    pub fn add(&self, bytes: &[u8]) {
        let mut kept = self.0.lock().unwrap();
        kept.extend(bytes);
        let excess = kept.len().saturating_sub(Self::KEPT_BYTES);
        kept.drain(..excess);
    }

    pub(crate) fn bytes(&self) -> Vec<u8> {
        self.0.lock().unwrap().clone()
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes()).trim().into()
    }
}

/// Runs `job` with `stream` as its stdio, until either ends. Dropping the future ends the job.
pub async fn serve(host: &Host, job: Job, stream: impl AsyncReadExt + AsyncWriteExt, log: &Log) -> Result<(), Error> {
    let is_server = matches!(job, Job::Server(_) | Job::LanguageServer(_));
    let (Pipe { input, mut output }, running) = host.start(job).await?;
    let (mut reader, mut writer) = tokio::io::split(stream);
    let to_job = async {
        let mut piece = vec![0; CHUNK];
        while let Ok(count @ 1..) = reader.read(&mut piece).await
            && input.send(Input::Bytes(Bytes::copy_from_slice(&piece[..count]))).await.is_ok()
        {}
        // A job that has ended may have last words.
        if input.is_closed() {
            std::future::pending::<()>().await;
        }
    };
    let from_job = async {
        while let Some(output) = output.recv().await {
            match output {
                Output::Bytes(Channel::Stdout, bytes) => drop(writer.write_all(&bytes).await),
                Output::Bytes(Channel::Stderr, bytes) => log.add(&bytes),
                _ => {}
            }
        }
    };
    tokio::select! {
        () = to_job => {}
        (ended, ()) = async { tokio::join!(running, from_job) } => match ended {
            Ok(exit) if is_server => log.add(format!("\nIt ended with {exit}.").as_bytes()),
            Ok(_) => {}
            Err(error) => log.add(format!("\n{error}").as_bytes()),
        },
    }
    Ok(())
}

pub fn pair() -> (DuplexStream, DuplexStream) {
    tokio::io::duplex(2 * CHUNK)
}

/// Listens on a port of loopback, or with 0 on any. Returns the port, and a future that has `serve` take each
/// connection. Dropping that closes them all.
pub async fn listen<F: Future<Output: Send> + Send + 'static>(
    port: u16,
    serve: impl Fn(TcpStream) -> F,
) -> io::Result<(u16, impl Future<Output = ()>)> {
    let (listener, twin) = bind_loopback(port).await?;
    let port = listener.local_addr()?.port();
    let accept = async move {
        let mut connections = JoinSet::new();
        loop {
            let accepted = tokio::select! {
                accepted = listener.accept() => accepted,
                Some(accepted) = OptionFuture::from(twin.as_ref().map(TcpListener::accept)) => accepted,
            };
            let Ok((socket, _)) = accepted else {
                // Out of file descriptors, most likely.
                tokio::time::sleep(std::time::Duration::from_millis(100)).await;
                continue;
            };
            while connections.try_join_next().is_some() {}
            if connections.len() < MAX_CONNECTIONS && socket.set_nodelay(true).is_ok() {
                connections.spawn(serve(socket));
            }
        }
    };
    Ok((port, accept))
}

/// `localhost` means both addresses, so a port is free only if it is free on both. A machine may have no IPv6.
async fn bind_loopback(port: u16) -> io::Result<(TcpListener, Option<TcpListener>)> {
    for _ in 0..if port == 0 { PORTS_TRIED } else { 1 } {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
        match TcpListener::bind((Ipv6Addr::LOCALHOST, listener.local_addr()?.port())).await {
            Err(error) if error.kind() == io::ErrorKind::AddrInUse => {}
            twin => return Ok((listener, twin.ok())),
        }
    }
    Err(io::ErrorKind::AddrInUse.into())
}
