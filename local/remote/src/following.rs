//! Keeps every listing current while a client watches a list, and knows which ones it can't.

use std::{
    collections::{BTreeMap, HashMap},
    convert::Infallible,
    sync::{Arc, Mutex},
    time::Duration,
};

use mework_config::context::Context;
use mework_protocol::{
    address::Machine,
    machines::{LinkState, MachineRef},
};
use mework_store::moves::HostListing;
use tokio_util::task::AbortOnDropHandle;

use crate::{
    Remotes,
    listings::{self, BETWEEN_LISTINGS},
    peer::{self, Peer},
};

const AFTER_TROUBLE: Duration = Duration::from_secs(5);

/// How the latest attempt to get each host's listing went.
#[derive(Default)]
pub(crate) struct Contacts(Mutex<HashMap<Machine, Contact>>);

#[derive(Clone, PartialEq)]
enum Contact {
    Made { link_key: String },
    Failed,
}

impl Contacts {
    /// A request waits out a lost link and does not fail, so the link's state counts too.
    pub fn is_lost(&self, host: &Machine, links: &BTreeMap<String, LinkState>) -> bool {
        match self.0.lock().unwrap().get(host) {
            Some(Contact::Made { link_key }) => links.get(link_key) != Some(&LinkState::Connected),
            Some(Contact::Failed) => true,
            None => false,
        }
    }

    /// Gives whether that is a change.
    fn set(&self, host: &Machine, contact: Contact) -> bool {
        self.0.lock().unwrap().insert(host.clone(), contact.clone()) != Some(contact)
    }
}

pub async fn keep_current(remotes: &Arc<Remotes>, context: Option<Context>) -> Infallible {
    let Some(context) = context.filter(|_| !remotes.runtime.is_on_a_host()) else {
        return std::future::pending().await;
    };
    let mut changes = remotes.runtime.store.tasks_changed.subscribe();
    let mut followers = HashMap::new();
    loop {
        let hosts = remotes.runtime.store.listings().unwrap_or_default();
        followers.retain(|host, _| hosts.iter().any(|known| known.at.host == *host));
        for HostListing { at, .. } in hosts {
            let start = || AbortOnDropHandle::new(tokio::spawn(follow(remotes.clone(), context.clone(), at.clone())));
            followers.entry(at.host.clone()).or_insert_with(start);
        }
        let _ = changes.changed().await;
        tokio::time::sleep(BETWEEN_LISTINGS).await;
    }
}

async fn follow(remotes: Arc<Remotes>, client: Context, at: MachineRef) {
    let mut seen = None;
    loop {
        let next = async {
            // The user may have taken their trust back.
            let peer = Peer::reach(&remotes, &client.refreshed()?.unattended(), &at).await?;
            seen = Some(listings::refresh(&remotes, &peer, seen.take()).await?);
            anyhow::Ok(Contact::Made { link_key: peer.host().key().into() })
        };
        let contact = next.await.unwrap_or(Contact::Failed);
        if remotes.contacts.set(&at.host, contact.clone()) {
            remotes.runtime.store.changed.send_replace(());
        }
        peer::tell_news(&remotes, &client);
        if contact == Contact::Failed {
            tokio::time::sleep(AFTER_TROUBLE).await;
        }
    }
}
