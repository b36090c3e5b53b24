//! How much of a model's context a timeline takes, and how to make one fit that doesn't.

use std::sync::Arc;

use mework_models::Content;
use mework_protocol::{
    timeline::{Entry, Item, split_opening},
    words,
};

use crate::prompts;

pub const BYTES_PER_TOKEN: u64 = 4;
const TOKENS_PER_IMAGE: u64 = 1_500;

/// An estimate.
pub fn tokens_of<'a>(entries: impl IntoIterator<Item = &'a Arc<Entry>>) -> u64 {
    let of_item = |item: &Item| match item {
        Item::System { text } | Item::Reasoning { text, .. } | Item::Reply { text, .. } | Item::Notice { text, .. } => {
            of_text(text)
        }
        Item::User(content) => of_content(content),
        Item::ToolCall(call) => of_text(&call.call.arguments) + of_result(item),
        Item::ToolsAdded { .. } | Item::Hook(_) => 0,
    };
    entries.into_iter().map(|entry| of_item(&entry.item)).sum()
}

pub fn of_text(text: &str) -> u64 {
    (text.len() as u64).div_ceil(BYTES_PER_TOKEN)
}

fn of_content(content: &Content) -> u64 {
    of_text(&content.text) + content.images.len() as u64 * TOKENS_PER_IMAGE
}

pub(crate) fn of_result(item: &Item) -> u64 {
    let Item::ToolCall(call) = item else { return 0 };
    call.result.as_ref().map_or(0, |result| of_content(&result.content))
}

/// The system prompt, the first message and the latest entries, in about `tokens`. Long texts lose their middle.
pub fn fit(timeline: &[Arc<Entry>], tokens: u64) -> Vec<Arc<Entry>> {
    let longest = (tokens * BYTES_PER_TOKEN / 4).max(1_000) as usize;
    let opening = split_opening(timeline).0.len();
    let first = opening + usize::from(timeline.get(opening).is_some_and(|entry| matches!(entry.item, Item::User(_))));
    let mut fitted: Vec<_> = timeline[..opening].to_vec();
    fitted.extend(timeline[opening..first].iter().map(|entry| shortened(entry, longest)));

    let mut room = tokens.saturating_sub(tokens_of(&fitted[opening..]));
    let mut latest = Vec::new();
    for entry in timeline[first..].iter().rev().map(|entry| shortened(entry, longest)) {
        match room.checked_sub(tokens_of([&entry])) {
            Some(left) => room = left,
            None if latest.len() < 2 => room = 0,
            None => break,
        }
        latest.push(entry);
    }
    if let left_out @ 1.. = timeline.len() - first - latest.len() {
        let item = Item::notice(prompts::left_out(left_out));
        fitted.push(Arc::new(Entry { id: 0, group: 0, by_hand: false, item }));
    }
    fitted.extend(latest.into_iter().rev());
    fitted
}

fn shortened(entry: &Entry, longest: usize) -> Arc<Entry> {
    let mut entry = entry.unlinked();
    let shorten = |content: &mut Content| *content = words::shorten(&content.text, longest).into();
    match &mut entry.item {
        Item::System { text } | Item::Reply { text, .. } | Item::Notice { text, .. } => {
            *text = words::shorten(text, longest)
        }
        Item::Reasoning { text, .. } => (*text, entry.by_hand) = (String::new(), false),
        Item::User(content) => shorten(content),
        Item::ToolCall(call) => {
            if call.call.arguments.len() > longest {
                call.call.arguments = serde_json::json!({"shortened": call.summary}).to_string();
            }
            call.result.iter_mut().for_each(|result| shorten(&mut result.content));
        }
        Item::ToolsAdded { .. } | Item::Hook(_) => {}
    }
    Arc::new(entry)
}
