//! Settings by name, with values as a person types them.

use std::{collections::BTreeSet, fmt, ops::RangeInclusive, str::FromStr};

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::{Backend, Panel, Settings};
use crate::words::variant;

const COMPACTION_PERCENT: RangeInclusive<u8> = 20..=97;

const MAX_SELECTED: usize = 2_000;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, TS)]
#[serde(into = "String", try_from = "String")]
#[ts(type = "string")]
pub enum Key {
    Model,
    Security,
    Effort,
    Plan,
    Compaction,
    Tool(String),
    Web,
    WebSearch,
    WebFetch,
    GlobalMemory,
    ProjectMemory,
    SkillsOnDemand,
    ToolDiscovery,
    ToolDescriptions,
    Skill(String),
    Mcp(String),
    Hook(String),
    Lsp(String),
    RolelessSubagents,
}

pub const NAMED: [(&str, Key); 14] = [
    ("model", Key::Model),
    ("security", Key::Security),
    ("effort", Key::Effort),
    ("plan", Key::Plan),
    ("compaction", Key::Compaction),
    ("web", Key::Web),
    ("web_search", Key::WebSearch),
    ("web_fetch", Key::WebFetch),
    ("memory.global", Key::GlobalMemory),
    ("memory.project", Key::ProjectMemory),
    ("skills_on_demand", Key::SkillsOnDemand),
    ("tool_discovery", Key::ToolDiscovery),
    ("tool_descriptions", Key::ToolDescriptions),
    ("roleless_subagents", Key::RolelessSubagents),
];

impl Key {
    /// Every key in which these could differ.
    pub fn of_panels<'a>(panels: impl IntoIterator<Item = &'a Panel>) -> BTreeSet<Self> {
        let mut keys: BTreeSet<Self> = NAMED.into_iter().map(|(_, key)| key).filter(Self::is_in_presets).collect();
        for panel in panels {
            keys.extend(panel.tools.iter().cloned().map(Self::Tool));
            keys.extend(panel.skills.iter().cloned().map(Self::Skill));
            keys.extend(panel.mcp.iter().cloned().map(Self::Mcp));
            keys.extend(panel.hooks.iter().cloned().map(Self::Hook));
            keys.extend(panel.lsp.iter().cloned().map(Self::Lsp));
        }
        keys
    }

    pub fn is_in_presets(&self) -> bool {
        !matches!(self, Self::Model | Self::Effort | Self::Plan)
    }
}

impl FromStr for Key {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.split_once('.').filter(|(_, name)| !name.is_empty()) {
            Some(("tool", name)) => Ok(Self::Tool(name.into())),
            Some(("skill", name)) => Ok(Self::Skill(name.into())),
            Some(("mcp", name)) => Ok(Self::Mcp(name.into())),
            Some(("hook", name)) => Ok(Self::Hook(name.into())),
            Some(("lsp", name)) => Ok(Self::Lsp(name.into())),
            _ => {
                let named = NAMED.into_iter().find(|(name, _)| *name == text);
                named.map(|(_, key)| key).ok_or_else(|| format!("there is no setting {text:?}"))
            }
        }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tool(name) => write!(f, "tool.{name}"),
            Self::Skill(name) => write!(f, "skill.{name}"),
            Self::Mcp(name) => write!(f, "mcp.{name}"),
            Self::Hook(name) => write!(f, "hook.{name}"),
            Self::Lsp(name) => write!(f, "lsp.{name}"),
            _ => f.write_str(NAMED.into_iter().find(|(_, key)| key == self).map_or("", |(name, _)| name)),
        }
    }
}

impl From<Key> for String {
    fn from(key: Key) -> Self {
        key.to_string()
    }
}

impl TryFrom<String> for Key {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl Settings {
    pub fn get(&self, key: &Key) -> String {
        match key {
            Key::Model => self.model.clone(),
            Key::Effort => self.effort.map_or("default".into(), |effort| effort.to_string()),
            Key::Plan => on_or_off(self.plan),
            _ => self.panel.get(key),
        }
    }

    pub fn set(&mut self, key: &Key, value: &str) -> Result<(), String> {
        self.try_set(key, value.trim()).map_err(|why| format!("{key} can't be {value:?}: {why}"))
    }

