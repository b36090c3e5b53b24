//! The server's side of a SOCKS5 greeting (RFC 1928 and RFC 1929), for clients that take no other connector than a proxy.

use std::{
    io,
    net::{Ipv4Addr, Ipv6Addr},
};

use mework_shared::wire::Job;
use subtle::ConstantTimeEq;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

/// Returns the connection that the client asks for. It is told that that has been made.
pub async fn greet(socket: &mut TcpStream, password: Option<&str>) -> io::Result<Job> {
    if socket.read_u8().await? != 5 {
        return Err(io::ErrorKind::InvalidData.into());
    }
    let _methods = counted(socket).await?;
    socket.write_all(&[5, if password.is_some() { 2 } else { 0 }]).await?;
    if let Some(password) = password {
        let (_version, _user, given) = (socket.read_u8().await?, counted(socket).await?, counted(socket).await?);
        if !bool::from(given.ct_eq(password.as_bytes())) {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        socket.write_all(&[1, 0]).await?;
    }
    let host = match socket.read_u32().await?.to_be_bytes() {
        [5, 1, _, 1] => Ipv4Addr::from(socket.read_u32().await?).to_string(),
        [5, 1, _, 3] => String::from_utf8_lossy(&counted(socket).await?).into(),
        [5, 1, _, 4] => Ipv6Addr::from(socket.read_u128().await?).to_string(),
        _ => return Err(io::ErrorKind::Unsupported.into()),
    };
    let port = socket.read_u16().await?;
    socket.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]).await?;
    // Browsers take every name below localhost for loopback.
    Ok(Job::Connect { host: (!host.ends_with(".localhost")).then_some(host), port })
}

/// A field that comes after its own length.
async fn counted(socket: &mut TcpStream) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; socket.read_u8().await?.into()];
    socket.read_exact(&mut bytes).await?;
    Ok(bytes)
}
