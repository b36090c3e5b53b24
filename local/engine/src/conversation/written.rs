//! Messages as a person writes them, in a timeline or a template. A call written this way is never run.

use std::sync::Arc;

use mework_models::{Content, Image, ToolCall};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use ts_rs::TS;

use crate::{CallEntry, CallResult, Entry, Item, Record, prompts, redactor::Redactor, tools};

/// Far beyond any model's context.
pub const MAX_MESSAGE_BYTES: usize = 8 * 1024 * 1024;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(tag = "kind", rename_all = "snake_case", deny_unknown_fields)]
pub enum Written {
    System {
        text: String,
    },
    User {
        text: String,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        images: Vec<Image>,
    },
    Reasoning {
        text: String,
    },
    Reply {
        text: String,
    },
    ToolCall {
        tool: String,
        /// A JSON object, as text.
        #[serde(default, deserialize_with = "text_or_object")]
        arguments: String,
        result: String,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        is_error: bool,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        images: Vec<Image>,
    },
}

fn text_or_object<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    Value::deserialize(deserializer).map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned))
}

impl Written {
    /// `None` for what only made sense in its own conversation.
    pub(crate) fn of(item: &Item) -> Option<Self> {
        let written = match item.clone() {
            Item::System { text } => Self::System { text },
            Item::User(Content { text, images }) => Self::User { text, images },
            Item::Reasoning { text, .. } => Self::Reasoning { text },
            Item::Reply { text, .. } => Self::Reply { text },
            Item::ToolCall(entry) => {
                let CallResult { content, is_error, .. } =
                    entry.result.unwrap_or_else(|| CallResult::error(prompts::MAY_HAVE_RUN));
                let arguments = Value::from(entry.call.parsed_arguments().unwrap_or_default()).to_string();
                Self::ToolCall {
                    tool: entry.call.name,
                    arguments,
                    result: content.text,
                    is_error,
                    images: content.images,
                }
            }
            Item::Notice { .. } | Item::ToolsAdded { .. } | Item::Hook(_) => return None,
        };
        written.check().is_ok().then_some(written)
    }

    pub(crate) fn text_mut(&mut self) -> Option<&mut String> {
        match self {
            Self::System { text } | Self::User { text, .. } | Self::Reasoning { text } | Self::Reply { text } => {
                Some(text)
            }
            Self::ToolCall { .. } => None,
        }
    }

    pub(super) fn redacted(mut self, redactor: &Redactor) -> Self {
        if let Self::ToolCall { arguments, result, .. } = &mut self {
            *arguments = redactor.redact(arguments);
            *result = redactor.redact(result);
        } else if let Some(text) = self.text_mut() {
            *text = redactor.redact(text);
        }
        self
    }

    pub(crate) fn images(&self) -> &[Image] {
        match self {
            Self::User { images, .. } | Self::ToolCall { images, .. } => images,
            _ => &[],
        }
    }

    pub(crate) fn images_mut(&mut self) -> &mut [Image] {
        match self {
            Self::User { images, .. } | Self::ToolCall { images, .. } => images,
            _ => &mut [],
        }
    }

    /// Refuses what a provider would.
    pub(crate) fn check(&self) -> Result<(), String> {
        let text = match self {
            Self::System { text } | Self::User { text, .. } | Self::Reasoning { text } | Self::Reply { text } => text,
            Self::ToolCall { tool, arguments, result, .. } => {
                if *tool != tools::sendable_name(tool) {
                    return Err(format!("{tool:?} is not a tool's name: up to 64 letters, digits, _ and -"));
                }
                if !arguments.trim().is_empty() {
                    serde_json::from_str::<Map<String, Value>>(arguments)
                        .map_err(|error| format!("the arguments are not a JSON object ({error})"))?;
                }
                result
            }
        };
        self.images().iter().try_for_each(tools::images::check)?;
        match text {
            _ if text.len() > MAX_MESSAGE_BYTES => Err("the message is over the limit of 8 MiB".into()),
            _ if text.trim().is_empty() && !matches!(self, Self::ToolCall { .. }) => Err("the message is empty".into()),
            _ => Ok(()),
        }
    }

    pub(crate) fn into_entry(self, id: u32) -> Entry {
        let item = match self {
            Self::System { text } => Item::System { text },
            Self::User { text, images } => Item::User(Content { text, images }),
            Self::Reasoning { text } => Item::Reasoning { text, replay: None },
            Self::Reply { text } => Item::Reply { text, replay: None },
            Self::ToolCall { tool, arguments, result, is_error, images } => {
                let parsed = tools::parse(tools::all(), &tool, &arguments, usize::MAX);
                Item::ToolCall(Box::new(CallEntry {
                    is_command: tools::is_shell(&tool),
                    call: ToolCall { id: format!("written_{id}"), name: tool, arguments },
                    summary: parsed.map(|parsed| parsed.summary()).unwrap_or_default(),
                    result: Some(CallResult {
                        content: Content { text: result, images },
                        is_error,
                        ..CallResult::default()
                    }),
                    ..CallEntry::default()
                }))
            }
        };
        Entry { id, group: id, by_hand: true, item }
    }
}

impl Record {
    /// The timeline that a template makes.
    pub(crate) fn open_with(&mut self, template: &[Written]) -> Vec<Arc<Entry>> {
        let first = self.next_entry;
        self.next_entry += template.len() as u32;
        self.template_length = Some(template.len());
        (first..).zip(template).map(|(id, written)| Arc::new(written.clone().into_entry(id))).collect()
    }
}
