//! The calls to an MCP server's tools.

mod run;

use std::sync::Arc;

use futures_util::{FutureExt, future::BoxFuture};
use mework_protocol::timeline::CallResult;
use serde_json::{Map, Value};

use crate::turn::call::{
    Halt, Running,
    tool::{Tool, action::Action},
};

/// Its server checks the arguments.
struct ServerCall(Map<String, Value>);

pub fn server_call(arguments: Map<String, Value>) -> Result<Arc<dyn Action>, String> {
    Ok(Arc::new(ServerCall(arguments)))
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
