//! MCP servers' tools: listing them as a turn begins, finding them, and calling them.

use std::{collections::HashSet, sync::Arc};

use base64::{Engine as _, prelude::BASE64_STANDARD};
use futures_util::future::join_all;
use mework_approvals::Access;
use mework_formats::mcp::Server;
use mework_mcp::{Connection, ServerTool, ToolOutput};
use serde_json::{Map, Value};

use super::{
    Turn,
    approval::Details,
    call::{Halt, Running},
};
use crate::{
    CallResult, Item,
    catalog::loadout::Selected,
    conversation::{
        State,
        head::{Chapter, McpTool, Passage},
    },
    prompts,
    tools::{images, mcp},
    words,
};

const SPILLS_PAST_BYTES: usize = 64 * 1024;
const SHOWN_BYTES: usize = 4_000;
const MAX_IMAGES: usize = 10;

impl Turn {
    /// While the cache is kept, a tool that was declared stays as it was declared, whatever its server says now.
    pub(super) async fn list_mcp_tools(&self, is_fresh: bool) -> Vec<McpTool> {
        let (setup, mut tools) = (&self.setup, self.conversation.state().head().mcp_tools.clone());
        tools.retain(|tool| setup.settings.panel.mcp.contains(&tool.server));
        let lists = setup.loadout.servers.iter().map(async |server| self.connection(server).await?.tools().await);
        let lists = self.stop.run_until_cancelled(join_all(lists)).await.unwrap_or_default();
        for (server, listed) in setup.loadout.servers.iter().zip(lists) {
            match listed {
                Ok(listed) => {
                    merge(&mut tools, server, listed, is_fresh, is_fresh || setup.model.mid_conversation_tools)
                }
                Err(error) => self.conversation.warn(format!("{error:#}")),
            }
        }
        tools
    }

    async fn connection(&self, server: &Selected<Server>) -> anyhow::Result<Arc<Connection>> {
        self.engine.servers.connection(&self.setup.starter.context, &self.conversation, server).await
    }

    /// Discovery needs a model that can be given a tool in mid-conversation.
    pub(super) fn discovers_tools(&self) -> bool {
        self.setup.settings.panel.tool_discovery && self.setup.model.mid_conversation_tools
    }

    /// Those whose schemas the model has.
    pub(super) fn loaded_mcp_tools<'a>(&self, state: &'a State) -> impl Iterator<Item = &'a McpTool> {
        let mut loaded = HashSet::new();
        for entry in state.timeline().iter().filter(|_| !state.head().mcp_tools.is_empty()) {
            if let Item::ToolCall(call) = &entry.item {
                loaded.extend(call.result.iter().flat_map(|result| &result.loaded));
            }
        }
        let is_all = !self.discovers_tools();
        state.head().mcp_tools.iter().filter(move |tool| is_all || loaded.contains(&tool.name))
    }

    pub(super) fn server_passages(&self, tools: &[McpTool]) -> Vec<Passage> {
        let passage = |server: &Selected<Server>| {
            let names: Vec<&str> =
                tools.iter().filter(|tool| tool.server == server.key).map(|tool| &*tool.name).collect();
            let hint = self.setup.loadout.wording.say(prompts::SERVER_TOOLS, &[("tools", &names.join(", "))]);
            let parts = [&*server.thing.description, if self.discovers_tools() { &hint } else { "" }];
            let text = format!("- {} on {}. {}", server.name, server.level.machine, parts.join(" ").trim());
            let (key, title) = (format!("server {}", server.key), format!("the MCP server {}", server.name));
            (!names.is_empty()).then(|| Passage { chapter: Chapter::Servers, key, title, text: text.trim_end().into() })
        };
        self.setup.loadout.servers.iter().filter_map(passage).collect()
    }
}

fn merge(
    tools: &mut Vec<McpTool>,
    server: &Selected<Server>,
    listed: Vec<ServerTool>,
    may_change: bool,
    may_add: bool,
) {
    tools.retain(|tool| !may_change || tool.server != server.key || listed.iter().any(|now| now.name == tool.own_name));
    for ServerTool { name: own_name, description, schema, is_read_only, always_asks } in listed {
        let at = tools.iter().position(|tool| tool.server == server.key && tool.own_name == own_name);
        let is_taken = |name: &str| tools.iter().any(|tool| tool.name == name);
        let name = at
            .map_or_else(|| mcp::name_for(&server.name, &server.key, &own_name, is_taken), |at| tools[at].name.clone());
        let (server, machine, schema) =
            (server.key.clone(), server.level.machine.clone(), mcp::sendable_schema(schema));
        let now = McpTool {
            name,
            server,
            own_name,
            machine,
            description: words::shorten(&description, 8_000),
            schema,
            is_read_only,
            always_asks,
        };
        match at.map(|at| &mut tools[at]) {
            Some(known) if may_change => *known = now,
            Some(known) => (known.is_read_only, known.always_asks) = (is_read_only, always_asks),
            None => tools.extend(may_add.then_some(now)),
        }
    }
}

