//! How users name machines and folders.

use std::{fmt, path::Path, str::FromStr};

use mework_shared::HostPath;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, TS)]
#[serde(into = "String", try_from = "String")]
#[ts(type = "string")]
pub enum Machine {
    Local,
    /// A host of `config.toml`, an ssh_config alias, or `user@host`.
    Named(String),
    Ssh {
        destination: String,
        port: Option<u16>,
    },
    Wsl(String),
    Docker(String),
    Kubernetes {
        namespace: String,
        pod: String,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address {
    pub machine: Machine,
    /// On another machine, `~` and relative paths start at its home.
    pub path: HostPath,
}

#[derive(Debug, thiserror::Error)]
#[error("{text:?} is not a valid address: {why}")]
pub struct BadAddress {
    text: String,
    why: &'static str,
}

impl Address {
    /// `folder` is where a relative local path starts.
    pub fn parse(text: &str, folder: &Path) -> Result<Self, BadAddress> {
        let (machine, path) = split(text).map_err(|why| BadAddress { text: text.into(), why })?;
        let path = match machine {
            _ if path.is_empty() => "~".into(),
            Machine::Local if !Path::new(&path).starts_with("~") => folder.join(path).to_string_lossy().into(),
            _ => path.into(),
        };
        Ok(Self { machine, path })
    }
}

/// For an absolute path, it parses to the same address.
impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.machine {
            Machine::Local => write!(f, "{}", self.path),
            Machine::Named(_) => write!(f, "{}:{}", self.machine.to_string().trim_end_matches(':'), self.path),
            url => write!(f, "{url}{}", self.path),
        }
    }
}

fn split(text: &str) -> Result<(Machine, String), &'static str> {
    if text.is_empty() {
        return Err("it is empty");
    }
    let as_share = text.replace('\\', "/");
    for share in ["//wsl$/", "//wsl.localhost/"] {
        if as_share.get(..share.len()).is_some_and(|start| start.eq_ignore_ascii_case(share)) {
            return split_url("wsl", &as_share[share.len()..]);
        }
    }
    if let Some((scheme, rest)) = text.split_once("://").filter(|(scheme, _)| !scheme.contains(['/', ':'])) {
        return split_url(scheme, rest);
    }
    // A colon inside brackets belongs to an IPv6 address.
    let is_bracketed = text.split(':').next().is_some_and(|start| start.contains('['));
    let host_ends = text.find("]:").map(|at| at + 1).filter(|_| is_bracketed).or(text.find(':'));
    let Some((host, path)) = host_ends.map(|at| (&text[..at], &text[at + 1..])) else {
        return Ok((Machine::Local, text.into()));
    };
    let is_drive = host.len() == 1 && (path.starts_with('\\') || (cfg!(windows) && path.starts_with('/')));
    match host {
        _ if is_drive || host.contains('/') || host.starts_with(['.', '\\']) => Ok((Machine::Local, text.into())),
        "local" | "Local" => Ok((Machine::Local, path.into())),
        _ => Ok((Machine::Named(destination_of(host)?), path.into())),
    }
}

fn split_url(scheme: &str, rest: &str) -> Result<(Machine, String), &'static str> {
    let (first, mut path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let machine = match scheme {
        "ssh" => match first.rsplit_once(':').filter(|(_, port)| !port.contains([']', '@'])) {
            Some((destination, port)) => Machine::Ssh {
                destination: destination_of(destination)?,
                port: Some(port.parse().map_err(|_| "the port is not a number up to 65535")?),
            },
            None => Machine::Ssh { destination: destination_of(first)?, port: None },
        },
        "wsl" => Machine::Wsl(name(first)?),
        "docker" => Machine::Docker(name(first)?),
        "k8s" => {
            let rest = path.strip_prefix('/').ok_or("write k8s://NAMESPACE/POD/PATH")?;
            let pod;
            (pod, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
            Machine::Kubernetes { namespace: name(first)?, pod: name(pod)? }
        }
        _ => return Err("the schemes are ssh://, wsl://, docker:// and k8s://"),
    };
    Ok((machine, if path == "/~" || path.starts_with("/~/") { &path[1..] } else { path }.into()))
}

/// `[USER@]HOST`, without the brackets of an IPv6 address.
fn destination_of(text: &str) -> Result<String, &'static str> {
    let (user, host) = text.split_at(text.rfind('@').map_or(0, |at| at + 1));
    let inside = host.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
    match inside.filter(|inside| inside.contains(':')) {
        _ if user.contains(':') => Err("a user's name has no colon"),
        Some(address) => name(&format!("{user}{address}")),
        None => name(text),
    }
}

/// A name ends up on command lines, and in a `ProxyCommand`, so it must not read as an option or as shell syntax.
fn name(text: &str) -> Result<String, &'static str> {
    let is_plain = |c: char| c.is_alphanumeric() || "._-+@:%=\\".contains(c);
    match text {
        "" => Err("the machine's name is missing"),
        _ if text.starts_with('-') || text.contains("@-") => Err("a machine's name can't start with a dash"),

        _ if !text.chars().all(is_plain) => Err("a machine's name has only letters, digits and . _ - + @"),
        _ => Ok(text.into()),
    }
}

