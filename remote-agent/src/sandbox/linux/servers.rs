//! Tells a conversation's own servers from the host's. They share the host's loopback, which is why previews and
//! `forward` reach them as they reach any other.

use std::{
    collections::VecDeque,
    fs::File,
    io::{BufRead, BufReader},
    net::SocketAddr,
    os::fd::{AsRawFd, OwnedFd},
    sync::Mutex,
    time::{Duration, Instant},
};

use mework_shared::Id;
use rustix::io::Result;

use super::caller::{Caller, Reply, checked};

const MAX_REMEMBERED: usize = 16 * 1024;
/// Reading the kernel's table takes milliseconds, and a test suite makes thousands of connections.
const TRUST_FOR: Duration = Duration::from_secs(1);
const LISTENING: &str = "0A";

/// The inodes of the sockets on which each conversation has listened.
static LISTENED: Mutex<VecDeque<(Id, u64)>> = Mutex::new(VecDeque::new());
static LATELY_OWN: Mutex<Vec<(Id, u16, Owner, Instant)>> = Mutex::new(Vec::new());

#[derive(Clone, Copy, PartialEq)]
pub enum Owner {
    Nobody,
    Conversation { is_on_all_addresses: bool },
    Host,
}

pub fn listen(caller: &Caller, conversation: Id) -> Result<Reply> {
    let Some(socket) = caller.borrow(caller.int(0))? else {
        remember(conversation, rustix::fs::stat(caller.own(&format!("fd/{}", caller.int(0))))?.st_ino);
        return Ok(Reply::Proceed);
    };
    let address = SocketAddr::try_from(rustix::net::getsockname(&socket)?);
    if address.is_ok_and(|address| address.ip().to_canonical().is_unspecified()) {
        keep_on_loopback(&socket);
    }
    remember(conversation, rustix::fs::fstat(&socket)?.st_ino);
    rustix::net::listen(&socket, caller.int(1))?;
    Ok(Reply::Done(0))
}

/// `python -m http.server` would show the workspace to the whole network.
fn keep_on_loopback(socket: &OwnedFd) {
    let name = b"lo";
    // SAFETY: the kernel reads the name up to the length that is given.
    let set = unsafe {
        libc::setsockopt(
            socket.as_raw_fd(),
            libc::SOL_SOCKET,
            libc::SO_BINDTODEVICE,
            name.as_ptr().cast(),
            name.len() as _,
        )
    };
    // It fails for a socket that has its device already, as on a second `listen`.
    let _ = checked(set);
}

fn remember(conversation: Id, inode: u64) {
    let mut listened = LISTENED.lock().unwrap();
    if listened.len() == MAX_REMEMBERED {
        listened.pop_front();
    }
    listened.push_back((conversation, inode));
}

fn has_listened(conversation: Id, inode: &str) -> bool {
    inode.parse().is_ok_and(|inode| LISTENED.lock().unwrap().contains(&(conversation, inode)))
}

/// If the host listens on that port too, at whatever address, the port is the host's.
pub fn owner_of_port(conversation: Id, port: u16) -> Owner {
    let mut lately = LATELY_OWN.lock().unwrap();
    lately.retain(|(.., seen)| seen.elapsed() < TRUST_FOR);
    if let Some((_, _, owner, _)) = lately.iter().find(|(whose, which, ..)| (*whose, *which) == (conversation, port)) {
        return *owner;
    }
    drop(lately);

    let mut owner = Owner::Nobody;
    for table in ["/proc/net/tcp", "/proc/net/tcp6"] {
        // Those that listen come first.
        for row in rows(table).take_while(|row| row.len() > 9 && row[3] == LISTENING) {
            let Some(address) = row[1].strip_suffix(&format!(":{port:04X}")) else { continue };
            if !has_listened(conversation, &row[9]) {
                return Owner::Host;
            }
            owner = Owner::Conversation { is_on_all_addresses: address.bytes().all(|digit| digit == b'0') };
        }
    }
    if owner != Owner::Nobody {
        LATELY_OWN.lock().unwrap().push((conversation, port, owner, Instant::now()));
    }
    owner
}

/// For a Unix socket that has a name but no file.
pub fn owns_abstract_socket(conversation: Id, name: &[u8]) -> bool {
    // The table shows a NUL as `@`, so a second socket could pass for this one. All that listen must be its own.
    const ACCEPTS_CONNECTIONS: &str = "00010000";
    let shown = String::from_utf8_lossy(name).replace('\0', "@");
    let is_plain = shown.bytes().all(|byte| byte.is_ascii_graphic());
    let is_it = |row: &Vec<String>| row.len() == 8 && row[3] == ACCEPTS_CONNECTIONS && row[7] == shown;
    let found: Vec<_> = rows("/proc/net/unix").filter(is_it).collect();
    is_plain && !found.is_empty() && found.iter().all(|row| has_listened(conversation, &row[6]))
}

fn rows(table: &str) -> impl Iterator<Item = Vec<String>> {
    let lines = File::open(table).into_iter().flat_map(|file| BufReader::new(file).split(b'\n').skip(1));
    lines.map_while(|line| Some(String::from_utf8_lossy(&line.ok()?).split_whitespace().map(str::to_owned).collect()))
}
