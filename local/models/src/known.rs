//! What Mework knows of models, and what it assumes of one that it does not know.
//!
//! Ids are from the vendors' Python SDKs (`anthropic` 2.25.0, `openai` 3.76.1); limits, efforts and prices are from the
//! table in `litellm` 1.115.1. Any other id can be used too, and described in `config.toml`.

use crate::{
    Effort::{self, High, Low, Max, Medium, Minimal, Xhigh},
    Model, Price,
};

/// Input, output, cache read, cache write.
type Rates = [f64; 4];

struct Known {
    id: &'static str,
    window: u64,
    /// `None` leaves it to the provider.
    max_output: Option<u64>,
    efforts: Option<&'static [Effort]>,
    reasoning: bool,
    mid_conversation_tools: bool,
    vision: bool,
    cache_minutes: Option<u32>,
    rates: Rates,
    long_prompt: Option<(u64, Rates)>,
}

const LOW_TO_HIGH: Option<&[Effort]> = Some(&[Low, Medium, High]);
const LOW_TO_MAX: Option<&[Effort]> = Some(&[Low, Medium, High, Xhigh, Max]);
const NONE_TO_MAX: Option<&[Effort]> = Some(&[Effort::None, Low, Medium, High, Xhigh, Max]);
/// The families whose ids say how new a model is.
const FAMILIES: [&str; 4] = ["claude", "gpt", "gemini", "grok"];
/// Before an id, these mean the same model at the same price.
const SAME_PRICE: [&str; 2] = ["global.anthropic.", "google/"];

const fn other(id: &'static str, window: u64, rates: Rates) -> Known {
    Known {
        id,
        window,
        max_output: None,
        efforts: None,
        reasoning: false,
        mid_conversation_tools: false,
        vision: true,
        cache_minutes: None,
        rates,
        long_prompt: None,
    }
}

const fn claude(id: &'static str, rates: Rates) -> Known {
    Known {
        max_output: Some(128_000),
        efforts: LOW_TO_MAX,
        reasoning: true,
        mid_conversation_tools: true,
        cache_minutes: Some(5),
        ..other(id, 1_000_000, rates)
    }
}

const fn claude_4_6(id: &'static str, rates: Rates) -> Known {
    Known { efforts: Some(&[Low, Medium, High, Max]), mid_conversation_tools: false, ..claude(id, rates) }
}

/// These think only on a budget, which Mework does not ask for.
const fn claude_4_5(id: &'static str, rates: Rates) -> Known {
    Known { max_output: Some(64_000), efforts: Some(&[]), cache_minutes: Some(5), ..other(id, 200_000, rates) }
}

const fn gpt(id: &'static str, rates: Rates, long_rates: Rates) -> Known {
    Known { window: 922_000, cache_minutes: Some(30), long_prompt: Some((272_000, long_rates)), ..claude(id, rates) }
}

