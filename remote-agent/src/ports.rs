//! The ports of dev servers.

use std::{
    io,
    net::{IpAddr, Ipv4Addr, Ipv6Addr},
    time::Duration,
};

use tokio::net::{TcpListener, TcpStream};

const CHECK_EVERY: Duration = Duration::from_millis(100);
/// A port near the usual one is easier to recognise.
const NEIGHBOURS_TRIED: usize = 20;

async fn answers(port: u16) -> bool {
    let connect = async |address: IpAddr| {
        tokio::time::timeout(CHECK_EVERY * 10, TcpStream::connect((address, port)))
            .await
            .is_ok_and(|socket| socket.is_ok())
    };
    connect(Ipv4Addr::LOCALHOST.into()).await || connect(Ipv6Addr::LOCALHOST.into()).await
}

pub async fn free_one(wanted: u16) -> io::Result<u16> {
    for port in (wanted..=u16::MAX).take(NEIGHBOURS_TRIED) {
        if !answers(port).await {
            return Ok(port);
        }
    }
    Ok(TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?.local_addr()?.port())
}

/// No event says that another process listens.
pub async fn until_it_answers(port: u16) {
    while !answers(port).await {
        tokio::time::sleep(CHECK_EVERY).await;
    }
}