    fn try_set(&mut self, key: &Key, value: &str) -> Result<(), String> {
        let panel = &mut self.panel;
        let switch = || match value.to_lowercase().as_str() {
            "on" | "true" => Ok(true),
            "off" | "false" => Ok(false),
            _ => Err("it is on or off".to_owned()),
        };
        let select = |selected: &mut BTreeSet<String>, name: &String| {
            if switch()? {
                selected.insert(name.clone())
            } else {
                selected.remove(name)
            };
            if selected.len() > MAX_SELECTED { Err(format!("at most {MAX_SELECTED} can be on")) } else { Ok(()) }
        };
        match key {
            Key::Model => self.model = value.into(),
            Key::Effort => self.effort = (value != "default").then(|| variant(value)).transpose()?,
            Key::Plan => self.plan = switch()?,
            Key::Security => panel.security = variant(value)?,
            Key::Compaction => panel.compaction = percentage(value, switch().ok())?,
            Key::Web => panel.web = switch()?,
            Key::WebSearch => panel.web_search = backend(value, &["none", "native", "searxng", "tavily", "exa"])?,
            Key::WebFetch => panel.web_fetch = backend(value, &["none", "native", "direct"])?,
            Key::GlobalMemory => panel.memory.global = switch()?,
            Key::ProjectMemory => panel.memory.project = switch()?,
            Key::SkillsOnDemand => panel.skills_on_demand = switch()?,
            Key::ToolDiscovery => panel.tool_discovery = switch()?,
            Key::ToolDescriptions => panel.tool_descriptions = (switch() != Ok(false)).then(|| value.into()),
            Key::RolelessSubagents => panel.roleless_subagents = switch()?,
            Key::Tool(name) => select(&mut panel.tools, name)?,
            Key::Skill(name) => select(&mut panel.skills, name)?,
            Key::Mcp(name) => select(&mut panel.mcp, name)?,
            Key::Hook(name) => select(&mut panel.hooks, name)?,
            Key::Lsp(name) => select(&mut panel.lsp, name)?,
        }
        Ok(())
    }

    /// Takes one setting over from `other`.
    pub fn copy(&mut self, key: &Key, other: &Panel) {
        let _ = self.set(key, &other.get(key));
    }
}

impl Panel {
    pub fn get(&self, key: &Key) -> String {
        let name = |backend: Backend| format!("{backend:?}").to_lowercase();
        match key {
            Key::Model | Key::Effort | Key::Plan => String::new(),
            Key::Security => self.security.to_string(),
            Key::Compaction if self.compaction == 0 => on_or_off(false),
            Key::Compaction => format!("{}%", self.compaction),
            Key::Web => on_or_off(self.web),
            Key::WebSearch => name(self.web_search),
            Key::WebFetch => name(self.web_fetch),
            Key::GlobalMemory => on_or_off(self.memory.global),
            Key::ProjectMemory => on_or_off(self.memory.project),
            Key::SkillsOnDemand => on_or_off(self.skills_on_demand),
            Key::ToolDiscovery => on_or_off(self.tool_discovery),
            Key::ToolDescriptions => self.tool_descriptions.clone().unwrap_or_else(|| on_or_off(false)),
            Key::RolelessSubagents => on_or_off(self.roleless_subagents),
            Key::Tool(name) => on_or_off(self.tools.contains(name)),
            Key::Skill(name) => on_or_off(self.skills.contains(name)),
            Key::Mcp(name) => on_or_off(self.mcp.contains(name)),
            Key::Hook(name) => on_or_off(self.hooks.contains(name)),
            Key::Lsp(name) => on_or_off(self.lsp.contains(name)),
        }
    }

    pub fn is_on(&self, key: &Key) -> bool {
        self.get(key) == on_or_off(true)
    }

    pub fn differences(&self, other: &Self) -> Vec<Key> {
        Key::of_panels([self, other]).into_iter().filter(|key| self.get(key) != other.get(key)).collect()
    }
}

fn on_or_off(is_on: bool) -> String {
    if is_on { "on" } else { "off" }.into()
}

fn backend(value: &str, choices: &[&str]) -> Result<Backend, String> {
    if choices.contains(&value) { variant(value) } else { Err(format!("it is one of {}", choices.join(", "))) }
}

fn percentage(value: &str, switch: Option<bool>) -> Result<u8, String> {
    let typed = || value.trim_end_matches('%').parse().ok().filter(|percent| COMPACTION_PERCENT.contains(percent));
    let (least, most) = COMPACTION_PERCENT.into_inner();
    let switched = switch.map(|is_on| if is_on { Panel::default().compaction } else { 0 });
    switched.or_else(typed).ok_or(format!("it is off, or a percentage from {least} to {most}"))
}
