//! `launch.json`

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;
use url::{Host, Url};

use crate::{
    Declared, Problem,
    json::{self, Node},
};

#[derive(Clone, Debug, PartialEq)]
pub struct Launch {
    /// A program and its arguments. Empty for a server that is running already.
    pub command: Vec<String>,
    pub port: Option<u16>,
    pub moves_off_a_busy_port: bool,
    /// Relative to the workspace.
    pub folder: Option<String>,
    pub variables: Vec<(String, String)>,
    url: Option<Url>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Written {
    runtime_executable: Option<String>,
    #[serde(default)]
    runtime_args: Vec<Value>,
    program: Option<String>,
    #[serde(default)]
    args: Vec<Value>,
    port: Option<std::num::NonZeroU16>,
    #[serde(default)]
    auto_port: bool,
    url: Option<String>,
    cwd: Option<String>,
    #[serde(default)]
    env: BTreeMap<String, Value>,
}

/// An entry's key is its name in lower case, with `-1`, `-2` and so on if several have that name.
pub fn parse(text: &str) -> Result<Vec<Declared<Launch>>, Problem> {
    json::read(text, |root| {
        root.members("the file")?;
        let entries =
            root.get("configurations").map(|list| list.elements("configurations")).transpose()?.unwrap_or_default();
        let name_of = |entry: &Node| {
            entry
                .get("name")
                .and_then(|name| Some(name.to_value().as_str()?.trim().to_owned()))
                .unwrap_or("server".into())
        };
        let names: Vec<String> = entries.iter().map(name_of).collect();
        let declare = |(at, (entry, name)): (usize, (&Node, &String))| {
            let count =
                |names: &[String]| names.iter().filter(|other| other.to_lowercase() == name.to_lowercase()).count();
            let number = if count(&names) > 1 { format!("-{}", count(&names[..=at])) } else { String::new() };
            let item = entry.typed::<Written>().and_then(|written| written.check().map_err(|why| entry.problem(why)));
            Declared {
                key: name.to_lowercase() + &number,
                name: name.clone(),
                detail: String::new(),
                item,
                notes: Vec::new(),
            }
        };
        Ok(entries.iter().zip(&names).enumerate().map(declare).collect())
    })
}

fn word(value: Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost" || name.ends_with(".localhost"),
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

impl Written {
    fn check(self) -> Result<Launch, String> {
        let url = self.url.map(|text| Url::parse(&text).map_err(|error| format!("url: {error}"))).transpose()?;
        let mut port = self.port.map(u16::from);
        if url.as_ref().is_some_and(|url| !matches!(url.scheme(), "http" | "https") || !url.username().is_empty()) {
            return Err("url starts with http:// or https://, and names no user".into());
        }
        if let Some(url) = url.as_ref().filter(|url| is_loopback(url)) {
            if url.path() != "/" || url.query().is_some() || url.fragment().is_some() {
                return Err("a localhost url has no path, query or fragment".into());
            } else if Some(*port.get_or_insert(url.port_or_known_default().unwrap_or_default()))
                != url.port_or_known_default()
            {
                return Err("a localhost url is on the entry's port".into());
            }
        }
        let executable = self.runtime_executable.or(self.program.as_ref().map(|_| "node".into()));
        let arguments =
            self.runtime_args.into_iter().map(word).chain(self.program).chain(self.args.into_iter().map(word));
        let command: Vec<String> =
            executable.map(|program| [program].into_iter().chain(arguments).collect()).unwrap_or_default();
        let is_a_name = |name: &String| {
            !name.starts_with(|c: char| c.is_ascii_digit())
                && !name.is_empty()
                && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        };
        match (&command[..], &url, port) {
            ([], None, _) => Err("it needs a runtimeExecutable, or the url of a server that is running".into()),
            (_, None, None) => Err("it needs a port".into()),
            _ if !self.env.keys().all(is_a_name) => Err("a name in env has only letters, digits and _".into()),
            _ => {
                let variables = self.env.into_iter().map(|(name, value)| (name, word(value))).collect();
                let folder = self.cwd.map(|folder| folder.replace("${workspaceFolder}", "."));
                Ok(Launch { command, port, moves_off_a_busy_port: self.auto_port, folder, variables, url })
            }
        }
    }
}

impl Launch {
    /// The page to open.
    pub fn url(&self) -> String {
        self.url.as_ref().map_or_else(|| format!("http://localhost:{}/", self.port.unwrap_or_default()), Url::to_string)
    }

    pub fn move_to(&mut self, port: u16) {
        self.port = Some(port);
        if let Some(url) = self.url.as_mut().filter(|url| is_loopback(url)) {
            let _ = url.set_port(Some(port));
        }
        let mut follows_the_flag = false;
        for word in &mut self.command {
            if std::mem::replace(&mut follows_the_flag, word == "--port" || word == "-p") && word.parse::<u16>().is_ok()
            {
                *word = port.to_string();
            } else if let Some((flag @ ("--port" | "-p"), _)) = word.split_once('=') {
                *word = format!("{flag}={port}");
            }
        }
    }
}
