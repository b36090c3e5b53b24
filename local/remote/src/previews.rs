//! Brings a dev server that a host's controller has opened on to this machine, for the user's own browser.

use std::collections::VecDeque;

use anyhow::Result;
use mework_formats::launch::is_loopback;
use mework_hosts::Host;
use mework_runtime::preview::forward;
use tokio_util::task::AbortOnDropHandle;
use url::Url;

/// Past it, the oldest is closed.
const MAX_FORWARDED: usize = 16;

#[derive(Default)]
pub struct Previews(tokio::sync::Mutex<VecDeque<Forwarded>>);

struct Forwarded {
    /// The host's key, and the port there.
    to: (String, Option<u16>),
    own_port: u16,
    _listening: AbortOnDropHandle<()>,
}

impl Previews {
    /// `url` is as the host sees it.
    pub async fn bring_here(&self, host: &Host, url: String) -> Result<String> {
        let parsed = Url::parse(&url)?;
        if !is_loopback(&parsed) {
            return Ok(url);
        }
        let to = (host.key().to_owned(), parsed.port_or_known_default());
        let mut all = self.0.lock().await;
        if let Some(known) = all.iter().find(|known| known.to == to) {
            return Ok(forward::at_port(parsed, known.own_port));
        }
        let (own_port, listening) = forward::bring_here(host, &parsed).await?;
        all.push_front(Forwarded { to, own_port, _listening: AbortOnDropHandle::new(tokio::spawn(listening)) });
        all.truncate(MAX_FORWARDED);
        Ok(forward::at_port(parsed, own_port))
    }
}
