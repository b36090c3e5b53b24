//! With tool discovery, the schemas of MCP servers' tools and of rarely used families wait until the model asks.

use std::{collections::HashSet, sync::Arc};

use mework_conversation::{
    head::{Chapter, Passage},
    state::State,
};
use mework_protocol::timeline::Item;

use super::{
    Turn,
    call::tool::{Family, Tool},
};

impl Turn {
    /// Discovery needs a model that can be given a tool in mid-conversation.
    pub(super) fn discovers_tools(&self) -> bool {
        self.setup.settings.panel.tool_discovery && self.setup.model.mid_conversation_tools
    }

    /// Those that are on offer, and that `tool_search` loads.
    pub fn deferred_tools(&self, state: &State) -> Vec<Arc<Tool>> {
        let mut tools = self.tools(state);
        tools.retain(|tool| tool.family.is_some() && self.discovers_tools());
        tools
    }

    /// Those of the `offered` whose schemas the model gets. A family is loaded by a call to one of its tools too.
    pub(super) fn declared_tools(&self, state: &State, offered: &[Arc<Tool>]) -> Vec<Arc<Tool>> {
        let mut used: HashSet<&str> =
            state.last_request().iter().flat_map(|last| &last.tools).map(String::as_str).collect();
        for entry in state.timeline().iter().filter(|_| self.discovers_tools()) {
            if let Item::ToolCall(call) = &entry.item {
                used.insert(&call.call.name);
                used.extend(call.result.iter().flat_map(|result| &result.loaded).map(String::as_str));
            }
        }
        let loaded: Vec<Family> =
            offered.iter().filter(|tool| used.contains(&*tool.name)).filter_map(|tool| tool.family).collect();
        let is_declared =
            |tool: &&Arc<Tool>| tool.family.is_none_or(|family| !self.discovers_tools() || loaded.contains(&family));
        offered.iter().filter(is_declared).cloned().collect()
    }

    pub(super) fn family_passages(&self, state: &State) -> Vec<Passage> {
        let mut families: Vec<Family> = self.deferred_tools(state).iter().filter_map(|tool| tool.family).collect();
        families.dedup();
        let passage = |Family { name, about }| Passage {
            chapter: Chapter::DeferredTools,
            key: format!("family {name}"),
            title: format!("the name of the {name} tools"),
            text: format!("- {name}: {about}"),
        };
        families.into_iter().map(passage).collect()
    }
}
