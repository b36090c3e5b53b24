//! A host's settings, as `ssh -G` prints them. So `Include` and `Match` mean exactly what they mean to OpenSSH.

use std::{
    collections::HashMap,
    io,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use mework_protocol::address::Machine;

use crate::{Caller, ErrorKind::Unusable, error::Failure};

pub const KEY_PREFIX: &str = "ssh://";
const MAX_JUMPS: usize = 8;
/// `Match exec` and `CanonicalizeHostname` can make `ssh -G` wait.
const PATIENCE: Duration = Duration::from_secs(30);

pub struct Target {
    pub alias: String,
    pub user: String,
    pub host: String,
    pub port: u16,
    pub jump: Option<Arc<Target>>,
    home: PathBuf,
    settings: HashMap<String, Vec<String>>,
}

/// What follows `ssh` and its options.
pub fn arguments(destination: &str, port: Option<u16>, caller: &Caller) -> Vec<String> {
    let config = caller.ssh_config.iter().flat_map(|file| ["-F".into(), file.to_string_lossy().into_owned()]);
    config.chain(port.map(|port| format!("-p{port}"))).chain(["--".into(), destination.into()]).collect()
}

impl Target {
    pub async fn resolve(destination: &str, port: Option<u16>, caller: &Caller) -> Result<Self, Failure> {
        Self::resolve_behind(destination, port, None, caller, 0).await
    }

    /// What `ssh` does when it is told nothing.
    pub async fn without_config(caller: &Caller) -> Result<Self, Failure> {
        let empty_file = if cfg!(windows) { "NUL" } else { "/dev/null" };
        let arguments = ["-F", empty_file, "--", "host"].map(String::from).into();
        Self::parse("host", &run_ssh(arguments, caller).await?, caller)
    }

    /// `earlier_hops` replaces the host's own proxy settings, as `ssh -J` does.
    async fn resolve_behind(
        destination: &str,
        port: Option<u16>,
        earlier_hops: Option<&str>,
        caller: &Caller,
        depth: usize,
    ) -> Result<Self, Failure> {
        let mut target =
            Self::parse(destination, &run_ssh(arguments(destination, port, caller), caller).await?, caller)?;
        let own_hops = target.get("proxyjump").map(|hops| target.expand(hops));
        let Some(hops) = earlier_hops.or(own_hops.as_deref()) else { return Ok(target) };
        if depth == MAX_JUMPS {
            return Err(Unusable.because(format!("ProxyJump goes in a circle, or over {MAX_JUMPS} hops")));
        }
        let (earlier, last) = hops.rsplit_once(',').map_or((None, hops), |(earlier, last)| (Some(earlier), last));
        let Ok(Machine::Ssh { destination, port }) = format!("ssh://{}", last.trim_start_matches("ssh://")).parse()
        else {
            return Err(Unusable.because(format!("ProxyJump {last:?} is not a host")));
        };
        target.jump =
            Some(Arc::new(Box::pin(Self::resolve_behind(&destination, port, earlier, caller, depth + 1)).await?));
        Ok(target)
    }

    fn parse(destination: &str, printed: &str, caller: &Caller) -> Result<Self, Failure> {
        let mut settings: HashMap<String, Vec<String>> = HashMap::new();
        for (name, value) in printed.lines().filter_map(|line| line.split_once(' ')) {
            settings.entry(name.to_lowercase()).or_default().push(value.into());
        }
        let first = |name: &str| Some(settings.get(name)?.first()?.clone());
        let (Some(user), Some(host), Some(Ok(port))) =
            (first("user"), first("hostname"), first("port").map(|p| p.parse()))
        else {
            return Err(Unusable.because("`ssh -G` did not print a user, host name and port"));
        };
        let alias = destination.rsplit('@').next().unwrap_or(destination).into();
        Ok(Self { alias, user, host, port, jump: None, home: caller.home(), settings })
    }

    pub fn key(&self) -> String {
        let way = self.jump.as_ref().map(|jump| jump.key()).or_else(|| self.proxy_command());
        let via = way.map(|way| format!(" via {way}")).unwrap_or_default();
        format!("{KEY_PREFIX}{}@{}:{}{via}", self.user, self.host, self.port)
    }

    /// `None` also for a setting that is `none`.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.all(name).next()
    }

    pub fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        self.settings.get(name).into_iter().flatten().map(String::as_str).filter(|value| *value != "none")
    }

    pub fn knows(&self, name: &str) -> bool {
        self.settings.contains_key(name)
    }

    /// The keywords, in lower case, that have another value here.
    pub fn differences_from<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a str> {
        self.settings.keys().map(String::as_str).filter(|name| !self.all(name).eq(other.all(name)))
    }

    pub fn is_on(&self, name: &str) -> bool {
        self.get(name).is_some_and(|value| !matches!(value, "no" | "false"))
    }

    pub fn timeout(&self) -> Duration {
        let seconds =
            self.get("connecttimeout").and_then(|seconds| seconds.parse().ok()).filter(|seconds| *seconds > 0);
        Duration::from_secs(seconds.unwrap_or(20))
    }

    pub fn proxy_command(&self) -> Option<String> {
        self.get("proxycommand").map(|command| self.expand(command))
    }

    pub fn path(&self, value: &str, caller: &Caller) -> PathBuf {
        let mut value = self.expand(value);
        for (name, setting) in caller.variables.iter().filter(|_| value.contains("${")).collect::<Vec<_>>() {
            value = value.replace(&format!("${{{name}}}"), setting);
        }
        Path::new(&value).strip_prefix("~").map_or_else(|_| value.clone().into(), |rest| self.home.join(rest))
    }

    /// Such a list is printed with spaces between its paths, and a path may hold spaces too.
    pub fn paths(&self, name: &str, caller: &Caller) -> Vec<PathBuf> {
        let mut paths: Vec<String> = Vec::new();
        for word in self.get(name).unwrap_or_default().split(' ').filter(|word| !word.is_empty()) {
            let starts_a_path = word.starts_with(['/', '~', '%', '$', '_']) || word.get(1..2) == Some(":");
            match paths.last_mut() {
                Some(last) if !starts_a_path => *last += &format!(" {word}"),
                _ => paths.push(word.into()),
            }
        }
        paths.iter().map(|path| self.path(path, caller)).collect()
    }

    /// Where the ssh-agent named by a setting listens: `IdentityAgent`, or `ForwardAgent` with a path.
    pub fn agent_socket(&self, name: &str, caller: &Caller) -> Option<PathBuf> {
        match self.settings.get(name).and_then(|values| values.first()).map(String::as_str) {
            Some("none" | "no") => None,
            Some("yes") => self.agent_socket("identityagent", caller),
            None | Some("SSH_AUTH_SOCK") => {
                let windows_default = cfg!(windows).then_some(r"\\.\pipe\openssh-ssh-agent");
                caller.variable("SSH_AUTH_SOCK").or(windows_default).map(PathBuf::from)
            }
            Some(value) => match value.strip_prefix('$').filter(|rest| !rest.starts_with('{')) {
                Some(variable) => caller.variable(variable).map(PathBuf::from),
                None => Some(self.path(value, caller)),
            },
        }
    }

    fn expand(&self, text: &str) -> String {
        let (mut expanded, mut chars) = (String::new(), text.chars());
        while let Some(c) = chars.next() {
            let Some(token) = (c == '%').then(|| chars.next()).flatten() else {
                expanded.push(c);
                continue;
            };
            expanded += &match token {
                '%' => "%".into(),
                'h' => self.host.clone(),
                'p' => self.port.to_string(),
                'r' => self.user.clone(),
                'n' => self.alias.clone(),
                'k' => self.get("hostkeyalias").unwrap_or(&self.alias).into(),
                'd' => self.home.to_string_lossy().into_owned(),
                'u' => std::env::var(if cfg!(windows) { "USERNAME" } else { "USER" }).unwrap_or_default(),
                other => format!("%{other}"),
            };
        }
        expanded
    }
}

async fn run_ssh(arguments: Vec<String>, caller: &Caller) -> Result<String, Failure> {
    let output = tokio::time::timeout(PATIENCE, caller.command("ssh").arg("-G").args(arguments).output()).await;
    match output.map_err(|_| Unusable.because("`ssh -G` did not finish; check `Match exec` in your ssh_config"))? {
        Ok(output) if output.status.success() => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
        Ok(output) => Err(Unusable
            .because(format!("ssh can't read its configuration: {}", String::from_utf8_lossy(&output.stderr).trim()))),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Err(Unusable
            .because("`ssh` is not on PATH; install the OpenSSH client, which reads your ssh_config for Mework")),
        Err(error) => Err(Unusable.because(format!("can't run `ssh -G`: {error}"))),
    }
}
