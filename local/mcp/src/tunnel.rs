//! Leads an HTTP client's connections out through a host: a proxy on loopback, with a password.

use anyhow::Result;
use mework_hosts::{carry, socks};
use mework_shared::{Id, wire::Job};
use reqwest::Url;
use tokio_util::task::AbortOnDropHandle;

use crate::peer::Peer;

pub fn connection_to(url: &Url) -> Job {
    let address = url.host_str().unwrap_or_default().trim_matches(['[', ']']).into();
    Job::Connect { host: Some(address), port: url.port_or_known_default().unwrap_or(443) }
}

/// With a `target`, it leads only there.
pub async fn open(peer: &Peer, target: Option<Job>) -> Result<(reqwest::Proxy, AbortOnDropHandle<()>)> {
    let password = Id::secret();
    let start = format!("socks5h://mework:{password}@127.0.0.1");
    let host = peer.launch.host.clone();
    let log = peer.log.clone();
    let serve = move |mut socket| {
        let (host, target, log, password) = (host.clone(), target.clone(), log.clone(), password.clone());
        async move {
            let asked = socks::greet(&mut socket, Some(&password)).await?;
            anyhow::Ok(carry::serve(&host, target.unwrap_or(asked), socket, &log).await?)
        }
    };
    let (port, accepting) = carry::listen(0, serve).await?;
    Ok((reqwest::Proxy::all(format!("{start}:{port}"))?, AbortOnDropHandle::new(tokio::spawn(accepting))))
}

/// For a browser, which has no such proxy. Returns the address at which it reaches `url`.
pub async fn forward(peer: &Peer, url: &Url) -> Result<(Url, AbortOnDropHandle<()>)> {
    let host = peer.launch.host.clone();
    let log = peer.log.clone();
    let target = connection_to(url);
    let serve = move |socket| {
        let (host, target, log) = (host.clone(), target.clone(), log.clone());
        async move { carry::serve(&host, target, socket, &log).await }
    };
    let (port, accepting) = carry::listen(0, serve).await?;
    let mut here = Url::parse(&format!("http://localhost:{port}"))?;
    here.set_path(url.path());
    here.set_query(url.query());
    Ok((here, AbortOnDropHandle::new(tokio::spawn(accepting))))
}
