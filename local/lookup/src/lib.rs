//! The web, from the controller's machine: [`search`] asks a service, and [`fetch`] reads one page.
//!
//! All that comes back is somebody else's text. This crate knows nothing of models or conversations.

pub mod fetch;
mod markdown;
pub mod search;

use anyhow::{Result, anyhow};
use reqwest::{ClientBuilder, Response, redirect::Policy};
use url::Url;

/// A name stands for its subdomains too. An empty list of allowed ones allows all.
#[derive(Clone, Copy, Default)]
pub struct Domains<'a> {
    pub allowed: &'a [String],
    pub blocked: &'a [String],
}

impl Domains<'_> {
    /// An entry of a list, as URLs spell it.
    pub fn host_of(domain: &str) -> Option<String> {
        let host = url::Host::parse(domain.trim_start_matches("*.").trim_matches('.')).ok()?.to_string();
        (!host.contains(['*', ','])).then_some(host)
    }

    pub fn admit(&self, url: &Url) -> bool {
        let host = url.host_str().unwrap_or_default().trim_end_matches('.');
        let covers = |domain: &String| {
            let rest = Self::host_of(domain).and_then(|domain| host.strip_suffix(&domain));
            rest.is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
        };
        (self.allowed.is_empty() || self.allowed.iter().any(covers)) && !self.blocked.iter().any(covers)
    }
}

fn client_for(url: &Url) -> ClientBuilder {
    let builder =
        reqwest::Client::builder().redirect(Policy::none()).user_agent(concat!("mework/", env!("CARGO_PKG_VERSION")));
    // Loading the system's certificates is slow.
    if url.scheme() == "http" { builder.tls_certs_only([]) } else { builder }
}

/// Up to `most` bytes, and whether there were more.
async fn start_of(mut response: Response, most: usize) -> Result<(Vec<u8>, bool)> {
    let mut bytes = Vec::new();
    while bytes.len() <= most
        && let Some(chunk) = response.chunk().await.map_err(cause)?
    {
        bytes.extend(chunk);
    }
    let is_cut = bytes.len() > most;
    bytes.truncate(most);
    Ok((bytes, is_cut))
}

fn cause(error: reqwest::Error) -> anyhow::Error {
    anyhow!("{}", anyhow::Error::from(error).root_cause())
}
