//! A transport does one thing: it opens a byte stream to `sh` on the host.

pub mod askpass;
mod command;
mod complaints;
mod local;
mod via;

use std::{pin::Pin, sync::Arc, time::Duration};

use mework_shared::{Id, mux};
use tokio::io::{AsyncRead, AsyncWrite};

pub use self::{command::spawn, complaints::Complaints};
use crate::{
    Hosts,
    error::Failure,
    login::Login,
    route::{Route, Way},
};

pub type Reader = Pin<Box<dyn AsyncRead + Send>>;
pub type Writer = Pin<Box<dyn AsyncWrite + Send>>;

pub struct Opened {
    pub reader: Reader,
    pub writer: Writer,
    pub complaints: Complaints,
    /// False if the stream already leads to the agent.
    pub runs_shell: bool,
    /// How long the stream may be silent before it counts as dead.
    pub patience: Duration,
    /// Dropping this closes the stream.
    pub keep: Box<dyn Send>,
}

impl Opened {
    pub fn new(
        reader: impl AsyncRead + Send + 'static,
        writer: impl AsyncWrite + Send + 'static,
        complaints: Complaints,
        keep: impl Send + 'static,
    ) -> Self {
        let (reader, writer, keep) = (Box::pin(reader), Box::pin(writer), Box::new(keep));
        Self { reader, writer, complaints, runs_shell: true, patience: mux::PATIENCE, keep }
    }
}

pub async fn open(hosts: &Arc<Hosts>, route: &Route, link: Id, login: &Login) -> Result<Opened, Failure> {
    let with_shell = |words: &[String]| [words, &["sh".into()]].concat();
    match &route.way {
        Way::Local => local::open(&hosts.home, link, login),
        Way::Ssh(target) => hosts.ssh.open(target, login).await,
        Way::Command { words, via: None } => command::spawn(&with_shell(words), login).await,
        Way::Command { words, via: Some(via) } => via::open(hosts, via, &with_shell(words), login).await,
    }
}
