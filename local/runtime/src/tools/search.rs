//! The tool that loads other tools: those of MCP servers, and the built-in families that are rarely used.

use futures_util::{FutureExt, future::BoxFuture};
use mework_conversation::prompts::Wording;
use mework_protocol::{timeline::CallResult, words};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::turn::call::{
    Halt, Running,
    tool::{Arguments, Group, Tool, action::Action},
};

const MAX_RESULTS: u32 = 50;

pub fn tools() -> Vec<Tool> {
    let when = "`tool_discovery` is on, the model can be given tools later, and there are some to load";
    vec![Tool::of::<ToolSearch>("tool_search", Group::ToolSearch).offered_while(when, |now| now.searches_tools)]
}

/// Loads tools of which you know only the name, so that you can call them.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ToolSearch {
    /// `select:` and names divided by commas, or else keywords. A keyword that starts with `+` is required.
    query: String,
    max_results: Option<u32>,
}

struct Candidate {
    name: String,
    /// Its server's own name for it, or its family's.
    other_name: String,
    description: String,
}

impl Arguments for ToolSearch {
    fn into_action(self) -> Result<impl Action, String> {
        Ok(self)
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
        async move {
            let candidates = candidates(running);
            let found = search(&candidates, &self.query, self.max_results.unwrap_or(5).clamp(1, MAX_RESULTS) as usize);
            if found.is_empty() {
                return Ok(CallResult::ok(
                    "No tool matches. Use select: with a name that you were given, or other words.",
                ));
            }
            let line = |tool: &&Candidate| format!("\n- {}: {}", tool.name, words::headline(&tool.description, 200));
            let text =
                format!("These can be called from your next reply on:{}", found.iter().map(line).collect::<String>());
            Ok(CallResult { loaded: found.iter().map(|tool| tool.name.clone()).collect(), ..CallResult::ok(text) })
        }
        .boxed()
    }
}

fn candidates(running: &Running<'_>) -> Vec<Candidate> {
    let state = running.turn.conversation().state();
    let of_servers = state.head().mcp_tools.iter().map(|tool| Candidate {
        name: tool.name.clone(),
        other_name: tool.own_name.clone(),
        description: tool.description.clone(),
    });
    let built_in = running.turn.deferred_tools(&state).into_iter().map(|tool| Candidate {
        name: tool.name.clone(),
        other_name: tool.family.map_or("", |family| family.name).into(),
        description: tool.spec(&Wording::default()).description,
    });
    of_servers.chain(built_in).collect()
}

fn search<'a>(tools: &'a [Candidate], query: &str, most: usize) -> Vec<&'a Candidate> {
    if let Some(names) = query.trim().strip_prefix("select:") {
        let names: Vec<&str> = names.split(',').map(str::trim).collect();
        return tools
            .iter()
            .filter(|tool| names.contains(&&*tool.name) || names.contains(&&*tool.other_name))
            .collect();
    }
    let query = query.to_lowercase();
    let score = |tool: &Candidate| {
        let name = format!("{} {}", tool.name, tool.other_name).to_lowercase();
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
