//! Connections to MCP servers, made from the machine that declares them.
//!
//! A stdio server is a job of that machine's agent, and an HTTP server is dialled from there, so either outlives a cut
//! link. Dropping a [`Connection`] ends the server, children included. This crate knows nothing of conversations.

mod connection;
mod content;
mod oauth;
mod peer;
mod resources;
mod session;
mod sse;
mod tunnel;

pub use mework_protocol::catalog::Report;

pub use self::{
    connection::{Connection, Prompt, ServerTool, ToolOutput},
    content::text_of,
    oauth::{
        Desk,
        account::{Account, Vault},
    },
    peer::Launch,
};
