//! A conversation's settings: what they are, how they are named, and when they are locked.

pub mod change;
mod key;
pub mod lock;
mod roles;
pub mod rows;

use std::collections::{BTreeMap, BTreeSet};

use mework_approvals::Level;
use mework_models::Effort;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

pub use self::{key::Key, roles::Role};
use crate::{
    Kind, Workspace,
    catalog::{self, GLOBAL},
    tools::{self, Group},
};

/// Among a preset's tools, it stands for the usual shell of each machine that the preset is used on.
pub const USUAL_SHELL: &str = "shell";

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
    /// These four hold entries of the catalog, each as `NAME@LEVEL`.
    pub tool_descriptions: Option<String>,
    pub skills: BTreeSet<String>,
    pub mcp: BTreeSet<String>,
    pub hooks: BTreeSet<String>,
    /// What each hook was called when it was selected, for when it is gone.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub hook_names: BTreeMap<String, String>,
    /// For each server, a digest of what the user agreed that it runs.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub mcp_launches: BTreeMap<String, String>,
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
    pub(crate) fn works_where(self, provider_has_its_own: bool) -> bool {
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
        let switchable = tools::switchable()
            .filter(|tool| !matches!(tool.group, Group::Shell | Group::Workers))
            .map(|tool| tool.name.clone());
        Self {
            security: Level::Manual,
            tools: switchable.chain([USUAL_SHELL.into()]).collect(),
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
            hook_names: BTreeMap::new(),
            mcp_launches: BTreeMap::new(),
            roleless_subagents: false,
            roles: roles::built_in(),
        }
    }
}

impl Panel {
    pub(crate) fn selected(&self) -> impl Iterator<Item = (Kind, &String)> {
        let sets = [(Kind::Skill, &self.skills), (Kind::Mcp, &self.mcp), (Kind::Hook, &self.hooks)];
        let descriptions = self.tool_descriptions.iter().map(|key| (Kind::ToolDescriptions, key));
        sets.into_iter().flat_map(|(kind, keys)| keys.iter().map(move |key| (kind, key))).chain(descriptions)
    }

    pub(crate) fn starts_subagents(&self) -> bool {
        tools::all().iter().any(|tool| tool.starts_subagents() && self.tools.contains(&tool.name))
    }

    /// Turns off the tools that `parent` has off.
    pub(crate) fn keep_within(&mut self, parent: &Self) {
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

    pub(crate) fn requires_a_role(&self) -> bool {
        !self.roles.is_empty() && !self.roleless_subagents
    }

    pub(crate) fn name_of(&self, kind: Kind, key: &str) -> String {
        self.hook_names.get(key).filter(|_| kind == Kind::Hook).map_or(catalog::parts_of(key).0, String::as_str).into()
    }

    /// With only the shells and the entries that these workspaces can have. A bare name means a global entry, so no
    /// preset can select what a cloned repository happens to hold.
    pub(crate) fn for_workspaces(mut self, workspaces: &[Workspace]) -> Self {
        if self.tools.remove(USUAL_SHELL) {
            self.tools.extend(usual_shells(workspaces).cloned());
        }
        let is_there = |name: &String| workspaces.iter().any(|workspace| workspace.shells.contains(name));
        self.tools.retain(|name| is_there(name) || tools::find(name).is_some_and(|tool| !tool.is_shell()));

        let levels: Vec<String> =
            workspaces.iter().map(|workspace| catalog::level_id(&workspace.key, workspace.original())).collect();
        let placed = |key: &String| {
            let (name, level) = catalog::parts_of(key);
            (level == GLOBAL || levels.iter().any(|id| id == level)).then(|| format!("{name}@{level}"))
        };
        for keys in [&mut self.skills, &mut self.mcp, &mut self.hooks] {
            *keys = keys.iter().filter_map(placed).collect();
        }
        self.tool_descriptions = self.tool_descriptions.as_ref().and_then(placed);
        self
    }

    /// For use on other machines: if the usual shells are on, it says that instead of their names.
    pub(crate) fn portable(mut self, workspaces: &[Workspace]) -> Self {
        self.hook_names.retain(|key, _| self.hooks.contains(key));
        self.mcp_launches.retain(|key, _| self.mcp.contains(key));
        if usual_shells(workspaces).all(|shell| self.tools.contains(shell)) {
            self.tools.retain(|name| !usual_shells(workspaces).any(|shell| shell == name));
            self.tools.insert(USUAL_SHELL.into());
        }
        self
    }

    /// For one that was not made by setting keys, which are checked one by one.
    pub(crate) fn check(&self) -> Result<(), String> {
        let mut copy = Settings { panel: self.clone(), ..Settings::default() };
        Key::of_panels([self]).iter().try_for_each(|key| copy.set(key, &self.get(key)))?;
        self.tools.iter().try_for_each(|name| format!("tool.{name}").parse::<Key>().map(drop))?;
        roles::check(&self.roles)
    }
}

fn usual_shells(workspaces: &[Workspace]) -> impl Iterator<Item = &String> {
    workspaces.iter().filter_map(|workspace| workspace.shells.first())
}
