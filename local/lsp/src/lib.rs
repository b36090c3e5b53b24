//! Language servers. Each is a job on its workspace's machine, so it outlives a cut link, and is spoken to from here.
//!
//! A [`Pool`] has one [`Server`] for each workspace and declaration. This crate knows nothing of conversations or
//! approvals: its caller decides whether a server may start, and how it is confined.

mod documents;
mod pool;
mod problems;
mod queries;
mod rpc;
mod server;
mod status;
mod uri;

pub use self::{
    documents::Edit,
    pool::Pool,
    queries::{Found, Relation},
    server::{Launch, Server},
};
