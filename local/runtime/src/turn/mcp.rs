//! Lists the MCP servers' tools as a turn begins.

use std::{
    collections::{BTreeSet, HashSet},
    sync::Arc,
};

use futures_util::future::join_all;
use mework_catalog::{accounts::SignIn, selected::Selected};
use mework_conversation::{
    head::{Chapter, McpTool, Passage},
    prompts,
    starter::Starter,
    state::State,
};
use mework_formats::mcp::Server;
use mework_mcp::{Connection, ServerTool};
use mework_protocol::{timeline::Item, words};

use super::{
    Turn,
    call::{
        rules,
        tool::remote::{name_for, sendable_schema},
    },
};

impl Turn {
    /// While the cache is kept, a tool that was declared stays as it was declared, whatever its server says now.
    pub(super) async fn list_mcp_tools(&self, is_fresh: bool) -> Vec<McpTool> {
        let (setup, mut tools) = (&self.setup, self.conversation.state().head().mcp_tools.clone());
        tools.retain(|tool| setup.settings.panel.mcp.contains(&tool.server));
        let lists = setup.selected.servers.iter().map(async |server| self.connection(server).await?.tools().await);
        let lists = self.stop.run_until_cancelled(join_all(lists)).await.unwrap_or_default();
        for (server, listed) in setup.selected.servers.iter().zip(lists) {
            match listed {
                Ok(listed) => {
                    merge(&mut tools, server, listed, is_fresh, is_fresh || setup.model.mid_conversation_tools)
                }
                Err(error) => {
                    // The error quotes what the server printed, which may hold a secret.
                    let (conversation, machine) = (self.conversation.id, &server.level.machine);
                    tracing::warn!(%conversation, server = server.name, machine, "an MCP server can't be used");
                    self.conversation.warn(format!("{error:#}"));
                }
            }
        }
        self.warn_of_misspelt_denials(&tools);
        tools
    }

    /// A rule may be for a server that is not selected here, so only one that nearly fits is named.
    fn warn_of_misspelt_denials(&self, tools: &[McpTool]) {
        if tools.is_empty() {
            return;
        }
        let Ok(policy) = rules::policy(&self.runtime, &self.setup.starter.context, &self.authority.record()) else {
            return;
        };
        let servers = tools.iter().filter_map(|tool| Some(tool.name.rsplit_once("__")?.0));
        let names: BTreeSet<&str> = tools.iter().map(|tool| tool.name.as_str()).chain(servers).collect();
        for rule in policy.denials.iter().filter(|rule| tools.iter().all(|tool| !rule.is_for_all_of(&tool.name))) {
            let is_near = |name: &&&str| strsim::damerau_levenshtein(&rule.tool, name) <= 2;
            if let Some(meant) = names.iter().find(is_near) {
                self.conversation.warn(format!("the deny rule {rule} fits no tool here; did you mean {meant}?"));
            }
        }
    }

    pub async fn connection(&self, server: &Selected<Server>) -> anyhow::Result<Arc<Connection>> {
        let Starter { context, options, .. } = &self.setup.starter;
        let is_attended = !options.unattended && self.phase_work().is_none();
        let sign_in = if is_attended { SignIn::Offered } else { SignIn::Never };
        self.runtime
            .servers
            .connection(&self.runtime.catalog.accounts, context, &self.conversation, server, sign_in)
            .await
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
            let hint = self.setup.selected.wording.say(prompts::SERVER_TOOLS, &[("tools", &names.join(", "))]);
            let parts = [&*server.thing.description, if self.discovers_tools() { &hint } else { "" }];
            let text = format!("- {} on {}. {}", server.name, server.level.machine, parts.join(" ").trim());
            let (key, title) = (format!("server {}", server.key), format!("the MCP server {}", server.name));
            (!names.is_empty()).then(|| Passage { chapter: Chapter::Servers, key, title, text: text.trim_end().into() })
        };
        self.setup.selected.servers.iter().filter_map(passage).collect()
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
        let name =
            at.map_or_else(|| name_for(&server.name, &server.key, &own_name, is_taken), |at| tools[at].name.clone());
        let (server, machine, schema) = (server.key.clone(), server.level.machine.clone(), sendable_schema(schema));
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
