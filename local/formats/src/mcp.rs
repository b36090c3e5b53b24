//! `mcp.json`

use std::{collections::BTreeMap, time::Duration};

use serde::Deserialize;
use serde_json::{Value, json};
use url::{Host, Url};

use crate::{
    Declared, Problem, digest, first_chars,
    json::{self, Node},
    unknown,
};

/// Claude Code's key, and VS Code's.
const LISTS: [&str; 2] = ["mcpServers", "servers"];
const USUAL_SECONDS: u64 = 45;
const MOST_SECONDS: u64 = 300;
const INHERITED: [&str; 17] = [
    "PATH",
    "PATHEXT",
    "SystemRoot",
    "WINDIR",
    "COMSPEC",
    "TEMP",
    "TMP",
    "TMPDIR",
    "HOME",
    "USERPROFILE",
    "APPDATA",
    "LOCALAPPDATA",
    "PROGRAMDATA",
    "ProgramFiles",
    "ProgramFiles(x86)",
    "XDG_CACHE_HOME",
    "XDG_CONFIG_HOME",
];
const NEVER_PASSED: [&str; 10] =
    ["MEWORK_", "ANTHROPIC_", "OPENAI_", "CLAUDE_", "CODEX_", "AWS_", "AZURE_", "GOOGLE_", "GEMINI_", "DEEPSEEK_"];
const PRIVATE_DOMAINS: [&str; 5] = [".localhost", ".local", ".internal", ".lan", ".home.arpa"];

/// With its variables filled in, so it may hold secrets.
#[derive(Clone, PartialEq)]
pub struct Server {
    pub transport: Transport,
    /// For each request.
    pub timeout: Duration,
    pub description: String,
    pub disabled_tools: Vec<String>,
    pub always_asking_tools: Vec<String>,
    /// What it runs or reaches, as written.
    pub launch: String,
}

#[derive(Clone, PartialEq)]
pub enum Transport {
    Stdio {
        command: String,
        arguments: Vec<String>,
        folder: Option<String>,
        inherited: Vec<String>,
        variables: Vec<(String, String)>,
    },
    Http {
        url: Url,
        headers: Vec<(String, String)>,
    },
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Written {
    r#type: Option<String>,
    command: Option<String>,
    args: Vec<String>,
    env: BTreeMap<String, Value>,
    cwd: Option<String>,
    env_passthrough: Vec<String>,
    url: Option<String>,
    headers: BTreeMap<String, Value>,
    timeout: f64,
    timeout_seconds: u64,
    long_running: bool,
    description: String,
    disabled_tools: Vec<String>,
    disabled_auto_approve_tools: Vec<String>,
    oauth: Option<Value>,
    headers_helper: Option<Value>,
    #[serde(flatten)]
    others: BTreeMap<String, Value>,
}

/// Looks a variable up on the machine that declares the server.
pub type Variables<'a> = &'a dyn Fn(&str) -> Option<String>;

pub fn parse(text: &str, variables: Variables) -> Result<Vec<Declared<Server>>, Problem> {
    let declare = |(name, node): (&str, Node)| {
        let written = node.typed::<Written>();
        let detail = written.as_ref().map(Written::detail).unwrap_or_default();
        let item = written.and_then(|written| written.check(variables).map_err(|cause| node.problem(cause)));
        Declared { key: name.into(), name: name.into(), detail, item }
    };
    json::read(text, |root| Ok(listed(root)?.into_iter().map(declare).collect()))
}

fn listed(root: Node<'_>) -> Result<Vec<(&str, Node<'_>)>, Problem> {
    root.members("the file")?;
    let mut servers: Vec<(&str, Node)> = Vec::new();
    for list in LISTS {
        let members = root.get(list).map(|node| node.members(list)).transpose()?.unwrap_or_default();
        let new: Vec<_> =
            members.into_iter().filter(|(name, _)| servers.iter().all(|(known, _)| known != name)).collect();
        servers.extend(new);
    }
    Ok(servers)
}

pub fn without(text: &str, key: &str) -> Result<String, Problem> {
    json::rewrite(text, |root| {
        for list in LISTS.iter().filter_map(|list| root.object_value()?.object_value(list)) {
            while let Some(server) = list.get(key) {
                server.remove();
            }
        }
    })
}

/// `text` with these servers of `source`.
pub fn with(text: &str, source: &str, keys: &[&str]) -> Result<String, Problem> {
    let copied = |(name, node): (&str, Node)| (name.to_owned(), node.to_value());
    let servers: Vec<_> = json::read(source, |root| Ok(listed(root)?.into_iter().map(copied).collect()))?;
    json::rewrite(text, |root| {
        let list = root.object_value_or_set().object_value_or_set(LISTS[0]);
        for (name, server) in servers.iter().filter(|(name, _)| keys.contains(&name.as_str())) {
            list.append(name, json::input(server));
        }
    })
}

impl Written {
    fn detail(&self) -> String {
        let words = self.command.iter().chain(&self.args).chain(&self.url).map(String::as_str);
        let detail = if self.description.trim().is_empty() {
            words.collect::<Vec<_>>().join(" ")
        } else {
            self.description.clone()
        };
        first_chars(&detail, 240)
    }

