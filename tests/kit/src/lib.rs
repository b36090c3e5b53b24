//! What Mework's end-to-end tests and benchmark stand on.
//!
//! A [`TestHost`] is a real SSH server whose home, `/tmp` and processes are hidden from everything else. A [`Network`]
//! in front of it adds delay and faults. A [`Laptop`] is a user with a home of their own, who runs the real binary.
//! Only the [`Model`] is scripted, and it rejects what a vendor would.

mod host;
mod laptop;
mod model;
mod network;
pub mod pictures;
mod process;
mod protocols;
mod streams;
mod terminal;
mod tmux;
mod vendors;
mod watched;
mod web;
pub mod worker;

pub use self::{
    host::{HostOptions, Server, TestHost, enter_namespace, keygen},
    laptop::Laptop,
    model::{Model, Recorded, Reply, Step, call, say},
    network::{Direction, Network, free_address},
    process::{Finished, Running, run},
    protocols::Protocol,
    terminal::{Look, Terminal},
    tmux::Tmux,
    vendors::Vendor,
    watched::eventually,
    web::{Page, Visit, WebServer},
};
