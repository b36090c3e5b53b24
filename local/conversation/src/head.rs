//! What a request has before its history, besides the system prompt and the built-in tools. While the cache is warm it
//! stays as it is, and what has changed on disk is appended to the timeline instead.

use mework_formats::digest;
use mework_protocol::{
    settings::{Key, Panel},
    timeline::{Entry, Item, PassageMark, Topic},
};
use mework_store::part::Part;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::prompts::{self, Wording};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Head {
    /// The date, the workspaces and their state in Git. It is written once, since a date that moved would void the cache.
    pub briefing: String,
    pub passages: Vec<Passage>,
    pub mcp_tools: Vec<McpTool>,
    /// Passages that were appended before this entry are in the head now, or are gone.
    pub since: u32,
    /// What it was drawn up with.
    pub panel: Panel,
    pub wording: String,
    /// The servers and hooks that could have been selected, by name.
    pub choices: Vec<(Key, String)>,
}

impl Part for Head {
    const KIND: &'static str = "head";
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Passage {
    pub chapter: Chapter,
    /// The same for each version of it.
    pub key: String,
    /// For people.
    pub title: String,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Chapter {
    Instructions,
    Memory,
    SkillList,
    SkillBodies,
    Servers,
    DeferredTools,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct McpTool {
    /// As the model calls it.
    pub name: String,
    /// The server's key, and its own name for the tool.
    pub server: String,
    pub own_name: String,
    pub machine: String,
    pub description: String,
    pub schema: Value,
    pub is_read_only: bool,
    pub always_asks: bool,
}

impl Chapter {
    fn render(self, wording: &Wording, texts: &[&str]) -> String {
        let (heading, divider) = match self {
            Self::Instructions => (prompts::INSTRUCTIONS, "\n\n"),
            Self::Memory => (prompts::MEMORY, "\n\n"),
            Self::SkillList => (prompts::SKILL_LIST, "\n"),
            Self::SkillBodies => (prompts::SKILL_BODIES, "\n\n---\n\n"),
            Self::Servers => (prompts::SERVERS, "\n"),
            Self::DeferredTools => (prompts::DEFERRED_TOOLS, "\n"),
        };
        format!("{}\n\n{}", wording.say(heading, &[]), texts.join(divider)).trim().into()
    }
}

impl Passage {
    pub fn notice(&self, wording: &Wording, topic: Topic) -> Item {
        let mark = PassageMark { key: self.key.clone(), title: self.title.clone(), digest: digest(&self.text) };
        Item::Notice { text: self.chapter.render(wording, &[&self.text]), topic: Some(topic), passage: Some(mark) }
    }
}

impl Head {
    /// What follows the system prompt.
    pub fn texts(&self, wording: &Wording) -> impl Iterator<Item = String> {
        let chapters = self.passages.chunk_by(|one, other| one.chapter == other.chapter).map(|passages| {
            passages[0]
                .chapter
                .render(wording, &passages.iter().map(|passage| passage.text.as_str()).collect::<Vec<_>>())
        });
        [self.briefing.clone()].into_iter().chain(chapters).filter(|text| !text.is_empty())
    }

    pub fn replaces(&self, entry: &Entry) -> bool {
        entry.id < self.since && entry.item.topic() == Some(Topic::Passage)
    }
}
