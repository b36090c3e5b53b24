//! Something that is read from the store, followed as it changes.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use anyhow::Result;
use mework_hosts::Hosts;
use mework_protocol::machines::LinkState;
use tokio::{sync::watch, time::Instant};

/// A link's state is derived from who waits for it, so it has no event and is sampled.
const LINK_SAMPLING: Duration = Duration::from_millis(500);
/// Reading takes at most one part in this many of the controller's time, however often things change.
const SHARE_OF_TIME: u32 = 10;

type Read<T> = Box<dyn Fn() -> Result<T> + Send + Sync>;

pub struct Watch<T> {
    hosts: Arc<Hosts>,
    changes: watch::Receiver<()>,
    read: Read<T>,
    shown: Option<T>,
    links: BTreeMap<String, LinkState>,
    rested_at: Instant,
}

pub fn links(hosts: &Arc<Hosts>, changes: &watch::Sender<()>) -> Watch<BTreeMap<String, LinkState>> {
    let watched = hosts.clone();
    Watch::new(hosts, changes, Box::new(move || Ok(watched.link_states())))
}

impl<T: Clone + PartialEq> Watch<T> {
    pub fn new(hosts: &Arc<Hosts>, changes: &watch::Sender<()>, read: Read<T>) -> Self {
        Self {
            hosts: hosts.clone(),
            changes: changes.subscribe(),
            read,
            shown: None,
            links: BTreeMap::new(),
            rested_at: Instant::now(),
        }
    }

    /// As it is, and after that, each time that it differs.
    pub async fn next(&mut self) -> Result<T> {
        loop {
            if self.shown.is_some() {
                tokio::time::sleep_until(self.rested_at).await;
                while tokio::time::timeout(LINK_SAMPLING, self.changes.changed()).await.is_err()
                    && self.hosts.link_states() == self.links
                {}
            }
            self.links = self.hosts.link_states();
            let (started, now) = (Instant::now(), (self.read)()?);
            self.rested_at = started + started.elapsed() * SHARE_OF_TIME;
            if self.shown.as_ref() != Some(&now) {
                return Ok(self.shown.insert(now).clone());
            }
        }
    }
}
