//! Checks the name of a setting that a user has typed.

use mework_conversation::known_tools::KnownTools;
use mework_protocol::{
    settings::{Key, NAMED, USUAL_SHELL},
    words,
};

use crate::turn::call::tool::table::Tools;

/// For what a user has typed: a tool must exist and have a switch, and a slip gets a suggestion.
pub fn parse_key(tools: &Tools, text: &str) -> Result<Key, String> {
    let tool_names = || tools.switches().iter().map(|tool| tool.name.as_str());
    match text.parse() {
        Ok(Key::Tool(name)) if name != USUAL_SHELL && tool_names().all(|known| known != name) => {
            if tools.find(&name).is_some() {
                return Err(format!("{name} has no switch: it follows other settings"));
            }
            Err(words::unknown("tool", &name, tool_names()))
        }
        Ok(key) => Ok(key),
        Err(_) => {
            let tools: Vec<String> = tool_names().map(|name| format!("tool.{name}")).collect();
            let named = NAMED.iter().map(|(name, _)| *name);
            let known = named.chain(tools.iter().map(String::as_str)).chain([
                "skill.NAME",
                "mcp.NAME",
                "hook.NAME",
                "lsp.NAME",
            ]);
            Err(words::unknown("setting", text, known.collect::<Vec<_>>()))
        }
    }
}