/// Of two models that are as new, the first is the one that an unknown line of the family takes after.
const KNOWN: &[Known] = &[
    claude("claude-opus-5-5", [4.0, 20.0, 0.2, 5.0]),
    claude("claude-fable-5-2", [8.0, 40.0, 0.2, 10.0]),
    claude("claude-sonnet-5-5", [2.0, 10.0, 0.1, 2.5]),
    Known {
        long_prompt: Some((100_000, [0.5, 2.5, 0.05, 0.625])),
        ..claude("claude-haiku-5-5", [0.1, 0.5, 0.01, 0.125])
    },
    Known { mid_conversation_tools: false, ..claude("claude-opus-4-7", [5.0, 25.0, 0.5, 6.25]) },
    claude_4_6("claude-opus-4-6", [5.0, 25.0, 0.5, 6.25]),
    claude_4_6("claude-sonnet-4-6", [3.0, 15.0, 0.3, 3.75]),
    claude_4_5("claude-haiku-4-5", [1.0, 5.0, 0.1, 1.25]),
    gpt("gpt-6.2-sol", [2.0, 10.0, 0.1, 2.5], [4.0, 15.0, 0.2, 5.0]),
    gpt("gpt-6.2-astra", [8.0, 40.0, 0.4, 10.0], [16.0, 60.0, 0.8, 20.0]),
    Known { efforts: NONE_TO_MAX, ..gpt("gpt-6.1-terra", [1.0, 5.0, 0.05, 1.25], [2.0, 7.5, 0.1, 2.5]) },
    Known { efforts: NONE_TO_MAX, ..gpt("gpt-6-luna", [0.1, 0.5, 0.01, 0.125], [0.2, 0.75, 0.02, 0.25]) },
    Known {
        efforts: Some(&[Effort::None, Low, Medium, High, Xhigh]),
        reasoning: true,
        ..other("gpt-5.2", 272_000, [1.75, 14.0, 0.175, 1.75])
    },
    Known { efforts: LOW_TO_HIGH, ..other("gemini-4-carbon", 1_048_576, [4.0, 20.0, 0.2, 4.0]) },
    Known { efforts: Some(&[Low, Medium, High, Xhigh]), ..other("gemini-4-neon", 1_048_576, [3.0, 15.0, 0.15, 3.0]) },
    Known { efforts: LOW_TO_HIGH, ..other("gemini-3.8-flash", 1_048_576, [0.75, 3.75, 0.075, 0.75]) },
    Known {
        efforts: Some(&[Minimal, Low, Medium, High]),
        ..other("gemini-3.5-flash", 1_048_576, [1.5, 9.0, 0.15, 1.5])
    },
    Known { vision: false, ..other("deepseek-v4-pro", 1_000_000, [1.32, 3.96, 0.044, 1.32]) },
    other("deepseek-flash", 1_000_000, [0.3, 1.2, 0.006, 0.3]),
    Known { efforts: Some(&[Low, High, Max]), ..other("kimi-k3", 1_048_576, [3.0, 15.0, 0.3, 3.0]) },
    Known { efforts: LOW_TO_HIGH, ..other("mistral-large-latest", 1_048_576, [0.7, 2.1, 0.07, 0.7]) },
    Known { efforts: Some(&[Effort::None, High]), ..other("mistral-small-latest", 262_144, [0.15, 0.6, 0.015, 0.15]) },
    Known { long_prompt: Some((200_000, [4.0, 12.0, 1.0, 4.0])), ..other("grok-4.7", 500_000, [2.0, 6.0, 0.5, 2.0]) },
];

fn exactly(id: &str) -> Option<&'static Known> {
    let id = SAME_PRICE.iter().find_map(|prefix| id.strip_prefix(prefix)).unwrap_or(id);
    KNOWN.iter().find(|known| known.id == id)
}

pub fn is_known(id: &str) -> bool {
    exactly(id).is_some()
}

pub fn is_claude(id: &str) -> bool {
    id.contains("claude")
}

/// What an id says, wherever a gateway or a cloud has put it: `us.anthropic.claude-opus-5-6-v1:0`.
struct Lineage {
    family: &'static str,
    /// Such as `opus`.
    line: Option<String>,
    version: (u32, u32),
}

impl Lineage {
    fn of(id: &str) -> Option<Self> {
        let id = id.to_lowercase();
        let mut words = id.split(|c: char| !c.is_ascii_alphanumeric());
        let family = words.find_map(|word| FAMILIES.into_iter().find(|family| *family == word))?;
        let words: Vec<&str> = words.collect();
        // A larger number is a date, a size, or Azure's way to write 3.5.
        let number = |word: &&str| word.parse::<u32>().ok().filter(|number| *number < 20);
        // The version stands first, or right after the line.
        let at = words.iter().take(2).position(|word| number(word).is_some())?;
        let version = (number(&words[at])?, words.get(at + 1).and_then(number).unwrap_or(0));
        let line = words.iter().find(|word| word.chars().all(char::is_alphabetic)).map(|word| (*word).to_owned());
        Some(Self { family, line, version })
    }
}

/// The newest of its family that is no newer than it: of its own line, if that has one of the same generation.
fn closest_relative(id: &str) -> Option<&'static Known> {
    let own = Lineage::of(id)?;
    let relatives = KNOWN.iter().filter_map(|known| Some((known, Lineage::of(known.id)?)));
    let older = relatives.filter(|(_, other)| other.family == own.family && other.version <= own.version);
    let closest = older.rev().max_by_key(|(_, other)| (other.version.0, other.line == own.line, other.version.1));
    closest.map(|(known, _)| known)
}

