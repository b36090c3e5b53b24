//! Leads an HTTP client's connections out through a host: a proxy on loopback, with a password, and to one address only.

use anyhow::Result;
use mework_hosts::{
    Host,
    carry::{self, Log},
    socks,
};
use mework_shared::{Id, wire::Job};
use tokio_util::task::AbortOnDropHandle;

pub async fn open(host: Host, target: Job, log: Log) -> Result<(reqwest::Proxy, AbortOnDropHandle<()>)> {
    let password = Id::secret();
    let start = format!("socks5h://mework:{password}@127.0.0.1");
    let serve = move |mut socket| {
        let (host, target, log, password) = (host.clone(), target.clone(), log.clone(), password.clone());
        async move {
            socks::greet(&mut socket, Some(&password)).await?;
            anyhow::Ok(carry::serve(&host, target, socket, &log).await?)
        }
    };
    let (port, accepting) = carry::listen(0, serve).await?;
    Ok((reqwest::Proxy::all(format!("{start}:{port}"))?, AbortOnDropHandle::new(tokio::spawn(accepting))))
}
