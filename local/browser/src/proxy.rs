//! The proxy through which a page's connections leave from a host.

use std::io;

use mework_hosts::{
    Host,
    carry::{self, Log},
    socks,
};
use tokio::net::TcpStream;
use tokio_util::task::AbortOnDropHandle;

pub async fn open(host: Host) -> io::Result<(u16, AbortOnDropHandle<()>)> {
    let serve = move |mut socket| {
        let host = host.clone();
        async move {
            anyhow::ensure!(is_from_this_user(&socket), "another user has connected");
            let target = socks::greet(&mut socket, None).await?;
            Ok(carry::serve(&host, target, socket, &Log::default()).await?)
        }
    };
    let (port, accepting) = carry::listen(0, serve).await?;
    Ok((port, AbortOnDropHandle::new(tokio::spawn(accepting))))
}

/// Browsers can't give a SOCKS password, so the kernel is asked whose the other end is.
#[cfg(target_os = "linux")]
fn is_from_this_user(socket: &TcpStream) -> bool {
    let (Ok(theirs), Ok(ours), Ok(table)) =
        (socket.peer_addr(), socket.local_addr(), std::fs::read_to_string("/proc/net/tcp"))
    else {
        return false;
    };
    let [theirs, ours] = [theirs, ours].map(|end| format!("0100007F:{:04X}", end.port()));
    let user = rustix::process::geteuid().as_raw().to_string();
    table.lines().any(|line| matches!(line.split_whitespace().collect::<Vec<_>>()[..], [_, from, to, _, _, _, _, owner, ..] if [from, to, owner] == [&theirs, &ours, &user]))
}

#[cfg(not(target_os = "linux"))]
fn is_from_this_user(_socket: &TcpStream) -> bool {
    true
}
