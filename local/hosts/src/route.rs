//! From the name that a user typed to the way there.

use std::sync::Arc;

use mework_protocol::address::Machine;

use crate::{Caller, ErrorKind::Unusable, HostConfig, Transport, error::Failure, names::Meaning, ssh};

const MAX_VIA_DEPTH: usize = 4;

pub struct Route {
    /// As shown to users and models: `SSH: devbox`.
    pub label: String,
    /// The same for every alias of one account on one host, reached one way.
    pub key: String,
    pub way: Way,
    pub config: HostConfig,
    /// The key that it has from here, where a laptop's takes its place.
    pub own_key: Option<String>,
    /// What ssh_config says of it, whichever client dials.
    ssh: Option<Arc<ssh::Target>>,
}

impl Route {
    /// Names the ssh_config keywords that are set for a host on the way, and are not applied.
    pub async fn unapplied_settings(&self, caller: &Caller) -> Vec<String> {
        if let Way::Command { via: Some(via), .. } = &self.way {
            let warnings = Box::pin(via.unapplied_settings(caller)).await;
            return warnings.iter().map(|warning| format!("{}: {warning}", via.label)).collect();
        }
        let Some(target) = &self.ssh else { return Vec::new() };
        match ssh::unapplied::warnings(target, self.config.transport, caller).await {
            Ok(warnings) => warnings,
            Err(failure) => vec![format!("can't tell which ssh_config settings are not applied: {}", failure.cause)],
        }
    }
}

pub enum Way {
    Local,
    Ssh(Arc<ssh::Target>),
    /// Runs `sh` through these words, here or on the host `via`.
    Command {
        words: Vec<String>,
        via: Option<Arc<Route>>,
    },
}

pub fn label(machine: &Machine, caller: &Caller) -> String {
    match machine {
        Machine::Local => "Local".into(),
        Machine::Named(name) if caller.hosts.get(name).is_some_and(|host| host.command.is_some()) => {
            format!("Host: {name}")
        }
        Machine::Named(destination) | Machine::Ssh { destination, port: None } => format!("SSH: {destination}"),
        Machine::Ssh { destination, port: Some(port) } => format!("SSH: {destination}:{port}"),
        Machine::Wsl(distribution) => format!("WSL: {distribution}"),
        Machine::Docker(container) => format!("Docker: {container}"),
        Machine::Kubernetes { namespace, pod } => format!("Kubernetes: {namespace}/{pod}"),
    }
}

pub async fn resolve(machine: &Machine, caller: &Caller) -> Result<Route, Failure> {
    resolve_at(machine, caller, 0).await
}

async fn resolve_at(machine: &Machine, caller: &Caller, depth: usize) -> Result<Route, Failure> {
    match caller.names.of(machine) {
        Some(Meaning::Here { key }) => {
            let label = label(machine, caller);
            let config = caller.config_of(machine);
            Ok(Route { label, key: key.clone(), way: Way::Local, config, own_key: None, ssh: None })
        }
        Some(Meaning::Elsewhere { key, own_key }) => {
            let mut route = own_route(machine, caller, depth).await?;
            if route.key == *own_key {
                route.key.clone_from(key);
                route.own_key = Some(own_key.clone());
            }
            Ok(route)
        }
        None => own_route(machine, caller, depth).await,
    }
}

async fn own_route(machine: &Machine, caller: &Caller, depth: usize) -> Result<Route, Failure> {
    let config = caller.config_of(machine);
    let here = |words: &[&str], setting: Option<&str>| {
        let words: Vec<String> = words.iter().map(|word| (*word).to_owned()).collect();
        // The same words reach another machine under another Docker host or kubeconfig.
        let key = format!("{} {}", words.join(" "), setting.and_then(|name| caller.variable(name)).unwrap_or_default());
        (key.trim_end().to_owned(), Way::Command { words, via: None })
    };
    let (key, way) = match machine {
        Machine::Local => ("local".into(), Way::Local),
        Machine::Named(_) if config.command.is_some() => configured_command(&config, caller, depth).await?,
        _ if config.via.is_some() => return Err(Unusable.because("`via` needs a `command`; for SSH, use ProxyJump")),
        Machine::Named(destination) => return over_ssh(machine, destination, None, config, caller).await,
        Machine::Ssh { destination, port } => return over_ssh(machine, destination, *port, config, caller).await,
        Machine::Wsl(distribution) => here(&["wsl.exe", "--distribution", distribution, "--cd", "~", "--exec"], None),
        Machine::Docker(container) => here(&["docker", "exec", "-i", container], Some("DOCKER_HOST")),
        Machine::Kubernetes { namespace, pod } => {
            here(&["kubectl", "exec", "-i", "--namespace", namespace, pod, "--"], Some("KUBECONFIG"))
        }
    };
    Ok(Route { label: label(machine, caller), key, way, config, own_key: None, ssh: None })
}

async fn configured_command(config: &HostConfig, caller: &Caller, depth: usize) -> Result<(String, Way), Failure> {
    let words =
        config.command.clone().filter(|words| !words.is_empty()).ok_or(Unusable.because("`command` is empty"))?;
    let Some(via) = &config.via else { return Ok((words.join(" "), Way::Command { words, via: None })) };
    if depth == MAX_VIA_DEPTH {
        return Err(Unusable.because(format!("`via` goes in a circle, or over {MAX_VIA_DEPTH} hosts deep")));
    }
    let machine = via.parse().map_err(|error| Unusable.because(error))?;
    let via = Box::pin(resolve_at(&machine, caller, depth + 1)).await?;
    Ok((format!("{} via {}", words.join(" "), via.key), Way::Command { words, via: Some(Arc::new(via)) }))
}

async fn over_ssh(
    machine: &Machine,
    destination: &str,
    port: Option<u16>,
    config: HostConfig,
    caller: &Caller,
) -> Result<Route, Failure> {
    let target = Arc::new(ssh::Target::resolve(destination, port, caller).await?);
    let way = match config.transport {
        Transport::Russh => Way::Ssh(target.clone()),
        Transport::Openssh => {
            let mut words = vec!["ssh".to_owned()];
            words.extend(ssh::unapplied::overrides(&target));
            words.extend(ssh::arguments(destination, port, caller));
            Way::Command { words, via: None }
        }
    };
    Ok(Route { label: label(machine, caller), key: target.key(), way, config, own_key: None, ssh: Some(target) })
}
