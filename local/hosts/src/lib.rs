//! Reaches a machine, installs the agent there and keeps the link to it.
//!
//! An [`Address`] names a folder on a [`Machine`]. [`Hosts`] resolves the machine to a route, and holds one link per
//! route. A [`Host`] is one [`Caller`]'s handle on that link: its calls wait out a lost connection and are sent again,
//! which the agent makes safe. [`pipe`] does the same for byte streams.
//!
//! This crate knows nothing of conversations.

mod agents;
mod bootstrap;
mod caller;
pub mod calls;
pub mod carry;
mod doctor;
mod error;
mod host;
mod hosts;
mod link;
mod login;
pub mod names;
pub mod pipe;
mod route;
pub mod socks;
mod ssh;
mod transport;
mod wsl;

pub use mework_protocol::{
    address::{Address, BadAddress, Machine},
    machines::{Check, KnownHost, LinkState, Notice, Prompt, PromptKind},
};

pub use self::{
    caller::{Attendant, Caller, HostConfig, SandboxConfig, Transport, table_name},
    error::{Error, ErrorKind},
    host::Host,
    hosts::Hosts,
    route::label,
    transport::askpass,
};
