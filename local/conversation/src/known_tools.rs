//! What a conversation knows of tools. They are declared and run above it.

/// The call whose result carries a notice.
pub const BOX: &str = "box";
/// The call with which a subagent gives an object as its result.
pub const STRUCTURED_OUTPUT: &str = "structured_output";
/// The call that loads a skill.
pub const SKILL: &str = "skill";
/// The call that starts a subagent.
pub const AGENT_SPAWN: &str = "agent_spawn";
/// Starts the name of each tool of an MCP server.
pub const MCP_PREFIX: &str = "mcp__";

pub trait KnownTools: Send + Sync {
    /// In the order in which they are listed.
    fn switches(&self) -> &[Switch];

    /// What a call acts on, in a line. Empty if it can't be understood.
    fn summary(&self, tool: &str, arguments: &str) -> String;
}

/// A tool that the user turns on or off.
pub struct Switch {
    pub name: String,
    pub group: &'static str,
    pub needs_review: bool,
}
pub const MAX_NAME_CHARS: usize = 64;

/// Providers refuse a history with a name that no tool could have.
pub fn sendable_name(name: &str) -> String {
    let plain = name.chars().take(MAX_NAME_CHARS).map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' });
    plain.chain(name.is_empty().then_some('_')).collect()
}
