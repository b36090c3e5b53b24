//! Makes a sandboxed command's connections for it. So a program that ignores the proxy's variables is held too.

use std::{
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, SocketAddrV6, TcpListener, TcpStream, UdpSocket},
    os::fd::{AsRawFd, OwnedFd},
    path::Path,
    time::Duration,
};

use libc::c_int;
use mework_shared::{Id, network::Destination, wire::Refusal};
use rustix::{
    io::{Errno, Result},
    net::{AddressFamily, SocketAddrAny, SocketAddrUnix, SocketFlags, SocketType},
};

use super::{
    caller::{Caller, Reply, checked},
    names::{self, Name},
    servers::{self, Owner},
};
use crate::{
    sandbox::{gate::Gate, plan::Plan, proxy::Proxy},
    sys,
};

/// Nothing listens here. A connection to it is led to the proxy, which so has no port that another user could use.
pub const PROXY_ADDRESS: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::new(127, 77, 0, 1)), 3128);
const ACCEPT_PATIENCE: Duration = Duration::from_secs(10);
const MAX_ADDRESS_BYTES: usize = 128;
/// Looking up users and groups, and NVIDIA's services.
const HARMLESS_SOCKETS: [&str; 6] = [
    "/var/lib/sss/pipes/nss",
    "/run/nslcd/socket",
    "/run/systemd/userdb",
    "/run/nvidia-persistenced",
    "/run/nvidia-fabricmanager",
    "/tmp/nvidia-mps",
];
/// The C library tries it for every user's name, and does without. It would look up hosts' names too.
const NAME_CACHE: &str = "nscd/socket";

/// It replies itself, since the proxy's work begins after that.
pub fn connect(caller: &Caller, plan: &Plan, proxy: &Proxy) {
    let address = match usize::try_from(caller.int(2)) {
        Ok(length @ 2..=MAX_ADDRESS_BYTES) => caller.bytes(caller.argument(1), length),
        _ => Err(Errno::INVAL),
    };
    let is_own_port = |port| matches!(servers::owner_of_port(plan.conversation, port), Owner::Conversation { .. });
    let connected = address.and_then(|address| match (family_of(&address), internet_address(&address)) {
        (_, Some(wanted)) if SocketAddr::new(wanted.ip().to_canonical(), wanted.port()) == PROXY_ADDRESS => {
            to_proxy(caller, wanted).map(Some)
        }
        (_, Some(wanted)) => to_internet(caller, wanted, plan.conversation, proxy.gate()).map(|()| None),
        (libc::AF_UNIX, _) => to_unix_socket(caller, &address[2..], plan, proxy.gate()).map(|()| None),
        (libc::AF_UNSPEC | libc::AF_NETLINK, _) => to_kernel(caller, &address).map(|()| None),
        _ => Err(Errno::AFNOSUPPORT),
    });
    caller.reply(connected.as_ref().map(|_| Reply::Done(0)).map_err(|error| *error));
    if let Ok(Some(client)) = connected {
        let _ = proxy.serve(client, is_own_port);
    }
}

fn family_of(address: &[u8]) -> c_int {
    u16::from_ne_bytes([address[0], address[1]]).into()
}

fn internet_address(address: &[u8]) -> Option<SocketAddr> {
    let port = u16::from_be_bytes(*address.get(2..)?.first_chunk()?);
    match family_of(address) {
        libc::AF_INET => Some((*address.get(4..)?.first_chunk::<4>()?, port).into()),
        libc::AF_INET6 => {
            let scope = address.get(24..).and_then(<[u8]>::first_chunk).map_or(0, |scope| u32::from_ne_bytes(*scope));
            Some(SocketAddrV6::new(Ipv6Addr::from(*address.get(8..)?.first_chunk::<16>()?), port, 0, scope).into())
        }
        _ => None,
    }
}

/// In the family that the caller's socket has.
fn loopback_like(wanted: SocketAddr, port: u16) -> SocketAddr {
    match wanted.ip() {
        IpAddr::V4(_) => (Ipv4Addr::LOCALHOST, port).into(),
        address if address.to_canonical().is_ipv4() => (Ipv4Addr::LOCALHOST.to_ipv6_mapped(), port).into(),
        IpAddr::V6(_) => (Ipv6Addr::LOCALHOST, port).into(),
    }
}

