//! Who is at the other end, and what is said when a step with it fails.

use std::sync::Arc;

use anyhow::{Result, anyhow, bail};
use mework_formats::mcp::{Server, Transport};
use mework_hosts::{Host, carry::Log};
use mework_shared::HostPath;
use rmcp::{ServiceError, service::ClientInitializeError, transport::streamable_http_client::StreamableHttpError};

use crate::oauth::account::Account;

pub struct Launch {
    pub name: String,
    pub server: Server,
    pub host: Host,
    /// It is this machine, whose own proxy settings then apply.
    pub is_local: bool,
    /// Unless the server names another.
    pub folder: HostPath,
    /// See [`mework_shared::wire::Program::owner`].
    pub owner: String,
    /// For an HTTP server whose entry has no token of its own.
    pub account: Option<Arc<Account>>,
}

pub struct Peer {
    pub launch: Launch,
    pub log: Log,
}

/// The `WWW-Authenticate` of a server that wants a token, or a better one.
#[derive(Debug, thiserror::Error)]
#[error("it asks for a sign-in")]
pub struct Challenge(pub String);

pub trait StepError: std::fmt::Display {
    fn challenge(&self) -> Option<&str>;
}

impl StepError for ServiceError {
    fn challenge(&self) -> Option<&str> {
        self.auth_challenge()
    }
}

impl StepError for ClientInitializeError {
    fn challenge(&self) -> Option<&str> {
        self.auth_challenge()
    }
}

impl StepError for StreamableHttpError<reqwest::Error> {
    fn challenge(&self) -> Option<&str> {
        self.auth_challenge()
    }
}

impl Peer {
    /// The error may be a [`Challenge`].
    pub async fn in_time<T, E: StepError>(&self, step: impl Future<Output = Result<T, E>>) -> Result<T> {
        let limit = self.launch.server.timeout;
        let result = match self.launch.is_local {
            true => tokio::time::timeout(limit, step).await.ok(),
            false => self.launch.host.in_time(limit, step).await,
        };
        match result {
            Some(Ok(answer)) => Ok(answer),
            Some(Err(error)) => Err(match error.challenge() {
                Some(challenge) => Challenge(challenge.into()).into(),
                None => anyhow!(self.failure(self.explain(&error.to_string()))),
            }),
            None => bail!(self.failure(format!("it did not answer in {} s", limit.as_secs()))),
        }
    }

    /// Without the URL, which may hold a secret, and the library's account of its own layers.
    pub fn explain(&self, error: &str) -> String {
        let cause = error.rsplit("] error: ").next().unwrap_or(error);
        match &self.launch.server.transport {
            Transport::Http(remote) => cause.replace(remote.url.as_str(), &remote.url.origin().ascii_serialization()),
            Transport::Stdio { .. } if cause.contains("closed") || cause.contains("broken pipe") => {
                "it is not running".into()
            }
            Transport::Stdio { .. } => cause.into(),
        }
    }

    pub fn failure(&self, cause: String) -> String {
        let Launch { host, name, .. } = &self.launch;
        let said = self.log.text();
        let last_words = if said.is_empty() { said } else { format!(". Its last words: {said}") };
        format!("{}: the MCP server {name}: {cause}{last_words}", host.label())
    }
}
