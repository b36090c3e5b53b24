//! The tools that a controller has.

use std::sync::Arc;

use mework_conversation::{
    head::McpTool,
    known_tools::{KnownTools, Switch},
    prompts::{self, Wording},
};
use mework_protocol::settings::Panel;

use super::{Parse, Tool};

pub struct Tools {
    built_in: Vec<Arc<Tool>>,
    switches: Vec<Switch>,
    /// For a call to a tool of an MCP server.
    server_call: Parse,
}

impl Tools {
    /// Models get them in the order that they have here.
    pub fn new(built_in: Vec<Tool>, server_call: Parse) -> Self {
        let switch = |tool: &Tool| Switch {
            name: tool.name.clone(),
            group: tool.group_name(),
            needs_review: tool.needs_review(),
        };
        let switches = built_in.iter().filter(|tool| tool.has_a_switch()).map(switch).collect();
        Self { built_in: built_in.into_iter().map(Arc::new).collect(), switches, server_call }
    }

    pub fn all(&self) -> &[Arc<Tool>] {
        &self.built_in
    }

    pub fn find(&self, name: &str) -> Option<&Arc<Tool>> {
        self.built_in.iter().find(|tool| tool.name == name)
    }

    pub fn of_server(&self, tool: &McpTool) -> Arc<Tool> {
        Arc::new(Tool::of_server(tool, self.server_call.clone()))
    }

    /// Whether one of those that are on does.
    pub fn start_subagents(&self, panel: &Panel) -> bool {
        self.built_in.iter().any(|tool| tool.starts_subagents() && panel.tools.contains(&tool.name))
    }

    /// A tool-description file that changes nothing.
    pub fn built_in_wording(&self) -> serde_json::Value {
        prompts::built_in_wording(self.built_in.iter().map(|tool| tool.spec(&Wording::default())).collect())
    }
}

impl KnownTools for Tools {
    fn switches(&self) -> &[Switch] {
        &self.switches
    }

    fn summary(&self, tool: &str, arguments: &str) -> String {
        crate::turn::call::tool::parse(&self.built_in, tool, arguments, usize::MAX)
            .map(|parsed| parsed.summary())
            .unwrap_or_default()
    }
}