impl Running<'_> {
    pub fn search_tools(&self, query: &str, most: usize) -> CallResult {
        let head = self.turn.conversation.state().head().clone();
        let found = mcp::search(&head.mcp_tools, query, most);
        if found.is_empty() {
            return CallResult::ok(
                "No tool matches. Use select: with a name from the list of MCP servers, or other words.",
            );
        }
        let lines: Vec<String> =
            found.iter().map(|tool| format!("- {}: {}", tool.name, words::headline(&tool.description, 200))).collect();
        let text = format!("These can be called from your next reply on:\n{}", lines.join("\n"));
        CallResult { loaded: found.iter().map(|tool| tool.name.clone()).collect(), ..CallResult::ok(text) }
    }

    pub async fn call_server(&self, tool: &McpTool, arguments: &Map<String, Value>) -> Result<CallResult, Halt> {
        let server = self.turn.setup.loadout.servers.iter().find(|server| server.key == tool.server);
        let server = server
            .ok_or_else(|| Halt::told(format!("{} can't be reached, and its MCP server is there.", tool.machine)))?;
        if server.thing.disabled_tools.contains(&tool.own_name) {
            return Err(Halt::told("The user has disabled this tool."));
        }
        let access = match self.is_planning() && !tool.is_read_only {
            _ if tool.always_asks || server.thing.always_asking_tools.contains(&tool.own_name) => {
                Access::Confirmed("this MCP tool is set to ask every time")
            }
            true => Access::Confirmed("Plan mode is on, and this MCP tool may change something"),
            false => Access::Mcp,
        };
        let subject = serde_json::to_string_pretty(arguments).unwrap_or_default();
        self.approve(None, access, Details { folder: server.level.root.clone(), subject, diff: None }).await?;

        let connection = self
            .unless_stopped(async {
                self.turn.connection(server).await.map_err(|error| Halt::told(format!("{error:#}")))
            })
            .await?;
        // A server keeps no ledger, so after a crash the ticket says only that the call may have run.
        self.take_ticket(server.level.host()?).await?;
        match self.turn.stop.run_until_cancelled(connection.call(&tool.own_name, arguments.clone())).await {
            Some(Ok(output)) => Ok(self.result_of(output).await),
            Some(Err(error)) => Err(Halt::told(format!("{error:#}"))),
            None => Err(Halt::told(format!("Stopped by the user. {}", prompts::MAY_HAVE_RUN))),
        }
    }

    async fn result_of(&self, ToolOutput { blocks, structured, is_error }: ToolOutput) -> CallResult {
        let (mut result, mut texts) = (CallResult { is_error, ..CallResult::default() }, Vec::new());
        for block in blocks {
            let bytes =
                block["data"].as_str().filter(|_| block["type"] == "image" && result.content.images.len() < MAX_IMAGES);
            let Some(bytes) = bytes.and_then(|data| BASE64_STANDARD.decode(data).ok()) else {
                texts.push(mcp::text_of(&block));
                continue;
            };
            match images::reduce(bytes).await {
                Ok((image, (width, height))) => {
                    texts.push(format!("[Image #{}] {width}×{height}", self.turn.conversation.state().next_image()));
                    result.content.images.push(image);
                }
                Err(error) => texts.push(format!("{} ({error})", mcp::text_of(&block))),
            }
        }
        // Servers are told to repeat it as text.
        let is_repeated = |value: &Value| {
            texts.iter().any(|text| serde_json::from_str::<Value>(text).is_ok_and(|said| said == *value))
        };
        texts.extend(structured.filter(|value| !is_repeated(value)).map(|value| format!("structuredContent: {value}")));
        let text = self.turn.engine.redactor.redact(&texts.join("\n"));
        result.content.text = match text.len() {
            0 => "(no output)".into(),
            1..=SPILLS_PAST_BYTES => text,
            _ => format!("{}\n[{}]", words::shorten(&text, SHOWN_BYTES), self.spill(&text).await),
        };
        result
    }
}
