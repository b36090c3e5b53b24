//! The MCP servers of Codex's `config.toml`.

use serde_json::{Map, Value, json};

use crate::Problem;

const RENAMED: [(&str, &str); 2] = [("env_vars", "envPassthrough"), ("disabled_tools", "disabledTools")];
/// A server does the same without these.
const WITHOUT_EFFECT: [&str; 4] =
    ["startup_timeout_sec", "startup_timeout_ms", "required", "supports_parallel_tool_calls"];

pub struct Converted {
    /// The text of an `mcp.json`.
    pub servers: String,
    /// The keys that it does not have.
    pub left: Vec<String>,
}

/// A field that is not known is kept, which makes its server unavailable with that field named.
pub fn convert(text: &str) -> Result<Converted, Problem> {
    let mut file: Map<String, Value> = toml::from_str(text).map_err(|error| Problem {
        line: error.span().map_or(0, |span| text[..span.start].matches('\n').count()) + 1,
        cause: error.message().into(),
    })?;
    let declared = file.shift_remove("mcp_servers").unwrap_or_default();
    let mut left: Vec<String> = file.keys().cloned().collect();
    let mut servers = Map::new();
    for (name, fields) in declared.as_object().into_iter().flatten() {
        let mut server = json!({});
        for (key, value) in fields.as_object().into_iter().flatten() {
            if WITHOUT_EFFECT.contains(&key.as_str()) {
                left.push(format!("mcp_servers.{name}.{key}"));
            } else {
                take(&mut server, key, value);
            }
        }
        if server.get("url").is_some() {
            server["type"] = "http".into();
        }
        servers.insert(name.clone(), server);
    }
    Ok(Converted { servers: json!({"mcpServers": servers}).to_string(), left })
}

fn take(server: &mut Value, key: &str, value: &Value) {
    let variable = |name: &Value| format!("${{{}}}", name.as_str().unwrap_or_default());
    match (key, value) {
        ("bearer_token_env_var", name) => {
            server["headers"]["Authorization"] = format!("Bearer {}", variable(name)).into()
        }
        ("http_headers" | "env_http_headers", Value::Object(headers)) => {
            for (header, value) in headers {
                server["headers"][header] = if key == "http_headers" { value.clone() } else { variable(value).into() };
            }
        }
        ("tool_timeout_sec", seconds) if let Some(seconds) = seconds.as_f64() => {
            server["timeout"] = ((seconds * 1e3) as u64).into();
        }
        ("scopes", scopes) => server["oauth"]["scopes"] = scopes.clone(),
        _ => server[RENAMED.iter().find(|(theirs, _)| *theirs == key).map_or(key, |(_, ours)| ours)] = value.clone(),
    }
}
