//! Connections to MCP servers, made from the machine that declares them.
//!
//! A stdio server is a job of that machine's agent, and an HTTP server is dialled from there, so either outlives a cut
//! link. Dropping a [`Connection`] ends the server, children included. This crate knows nothing of conversations.

mod connection;
mod tunnel;

pub use mework_protocol::catalog::Report;

pub use self::connection::{Connection, Launch, ServerTool, ToolOutput};
