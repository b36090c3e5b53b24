//! An MCP server's tools as a model gets them, and the tool that finds them.

mod run;

use futures_util::{FutureExt, future::BoxFuture};
use mework_formats::digest;
use mework_protocol::timeline::CallResult;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{Action, Arguments, Group, MAX_NAME_CHARS, Tool, sendable_name};
use crate::{
    conversation::head::McpTool,
    turn::call::{Halt, Running},
};

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::of::<ToolSearch>("tool_search", Group::ToolSearch)
            .offered_while("`tool_discovery` is on and an MCP server has tools", |now| now.searches_tools),
    ]
}

/// Its server checks the arguments.
pub struct ServerCall(pub Map<String, Value>);

pub const PREFIX: &str = "mcp__";
const MAX_RESULTS: u32 = 50;

/// Loads tools of MCP servers. Until a tool is loaded you know only its name, and can't call it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ToolSearch {
    /// `select:` and names divided by commas, or else keywords. A keyword that starts with `+` is required.
    query: String,
    /// For keywords. Default: 5.
    max_results: Option<u32>,
}

impl Arguments for ToolSearch {
    fn into_action(self) -> Result<impl Action, String> {
        Ok(self)
    }
}

/// `mcp__SERVER__TOOL`, with a digest only if that is too long or taken.
pub fn name_for(server: &str, server_key: &str, tool: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let whole = format!("{PREFIX}{server}__{tool}");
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

pub fn search<'a>(tools: &'a [McpTool], query: &str, most: usize) -> Vec<&'a McpTool> {
    if let Some(names) = query.trim().strip_prefix("select:") {
        let names: Vec<&str> = names.split(',').map(str::trim).collect();
        return tools.iter().filter(|tool| names.contains(&&*tool.name) || names.contains(&&*tool.own_name)).collect();
    }
    let query = query.to_lowercase();
    let score = |tool: &McpTool| {
        let name = tool.name.to_lowercase();
        let description = tool.description.to_lowercase();
        let of_word = |word: &str| {
            let bare = word.trim_start_matches('+');
            Some(3 * u32::from(name.contains(bare)) + u32::from(description.contains(bare)))
                .filter(|score| *score > 0 || bare == word)
        };
        query.split_whitespace().map(of_word).sum::<Option<u32>>().unwrap_or(0)
    };
    let mut scored: Vec<_> = tools.iter().map(|tool| (score(tool), tool)).filter(|(score, _)| *score > 0).collect();
    scored.sort_by_key(|(score, _)| std::cmp::Reverse(*score));
    scored.into_iter().take(most).map(|(_, tool)| tool).collect()
}

/// Any block of a result but an image that can be shown.
pub fn text_of(block: &Value) -> String {
    let field = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let kind = field(&block["type"]);
    let resource = &block["resource"];
    match kind.as_str() {
        "text" => field(&block["text"]),
        "resource" if resource["text"].is_string() => {
            format!("[Resource {}]\n{}", field(&resource["uri"]), field(&resource["text"]))
        }
        "resource" => format!("[Resource {}, which is binary]", field(&resource["uri"])),
        "resource_link" => {
            format!("[Resource {}] {} {}", field(&block["uri"]), field(&block["name"]), field(&block["description"]))
        }
        _ => format!("[{kind} of the type {}, which can't be shown]", field(&block["mimeType"])),
    }
}

impl Action for ToolSearch {
    fn summary(&self) -> String {
        self.query.clone()
    }

    fn has_effects(&self, _: &Tool) -> bool {
        false
    }

    fn run<'a>(&'a self, running: &'a Running<'_>) -> BoxFuture<'a, Result<CallResult, Halt>> {
        let most = self.max_results.unwrap_or(5).clamp(1, MAX_RESULTS) as usize;
        async move { Ok(run::search_tools(running, &self.query, most)) }.boxed()
    }
}

impl Action for ServerCall {
    fn summary(&self) -> String {
        serde_json::to_string(&self.0).unwrap_or_default()
    }

    fn has_effects(&self, tool: &Tool) -> bool {
        !tool.remote.as_ref().is_some_and(|tool| tool.is_read_only)
    }

    fn run<'a>(&'a self, running: &'a Running<'_>) -> BoxFuture<'a, Result<CallResult, Halt>> {
        async {
            let tool = running.parsed.tool.remote.as_ref().ok_or_else(|| Halt::told("It has no server."))?;
            run::call_server(running, tool, &self.0).await
        }
        .boxed()
    }
}
