//! What Claude Code's settings have besides hooks and rules.

use crate::{Problem, json, permissions::LISTS};

pub const DISABLED_SERVERS: &str = "disabledMcpjsonServers";
const USUAL_REASON: &str = "Mework has no such setting";
const SELECT_SERVERS: &str = "a server runs only once you have selected it in Mework";
const REASONS: [(&str, &str); 13] = [
    ("$schema", "it is for editors"),
    ("env", "a file does not set variables here. A SessionStart hook can, through CLAUDE_ENV_FILE"),
    ("model", "choose the model with --model, or `mework provider default`"),
    ("sandbox", "the sandbox is set in your own config.toml"),
    ("enabledPlugins", "Mework has no plugins"),
    ("extraKnownMarketplaces", "Mework has no plugins"),
    ("enableAllProjectMcpServers", SELECT_SERVERS),
    ("enabledMcpjsonServers", SELECT_SERVERS),
    (DISABLED_SERVERS, "it is about a project's .mcp.json"),
    ("mcpServers", "servers are read from .mcp.json"),
    ("permissions.defaultMode", "a file does not choose the level; pass --security"),
    ("permissions.disableBypassPermissionsMode", "a file does not choose the level; pass --security"),
    ("permissions.additionalDirectories", "a file does not add workspaces; pass -w for each"),
];

/// A key that is not acted on.
pub struct Unused {
    pub key: String,
    pub reason: &'static str,
}

/// `read` are the keys that this file is read for.
pub fn unused(text: &str, read: &[&str]) -> Result<Vec<Unused>, Problem> {
    json::read(text, |root| {
        let mut keys = Vec::new();
        for (key, node) in root.members("the file")? {
            if !read.contains(&key) {
                keys.push(key.to_owned());
            } else if key == "permissions" {
                let inner = node.members(key).unwrap_or_default().into_iter().map(|(name, _)| name);
                let others = inner.filter(|name| LISTS.iter().all(|(list, _)| list != name));
                keys.extend(others.map(|name| format!("{key}.{name}")));
            }
        }
        let reason = |key: &str| REASONS.iter().find(|(known, _)| *known == key).map_or(USUAL_REASON, |(_, why)| why);
        Ok(keys.into_iter().map(|key| Unused { reason: reason(&key), key }).collect())
    })
}

/// What it says of `disableAllHooks`, if anything.
pub fn disables_hooks(text: &str) -> Option<bool> {
    json::read(text, |root| Ok(root.get("disableAllHooks").and_then(|node| node.to_value().as_bool()))).ok()?
}

/// Whether it turns off that server of `.mcp.json`.
pub fn disables_server(text: &str, name: &str) -> bool {
    let listed = json::read(text, |root| Ok(root.get(DISABLED_SERVERS).map(|node| node.to_value())));
    listed.ok().flatten().is_some_and(|names| names.as_array().is_some_and(|names| names.contains(&name.into())))
}

/// The folders for which `~/.claude.json` has servers of their own, each with a server's name.
pub fn servers_of_projects(text: &str) -> Result<Vec<(String, String)>, Problem> {
    json::read(text, |root| {
        let mut servers = Vec::new();
        for (folder, project) in root.get("projects").and_then(|all| all.members("").ok()).unwrap_or_default() {
            let own = project.get("mcpServers").and_then(|own| own.members("").ok()).unwrap_or_default();
            servers.extend(own.into_iter().map(|(name, _)| (folder.to_owned(), name.to_owned())));
        }
        Ok(servers)
    })
}
