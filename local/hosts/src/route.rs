//! From the name that a user typed to the way there.

use std::sync::Arc;

use crate::{Caller, ErrorKind::Unusable, HostConfig, Machine, Transport, error::Failure, ssh};

const MAX_VIA_DEPTH: usize = 4;

pub struct Route {
    /// As shown to users and models: `SSH: devbox`.
    pub label: String,
    /// The same for every alias of one account on one host, reached one way.
    pub key: String,
    pub way: Way,
    pub config: HostConfig,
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
    let name = match machine {
        Machine::Named(name) | Machine::Ssh { destination: name, .. } => name.rsplit('@').next().unwrap_or(name),
        _ => &machine.to_string(),
    };
    let config = caller.hosts.get(name).cloned().unwrap_or_default();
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
        Machine::Named(destination) => over_ssh(destination, None, &config, caller).await?,
        Machine::Ssh { destination, port } => over_ssh(destination, *port, &config, caller).await?,
        Machine::Wsl(distribution) => here(&["wsl.exe", "--distribution", distribution, "--cd", "~", "--exec"], None),
        Machine::Docker(container) => here(&["docker", "exec", "-i", container], Some("DOCKER_HOST")),
        Machine::Kubernetes { namespace, pod } => {
            here(&["kubectl", "exec", "-i", "--namespace", namespace, pod, "--"], Some("KUBECONFIG"))
        }
    };
    Ok(Route { label: label(machine, caller), key, way, config })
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
    destination: &str,
    port: Option<u16>,
    config: &HostConfig,
    caller: &Caller,
) -> Result<(String, Way), Failure> {
    let target = ssh::Target::resolve(destination, port, caller).await?;
    let key = target.key();
    Ok(match config.transport {
        Transport::Russh => (key, Way::Ssh(Arc::new(target))),
        Transport::Openssh => {
            // The user's settings for interactive logins must not apply to our byte stream.
            let fixed = ["ssh", "-T", "-oRemoteCommand=none", "-oClearAllForwardings=yes", "-oPermitLocalCommand=no"];
            let words = fixed.map(str::to_owned).into_iter().chain(ssh::arguments(destination, port, caller));
            (key, Way::Command { words: words.collect(), via: None })
        }
    })
}
