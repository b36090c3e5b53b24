use std::{collections::BTreeSet, fmt, ops::AddAssign, str::FromStr};

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::Adjustment;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, TS)]
pub struct Model {
    pub id: String,
    pub context_window: Option<u64>,
    pub max_output: Option<u64>,
    /// How long the provider keeps a prompt cached. Anthropic is asked for an hour if this is over five minutes.
    pub cache_minutes: Option<u32>,
    /// Send `cache_control` on Chat Completions, as Claude behind a relay needs.
    pub cache_markers: bool,
    /// A tool can be added without changing the declared list. Over Anthropic's protocol, so can a system message.
    pub mid_conversation_tools: bool,
    /// Ask for reasoning and its summary.
    pub reasoning: bool,
    pub vision: bool,
    pub price: Option<Price>,
    /// The price of a whole request whose prompt has more tokens than this.
    pub long_prompt_price: Option<(u64, Price)>,
    /// From the lowest. `None` if it is not known which it has.
    #[serde(default)]
    pub efforts: Option<Vec<Effort>>,
    #[serde(default)]
    pub adjustments: BTreeSet<Adjustment>,
}

/// US dollars per million tokens. Cached tokens cost as much as others unless they have a price of their own.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(deny_unknown_fields)]
pub struct Price {
    pub input: f64,
    pub output: f64,
    pub cache_read: Option<f64>,
    pub cache_write: Option<f64>,
}

/// Tokens. The three kinds of prompt token don't overlap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct Usage {
    pub input: u64,
    pub output: u64,
    pub cache_read: u64,
    pub cache_write: u64,
}

impl Usage {
    pub fn prompt(&self) -> u64 {
        self.input.saturating_add(self.cache_read).saturating_add(self.cache_write)
    }

    /// OpenAI's protocols count cached tokens within the prompt's.
    pub(crate) fn from_totals(
        prompt: &serde_json::Value,
        details: &serde_json::Value,
        output: &serde_json::Value,
    ) -> Self {
        let count = |value: &serde_json::Value| value.as_u64().unwrap_or(0);
        let (cache_read, cache_write) = (count(&details["cached_tokens"]), count(&details["cache_write_tokens"]));
        let input = count(prompt).saturating_sub(cache_read).saturating_sub(cache_write);
        Self { input, output: count(output), cache_read, cache_write }
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, more: Self) {
        self.input = self.input.saturating_add(more.input);
        self.output = self.output.saturating_add(more.output);
        self.cache_read = self.cache_read.saturating_add(more.cache_read);
        self.cache_write = self.cache_write.saturating_add(more.cache_write);
    }
}

impl Model {
    /// OpenAI's are trained on that format, whoever serves them.
    pub fn knows_apply_patch(&self) -> bool {
        let name = self.id.rsplit('/').next().unwrap_or_default().to_lowercase();
        let name = name.trim_start_matches("openai.");
        ["gpt-", "codex", "o3", "o4"].iter().any(|family| name.starts_with(family))
    }

    pub fn adjust(&mut self, adjustment: Adjustment) {
        self.adjustments.insert(adjustment);
        match adjustment {
            Adjustment::NoBetas => self.mid_conversation_tools = false,
            Adjustment::NoThinking => self.reasoning = false,
            Adjustment::UsualEfforts => {
                let usual = [Effort::Low, Effort::Medium, Effort::High];
                self.efforts.get_or_insert(usual.into()).retain(|effort| usual.contains(effort));
            }
            Adjustment::NoCacheMarkers => self.cache_markers = false,
            Adjustment::NoEffort => self.efforts = Some(Vec::new()),
            Adjustment::NoImages => self.vision = false,
            Adjustment::NoOutputLimit => self.max_output = None,
            _ => {}
        }
    }

    pub(crate) fn needs(&self, adjustment: Adjustment) -> bool {
        self.adjustments.contains(&adjustment)
    }

    /// Of two that are as close, the lower, unless that would turn reasoning off. `None` if it has no efforts.
    pub fn closest_effort(&self, wanted: Effort) -> Option<Effort> {
        let Some(efforts) = &self.efforts else { return Some(wanted) };
        let turns_it_off = |effort| effort == Effort::None && wanted != Effort::None;
        efforts.iter().copied().min_by_key(|effort| (turns_it_off(*effort), (*effort as u8).abs_diff(wanted as u8)))
    }

    /// In US dollars, for one request.
    pub fn cost(&self, usage: Usage) -> Option<f64> {
        let long = self.long_prompt_price.filter(|(above, _)| usage.prompt() > *above);
        let price = long.map(|(_, price)| price).or(self.price)?;
        let millionths = usage.input as f64 * price.input
            + usage.output as f64 * price.output
            + usage.cache_read as f64 * price.cache_read.unwrap_or(price.input)
            + usage.cache_write as f64 * price.cache_write.unwrap_or(price.input);
        Some(millionths / 1e6)
    }

    /// What it costs to send a prompt of `tokens` afresh, over reading it from the cache.
    pub fn cost_of_cache_miss(&self, tokens: u64) -> Option<f64> {
        let written = self.cost(Usage { cache_write: tokens, ..Usage::default() })?;
        // With no price for cached tokens, all that is known is what the whole prompt costs.
        let has_cache_price = self.price.is_some_and(|price| price.cache_read.is_some());
        Some(written - if has_cache_price { self.cost(Usage { cache_read: tokens, ..Usage::default() })? } else { 0.0 })
    }

    pub(crate) fn wants_hour_cache(&self) -> bool {
        self.cache_minutes.is_some_and(|minutes| minutes > 5)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "lowercase")]
pub enum Effort {
    None,
    Minimal,
    Low,
    Medium,
    High,
    Xhigh,
    Max,
}

impl Effort {
    pub const ALL: [Self; 7] = [Self::None, Self::Minimal, Self::Low, Self::Medium, Self::High, Self::Xhigh, Self::Max];
}

impl FromStr for Effort {
    type Err = serde::de::value::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::deserialize(serde::de::value::StrDeserializer::new(text))
    }
}

impl fmt::Display for Effort {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
