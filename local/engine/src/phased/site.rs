//! A worker's workspace, which may be on a machine that has not been reached yet.

use std::{collections::HashMap, fmt, path::PathBuf, sync::Arc};

use anyhow::{Result, ensure};
use futures_util::future::{join_all, try_join_all};
use mework_hosts::{Address, ErrorKind, Host, Machine, calls};
use mework_shared::HostPath;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::{Context, Engine, Surroundings};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct Site {
    /// As shown: `SSH: devbox`.
    pub machine: String,
    pub host: Machine,
    pub ssh_config: Option<PathBuf>,
    pub key: String,
    pub path: HostPath,
    /// Then `path` is the real one. Until then it is as it was typed.
    pub is_found: bool,
}

impl Site {
    pub(crate) fn id(&self) -> (&str, &str) {
        (&self.key, self.path.as_str())
    }

    /// Whether it is the same folder, or one is inside the other.
    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        self.key == other.key
            && (self.path == other.path || self.path.below(&other.path).or(other.path.below(&self.path)).is_some())
    }

    pub(crate) fn address(&self) -> Address {
        Address { machine: self.host.clone(), path: self.path.clone() }
    }

    /// A host's name means what it meant when the site was given, whichever ssh_config this client has.
    pub(crate) fn context(&self, context: &Context) -> Context {
        let mut context = context.clone();
        context.caller.ssh_config.clone_from(&self.ssh_config);
        context.surroundings = Arc::new(self.surroundings(&context.surroundings));
        context
    }

    pub(crate) fn surroundings(&self, client: &Surroundings) -> Surroundings {
        Surroundings { ssh_config: self.ssh_config.clone(), ..client.clone() }
    }
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.machine, self.path)
    }
}

impl Engine {
    /// A machine that is down gives a site that is not found, and a warning. Any other fault is an error.
    pub(super) async fn find_sites(
        &self,
        context: &Context,
        addresses: Vec<Address>,
        warnings: &mut Vec<String>,
    ) -> Result<Vec<Site>> {
        let mut hosts = HashMap::new();
        for Address { machine, .. } in &addresses {
            if !hosts.contains_key(machine) {
                hosts.insert(machine.clone(), self.hosts.find(machine, &context.caller).await?);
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
    pub(super) async fn host_of(&self, context: &Context, site: &Site) -> Result<Host> {
        let host = self.hosts.find(&site.host, &site.context(context).caller).await?;
        ensure!(
            host.key() == site.key,
            "{}: that name has led to another machine since the task was dispatched; dispatch it anew",
            site.machine
        );
        Ok(host)
    }

    /// For a client: it fails at once if the machine is down.
    pub(super) async fn connect_to(&self, context: &Context, site: &Site) -> Result<Host> {
        let host = self.host_of(context, site).await?;
        host.connect().await?;
        Ok(host)
    }

    /// For a driver: it waits for as long as the machine is down.
    pub(super) async fn await_link(&self, context: &Context, site: &Site) -> Result<Host> {
        let host = self.host_of(context, site).await?;
        host.await_link().await?;
        Ok(host)
    }
}
