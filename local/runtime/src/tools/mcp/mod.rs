//! The calls to an MCP server's tools, and the tool that finds them.

mod run;

use std::sync::Arc;

use futures_util::{FutureExt, future::BoxFuture};
use mework_conversation::head::McpTool;
use mework_protocol::timeline::CallResult;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::turn::call::{
    Halt, Running,
    tool::{Arguments, Group, Tool, action::Action},
};

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::of::<ToolSearch>("tool_search", Group::ToolSearch)
            .offered_while("`tool_discovery` is on and an MCP server has tools", |now| now.searches_tools),
    ]
}

/// Its server checks the arguments.
struct ServerCall(Map<String, Value>);

pub fn server_call(arguments: Map<String, Value>) -> Result<Arc<dyn Action>, String> {
    Ok(Arc::new(ServerCall(arguments)))
}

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

fn search<'a>(tools: &'a [McpTool], query: &str, most: usize) -> Vec<&'a McpTool> {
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
fn text_of(block: &Value) -> String {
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