impl FromStr for Machine {
    type Err = BadAddress;

    /// Takes a bare name, or any address that has a machine.
    fn from_str(text: &str) -> Result<Self, BadAddress> {
        let bad = |why| BadAddress { text: text.into(), why };
        match split(text).map_err(bad)? {
            _ if matches!(text, "." | "local" | "Local" | "local:") => Ok(Self::Local),
            (Self::Local, _) => name(text).map(Self::Named).map_err(bad),
            (machine, _) => Ok(machine),
        }
    }
}

impl fmt::Display for Machine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bracketed = |destination: &str| match destination.rsplit_once('@') {
            Some((user, host)) if host.contains(':') => format!("{user}@[{host}]"),
            None if destination.contains(':') => format!("[{destination}]"),
            _ => destination.to_owned(),
        };
        match self {
            Self::Local => f.write_str("local"),
            Self::Named(name) if name.contains(':') => write!(f, "{}:", bracketed(name)),
            Self::Named(name) => f.write_str(name),
            Self::Ssh { destination, port: None } => write!(f, "ssh://{}", bracketed(destination)),
            Self::Ssh { destination, port: Some(port) } => write!(f, "ssh://{}:{port}", bracketed(destination)),
            Self::Wsl(distribution) => write!(f, "wsl://{distribution}"),
            Self::Docker(container) => write!(f, "docker://{container}"),
            Self::Kubernetes { namespace, pod } => write!(f, "k8s://{namespace}/{pod}"),
        }
    }
}

impl From<Machine> for String {
    fn from(machine: Machine) -> Self {
        machine.to_string()
    }
}

impl TryFrom<String> for Machine {
    type Error = BadAddress;

    fn try_from(text: String) -> Result<Self, BadAddress> {
        text.parse()
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn every_form_names_its_machine_and_path() {
        for (text, machine, path) in [
            ("src", "local", "/here/src"),
            ("./a:b", "local", "/here/./a:b"),
            ("~/x", "local", "~/x"),
            (r"C:\src", "local", r"/here/C:\src"),
            ("devbox:", "devbox", "~"),
            ("d:/srv", "d", "/srv"),
            ("me@devbox:~/a:b", "me@devbox", "~/a:b"),
            ("devbox:src/http://x", "devbox", "src/http://x"),
            ("me@[::1]:src", "me@[::1]:", "src"),
            ("devbox:app/[id]:old", "devbox", "app/[id]:old"),
            ("ssh://me@host:2222/srv/app", "ssh://me@host:2222", "/srv/app"),
            ("ssh://[::1]/~/app", "ssh://[::1]", "~/app"),
            ("wsl://Ubuntu-24.04/home/me", "wsl://Ubuntu-24.04", "/home/me"),
            (r"\\wsl$\Ubuntu\home\me", "wsl://Ubuntu", "/home/me"),
            (r"\\WSL.localhost\Ubuntu", "wsl://Ubuntu", "~"),
            ("docker://web/app", "docker://web", "/app"),
            ("k8s://prod/api-0/srv", "k8s://prod/api-0", "/srv"),
        ] {
            let address = Address::parse(text, Path::new("/here")).unwrap();
            assert_eq!((address.machine.to_string().as_str(), address.path.as_str()), (machine, path), "{text}");
            assert_eq!(machine.parse::<Machine>().unwrap(), address.machine, "{text}");
            if path.starts_with('/') {
                assert_eq!(Address::parse(&address.to_string(), Path::new("/")).unwrap(), address, "{text}");
            }
        }
    }

    #[test]
    fn a_fuzzed_address_is_refused_or_keeps_its_meaning_when_it_is_stored() {
        let samples = [
            "me@devbox:/a:b",
            "me@[::1]:/src",
            "ssh://me@[::1]:2222/srv",
            r"\\wsl$\Ubuntu\home",
            "k8s://prod/api/srv",
            "local:/a",
        ];
        mework_fuzz::fuzz(&samples, |bytes| {
            let text = String::from_utf8_lossy(bytes);
            let Ok(address) = Address::parse(&text, Path::new("/here")) else { return };
            let machine = address.machine.to_string();
            assert!(!machine.starts_with('-') && !machine.contains([' ', '\'', '"', '$', ';', '\n', '*']), "{machine}");
            assert_eq!(machine.parse::<Machine>().ok().as_ref(), Some(&address.machine), "{machine}");
            if address.path.as_str().starts_with('/') {
                assert_eq!(Address::parse(&address.to_string(), Path::new("/")).ok().as_ref(), Some(&address));
            }
        });
    }

    #[test]
    fn a_name_is_never_an_option_or_shell_syntax() {
        for text in [
            "-oProxyCommand=x:a",
            "a;b:c",
            "$(x):y",
            "me@-x:y",
            "me@[::me@box]:y",
            "local[:y",
            "ssh://h:99999/",
            "docker:///x",
            "ftp://h/x",
            ":x",
            "",
        ] {
            assert!(Address::parse(text, Path::new("/")).is_err(), "{text}");
        }
    }
}
