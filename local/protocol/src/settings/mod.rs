//! A conversation's settings.

mod key;

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

use mework_approvals::Level;
use mework_models::Effort;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

pub use self::key::{Key, NAMED};
use crate::{workspace::Workspace, written::Written};

/// Among a preset's tools, it stands for the usual shell of each machine that the preset is used on.
pub const USUAL_SHELL: &str = "shell";

/// The tools that run commands, each with the name that people know its shell by.
pub const SHELLS: [(&str, &str); 4] = [("bash", "bash"), ("zsh", "zsh"), ("sh", "sh"), ("powershell", "PowerShell")];
/// Those that are on in the built-in preset.
pub const USUAL_TOOLS: &[&str] = &[
    "ls",
    "find",
    "grep",
    "read",
    "write",
    "edit",
    "lsp",
    USUAL_SHELL,
    "agent_spawn",
    "workflow",
    "fork",
    "ask_user",
    "todo",
    "preview_logs",
    "preview_snapshot",
    "preview_inspect",
    "preview_resize",
    "preview_console_logs",
    "preview_network",
    "preview_screenshot",
    "preview_click",
    "preview_fill",
    "preview_eval",
    "preview_dialog",
    "preview_upload_image",
];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, TS)]
pub struct Settings {
    /// `PROVIDER/MODEL`. Empty, which means the default one, until a model is chosen or a message is sent.
    pub model: String,
    pub effort: Option<Effort>,
    pub plan: bool,
    #[serde(flatten)]
    pub panel: Panel,
}

/// The settings that a preset holds. The default is the built-in preset's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(default, deny_unknown_fields)]
pub struct Panel {
    pub security: Level,
    /// The switchable tools that are on.
    pub tools: BTreeSet<String>,
    /// The model is asked to hand off at this percentage of its context window. 0 is never.
    pub compaction: u8,
    pub web: bool,
    pub web_search: Backend,
    pub web_fetch: Backend,
    pub memory: Memory,
    pub skills_on_demand: bool,
    pub tool_discovery: bool,
    /// These five hold entries of the catalog, each as `NAME@LEVEL`.
    pub tool_descriptions: Option<String>,
    pub skills: BTreeSet<String>,
    pub mcp: BTreeSet<String>,
    pub hooks: BTreeSet<String>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub lsp: BTreeSet<String>,
    /// What each hook was called when it was selected, for when it is gone.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub hook_names: BTreeMap<String, String>,
    /// For each server, a digest of what the user agreed that it runs.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub mcp_launches: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub lsp_launches: BTreeMap<String, String>,
    pub roleless_subagents: bool,
    pub roles: Vec<Role>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(default, deny_unknown_fields)]
pub struct Memory {
    pub global: bool,
    pub project: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "lowercase")]
pub enum Backend {
    None,
    /// The model provider's own.
    Native,
    Direct,
    Searxng,
    Tavily,
    Exa,
}

impl Backend {
    pub fn works_where(self, provider_has_its_own: bool) -> bool {
        self != Self::None && (self != Self::Native || provider_has_its_own)
    }
}

impl Default for Memory {
    fn default() -> Self {
        Self { global: true, project: true }
    }
}

impl Default for Panel {
    fn default() -> Self {
        Self {
            security: Level::Manual,
            tools: USUAL_TOOLS.iter().map(|&name| name.into()).collect(),
            compaction: 80,
            web: true,
            web_search: Backend::Native,
            web_fetch: Backend::Direct,
            memory: Memory::default(),
            skills_on_demand: true,
            tool_discovery: true,
            tool_descriptions: None,
            skills: BTreeSet::new(),
            mcp: BTreeSet::new(),
            hooks: BTreeSet::new(),
            lsp: BTreeSet::new(),
            hook_names: BTreeMap::new(),
            mcp_launches: BTreeMap::new(),
            lsp_launches: BTreeMap::new(),
            roleless_subagents: false,
            roles: built_in_roles(),
        }
    }
}

impl Panel {
    pub fn selected(&self) -> impl Iterator<Item = (Kind, &String)> {
        let sets =
            [(Kind::Skill, &self.skills), (Kind::Mcp, &self.mcp), (Kind::Hook, &self.hooks), (Kind::Lsp, &self.lsp)];
        let descriptions = self.tool_descriptions.iter().map(|key| (Kind::ToolDescriptions, key));
        sets.into_iter().flat_map(|(kind, keys)| keys.iter().map(move |key| (kind, key))).chain(descriptions)
    }

    /// Turns off the tools that `parent` has off.
    pub fn keep_within(&mut self, parent: &Self) {
        self.tools.retain(|name| parent.tools.contains(name));
        self.web &= parent.web;
        self.memory.global &= parent.memory.global;
        self.memory.project &= parent.memory.project;
        for (own, theirs) in [(&mut self.web_search, parent.web_search), (&mut self.web_fetch, parent.web_fetch)] {
            if theirs == Backend::None {
                *own = theirs;
            }
        }
    }

    pub fn requires_a_role(&self) -> bool {
        !self.roles.is_empty() && !self.roleless_subagents
    }

    pub fn name_of(&self, kind: Kind, key: &str) -> String {
        self.hook_names.get(key).filter(|_| kind == Kind::Hook).map_or(parts_of(key).0, String::as_str).into()
    }

    /// For use on other machines: if the usual shells are on, it says that instead of their names.
    pub fn portable(mut self, workspaces: &[Workspace]) -> Self {
        self.hook_names.retain(|key, _| self.hooks.contains(key));
        self.mcp_launches.retain(|key, _| self.mcp.contains(key));
        self.lsp_launches.retain(|key, _| self.lsp.contains(key));
        if usual_shells(workspaces).all(|shell| self.tools.contains(shell)) {
            self.tools.retain(|name| !usual_shells(workspaces).any(|shell| shell == name));
            self.tools.insert(USUAL_SHELL.into());
        }
        self
    }
}