/// What we know of a model, or of its closest relative, or else safe assumptions. A relative's price is not assumed.
/// `cache_minutes` is the user's choice, if any.
pub fn model(id: &str, cache_minutes: Option<u32>) -> Model {
    let unknown = Model { id: id.into(), cache_minutes, vision: true, ..Model::default() };
    let Some(like) = exactly(id).or_else(|| closest_relative(id)) else { return unknown };
    let mut model = Model {
        context_window: Some(like.window),
        max_output: like.max_output,
        efforts: like.efforts.map(<[Effort]>::to_vec),
        reasoning: like.reasoning,
        mid_conversation_tools: like.mid_conversation_tools,
        vision: like.vision,
        cache_minutes: cache_minutes.or(like.cache_minutes),
        ..unknown
    };
    if is_known(id) {
        // Anthropic charges twice the input price to cache for an hour.
        let caches_for_an_hour = is_claude(id) && model.wants_hour_cache();
        let price = |[input, output, read, write]: Rates| {
            let write = if caches_for_an_hour { 2.0 * input } else { write };
            Price { input, output, cache_read: Some(read), cache_write: Some(write) }
        };
        model.price = Some(price(like.rates));
        model.long_prompt_price = like.long_prompt.map(|(above, rates)| (above, price(rates)));
    }
    model
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Usage;

    #[test]
    fn a_long_prompt_and_a_long_cache_cost_more() {
        let usage = |input| Usage { input, output: 1_000, cache_read: 100_000, cache_write: 10_000 };
        assert_eq!(model("gpt-6.2-sol", None).cost(usage(5_000)), Some(0.055));
        assert_eq!(model("gpt-6.2-sol", None).cost(usage(200_000)), Some(0.885));
        assert_eq!(model("claude-opus-5-5", None).cost(usage(0)), Some(0.09));
        assert_eq!(model("claude-opus-5-5", Some(60)).cost(usage(0)), Some(0.12));
        assert_eq!(model("unheard-of", None).cost(usage(0)), None);
    }

    #[test]
    fn an_unknown_model_takes_after_its_closest_relative_in_all_but_price() {
        for (id, relative) in [
            ("claude-opus-5-6", Some("claude-opus-5-5")),
            ("claude-saga-6", Some("claude-opus-5-5")),
            ("us.anthropic.claude-sonnet-5-6-v1:0", Some("claude-sonnet-5-5")),
            ("anthropic/claude-haiku-5.5", Some("claude-haiku-5-5")),
            ("claude-sonnet-4-5@20250929", Some("claude-haiku-4-5")),
            ("claude-sonnet-4-20250514", None),
            ("claude-3-5-haiku", None),
            ("gpt-6.3-astra", Some("gpt-6.2-astra")),
            ("gpt-7", Some("gpt-6.2-sol")),
            ("gpt-5.4-mini", Some("gpt-5.2")),
            ("gpt-4o", None),
            ("gpt-35-turbo", None),
            ("openai/gpt-oss-120b", None),
            ("gpt-oss:20b", None),
            ("qwen3:8b", None),
        ] {
            assert_eq!(closest_relative(id).map(|known| known.id), relative, "{id}");
            assert_eq!(model(id, None).price, None, "{id}");
        }
    }

    #[test]
    fn only_an_effort_that_the_model_has_is_sent() {
        let sent = |id, wanted| model(id, None).closest_effort(wanted);
        assert_eq!(sent("gpt-6.2-sol", Effort::None), Some(Low));
        assert_eq!(sent("gpt-6-luna", Minimal), Some(Low));
        assert_eq!(sent("claude-opus-4-6", Xhigh), Some(High));
        assert_eq!(sent("mistral-small-latest", Low), Some(High));
        assert_eq!(sent("claude-haiku-4-5", High), None);
        assert_eq!(sent("unheard-of", Max), Some(Max));
    }
}
