//! Brings a dev server to a port of this machine, for the user's own browser.

use std::net::Ipv4Addr;

use anyhow::{Context as _, Result};
use futures_util::{FutureExt, future::BoxFuture};
use mework_config::context::Context;
use mework_formats::launch::is_loopback;
use mework_hosts::{Host, carry};
use mework_protocol::{
    address::Machine,
    problem::{Problem, Thing},
};
use mework_shared::wire::Job;
use url::Url;

use crate::Runtime;

/// The URL at which this machine reaches it, for as long as the task runs.
pub async fn open_preview(runtime: &Runtime, context: &Context, id: &str, address: &str) -> Result<String> {
    let conversation = runtime.conversations.find(id)?;
    let task = conversation.state().task(address).ok().filter(|task| task.result.is_none()).cloned();
    let (task, server) = task
        .and_then(|task| Some((task.clone(), task.server?)))
        .ok_or_else(|| Problem::missing(Thing::DevServer, address))?;
    let (workspace, url) = (conversation.record().workspaces.swap_remove(task.workspace), Url::parse(&server.url)?);
    if workspace.host == Machine::Local || !is_loopback(&url) {
        return Ok(server.url);
    }
    let own_port = match server.forwarded_from {
        Some(port) => port,
        None => {
            let host = runtime.machines.reach(context, &workspace).await?;
            let (own_port, forwarding) = bring_here(&host, &url).await?;
            conversation.state().note_forwarded_port(task.number, own_port);
            runtime.work.spawn(conversation.clone().until_paused(async move {
                tokio::select! {
                    () = forwarding => {}
                    () = conversation.task_ended(task.number) => {}
                }
            }));
            own_port
        }
    };
    Ok(at_port(url, own_port))
}

/// Gives a port of this machine that leads to the URL's port on a host, for as long as the future runs.
pub async fn bring_here(host: &Host, url: &Url) -> Result<(u16, BoxFuture<'static, ()>)> {
    let host = host.unattended();
    let port = url.port_or_known_default().context("its URL has no port")?;
    let serve = move |socket| {
        let host = host.clone();
        async move { carry::serve(&host, Job::Connect { host: None, port }, socket, &Default::default()).await }
    };
    // Pages often name their own port, so the same one is best.
    let (own_port, forwarding) = match carry::listen(port, serve.clone()).await {
        Ok(listening) => listening,
        Err(_) => carry::listen(0, serve).await.context("Local: can't listen on loopback")?,
    };
    Ok((own_port, forwarding.boxed()))
}

pub fn at_port(mut url: Url, own_port: u16) -> String {
    if url.domain().is_none() {
        let _ = url.set_ip_host(Ipv4Addr::LOCALHOST.into());
    }
    let _ = url.set_port(Some(own_port));
    url.into()
}