pub fn usual_shells(workspaces: &[Workspace]) -> impl Iterator<Item = &String> {
    workspaces.iter().filter_map(|workspace| workspace.shells.first())
}

const INPUT: &str = "{input}";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(default, deny_unknown_fields)]
pub struct Role {
    pub name: String,
    pub description: String,
    /// By default, the conversation's.
    pub model: Option<String>,
    /// Of the conversation's tools, it has these. `mcp__SERVER` stands for all of a server's.
    pub tools: BTreeSet<String>,
    /// By default, the conversation's. With `none`, it has no web access at all.
    pub web_search: Option<Backend>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub template: Vec<Written>,
}

impl Role {
    /// A subagent's first messages. A template that has no place for the task is followed by it.
    pub fn opening(&self, task: &str) -> Vec<Written> {
        let (mut opening, mut is_placed) = (self.template.clone(), false);
        for text in opening.iter_mut().filter_map(Written::text_mut).filter(|text| text.contains(INPUT)) {
            (*text, is_placed) = (text.replace(INPUT, task), true);
        }
        opening.extend((!is_placed).then(|| Written::User { text: task.into(), images: Vec::new() }));
        opening
    }
}

pub fn built_in_roles() -> Vec<Role> {
    let role = |name: &str, description: &str, more_tools: &[&str]| Role {
        name: name.into(),
        description: description.into(),
        tools: ["ls", "find", "grep", "read", "lsp"].iter().chain(more_tools).map(|&name| name.into()).collect(),
        ..Role::default()
    };
    vec![
        role("explorer", "Finds out how something works or where it is, and reports.", &[]),
        role("planner", "Reads the code and writes a plan of numbered steps.", &[]),
        role("implementer", "Makes a change and checks it.", &["write", "edit", USUAL_SHELL]),
        role("reviewer", "Reads a change, runs its tests, and reports what is wrong.", &[USUAL_SHELL]),
    ]
}

#[derive(Clone, Debug, Serialize, Deserialize, TS)]
pub struct Row {
    pub key: Key,
    /// `general`, `advanced`, `roles`, `catalog`, or a group of tools: `files`, `shell`, `agents`, `preview` or `workers`.
    pub group: String,
    pub value: String,
    /// At the Manual level, it always waits for approval.
    pub needs_review: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "lowercase")]
pub enum Mark {
    /// Changing it invalidates the cache.
    Orange,
    /// It can't be changed.
    Gray,
}

/// Its parts apply in this order, together or not at all.
#[derive(Clone, Debug, Default, Serialize, Deserialize, TS)]
#[serde(default)]
pub struct Change {
    pub preset: Option<String>,
    /// Keys and their values. `tools.GROUP` stands for each tool of a group.
    pub set: Vec<(String, String)>,
    pub roles: Option<Vec<Role>>,
}

/// What a change did besides what was asked.
#[derive(Clone, Debug, Default, Serialize, Deserialize, TS)]
pub struct Changed {
    /// Put back, because the model that they are locked for was picked again.
    pub undone: Vec<Key>,
    /// Gray rows that a preset had to leave as they were.
    pub kept: Vec<Key>,
    pub warnings: Vec<String>,
}

impl Changed {
    /// As warnings. `model` is the conversation's.
    pub fn side_effects(&self, model: &str) -> Vec<String> {
        let mut warnings = self.warnings.clone();
        if !self.undone.is_empty() {
            warnings.push(format!("back as {model} last had them: {}", crate::words::list(&self.undone)));
        }
        if !self.kept.is_empty() {
            warnings.push(format!("fixed for {model}, and so left as they were: {}", crate::words::list(&self.kept)));
        }
        warnings
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Skill,
    Mcp,
    Hook,
    ToolDescriptions,
    Lsp,
}

impl Kind {
    /// `key` is `NAME@LEVEL`. With the kind and a colon before it, that is an entry's id.
    pub fn setting(self, key: &str) -> (Key, String) {
        match self {
            Self::Skill => (Key::Skill(key.into()), "on".into()),
            Self::Mcp => (Key::Mcp(key.into()), "on".into()),
            Self::Hook => (Key::Hook(key.into()), "on".into()),
            Self::Lsp => (Key::Lsp(key.into()), "on".into()),
            Self::ToolDescriptions => (Key::ToolDescriptions, key.into()),
        }
    }

    pub fn noun(self) -> &'static str {
        ["skill", "MCP server", "hook", "tool-description file", "language server"][self as usize]
    }

    /// `skill:pdf` is the kind and `pdf`.
    pub fn split(id: &str) -> Result<(Self, &str), String> {
        let wrong = || {
            format!("{id:?} names no entry; write skill:NAME, mcp:NAME, hook:NAME, lsp:NAME or tool_descriptions:NAME")
        };
        let (kind, name) = id.split_once(':').ok_or_else(wrong)?;
        let kind = if kind == "command" { "skill" } else { kind };
        Ok((serde_json::from_value(kind.into()).map_err(|_| wrong())?, name))
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// The name and the level of `NAME@LEVEL`.
pub fn parts_of(key: &str) -> (&str, &str) {
    key.rsplit_once('@').unwrap_or((key, GLOBAL))
}

pub const GLOBAL: &str = "global";

pub fn is_shell(tool: &str) -> bool {
    SHELLS.iter().any(|(name, _)| *name == tool)
}
