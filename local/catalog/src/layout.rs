//! Where a level keeps what. Of two things with one name, the one that comes first here is used.

#[derive(Clone, Copy, PartialEq)]
pub enum Holds {
    Skills,
    Commands,
    Agents,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Servers,
    Hooks,
    LanguageServers,
    Permissions,
    /// Claude Code's, with hooks and permissions.
    Settings,
}

/// Its paths start at the level's root.
pub struct Layout {
    /// What comes before the name of one of Mework's own files.
    pub own: &'static str,
    pub collections: &'static [(Holds, &'static str)],
    pub files: &'static [(Format, &'static str)],
    /// The files and folders of instructions.
    pub instructions: &'static [&'static str],
    /// What these folders hold besides is named.
    pub listed: &'static [&'static str],
}

/// Mework's own that are not read with the rest.
const READ_APART: [&str; 3] = ["tool-descriptions", "memory", "launch.json"];

pub const HOME: Layout = Layout {
    own: "",
    collections: &[(Holds::Skills, "skills"), (Holds::Commands, "commands"), (Holds::Agents, "agents")],
    files: &[
        (Format::Servers, "mcp.json"),
        (Format::Hooks, "hooks.json"),
        (Format::LanguageServers, "lsp.json"),
        (Format::Permissions, "permissions.json"),
    ],
    instructions: &["MEWORK.md", "AGENTS.md", "CLAUDE.md", "MEWORK.local.md", "CLAUDE.local.md", "rules"],
    listed: &[],
};

pub const WORKSPACE: Layout = Layout {
    own: ".mework/",
    collections: &[
        (Holds::Skills, ".mework/skills"),
        (Holds::Commands, ".mework/commands"),
        (Holds::Agents, ".mework/agents"),
        (Holds::Skills, ".claude/skills"),
        (Holds::Skills, ".agents/skills"),
        (Holds::Commands, ".claude/commands"),
        (Holds::Agents, ".claude/agents"),
    ],
    files: &[
        (Format::Servers, ".mework/mcp.json"),
        (Format::Hooks, ".mework/hooks.json"),
        (Format::LanguageServers, ".mework/lsp.json"),
        (Format::Permissions, ".mework/permissions.json"),
        (Format::Servers, ".mcp.json"),
        (Format::Settings, ".claude/settings.json"),
        (Format::Settings, ".claude/settings.local.json"),
    ],
    instructions: &[
        "MEWORK.md",
        "AGENTS.md",
        "CLAUDE.md",
        "MEWORK.local.md",
        "CLAUDE.local.md",
        ".mework/MEWORK.md",
        ".mework/rules",
        ".claude/CLAUDE.md",
        ".claude/rules",
    ],
    listed: &[".mework", ".claude", ".agents", ".codex"],
};

impl Layout {
    /// Every file and folder that is read.
    pub fn parts(&self) -> Vec<String> {
        let collections = self.collections.iter().map(|(_, folder)| *folder);
        let named =
            collections.chain(self.files.iter().map(|(_, file)| *file)).chain(self.instructions.iter().copied());
        named.map(str::to_owned).chain(READ_APART.map(|name| format!("{}{name}", self.own))).collect()
    }
}
