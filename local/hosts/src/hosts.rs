use std::{
    collections::{BTreeMap, HashMap},
    path::PathBuf,
    sync::{Arc, Mutex},
    time::{Duration, SystemTime},
};

use mework_protocol::{
    address::Machine,
    machines::{KnownHost, LinkState},
};
use mework_shared::{Id, wire::Survival};
use tokio_util::task::TaskTracker;

use crate::{
    Caller, Error, Host,
    link::Link,
    route::{self, Route},
    ssh, wsl,
};

/// Every link of one controller.
pub struct Hosts {
    pub(crate) home: PathBuf,
    /// Tells what hosts keep for this home from what they keep for another.
    pub(crate) owner: Id,
    pub(crate) ssh: ssh::Sessions,
    /// Releases that are on their way.
    pub(crate) errands: TaskTracker,
    links: Mutex<HashMap<String, Arc<Link>>>,
    resolved: Mutex<HashMap<Machine, Resolved>>,
}

/// Running `ssh -G` would take longer than the call itself, so a route is kept while its link is up.
#[derive(Clone)]
struct Resolved {
    route: Arc<Route>,
    caller: Caller,
    ssh_config_changed: Option<SystemTime>,
}

impl Hosts {
    pub fn owner(&self) -> Id {
        self.owner
    }

    pub fn new(mework_home: PathBuf, owner: Id) -> Arc<Self> {
        let (links, resolved) = Default::default();
        Arc::new(Self {
            home: mework_home,
            owner,
            ssh: ssh::Sessions::default(),
            errands: TaskTracker::new(),
            links,
            resolved,
        })
    }

    /// A handle whose link is up, or the reason why not.
    pub async fn connect(self: &Arc<Self>, machine: &Machine, caller: &Caller) -> Result<Host, Error> {
        let host = self.find(machine, caller).await?;
        host.connect().await?;
        Ok(host)
    }

    /// A handle without dialling. Its first call waits for the link.
    pub async fn find(self: &Arc<Self>, machine: &Machine, caller: &Caller) -> Result<Host, Error> {
        // A stored workspace may name an ssh_config of the laptop's, which a host does not have.
        let ssh_config = caller.ssh_config.clone().filter(|_| caller.names.is_empty());
        let caller = &Caller { ssh_config, ..caller.clone() };
        let ssh_config_changed = ssh::config_file(caller).metadata().and_then(|file| file.modified()).ok();
        let kept = self.resolved.lock().unwrap().get(machine).cloned().filter(|kept| {
            let same_files =
                kept.ssh_config_changed == ssh_config_changed && kept.caller.ssh_config == caller.ssh_config;
            let is_ssh = kept.route.key.starts_with(ssh::KEY_PREFIX);
            let same_names = kept.caller.hosts == caller.hosts && kept.caller.names == caller.names;
            is_ssh && same_files && same_names && self.link(&kept.route).up().is_some()
        });
        if let Some(kept) = kept {
            return Ok(self.handle(kept.route, caller));
        }
        let route =
            route::resolve(machine, caller).await.map_err(|failure| failure.on(&route::label(machine, caller)))?;
        let resolved = Resolved { route: Arc::new(route), caller: caller.unattended(), ssh_config_changed };
        self.resolved.lock().unwrap().insert(machine.clone(), resolved.clone());
        Ok(self.handle(resolved.route, caller))
    }

    pub(crate) fn handle(self: &Arc<Self>, route: Arc<Route>, caller: &Caller) -> Host {
        Host::new(self.clone(), self.link(&route), route, caller.clone())
    }

    fn link(&self, route: &Route) -> Arc<Link> {
        self.links.lock().unwrap().entry(route.key.clone()).or_insert_with(|| Arc::new(Link::new())).clone()
    }

    pub async fn list(&self, caller: &Caller) -> Vec<KnownHost> {
        let configured = caller.hosts.keys().filter_map(|name| Some((name.parse().ok()?, "config.toml")));
        let aliases = ssh::aliases(caller).into_iter().filter_map(|name| Some((name.parse().ok()?, "ssh_config")));
        let distributions = wsl::distributions(caller).await.into_iter().map(|name| (Machine::Wsl(name), "wsl"));
        let resolved = self.resolved.lock().unwrap().clone();
        let state =
            |name: &Machine| resolved.get(name).map_or(LinkState::Disconnected, |kept| self.link(&kept.route).state());
        let in_use = |name: &&Machine| **name != Machine::Local && state(name) != LinkState::Disconnected;
        let typed = resolved.keys().filter(in_use).map(|name| (name.clone(), "command line"));

        let mut hosts: Vec<KnownHost> = Vec::new();
        for (name, source) in aliases.chain(configured).chain(distributions).chain(typed) {
            if !hosts.iter().any(|host| host.name == name) {
                hosts.push(KnownHost {
                    machine: route::label(&name, caller),
                    source: source.into(),
                    state: state(&name),
                    is_trusted: caller.config_of(&name).controller,
                    name,
                });
            }
        }
        hosts
    }

    /// By [`Host::key`].
    pub fn link_states(&self) -> BTreeMap<String, LinkState> {
        self.links.lock().unwrap().iter().map(|(key, link)| (key.clone(), link.state())).collect()
    }

    /// One handle for each link that is up.
    pub fn connected(self: &Arc<Self>) -> Vec<Host> {
        let resolved = self.resolved.lock().unwrap().clone();
        let by_key: HashMap<_, _> = resolved.into_values().map(|kept| (kept.route.key.clone(), kept)).collect();
        let hosts = by_key.into_values().map(|kept| self.handle(kept.route, &kept.caller));
        hosts.filter(|host| host.platform().is_some()).collect()
    }

    pub fn any_login_took_typing(&self) -> bool {
        self.links.lock().unwrap().values().any(|link| link.took_typing())
    }

    /// Whether closing the links would kill a job, as it does in WSL or a Slurm step.
    pub async fn hold_fragile_jobs(self: &Arc<Self>) -> bool {
        for host in self.connected() {
            if host.platform().is_some_and(|platform| platform.jobs_survive != Survival::Yes) {
                let jobs = tokio::time::timeout(Duration::from_secs(20), host.jobs()).await;
                if matches!(jobs, Ok(Ok(jobs)) if jobs.iter().any(|job| job.exit.is_none())) {
                    return true;
                }
            }
        }
        false
    }

    /// For a controller that exits. A link through another host is a job there, and would outlive it.
    pub async fn close_unused_nested(self: &Arc<Self>) {
        let close = async |host: Host| {
            if host.jobs().await.is_ok_and(|jobs| jobs.is_empty()) {
                let _ = host.disconnect(false).await;
            }
        };
        let nested = self.connected().into_iter().filter(Host::is_nested).map(close);
        let _ = tokio::time::timeout(Duration::from_secs(3), futures_util::future::join_all(nested)).await;
        self.finish_errands().await;
    }

    /// Gives releases a moment to arrive, so that no agent keeps a result that was in fact collected.
    pub async fn finish_errands(&self) {
        self.errands.close();
        let _ = tokio::time::timeout(Duration::from_secs(2), self.errands.wait()).await;
        self.errands.reopen();
    }
}
