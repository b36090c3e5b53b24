//! The environment of a confined command.

use std::{ffi::OsString, net::SocketAddr, path::Path, process::Command};

use mework_shared::wire::Reach;

use crate::places::is_key_variable;

/// They lead to sockets that the command can't use.
const WITHHELD: [&str; 5] = ["SSH_AUTH_SOCK", "SSH_AGENT_PID", "GPG_AGENT_INFO", "DBUS_SESSION_BUS_ADDRESS", "TMUX"];
const PROXIES: [&str; 10] = [
    "http_proxy",
    "https_proxy",
    "all_proxy",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "npm_config_proxy",
    "npm_config_https_proxy",
    "YARN_HTTP_PROXY",
    "YARN_HTTPS_PROXY",
];
const NOT_PROXIED: &str = "localhost,127.0.0.1,::1,0.0.0.0";

/// `kept` are the names that the user wants passed on.
pub fn set(command: &mut Command, reach: Reach, temporary: &Path, proxy: Option<SocketAddr>, kept: &[String]) {
    let keys = command.get_envs().filter(|(name, value)| is_key_variable(name, value.unwrap_or_default()));
    let keys = keys.filter(|(name, _)| !kept.iter().any(|kept| *name == kept.as_str()));
    let keys: Vec<OsString> = keys.map(|(name, _)| name.to_owned()).collect();
    for name in keys.into_iter().chain(WITHHELD.map(OsString::from)) {
        command.env_remove(name);
    }
    for name in ["TMPDIR", "TMP", "TEMP", "TMUX_TMPDIR", "XDG_RUNTIME_DIR"] {
        command.env(name, temporary);
    }
    // zsh keeps here-documents there, whatever `TMPDIR` says.
    command.env("TMPPREFIX", temporary.join("zsh"));
    // `git status` would try to write the index.
    command.env("GIT_OPTIONAL_LOCKS", "0");
    // Its look for a newer npm would raise a card for `npm test`.
    command.env("npm_config_update_notifier", "false");
    command.env("MEWORK_SANDBOX", if reach == Reach::Reading { "reading" } else { "workspaces" });
    if let Some(proxy) = proxy {
        command.envs(PROXIES.map(|name| (name, format!("http://{proxy}"))));
        command.envs([("no_proxy", NOT_PROXIED), ("NO_PROXY", NOT_PROXIED), ("NODE_USE_ENV_PROXY", "1")]);
    }
}
