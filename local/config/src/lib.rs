//! `config.toml`. It is read for each request, so a change needs no restart.

// `eprintln!` panics when the log is on a full disk.
#![deny(clippy::print_stderr)]

mod cloud;
pub mod context;
pub mod desktop;
pub mod edit;
pub mod keys;
pub mod lending;
pub mod notify;
mod process_group;
pub mod program;
pub mod providers;
pub mod redactor;
pub mod web;

use std::{
    collections::BTreeMap,
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, anyhow, ensure};
use mework_approvals::{Level, Rule};
use mework_hosts::{HostConfig, SandboxConfig};
use mework_protocol::providers::{ProviderConfig, WebConfig};
use serde::Deserialize;

use crate::notify::NotifyConfig;

const MAX_BYTES: u64 = 1024 * 1024;

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub default_model: Option<String>,
    pub providers: BTreeMap<String, ProviderConfig>,
    pub hosts: BTreeMap<String, HostConfig>,
    pub approvals: Approvals,
    pub sandbox: SandboxConfig,
    pub web: WebConfig,
    pub preview: PreviewConfig,
    pub controller: ControllerConfig,
    pub notify: NotifyConfig,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Approvals {
    /// For a new conversation, unless a preset or a flag names one.
    pub level: Option<Level>,
    pub allow: Vec<Rule>,
    pub deny: Vec<Rule>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PreviewConfig {
    /// By default, the first Chromium, Chrome or Edge that is installed.
    pub browser: Option<PathBuf>,
}

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ControllerConfig {
    idle_minutes: f64,
    keep_login_hours: f64,
    /// For a page that is reached through a forwarded port.
    pub port: Option<u16>,
    /// While a turn runs, this machine does not fall asleep for being idle.
    pub keep_awake: bool,
}

impl Default for ControllerConfig {
    fn default() -> Self {
        Self { idle_minutes: 10.0, keep_login_hours: 8.0, port: None, keep_awake: true }
    }
}

impl ControllerConfig {
    /// How long the controller stays with nothing to do. It stays longer for a link whose login took typing.
    pub fn idle_time(&self, login_took_typing: bool) -> Duration {
        let minutes = self.idle_minutes.max(if login_took_typing { self.keep_login_hours * 60.0 } else { 0.0 });
        Duration::from_secs_f64((minutes * 60.0).clamp(1.0, 1e8))
    }
}

impl Config {
    pub fn load(file: &Path) -> Result<Self> {
        Self::parse(&read_with_plain_line_ends(file)?, file)
    }

    fn parse(text: &str, file: &Path) -> Result<Self> {
        // Only the message: the line itself might hold a key that was pasted there.
        let config: Self = toml::from_str(text).map_err(|error| {
            let line = mework_protocol::words::line_at(text, error.span().map_or(0, |span| span.start));
            let cause = match error.message().trim() {
                message if message.starts_with("unknown field `api_key`") => {
                    "keys don't go in this file; use api_key_env, api_key_command or the keyring"
                }
                message => message,
            };
            anyhow!("Local: {}, line {line}: {cause}", file.display())
        })?;
        config.check().with_context(|| format!("Local: {}", file.display()))?;
        Ok(config)
    }

    fn check(&self) -> Result<()> {
        for (name, provider) in &self.providers {
            providers::check(name, provider)?;
            check_address(&format!("providers.{name}"), provider.base_url.as_deref(), provider.api_key_env.as_deref())?;
        }
        check_sandbox("sandbox", &self.sandbox)?;
        for (name, host) in &self.hosts {
            check_sandbox(&format!("hosts.{name}.sandbox"), &host.sandbox)?;
        }
        self.notify.check()?;
        web::check(&self.web)
    }

    /// The variables that hold API keys, which no host and no model's process may see.
    pub fn key_variables(&self) -> Vec<String> {
        let of_search =
            web::services(&self.web).map(|service| service.key_variable().map(str::to_owned)).into_iter().flatten();
        providers::key_variables(&self.providers).chain(of_search).chain(self.notify.variables()).collect()
    }
}

/// A path that matched nothing would hide nothing, in silence.
fn check_sandbox(table: &str, sandbox: &SandboxConfig) -> Result<()> {
    for path in sandbox.writable.iter().chain(&sandbox.hidden).map(|path| path.as_str()) {
        let is_absolute = path.starts_with('/') || path.starts_with("~/") || path.get(1..2) == Some(":");
        ensure!(is_absolute, "[{table}]: {path:?} must start with / or ~/");
        ensure!(
            !path.contains(['*', '$', '\0']),
            "[{table}]: {path:?} can't have a wildcard or a variable; to hide by a pattern, use a read: rule"
        );
    }
    for name in &sandbox.variables {
        let is_a_name = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        ensure!(is_a_name, "[{table}]: each of variables is a whole name, such as DATABASE_URL, with no value");
    }
    Ok(())
}

fn check_address(table: &str, base_url: Option<&str>, key_variable: Option<&str>) -> Result<()> {
    ensure!(
        base_url.is_none_or(|url| url.starts_with("http://") || url.starts_with("https://")),
        "[{table}]: base_url must start with http:// or https://"
    );
    ensure!(
        key_variable.is_none_or(|name| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')),
        "[{table}]: api_key_env is the name of a variable, such as LAB_KEY, not the key itself"
    );
    Ok(())
}

/// A missing file is an empty one.
/// A text of several lines would otherwise bring its CRs to a shell.
fn read_with_plain_line_ends(file: &Path) -> Result<String> {
    Ok(read(file)?.replace("\r\n", "\n"))
}

fn read(file: &Path) -> Result<String> {
    let mut text = String::new();
    let read = File::open(file).and_then(|opened| {
        ensure_small(&opened)?;
        encoding_rs_io::DecodeReaderBytesBuilder::new().build(opened.take(MAX_BYTES)).read_to_string(&mut text)
    });
    match read {
        Err(error) if error.kind() != io::ErrorKind::NotFound => {
            Err(error).context(format!("Local: {}", file.display()))
        }
        _ => Ok(text),
    }
}

fn ensure_small(file: &File) -> io::Result<()> {
    if file.metadata()?.len() > MAX_BYTES {
        Err(io::Error::other("the file is over the limit of 1 MiB"))
    } else {
        Ok(())
    }
}
