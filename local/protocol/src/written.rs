//! Messages as a person writes them, in a timeline or a template.

use mework_models::Image;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use ts_rs::TS;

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
    pub fn text_mut(&mut self) -> Option<&mut String> {
        match self {
            Self::System { text } | Self::User { text, .. } | Self::Reasoning { text } | Self::Reply { text } => {
                Some(text)
            }
            Self::ToolCall { .. } => None,
        }
    }

    pub fn images(&self) -> &[Image] {
        match self {
            Self::User { images, .. } | Self::ToolCall { images, .. } => images,
            _ => &[],
        }
    }

    pub fn images_mut(&mut self) -> &mut [Image] {
        match self {
            Self::User { images, .. } | Self::ToolCall { images, .. } => images,
            _ => &mut [],
        }
    }
}
