//! The tool lock: which changes would make a provider read the whole conversation again. It is a pure function of the
//! last request, the settings and the clock.

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};
use mework_models::Model;
use mework_protocol::settings::{Backend, Key, Mark, Panel, Settings};
use mework_store::part::Part;
use serde::{Deserialize, Serialize};

const USUAL_CACHE_MINUTES: u32 = 30;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LastRequest {
    /// `PROVIDER/MODEL`
    pub model_name: String,
    pub model: Model,
    pub at: Timestamp,
    pub panel: Panel,
    /// Every tool that it offered, and those of them that were appended instead of declared.
    pub tools: BTreeSet<String>,
    pub appended: BTreeSet<String>,
    /// Entries from this id on are newer.
    pub next_entry: u32,
    /// Its prompt and its reply together.
    pub tokens: u64,
    /// The web settings whose native backend has been used.
    #[serde(default)]
    pub native_uses: BTreeSet<Key>,
}

impl Part for LastRequest {
    const KIND: &'static str = "last_request";
}

pub struct Lock<'a> {
    pub last: &'a LastRequest,
    /// `None` once the cache is cold.
    pub warm_until: Option<Timestamp>,
}

impl<'a> Lock<'a> {
    /// The lock belongs to the model that sent the last request. With another there is none.
    pub fn of(last: Option<&'a LastRequest>, model_name: &str, now: Timestamp) -> Option<Self> {
        let last = last.filter(|last| last.model_name == model_name)?;
        let lifetime = SignedDuration::from_mins(last.model.cache_minutes.unwrap_or(USUAL_CACHE_MINUTES).into());
        let cold_at = last.at.checked_add(lifetime).unwrap_or(Timestamp::MAX);
        Some(Self { last, warm_until: (now < cold_at).then_some(cold_at) })
    }

    /// What stands against `key` differing from what the last request had.
    pub fn guard(&self, key: &Key) -> Option<Mark> {
        let sent = &self.last.panel;
        let is_ours = |backend| sent.web && !matches!(backend, Backend::None | Backend::Native);
        let invalidates = match key {
            _ if self.last.native_uses.contains(key) => return Some(Mark::Gray),
            Key::Model
            | Key::Security
            | Key::Effort
            | Key::Plan
            | Key::Compaction
            | Key::RolelessSubagents
            | Key::Lsp(_) => {
                return None;
            }
            // What is turned on is appended.
            Key::Tool(_) | Key::Web | Key::Skill(_) => sent.is_on(key),
            Key::WebSearch => is_ours(sent.web_search),
            Key::WebFetch => is_ours(sent.web_fetch),
            Key::GlobalMemory
            | Key::ProjectMemory
            | Key::SkillsOnDemand
            | Key::ToolDiscovery
            | Key::ToolDescriptions
            | Key::Mcp(_)
            | Key::Hook(_) => true,
        };
        if !self.last.model.mid_conversation_tools && !matches!(key, Key::Skill(_)) {
            return Some(Mark::Gray);
        }
        (invalidates && self.warm_until.is_some()).then_some(Mark::Orange)
    }

    /// A row that has been changed already is not marked: changing it back is what keeps the cache.
    pub fn mark(&self, key: &Key, panel: &Panel) -> Option<Mark> {
        self.guard(key).filter(|_| panel.get(key) == self.last.panel.get(key))
    }

    /// The guarded settings that are not as they were sent.
    pub fn breaches(&self, panel: &Panel) -> Vec<Key> {
        panel.differences(&self.last.panel).into_iter().filter(|key| self.guard(key).is_some()).collect()
    }

    /// For a return to the lock's model. Returns what was undone.
    pub fn restore(&self, settings: &mut Settings) -> Vec<Key> {
        let breaches = self.breaches(&settings.panel);
        breaches.iter().for_each(|key| settings.copy(key, &self.last.panel));
        breaches
    }

    /// In US dollars, if the price is known.
    pub fn cost_of_a_miss(&self) -> Option<f64> {
        self.last.model.cost_of_cache_miss(self.last.tokens)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SENT: Timestamp = Timestamp::UNIX_EPOCH;

    fn request(takes_tools_later: bool) -> LastRequest {
        LastRequest {
            model_name: "lab/m".into(),
            model: Model { mid_conversation_tools: takes_tools_later, ..Model::default() },
            at: SENT,
            panel: Panel { tools: ["read".into()].into(), ..Panel::default() },
            tools: BTreeSet::new(),
            appended: BTreeSet::new(),
            next_entry: 1,
            tokens: 1_000,
            native_uses: BTreeSet::new(),
        }
    }

    fn lock(last: &LastRequest, minutes_later: i64) -> Lock<'_> {
        Lock::of(Some(last), "lab/m", SENT + SignedDuration::from_mins(minutes_later)).unwrap()
    }

    fn tool(name: &str) -> Key {
        Key::Tool(name.into())
    }

    #[test]
    fn only_the_model_that_sent_the_last_request_has_a_lock() {
        assert!(Lock::of(None, "lab/m", SENT).is_none());
        assert!(Lock::of(Some(&request(true)), "lab/other", SENT).is_none());
    }

    #[test]
    fn taking_a_tool_away_costs_the_cache_while_that_is_warm_and_adding_one_is_free() {
        let last = request(true);
        assert_eq!(lock(&last, 29).guard(&tool("read")), Some(Mark::Orange));
        assert_eq!(lock(&last, 30).guard(&tool("read")), None);
        assert_eq!(lock(&last, 0).guard(&tool("write")), None);
    }

    #[test]
    fn a_model_that_takes_no_tools_later_keeps_its_tools_for_good_and_its_level_is_free() {
        let last = request(false);
        for key in [tool("read"), tool("write"), Key::Web] {
            assert_eq!(lock(&last, 1_000).guard(&key), Some(Mark::Gray), "{key}");
        }
        assert_eq!(lock(&last, 0).guard(&Key::Security), None);
    }

    #[test]
    fn a_providers_own_search_is_fixed_once_it_has_been_used() {
        let mut last = request(true);
        assert_eq!(lock(&last, 0).guard(&Key::WebSearch), None);
        last.native_uses.insert(Key::WebSearch);
        assert_eq!(lock(&last, 1_000).guard(&Key::WebSearch), Some(Mark::Gray));
    }

    #[test]
    fn what_was_changed_is_no_longer_marked_and_only_that_is_restored() {
        let last = request(true);
        let lock = lock(&last, 0);
        let panel = Panel { tools: ["write".into()].into(), compaction: 50, ..Panel::default() };
        assert_eq!(lock.mark(&tool("read"), &panel), None);
        let mut settings = Settings { panel, ..Settings::default() };
        assert_eq!(lock.restore(&mut settings), [tool("read")]);
        assert_eq!(settings.panel.tools, ["read".into(), "write".into()].into());
        assert_eq!(settings.panel.compaction, 50);
    }
}
