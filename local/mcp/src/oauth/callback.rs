//! Where the browser comes back to, on this machine's loopback.

use std::io;

use anyhow::{Context as _, Result};
use mework_hosts::carry;
use reqwest::Url;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
    sync::mpsc,
};
use tokio_util::task::AbortOnDropHandle;

const PATH: &str = "/callback";
const MAX_REQUEST_BYTES: u64 = 64 * 1024;
const WAITING_VISITS: usize = 8;

pub struct Callback {
    address: Url,
    visits: mpsc::Receiver<(String, TcpStream)>,
    _accepting: AbortOnDropHandle<()>,
}

pub struct Visit {
    pub url: Url,
    socket: TcpStream,
}

impl Callback {
    pub async fn listen(port: Option<u16>) -> Result<Self> {
        let (visited, visits) = mpsc::channel(WAITING_VISITS);
        let serve = move |mut socket| {
            let visited = visited.clone();
            async move {
                let target = target_of(&mut socket).await?;
                visited.send((target, socket)).await.map_err(io::Error::other)
            }
        };
        let listening = carry::listen(port.unwrap_or(0), serve).await;
        let (port, accepting) = listening.context("this machine can't listen on the port of the callback")?;
        let address = Url::parse(&format!("http://localhost:{port}{PATH}"))?;
        Ok(Self { address, visits, _accepting: AbortOnDropHandle::new(tokio::spawn(accepting)) })
    }

    pub fn address(&self) -> &str {
        self.address.as_str()
    }

    /// Any page can send the browser here, so only a visit with the sign-in's own `state` counts.
    pub async fn visit_for(&mut self, sign_in: &Url) -> Result<Visit> {
        loop {
            let (target, socket) = self.visits.recv().await.context("the callback no longer listens")?;
            let visit = Visit { url: self.address.join(&target).unwrap_or(self.address.clone()), socket };
            if visit.url.path() == PATH && parameter(&visit.url, "state") == parameter(sign_in, "state") {
                return Ok(visit);
            }
            visit.answer("404 Not Found", "Mework is not waiting for this.").await;
        }
    }
}

impl Visit {
    pub async fn answer(mut self, status: &str, text: &str) {
        let headers = "Content-Type: text/plain; charset=utf-8\r\nX-Content-Type-Options: nosniff\r\nConnection: close";
        let response = format!("HTTP/1.1 {status}\r\n{headers}\r\nContent-Length: {}\r\n\r\n{text}", text.len());
        let _ = self.socket.write_all(response.as_bytes()).await;
    }
}

pub fn parameter(url: &Url, name: &str) -> Option<String> {
    url.query_pairs().find(|(known, _)| known == name).map(|(_, value)| value.into())
}

async fn target_of(socket: &mut TcpStream) -> io::Result<String> {
    let mut bytes = Vec::new();
    let mut reader = socket.take(MAX_REQUEST_BYTES);
    while reader.read_buf(&mut bytes).await? > 0 {
        let mut headers = [httparse::EMPTY_HEADER; 100];
        let mut request = httparse::Request::new(&mut headers);
        if request.parse(&bytes).map_err(io::Error::other)?.is_complete() {
            return Ok(request.path.unwrap_or_default().into());
        }
    }
    Err(io::ErrorKind::UnexpectedEof.into())
}