/// Returns the proxy's end.
fn to_proxy(caller: &Caller, wanted: SocketAddr) -> Result<TcpStream> {
    let failed = |error: std::io::Error| Errno::from_io_error(&error).unwrap_or(Errno::IO);
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).map_err(failed)?;
    let port = listener.local_addr().map_err(failed)?.port();
    let socket = Socket::of(caller, wanted.into())?;
    match socket.connect(loopback_like(wanted, port).into()) {
        Ok(()) | Err(Errno::INPROGRESS) => {}
        Err(error) => return Err(error),
    }
    let own_port = SocketAddr::try_from(rustix::net::getsockname(&socket.descriptor)?)?.port();
    rustix::net::sockopt::set_socket_timeout(&listener, rustix::net::sockopt::Timeout::Recv, Some(ACCEPT_PATIENCE))?;
    let (client, peer) = listener.accept().map_err(failed)?;
    if peer != (Ipv4Addr::LOCALHOST, own_port).into() {
        return Err(Errno::CONNREFUSED);
    }
    client.set_read_timeout(None).map_err(failed)?;
    socket.hand_back(caller)?;
    Ok(client)
}

fn to_internet(caller: &Caller, wanted: SocketAddr, conversation: Id, gate: &Gate) -> Result<()> {
    let address = wanted.ip().to_canonical();
    let is_loopback = address.is_loopback() || address.is_unspecified();
    let is_this_host = is_loopback || UdpSocket::bind((address, 0)).is_ok();
    let owner = if is_this_host { servers::owner_of_port(conversation, wanted.port()) } else { Owner::Host };
    let target = match owner {
        // As when a command waits for its own server to start.
        Owner::Nobody => return Err(Errno::CONNREFUSED),
        Owner::Conversation { is_on_all_addresses: true } if !is_loopback => loopback_like(wanted, wanted.port()),
        Owner::Conversation { .. } => wanted,
        _ if gate.admit(&Destination::of_address(address, wanted.port())) => wanted,
        _ => return Err(Errno::ACCESS),
    };
    connect_to(caller, target.into())
}

fn to_unix_socket(caller: &Caller, name: &[u8], plan: &Plan, gate: &Gate) -> Result<()> {
    if let Some(bare) = name.strip_prefix(&[0]) {
        if !servers::owns_abstract_socket(plan.conversation, name) {
            gate.note(Refusal::Socket(format!("@{}", String::from_utf8_lossy(bare))));
            return Err(Errno::CONNREFUSED);
        }
        return connect_to(caller, SocketAddrUnix::new_abstract_name(bare)?.into());
    }
    let path = sys::path_from_bytes(name.split(|byte| *byte == 0).next().unwrap_or_default());
    let found = Name::of(caller, libc::AT_FDCWD, &path, true)?.pin()?;
    let real = names::real_path_of(&found)?;
    if !plan.layout.may_write(&real) && !HARMLESS_SOCKETS.iter().any(|harmless| real.starts_with(Path::new(harmless))) {
        if !real.ends_with(NAME_CACHE) {
            gate.note(Refusal::Socket(path.to_string_lossy().into()));
        }
        return Err(Errno::ACCESS);
    }
    connect_to(caller, SocketAddrUnix::new(names::path_to(&found))?.into())
}

/// These reach no other program.
fn to_kernel(caller: &Caller, address: &[u8]) -> Result<()> {
    let socket = caller.borrow(caller.int(0))?.ok_or(Errno::PERM)?;
    // SAFETY: the kernel reads the address up to the length that is given.
    checked(unsafe { libc::connect(socket.as_raw_fd(), address.as_ptr().cast(), address.len() as _) }).map(drop)
}

fn connect_to(caller: &Caller, address: SocketAddrAny) -> Result<()> {
    let socket = Socket::of(caller, address.clone())?;
    socket.connect(address)?;
    socket.hand_back(caller)
}

/// The caller's own socket, or where that can't be borrowed, a new one that takes its place.
struct Socket {
    descriptor: OwnedFd,
    is_borrowed: bool,
}

impl Socket {
    fn of(caller: &Caller, address: SocketAddrAny) -> Result<Self> {
        if let Some(descriptor) = caller.borrow(caller.int(0))? {
            return Ok(Self { descriptor, is_borrowed: true });
        }
        let family: AddressFamily = address.address_family();
        let descriptor = rustix::net::socket_with(family, SocketType::STREAM, SocketFlags::CLOEXEC, None)?;
        Ok(Self { descriptor, is_borrowed: false })
    }

    fn connect(&self, address: SocketAddrAny) -> Result<()> {
        rustix::net::connect(&self.descriptor, &address)
    }

    fn hand_back(self, caller: &Caller) -> Result<()> {
        if !self.is_borrowed {
            let flags = caller.field(&format!("fdinfo/{}", caller.int(0)), "flags", 8)? as c_int;
            rustix::io::ioctl_fionbio(&self.descriptor, flags & libc::O_NONBLOCK != 0)?;
            caller.give(self.descriptor, flags, Some(caller.int(0)))?;
        }
        Ok(())
    }
}
