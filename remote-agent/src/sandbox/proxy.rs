//! The HTTP proxy of a sandboxed command. It learns the name that the command wants, and asks the gate.

use std::{
    io::{self, Read, Write},
    net::{IpAddr, Shutdown, TcpStream, ToSocketAddrs},
    sync::Arc,
    time::Duration,
};

use mework_shared::{
    io_cause,
    network::{Destination, split_port},
};

use super::{gate::Gate, upstream::Upstream};
use crate::threads;

const MAX_HEAD_BYTES: usize = 64 * 1024;
const MAX_HEADERS: usize = 128;
/// For each address of a name.
const CONNECT_PATIENCE: Duration = Duration::from_secs(15);
const HOP_BY_HOP: [&str; 4] = ["connection", "keep-alive", "proxy-connection", "proxy-authorization"];

pub struct Proxy {
    gate: Arc<Gate>,
    upstream: Upstream,
}

struct Request {
    destination: Destination,
    /// `HOST:PORT`, or `HOST`, as the client wrote it.
    authority: String,
    /// `None` for `CONNECT`.
    plain: Option<PlainRequest>,
    /// What the client sent after the head.
    rest: Vec<u8>,
}

struct PlainRequest {
    method: String,
    path: String,
    headers: Vec<u8>,
}

/// An HTTP status, and the reason.
struct Failure(&'static str, String);

impl Proxy {
    pub fn new(gate: Arc<Gate>, upstream: Upstream) -> Self {
        Self { gate, upstream }
    }

    pub fn gate(&self) -> &Gate {
        &self.gate
    }

    /// Returns when the connection has ended. `is_own_port` knows the loopback ports of the conversation's servers.
    pub fn serve(&self, mut client: TcpStream, is_own_port: impl Fn(u16) -> bool) -> io::Result<()> {
        match self.reach(&mut client, is_own_port) {
            Ok(server) => join(client, server),
            Err(Failure(status, why)) => {
                let body = format!("Mework's sandbox: {why}\n");
                let length = body.len();
                write!(client, "HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n{body}")
            }
        }
    }

    fn reach(&self, client: &mut TcpStream, is_own_port: impl Fn(u16) -> bool) -> Result<TcpStream, Failure> {
        let request = read_request(client).map_err(|error| Failure("400 Bad Request", io_cause(&error)))?;
        let destination = &request.destination;
        let is_own = destination.is_loopback() && is_own_port(destination.port());
        // It is looked up only once it is allowed, since the name itself could carry data out.
        if !is_own && (!self.gate.admit(destination) || self.gate.denies_where_it_leads(destination)) {
            return Err(Failure("403 Refused by the sandbox", format!("{destination} has not been allowed")));
        }
        let failed = |error| Failure("502 Bad Gateway", format!("can't reach {destination}: {}", io_cause(&error)));
        self.pass_on(&request, client).map_err(failed)
    }

    fn pass_on(&self, request: &Request, client: &mut TcpStream) -> io::Result<TcpStream> {
        let Request { destination, authority, plain, rest } = request;
        let hop = self.upstream.hop_to(destination, plain.is_none()).map_err(io::Error::other)?;
        let mut server = match &hop {
            Some(hop) => connect(&hop.host, hop.port)?,
            None => connect(destination.host(), destination.port())?,
        };
        let mut head = Vec::new();
        match (plain, hop) {
            (None, None) => client.write_all(b"HTTP/1.1 200 Connection established\r\n\r\n")?,
            (None, Some(hop)) => {
                write!(head, "CONNECT {authority} HTTP/1.1\r\nHost: {authority}\r\n{}\r\n", hop.login)?
            }
            (Some(PlainRequest { method, path, headers }), hop) => {
                match hop {
                    Some(hop) => write!(head, "{method} http://{authority}{path} HTTP/1.1\r\n{}", hop.login)?,
                    None => write!(head, "{method} {path} HTTP/1.1\r\n")?,
                }
                head.extend(headers);
                // The client's next request may be for another site, so it must come on a new connection.
                head.extend(b"Connection: close\r\n\r\n");
            }
        }
        head.extend(rest);
        server.write_all(&head)?;
        Ok(server)
    }
}

fn read_request(client: &mut TcpStream) -> io::Result<Request> {
    let mut bytes = Vec::new();
    loop {
        let mut piece = [0; 4096];
        let count = client.read(&mut piece)?;
        bytes.extend(&piece[..count]);
        let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
        let mut head = httparse::Request::new(&mut headers);
        match head.parse(&bytes).map_err(io::Error::other)? {
            httparse::Status::Complete(length) => {
                let unusable = || io::Error::other("it takes CONNECT, and requests for http:// addresses");
                return understand(&head, &bytes[length..]).ok_or_else(unusable);
            }
            httparse::Status::Partial if count == 0 || bytes.len() > MAX_HEAD_BYTES => {
                return Err(io::Error::other("the request's head is unfinished, or over 64 KiB"));
            }
            httparse::Status::Partial => {}
        }
    }
}

fn understand(head: &httparse::Request, rest: &[u8]) -> Option<Request> {
    let (method, target) = head.method.zip(head.path)?;
    let (authority, plain) = if method == "CONNECT" {
        (target, None)
    } else {
        let url = target.strip_prefix("http://")?;
        let (authority, path) = url.split_at(url.find(['/', '?']).unwrap_or(url.len()));
        let mut headers = Vec::new();
        for header in head.headers.iter().filter(|header| !HOP_BY_HOP.contains(&&*header.name.to_lowercase())) {
            headers.extend([header.name.as_bytes(), b": ", header.value, b"\r\n"].concat());
        }
        let path = format!("/{}", path.strip_prefix('/').unwrap_or(path));
        (authority.rsplit('@').next()?, Some(PlainRequest { method: method.into(), path, headers }))
    };
    let (host, port) = split_port(authority);
    let destination = Destination::new(host, port.map_or(Some(80), |port| port.parse().ok())?)?;
    Some(Request { destination, authority: authority.into(), plain, rest: rest.into() })
}

fn connect(host: &str, port: u16) -> io::Result<TcpStream> {
    let is_a_name = host.parse::<IpAddr>().is_err();
    let mut last = io::Error::other("the name has no address that may be used");
    for address in (host, port).to_socket_addrs()? {
        // Whoever owns an allowed name could point it at a cloud's service for credentials.
        if is_a_name && is_link_local(address.ip()) {
            continue;
        }
        match TcpStream::connect_timeout(&address, CONNECT_PATIENCE) {
            Ok(server) => return Ok(server),
            Err(error) => last = error,
        }
    }
    Err(last)
}

fn is_link_local(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => address.is_link_local(),
        IpAddr::V6(address) => address.is_unicast_link_local(),
    }
}

fn join(client: TcpStream, server: TcpStream) -> io::Result<()> {
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    let sockets = Arc::new((client, server));
    let shared = sockets.clone();
    threads::start(move || {
        let (client, server) = &*shared;
        let is_clean = io::copy(&mut &*client, &mut &*server).is_ok();
        server.shutdown(if is_clean { Shutdown::Write } else { Shutdown::Both })
    })?;
    let (client, server) = &*sockets;
    let copied = io::copy(&mut &*server, &mut &*client);
    client.shutdown(Shutdown::Both)?;
    copied.map(drop)
}
