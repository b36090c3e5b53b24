//! The controller: one background process per Mework home, and its API.
//!
//! [`run`] is the process. It holds the links and the database, so a second command costs one round trip and a turn
//! outlives its terminal. Clients find it through an `Endpoint` and speak the messages of `mework-protocol`.
//!
//! This crate holds no rules: each command is one call into the engine.

mod asker;
mod browse;
mod catalog;
mod client;
mod commands;
mod controllers;
mod conversations;
mod failure;
mod machines;
mod outgoing;
mod page;
mod phased;
mod process;
mod relay;
mod routes;
mod routing;
mod secret;
mod websocket;

pub use self::{
    failure::failure_of,
    page::{File, Page},
    process::run,
};
