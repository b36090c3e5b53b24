//! A TCP relay that can be slow, deaf or cut.

use std::{
    io::{Read, Write},
    net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream},
    sync::{Arc, mpsc},
    thread,
    time::{Duration, Instant},
};

use crate::watched::Watched;

/// Like a router with a deep buffer: up to this many reads wait in line.
const QUEUED_READS: usize = 4096;

#[derive(Clone, Copy)]
pub enum Direction {
    ToHost,
    FromHost,
}

pub struct Network {
    pub address: SocketAddr,
    state: Arc<Watched<State>>,
}

#[derive(Default)]
struct State {
    delay: Duration,
    bytes_per_second: Option<f64>,
    is_down: bool,
    is_closed: bool,
    holds: [bool; 2],
    /// Read from the sender, whether or not it was passed on.
    bytes: [usize; 2],
    cut_after: Option<usize>,
    next_cut_after: Option<usize>,
    cuts: usize,
    connections: usize,
    /// Connections with a number below this are cut, and those below `silent_below` swallow everything.
    cut_below: usize,
    silent_below: usize,
    sockets: Vec<TcpStream>,
}

/// On a loopback address of its own, so that tests that run together can't take each other's port.
fn listen() -> TcpListener {
    let [a, b, c]: [u8; 3] = rand::random();
    TcpListener::bind((Ipv4Addr::new(127, a.max(1), b, c.clamp(1, 254)), 0)).unwrap()
}

pub fn free_address() -> SocketAddr {
    listen().local_addr().unwrap()
}

impl Network {
    pub fn start(host: SocketAddr) -> Self {
        let listener = listen();
        let network = Self { address: listener.local_addr().unwrap(), state: Arc::default() };
        let state = network.state.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten().take_while(|_| !state.get().is_closed) {
                let admitted = state.update(|state| {
                    state.connections += 1;
                    let server = TcpStream::connect(host).ok().filter(|_| !state.is_down)?;
                    state.sockets.extend([client.try_clone().unwrap(), server.try_clone().unwrap()]);
                    Some((server, state.connections - 1))
                });
                if let Some((server, number)) = admitted {
                    carry(client.try_clone().unwrap(), server.try_clone().unwrap(), Direction::ToHost, number, &state);
                    carry(server, client, Direction::FromHost, number, &state);
                }
            }
        });
        network
    }

    pub fn shape(&self, round_trip: Duration, bits_per_second: Option<f64>) {
        self.state.update(|state| {
            (state.delay, state.bytes_per_second) = (round_trip / 2, bits_per_second.map(|bits| bits / 8.0))
        });
    }

    /// Closes every connection, losing what was on its way. New ones work.
    pub fn cut(&self) {
        self.state.update(State::cut);
    }

    /// Cuts once this many more bytes have passed, either way.
    pub fn cut_after(&self, bytes: usize) {
        self.state.update(|state| state.cut_after = Some(bytes));
    }

    pub fn cuts(&self) -> usize {
        self.state.get().cuts
    }

    /// Plans one more cut, counted from the one before it.
    pub fn then_cut_after(&self, bytes: Option<usize>) {
        self.state.update(|state| state.next_cut_after = bytes);
    }

    /// Cuts, and turns new connections away until [`Network::restore`].
    pub fn go_down(&self) {
        self.state.update(|state| {
            state.is_down = true;
            state.cut();
        });
    }

    pub fn restore(&self) {
        self.state.update(|state| (state.is_down, state.cut_after, state.next_cut_after) = (false, None, None));
    }

    /// The open connections stay open and carry nothing, as after a laptop has changed networks.
    pub fn go_silent(&self) {
        self.state.update(|state| state.silent_below = state.connections);
    }

    /// Keeps back what goes one way, until it is let go or cut.
    pub fn hold(&self, direction: Direction, holds: bool) {
        self.state.update(|state| state.holds[direction as usize] = holds);
    }

    pub fn bytes(&self, direction: Direction) -> usize {
        self.state.get().bytes[direction as usize]
    }

    #[track_caller]
    pub fn wait_for_bytes(&self, direction: Direction, total: usize) {
        drop(self.state.wait(
            |state| state.bytes[direction as usize] >= total,
            |state| format!("for {total} bytes; {:?}", state.bytes),
        ));
    }

    pub fn connections(&self) -> usize {
        self.state.get().connections
    }
}

impl Drop for Network {
    fn drop(&mut self) {
        self.state.update(|state| state.is_closed = true);
        self.cut();
        let _wake_the_listener = TcpStream::connect(self.address);
    }
}

impl State {
    fn cut(&mut self) {
        (self.cut_below, self.holds, self.cut_after) = (self.connections, [false; 2], self.next_cut_after.take());
        self.cuts += usize::from(!self.sockets.is_empty());
        self.sockets.drain(..).for_each(|socket| drop(socket.shutdown(Shutdown::Both)));
    }
}

fn carry(mut from: TcpStream, mut to: TcpStream, direction: Direction, number: usize, state: &Arc<Watched<State>>) {
    let (line, waiting) = mpsc::sync_channel::<(Instant, Vec<u8>)>(QUEUED_READS);
    let (reading, writing) = (state.clone(), state.clone());
    thread::spawn(move || {
        let (mut buffer, mut wire_is_free) = (vec![0; 64 * 1024], Instant::now());
        while let Ok(count @ 1..) = from.read(&mut buffer) {
            let (delay, rate) = reading.update(|state| {
                state.bytes[direction as usize] += count;
                (state.delay, state.bytes_per_second)
            });
            // On a slow wire, bytes arrive packet by packet.
            for piece in buffer[..count].chunks(if rate.is_some() { 1_500 } else { count }) {
                wire_is_free = wire_is_free.max(Instant::now())
                    + Duration::from_secs_f64(rate.map_or(0.0, |rate| piece.len() as f64 / rate));
                if line.send((wire_is_free + delay, piece.to_vec())).is_err() {
                    return;
                }
            }
        }
    });
    thread::spawn(move || {
        let _ = to.set_nodelay(true);
        for (due, bytes) in waiting {
            thread::sleep(due.saturating_duration_since(Instant::now()));
            let mut state = writing.wait_for_ever(|state| !state.holds[direction as usize] || number < state.cut_below);
            if number < state.cut_below.max(state.silent_below) {
                continue;
            }
            let passed = state.cut_after.map_or(bytes.len(), |left| left.min(bytes.len()));
            state.cut_after = state.cut_after.map(|left| left - passed);
            drop(state);
            let written = to.write_all(&bytes[..passed]);
            if passed < bytes.len() {
                writing.update(|state| (state.cut_after == Some(0)).then(|| state.cut()));
            }
            if written.is_err() || passed < bytes.len() {
                break;
            }
        }
        if number >= writing.get().silent_below {
            let _ = to.shutdown(Shutdown::Both);
        }
    });
}
