//! The ways in which a request can bend to a server. A vendor's row names those that it is known to need. Any other
//! is made when a refusal calls for it.

use std::fmt;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::{Error, ErrorKind, Protocol};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, TS)]
#[serde(rename_all = "kebab-case")]
pub enum Adjustment {
    NoBetas,
    NoEagerInput,
    NoThinking,
    NoSummaries,
    NoEncryptedReasoning,
    UsualEfforts,
    NoEffort,
    NoStreamOptions,
    NoImages,
    NoOutputLimit,
    ShortReplies,
    NoCacheMarkers,
    NoCacheKey,
    CacheKey,
    MaxCompletionTokens,
    ShortIds,
    NineCharacterIds,
    NoUserAfterTool,
    AlternatingRoles,
    ReasoningInEveryReply,
    SignedCalls,
}

struct Row {
    adjustment: Adjustment,
    protocols: &'static [Protocol],
    /// In lower case. A refusal that has one of them calls for it.
    phrases: &'static [&'static str],
    effect: &'static str,
}

const ANY: &[Protocol] = &[Protocol::Anthropic, Protocol::OpenaiChat, Protocol::OpenaiResponses];
const ANTHROPIC: &[Protocol] = &[Protocol::Anthropic];
const CHAT: &[Protocol] = &[Protocol::OpenaiChat];
const RESPONSES: &[Protocol] = &[Protocol::OpenaiResponses];
const OPENAI: &[Protocol] = &[Protocol::OpenaiChat, Protocol::OpenaiResponses];

const EFFORT: &[&str] = &[
    "reasoning_effort",
    "reasoning.effort",
    "reasoningeffort",
    "output_config",
    "effort parameter",
    "effort level",
    "does not support thinking",
];

/// Where one refusal fits two rows, the one that gives up less comes first.
const ROWS: &[Row] = &[
    Row {
        adjustment: Adjustment::NoBetas,
        protocols: ANTHROPIC,
        phrases: &["anthropic-beta", "anthropic_beta", "beta flag", "beta header", "block_binding"],
        effect: "sends no beta features, so a tool that is turned on later costs the cache",
    },
    Row {
        adjustment: Adjustment::NoEagerInput,
        protocols: ANTHROPIC,
        phrases: &["eager_input_streaming"],
        effect: "lets the provider hold back a call until it is whole",
    },
    Row {
        adjustment: Adjustment::NoThinking,
        protocols: ANTHROPIC,
        phrases: &["adaptive", "thinking.type", "thinking: extra"],
        effect: "does not ask for thinking",
    },
    Row {
        adjustment: Adjustment::NoSummaries,
        protocols: RESPONSES,
        phrases: &["reasoning.summary", "reasoning summaries"],
        effect: "does not ask for summaries of the reasoning",
    },
    Row {
        adjustment: Adjustment::NoEncryptedReasoning,
        protocols: RESPONSES,
        phrases: &["encrypted content is not supported", "reasoning.encrypted_content"],
        effect: "does not ask for encrypted reasoning",
    },
    Row {
        adjustment: Adjustment::UsualEfforts,
        protocols: ANY,
        phrases: EFFORT,
        effect: "sends only the efforts low, medium and high",
    },
    Row { adjustment: Adjustment::NoEffort, protocols: ANY, phrases: EFFORT, effect: "sends no effort" },
    Row {
        adjustment: Adjustment::NoStreamOptions,
        protocols: CHAT,
        phrases: &["stream_options"],
        effect: "does not ask for a count of tokens",
    },
    Row {
        adjustment: Adjustment::MaxCompletionTokens,
        protocols: CHAT,
        phrases: &["max_completion_tokens"],
        effect: "sends max_completion_tokens in place of max_tokens",
    },
    Row {
        adjustment: Adjustment::NoOutputLimit,
        protocols: ANY,
        phrases: &["max_tokens", "max_output_tokens", "max_completion_tokens"],
        effect: "asks for replies of the usual length",
    },
    Row {
        adjustment: Adjustment::ShortReplies,
        protocols: ANTHROPIC,
        phrases: &["max_tokens"],
        effect: "asks for replies of at most 4,096 tokens",
    },
    Row {
        adjustment: Adjustment::NoCacheMarkers,
        protocols: ANY,
        phrases: &["cache_control"],
        effect: "marks nothing for the cache",
    },
    Row {
        adjustment: Adjustment::NoCacheKey,
        protocols: OPENAI,
        phrases: &["prompt_cache_key"],
        effect: "sends no prompt_cache_key",
    },
    Row { adjustment: Adjustment::CacheKey, protocols: CHAT, phrases: &[], effect: "sends a prompt_cache_key" },
    Row { adjustment: Adjustment::NoImages, protocols: ANY, phrases: &[], effect: "sends no images" },
    Row {
        adjustment: Adjustment::ShortIds,
        protocols: OPENAI,
        phrases: &["maximum length 40", "maximum length 64"],
        effect: "shortens the long ids of calls",
    },
    Row {
        adjustment: Adjustment::NineCharacterIds,
        protocols: CHAT,
        phrases: &["length of 9", "length 9"],
        effect: "gives calls ids of nine letters and digits",
    },
    Row {
        adjustment: Adjustment::NoUserAfterTool,
        protocols: CHAT,
        phrases: &["after role 'tool'"],
        effect: "sends no user's message right after a tool's",
    },
    Row {
        adjustment: Adjustment::AlternatingRoles,
        protocols: CHAT,
        phrases: &["roles must alternate"],
        effect: "has the user and the model speak in turn",
    },
    Row {
        adjustment: Adjustment::ReasoningInEveryReply,
        protocols: CHAT,
        phrases: &[
            "in the thinking mode must be passed back",
            "reasoning_content is missing",
            "missing `reasoning_content`",
        ],
        effect: "gives blank reasoning to each reply that has none",
    },
    Row {
        adjustment: Adjustment::SignedCalls,
        protocols: CHAT,
        phrases: &["missing a thought_signature"],
        effect: "marks the calls that the model did not sign",
    },
];

impl Adjustment {
    pub(crate) fn called_for(refusal: &Error, protocol: Protocol) -> impl Iterator<Item = Self> {
        let fits = move |row: &&Row| {
            refusal.kind == ErrorKind::Rejected && row.protocols.contains(&protocol) && refusal.mentions(row.phrases)
        };
        ROWS.iter().filter(fits).map(|row| row.adjustment)
    }

    /// What Mework then does, to follow its name in a sentence.
    pub fn effect(self) -> &'static str {
        ROWS.iter().find(|row| row.adjustment == self).map_or("adjusts its requests", |row| row.effect)
    }
}

impl fmt::Display for Adjustment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_manual_has_each_one() {
        let manual = include_str!("../../../docs/models.md");
        for row in ROWS {
            assert!(manual.contains(&format!("`{}`", row.adjustment)), "{}", row.adjustment);
        }
    }
}
