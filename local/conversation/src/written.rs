//! Messages as a person writes them, in a timeline or a template. A call written this way is never run.

use std::sync::Arc;

use mework_config::redactor::Redactor;
use mework_models::{Content, ToolCall};
use mework_protocol::{
    settings::is_shell,
    timeline::{CallEntry, CallResult, Entry, Item},
    written::Written,
};
use mework_store::record::Record;
use serde_json::{Map, Value};

use crate::{
    known_tools::{self, KnownTools},
    prompts,
};

/// Far beyond any model's context.
pub const MAX_MESSAGE_BYTES: usize = 8 * 1024 * 1024;

/// `None` for what only made sense in its own conversation.
pub fn from_item(item: &Item) -> Option<Written> {
    let written = match item.clone() {
        Item::System { text } => Written::System { text },
        Item::User(Content { text, images }) => Written::User { text, images },
        Item::Reasoning { text, .. } => Written::Reasoning { text },
        Item::Reply { text, .. } => Written::Reply { text },
        Item::ToolCall(entry) => {
            let CallResult { content, is_error, .. } =
                entry.result.unwrap_or_else(|| CallResult::error(prompts::MAY_HAVE_RUN));
            let arguments = Value::from(entry.call.parsed_arguments().unwrap_or_default()).to_string();
            Written::ToolCall {
                tool: entry.call.name,
                arguments,
                result: content.text,
                is_error,
                images: content.images,
            }
        }
        Item::Notice { .. } | Item::ToolsAdded { .. } | Item::Hook(_) => return None,
    };
    check(&written).is_ok().then_some(written)
}

pub(super) fn redacted(mut written: Written, redactor: &Redactor) -> Written {
    if let Written::ToolCall { arguments, result, .. } = &mut written {
        *arguments = redactor.redact(arguments);
        *result = redactor.redact(result);
    } else if let Some(text) = written.text_mut() {
        *text = redactor.redact(text);
    }
    written
}

/// Refuses what a provider would.
pub fn check(written: &Written) -> Result<(), String> {
    let text = match written {
        Written::System { text }
        | Written::User { text, .. }
        | Written::Reasoning { text }
        | Written::Reply { text } => text,
        Written::ToolCall { tool, arguments, result, .. } => {
            if *tool != known_tools::sendable_name(tool) {
                return Err(format!("{tool:?} is not a tool's name: up to 64 letters, digits, _ and -"));
            }
            if !arguments.trim().is_empty() {
                serde_json::from_str::<Map<String, Value>>(arguments)
                    .map_err(|error| format!("the arguments are not a JSON object ({error})"))?;
            }
            result
        }
    };
    written.images().iter().try_for_each(mework_images::check)?;
    match text {
        _ if text.len() > MAX_MESSAGE_BYTES => Err("the message is over the limit of 8 MiB".into()),
        _ if text.trim().is_empty() && !matches!(written, Written::ToolCall { .. }) => {
            Err("the message is empty".into())
        }
        _ => Ok(()),
    }
}

pub(super) fn into_entry(tools: &dyn KnownTools, written: Written, id: u32) -> Entry {
    let item = match written {
        Written::System { text } => Item::System { text },
        Written::User { text, images } => Item::User(Content { text, images }),
        Written::Reasoning { text } => Item::Reasoning { text, replay: None },
        Written::Reply { text } => Item::Reply { text, replay: None },
        Written::ToolCall { tool, arguments, result, is_error, images } => Item::ToolCall(Box::new(CallEntry {
            is_command: is_shell(&tool),
            summary: tools.summary(&tool, &arguments),
            call: ToolCall { id: format!("written_{id}"), name: tool, arguments },
            result: Some(CallResult { content: Content { text: result, images }, is_error, ..CallResult::default() }),
            ..CallEntry::default()
        })),
    };
    Entry { id, group: id, by_hand: true, item }
}

/// The timeline that a template makes in the conversation with this record.
pub fn timeline_of(tools: &dyn KnownTools, record: &mut Record, template: &[Written]) -> Vec<Arc<Entry>> {
    let first = record.next_entry;
    record.next_entry += template.len() as u32;
    record.template_length = Some(template.len());
    (first..).zip(template).map(|(id, written)| into_entry(tools, written.clone(), id).into()).collect()
}
