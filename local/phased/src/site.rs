//! A worker's workspace, which may be on a machine that has not been reached yet.

use std::{collections::HashMap, sync::Arc};

use anyhow::{Result, ensure};
use futures_util::future::{join_all, try_join_all};
use mework_config::context::Context;
use mework_hosts::{ErrorKind, Host, calls};
use mework_machines::Machines;
use mework_protocol::{address::Address, phased::Site};

/// A host's name means what it meant when the site was given, whichever ssh_config this client has.
pub fn context_for_site(site: &Site, context: &Context) -> Context {
    let mut context = context.clone();
    context.caller.ssh_config.clone_from(&site.ssh_config);
    context.surroundings = Arc::new(site.surroundings(&context.surroundings));
    context
}

/// A machine that is down gives a site that is not found, and a warning. Any other fault is an error.
pub async fn find_sites(
    machines: &Machines,
    context: &Context,
    addresses: Vec<Address>,
    warnings: &mut Vec<String>,
) -> Result<Vec<Site>> {
    let mut hosts = HashMap::new();
    for Address { machine, .. } in &addresses {
        if !hosts.contains_key(machine) {
            hosts.insert(machine.clone(), machines.hosts.find(machine, &context.caller).await?);
        }
    }
    for error in join_all(hosts.values().map(Host::connect)).await.into_iter().filter_map(Result::err) {
        ensure!(error.kind == ErrorKind::Unreachable, error);
        warnings.push(format!("{error}. Its tasks wait until it can be reached"));
    }
    let sites = addresses.into_iter().map(async |Address { machine, path }| {
        let (host, ssh_config) = (&hosts[&machine], context.caller.ssh_config.clone());
        let is_found = host.platform().is_some();
        let path = if is_found { host.work(calls::open_folder(path)).await?.path } else { path };
        Ok(Site { machine: host.label().into(), host: machine, ssh_config, key: host.key().into(), path, is_found })
    });
    try_join_all(sites).await
}

/// Without dialling. Nobody watches a task, so an alias that now leads elsewhere is refused.
async fn host_of(machines: &Machines, context: &Context, site: &Site) -> Result<Host> {
    let host = machines.hosts.find(&site.host, &context_for_site(site, context).caller).await?;
    ensure!(
        host.key() == site.key || host.is_here(),
        "{}: that name has led to another machine since the task was dispatched; dispatch it anew",
        site.machine
    );
    Ok(host)
}

/// For a client: it fails at once if the machine is down.
pub async fn connect_to(machines: &Machines, context: &Context, site: &Site) -> Result<Host> {
    let host = host_of(machines, context, site).await?;
    host.connect().await?;
    Ok(host)
}

/// For a driver: it waits for as long as the machine is down.
pub async fn await_link(machines: &Machines, context: &Context, site: &Site) -> Result<Host> {
    let host = host_of(machines, context, site).await?;
    host.await_link().await?;
    Ok(host)
}