    fn check(self, variables: Variables) -> Result<Server, String> {
        if self.oauth.is_some() || self.headers_helper.is_some() {
            return Err(
                "oauth and headersHelper are not supported; give a token in headers, as \"Bearer ${TOKEN}\"".into()
            );
        }
        unknown::refuse(&self.others)?;
        let transport = match (self.r#type.as_deref(), &self.command, &self.url) {
            (None | Some("stdio"), Some(command), _) if !command.trim().is_empty() => self.stdio(command, variables)?,
            (Some("http" | "streamable-http" | "streamable_http"), _, Some(url)) => self.http(url, variables)?,
            (Some("http" | "streamable-http" | "streamable_http"), ..) => return Err("it has no url".into()),
            (None, None, Some(_)) => return Err("a url needs \"type\": \"http\"".into()),
            (None | Some("stdio"), ..) => return Err("it has no command".into()),
            (Some(other), ..) => return Err(format!("the type {other:?} is not supported; use stdio or http")),
        };
        let seconds = match (self.timeout_seconds, self.timeout) {
            (1..=MOST_SECONDS, _) => self.timeout_seconds,
            (1.., _) => return Err(format!("timeoutSeconds is at most {MOST_SECONDS}")),
            (0, 1_000.0..) => ((self.timeout / 1e3).ceil() as u64).min(MOST_SECONDS),
            _ if self.long_running => MOST_SECONDS,
            _ => USUAL_SECONDS,
        };
        let mut launch = json!({"command": self.command, "args": self.args, "env": self.env, "cwd": self.cwd, "envPassthrough": self.env_passthrough, "url": self.url, "headers": self.headers});
        launch
            .as_object_mut()
            .into_iter()
            .for_each(|fields| fields.retain(|_, value| ![json!(null), json!([]), json!({})].contains(value)));
        Ok(Server {
            transport,
            timeout: Duration::from_secs(seconds),
            description: first_chars(&self.description, 240),
            disabled_tools: self.disabled_tools,
            always_asking_tools: self.disabled_auto_approve_tools,
            launch: launch.to_string(),
        })
    }

    fn stdio(&self, command: &str, variables: Variables) -> Result<Transport, String> {
        let is_forbidden = |name: &&String| NEVER_PASSED.iter().any(|prefix| name.to_uppercase().starts_with(prefix));
        if let Some(name) = self.env_passthrough.iter().find(is_forbidden) {
            return Err(format!("envPassthrough can't pass {name}, which may hold a provider's key"));
        }
        let is_absolute = |path: &str| path.starts_with(['/', '\\']) || path.get(1..2) == Some(":");
        if self.cwd.as_deref().is_some_and(|folder| !is_absolute(folder)) {
            return Err("cwd must be an absolute path".into());
        }
        Ok(Transport::Stdio {
            command: expand(command, variables)?,
            arguments: self.args.iter().map(|argument| expand(argument, variables)).collect::<Result<_, _>>()?,
            folder: self.cwd.clone(),
            inherited: INHERITED.map(str::to_owned).into_iter().chain(self.env_passthrough.clone()).collect(),
            variables: expand_values(&self.env, variables)?,
        })
    }

    fn http(&self, url: &str, variables: Variables) -> Result<Transport, String> {
        let url = Url::parse(&expand(url, variables)?).map_err(|error| format!("url: {error}"))?;
        let is_private = match url.host() {
            Some(Host::Ipv4(ip)) => {
                ip.is_loopback() || ip.is_private() || ip.octets()[0] == 100 && ip.octets()[1] & 0xc0 == 64
            }
            Some(Host::Ipv6(ip)) => ip.is_loopback() || ip.is_unique_local(),
            Some(Host::Domain(name)) => {
                !name.contains('.') || PRIVATE_DOMAINS.iter().any(|domain| name.ends_with(domain))
            }
            None => false,
        };
        let headers = expand_values(&self.headers, variables)?;
        let is_name = |name: &str| {
            !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
        };
        if let Some((name, _)) = headers.iter().find(|(name, value)| !is_name(name) || value.contains(char::is_control))
        {
            return Err(format!("the header {name:?} has a character that a header can't"));
        }
        match url.scheme() {
            "https" => Ok(Transport::Http { url, headers }),
            "http" if is_private => Ok(Transport::Http { url, headers }),
            _ => Err("url must be https, or http to a loopback or private address".into()),
        }
    }
}

impl Server {
    pub fn launch_digest(&self) -> String {
        digest(&self.launch)
    }
}

fn expand_values(written: &BTreeMap<String, Value>, variables: Variables) -> Result<Vec<(String, String)>, String> {
    let pair = |(name, value): (&String, &Value)| match value {
        Value::String(text) => Ok((name.clone(), expand(text, variables)?)),
        Value::Number(_) | Value::Bool(_) => Ok((name.clone(), value.to_string())),
        _ => Err(format!("the value of {name} must be text")),
    };
    written.iter().map(pair).collect()
}

fn expand(text: &str, variables: Variables) -> Result<String, String> {
    crate::variables::expand(text, variables).map_err(|name| format!("the variable {name} is not set on that machine"))
}
