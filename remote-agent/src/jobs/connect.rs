//! One forwarded TCP connection.

use std::{
    io,
    net::{Ipv4Addr, Ipv6Addr, Shutdown, SocketAddr, TcpStream},
    sync::Arc,
};

use mework_shared::wire::Channel;

use super::{Job, pump};
use crate::threads;

pub fn start(host: Option<String>, port: u16) -> Arc<Job> {
    Job::in_thread(move |job| {
        // Dev servers that listen on "localhost" pick either family.
        let loopback = [SocketAddr::from((Ipv4Addr::LOCALHOST, port)), SocketAddr::from((Ipv6Addr::LOCALHOST, port))];
        let socket = Arc::new(match host.filter(|host| host != "localhost") {
            Some(host) => TcpStream::connect((host, port))?,
            None => {
                TcpStream::connect(loopback[0]).or_else(|first| TcpStream::connect(loopback[1]).map_err(|_| first))?
            }
        });
        socket.set_nodelay(true)?;
        let (for_stop, for_input, mut input) = (socket.clone(), socket.clone(), job.input());
        job.on_stop(move || drop(for_stop.shutdown(Shutdown::Both)));
        threads::start(move || -> io::Result<()> {
            pump::copy(&mut input, &mut &*for_input)?;
            for_input.shutdown(Shutdown::Write)
        })?;
        pump::copy(&mut &*socket, &mut job.output(Channel::Stdout))
    })
}
