//! `mcp.json` and `.mcp.json`

use std::{collections::BTreeMap, time::Duration};

use jsonc_parser::cst::CstObject;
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
    Http(Box<Remote>),
}

#[derive(Clone, PartialEq)]
pub struct Remote {
    pub url: Url,
    pub headers: Vec<(String, String)>,
    /// It speaks the older protocol, with one stream for all answers.
    pub is_sse: bool,
    pub oauth: OAuth,
}

/// Most servers need none of this.
#[derive(Clone, Default, PartialEq)]
pub struct OAuth {
    pub client_id: Option<String>,
    pub client_secret: Option<String>,
    pub client_metadata_url: Option<String>,
    pub callback_port: Option<u16>,
    pub scopes: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct WrittenOAuth {
    client_id: Option<String>,
    client_secret: Option<String>,
    client_metadata_url: Option<String>,
    callback_port: Option<u16>,
    /// A list, or one text with spaces.
    scopes: Value,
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
        let note = written.as_ref().ok().and_then(|written| unknown::note_on_inert(&written.others, &[]));
        let item = written.and_then(|written| written.check(variables).map_err(|cause| node.problem(cause)));
        Declared { key: name.into(), name: name.into(), detail, item, notes: note.into_iter().collect() }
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
    if LISTS.iter().all(|list| root.get(list).is_none()) {
        servers.extend(root.members("the file")?.into_iter().filter(|(_, node)| is_a_server(node)));
    }
    Ok(servers)
}

/// A plugin's file has its servers at the top.
fn is_a_server(node: &Node) -> bool {
    ["command", "url", "type"].iter().any(|field| node.get(field).is_some())
}

/// The keys at the top of the file that its servers are read from.
pub fn read_keys(text: &str) -> Vec<String> {
    let keys = json::read(text, |root| {
        let is_wrapped = LISTS.iter().any(|list| root.get(list).is_some());
        let names = if is_wrapped { LISTS.into() } else { Vec::from_iter(listed(root)?.iter().map(|(name, _)| *name)) };
        Ok(names.into_iter().map(str::to_owned).collect())
    });
    keys.unwrap_or_default()
}

/// The objects that hold a file's servers.
fn lists_in(file: &CstObject, text: &str) -> Vec<CstObject> {
    match &read_keys(text)[..] {
        [first, ..] if first != LISTS[0] => vec![file.clone()],
        _ => LISTS.iter().filter_map(|list| file.object_value(list)).collect(),
    }
}

pub fn without(text: &str, key: &str) -> Result<String, Problem> {
    json::rewrite(text, |root| {
        for list in root.object_value().iter().flat_map(|file| lists_in(file, text)) {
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
        let file = root.object_value_or_set();
        let list = lists_in(&file, text).into_iter().next().unwrap_or_else(|| file.object_value_or_set(LISTS[0]));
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
        unknown::refuse(&self.others)?;
        if self.headers_helper.is_some() {
            return Err("headersHelper is not supported; give a token in headers, as \"Bearer ${TOKEN}\"".into());
        }
        let transport = match (self.r#type.as_deref(), &self.command, &self.url) {
            (None | Some("stdio"), Some(command), _) if !command.trim().is_empty() => self.stdio(command, variables)?,
            (Some("http" | "sse" | "streamable-http" | "streamable_http"), _, Some(url)) => {
                self.http(url, variables)?
            }
            (Some("http" | "sse" | "streamable-http" | "streamable_http"), ..) => return Err("it has no url".into()),
            (None, None, Some(_)) => return Err("a url needs \"type\": \"http\", or \"sse\"".into()),
            (None | Some("stdio"), ..) => return Err("it has no command".into()),
            (Some(other), ..) => return Err(format!("the type {other:?} is not supported; use stdio, http or sse")),
        };
        let seconds = match (self.timeout_seconds, self.timeout) {
            (1..=MOST_SECONDS, _) => self.timeout_seconds,
            (1.., _) => return Err(format!("timeoutSeconds is at most {MOST_SECONDS}")),
            (0, 1_000.0..) => ((self.timeout / 1e3).ceil() as u64).min(MOST_SECONDS),
            _ if self.long_running => MOST_SECONDS,
            _ => USUAL_SECONDS,
        };
        let mut launch = json!({"command": self.command, "args": self.args, "env": self.env, "cwd": self.cwd, "envPassthrough": self.env_passthrough, "url": self.url, "headers": self.headers, "oauth": self.oauth});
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
        let headers = expand_values(&self.headers, variables)?;
        let is_name = |name: &str| {
            !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
        };
        if let Some((name, _)) = headers.iter().find(|(name, value)| !is_name(name) || value.contains(char::is_control))
        {
            return Err(format!("the header {name:?} has a character that a header can't"));
        }
        if url.scheme() != "https" && (url.scheme() != "http" || !is_private(&url)) {
            return Err("url must be https, or http to a loopback or private address".into());
        }
        let is_sse = self.r#type.as_deref() == Some("sse");
        Ok(Transport::Http(Remote { url, headers, is_sse, oauth: self.oauth(variables)? }.into()))
    }

    fn oauth(&self, variables: Variables) -> Result<OAuth, String> {
        let written = self.oauth.as_ref().map(WrittenOAuth::deserialize).transpose();
        let written = written.map_err(|error| format!("oauth: {error}"))?.unwrap_or_default();
        let expanded = |text: Option<String>| text.map(|text| expand(&text, variables)).transpose();
        let listed = written.scopes.as_array().into_iter().flatten().chain([&written.scopes]).filter_map(Value::as_str);
        Ok(OAuth {
            scopes: listed.flat_map(str::split_whitespace).map(str::to_owned).collect(),
            client_id: expanded(written.client_id)?,
            client_secret: expanded(written.client_secret)?,
            client_metadata_url: written.client_metadata_url,
            callback_port: written.callback_port,
        })
    }
}

impl Server {
    pub fn launch_digest(&self) -> String {
        digest(&self.launch)
    }

    /// [`Self::launch`] for people: the command or the address, and then all else.
    pub fn runs(&self) -> String {
        let mut fields: serde_json::Map<String, Value> = serde_json::from_str(&self.launch).unwrap_or_default();
        let [command, arguments, url] =
            ["command", "args", "url"].map(|name| fields.shift_remove(name).unwrap_or_default());
        let words = [&command].into_iter().chain(arguments.as_array().into_iter().flatten()).chain([&url]);
        let shown = |word: &str| if word.contains(char::is_whitespace) { format!("{word:?}") } else { word.into() };
        let others = fields.iter().map(|(name, value)| format!("({name}: {value})"));
        words.filter_map(Value::as_str).map(shown).chain(others).collect::<Vec<_>>().join(" ")
    }
}

/// Whether what it leads to depends on the machine from which it is dialled.
pub fn is_private(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(ip)) => {
            ip.is_loopback() || ip.is_private() || ip.octets()[0] == 100 && ip.octets()[1] & 0xc0 == 64
        }
        Some(Host::Ipv6(ip)) => ip.is_loopback() || ip.is_unique_local(),
        Some(Host::Domain(name)) => !name.contains('.') || PRIVATE_DOMAINS.iter().any(|domain| name.ends_with(domain)),
        None => false,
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
