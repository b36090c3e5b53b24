//! Makes the name and the schema of an MCP server's tool fit to send.

use mework_conversation::known_tools::{MAX_NAME_CHARS, MCP_PREFIX, sendable_name};
use mework_formats::digest;
use serde_json::{Map, Value, json};

pub fn whole_name(server: &str, tool: &str) -> String {
    format!("{MCP_PREFIX}{server}__{tool}")
}

/// `mcp__SERVER__TOOL`, with a digest only if that is too long or taken.
pub fn name_for(server: &str, server_key: &str, tool: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let whole = whole_name(server, tool);
    let plain = sendable_name(&whole);
    if whole.chars().count() <= MAX_NAME_CHARS && !is_taken(&plain) {
        return plain;
    }
    format!("{}_{}", &plain[..plain.len().min(MAX_NAME_CHARS - 9)], &digest(&format!("{server_key} {tool}"))[..8])
}

/// Providers want an object with properties, and no alternatives at the top.
pub fn sendable_schema(mut schema: Map<String, Value>) -> Value {
    let mut properties = schema.get("properties").and_then(Value::as_object).cloned().unwrap_or_default();
    for alternatives in ["oneOf", "anyOf", "allOf"].map(|keyword| schema.shift_remove(keyword).unwrap_or_default()) {
        let theirs = alternatives
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(|alternative| alternative["properties"].as_object());
        theirs.flatten().for_each(|(name, property)| _ = properties.entry(name).or_insert(property.clone()));
    }
    schema.shift_remove("$schema");
    schema.extend([("type".into(), json!("object")), ("properties".into(), properties.into())]);
    schema.into()
}
